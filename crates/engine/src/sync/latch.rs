//! Lets the CPU's atomic instructions and plain loops update the same memory.
//!
//! A loop runs under the latch. A member that has enrolled uses atomics without it, and marks only a word of its own
//! meanwhile, so that a contended counter moves one cache line and a member that loses its CPU stops no other atomic.
//! A loop first ends all enrolments, and waits for those marks to clear. So it looks only at members that have used an
//! atomic since the last loop.

use super::atomic::{AtomicBool, AtomicU32, AtomicU64, Ordering::*};
use super::fair::FairLock;

/// Some of a group's members. Those whose numbers differ by a multiple of 64 are not told apart.
#[derive(Default)]
#[repr(transparent)]
pub struct Roll(AtomicU64);

impl Roll {
    #[inline(always)]
    fn bit(member: usize) -> u64 {
        1 << (member % 64)
    }

    pub fn add(&self, member: usize) {
        self.0.fetch_or(Self::bit(member), SeqCst);
    }

    #[inline(always)]
    fn has(&self, member: usize) -> bool {
        self.0.load(SeqCst) & Self::bit(member) != 0
    }

    /// Empties it, and gives those of the `size` members who were on it.
    #[inline(always)]
    pub fn take(&self, size: usize) -> Option<impl Iterator<Item = usize> + use<>> {
        (self.0.load(Relaxed) != 0).then(|| {
            let bits = self.0.swap(0, SeqCst);
            super::compiler_fence();
            (0..size).filter(move |&member| bits & Self::bit(member) != 0)
        })
    }
}

/// One member's mark: the number of the latch that it is passing, plus one.
#[derive(Default)]
#[repr(transparent)]
pub struct Presence(AtomicU32);

impl Presence {
    /// Whether `member` may use atomics behind `latch`, which has this `number`, until it leaves.
    #[inline(always)]
    pub fn enter(&self, member: usize, latch: &Latch, number: usize) -> bool {
        // Another of the member's threads may have the mark.
        if self.0.compare_exchange(0, number as u32 + 1, SeqCst, Relaxed).is_err() {
            return false;
        }
        super::compiler_fence();
        latch.enrolled.has(member) || {
            self.leave();
            false
        }
    }

    #[inline(always)]
    pub fn leave(&self) {
        self.0.store(0, Release); // Release: LEAVE
    }

    pub fn is_at(&self, number: usize) -> bool {
        self.0.load(SeqCst) == number as u32 + 1 // Acquire: LEAVE
    }
}

#[derive(Default)]
#[repr(C)]
pub struct Latch {
    is_held: AtomicBool,
    /// Changed only by the holder.
    pub enrolled: Roll,
    /// Those who have waited too long. Until there are any, whoever comes may take the latch: in a strict queue, every
    /// update would wait for the next in line to get a CPU.
    pub overdue: FairLock,
}

impl Latch {
    #[inline(always)]
    pub fn try_take(&self) -> bool {
        !self.overdue.is_wanted() && self.try_take_first()
    }

    /// For the one who holds `overdue`.
    #[inline(always)]
    pub fn try_take_first(&self) -> bool {
        // Acquire: RELEASE
        !self.is_held.load(Relaxed) && self.is_held.compare_exchange(false, true, Acquire, Relaxed).is_ok()
    }

    #[inline(always)]
    pub fn release(&self) {
        self.is_held.store(false, Release); // Release: RELEASE
    }
}
