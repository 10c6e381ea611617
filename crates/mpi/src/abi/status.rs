//! `MPI_Status`, in either layout.

use super::{ANY_SOURCE, ANY_TAG, Constant, F_ERROR, F_SOURCE, F_STATUS_SIZE, F_TAG, STATUS_IGNORE};
use super::{Array, Name, Place, present};
use crate::{Error, Result};
use std::ffi::c_int;

/// The index of the first of two private integers: the length's low half, then the rest of it above a bit for
/// "cancelled". MPICH's binding libraries know that form.
const PRIVATE: Constant<c_int> = Constant { mpich: 0, standard: 3 };

/// All of a status but its error, which most calls must leave alone. Source and tag are as the program sees them.
#[derive(Clone, Copy)]
pub struct Status {
    pub source: c_int,
    pub tag: c_int,
    pub bytes: usize,
    pub is_cancelled: bool,
}

impl Status {
    /// What a null or inactive request gives.
    #[inline]
    pub fn empty() -> Self {
        Self { source: ANY_SOURCE.get(), tag: ANY_TAG.get(), bytes: 0, is_cancelled: false }
    }
}

/// A status of the program's, or `MPI_STATUS_IGNORE`.
#[derive(Clone, Copy)]
pub struct StatusPlace(*mut c_int);

impl StatusPlace {
    pub const IGNORED: Self = Self(std::ptr::null_mut());

    #[inline(always)]
    pub unsafe fn new(pointer: *mut c_int, name: &str) -> Result<Self> {
        if STATUS_IGNORE.is_at(pointer) { Ok(Self::IGNORED) } else { present(pointer, name).map(|()| Self(pointer)) }
    }

    /// Lends a status to a callback, and returns what that leaves in it, with the error field.
    pub fn lend<R>(status: Status, callback: impl FnOnce(*mut u8) -> R) -> (R, Status, c_int) {
        let mut room = [0; F_STATUS_SIZE.standard as usize];
        let place = Self(room.as_mut_ptr());
        place.set(status);
        (callback(place.0.cast()), place.read(), place.field(F_ERROR).get())
    }

    #[inline(always)]
    pub fn is_ignored(self) -> bool {
        self.0.is_null()
    }

    #[inline(always)]
    fn field<T: Copy>(self, index: Constant<c_int>) -> Place<T> {
        // SAFETY: callers have seen that there is a status, and the index lies in it.
        unsafe { Place::new(self.0.add(index.get() as usize).cast()) }
    }

    /// Does nothing if the status is ignored.
    #[inline(always)]
    pub fn set(self, status: Status) {
        if !self.is_ignored() {
            self.field(F_SOURCE).set([status.source, status.tag]);
            let high = (status.bytes >> 32 << 1) as u32 | u32::from(status.is_cancelled);
            self.field(PRIVATE).set([status.bytes as u32, high]);
        }
    }

    /// Does nothing if the status is ignored.
    #[inline]
    pub fn set_error(self, code: c_int) {
        if !self.is_ignored() {
            self.field(F_ERROR).set(code);
        }
    }

    fn read(self) -> Status {
        let [low, high] = self.field::<[u32; 2]>(PRIVATE).get().map(|half| half as usize);
        let (source, tag) = (self.field(F_SOURCE).get(), self.field(F_TAG).get());
        Status { source, tag, bytes: high >> 1 << 32 | low, is_cancelled: high & 1 == 1 }
    }

    fn required(self) -> Result<Self> {
        if self.is_ignored() { Err(error!(ERR_ARG, "status is MPI_STATUS_IGNORE")) } else { Ok(self) }
    }

    /// Fails if the status is ignored.
    pub fn get(self) -> Result<Status> {
        self.required().map(Self::read)
    }

    /// Fails if the status is ignored.
    pub fn error(self) -> Result<c_int> {
        self.required().map(|place| place.field(F_ERROR).get())
    }

    /// Fails if either status is ignored.
    pub fn copy_to(self, other: Self) -> Result<()> {
        other.required()?.set(self.get()?);
        self.error().map(|code| other.set_error(code))
    }
}

impl TryFrom<Array<c_int>> for StatusPlace {
    type Error = Error;

    /// Fortran's form of a status.
    fn try_from(integers: Array<c_int>) -> Result<Self> {
        // SAFETY: the program vouches for a status's worth of integers.
        unsafe { Self::new(integers.address().cast_mut(), integers.name()) }
    }
}

/// An array of statuses, or `MPI_STATUSES_IGNORE`.
#[derive(Clone, Copy)]
pub struct Statuses {
    pointer: *mut c_int,
    name: Name,
}

impl Statuses {
    #[inline(always)]
    pub unsafe fn new(pointer: *mut c_int, name: Name) -> Self {
        Self { pointer, name }
    }

    #[inline(always)]
    pub fn is_ignored(self) -> bool {
        STATUS_IGNORE.is_at(self.pointer)
    }

    /// Fails if the array is null, unless that means "ignore" or `length` is zero.
    #[inline(always)]
    pub fn check(self, length: usize) -> Result<Self> {
        if length == 0 || self.is_ignored() { Ok(self) } else { present(self.pointer, self.name).map(|()| self) }
    }

    /// For an array that has been checked.
    #[inline(always)]
    pub fn at(self, index: usize) -> StatusPlace {
        match self.is_ignored() {
            true => StatusPlace::IGNORED,
            false => StatusPlace(self.pointer.wrapping_add(index * F_STATUS_SIZE.get() as usize)),
        }
    }
}
