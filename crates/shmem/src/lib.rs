//! OpenSHMEM 1.6 for C and C++. This crate checks and converts arguments; the engine does the work.
//!
//! The entry points are generated from `routines.txt` in the `shmem-api` crate. Every `unsafe fn` here has the same
//! contract: its pointers are what the standard says that the routine's caller passes, as far as they are not checked.
#![allow(unsafe_code)]

mod active_set;
mod collective;
mod context;
mod entries;
mod handles;
mod long_double;
mod memory;
mod quick;
mod rma;
mod setup;
mod team;
mod wait;

/// The header's constants.
#[allow(dead_code, reason = "some are only for programs")]
mod constants {
    include!(concat!(env!("OUT_DIR"), "/constants.rs"));
}

use engine::{Error, Result, error};
use rushmem_engine as engine;

/// What OpenSHMEM calls a rank.
const PE: &str = "PE";

/// OpenSHMEM has no way to return most errors, so they end the job.
#[inline(always)]
fn finish<T>(routine: &'static str, result: Result<T>) -> T {
    #[cold]
    #[inline(never)]
    fn fail(error: Error, routine: &str) -> ! {
        engine::job::abort(PE, routine, &error)
    }
    result.unwrap_or_else(|error| fail(error, routine))
}

/// Checks a pointer to `count` elements of the caller's own memory, as far as that can be done.
#[inline(always)]
fn present<T>(pointer: *const T, count: usize, name: &str) -> Result<()> {
    #[cold]
    #[inline(never)]
    fn null(name: &str) -> Error {
        error!(Argument, "{name} is a null pointer")
    }
    if pointer.is_null() && count > 0 { Err(null(name)) } else { Ok(()) }
}

/// Stores a result where the caller asks.
unsafe fn output<T>(place: *mut T, value: T) -> Result<()> {
    present(place, 1, "the place for the result")?;
    // SAFETY: the caller vouches for the place.
    unsafe { place.write_unaligned(value) };
    Ok(())
}

/// The length of `count` elements.
#[inline(always)]
fn bytes(count: usize, size: usize) -> Result<usize> {
    if count <= isize::MAX as usize / size { Ok(count * size) } else { Err(overflow(count, size)) }
}

/// A count this large was most likely negative, so it is shown that way.
#[cold]
#[inline(never)]
fn overflow(count: usize, size: usize) -> Error {
    error!(Argument, "the size overflows: {} elements of {size} bytes", count as isize)
}
