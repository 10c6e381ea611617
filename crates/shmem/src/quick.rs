//! The first try of the routines that take only a few instructions. Each returns `None`, having done nothing, unless
//! its namesake in `rma` would simply succeed. With no errors to handle, they need no stack frame.

use crate::context::ContextHandle;
use crate::engine::rma::{Atomic, Word, routed};
use std::ffi::c_int;

// For every `unsafe` block here: as for its namesake.

#[inline(always)]
pub unsafe fn put_value<T: Copy>(ctx: ContextHandle, dest: *mut T, value: T, pe: c_int) -> Option<()> {
    // SAFETY: see above.
    unsafe { routed::put_value(dest as usize, value, ctx.find_rank(pe)?) }
}

#[inline(always)]
pub unsafe fn get_value<T: Copy>(ctx: ContextHandle, source: *const T, pe: c_int) -> Option<T> {
    // SAFETY: see above.
    unsafe { routed::get_value(source as usize, ctx.find_rank(pe)?) }
}

#[inline(always)]
pub unsafe fn put<T>(ctx: ContextHandle, dest: *mut T, source: *const T, count: usize, pe: c_int) -> Option<()> {
    let len = count.checked_mul(size_of::<T>()).filter(|_| !source.is_null())?;
    // SAFETY: see above.
    unsafe { routed::put(dest as usize, source.cast(), len, ctx.find_rank(pe)?) }
}

#[inline(always)]
pub unsafe fn get<T>(ctx: ContextHandle, dest: *mut T, source: *const T, count: usize, pe: c_int) -> Option<()> {
    let len = count.checked_mul(size_of::<T>()).filter(|_| !dest.is_null())?;
    // SAFETY: see above.
    unsafe { routed::get(dest.cast(), source as usize, len, ctx.find_rank(pe)?) }
}

#[inline(always)]
pub unsafe fn atomic<W: Word>(ctx: ContextHandle, word: *const W, operation: Atomic<W>, pe: c_int) -> Option<W> {
    // SAFETY: see above.
    unsafe { routed::atomic(word as usize, ctx.find_rank(pe)?, operation) }
}
