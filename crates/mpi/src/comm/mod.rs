//! Communicators: their handles, and what a program can ask of one.

pub mod create;
pub mod duplicate;
pub mod extras;
pub mod inter;
pub mod parentless;
pub mod split;
pub mod talk;

use crate::abi::{self, COMM_NULL, COMM_SELF, COMM_WORLD, Handle, HandlePlace};
use crate::engine::collective::Circle;
use crate::engine::job::Job;
use crate::engine::message::Context;
use crate::group::{Group, name};
use crate::table::{Kind, Table, Vacancy};
use crate::{Error, Result};
use extras::Extras;
use std::ffi::c_int;
use std::sync::Arc;
use std::sync::atomic::{AtomicPtr, Ordering::*};

static COMMS: Table<Comm> = Table::new(Kind::Comm);
/// `MPI_COMM_WORLD` and `MPI_COMM_SELF`. They are null outside MPI's lifetime, and what they point to is never freed.
pub static PREDEFINED: [AtomicPtr<Arc<Comm>>; 2] = [const { AtomicPtr::new(std::ptr::null_mut()) }; 2];

pub struct Comm {
    pub handle: Handle,
    /// The ranks that calls address: for an intercommunicator, the remote group.
    pub circle: Arc<Circle>,
    /// An intercommunicator's own group, in a context of its own.
    pub local: Option<Arc<Circle>>,
    pub extras: Extras,
}

/// Who is in a new communicator.
pub struct Circles {
    circle: Circle,
    local: Option<Circle>,
}

impl Circles {
    fn intra(context: Context, me: usize, members: Arc<[u32]>) -> Self {
        Self { circle: Circle::new(context, me, members), local: None }
    }

    /// Each side brings a fresh context. One serves between the groups, and the other within each.
    pub fn inter(fresh: [Context; 2], me: usize, local: Arc<[u32]>, remote: Arc<[u32]>) -> Self {
        let [between, within] = if name(local[0]) < name(remote[0]) { fresh } else { [fresh[1], fresh[0]] };
        Self { circle: Circle::new(between, me, remote), local: Some(Circle::new(within, me, local)) }
    }

    pub fn rank(&self) -> usize {
        self.circle.me()
    }
}

impl Comm {
    fn new(handle: Handle, circles: Circles, extras: Extras) -> Self {
        Self { handle, circle: circles.circle.into(), local: circles.local.map(Arc::new), extras }
    }

    #[inline(always)]
    pub fn find(handle: Handle) -> Option<&'static Arc<Self>> {
        // `MPI_COMM_SELF` follows `MPI_COMM_WORLD` in both ABIs.
        match PREDEFINED.get(handle.0.wrapping_sub(COMM_WORLD.get().0) as usize) {
            // SAFETY: the pointer is null, or good for ever.
            Some(predefined) => unsafe { predefined.load(Acquire).as_ref() },
            None => COMMS.find(handle),
        }
    }

    /// The communicator in the argument called `name`. This is also the check that MPI is running.
    #[inline(always)]
    pub fn get(handle: Handle, name: &str) -> Result<&'static Arc<Self>> {
        #[cold]
        #[inline(never)]
        fn invalid(handle: Handle, name: &str) -> Error {
            crate::environment::running().err().unwrap_or_else(|| Kind::Comm.invalid(handle, name))
        }
        Self::find(handle).ok_or_else(|| invalid(handle, name))
    }

    /// This process's own group.
    #[inline(always)]
    pub fn own(&self) -> &Arc<Circle> {
        self.local.as_ref().unwrap_or(&self.circle)
    }

    /// This process's number in its own group.
    #[inline(always)]
    pub fn rank(&self) -> usize {
        self.circle.me()
    }

    /// The size of this process's own group.
    #[inline(always)]
    pub fn size(&self) -> usize {
        self.own().size()
    }

    /// For calls that do not take an intercommunicator.
    pub fn intra(&self) -> Result<&Self> {
        if self.local.is_none() { Ok(self) } else { Err(error!(ERR_COMM, "the communicator is an intercommunicator")) }
    }

    pub fn group(&self) -> Group {
        Group(self.own().peers().clone())
    }

    pub fn remote_group(&self) -> Result<Group> {
        let remote = self.local.as_ref().map(|_| Group(self.circle.peers().clone()));
        remote.ok_or_else(|| error!(ERR_COMM, "the communicator is not an intercommunicator"))
    }

    pub fn compare(&self, other: &Self) -> c_int {
        let addressed = |comm: &Self| Group(comm.circle.peers().clone());
        let results = [self.group().compare(&other.group()), addressed(self).compare(&addressed(other))];
        match results {
            _ if self.handle == other.handle => abi::IDENT.get(),
            // The results rise from IDENT to UNEQUAL in both ABIs.
            [own, addressed] => own.max(addressed).max(abi::CONGRUENT.get()),
        }
    }
}

fn install(vacancy: Vacancy<Comm>, circles: Circles, extras: Extras) -> Handle {
    let comm = Comm::new(vacancy.handle, circles, extras);
    vacancy.fill(comm)
}

/// Makes a communicator that the program has not asked for.
pub fn adopt(circles: Circles, extras: Extras) -> Result<Handle> {
    Ok(install(COMMS.reserve()?, circles, extras))
}

/// Hands a new communicator to the program, or `MPI_COMM_NULL` to a rank that is left out.
pub fn publish(circles: Option<Circles>, extras: Extras, place: HandlePlace) -> Result<()> {
    place.set(match circles {
        Some(circles) => adopt(circles, extras)?,
        None => COMM_NULL.get(),
    });
    Ok(())
}

pub fn free(place: HandlePlace) -> Result<()> {
    let handle = place.get();
    let comm = Comm::get(handle, "comm")?;
    if COMMS.find(handle).is_none() {
        return Err(error!(ERR_COMM, "comm is predefined, and cannot be freed").on(handle));
    }
    comm.extras.attributes.clear(handle).map_err(|error| error.on(handle))?;
    crate::errhandler::bequeath(comm);
    crate::dynamic::forget(handle);
    COMMS.remove(handle);
    place.set(COMM_NULL.get());
    Ok(())
}

/// Makes the predefined communicators.
pub fn open(job: &Job) {
    let world = Circles::intra(Context::WORLD, job.rank(), (0..job.ranks() as u32).collect());
    let alone = Circles::intra(Context::SELF, 0, [job.rank() as u32].into());
    let comms = [(COMM_WORLD, world, "MPI_COMM_WORLD"), (COMM_SELF, alone, "MPI_COMM_SELF")];
    for (place, (handle, circles, name)) in PREDEFINED.iter().zip(comms) {
        let comm = Comm::new(handle.get(), circles, Extras::default());
        comm.set_name(name.as_bytes());
        place.store(Box::into_raw(Box::new(Arc::new(comm))), Release);
    }
}

/// Ends every communicator's handle.
pub fn close() {
    PREDEFINED.iter().for_each(|place| place.store(std::ptr::null_mut(), Release));
    COMMS.clear();
}
