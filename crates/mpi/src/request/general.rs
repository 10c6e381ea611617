//! Generalized requests, which the program itself completes.

use super::object::{OBJECTS, Object};
use crate::abi::{Handle, Status, StatusPlace, present};
use crate::engine::message::Post;
use crate::table::Kind;
use crate::{Error, Result, environment};
use std::ffi::c_int;
use std::mem::transmute;
use std::sync::atomic::{AtomicU8, Ordering::*};

type Query = unsafe extern "C" fn(usize, *mut u8) -> c_int;
type Free = unsafe extern "C" fn(usize) -> c_int;
type Cancel = unsafe extern "C" fn(usize, c_int) -> c_int;

// The request ends when both have happened.
const COMPLETED: u8 = 1;
const LET_GO: u8 = 2;

#[derive(Clone, Copy)]
struct Callbacks {
    query: Query,
    free: Free,
    cancel: Cancel,
    state: usize,
}

pub struct General {
    callbacks: Callbacks,
    events: AtomicU8,
}

/// # Safety
/// The functions must be null, or of the types that `MPI_Grequest_start` takes.
pub unsafe fn start_general(query: *mut u8, free: *mut u8, cancel: *mut u8, state: *mut u8) -> Result<Handle> {
    environment::running()?;
    present(query, "query_fn").and(present(free, "free_fn")).and(present(cancel, "cancel_fn"))?;
    // SAFETY: as the caller promises.
    let callbacks = unsafe {
        Callbacks {
            query: transmute::<*mut u8, Query>(query),
            free: transmute::<*mut u8, Free>(free),
            cancel: transmute::<*mut u8, Cancel>(cancel),
            state: state as usize,
        }
    };
    OBJECTS.insert(Object::of_general(General { callbacks, events: 0.into() }))
}

pub fn complete_general(handle: Handle) -> Result<()> {
    // A waiting thread may free the handle as soon as it sees the event.
    let object = OBJECTS.find(handle).ok_or_else(|| Kind::Request.invalid(handle, "request"))?.clone();
    let general = object.general().ok_or_else(|| error!(ERR_REQUEST, "request is not a generalized one"))?;
    let result = general.note(COMPLETED, handle);
    Post::current().wake_threads();
    result
}

impl General {
    pub fn is_complete(&self) -> bool {
        self.events.load(Acquire) & COMPLETED != 0
    }

    /// Waits until it is complete, and stores its status.
    pub fn conclude(&self, status: StatusPlace) -> Result<()> {
        Post::current().wait_for(|| self.is_complete().then_some(()));
        let Callbacks { query, state, .. } = self.callbacks;
        // SAFETY: the program vouches for its function.
        let (code, fields, _) = StatusPlace::lend(Status::empty(), |status| unsafe { query(state, status) });
        status.set(fields);
        Error::from_callback(code, "query_fn")
    }

    pub fn cancel(&self) -> Result<()> {
        let Callbacks { cancel, state, .. } = self.callbacks;
        // SAFETY: the program vouches for its function.
        Error::from_callback(unsafe { cancel(state, self.is_complete().into()) }, "cancel_fn")
    }

    pub fn let_go(&self, handle: Handle) -> Result<()> {
        self.note(LET_GO, handle)
    }

    fn note(&self, event: u8, handle: Handle) -> Result<()> {
        let Callbacks { free, state, .. } = self.callbacks;
        if self.events.fetch_or(event, AcqRel) != (COMPLETED | LET_GO) ^ event {
            return Ok(());
        }
        let _kept_until_the_end = OBJECTS.remove(handle);
        // SAFETY: the program vouches for its function.
        Error::from_callback(unsafe { free(state) }, "free_fn")
    }
}
