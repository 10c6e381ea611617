//! Arrays in the program's memory. C gives no lengths, so a call asks for as many elements as the standard says that
//! the program passes. An array may be null as long as none of it is asked for.

use super::{Handle, HandlePlace, IntegerPlace, present};
use crate::Result;
use std::ffi::c_int;

/// The name of a parameter, behind a thin pointer so that a view fits two registers.
pub type Name = &'static &'static str;

#[derive(Clone, Copy)]
pub struct Array<T> {
    pointer: *mut T,
    name: Name,
}

impl<T: Copy> Array<T> {
    #[inline(always)]
    pub unsafe fn new(pointer: *mut T, name: Name) -> Self {
        Self { pointer, name }
    }

    pub fn name(self) -> &'static str {
        self.name
    }

    pub fn address(self) -> *const T {
        self.pointer
    }

    /// Fails if the array is null and `length` is not zero.
    #[inline(always)]
    pub fn check(self, length: usize) -> Result<Self> {
        if length == 0 { Ok(self) } else { present(self.pointer, self.name).map(|()| self) }
    }

    pub fn read<'a>(self, length: usize) -> Result<&'a [T]> {
        self.check(length)?;
        // SAFETY: the program vouches for that many elements.
        Ok(if length == 0 { &[] } else { unsafe { std::slice::from_raw_parts(self.pointer, length) } })
    }

    /// Stores the values from the array's start.
    pub fn write(self, values: impl IntoIterator<Item = T>) -> Result<()> {
        values.into_iter().enumerate().try_for_each(|(index, value)| self.check(1).map(|array| array.set(index, value)))
    }

    /// For an array that has been checked.
    #[inline(always)]
    pub fn set(self, index: usize, value: T) {
        // SAFETY: the program vouches for the element.
        unsafe { self.pointer.add(index).write_unaligned(value) }
    }
}

/// Counts or displacements, of 32 or 64 bits.
#[derive(Clone, Copy)]
pub struct Integers {
    bytes: Array<u8>,
    is_wide: bool,
}

impl Integers {
    #[inline(always)]
    pub unsafe fn new(pointer: *mut u8, is_wide: bool, name: Name) -> Self {
        Self { bytes: Array { pointer, name }, is_wide }
    }

    pub fn name(self) -> &'static str {
        self.bytes.name
    }

    /// Fails if the array is null and `length` is not zero.
    #[inline(always)]
    pub fn check(self, length: usize) -> Result<Self> {
        self.bytes.check(length).map(|_| self)
    }

    /// For an array that has been checked.
    #[inline(always)]
    pub fn at(self, index: usize) -> IntegerPlace {
        // SAFETY: the program vouches for the element.
        unsafe { IntegerPlace::new(self.bytes.pointer.add(index * if self.is_wide { 8 } else { 4 }), self.is_wide) }
    }

    pub fn read(self, length: usize) -> Result<impl ExactSizeIterator<Item = i64> + Clone> {
        self.check(length).map(|_| (0..length).map(move |index| self.at(index).get()))
    }
}

impl From<Array<c_int>> for Integers {
    fn from(Array { pointer, name }: Array<c_int>) -> Self {
        Self { bytes: Array { pointer: pointer.cast(), name }, is_wide: false }
    }
}

#[derive(Clone, Copy)]
pub struct Handles(Array<u8>);

impl Handles {
    #[inline(always)]
    pub unsafe fn new(pointer: *mut u8, name: Name) -> Self {
        Self(Array { pointer, name })
    }

    pub fn name(self) -> &'static str {
        self.0.name
    }

    /// Fails if the array is null and `length` is not zero.
    #[inline(always)]
    pub fn check(self, length: usize) -> Result<Self> {
        self.0.check(length).map(Self)
    }

    /// For an array that has been checked.
    #[inline(always)]
    pub fn at(self, index: usize) -> HandlePlace {
        // SAFETY: the program vouches for the element.
        unsafe { HandlePlace::new(self.0.pointer.add(index * Handle::size())) }
    }

    pub fn read(self, length: usize) -> Result<impl ExactSizeIterator<Item = Handle> + Clone> {
        self.check(length).map(|_| (0..length).map(move |index| self.at(index).get()))
    }
}
