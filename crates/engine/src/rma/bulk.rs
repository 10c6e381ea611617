//! Long transfers, with the help of the rank at the other end if that happens to be waiting in the library.
//!
//! One core has only a dozen or so cache misses under way at a time, which is all that limits a copy between cores.
//! So a waiting rank takes parts of a very long transfer, and fetches the lines of a shorter put as they are written.
//! Neither is needed for the transfer to end.

use super::shared::{End, Transfer, help};
use crate::copy::{self, Flow, LINE};
use crate::job::{Attention, Inbound, Job};
use crate::memory::{self, Mapped, Place};
use std::sync::atomic::Ordering::Relaxed;

/// The shortest put that the target follows. News of it takes as long as two kilobytes do.
pub const FOLLOWED: usize = 4 << 10;
/// The shortest transfer that two ranks share. By then following would overflow the target's cache.
pub const SHARED: usize = 512 << 10;

/// Reporting slows a put, so after this many in vain only every [`PROBE`]th does it.
const PATIENCE: u32 = 8;
const PROBE: u32 = 64;

/// The word in [`Inbound::landed`].
#[derive(Clone, Copy)]
struct Report {
    place: u64,
    /// The bytes written so far, in whole lines.
    end: usize,
    /// Tells a put from the one before to the same place.
    serial: u64,
}

impl Report {
    const SERIAL_SHIFT: u32 = Place::BITS + (SHARED / LINE).ilog2();

    fn pack(self) -> u64 {
        self.serial << Self::SERIAL_SHIFT | ((self.end / LINE) as u64) << Place::BITS | self.place
    }

    fn unpack(word: u64) -> Self {
        let end = (word >> Place::BITS) as usize * LINE % SHARED;
        Self { place: word % (1 << Place::BITS), end, serial: word >> Self::SERIAL_SHIFT }
    }
}

/// Copies, and tells the target how that goes on if it seems to care. See [`follow`].
#[inline(always)]
unsafe fn put_followed(inbound: &Inbound, target: *mut u8, place: Place, from: *const u8, len: usize) {
    let (unheeded, serial) = (inbound.unheeded.load(Relaxed), Report::unpack(inbound.landed.load(Relaxed)).serial + 1);
    // A race only miscounts.
    let count = || inbound.unheeded.store(unheeded.wrapping_add(1), Relaxed);
    if unheeded >= PATIENCE && !unheeded.is_multiple_of(PROBE) {
        count();
        // SAFETY: the caller vouches for the ranges.
        return unsafe { copy::bytes(target, from, len, Flow::Out) };
    }
    for part in copy::parts(target.addr(), len, (len / 8).next_multiple_of(FOLLOWED / 2)) {
        // SAFETY: likewise.
        unsafe { copy::part(target.add(part.start), from.add(part.start), part.len(), Flow::Followed, len) };
        if part.start == 0 {
            count();
        }
        // Stores land in order, so a report of the last part would only hold up the flag that comes next.
        if part.end < len {
            inbound.landed.store(Report { place: place.0, end: part.end, serial }.pack(), Relaxed);
        }
    }
}

/// Fetches what a put has written since the last look.
fn follow(job: &Job, attention: &mut Attention) -> bool {
    let inbound = job.inbound(job.rank());
    let landed = inbound.landed.load(Relaxed);
    let (Report { place, end, serial }, earlier) = (Report::unpack(landed), Report::unpack(attention.landed));
    let is_repeat = place == earlier.place && serial != earlier.serial;
    let start = if place == earlier.place && !is_repeat { earlier.end.min(end) } else { 0 };
    attention.landed = landed;
    // Data that is overwritten, or that overflows the cache, before this wait ends is better left with its writer.
    if attention.fetched > 0 && is_repeat || attention.fetched >= SHARED {
        attention.fetched = Attention::SPENT;
    } else if let Some(own) = Place(place).on(job.rank(), end) {
        (start..end).step_by(LINE).for_each(|at| copy::prefetch(own.address.addr() + at));
        attention.fetched += end - start;
        if inbound.unheeded.load(Relaxed) >= PATIENCE - 1 {
            inbound.unheeded.store(0, Relaxed);
        }
    }
    attention.fetched != Attention::SPENT
}

/// What a wait does about news in its rank's [`Inbound`].
pub fn attend(job: &Job, attention: &mut Attention) -> bool {
    // A peer can be through the first barrier, and putting, before this rank has opened its routes.
    memory::is_reachable() && (help(job) || attention.fetched != Attention::SPENT && follow(job, attention))
}

/// The job, if `rank` is another process with a CPU of its own.
#[inline(always)]
pub fn job_with_helper(rank: usize) -> Option<&'static Job> {
    Job::current().filter(|job| !job.is_crowded() && rank != job.rank() && !job.is_guest(rank))
}

/// Copies to `target`, which is our address `to` on `rank`.
///
/// # Safety
/// As for [`super::put`].
#[inline(never)]
pub unsafe fn put(to: usize, from: *const u8, len: usize, rank: usize, target: Mapped) {
    let transfer = |place| Transfer { own: from.cast_mut(), other: End::Mapped(place), rank, len, is_outward: true };
    // SAFETY: as the caller promises.
    unsafe {
        match job_with_helper(rank).zip(Place::of(to, len)) {
            Some((job, place)) if len < SHARED => put_followed(job.inbound(rank), target.address, place, from, len),
            Some((job, place)) if transfer(place).share(job) => {}
            _ => copy::bytes(target.address, from, len, Flow::Out),
        }
    }
    target.announce();
}

/// Copies from `source`, which is our address `from` on `rank`.
///
/// # Safety
/// As for [`super::get`].
#[inline(never)]
pub unsafe fn get(to: *mut u8, from: usize, len: usize, rank: usize, source: *mut u8) {
    let transfer = |place| Transfer { own: to, other: End::Mapped(place), rank, len, is_outward: false };
    // SAFETY: as the caller promises.
    unsafe {
        if !job_with_helper(rank).zip(Place::of(from, len)).is_some_and(|(job, place)| transfer(place).share(job)) {
            copy::bytes(to, source, len, Flow::In);
        }
    }
}
