//! One-sided access to symmetric memory: puts, gets, atomics and locks.
//!
//! All of it is complete on return, and needs nothing of the target's own threads. Each function tries
//! [`routed`] inline, and leaves errors and unmapped memory to a function out of line.
#![allow(unsafe_code)]

mod atomic;
mod bulk;
pub(crate) mod kernel;
mod lock;
pub mod routed;
pub(crate) mod served;
mod shared;
mod target;

pub use atomic::{Atomic, Word, atomic, local_words};
pub use lock::Lock;
pub use target::{check_symmetric, out_of_range};

pub(crate) use atomic::apply;
pub(crate) use bulk::{SHARED, job_with_helper};
pub(crate) use served::MAILBOX;
pub(crate) use shared::{End, Transfer};
pub(crate) use target::install;

use crate::Result;
use crate::copy::{self, Flow, Strided};
use std::mem::MaybeUninit;
use std::sync::atomic::Ordering;
use target::{Access, Target};

/// Copies `len` bytes from `from` to the symmetric address `to` on `rank`.
///
/// # Safety
/// `from` must be readable for `len` bytes, and no rank may hold a reference to the bytes written.
#[inline(always)]
pub unsafe fn put(to: usize, from: *const u8, len: usize, rank: usize) -> Result<()> {
    // SAFETY: as the caller promises.
    unsafe { routed::put(to, from, len, rank).map_or_else(|| put_strided(to, from, contiguous(len), rank), Ok) }
}

/// Copies `len` bytes from the symmetric address `from` on `rank` to `to`.
///
/// # Safety
/// `to` must be writable for `len` bytes, and no rank may hold a mutable reference to the bytes read.
#[inline(always)]
pub unsafe fn get(to: *mut u8, from: usize, len: usize, rank: usize) -> Result<()> {
    // SAFETY: as the caller promises.
    unsafe { routed::get(to, from, len, rank).map_or_else(|| get_strided(to, from, contiguous(len), rank), Ok) }
}

#[inline(always)]
fn contiguous(block: usize) -> Strided {
    Strided { to_step: 0, from_step: 0, block, count: 1 }
}

/// Like [`put`], for one value.
///
/// # Safety
/// `T` must have no padding, and no rank may hold a reference to the destination.
#[inline(always)]
pub unsafe fn put_value<T: Copy>(to: usize, value: T, rank: usize) -> Result<()> {
    #[cold]
    #[inline(never)]
    unsafe fn unrouted<T>(to: usize, value: T, rank: usize) -> Result<()> {
        // SAFETY: as the caller promises.
        unsafe { put(to, (&raw const value).cast(), size_of::<T>(), rank) }
    }
    // SAFETY: as the caller promises.
    unsafe { routed::put_value(to, value, rank).map_or_else(|| unrouted(to, value, rank), Ok) }
}

/// Like [`get`], for one value.
///
/// # Safety
/// Every bit pattern must be a valid `T`, and no rank may hold a mutable reference to the source.
#[inline(always)]
pub unsafe fn get_value<T: Copy>(from: usize, rank: usize) -> Result<T> {
    #[cold]
    #[inline(never)]
    unsafe fn unrouted<T>(from: usize, rank: usize) -> Result<T> {
        let mut value = MaybeUninit::<T>::uninit();
        // SAFETY: as the caller promises; a get that succeeds fills `value`.
        unsafe { get(value.as_mut_ptr().cast(), from, size_of::<T>(), rank).map(|()| value.assume_init()) }
    }
    // SAFETY: as the caller promises.
    unsafe { routed::get_value(from, rank).map_or_else(|| unrouted(from, rank), Ok) }
}

/// Like [`put`], for evenly spaced blocks.
///
/// # Safety
/// As for [`put`], for every block.
#[inline(never)]
pub unsafe fn put_strided(to: usize, from: *const u8, shape: Strided, rank: usize) -> Result<()> {
    match Target::of_blocks(to, shape, shape.to_step, rank, Access::Write)? {
        // SAFETY: the target covers every block, and the caller vouches for the rest.
        Some(Target::Mapped(target)) => unsafe {
            copy::strided(target.address, from, shape, Flow::Out);
            target.announce();
        },
        // SAFETY: likewise.
        Some(Target::Served(target)) => unsafe { target.put(from, shape) },
        None => {}
    }
    Ok(())
}

/// Like [`get`], for evenly spaced blocks.
///
/// # Safety
/// As for [`get`], for every block.
#[inline(never)]
pub unsafe fn get_strided(to: *mut u8, from: usize, shape: Strided, rank: usize) -> Result<()> {
    match Target::of_blocks(from, shape, shape.from_step, rank, Access::Read)? {
        // SAFETY: the source covers every block, and the caller vouches for the rest.
        Some(Target::Mapped(source)) => unsafe { copy::strided(to, source.address, shape, Flow::In) },
        // SAFETY: likewise.
        Some(Target::Served(source)) => unsafe { source.get(to, shape) },
        None => {}
    }
    Ok(())
}

/// Makes earlier writes visible before later writes.
#[inline(always)]
pub fn fence() {
    std::sync::atomic::fence(Ordering::Release);
}

/// Makes earlier writes visible before anything later, reads included.
#[inline(always)]
pub fn quiet() {
    std::sync::atomic::fence(Ordering::SeqCst);
}
