//! Starting and ending MPI.

use crate::Result;
use crate::abi::{self, COMM_SELF, COMM_WORLD};
use crate::comm::{self, Comm};
use crate::engine::job::{self, Job};
use crate::engine::runtime;
use std::ffi::c_int;
use std::io::Write;
use std::sync::OnceLock;
use std::sync::atomic::{AtomicBool, Ordering::*};

/// Set once MPI has started, and for ever.
static START: OnceLock<Start> = OnceLock::new();
static IS_FINALIZED: AtomicBool = AtomicBool::new(false);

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

/// Fails outside MPI's lifetime.
pub fn running() -> Result<()> {
    start().map(drop)
}

/// Every level is granted, and they all work alike.
pub fn init(level: c_int) -> Result<()> {
    let levels = [abi::THREAD_SINGLE, abi::THREAD_FUNNELED, abi::THREAD_SERIALIZED, abi::THREAD_MULTIPLE];
    if !levels.iter().any(|known| known.is(level)) {
        return Err(error!(ERR_ARG, "required ({level}) is not one of the MPI_THREAD_ constants"));
    }
    if is_initialized() {
        return Err(error!(ERR_OTHER, "MPI can be initialized only once"));
    }
    comm::open(runtime::enter_messages()?.job);
    START.get_or_init(|| Start { level, thread: this_thread() });
    Ok(())
}

pub fn thread_level() -> Result<c_int> {
    start().map(|start| start.level)
}

pub fn is_main_thread() -> Result<bool> {
    start().map(|start| start.thread == this_thread())
}

pub fn finalize() -> Result<()> {
    // Exit handlers may call this while the job is being aborted, or in a forked child. Nobody will meet them.
    if job::is_forked() || Job::current().is_some_and(Job::is_ending) {
        return Ok(());
    }
    // Libraries clean up in these callbacks, and may use all of MPI there.
    for handle in [COMM_SELF.get(), COMM_WORLD.get()] {
        Comm::get(handle, "comm")?.extras.attributes.clear(handle).map_err(|error| error.on(handle))?;
    }
    // SAFETY: after this call a program may not use memory that MPI gave it.
    unsafe { runtime::leave_messages() }?;
    IS_FINALIZED.store(true, Release);
    comm::close();
    Ok(())
}

/// Ends the whole job, whatever the communicator.
pub fn abort(code: c_int) {
    // An exit status has eight bits, and a failure must not pass for success.
    let status = (code as u8).max((code != 0).into());
    let job = Job::current().filter(|_| !job::is_forked());
    if job.is_none_or(|job| job.announce_exit(status)) {
        let line = format!("rushmem: rank {}: MPI_Abort was called with code {code}\n", job.map_or(0, Job::rank));
        // One write keeps the line whole. There is nowhere to report that it failed.
        let _ = std::io::stderr().write_all(line.as_bytes());
    }
    std::process::exit(status.into())
}
