//! Starting and ending MPI.

use crate::abi::{self, COMM_SELF, COMM_WORLD};
use crate::comm::{self, Comm};
use crate::engine::job::{self, Job};
use crate::engine::runtime;
use crate::{Result, lock};
use std::ffi::c_int;
use std::sync::atomic::{AtomicBool, AtomicUsize, Ordering::*};
use std::sync::{Mutex, OnceLock};

/// Set by `MPI_Init`, for ever.
static START: OnceLock<Start> = OnceLock::new();
static IS_FINALIZED: AtomicBool = AtomicBool::new(false);
/// The sessions, and the world as one more.
static USERS: AtomicUsize = AtomicUsize::new(0);
/// Keeps a new user waiting while the last one clears up.
static CHANGING: Mutex<()> = Mutex::new(());

struct Start {
    level: c_int,
    thread: libc::pthread_t,
}

fn this_thread() -> libc::pthread_t {
    // SAFETY: it has no preconditions.
    unsafe { libc::pthread_self() }
}

pub fn is_initialized() -> bool {
    START.get().is_some()
}

pub fn is_finalized() -> bool {
    IS_FINALIZED.load(Acquire)
}

fn start() -> Result<&'static Start> {
    match START.get() {
        None => Err(error!(ERR_OTHER, "MPI_Init has not been called")),
        Some(_) if is_finalized() => Err(error!(ERR_OTHER, "MPI_Finalize has been called")),
        Some(start) => Ok(start),
    }
}

/// Fails unless the world or a session is there.
pub fn running() -> Result<()> {
    if USERS.load(Acquire) > 0 { Ok(()) } else { start().map(drop) }
}

fn add_user() {
    let _changing = lock(&CHANGING);
    USERS.fetch_add(1, Release);
}

fn remove_user() {
    let _changing = lock(&CHANGING);
    if USERS.fetch_sub(1, AcqRel) == 1 {
        crate::dynamic::ports::close_all();
        comm::close();
    }
}

pub fn begin_session() -> Result<&'static Job> {
    let job = runtime::attach()?.job;
    add_user();
    Ok(job)
}

pub fn end_session() {
    remove_user();
    runtime::detach();
}

/// Exit handlers may finalize while the job is being aborted, or in a forked child. Nobody will meet them.
pub fn is_stranded() -> bool {
    job::is_forked() || Job::current().is_some_and(Job::is_ending)
}

pub fn check_level(level: c_int) -> Result<()> {
    let levels = [abi::THREAD_SINGLE, abi::THREAD_FUNNELED, abi::THREAD_SERIALIZED, abi::THREAD_MULTIPLE];
    let known = levels.iter().find(|known| known.is(level)).map(drop);
    known.ok_or_else(|| error!(ERR_ARG, "required ({level}) is not one of the MPI_THREAD_ constants"))
}

/// Every level is granted, and they all work alike.
pub fn init(level: c_int) -> Result<()> {
    check_level(level)?;
    if is_initialized() {
        return Err(error!(ERR_OTHER, "MPI can be initialized only once"));
    }
    let job = runtime::enter_messages()?.job;
    add_user();
    comm::open(job);
    START.get_or_init(|| Start { level, thread: this_thread() });
    crate::dynamic::meet_parent()
}

pub fn thread_level() -> Result<c_int> {
    running().map(|()| start().map_or(abi::THREAD_MULTIPLE.get(), |start| start.level))
}

pub fn is_main_thread() -> Result<bool> {
    start().map(|start| start.thread == this_thread())
}

pub fn finalize() -> Result<()> {
    if is_stranded() {
        return Ok(());
    }
    start()?;
    // Libraries clean up in these callbacks, and may use all of MPI there.
    for handle in [COMM_SELF.get(), COMM_WORLD.get()] {
        Comm::get(handle, "comm")?.extras.attributes.clear(handle).map_err(|error| error.on(handle))?;
    }
    // SAFETY: after this call a program may not use memory that MPI gave it.
    unsafe { runtime::leave_messages() }?;
    IS_FINALIZED.store(true, Release);
    // The other communicators may be those of sessions.
    comm::PREDEFINED.iter().for_each(|place| place.store(std::ptr::null_mut(), Release));
    remove_user();
    Ok(())
}

/// Ends the whole job, whatever the communicator.
pub fn abort(code: c_int) {
    // An exit status has eight bits, and a failure must not pass for success.
    let status = (code as u8).max((code != 0).into());
    let job = Job::current().filter(|_| !job::is_forked());
    if job.is_none_or(|job| job.announce_exit(status)) {
        job::complain("rank", job.map_or(0, Job::rank), &format!("MPI_Abort was called with code {code}"));
    }
    std::process::exit(status.into())
}
