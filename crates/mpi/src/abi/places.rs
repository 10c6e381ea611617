//! Single values in the program's memory. A place is made only from a pointer that the program vouches for, and is
//! kept no longer than the standard lets us use that pointer.

use super::{Handle, UNDEFINED, is_standard};
use crate::{Error, Result};
use std::ffi::c_int;

/// Checks a pointer, as far as that can be done.
#[inline(always)]
pub fn present<T>(pointer: *const T, name: &str) -> Result<()> {
    #[cold]
    #[inline(never)]
    fn null(name: &str) -> Error {
        error!(ERR_ARG, "{name} is a null pointer")
    }
    if pointer.is_null() { Err(null(name)) } else { Ok(()) }
}

#[derive(Clone, Copy)]
pub struct Place<T>(*mut T);

impl<T: Copy> Place<T> {
    #[inline(always)]
    pub unsafe fn new(pointer: *mut T) -> Self {
        Self(pointer)
    }

    /// The place that a `void *` parameter stands for.
    #[inline(always)]
    pub unsafe fn behind(pointer: *mut u8, name: &str) -> Result<Self> {
        present(pointer, name).map(|()| Self(pointer.cast()))
    }

    #[inline(always)]
    pub fn get(self) -> T {
        // SAFETY: the program vouches for the place.
        unsafe { self.0.read_unaligned() }
    }

    #[inline(always)]
    pub fn set(self, value: T) {
        // SAFETY: the program vouches for the place.
        unsafe { self.0.write_unaligned(value) }
    }
}

/// An integer of 32 or 64 bits.
#[derive(Clone, Copy)]
pub struct IntegerPlace {
    pointer: *mut u8,
    is_wide: bool,
}

impl IntegerPlace {
    #[inline(always)]
    pub unsafe fn new(pointer: *mut u8, is_wide: bool) -> Self {
        Self { pointer, is_wide }
    }

    #[inline(always)]
    pub fn get(self) -> i64 {
        if self.is_wide { Place(self.pointer.cast()).get() } else { Place::<c_int>(self.pointer.cast()).get().into() }
    }

    /// A value that does not fit becomes `MPI_UNDEFINED`.
    #[inline(always)]
    pub fn set(self, value: i64) {
        match self.is_wide {
            true => Place(self.pointer.cast()).set(value),
            false => Place(self.pointer.cast()).set(value.try_into().unwrap_or(UNDEFINED.get())),
        }
    }
}

impl From<Place<c_int>> for IntegerPlace {
    fn from(place: Place<c_int>) -> Self {
        Self { pointer: place.0.cast(), is_wide: false }
    }
}

#[derive(Clone, Copy)]
pub struct HandlePlace(*mut u8);

impl HandlePlace {
    #[inline(always)]
    pub unsafe fn new(pointer: *mut u8) -> Self {
        Self(pointer)
    }

    #[inline(always)]
    pub fn get(self) -> Handle {
        // The low half comes first.
        const { assert!(cfg!(target_endian = "little")) };
        Place(self.0.cast()).get()
    }

    #[inline(always)]
    pub fn set(self, handle: Handle) {
        if is_standard() { Place(self.0.cast()).set(handle.word()) } else { Place(self.0.cast()).set(handle) }
    }
}

/// An `MPI_File`, which is a pointer in both ABIs.
#[derive(Clone, Copy)]
pub struct FilePlace(pub Place<usize>);

impl FilePlace {
    pub fn get(self) -> Handle {
        Handle(self.0.get() as u32)
    }

    pub fn set(self, handle: Handle) {
        self.0.set(handle.word());
    }
}

/// Room for a string.
#[derive(Clone, Copy)]
pub struct TextPlace(*mut u8);

impl TextPlace {
    pub unsafe fn new(pointer: *mut u8) -> Self {
        Self(pointer)
    }

    /// Stores as much of `text` as fits in `room` bytes with a final zero, and returns how much that is.
    pub fn set(self, text: &[u8], room: c_int) -> c_int {
        let Some(most) = usize::try_from(room).ok().and_then(|room| room.checked_sub(1)) else { return 0 };
        let length = text.len().min(most);
        // SAFETY: the program vouches for `room` bytes.
        unsafe {
            self.0.copy_from(text.as_ptr(), length);
            self.0.add(length).write(0);
        }
        length as c_int
    }
}
