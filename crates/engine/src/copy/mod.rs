//! Copies to and from memory that other processes may be using at the same moment.
//!
//! A plain `memcpy` is undefined under such a race. These act as a loop of relaxed byte-wide atomic moves
//! would, and promise two things more, on which waiting for a flag depends: each byte is written exactly once,
//! and an aligned value of up to 8 bytes is never torn.
#![allow(unsafe_code)]

mod contest;
#[cfg(any(test, not(target_arch = "x86_64")))]
mod portable;
mod strided;
#[cfg(target_arch = "x86_64")]
mod tuner;
#[cfg(target_arch = "x86_64")]
mod x86;

#[cfg(not(target_arch = "x86_64"))]
use portable as arch;
#[cfg(target_arch = "x86_64")]
use x86 as arch;

pub use arch::{load, store};
pub(crate) use arch::{part, prefetch, prefetch_to_write};
pub(crate) use contest::{Contest, Turn};
pub use strided::{Strided, strided};

use std::ops::Range;

pub(crate) const LINE: usize = 64;
/// Copies from this length on are alike, in that the caches cannot hold them.
pub(crate) const UNCACHED: usize = 8 << 20;

/// Which end of a copy another rank uses. The fastest instructions differ.
#[derive(Clone, Copy)]
pub enum Flow {
    /// Another rank will read the destination.
    Out,
    /// The same, and it starts while the copy goes on.
    Followed,
    /// Another rank wrote the source.
    In,
    /// Both ends are this rank's own.
    Local,
    /// The caller times more than the copy, and has chosen ordinary stores.
    Plain,
    /// The same with stores that bypass the caches.
    Streamed,
    /// The same with the CPU's instruction for strings.
    String,
}

/// Copies `len` bytes.
///
/// # Safety
/// Both ranges must be mapped, and no reference may cover the destination. If they overlap, its contents are
/// unspecified. With a length of zero the pointers may be anything.
#[inline(always)]
pub unsafe fn bytes(to: *mut u8, from: *const u8, len: usize, flow: Flow) {
    // SAFETY: as the caller promises.
    unsafe {
        if len == 8 {
            piece::<u64>(to, from);
        } else {
            arch::bytes(to, from, len, flow);
        }
    }
}

/// Calls `copy` once, with the flow to give each [`part`] of a copy of `whole` bytes.
#[inline(always)]
pub(crate) fn in_parts(whole: usize, flow: Flow, copy: impl Fn(Flow)) {
    #[cfg(target_arch = "x86_64")]
    tuner::in_parts(whole, flow, copy);
    #[cfg(not(target_arch = "x86_64"))]
    (_ = whole, copy(flow));
}

/// Part `index` of a copy of `len` bytes to the address `to`, in parts of `step`. That is whole lines, or the whole
/// copy. The cuts fall between lines of the destination, and so never tear a value.
#[inline(always)]
pub(crate) fn nth_part(to: usize, len: usize, step: usize, index: usize) -> Range<usize> {
    let cut = |index: usize| if index * step >= len { len } else { (index * step).saturating_sub(to % LINE) };
    cut(index)..cut(index + 1)
}

/// Every [`nth_part`].
#[inline(always)]
pub(crate) fn parts(to: usize, len: usize, step: usize) -> impl Iterator<Item = Range<usize>> {
    (0..).take_while(move |index| index * step < len).map(move |index| nth_part(to, len, step, index))
}

/// Moves one `T` between addresses of any alignment.
#[inline(always)]
unsafe fn piece<T: Copy>(to: *mut u8, from: *const u8) {
    // SAFETY: the caller vouches for both ranges, and `T` is only ever an integer or an array of them.
    unsafe { store(to.cast::<T>(), load(from.cast::<T>())) }
}

#[cfg(test)]
mod tests {
    use super::*;
    use proptest::prelude::*;

    /// Checks that `copy` moves the range and touches nothing around it.
    pub fn check(to: usize, from: usize, len: usize, copy: impl Fn(*mut u8, *const u8, usize)) {
        let source: Vec<u8> = (0..from + len).map(|index| (index % 251) as u8).collect();
        let mut actual = vec![255; to + len + 2 * LINE];
        let mut expected = actual.clone();
        expected[to..to + len].copy_from_slice(&source[from..]);
        copy(actual[to..].as_mut_ptr(), source[from..].as_ptr(), len);
        assert!(actual == expected);
    }

    proptest! {
        #![proptest_config(crate::seeded())]

        #[test]
        fn any_range_arrives_whole(to in 0..LINE, from in 0..LINE, len in prop_oneof![0..300usize, 0..70_000usize]) {
            // SAFETY: `check` passes ranges inside its vectors.
            check(to, from, len, |to, from, len| unsafe { bytes(to, from, len, Flow::Out) });
            // SAFETY: likewise.
            check(to, from, len, |to, from, len| unsafe { portable::bytes(to, from, len, Flow::Out) });
        }
    }

    #[test]
    fn a_copy_too_large_for_the_caches_arrives_whole() {
        // SAFETY: `check` passes ranges inside its vectors.
        check(5, 9, (9 << 20) + 3, |to, from, len| unsafe { bytes(to, from, len, Flow::In) });
    }

    #[test]
    fn single_values_arrive_on_every_architecture() {
        let mut value = [0u16; 3];
        // SAFETY: the pointers come from a live local.
        unsafe {
            store(&raw mut value, [1, 2, 3]);
            assert_eq!(portable::load(&raw const value), [1, 2, 3]);
            portable::store(&raw mut value[1], 9);
            assert_eq!(load(&raw const value), [1, 9, 3]);
        }
    }
}
