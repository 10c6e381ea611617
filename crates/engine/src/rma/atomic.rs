//! Atomic operations on symmetric words.

use super::target::{self, Access, Target};
use crate::{Error, Result};
use std::sync::atomic::{AtomicU16, AtomicU32, AtomicU64, Ordering::*};

/// An operation. Each gives back the word's earlier value, except `Set`.
#[derive(Clone, Copy)]
#[repr(u8)]
pub enum Atomic<W> {
    /// Changes nothing.
    Fetch,
    /// Stores a value.
    Set(W),
    /// Stores a value.
    Swap(W),
    /// Stores the second value if the word equals the first.
    CompareSwap(W, W),
    /// Adds, wrapping.
    Add(W),
    /// Bitwise and.
    And(W),
    /// Bitwise or.
    Or(W),
    /// Bitwise exclusive or.
    Xor(W),
}

impl<W> Atomic<W> {
    /// The same operation on converted operands.
    #[inline(always)]
    pub fn map<V>(self, convert: impl Fn(W) -> V) -> Atomic<V> {
        match self {
            Self::Fetch => Atomic::Fetch,
            Self::Set(value) => Atomic::Set(convert(value)),
            Self::Swap(value) => Atomic::Swap(convert(value)),
            Self::CompareSwap(expected, value) => Atomic::CompareSwap(convert(expected), convert(value)),
            Self::Add(value) => Atomic::Add(convert(value)),
            Self::And(value) => Atomic::And(convert(value)),
            Self::Or(value) => Atomic::Or(convert(value)),
            Self::Xor(value) => Atomic::Xor(convert(value)),
        }
    }
}

/// A type that the CPU can update atomically. Floats count as their bits.
pub trait Word: Copy + PartialOrd {
    /// The value in the low bits.
    fn to_bits(self) -> u64;
    /// Ignores the high bits.
    fn from_bits(bits: u64) -> Self;
}

macro_rules! words {
    ($($type:ty: $bits:ty),+) => {$(
        impl Word for $type {
            #[inline(always)]
            fn to_bits(self) -> u64 {
                bytemuck::cast::<_, $bits>(self) as u64
            }

            #[inline(always)]
            fn from_bits(bits: u64) -> Self {
                bytemuck::cast(bits as $bits)
            }
        }
    )+};
}

words!(i16: u16, u16: u16, i32: u32, u32: u32, f32: u32, i64: u64, u64: u64, f64: u64, isize: u64, usize: u64);

/// Applies `operation` to the aligned word of `width` bytes at `address`, which the caller vouches for.
#[inline(always)]
pub(crate) unsafe fn apply(address: *mut u8, width: usize, operation: Atomic<u64>) -> u64 {
    macro_rules! on {
        ($atomic:ty) => {{
            // SAFETY: as the caller promises.
            let word = unsafe { &*address.cast::<$atomic>() };
            u64::from(match operation.map(|bits| bits as _) {
                Atomic::Fetch => word.load(Acquire),
                Atomic::Set(value) => {
                    word.store(value, Release);
                    value
                }
                Atomic::Swap(value) => word.swap(value, AcqRel),
                Atomic::CompareSwap(expected, value) => {
                    word.compare_exchange(expected, value, AcqRel, Acquire).unwrap_or_else(|found| found)
                }
                Atomic::Add(value) => word.fetch_add(value, AcqRel),
                Atomic::And(value) => word.fetch_and(value, AcqRel),
                Atomic::Or(value) => word.fetch_or(value, AcqRel),
                Atomic::Xor(value) => word.fetch_xor(value, AcqRel),
            })
        }};
    }
    match width {
        2 => on!(AtomicU16),
        4 => on!(AtomicU32),
        _ => on!(AtomicU64),
    }
}

/// Applies `operation` to the symmetric word at `address` on `rank`. It releases the caller's earlier writes,
/// and acquires those that the word's last writer released.
///
/// # Safety
/// No rank may hold a reference to the word, or race on it with accesses of another width.
#[inline(always)]
pub unsafe fn atomic<W: Word>(address: usize, rank: usize, operation: Atomic<W>) -> Result<W> {
    // SAFETY: as the caller promises.
    unsafe {
        let unrouted = || unrouted(address, size_of::<W>(), rank, operation.map(W::to_bits)).map(W::from_bits);
        super::routed::atomic(address, rank, operation).map_or_else(unrouted, Ok)
    }
}

#[cold]
#[inline(never)]
unsafe fn unrouted(address: usize, width: usize, rank: usize, operation: Atomic<u64>) -> Result<u64> {
    let access = if matches!(operation, Atomic::Fetch) { Access::Read } else { Access::Write };
    match Target::of(address, width, rank, access)? {
        _ if !address.is_multiple_of(width) => Err(misaligned(address, width)),
        Target::Served(target) => Ok(target.atomic(width, operation)),
        Target::Mapped(target) => {
            // SAFETY: the target covers the word, which is aligned, and the caller vouches for the rest.
            let earlier = unsafe { apply(target.address, width, operation) };
            target.announce();
            Ok(earlier)
        }
    }
}

#[cold]
fn misaligned(address: usize, width: usize) -> Error {
    error!(Address, "{address:#x} is not aligned for an atomic access of {width} bytes")
}

/// Checks `count` of this rank's own symmetric words, and returns a function that reads one by its index.
///
/// # Safety
/// As for [`atomic`], for as long as the function is used, and only with indices below `count`.
#[inline(always)]
pub unsafe fn local_words<W: Word>(address: usize, count: usize) -> Result<impl Fn(usize) -> W + Copy> {
    let width = size_of::<W>();
    target::check_symmetric(address, count.saturating_mul(width), true)?;
    if count > 0 && !address.is_multiple_of(width) {
        return Err(misaligned(address, width));
    }
    // SAFETY: the words are symmetric and aligned, and the caller vouches for the rest.
    Ok(move |index| W::from_bits(unsafe { apply((address + index * width) as *mut u8, width, Atomic::Fetch) }))
}
