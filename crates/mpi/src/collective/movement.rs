//! Collectives that move data without looking at it.

use super::blocks::Blocks;
use super::{Role, check_apart, is_plain, launch, nothing};
use crate::abi::{Form, Handle};
use crate::comm::Comm;
use crate::engine::collective::Plan;
use crate::engine::datatype::Buffer;
use crate::engine::{self, message};
use crate::{Error, Result, datatype};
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
        Role::Bystander => nothing(),
        _ => datatype::get(datatype)?.buffer(start, count, "buffer")?,
    };
    // SAFETY: see above.
    unsafe {
        if is_plain(comm, form) {
            return Ok(comm.circle.broadcast(&buffer, root as usize)?);
        }
        launch(comm, form, &|plan| match role {
            _ if comm.local.is_none() => plan.broadcast(&buffer, root as usize),
            Role::Root => plan.exchange_all(|_| Some(buffer.clone()), |_| None),
            _ => {
                plan.schedule.make_exact();
                plan.exchange_all(|_| None, |member| (member == root as usize).then(|| buffer.clone()))
            }
        })
    }
}

/// Where ranks have counts of their own, programs give more room than they need, and MPICH lets them.
fn be_exact_if_even(plan: &mut Plan, blocks: Blocks) {
    if blocks.is_even() {
        plan.schedule.make_exact();
    }
}

/// Fails if this rank's block for itself is the same on both sides.
fn check_own_block(sent: Option<&Buffer>, received: &[Buffer], comm: &Comm) -> Result<()> {
    sent.zip(comm.circle.own().and_then(|me| received.get(me)))
        .map_or(Ok(()), |(from, to)| check_apart(from, to, false))
}

/// A gather if `is_inward`, and otherwise a scatter. `many` is the root's side.
pub unsafe fn rooted(one: Blocks, many: Blocks, is_inward: bool, root: c_int, comm: &Comm, form: Form) -> Result<()> {
    let (partner, at_root) = match Role::of(root, comm)? {
        Role::Root => (comm.circle.own().filter(|_| !one.is_in_place()), many.all(comm.circle.size())?),
        Role::Leaf(root) => (Some(root), Vec::new()),
        Role::Bystander => (None, Vec::new()),
    };
    let own = partner.map(|_| one.block(0)).transpose()?;
    check_own_block(own.as_ref(), &at_root, comm)?;
    let (own, at_root) =
        (|member| own.clone().filter(|_| Some(member) == partner), |member| at_root.get(member).cloned());
    // SAFETY: see above.
    unsafe {
        launch(comm, form, &|plan| {
            be_exact_if_even(plan, many);
            if is_inward { plan.exchange_all(own, at_root) } else { plan.exchange_all(at_root, own) }
        })
    }
}

/// The error of a rank that sends another length than it expects. It still makes the call, with no data, so that ranks
/// whose lengths are right do not wait for ever.
#[cold]
#[inline(never)]
fn unequal(sent: usize, expected: usize, call: &dyn Fn(&Buffer) -> engine::Result<()>) -> Error {
    let shortfall = || error!(ERR_COUNT, "sendcount makes {sent} bytes, but recvcount expects {expected}");
    let error = message::fits(sent, expected).map_or_else(Error::from, |()| shortfall());
    match call(&nothing()).map_err(Error::from) {
        Err(hopeless) if hopeless.is_hopeless() => hopeless,
        _ => error,
    }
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
            if let Some(own) = &own {
                if own.len != len {
                    return Err(unequal(own.len, len, &|empty| comm.circle.collect(empty, None, 0)));
                }
                if all.layout.is_none() {
                    check_apart(own, &all.part(comm.rank() * len..(comm.rank() + 1) * len), false)?;
                }
            }
            return Ok(comm.circle.collect(&all, own.as_ref(), len)?);
        }
        let all = to.all(size)?;
        check_own_block(own.as_ref(), &all, comm)?;
        let own = own.unwrap_or_else(|| all[comm.rank()].clone());
        launch(comm, form, &|plan| {
            be_exact_if_even(plan, to);
            plan.collect(&own, |member| all[member].clone())
        })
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
            if sent != len {
                return Err(unequal(sent, len, &|empty| comm.circle.all_to_all(empty, empty, 0)));
            }
            check_apart(&source, &target, is_in_place)?;
            return Ok(comm.circle.all_to_all(&target, &source, len)?);
        }
        let (sources, targets) = (from.all(size)?, to.all(size)?);
        check_own_block(sources.get(comm.rank()).filter(|_| !is_in_place), &targets, comm)?;
        launch(comm, form, &|plan| {
            let source = |buffer: &Buffer| if is_in_place { plan.schedule.snapshot(buffer) } else { buffer.clone() };
            let sources: Vec<_> = sources.iter().map(source).collect();
            let (outgoing, incoming) = (|member| sources.get(member).cloned(), |member| targets.get(member).cloned());
            be_exact_if_even(plan, to);
            // Varied blocks are often mostly empty, and must then cost nothing.
            if to.is_even() { plan.exchange_all(outgoing, incoming) } else { plan.exchange(outgoing, incoming) }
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
