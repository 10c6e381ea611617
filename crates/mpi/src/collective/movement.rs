//! Collectives that move data without looking at it.

use super::blocks::Blocks;
use super::{Role, is_plain, launch};
use crate::abi::{Form, Handle};
use crate::comm::Comm;
use crate::engine::datatype::Buffer;
use crate::engine::message;
use crate::{Result, datatype};
use std::ffi::c_int;

// For every `unsafe` block here: the program vouches for its buffers.

#[inline(always)]
pub fn barrier(comm: &Comm, form: Form) -> Result<()> {
    if is_plain(comm, form) {
        return Ok(comm.circle.barrier()?);
    }
    // SAFETY: it has no buffers.
    unsafe { launch(comm, form, &|plan| plan.barrier()) }
}

#[inline(always)]
pub unsafe fn broadcast(
    start: *mut u8,
    count: i64,
    datatype: Handle,
    root: c_int,
    comm: &Comm,
    form: Form,
) -> Result<()> {
    let role = Role::of(root, comm)?;
    let buffer = match role {
        Role::Bystander => super::nothing(),
        _ => datatype::get(datatype)?.buffer(start, count, "buffer")?,
    };
    // SAFETY: see above.
    unsafe {
        if is_plain(comm, form) {
            return Ok(comm.circle.broadcast(&buffer, root as usize)?);
        }
        launch(comm, form, &|plan| match role {
            _ if comm.local.is_none() => plan.broadcast(&buffer, root as usize),
            Role::Root => plan.exchange(|_| Some(buffer.clone()), |_| None),
            _ => plan.exchange(|_| None, |member| (member == root as usize).then(|| buffer.clone())),
        })
    }
}

/// A gather if `is_inward`, and otherwise a scatter. `many` is the root's side.
pub unsafe fn rooted(one: Blocks, many: Blocks, is_inward: bool, root: c_int, comm: &Comm, form: Form) -> Result<()> {
    let (partner, at_root) = match Role::of(root, comm)? {
        Role::Root => (comm.circle.own().filter(|_| !one.is_in_place()), many.all(comm.circle.size())?),
        Role::Leaf(root) => (Some(root), Vec::new()),
        Role::Bystander => (None, Vec::new()),
    };
    let own = partner.map(|_| one.block(0)).transpose()?;
    let (own, at_root) =
        (|member| own.clone().filter(|_| Some(member) == partner), |member| at_root.get(member).cloned());
    // SAFETY: see above.
    unsafe {
        launch(comm, form, &|plan| if is_inward { plan.exchange(own, at_root) } else { plan.exchange(at_root, own) })
    }
}

/// Fails unless a rank sends as much as the others expect of it.
#[inline(always)]
fn check_lengths(sent: usize, expected: usize) -> Result<()> {
    if sent == expected {
        return Ok(());
    }
    message::fits(sent, expected)?;
    Err(error!(ERR_COUNT, "sendcount makes {sent} bytes, but recvcount expects {expected}"))
}

#[inline(always)]
pub unsafe fn collect(from: Blocks, to: Blocks, comm: &Comm, form: Form) -> Result<()> {
    let (size, me) = (comm.circle.size(), comm.circle.own().filter(|_| from.is_in_place()));
    let own = me.is_none().then(|| from.block(0)).transpose()?;
    // SAFETY: see above.
    unsafe {
        if is_plain(comm, form)
            && let Some((all, len)) = to.joined(size)?
        {
            check_lengths(own.as_ref().map_or(len, |own| own.len), len)?;
            return Ok(comm.circle.collect(&all, own.as_ref(), len)?);
        }
        let all = to.all(size)?;
        let own = own.unwrap_or_else(|| all[comm.rank()].clone());
        launch(comm, form, &|plan| plan.collect(&own, |member| all[member].clone()))
    }
}

#[inline(always)]
pub unsafe fn all_to_all(from: Blocks, to: Blocks, comm: &Comm, form: Form) -> Result<()> {
    let (size, is_in_place) = (comm.circle.size(), from.is_in_place() && comm.local.is_none());
    let from = if is_in_place { to } else { from };
    // SAFETY: see above.
    unsafe {
        if is_plain(comm, form)
            && let Some(((source, sent), (target, len))) = from.joined(size)?.zip(to.joined(size)?)
        {
            check_lengths(sent, len)?;
            super::reduction::check_apart(&source, &target, is_in_place)?;
            return Ok(comm.circle.all_to_all(&target, &source, len)?);
        }
        let (sources, targets) = (from.all(size)?, to.all(size)?);
        launch(comm, form, &|plan| {
            let source = |buffer: &Buffer| if is_in_place { plan.schedule.snapshot(buffer) } else { buffer.clone() };
            let sources: Vec<_> = sources.iter().map(source).collect();
            plan.exchange(|member| Some(sources[member].clone()), |member| Some(targets[member].clone()));
        })
    }
}

/// All the neighbourhood collectives.
pub unsafe fn among_neighbours(from: Blocks, to: Blocks, comm: &Comm, form: Form) -> Result<()> {
    let topology = comm.neighbours()?;
    let (sources, targets) = (from.all(topology.destinations.len())?, to.all(topology.sources.len())?);
    // Messages between two ranks match in order, and what goes up in a grid must meet the receive from below.
    let swap = usize::from(topology.is_cartesian());
    let filled = |member: Option<usize>, buffer: &Buffer| member.filter(|_| buffer.len > 0).zip(Some(buffer.clone()));
    // SAFETY: see above.
    unsafe {
        launch(comm, form, &|plan| {
            let sends =
                (0..sources.len()).filter_map(|at| filled(topology.destinations[at ^ swap], &sources[at ^ swap]));
            sends.for_each(|(member, buffer)| plan.send(member, buffer));
            let receives = topology.sources.iter().zip(&targets).filter_map(|(&member, buffer)| filled(member, buffer));
            receives.for_each(|(member, buffer)| plan.receive(member, buffer));
        })
    }
}
