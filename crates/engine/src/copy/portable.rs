//! The copy for CPUs that have no kernels of their own: relaxed atomic moves, as wide as alignment allows.

use super::Flow;
use std::mem::MaybeUninit;
use std::sync::atomic::{AtomicU8, AtomicU16, AtomicU32, AtomicU64, Ordering::Relaxed};

/// See [`super::bytes`].
pub unsafe fn bytes(to: *mut u8, from: *const u8, len: usize, _: Flow) {
    let mut done = 0;
    while done < len {
        let (to, from) = (to.wrapping_add(done), from.wrapping_add(done));
        let width = 1 << (to.addr() | from.addr() | 8).trailing_zeros().min((len - done).ilog2());
        macro_rules! relay {
            ($atomic:ty) => {
                // SAFETY: the caller vouches for the ranges, and both addresses are aligned to `width`.
                unsafe { (*to.cast::<$atomic>()).store((*from.cast::<$atomic>()).load(Relaxed), Relaxed) }
            };
        }
        match width {
            8 => relay!(AtomicU64),
            4 => relay!(AtomicU32),
            2 => relay!(AtomicU16),
            _ => relay!(AtomicU8),
        }
        done += width;
    }
}

/// Like [`super::bytes`], for a part of a longer copy.
#[cfg(not(target_arch = "x86_64"))]
pub unsafe fn part(to: *mut u8, from: *const u8, len: usize, flow: Flow, _: usize) {
    // SAFETY: as the caller promises.
    unsafe { bytes(to, from, len, flow) }
}

/// Would start to bring a line into the cache.
#[cfg(not(target_arch = "x86_64"))]
pub fn prefetch(_: usize) {}

#[cfg(not(target_arch = "x86_64"))]
pub use prefetch as prefetch_to_write;

/// Reads a value that others may be writing.
///
/// # Safety
/// The address must be mapped, and every bit pattern must be a valid `T`.
pub unsafe fn load<T: Copy>(from: *const T) -> T {
    let mut value = MaybeUninit::<T>::uninit();
    // SAFETY: as the caller promises; the copy fills `value`.
    unsafe {
        bytes(value.as_mut_ptr().cast(), from.cast(), size_of::<T>(), Flow::In);
        value.assume_init()
    }
}

/// Writes a value that others may be reading or writing.
///
/// # Safety
/// The address must be writable, and `T` must have no padding.
pub unsafe fn store<T: Copy>(to: *mut T, value: T) {
    // SAFETY: as the caller promises.
    unsafe { bytes(to.cast(), (&raw const value).cast(), size_of::<T>(), Flow::Out) }
}
