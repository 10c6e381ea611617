//! Arrays of words that every rank can update atomically.
#![allow(unsafe_code)]

use crate::block::Block;
use crate::engine::rma::{self, Atomic};
use crate::engine::{Result, error};
use std::ops::Range;

mod sealed {
    pub trait Sealed: crate::engine::rma::Word + crate::Pod {}
}

/// An element of a [`SymAtomic`]: an integer or a float of 32 or 64 bits.
pub trait Word: sealed::Sealed {}

/// A [`Word`] that has arithmetic and bitwise atomics.
pub trait Integer: Word {}

macro_rules! implement {
    ($trait:path: $($type:ty)+) => { $(impl $trait for $type {})+ };
}

implement!(sealed::Sealed: i32 u32 i64 u64 isize usize f32 f64);
implement!(Word: i32 u32 i64 u64 isize usize f32 f64);
implement!(Integer: i32 u32 i64 u64 isize usize);

/// What [`Sym::put_signal`](crate::Sym::put_signal) does to its word.
#[derive(Clone, Copy, Debug)]
pub enum Signal {
    /// Stores this value.
    Set(u64),
    /// Adds this value.
    Add(u64),
}

/// An array of atomic words on every rank, from [`Job::alloc_atomic`](crate::Job::alloc_atomic).
///
/// A write releases the caller's earlier transfers, and a read acquires them. Dropping it is not collective.
pub struct SymAtomic<'job, T>(pub(crate) Block<'job, T>);

impl<T: Word> SymAtomic<'_, T> {
    /// The number of words on each rank.
    #[inline]
    pub fn len(&self) -> usize {
        self.0.len
    }

    /// Whether there are no words.
    #[inline]
    pub fn is_empty(&self) -> bool {
        self.len() == 0
    }

    #[inline(always)]
    fn apply(&self, rank: usize, index: usize, operation: Atomic<T>) -> Result<T> {
        // SAFETY: the word is in the block, which is only ever accessed atomically.
        unsafe { rma::atomic(self.0.at(index, 1)?, rank, operation) }
    }

    /// Reads a word on `rank`.
    #[inline]
    pub fn fetch(&self, rank: usize, index: usize) -> Result<T> {
        self.apply(rank, index, Atomic::Fetch)
    }

    /// Reads one of this rank's own words.
    #[inline]
    pub fn load(&self, index: usize) -> Result<T> {
        self.fetch(self.0.owner.runtime.job.rank(), index)
    }

    /// Writes a word on `rank`.
    #[inline]
    pub fn set(&self, rank: usize, index: usize, value: T) -> Result<()> {
        self.apply(rank, index, Atomic::Set(value)).map(drop)
    }

    /// Writes a word on `rank`, and returns its earlier value.
    #[inline]
    pub fn swap(&self, rank: usize, index: usize, value: T) -> Result<T> {
        self.apply(rank, index, Atomic::Swap(value))
    }

    /// Waits until one of this rank's own words has a value that `accept` likes, and returns that value.
    #[inline]
    pub fn wait_until(&self, index: usize, mut accept: impl FnMut(T) -> bool) -> Result<T> {
        // SAFETY: as in `apply`.
        let read = unsafe { rma::local_words::<T>(self.0.at(index, 1)?, 1) }?;
        Ok(self.0.owner.runtime.job.watch(|| Some(read(0)).filter(|&value| accept(value))))
    }

    /// Waits until `accept` likes the index and value of any of this rank's own words in `range`, and returns them.
    /// Lower indices are tried first.
    pub fn wait_any(&self, range: Range<usize>, mut accept: impl FnMut(usize, T) -> bool) -> Result<(usize, T)> {
        if range.is_empty() {
            return Err(error!(Argument, "waiting for one of no words would never end"));
        }
        // SAFETY: as in `apply`.
        let read = unsafe { rma::local_words::<T>(self.0.at(range.start, range.len())?, range.len()) }?;
        let words = range.clone().map(|index| (index, read(index - range.start)));
        Ok(self.0.owner.runtime.job.watch(|| words.clone().find(|&(index, value)| accept(index, value))))
    }
}

macro_rules! updates {
    ($($(#[$doc:meta])+ $name:ident = $operation:ident;)+) => {$(
        $(#[$doc])+
        #[inline]
        pub fn $name(&self, rank: usize, index: usize, value: T) -> Result<T> {
            self.apply(rank, index, Atomic::$operation(value))
        }
    )+};
}

impl<T: Integer> SymAtomic<'_, T> {
    /// Writes `value` to a word on `rank` if that equals `expected`. Returns its earlier value either way.
    #[inline]
    pub fn compare_swap(&self, rank: usize, index: usize, expected: T, value: T) -> Result<T> {
        self.apply(rank, index, Atomic::CompareSwap(expected, value))
    }

    updates! {
        /// Adds to a word on `rank`, wrapping, and returns its earlier value.
        fetch_add = Add;
        /// Applies a bitwise and to a word on `rank`, and returns its earlier value.
        fetch_and = And;
        /// Applies a bitwise or to a word on `rank`, and returns its earlier value.
        fetch_or = Or;
        /// Applies a bitwise exclusive or to a word on `rank`, and returns its earlier value.
        fetch_xor = Xor;
    }
}
