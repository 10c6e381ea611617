//! Starting and ending the library.

use crate::constants::{THREAD_MULTIPLE, THREAD_SERIALIZED, THREAD_SINGLE, VENDOR};
use crate::engine::collective::Call;
use crate::engine::job::{self, Job};
use crate::engine::runtime::{self, Runtime};
use crate::engine::{Error, Result, config, error};
use crate::{PE, active_set, context, finish, output, present, team};
use std::ffi::{c_char, c_int, c_void};
use std::io::Write;
use std::sync::atomic::{AtomicI32, Ordering::Relaxed};
use std::sync::{Mutex, MutexGuard, Once, PoisonError};

/// Calls of `shmem_init` that have had no `shmem_finalize`.
static DEPTH: Mutex<usize> = Mutex::new(0);
static LEVEL: AtomicI32 = AtomicI32::new(THREAD_SINGLE);

fn depth() -> MutexGuard<'static, usize> {
    DEPTH.lock().unwrap_or_else(PoisonError::into_inner)
}

fn say(text: &str) {
    // One write keeps the lines whole. There is nowhere to report that it failed.
    let _ = std::io::stderr().write_all(text.as_bytes());
}

/// Says why something failed that the program is told of only by a return value, if `SHMEM_DEBUG` is set.
pub fn debug(what: &str, cause: &Error) {
    if let Some((_, job)) = config::DEBUG.get().zip(Job::current()) {
        say(&format!("rushmem: {PE} {}: {what}: {}\n", job.rank(), cause.worded(PE)));
    }
}

/// Prints what the environment variables ask for.
fn introduce(runtime: &Runtime) {
    let rank = runtime.job.rank();
    if rank == 0 && config::VERSION.get().or(config::INFO.get()).is_some() {
        say(&format!("{VENDOR}, OpenSHMEM 1.6\n"));
    }
    if rank == 0 && config::INFO.get().is_some() {
        for setting in config::ALL {
            let value = setting.get().map_or("unset".into(), |(_, value)| format!("{value:?}"));
            say(&format!("{} ({value}): {}\n", setting.name, setting.help));
        }
    }
    if config::DEBUG.get().is_some() {
        say(&format!("rushmem: {PE} {rank}: {}\n", runtime.describe()));
    }
}

pub fn init(level: c_int) -> Result<()> {
    let mut depth = depth();
    let runtime = runtime::enter(true)?;
    if *depth == 0 {
        // Active sets work differently at the highest level, so all PEs must have the same.
        let levels = runtime.world.exchange(Call::Initialize, level as u64)?;
        let threaded = (0..runtime.job.ranks()).any(|rank| levels(rank) == THREAD_MULTIPLE as u64);
        LEVEL.store(if threaded { THREAD_MULTIPLE } else { level }, Relaxed);
        introduce(runtime);
    }
    *depth += 1;
    Ok(())
}

pub unsafe fn init_thread(requested: c_int, provided: *mut c_int) -> Result<c_int> {
    if !(THREAD_SINGLE..=THREAD_MULTIPLE).contains(&requested) {
        return Err(error!(Argument, "{requested} is not one of the SHMEM_THREAD_ constants"));
    }
    init(requested)?;
    // SAFETY: the caller vouches for the place.
    unsafe { output(provided, level()) }.map(|()| 0)
}

pub fn start_pes() -> Result<()> {
    unsafe extern "C" {
        fn on_exit(handler: extern "C" fn(c_int, *mut c_void), argument: *mut c_void) -> c_int;
    }
    extern "C" fn at_exit(status: c_int, _: *mut c_void) {
        // A PE that fails must not wait for the others.
        if status as u8 == 0 && runtime::is_running() {
            // SAFETY: the program has ended.
            finish("start_pes", unsafe { finalize() });
        }
    }
    static REGISTERED: Once = Once::new();
    // SAFETY: the handler is in a library that is never unloaded.
    REGISTERED.call_once(|| _ = unsafe { on_exit(at_exit, std::ptr::null_mut()) });
    // Unlike `shmem_init`, a second call does nothing.
    if runtime::is_running() { Ok(()) } else { init(THREAD_SERIALIZED) }
}

pub unsafe fn finalize() -> Result<()> {
    // Exit handlers may call this after `shmem_global_exit`, or in a forked child. Nobody will meet them.
    if job::is_forked() || Job::current().is_some_and(Job::is_ending) {
        return Ok(());
    }
    let mut depth = depth();
    if *depth == 0 {
        // Once too often does no harm, and programs with exit handlers do it.
        return job().map(drop);
    }
    // SAFETY: after the last finalize a program may use no block, team or context.
    unsafe {
        runtime::leave()?;
        *depth -= 1;
        if *depth == 0 {
            active_set::close();
            context::close();
            team::close();
        }
    }
    Ok(())
}

pub fn global_exit(status: c_int) -> Result<()> {
    if let Some(job) = Job::current().filter(|_| !job::is_forked()) {
        job.announce_exit(status as u8);
    }
    std::process::exit(status)
}

/// Programs ask for their number after finalizing too, to print a last line.
#[inline(always)]
pub fn job() -> Result<&'static Job> {
    Job::current().ok_or_else(job::not_running)
}

#[inline(always)]
pub fn level() -> c_int {
    LEVEL.load(Relaxed)
}

pub fn thread_level() -> Result<c_int> {
    runtime::current().map(|_| level())
}

pub unsafe fn name(place: *mut c_char) -> Result<()> {
    present(place, 1, "name")?;
    // SAFETY: the caller vouches for SHMEM_MAX_NAME_LEN bytes, which is more.
    unsafe { place.cast::<u8>().copy_from(format!("{VENDOR}\0").as_ptr(), VENDOR.len() + 1) };
    Ok(())
}
