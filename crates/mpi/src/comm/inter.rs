//! Joining two groups in an intercommunicator, and merging them.

use super::{Circles, Comm, publish, talk};
use crate::abi::{Constant, ERR_OTHER, Handle, HandlePlace};
use crate::engine::job::Name;
use crate::engine::message::Context;
use crate::group::{Group, job, name};
use crate::{Error, Result};
use std::ffi::c_int;

pub fn leader(rank: c_int, ranks: usize, name: &str) -> Result<usize> {
    let leader = Some(rank as usize).filter(|&rank| rank < ranks);
    leader.ok_or_else(|| error!(ERR_RANK, "{name} is {rank}, and its group has {ranks} ranks"))
}

/// Collective over two groups: makes the circles between them.
///
/// Only the leader, which is `root` here, runs `reach`. That swaps the words which it is given with the other leader, and
/// also returns how to swap more. If it fails, the group's other ranks get an error of this class.
pub fn bridge<Swap: FnOnce(&[u64]) -> Result<Vec<u64>>>(
    local: &Comm,
    root: usize,
    class: Constant<c_int>,
    reach: impl FnOnce(&[u64]) -> Result<(Vec<u64>, Swap)>,
) -> Result<Circles> {
    let (own, mut swap_again) = (local.group(), None);
    let news = talk::share(&local.circle, root, class, || {
        let ours: Vec<_> = [talk::offer(0)].into_iter().chain(own.0.iter().flat_map(|&member| name(member))).collect();
        let (theirs, swap) = reach(&ours)?;
        swap_again = Some(swap);
        Ok([&ours[..1], &theirs].concat())
    })?;
    let (fresh, names) = news.split_first_chunk().ok_or_else(|| error!(ERR_OTHER, "the remote group is empty"))?;
    let names: &[Name] = names.as_chunks().0;
    let circles = || {
        let remote = names.iter().map(|&name| Ok(job().meet(name)?)).collect::<Result<Group>>()?;
        if remote.size() == 0 || remote.filtered(&own, true).size() > 0 {
            return Err(error!(ERR_COMM, "the local and the remote group have ranks in common"));
        }
        Ok(Circles::inter(fresh.map(Context::from_word), local.rank(), own.0.clone(), remote.0))
    };
    let mut jobs = own.0.iter().map(|&member| name(member)[0]).chain(names.iter().map(|name| name[0]));
    let first = jobs.next();
    if jobs.all(|job| Some(job) == first) {
        return circles();
    }
    // Nobody may go on, and perhaps exit, before all have reached all jobs.
    let circles = circles();
    let have_met = talk::gather(&local.circle, u64::from(circles.is_ok()))?.into_iter().min().unwrap_or(0);
    let theirs = talk::share(&local.circle, root, class, || swap_again.expect("the leader has it")(&[have_met]));
    circles.and_then(|circles| match (have_met, &theirs?[..]) {
        (1, [1]) => Ok(circles),
        _ => Err(Error::new(class, format_args!("a process cannot reach the job of another"))),
    })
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
    let circles = bridge(local, root, ERR_OTHER, |ours| {
        let peer = Comm::get(peer, "peer_comm")?;
        let other = leader(remote_leader, peer.circle.size(), "remote_leader")?;
        if local.circle.peers().contains(&peer.circle.peers()[other]) {
            return Err(error!(ERR_RANK, "remote_leader is a member of local_comm"));
        }
        Ok((talk::swap(peer, other, tag, ours), move |words: &[u64]| Ok(talk::swap(peer, other, tag, words))))
    })?;
    publish(Some(circles), local.offspring(None), place)
}

pub fn merge(comm: &Comm, is_high: bool, place: HandlePlace) -> Result<()> {
    let (own, remote) = (comm.group().0, comm.remote_group()?.0);
    let (ours, theirs) = talk::survey(comm, [is_high.into(), talk::offer(comm.rank())])?;
    // Where both sides ask for the same end, the names of their first ranks decide.
    let (context, me, groups) = match (ours[0][0], name(own[0])) < (theirs[0][0], name(remote[0])) {
        true => (ours[0][1], comm.rank(), [own, remote]),
        false => (theirs[0][1], remote.len() + comm.rank(), [remote, own]),
    };
    publish(Some(Circles::intra(Context::from_word(context), me, groups.concat().into())), comm.offspring(None), place)
}
