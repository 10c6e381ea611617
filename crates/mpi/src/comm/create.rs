//! Making a communicator from a group.

use super::{Circles, Comm, publish, split, talk};
use crate::Result;
use crate::abi::HandlePlace;
use crate::engine::message::Context;
use crate::group::Group;
use std::ffi::c_int;

fn check_subset(comm: &Comm, group: &Group) -> Result<()> {
    match group.filtered(&comm.group(), false).size() {
        0 => Ok(()),
        strangers => Err(error!(ERR_GROUP, "group has {strangers} ranks that are not in comm")),
    }
}

/// `MPI_Comm_create`. The ranks of an intracommunicator may bring several groups, which must be disjoint.
pub fn by_all(comm: &Comm, group: &Group, place: HandlePlace) -> Result<()> {
    check_subset(comm, group)?;
    let first = || comm.circle.peers().iter().position(|&member| member == group.0[0]).filter(|_| comm.local.is_none());
    let color = group.rank().map(|_| first().unwrap_or(0) as c_int);
    publish(split::circles(comm, color, group.rank().unwrap_or(0) as c_int)?, comm.offspring(None), place)
}

/// `MPI_Comm_create_group`, in which only the group's members take part.
pub fn by_members(comm: &Comm, group: &Group, tag: c_int, place: HandlePlace) -> Result<()> {
    let tag = talk::tag(tag)?;
    check_subset(comm.intra()?, group)?;
    let Some(me) = group.rank() else { return publish(None, comm.offspring(None), place) };
    let numbers = comm.group().numbers();
    let number = |rank: usize| numbers[&group.0[rank]];
    let context = talk::spread(&comm.circle, [me, group.size()], number, tag, vec![talk::offer(me)]);
    publish(Some(Circles::intra(Context::from_word(context[0]), me, group.0.clone())), comm.offspring(None), place)
}
