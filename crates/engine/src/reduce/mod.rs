//! Element-wise arithmetic for reductions and scans, in the widest vectors that the CPU has.
//!
//! A result's bits depend on its two operands alone: not on its place in the array, nor on the vector width.
#![allow(unsafe_code)]

mod half;
mod loops;
mod scalar;
#[cfg(feature = "wide-floats")]
mod wide;

pub use half::{BrainFloat, Half};
#[cfg(feature = "wide-floats")]
pub use wide::{LongDouble, Quad};

use bytemuck::{Pod, Zeroable};
use std::sync::Arc;

/// Sets `out[i] = left[i] op right[i]` for `count` elements.
///
/// # Safety
/// Each array must be mapped and free of races. `out` may be the same array as an input, but may not overlap
/// one otherwise. Nothing needs alignment.
pub type Combine = unsafe extern "C" fn(out: *mut u8, left: *const u8, right: *const u8, count: usize);

/// An operation on one type of element.
#[derive(Clone, Copy)]
pub struct Kernel {
    /// The size of an element, at most 64.
    pub size: usize,
    /// Differs between operations, and between types of one size, so that ranks which disagree are caught.
    pub id: u8,
    /// The loop.
    pub combine: Combine,
}

/// Sets `right[i] = left[i] op right[i]`, given `left`, `right` and the number of elements.
pub type CustomCombine = dyn Fn(*const u8, *mut u8, usize) + Send + Sync;

/// Any operation on packed elements.
#[derive(Clone)]
pub enum Reducer {
    /// One of ours.
    Kernel(Kernel),
    /// One that runs a user's code.
    Custom {
        /// The packed bytes of an element, which may be none.
        size: usize,
        /// The loop.
        combine: Arc<CustomCombine>,
    },
}

impl Reducer {
    /// The packed bytes of an element.
    #[inline]
    pub fn size(&self) -> usize {
        match *self {
            Self::Kernel(Kernel { size, .. }) | Self::Custom { size, .. } => size,
        }
    }
}

/// A kernel runs while peers read the caller's buffers, so it must never be a user's code.
mod sealed {
    pub trait Number {
        /// Differs between types of one size. Less than 16.
        const FAMILY: u8;
    }

    pub trait Operator {}
}

/// A type that some operation is defined for.
pub trait Element: Pod + sealed::Number {}

/// An operation that is defined for `T`.
pub trait Operation<T: Element>: sealed::Operator {
    #[doc(hidden)]
    const KERNEL: Kernel;
}

impl Kernel {
    /// The kernel of `O` on `T`.
    pub const fn of<T: Element, O: Operation<T>>() -> Self {
        O::KERNEL
    }

    /// Whether it is a [`Sum`] of integers, which the CPU can make atomically.
    #[inline(always)]
    pub fn adds_integers(&self) -> bool {
        self.id == Self::of::<i64, Sum>().id || self.id == Self::of::<u64, Sum>().id
    }

    const fn new<T: Element>(operation: u8, combine: Combine) -> Self {
        Self { size: size_of::<T>(), id: T::FAMILY << 4 | operation, combine }
    }
}

/// A value and the place where it was found, with no padding.
#[derive(Clone, Copy)]
#[repr(C, packed)]
pub struct Located<V, I>(V, I);

// SAFETY: both fields are plain data, and there is no padding.
unsafe impl<V: Pod, I: Pod> Zeroable for Located<V, I> {}
// SAFETY: likewise.
unsafe impl<V: Pod, I: Pod> Pod for Located<V, I> {}

/// Makes a type an [`Element`].
macro_rules! element {
    ($type:ty = $family:expr) => {
        impl $crate::reduce::Element for $type {}

        impl $crate::reduce::sealed::Number for $type {
            const FAMILY: u8 = $family;
        }
    };
}

use element;

macro_rules! operations {
    ($($(#[$doc:meta])+ $name:ident = $id:literal;)+) => {$(
        $(#[$doc])+
        #[derive(Clone, Copy, Debug)]
        pub struct $name;

        impl sealed::Operator for $name {}

        impl $name {
            const ID: u8 = $id;
        }
    )+};
}

operations! {
    /// Addition. Integers wrap.
    Sum = 0;
    /// Multiplication. Integers wrap.
    Product = 1;
    /// The least value, or NaN if any is NaN.
    Min = 2;
    /// The greatest value, or NaN if any is NaN.
    Max = 3;
    /// Bitwise and.
    And = 4;
    /// Bitwise or.
    Or = 5;
    /// Bitwise exclusive or.
    Xor = 6;
    /// One if neither is zero, or else zero.
    LogicalAnd = 7;
    /// One if either is not zero, or else zero.
    LogicalOr = 8;
    /// One if just one is zero, or else zero.
    LogicalXor = 9;
    /// The [`Located`] value that [`Min`] would give. Of equals, the one with the least index.
    MinLocation = 10;
    /// The [`Located`] value that [`Max`] would give. Of equals, the one with the least index.
    MaxLocation = 11;
}
