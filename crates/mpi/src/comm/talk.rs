//! What ranks tell each other as they make a communicator.

use super::Comm;
use crate::abi::Constant;
use crate::engine::collective::Circle;
use crate::engine::message::{Context, MAX_TAG};
use crate::group::name;
use crate::{Error, Result};
use bytemuck::{Pod, bytes_of, cast_slice, cast_slice_mut};
use std::ffi::c_int;

/// Checks a tag of the program's.
pub fn tag(tag: c_int) -> Result<u32> {
    tag.try_into().map_err(|_| error!(ERR_TAG, "tag is {tag}, and must not be negative"))
}

/// A fresh context, from a group's first rank only.
pub fn offer(rank: usize) -> u64 {
    if rank == 0 { Context::fresh().to_word() } else { 0 }
}

pub fn broadcast<T: Pod>(circle: &Circle, root: usize, values: &mut [T]) -> Result<()> {
    Ok(circle.broadcast_bytes(cast_slice_mut(values), root)?)
}

/// Gives every member the outcome of `work`, which only `root` does. The others get its failure in this class.
pub fn share(
    circle: &Circle,
    root: usize,
    class: Constant<c_int>,
    work: impl FnOnce() -> Result<Vec<u64>>,
) -> Result<Vec<u64>> {
    let outcome = if circle.me() == root { work() } else { Ok(Vec::new()) };
    let mut bytes = outcome.as_ref().map_or_else(|error| error.to_string().into(), |words| cast_slice(words).to_vec());
    let mut head = [outcome.is_ok().into(), bytes.len()];
    broadcast(circle, root, &mut head)?;
    bytes.resize(head[1], 0u8);
    broadcast(circle, root, &mut bytes)?;
    outcome?;
    match head[0] {
        0 => Err(Error::new(class, format_args!("at rank {root}: {}", String::from_utf8_lossy(&bytes)))),
        _ => Ok(values(&bytes)),
    }
}

fn values<T: Pod>(bytes: &[u8]) -> Vec<T> {
    bytes.chunks_exact(size_of::<T>()).map(bytemuck::pod_read_unaligned).collect()
}

/// Every member's value.
pub fn gather<T: Pod>(circle: &Circle, value: T) -> Result<Vec<T>> {
    let mut all = vec![value; circle.size()];
    circle.collect_bytes(cast_slice_mut(&mut all), bytes_of(&value))?;
    Ok(all)
}

fn send<T: Pod>(circle: &Circle, member: usize, tag: u32, values: &[T]) {
    circle.send_private(member, tag, cast_slice(values));
}

fn receive<T: Pod>(circle: &Circle, member: usize, tag: u32) -> Vec<T> {
    values(&circle.receive_private(member, tag))
}

/// A broadcast among only some of a circle, down a binary tree. `member` gives the circle's number for each of the
/// `size` places in the tree, of which `me` is this rank's. Only the values of place 0 count.
pub fn spread<T: Pod>(
    circle: &Circle,
    [me, size]: [usize; 2],
    member: impl Fn(usize) -> usize,
    tag: u32,
    values: Vec<T>,
) -> Vec<T> {
    let values = if me == 0 { values } else { receive(circle, member((me - 1) / 2), tag) };
    (2 * me + 1..size.min(2 * me + 3)).for_each(|child| send(circle, member(child), tag, &values));
    values
}

/// Exchanges values with a rank that `comm` addresses.
pub fn swap<T: Pod>(comm: &Comm, member: usize, tag: u32, values: &[T]) -> Vec<T> {
    let is_first = name(comm.own().peers()[comm.rank()]) < name(comm.circle.peers()[member]);
    swap_in(&comm.circle, member, is_first, tag, values)
}

/// A long message waits for its receive, so the two take turns.
pub fn swap_in<T: Pod>(circle: &Circle, member: usize, is_first: bool, tag: u32, values: &[T]) -> Vec<T> {
    let early = (!is_first).then(|| receive(circle, member, tag));
    send(circle, member, tag, values);
    early.unwrap_or_else(|| receive(circle, member, tag))
}

/// The values of the own group, and those of the remote group if there is one.
pub fn survey<T: Pod>(comm: &Comm, value: T) -> Result<(Vec<T>, Vec<T>)> {
    let ours = gather(comm.own(), value)?;
    let Some(local) = &comm.local else { return Ok((ours, Vec::new())) };
    // No tag of the program's is that high.
    let mut theirs = if comm.rank() == 0 { swap(comm, 0, MAX_TAG, &ours) } else { Vec::new() };
    theirs.resize(comm.circle.size(), value);
    broadcast(local, 0, &mut theirs)?;
    Ok((ours, theirs))
}
