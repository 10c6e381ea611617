//! Puts, gets, atomics, signals and locks.

use crate::constants::{SIGNAL_ADD, SIGNAL_SET};
use crate::context::ContextHandle;
use crate::engine::copy::Strided;
use crate::engine::rma::{self, Atomic, Lock, Word};
use crate::engine::{Result, error, runtime};
use crate::{bytes, present, quick};
use std::ffi::{c_int, c_long};

#[inline(never)]
pub unsafe fn put_value<T: Copy>(ctx: ContextHandle, dest: *mut T, value: T, pe: c_int) -> Result<()> {
    // SAFETY: C's numbers have no padding, and C has no references.
    unsafe { rma::put_value(dest as usize, value, ctx.rank(pe)?) }
}

#[inline(never)]
pub unsafe fn get_value<T: Copy>(ctx: ContextHandle, source: *const T, pe: c_int) -> Result<T> {
    // SAFETY: any bits are a valid number, and C has no references.
    unsafe { rma::get_value(source as usize, ctx.rank(pe)?) }
}

#[inline(never)]
pub unsafe fn put<T>(ctx: ContextHandle, dest: *mut T, source: *const T, count: usize, pe: c_int) -> Result<()> {
    present(source, count, "source")?;
    // SAFETY: the caller vouches for the source.
    unsafe { rma::put(dest as usize, source.cast(), bytes(count, size_of::<T>())?, ctx.rank(pe)?) }
}

#[inline(never)]
pub unsafe fn get<T>(ctx: ContextHandle, dest: *mut T, source: *const T, count: usize, pe: c_int) -> Result<()> {
    present(dest, count, "dest")?;
    // SAFETY: the caller vouches for the destination.
    unsafe { rma::get(dest.cast(), source as usize, bytes(count, size_of::<T>())?, ctx.rank(pe)?) }
}

/// Single elements may have any stride, as they have in other libraries. Blocks may not overlap.
fn shape<T>(local: *const T, [to, from]: [isize; 2], [block, count]: [usize; 2]) -> Result<Strided> {
    if block > 1 && count > 1 && to.unsigned_abs().min(from.unsigned_abs()) < block {
        return Err(error!(Argument, "the strides {to} and {from} must be at least the block size, {block}"));
    }
    present(local, block.min(count), "the local array")?;
    Strided::of_elements(size_of::<T>(), to, from, block, count)
}

#[inline(never)]
pub unsafe fn put_strided<T>(
    ctx: ContextHandle,
    dest: *mut T,
    source: *const T,
    strides: [isize; 2],
    blocks: [usize; 2],
    pe: c_int,
) -> Result<()> {
    // SAFETY: the caller vouches for the source.
    unsafe { rma::put_strided(dest as usize, source.cast(), shape(source, strides, blocks)?, ctx.rank(pe)?) }
}

#[inline(never)]
pub unsafe fn get_strided<T>(
    ctx: ContextHandle,
    dest: *mut T,
    source: *const T,
    strides: [isize; 2],
    blocks: [usize; 2],
    pe: c_int,
) -> Result<()> {
    // SAFETY: the caller vouches for the destination.
    unsafe { rma::get_strided(dest.cast(), source as usize, shape(dest, strides, blocks)?, ctx.rank(pe)?) }
}

#[inline(never)]
pub unsafe fn put_signal<T>(
    ctx: ContextHandle,
    dest: *mut T,
    source: *const T,
    count: usize,
    (address, value, operation): (*mut u64, u64, c_int),
    pe: c_int,
) -> Result<()> {
    if operation != SIGNAL_SET && operation != SIGNAL_ADD {
        return Err(error!(Argument, "sig_op {operation} is neither SHMEM_SIGNAL_SET nor SHMEM_SIGNAL_ADD"));
    }
    let signal = if operation == SIGNAL_SET { Atomic::Set(value) } else { Atomic::Add(value) };
    // SAFETY: as the caller promises. The atomic releases the put.
    unsafe {
        quick::put(ctx, dest, source, count, pe).map_or_else(|| put(ctx, dest, source, count, pe), Ok)?;
        rma::atomic(address as usize, ctx.rank(pe)?, signal).map(drop)
    }
}

#[inline(never)]
pub unsafe fn atomic<W: Word>(ctx: ContextHandle, word: *const W, operation: Atomic<W>, pe: c_int) -> Result<W> {
    // SAFETY: the standard forbids a program to race on the word with another type.
    unsafe { rma::atomic(word as usize, ctx.rank(pe)?, operation) }
}

#[inline(always)]
pub unsafe fn atomic_into<W: Word>(
    fetch: *mut W,
    ctx: ContextHandle,
    word: *const W,
    operation: Atomic<W>,
    pe: c_int,
) -> Result<()> {
    present(fetch, 1, "fetch")?;
    // SAFETY: as the caller promises.
    unsafe {
        let earlier = quick::atomic(ctx, word, operation, pe).map_or_else(|| atomic(ctx, word, operation, pe), Ok)?;
        fetch.write_unaligned(earlier);
    }
    Ok(())
}

#[inline(always)]
pub unsafe fn lock(word: *mut c_long) -> Result<Lock> {
    // SAFETY: the standard leaves a lock's word to the library.
    runtime::current().map(|runtime| unsafe { Lock::at(runtime.job, word as usize) })
}
