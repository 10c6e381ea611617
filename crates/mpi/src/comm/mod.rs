//! Communicators.

use crate::abi::{COMM_SELF, COMM_WORLD, Handle};
use crate::table::{Kind, Table};
use crate::{Error, Result, engine};
use std::sync::Arc;
use std::sync::atomic::{AtomicPtr, Ordering::*};

static COMMS: Table<Comm> = Table::new(Kind::Comm);
/// `MPI_COMM_WORLD` and `MPI_COMM_SELF`. They are null outside MPI's lifetime, and what they point to is never freed.
static PREDEFINED: [AtomicPtr<Arc<Comm>>; 2] = [const { AtomicPtr::new(std::ptr::null_mut()) }; 2];

pub struct Comm {
    pub handle: Handle,
    rank: usize,
    size: usize,
    errhandler: std::sync::Mutex<crate::errhandler::Errhandler>,
}

impl Comm {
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
            match Comm::find(COMM_WORLD.get()) {
                Some(_) => Kind::Comm.invalid(handle, name),
                None => engine::job::not_running().into(),
            }
        }
        Self::find(handle).ok_or_else(|| invalid(handle, name))
    }

    pub fn errhandler(&self) -> crate::errhandler::Errhandler {
        crate::lock(&self.errhandler).clone()
    }

    pub fn set_errhandler(&self, errhandler: crate::errhandler::Errhandler) {
        *crate::lock(&self.errhandler) = errhandler;
    }

    /// This process's number in its own group.
    #[inline(always)]
    pub fn rank(&self) -> usize {
        self.rank
    }

    /// The size of this process's own group.
    #[inline(always)]
    pub fn size(&self) -> usize {
        self.size
    }
}

/// Makes the predefined communicators.
pub fn open(rank: usize, size: usize) {
    let world = Comm { handle: COMM_WORLD.get(), rank, size, errhandler: Default::default() };
    for (place, comm) in PREDEFINED
        .iter()
        .zip([world, Comm { handle: COMM_SELF.get(), rank: 0, size: 1, errhandler: Default::default() }])
    {
        place.store(Box::into_raw(Box::new(Arc::new(comm))), Release);
    }
}

/// Ends every communicator's handle.
pub fn close() {
    PREDEFINED.iter().for_each(|place| place.store(std::ptr::null_mut(), Release));
    COMMS.clear();
}
