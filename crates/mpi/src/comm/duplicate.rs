//! Duplicating a communicator, at once or in the background.

use super::extras::Extras;
use super::{COMMS, Circles, Comm, install, talk};
use crate::abi::{COMM_NULL, Handle, HandlePlace};
use crate::engine::collective::Schedule;
use crate::engine::datatype::Buffer;
use crate::engine::message::Context;
use crate::errhandler::Errhandler;
use crate::info::Info;
use crate::table::Vacancy;
use crate::{Result, lock, request};
use std::collections::BTreeMap;
use std::sync::{Arc, Mutex};

/// The handles of duplicates that are under way in the background, each with the handler that it has been given.
static UNDER_WAY: Mutex<BTreeMap<u32, Option<Errhandler>>> = Mutex::new(BTreeMap::new());

/// A duplicate that lacks only its contexts.
struct Draft {
    original: Arc<Comm>,
    vacancy: Vacancy<Comm>,
    extras: Extras,
    schedule: Schedule,
    /// Where the schedule leaves the context of the own group's first rank, and that of the remote group's.
    contexts: Buffer,
}

impl Draft {
    /// Also returns whether the attributes could be copied. If not, this rank must still do its part for the others.
    fn new(comm: &Arc<Comm>, info: Option<&Arc<Info>>) -> Result<(Self, Result<()>)> {
        let (vacancy, mut extras, mut schedule) = (COMMS.reserve()?, comm.offspring(info), Schedule::default());
        extras.topology = comm.extras.topology.clone();
        let copied = comm.extras.attributes.copy_to(comm.handle, &extras.attributes);
        let contexts = schedule.temporary(size_of::<[u64; 2]>());
        // SAFETY: the temporary is that long, and aligned.
        unsafe { contexts.start.cast::<[u64; 2]>().write([talk::offer(comm.rank()), 0]) };
        if comm.local.is_some() {
            let word = |index: usize| Buffer::dense(contexts.start.wrapping_add(index * 8), 8);
            let leader = |index| move |member| (member == 0 && comm.rank() == 0).then(|| word(index));
            comm.circle.plan(&mut schedule, false).exchange(leader(0), leader(1));
        }
        comm.own().plan(&mut schedule, false).broadcast(&contexts, 0);
        Ok((Self { original: comm.clone(), vacancy, extras, schedule, contexts }, copied))
    }

    async fn complete(self) -> Result<()> {
        // SAFETY: the schedule's only buffer is its own temporary, which has been filled.
        let fresh = unsafe {
            self.schedule.run().await?;
            self.contexts.start.cast::<[u64; 2]>().read().map(Context::from_word)
        };
        let (me, addressed) = (self.original.rank(), self.original.circle.peers().clone());
        let circles = match &self.original.local {
            None => Circles::intra(fresh[0], me, addressed),
            Some(local) => Circles::inter(fresh, me, local.peers().clone(), addressed),
        };
        install(self.vacancy, circles, self.extras);
        Ok(())
    }

    fn finish(self, copied: Result<()>, place: HandlePlace) -> Result<()> {
        place.set(self.vacancy.handle);
        let post = self.original.circle.post();
        post.run(self.complete()).and(copied).inspect_err(|_| {
            // This deletes the attributes that were copied. The first failure is the one to report.
            let _ = super::free(place);
            place.set(COMM_NULL.get());
        })
    }
}

pub fn blocking(comm: &Arc<Comm>, info: Option<&Arc<Info>>, place: HandlePlace) -> Result<()> {
    let (draft, copied) = Draft::new(comm, info)?;
    draft.finish(copied, place)
}

/// The program has the handle at once, but it names nothing until the request is complete.
pub fn immediate(comm: &Arc<Comm>, info: Option<&Arc<Info>>, place: HandlePlace, request: HandlePlace) -> Result<()> {
    let (draft, copied) = Draft::new(comm, info)?;
    if copied.is_err() {
        return draft.finish(copied, place);
    }
    let handle = draft.vacancy.handle;
    place.set(handle);
    lock(&UNDER_WAY).insert(handle.0, None);
    let work = async move {
        let result = draft.complete().await;
        if let Some(errhandler) = lock(&UNDER_WAY).remove(&handle.0).flatten().filter(|_| result.is_ok()) {
            Comm::get(handle, "newcomm")?.set_errhandler(errhandler);
        }
        result
    };
    request::spawn(comm, work, request)
}

/// mpi4py sets a duplicate's handler before it waits for the request, which the standard forbids and MPICH allows.
pub fn set_errhandler(handle: Handle, errhandler: Errhandler) -> Result<()> {
    match lock(&UNDER_WAY).get_mut(&handle.0) {
        Some(early) => *early = Some(errhandler),
        None => Comm::get(handle, "comm")?.set_errhandler(errhandler),
    }
    Ok(())
}
