//! The fast half of each one-sided operation: what the route table can serve.
//!
//! Each function has the contract of its namesake in the parent module. It returns `None`, having done nothing,
//! where that one has more to do or an error to report.

use super::atomic::{Atomic, Word, apply};
use super::bulk;
use crate::copy::{self, Flow};
use crate::memory::{Mapped, locate, locate_value};

/// # Safety
/// As for [`super::put_value`].
#[inline(always)]
pub unsafe fn put_value<T: Copy>(to: usize, value: T, rank: usize) -> Option<()> {
    let target = locate_value::<T>(to, rank)?;
    // SAFETY: the route covers the destination, and the caller vouches for the rest.
    unsafe { copy::store(target.address.cast(), value) };
    target.announce();
    Some(())
}

/// # Safety
/// As for [`super::get_value`].
#[inline(always)]
pub unsafe fn get_value<T: Copy>(from: usize, rank: usize) -> Option<T> {
    // SAFETY: the route covers the source, and the caller vouches for the rest.
    locate_value::<T>(from, rank).map(|source| unsafe { copy::load(source.address.cast()) })
}

/// # Safety
/// As for [`super::put`].
#[inline(always)]
pub unsafe fn put(to: usize, from: *const u8, len: usize, rank: usize) -> Option<()> {
    #[inline(never)]
    unsafe fn bytes(target: Mapped, from: *const u8, len: usize) {
        // SAFETY: as below.
        unsafe { copy::bytes(target.address, from, len, Flow::Out) };
        target.announce();
    }
    // SAFETY: the route covers the destination, and the caller vouches for the rest.
    unsafe {
        if len == size_of::<u64>() {
            return put_value(to, copy::load(from.cast::<u64>()), rank);
        }
        locate(to, len, rank).map(|target| match len {
            ..bulk::FOLLOWED => bytes(target, from, len),
            _ => bulk::put(to, from, len, rank, target),
        })
    }
}

/// # Safety
/// As for [`super::get`].
#[inline(always)]
pub unsafe fn get(to: *mut u8, from: usize, len: usize, rank: usize) -> Option<()> {
    // SAFETY: the route covers the source, and the caller vouches for the rest.
    unsafe {
        if len == size_of::<u64>() {
            return get_value::<u64>(from, rank).map(|word| copy::store(to.cast(), word));
        }
        locate(from, len, rank).map(|source| match len {
            ..bulk::SHARED => copy::bytes(to, source.address, len, Flow::In),
            _ => bulk::get(to, from, len, rank, source.address),
        })
    }
}

/// # Safety
/// As for [`super::atomic()`].
#[inline(always)]
pub unsafe fn atomic<W: Word>(address: usize, rank: usize, operation: Atomic<W>) -> Option<W> {
    if !address.is_multiple_of(size_of::<W>()) {
        return None;
    }
    let target = locate_value::<W>(address, rank)?;
    // SAFETY: the route covers the word, which is aligned, and the caller vouches for the rest.
    let earlier = W::from_bits(unsafe { apply(target.address, size_of::<W>(), operation.map(W::to_bits)) });
    Some(if matches!(operation, Atomic::Fetch) { earlier } else { target.announce_with(earlier) })
}
