//! Long transfers, with the help of the rank at the other end if that happens to be waiting in the library.
//!
//! One core has only a dozen or so cache misses under way at a time, which is all that limits a copy between cores.
//! So a waiting rank takes parts of a very long transfer, and fetches the lines of a shorter put as they are written.
//! Neither is needed for the transfer to end.

use crate::copy::{self, Flow, LINE};
use crate::job::{Attention, Inbound, Interest, Job};
use crate::memory::{self, Mapped, Place};
use std::sync::atomic::Ordering::Relaxed;

/// The shortest put that the target follows. News of it takes as long as two kilobytes do.
pub const FOLLOWED: usize = 4 << 10;
/// The shortest transfer that two ranks share. By then following would overflow the target's cache.
pub const SHARED: usize = 512 << 10;
const SHARED_PART: usize = 64 << 10;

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

/// One transfer, as either of its two ranks sees it.
#[derive(Clone, Copy)]
struct Transfer {
    own: *mut u8,
    other: *mut u8,
    len: usize,
    is_outward: bool,
}

impl Transfer {
    /// Mappings are aligned to pages, so both ranks make the same cuts.
    unsafe fn copy_part(self, index: usize) {
        let Self { own, other, len, is_outward } = self;
        let (to, from, flow) = if is_outward { (other, own, Flow::Out) } else { (own, other, Flow::In) };
        let part = copy::nth_part(to.addr(), len, SHARED_PART, index);
        // SAFETY: the caller vouches for the ranges, within which the part lies.
        unsafe { copy::part(to.add(part.start), from.add(part.start), part.len(), flow, len) };
    }

    /// Returns false, having done nothing, if `rank` cannot reach our end or is being asked for help already.
    unsafe fn share(self, job: &Job, theirs: Place, rank: usize) -> bool {
        let (errand, Some(ours)) = (&job.inbound(rank).errand, Place::of(self.own.addr(), self.len)) else {
            return false;
        };
        let who = (job.rank() << 1 | usize::from(self.is_outward)) as u64;
        if !errand.offer([ours.0, theirs.0, self.len as u64, who], self.len.div_ceil(SHARED_PART)) {
            return false;
        }
        job.bell(rank).wake();
        while let Some(index) = errand.take_last() {
            // SAFETY: as the caller promises.
            unsafe { self.copy_part(index) };
        }
        job.wait(Interest::Protocol, || errand.try_end().then_some(()));
        true
    }
}

/// Copies one part of a transfer that another rank has offered.
fn help(job: &Job) -> bool {
    let owner = job.inbound(job.rank()).errand.help(|[theirs, ours, len, who], index| {
        let (len, owner) = (len as usize, who as usize >> 1);
        let find = |place, rank| Place(place).trusted_on(rank);
        let transfer =
            Transfer { own: find(ours, job.rank()), other: find(theirs, owner), len, is_outward: who & 1 == 0 };
        // SAFETY: both ranges are mapped, and the owner's caller vouches for them until the part is finished.
        unsafe { transfer.copy_part(index) };
        owner
    });
    owner.inspect(|&owner| job.bell(owner).ring(Interest::Protocol)).is_some()
}

/// What a wait does about news in its rank's [`Inbound`].
pub fn attend(job: &Job, attention: &mut Attention) -> bool {
    // A peer can be through the first barrier, and putting, before this rank has opened its routes.
    memory::is_reachable() && (help(job) || attention.fetched != Attention::SPENT && follow(job, attention))
}

/// The job, if `rank` is another process with a CPU of its own.
#[inline(always)]
fn job_with_helper(rank: usize) -> Option<&'static Job> {
    Job::current().filter(|job| !job.is_crowded() && rank != job.rank())
}

/// Copies to `target`, which is our address `to` on `rank`.
///
/// # Safety
/// As for [`super::put`].
#[inline(never)]
pub unsafe fn put(to: usize, from: *const u8, len: usize, rank: usize, target: Mapped) {
    let transfer = Transfer { own: from.cast_mut(), other: target.address, len, is_outward: true };
    // SAFETY: as the caller promises.
    unsafe {
        match job_with_helper(rank).zip(Place::of(to, len)) {
            Some((job, place)) if len < SHARED => put_followed(job.inbound(rank), target.address, place, from, len),
            Some((job, place)) if transfer.share(job, place, rank) => {}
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
    let transfer = Transfer { own: to, other: source, len, is_outward: false };
    // SAFETY: as the caller promises.
    unsafe {
        if !job_with_helper(rank).zip(Place::of(from, len)).is_some_and(|(job, place)| transfer.share(job, place, rank))
        {
            copy::bytes(to, source, len, Flow::In);
        }
    }
}
