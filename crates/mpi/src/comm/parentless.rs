//! Making a communicator from groups alone. Their members talk in the world's context, under a hash of a string.

use super::extras::Extras;
use super::inter::leader;
use super::{Circles, Comm, publish, talk};
use crate::abi::{COMM_NULL, Handle, HandlePlace, MAX_STRINGTAG_LEN};
use crate::engine::message::Context;
use crate::engine::runtime;
use crate::errhandler::Errhandler;
use crate::group::Group;
use crate::info::Info;
use crate::table::Kind;
use crate::{Result, environment};
use std::ffi::{CStr, c_int};
use std::hash::{DefaultHasher, Hash, Hasher};
use std::sync::{Arc, OnceLock};

/// All ranks. With only sessions there is no `MPI_COMM_WORLD`.
fn world() -> Result<&'static Comm> {
    static WORLD: OnceLock<Comm> = OnceLock::new();
    environment::running()?;
    let job = runtime::current()?.job;
    let circles = || Circles::intra(Context::WORLD, job.rank(), (0..job.ranks() as u32).collect());
    Ok(WORLD.get_or_init(|| Comm::new(Handle::NONE, circles(), Extras::default())))
}

/// Where a group's members talk.
struct Channel {
    world: &'static Comm,
    tag: u32,
}

impl Channel {
    fn new(stringtag: &CStr) -> Result<Self> {
        if stringtag.count_bytes() > MAX_STRINGTAG_LEN.get() as usize {
            return Err(error!(ERR_ARG, "stringtag is longer than MPI_MAX_STRINGTAG_LEN"));
        }
        let mut hasher = DefaultHasher::new();
        stringtag.hash(&mut hasher);
        // Above the program's tags, and below the highest.
        Ok(Self { world: world()?, tag: 1 << 31 | hasher.finish() as u32 >> 2 })
    }

    /// Gives every member the contexts that the group's rank `root` has.
    fn spread(&self, group: &Group, me: usize, root: usize, contexts: Vec<u64>) -> Vec<Context> {
        let size = group.size();
        let member = |place: usize| group.0[(place + root) % size] as usize;
        let words = talk::spread(&self.world.circle, [(me + size - root) % size, size], member, self.tag, contexts);
        words.into_iter().map(Context::from_word).collect()
    }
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
        let (group, channel) = (Group::get(group, "group")?, Channel::new(stringtag)?);
        if group.size() == 0 {
            return Ok(None);
        }
        let me = own_rank(group, "group")?;
        Ok(Some(Circles::intra(channel.spread(group, me, 0, vec![talk::offer(me)])[0], me, group.0.clone())))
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
        let (channel, me) = (Channel::new(stringtag)?, own_rank(ours, "local_group")?);
        let root = leader(local.1, ours.size(), "local_leader")?;
        let other = theirs.0[leader(remote.1, theirs.size(), "remote_leader")?] as usize;
        let mut contexts = Vec::new();
        if me == root {
            contexts.push(talk::offer(0));
            contexts.extend(talk::swap(channel.world, other, channel.tag, &contexts));
        }
        let fresh = channel.spread(ours, me, root, contexts);
        Ok(Some(Circles::inter([fresh[0], fresh[1]], me, ours.0.clone(), theirs.0.clone())))
    })
}
