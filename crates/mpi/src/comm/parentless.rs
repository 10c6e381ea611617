//! Making a communicator from groups alone. Their members talk in a context that is a hash of a string and their names.

use super::extras::Extras;
use super::inter::leader;
use super::{Circles, publish, talk};
use crate::abi::{COMM_NULL, Handle, HandlePlace, MAX_STRINGTAG_LEN};
use crate::engine::collective::Circle;
use crate::engine::message::Context;
use crate::errhandler::Errhandler;
use crate::group::{Group, name};
use crate::info::Info;
use crate::table::Kind;
use crate::{Result, environment};
use std::ffi::{CStr, c_int};
use std::hash::{DefaultHasher, Hash, Hasher};
use std::sync::Arc;

/// The same circle at all who give the same string and the same `members`. This rank is `me` of them.
fn circle(stringtag: &CStr, members: Arc<[u32]>, me: usize) -> Result<Circle> {
    environment::running()?;
    if stringtag.count_bytes() > MAX_STRINGTAG_LEN.get() as usize {
        return Err(error!(ERR_ARG, "stringtag is longer than MPI_MAX_STRINGTAG_LEN"));
    }
    let mut hasher = DefaultHasher::new();
    stringtag.hash(&mut hasher);
    members.iter().for_each(|&member| name(member).hash(&mut hasher));
    Ok(Circle::new(Context::from_hash(hasher.finish()), me, members))
}

/// Waits until all members have their sessions. A rank that is still between two would pass for one that has
/// finished, and the last session of another would not see out what it has sent there.
fn muster(circle: Circle) -> Result<Circle> {
    // SAFETY: it has no buffers. Unlike `Circle::barrier`, it makes no team.
    unsafe { circle.perform(|plan| plan.barrier()) }?;
    Ok(circle)
}

/// Gives every member the contexts that the rank `root` has.
fn spread(circle: &Circle, root: usize, contexts: Vec<u64>) -> Vec<Context> {
    let size = circle.size();
    let words =
        talk::spread(circle, [(circle.me() + size - root) % size, size], |place| (place + root) % size, 0, contexts);
    words.into_iter().map(Context::from_word).collect()
}

fn own_rank(group: &Group, name: &str) -> Result<usize> {
    group.rank().ok_or_else(|| error!(ERR_GROUP, "this process is not in {name}"))
}

/// Publishes the outcome. The new communicator's handler also hears if there is none.
fn conclude(
    routine: &str,
    info: Option<&Arc<Info>>,
    errhandler: Handle,
    place: HandlePlace,
    circles: impl FnOnce() -> Result<Option<Circles>>,
) -> Result<()> {
    let errhandler = Errhandler::get(Kind::Comm, errhandler)?;
    let published = circles().and_then(|circles| publish(circles, Extras::new(errhandler.clone(), info), place));
    published.map_err(|error| errhandler.take(error, routine, COMM_NULL.get()))
}

pub fn intra(
    group: Handle,
    stringtag: &CStr,
    info: Option<&Arc<Info>>,
    errhandler: Handle,
    place: HandlePlace,
) -> Result<()> {
    conclude("MPI_Comm_create_from_group", info, errhandler, place, || {
        let group = Group::get(group, "group")?;
        if group.size() == 0 {
            return Ok(None);
        }
        let me = own_rank(group, "group")?;
        let context = spread(&muster(circle(stringtag, group.0.clone(), me)?)?, 0, vec![talk::offer(me)])[0];
        Ok(Some(Circles::intra(context, me, group.0.clone())))
    })
}

/// Each side is a group and its leader.
pub fn inter(
    [local, remote]: [(Handle, c_int); 2],
    stringtag: &CStr,
    info: Option<&Arc<Info>>,
    errhandler: Handle,
    place: HandlePlace,
) -> Result<()> {
    conclude("MPI_Intercomm_create_from_groups", info, errhandler, place, || {
        let (ours, theirs) = (Group::get(local.0, "local_group")?, Group::get(remote.0, "remote_group")?);
        if ours.size() == 0 || theirs.size() == 0 {
            return Ok(None);
        }
        if ours.filtered(theirs, true).size() > 0 {
            return Err(error!(ERR_GROUP, "local_group and remote_group have ranks in common"));
        }
        let me = own_rank(ours, "local_group")?;
        let own = muster(circle(stringtag, ours.0.clone(), me)?)?;
        let root = leader(local.1, ours.size(), "local_leader")?;
        let other = theirs.0[leader(remote.1, theirs.size(), "remote_leader")?];
        let mut contexts = Vec::new();
        if me == root {
            let side = usize::from(name(ours.0[me]) > name(other));
            let leaders =
                circle(stringtag, if side == 0 { [ours.0[me], other] } else { [other, ours.0[me]] }.into(), side)?;
            contexts.push(talk::offer(0));
            // A tag of their own, since the two may be a whole group elsewhere.
            contexts.extend(talk::swap_in(&leaders, 1 - side, side == 0, 1, &contexts));
        }
        let fresh = spread(&own, root, contexts);
        Ok(Some(Circles::inter([fresh[0], fresh[1]], me, ours.0.clone(), theirs.0.clone())))
    })
}
