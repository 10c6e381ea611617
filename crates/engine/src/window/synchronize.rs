//! Fences, locks, exposures and flushes.

use super::control::Queue;
use super::{Hold, Window};
use crate::job::Interest;
use crate::sync::{Claim, Roll, Round};
use crate::{Error, RANK, Result, rma};
use std::cell::{Cell, OnceCell};
use std::sync::atomic::Ordering::*;
use std::time::{Duration, Instant};

/// How long a writer that waits for readers keeps more of them out. Those inside may be waiting for those outside.
const STANDOFF: Duration = Duration::from_millis(200);

/// Why members meet at the gate.
#[derive(Clone, Copy)]
enum Meeting {
    Fence = 1,
    Close,
}

impl Window {
    /// Waits until `is_due`. `before_sleep` may find a reason why it never will be.
    #[inline(always)]
    fn wait(&self, mut is_due: impl FnMut() -> bool, before_sleep: impl Fn() -> Option<Error>) -> Result<()> {
        let ranks = || self.members.iter().map(|member| member.peer as usize).filter(|&peer| !self.job.is_guest(peer));
        let obstacle = || before_sleep().or_else(|| self.job.deserter(ranks()));
        self.job.wait_unless(Interest::Protocol, || is_due().then_some(()), obstacle)
    }

    /// The same, for a change that any member may make, which then [wakes](Self::wake) `sleepers`.
    #[inline(always)]
    pub(super) fn wait_among(&self, sleepers: &Roll, is_due: impl FnMut() -> bool) -> Result<()> {
        self.wait(is_due, || {
            sleepers.add(self.me);
            None
        })
    }

    /// Like a doorbell, this has no fence, and counts on a first sleep being short.
    #[inline(always)]
    pub(super) fn wake(&self, sleepers: &Roll) {
        if let Some(members) = sleepers.take(self.size()) {
            self.ring_all(members);
        }
    }

    #[inline(never)]
    fn ring_all(&self, members: impl Iterator<Item = usize>) {
        members.for_each(|member| self.ring(member));
    }

    #[inline]
    fn ring(&self, member: usize) {
        self.job.bell(self.members[member].peer as usize).ring(Interest::Protocol);
    }

    fn meet(&self, meeting: Meeting) -> Result<()> {
        let round = Round(self.round.load(Relaxed)).next();
        self.round.store(round.0, Relaxed);
        let must_wake = self.gate.arrive(round, meeting as u64, 0);
        let mismatch = |(member, _)| {
            error!(OutOfStep, "of this {RANK} and {RANK} {member}, one frees the window and the other is in a fence")
        };
        self.wait(|| self.gate.is_open(round, meeting as u64), || self.gate.dissenter(round).map(mismatch))?;
        if must_wake {
            (0..self.size()).for_each(|member| self.ring(member));
        }
        Ok(())
    }

    /// Waits for all members. What each wrote before is then visible to all.
    pub fn fence(&self) -> Result<()> {
        self.meet(Meeting::Fence)
    }

    /// Collective. Afterwards no member uses this one's memory, and the window may only be dropped.
    pub fn close(&self) -> Result<()> {
        self.meet(Meeting::Close)?;
        // The gate is in the first member's block, and the others may still be looking at it.
        let departed = &self.members[0].control.departed;
        if self.me == 0 {
            // All have made the call, so one that has exited by now is no deserter.
            self.job.wait(Interest::Protocol, || (departed.load(Acquire) == self.size() - 1).then_some(()));
            return Ok(());
        }
        departed.fetch_add(1, Release);
        self.ring(0);
        Ok(())
    }

    #[inline]
    pub(super) fn acquire(&self, queue: &Queue, hold: Hold) -> Result<()> {
        let claim = queue.lock.request(hold);
        if queue.lock.is_granted(claim) { Ok(()) } else { self.wait_for_lock(queue, claim) }
    }

    #[inline(never)]
    fn wait_for_lock(&self, queue: &Queue, mut claim: Claim) -> Result<()> {
        loop {
            let (first_sleep, must_yield) = (OnceCell::new(), Cell::new(false));
            let before_sleep = || {
                queue.sleepers(claim.turn()).add(self.me);
                let is_long = first_sleep.get_or_init(Instant::now).elapsed() >= STANDOFF;
                must_yield.set(is_long && queue.lock.holds_up_readers(claim));
                None
            };
            self.wait(|| queue.lock.is_granted(claim) || must_yield.get(), before_sleep)?;
            if !must_yield.get() || queue.lock.is_granted(claim) {
                return Ok(());
            }
            self.release(queue, Hold::Exclusive);
            claim = queue.lock.request(Hold::Exclusive);
        }
    }

    #[inline]
    pub(super) fn release(&self, queue: &Queue, hold: Hold) {
        self.wake(queue.sleepers(queue.lock.release(hold)));
    }

    /// Takes the lock that goes with `member`'s memory, after all who asked earlier. Only a long wait changes the order.
    #[inline]
    pub fn lock(&self, member: usize, hold: Hold) -> Result<()> {
        self.acquire(&self.members[member].control.queue, hold)
    }

    /// Undoes [`Window::lock`].
    #[inline]
    pub fn unlock(&self, member: usize, hold: Hold) {
        self.release(&self.members[member].control.queue, hold);
    }

    /// Lets each of `origins` make one access. The last exposure must be over.
    pub fn expose(&self, origins: &[usize]) {
        self.due.store(self.due.load(Relaxed).wrapping_add(origins.len() as u32), Relaxed);
        for &origin in origins {
            // SAFETY: this rank is a member.
            let (word, bit) = unsafe { self.members[origin].control.exposure(self.me) };
            word.fetch_xor(bit, Release); // Release: EXPOSE
            self.ring(origin);
        }
    }

    /// Whether those accesses have all ended.
    pub fn is_exposure_over(&self) -> bool {
        self.control.ended.load(Acquire) == self.due.load(Relaxed) // Acquire: END
    }

    /// Waits until they have.
    pub fn wait_for_origins(&self) -> Result<()> {
        self.wait(|| self.is_exposure_over(), || None)
    }

    /// Waits until `target` has exposed its memory to this member. It cannot do so again until the access has ended,
    /// so one bit tells.
    pub fn begin_access(&self, target: usize) -> Result<()> {
        let parity = &self.members[target].parity;
        // SAFETY: it is a member.
        let ((word, bit), awaited) = (unsafe { self.control.exposure(target) }, !parity.load(Relaxed));
        parity.store(awaited, Relaxed);
        self.wait(|| (word.load(Acquire) & bit != 0) == awaited, || None) // Acquire: EXPOSE
    }

    /// Tells `target` that this member has finished.
    pub fn end_access(&self, target: usize) {
        self.members[target].control.ended.fetch_add(1, Release); // Release: END
        self.ring(target);
    }

    /// Call after plain stores to a member's memory.
    #[inline(always)]
    pub(super) fn note_stores(&self) {
        self.tally.has_stores.store(true, Release);
    }

    /// Makes this thread's transfers visible before anything later.
    #[inline(always)]
    pub fn flush(&self) {
        // On x86, stores land in order, and an atomic instruction is a fence. So if another thread has cleared our
        // note, what we stored before it has landed.
        if !cfg!(target_arch = "x86_64") || self.tally.has_stores.load(Relaxed) {
            self.tally.has_stores.store(false, Relaxed);
            rma::quiet();
        }
        self.pace();
    }

    /// For calls that programs repeat while they wait for another rank, which may need our messages or our CPU.
    #[inline(always)]
    pub fn pace(&self) {
        let flushes = self.tally.flushes.load(Relaxed).wrapping_add(1);
        self.tally.flushes.store(flushes, Relaxed);
        if flushes == 0 {
            self.give_way();
        }
    }

    /// The same for a call that has no other use.
    #[inline(never)]
    pub fn give_way(&self) {
        self.job.give_way();
    }
}
