//! Error handlers.

use crate::abi::Handle;
use crate::{Error, engine};
use std::ffi::c_int;

/// Gives an error to its handler, and returns the code for the program.
#[cold]
#[inline(never)]
pub fn raise(error: Error, routine: &&str, _owner: Handle) -> c_int {
    engine::job::abort("rank", routine, &engine::error!(State, "{error}"))
}
