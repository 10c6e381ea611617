//! Generalized requests, which the program itself completes.

use super::object::{OBJECTS, Object};
use crate::abi::{Handle, Status, StatusPlace, present};
use crate::binding::function;
use crate::engine::message::Post;
use crate::table::Kind;
use crate::{Error, Result, environment};
use std::ffi::c_int;
use std::sync::atomic::{AtomicBool, AtomicU8, Ordering::*};

type Query = unsafe extern "C" fn(usize, *mut u8) -> c_int;
type Free = unsafe extern "C" fn(usize) -> c_int;
type Cancel = unsafe extern "C" fn(usize, c_int) -> c_int;
/// Fortran passes all by address, and the error code last.
type FortranQuery = unsafe extern "C" fn(usize, *mut u8, &mut c_int);
type FortranFree = unsafe extern "C" fn(usize, &mut c_int);
type FortranCancel = unsafe extern "C" fn(usize, &mut c_int, &mut c_int);

// The request ends when both have happened.
const COMPLETED: u8 = 1;
const LET_GO: u8 = 2;

#[derive(Clone, Copy)]
struct Callbacks {
    query: usize,
    free: usize,
    cancel: usize,
    state: usize,
}

pub struct General {
    callbacks: Callbacks,
    is_fortran: AtomicBool,
    events: AtomicU8,
}

/// # Safety
/// The functions must be null, or of the types that `MPI_Grequest_start` takes.
pub unsafe fn start_general(query: *mut u8, free: *mut u8, cancel: *mut u8, state: *mut u8) -> Result<Handle> {
    environment::running()?;
    present(query, "query_fn").and(present(free, "free_fn")).and(present(cancel, "cancel_fn"))?;
    let [query, free, cancel, state] = [query, free, cancel, state].map(|pointer| pointer as usize);
    let callbacks = Callbacks { query, free, cancel, state };
    OBJECTS.insert(Object::of_general(General { callbacks, is_fortran: false.into(), events: 0.into() }))
}

fn general(object: &Object) -> Result<&General> {
    object.general().ok_or_else(|| error!(ERR_REQUEST, "request is not a generalized one"))
}

/// Says that a new request's functions are Fortran's.
pub fn set_fortran(handle: Handle) -> Result<()> {
    general(OBJECTS.get(handle, "request")?).map(|general| general.is_fortran.store(true, Relaxed))
}

pub fn complete_general(handle: Handle) -> Result<()> {
    // A waiting thread may free the handle as soon as it sees the event.
    let object = OBJECTS.find(handle).ok_or_else(|| Kind::Request.invalid(handle, "request"))?.clone();
    let result = general(&object)?.note(COMPLETED, handle);
    Post::current().wake_threads();
    result
}

impl General {
    /// Makes the call that suits the functions' language, and returns its code.
    fn call(&self, c: impl FnOnce() -> c_int, fortran: impl FnOnce(&mut c_int)) -> c_int {
        if !self.is_fortran.load(Relaxed) {
            return c();
        }
        let mut code = 0;
        fortran(&mut code);
        code
    }

    pub fn is_complete(&self) -> bool {
        self.events.load(Acquire) & COMPLETED != 0
    }

    /// Waits until it is complete, and stores its status.
    pub fn conclude(&self, status: StatusPlace) -> Result<()> {
        Post::current().wait_for(|| self.is_complete().then_some(()));
        let Callbacks { query, state, .. } = self.callbacks;
        // SAFETY: the program vouches for its function.
        let (code, fields, _) = StatusPlace::lend(Status::empty(), |status| unsafe {
            self.call(
                || function::<Query>(query)(state, status),
                |code| function::<FortranQuery>(query)(state, status, code),
            )
        });
        status.set(fields);
        Error::from_callback(code, "query_fn")
    }

    pub fn cancel(&self) -> Result<()> {
        let Callbacks { cancel, state, .. } = self.callbacks;
        let is_complete = self.is_complete().into();
        // SAFETY: the program vouches for its function.
        let code = unsafe {
            self.call(
                || function::<Cancel>(cancel)(state, is_complete),
                |code| function::<FortranCancel>(cancel)(state, &mut { is_complete }, code),
            )
        };
        Error::from_callback(code, "cancel_fn")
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
        let code =
            unsafe { self.call(|| function::<Free>(free)(state), |code| function::<FortranFree>(free)(state, code)) };
        Error::from_callback(code, "free_fn")
    }
}
