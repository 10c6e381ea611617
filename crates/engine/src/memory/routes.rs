//! The table that every put, get and atomic consults.
//!
//! It is a static, so that a lookup follows no pointer. It is empty until start-up and after the end, so a
//! lookup needs no separate test for those.
#![allow(unsafe_code)]

use super::Kind;
use crate::job::MAX_RANKS;
use crate::sync::{Doorbell, Interest};
use std::ops::Range;
use std::sync::atomic::{AtomicPtr, AtomicUsize, Ordering::*};

/// The addresses of one of this rank's segments that are in use.
struct Span {
    start: AtomicUsize,
    len: AtomicUsize,
}

#[repr(C, align(32))]
struct Peer {
    /// What to add to an address of ours, by [`Kind`].
    shift: [AtomicUsize; 3],
    bell: AtomicPtr<Doorbell>,
}

#[repr(C, align(64))]
struct Routes {
    /// The entries of `peers` below this are filled in.
    reachable: AtomicUsize,
    spans: [Span; 3],
    peers: [Peer; MAX_RANKS],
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
}

/// Finds the `len` bytes at our `address` on `rank`. `None` unless they lie in one mapped symmetric segment.
#[inline(always)]
pub fn locate(address: usize, len: usize, rank: usize) -> Option<Mapped> {
    if rank >= ROUTES.reachable.load(Acquire) {
        return None;
    }
    // SAFETY: `set_reachable` allows no more ranks than there are entries.
    let peer = unsafe { ROUTES.peers.get_unchecked(rank) };
    let shift = Kind::ALL.into_iter().find_map(|kind| {
        let span = &ROUTES.spans[kind as usize];
        let left = span.len.load(Relaxed).checked_sub(address.wrapping_sub(span.start.load(Relaxed)))?;
        (len <= left).then(|| peer.shift[kind as usize].load(Relaxed))
    })?;
    // SAFETY: the entry is filled in, with a bell that lives as long as the process.
    Some(Mapped { address: address.wrapping_add(shift) as *mut u8, bell: unsafe { &*peer.bell.load(Relaxed) } })
}

/// Records where `rank`'s segments start in this process, given where our own do.
pub(super) fn add_peer(rank: usize, bell: &'static Doorbell, starts: [usize; 3], own_starts: [usize; 3]) {
    let peer = &ROUTES.peers[rank];
    for (shift, (start, own)) in peer.shift.iter().zip(starts.into_iter().zip(own_starts)) {
        shift.store(start.wrapping_sub(own), Relaxed);
    }
    peer.bell.store(std::ptr::from_ref(bell).cast_mut(), Relaxed);
}

/// Sets the addresses of this rank's segment that are in use. Their start must not change once it is set.
#[inline]
pub fn set_extent(kind: Kind, addresses: Range<usize>) {
    let span = &ROUTES.spans[kind as usize];
    span.start.store(addresses.start, Relaxed);
    span.len.store(addresses.len(), Relaxed);
}

/// Opens the first `ranks` entries, all of which `add_peer` must have filled in.
pub fn set_reachable(ranks: usize) {
    assert!(ranks == 0 || !ROUTES.peers[ranks - 1].bell.load(Relaxed).is_null());
    ROUTES.reachable.store(ranks, Release);
}

/// Whether the library is running in this process.
#[inline]
pub fn is_reachable() -> bool {
    ROUTES.reachable.load(Acquire) > 0
}
