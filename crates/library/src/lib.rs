//! `librushmem.so`. It holds both C interfaces, so that a process has one engine whichever it uses. MPI's libraries
//! are shims that jump here.
#![allow(unsafe_code)]

// Nothing here calls the fronts, but their entry points must be linked.
extern crate rushmem_mpi;
extern crate rushmem_shmem;

use rushmem_engine::{job, memory};
use std::ffi::{CStr, c_char};
use std::ptr;

#[used]
#[unsafe(link_section = ".init_array")]
static ON_LOAD: extern "C" fn() = on_load;

extern "C" fn on_load() {
    unsafe extern "C" {
        static stdout: *mut libc::FILE;
    }
    if job::launched_size().is_some_and(|ranks| ranks > 1) {
        // Ranks share their output. Whole lines do not get mixed up, and are not lost when the job is killed.
        // SAFETY: `stdout` is a stream, and libc provides the buffer.
        unsafe { libc::setvbuf(stdout, ptr::null_mut(), libc::_IOLBF, 0) };
    }
    // A program that uses only MPI has no use for shared variables, and should not pay for them.
    if is_linked_to_executable() || !is_shim_loaded() {
        memory::share_statics();
    }
}

fn is_shim_loaded() -> bool {
    // SAFETY: the name is a string. `dlerror` clears a failure that the program would take for its own.
    unsafe { !libc::dlsym(libc::RTLD_DEFAULT, c"rushmem_mpi_shim".as_ptr()).is_null() || libc::dlerror().is_null() }
}

/// Whether the executable itself lists this library as needed. See elf(5).
fn is_linked_to_executable() -> bool {
    /// The start of `struct link_map`. See dlinfo(3).
    #[repr(C)]
    struct LinkMap {
        bias: usize,
        name: *const c_char,
        /// Tags and values, up to a tag of zero.
        dynamic: *const [usize; 2],
    }
    const NEEDED: usize = 1;
    const STRINGS: usize = 5;
    let mut map = ptr::null::<LinkMap>();
    // SAFETY: the loader describes the executable, whose dynamic section it has relocated and keeps mapped.
    unsafe {
        if libc::dlinfo(libc::dlopen(ptr::null(), libc::RTLD_LAZY), libc::RTLD_DI_LINKMAP, (&raw mut map).cast()) != 0 {
            return false;
        }
        let entries = (0..).map(|index| *(*map).dynamic.add(index)).take_while(|[tag, _]| *tag != 0);
        let values = |wanted| entries.clone().filter(move |[tag, _]| *tag == wanted).map(|[_, value]| value);
        let is_ours = |name: usize| CStr::from_ptr(name as *const c_char) == c"librushmem.so.0";
        values(STRINGS).any(|strings| values(NEEDED).any(|offset| is_ours(strings + offset)))
    }
}
