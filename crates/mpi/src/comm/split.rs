//! Splitting a communicator. The parts are disjoint, so they share one new context.

use super::{Circles, Comm, publish, talk};
use crate::abi::{self, HandlePlace, UNDEFINED};
use crate::engine::collective::Circle;
use crate::engine::message::Context;
use crate::group::job;
use crate::info::Info;
use crate::{Result, about};
use bytemuck::{Pod, Zeroable};
use std::ffi::c_int;
use std::sync::Arc;

/// What each rank tells the others.
#[derive(Clone, Copy)]
#[repr(C)]
struct Wish {
    /// Negative for none.
    color: c_int,
    key: c_int,
    /// Only that of each group's first rank counts.
    context: u64,
}

// SAFETY: it is integers with no padding.
unsafe impl Zeroable for Wish {}
// SAFETY: likewise.
unsafe impl Pod for Wish {}

/// The members of `group` that chose this colour, in their new order.
fn part(group: &Circle, wishes: &[Wish], color: c_int) -> Arc<[u32]> {
    let is_whole = wishes.iter().all(|wish| wish.color == color) && wishes.is_sorted_by_key(|wish| wish.key);
    if is_whole {
        return group.peers().clone();
    }
    let mut ranks: Vec<_> = (0..wishes.len()).filter(|&rank| wishes[rank].color == color).collect();
    ranks.sort_by_key(|&rank| wishes[rank].key);
    ranks.iter().map(|&rank| group.peers()[rank]).collect()
}

/// Collective. `None` for a rank that is left out.
pub fn circles(comm: &Comm, color: Option<c_int>, key: c_int) -> Result<Option<Circles>> {
    let wish = Wish { color: color.unwrap_or(-1), key, context: talk::offer(comm.rank()) };
    let (ours, theirs) = talk::survey(comm, wish)?;
    let Some(color) = color else { return Ok(None) };
    let is_ahead = |(rank, other): &(usize, &Wish)| other.color == color && (other.key, *rank) < (key, comm.rank());
    let (me, members) = (ours.iter().enumerate().filter(is_ahead).count(), part(comm.own(), &ours, color));
    let fresh = |wishes: &[Wish]| Context::from_word(wishes[0].context);
    if comm.local.is_none() {
        return Ok(Some(Circles::intra(fresh(&ours), me, members)));
    }
    let remote = Some(part(&comm.circle, &theirs, color)).filter(|remote| !remote.is_empty());
    Ok(remote.map(|remote| Circles::inter([fresh(&ours), fresh(&theirs)], me, members, remote)))
}

pub fn by_color(comm: &Comm, color: c_int, key: c_int, place: HandlePlace) -> Result<()> {
    if color < 0 && !UNDEFINED.is(color) {
        return Err(error!(ERR_ARG, "color is {color}, and must be MPI_UNDEFINED or not negative"));
    }
    publish(circles(comm, Some(color).filter(|&color| color >= 0), key)?, comm.offspring(None), place)
}

/// All ranks share one host, and we know of no part of it that a rank must stay on.
pub fn by_type(comm: &Comm, kind: c_int, key: c_int, info: Option<&Arc<Info>>, place: HandlePlace) -> Result<()> {
    let hint = |key| info.and_then(|info| info.value(key)).unwrap_or_default();
    let hosts = ["mpi_shared_memory", about::HOST_RESOURCE].map(str::as_bytes);
    let by_hardware = || hosts.contains(&&hint("mpi_hw_resource_type")[..]).then_some(0);
    let color = match kind {
        _ if abi::COMM_TYPE_SHARED.is(kind) => Some(0),
        _ if abi::COMM_TYPE_HW_GUIDED.is(kind) => by_hardware(),
        _ if abi::COMM_TYPE_RESOURCE_GUIDED.is(kind) => match &hint("mpi_pset_name")[..] {
            b"mpi://WORLD" => {
                comm.own().peers().iter().position(|&peer| !job().is_guest(peer as usize)).map(|first| first as c_int)
            }
            b"mpi://SELF" => Some(comm.rank() as c_int),
            _ => by_hardware(),
        },
        _ if abi::COMM_TYPE_HW_UNGUIDED.is(kind) || UNDEFINED.is(kind) => None,
        _ => return Err(error!(ERR_ARG, "split_type ({kind}) is not one of the MPI_COMM_TYPE_ constants")),
    };
    publish(circles(comm, color, key)?, comm.offspring(info), place)
}
