//! The table that every put, get and atomic consults.
//!
//! It is a static, so that a lookup follows no pointer. It is empty until start-up and after the end, so a
//! lookup needs no separate test for those.
#![allow(unsafe_code)]

use super::Kind;
use crate::job::MAX_RANKS;
use crate::sync::{Doorbell, Interest};
use std::ops::Range;
use std::ptr::NonNull;
use std::sync::atomic::{AtomicPtr, AtomicUsize, Ordering::*};

/// The addresses of one of this rank's segments that are in use.
struct Span {
    start: AtomicUsize,
    /// At index `n`, the number of offsets at which a value of `1 << n` bytes fits. So the first is the length.
    places: [AtomicUsize; 4],
}

#[repr(C, align(64))]
struct Routes {
    /// The entries for ranks below this are filled in.
    reachable: AtomicUsize,
    spans: [Span; Kind::ALL.len()],
    /// What to add to an address of ours, by [`Kind`] and rank.
    shifts: [[AtomicUsize; MAX_RANKS]; Kind::ALL.len()],
    bells: [AtomicPtr<Doorbell>; MAX_RANKS],
}

// SAFETY: it is all atomics, for which zero is valid.
static ROUTES: Routes = unsafe { std::mem::zeroed() };

/// A range on some rank, as this process can reach it.
#[derive(Clone, Copy)]
pub struct Mapped {
    /// Its first byte.
    pub address: *mut u8,
    pub(crate) bell: &'static Doorbell,
}

impl Mapped {
    /// Wakes the rank if it sleeps until its memory changes. Call after writing.
    #[inline(always)]
    pub fn announce(self) {
        self.bell.ring(Interest::Memory);
    }

    /// The same, and returns `value`. Nothing is live across the rare call, so the caller needs no stack frame.
    #[inline(always)]
    pub fn announce_with<T>(self, value: T) -> T {
        #[cold]
        #[inline(never)]
        fn wake<T>(bell: &Doorbell, value: T) -> T {
            bell.wake();
            std::hint::black_box(value)
        }
        if self.bell.is_armed(Interest::Memory) { wake(self.bell, value) } else { value }
    }
}

/// Finds the `len` bytes at our `address` on `rank`. `None` unless they lie in one mapped symmetric segment.
/// An empty range is found at any address.
#[inline(always)]
pub fn locate(address: usize, len: usize, rank: usize) -> Option<Mapped> {
    find::<false>(address, len, rank)
}

/// [`locate`] for one value, which for a number takes one comparison.
#[inline(always)]
pub fn locate_value<T>(address: usize, rank: usize) -> Option<Mapped> {
    match size_of::<T>() {
        size @ (1 | 2 | 4 | 8) => find::<true>(address, size, rank),
        size => find::<false>(address, size, rank),
    }
}

#[inline(always)]
fn is_in<const IS_NUMBER: bool>(kind: Kind, address: usize, len: usize) -> bool {
    let span = &ROUTES.spans[kind as usize];
    let offset = address.wrapping_sub(span.start.load(Relaxed));
    if IS_NUMBER {
        offset < span.places[len.ilog2() as usize].load(Relaxed)
    } else {
        len <= span.places[0].load(Relaxed).saturating_sub(offset)
    }
}

#[inline(always)]
fn find<const IS_NUMBER: bool>(address: usize, len: usize, rank: usize) -> Option<Mapped> {
    /// Makes the compiler lay out the branch that calls it second.
    #[cold]
    fn less_likely() {}

    if rank >= ROUTES.reachable.load(Acquire) {
        less_likely();
        return None;
    }
    // SAFETY: `set_reachable` allows no more ranks than there are entries.
    unsafe { std::hint::assert_unchecked(rank < MAX_RANKS) };
    let shifts = if is_in::<IS_NUMBER>(Kind::Heap, address, len) {
        &ROUTES.shifts[Kind::Heap as usize]
    } else {
        less_likely();
        if is_in::<IS_NUMBER>(Kind::Statics, address, len) {
            &ROUTES.shifts[Kind::Statics as usize]
        } else if is_in::<IS_NUMBER>(Kind::Signals, address, len) {
            less_likely();
            &ROUTES.shifts[Kind::Signals as usize]
        } else {
            less_likely();
            return None;
        }
    };
    // SAFETY: the entry is filled in, with a bell that lives as long as the process.
    let bell = unsafe { NonNull::new_unchecked(ROUTES.bells[rank].load(Relaxed)).as_ref() };
    Some(Mapped { address: address.wrapping_add(shifts[rank].load(Relaxed)) as *mut u8, bell })
}

/// Whether [`locate`] would find the range, while the library runs.
#[inline(always)]
pub fn is_routed(address: usize, len: usize) -> bool {
    is_in::<false>(Kind::Heap, address, len)
        || is_in::<false>(Kind::Statics, address, len)
        || is_in::<false>(Kind::Signals, address, len)
}

/// Where this rank's segment starts.
#[inline]
pub(super) fn start(kind: Kind) -> usize {
    ROUTES.spans[kind as usize].start.load(Relaxed)
}

/// Where this process has `rank`'s segment.
#[inline]
pub(super) fn start_on(kind: Kind, rank: usize) -> usize {
    start(kind).wrapping_add(ROUTES.shifts[kind as usize][rank].load(Relaxed))
}

/// The offset of our `address` in a segment, if `len` bytes from there are in it.
#[inline]
pub(super) fn offset_in(kind: Kind, address: usize, len: usize) -> Option<usize> {
    is_in::<false>(kind, address, len).then(|| address.wrapping_sub(start(kind)))
}

/// Records where `rank`'s segments start in this process, given where our own do.
pub(super) fn add_peer(rank: usize, bell: &'static Doorbell, starts: [usize; 4], own_starts: [usize; 4]) {
    for (shifts, (start, own)) in ROUTES.shifts.iter().zip(starts.into_iter().zip(own_starts)) {
        shifts[rank].store(start.wrapping_sub(own), Relaxed);
    }
    ROUTES.bells[rank].store(std::ptr::from_ref(bell).cast_mut(), Relaxed);
}

/// Sets the addresses of this rank's segment that are in use. Their start must not change once it is set.
#[inline]
pub fn set_extent(kind: Kind, addresses: Range<usize>) {
    let span = &ROUTES.spans[kind as usize];
    span.start.store(addresses.start, Relaxed);
    for (power, places) in span.places.iter().enumerate() {
        places.store(addresses.len().saturating_sub((1 << power) - 1), Relaxed);
    }
}

/// Opens the first `ranks` entries, all of which `add_peer` must have filled in.
pub fn set_reachable(ranks: usize) {
    assert!(ranks == 0 || !ROUTES.bells[ranks - 1].load(Relaxed).is_null());
    ROUTES.reachable.store(ranks, Release);
}

/// Whether the library is running in this process.
#[inline]
pub fn is_reachable() -> bool {
    ROUTES.reachable.load(Acquire) > 0
}
