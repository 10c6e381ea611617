//! Work for the very end of `exit`, after the program's own handlers.
#![allow(unsafe_code)]

use std::ffi::{c_int, c_void};
use std::sync::OnceLock;

static HANDLER: OnceLock<fn(c_int)> = OnceLock::new();
static STATUS: OnceLock<c_int> = OnceLock::new();

unsafe extern "C" {
    fn on_exit(function: extern "C" fn(c_int, *mut c_void), argument: *mut c_void) -> c_int;
}

extern "C" fn note_status(status: c_int, _: *mut c_void) {
    STATUS.get_or_init(|| status);
}

extern "C" fn run() {
    HANDLER.get().zip(STATUS.get()).inspect(|(handler, status)| handler(**status));
}

/// Destructors run after all exit handlers, but are not told the status.
#[used]
#[unsafe(link_section = ".fini_array")]
static DESTRUCTOR: extern "C" fn() = run;

/// Has `exit` call `handler` with its status. Only the first call counts.
pub fn run_last(handler: fn(c_int)) {
    if HANDLER.set(handler).is_ok() {
        // SAFETY: the function ignores its argument. The call fails only for want of memory.
        unsafe { on_exit(note_status, std::ptr::null_mut()) };
    }
}
