//! Joining two groups in an intercommunicator, and merging them.

use super::{Circles, Comm, publish, talk};
use crate::Result;
use crate::abi::{Handle, HandlePlace};
use crate::engine::message::Context;
use crate::group::Group;
use std::ffi::c_int;

pub fn leader(rank: c_int, ranks: usize, name: &str) -> Result<usize> {
    let leader = Some(rank as usize).filter(|&rank| rank < ranks);
    leader.ok_or_else(|| error!(ERR_RANK, "{name} is {rank}, and its group has {ranks} ranks"))
}

/// The leaders' talk. It returns our context, theirs, and then their members.
fn meet(local: &Comm, peer: Handle, remote_leader: c_int, tag: u32) -> Result<Vec<u64>> {
    let peer = Comm::get(peer, "peer_comm")?;
    let other = leader(remote_leader, peer.circle.size(), "remote_leader")?;
    if local.circle.peers().contains(&peer.circle.peers()[other]) {
        return Err(error!(ERR_RANK, "remote_leader is a member of local_comm"));
    }
    let members = local.circle.peers().iter().map(|&member| member.into());
    let ours: Vec<_> = [talk::offer(0)].into_iter().chain(members).collect();
    Ok([&ours[..1], &talk::swap(peer, other, tag, &ours)].concat())
}

pub fn create(
    local: &Comm,
    local_leader: c_int,
    peer: Handle,
    remote_leader: c_int,
    tag: c_int,
    place: HandlePlace,
) -> Result<()> {
    let (root, tag) = (leader(local_leader, local.intra()?.size(), "local_leader")?, talk::tag(tag)?);
    let news = if local.rank() == root { meet(local, peer, remote_leader, tag) } else { Ok(Vec::new()) };
    // A leader that failed tells its group so with a length of zero.
    let mut length = [news.as_ref().map_or(0, Vec::len)];
    talk::broadcast(&local.circle, root, &mut length)?;
    let mut news = news?;
    if length == [0] {
        return Err(error!(ERR_OTHER, "the local leader could not reach the remote one"));
    }
    news.resize(length[0], 0);
    talk::broadcast(&local.circle, root, &mut news)?;
    let remote: Group = news[2..].iter().map(|&member| member as u32).collect();
    if remote.filtered(&local.group(), true).size() > 0 {
        return Err(error!(ERR_COMM, "local_comm and the remote group have ranks in common"));
    }
    let fresh = [news[0], news[1]].map(Context::from_word);
    publish(Some(Circles::inter(fresh, local.rank(), local.group().0, remote.0)), local.offspring(None), place)
}

pub fn merge(comm: &Comm, is_high: bool, place: HandlePlace) -> Result<()> {
    let (own, remote) = (comm.group().0, comm.remote_group()?.0);
    let (ours, theirs) = talk::survey(comm, [is_high.into(), talk::offer(comm.rank())])?;
    // Where both sides ask for the same end, the job's ranks decide.
    let (context, me, groups) = match (ours[0][0], own[0]) < (theirs[0][0], remote[0]) {
        true => (ours[0][1], comm.rank(), [own, remote]),
        false => (theirs[0][1], remote.len() + comm.rank(), [remote, own]),
    };
    publish(Some(Circles::intra(Context::from_word(context), me, groups.concat().into())), comm.offspring(None), place)
}
