//! All that differs between the two binary interfaces, and the views through which calls reach the program's memory.

mod arrays;
mod constants;
mod places;
mod status;

pub use arrays::*;
pub use constants::*;
pub use places::*;
pub use status::*;

use crate::engine;
use std::ffi::c_int;
use std::sync::atomic::{AtomicBool, Ordering::Relaxed};

static IS_STANDARD: AtomicBool = AtomicBool::new(false);

/// Whether the program uses the standard ABI, and not MPICH's.
#[inline(always)]
pub fn is_standard() -> bool {
    IS_STANDARD.load(Relaxed)
}

/// Each shim calls this as it loads. The loader runs one constructor at a time.
#[unsafe(no_mangle)]
extern "C" fn rushmem_mpi_choose_abi(standard: c_int) {
    static IS_CHOSEN: AtomicBool = AtomicBool::new(false);
    if IS_CHOSEN.swap(true, Relaxed) && is_standard() != (standard != 0) {
        let error = engine::error!(
            State,
            "this process uses both MPICH's ABI (libmpi.so.12) and the standard one (libmpi_abi.so.1). \
             Build all of its parts with mpicc, or all with mpicc_abi"
        );
        engine::job::abort("rank", "loading MPI", &error);
    }
    IS_STANDARD.store(standard != 0, Relaxed);
}

/// A value that depends on the ABI.
#[derive(Clone, Copy)]
pub struct Constant<T> {
    mpich: T,
    standard: T,
}

impl<T: Copy + PartialEq> Constant<T> {
    #[inline(always)]
    pub fn get(self) -> T {
        if is_standard() { self.standard } else { self.mpich }
    }

    #[inline(always)]
    pub fn is(self, value: T) -> bool {
        self.get() == value
    }
}

impl Constant<isize> {
    /// Whether a pointer is this special address.
    #[inline(always)]
    pub fn is_at<T>(self, pointer: *const T) -> bool {
        self.is(pointer as isize)
    }
}

/// A program's name for an object. The standard ABI's handles are pointers, of which we use only the low half.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
#[repr(transparent)]
pub struct Handle(pub u32);

impl Handle {
    /// Names nothing in either ABI.
    pub const NONE: Self = Self(u32::MAX);

    /// As a register holds it for the program. That suits both an `int` and a pointer.
    #[inline(always)]
    pub fn word(self) -> usize {
        self.0 as usize
    }

    /// The size of a handle in the program's memory.
    #[inline(always)]
    fn size() -> usize {
        if is_standard() { size_of::<usize>() } else { size_of::<c_int>() }
    }

    /// Lends the handle to a callback that takes its address.
    pub fn lend<R>(self, callback: impl FnOnce(*mut u8) -> R) -> R {
        let mut room = 0usize;
        let address = (&raw mut room).cast();
        // SAFETY: there is room for a handle of either ABI.
        unsafe { HandlePlace::new(address) }.set(self);
        callback(address)
    }
}

/// Which form of a collective was called, and where its request goes.
#[derive(Clone, Copy)]
pub enum Form {
    Blocking,
    Immediate(HandlePlace),
    Persistent(HandlePlace),
}
