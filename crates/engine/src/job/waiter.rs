//! The one way to wait: spin, then yield, then sleep on the rank's doorbell. Meanwhile, help other ranks.

use super::{Inbound, Job};
use crate::os::process;
use crate::sync::Interest;
use std::convert::Infallible;
use std::sync::atomic::Ordering::Relaxed;
use std::time::{Duration, Instant};
use std::{hint, thread};

/// Polls before a wait sets anything up: about as long as a cache line takes to get to another core and back.
const FIRST_SPINS: u32 = 16;
/// Polls between two looks at the clock: a few microseconds.
const SPINS: u32 = 200;
/// After this, a rank with a CPU of its own also yields at each look, in case a peer has been put on that CPU.
/// A yield is blind for up to a microsecond, which a shorter wait would feel.
const UNYIELDING: Duration = Duration::from_micros(20);
/// How long a rank with a CPU of its own stays awake. Waking takes tens of microseconds, so it adds about 1%.
const AWAKE: Duration = Duration::from_millis(4);
/// How often a rank that shares its CPU lets the others run before it sleeps. A yield is cheaper than a sleep
/// and a wake-up, but only while the others are about to arrive.
const CROWDED_YIELDS: u32 = 32;

/// Long enough for a store that missed the bell to land. See `Doorbell::ring`.
const FIRST_SLEEP: Duration = Duration::from_micros(100);

fn longest_sleep(interest: Interest) -> Duration {
    match interest {
        // A plain store through a pointer rings no bell.
        Interest::Memory => Duration::from_millis(5),
        Interest::Protocol => Duration::from_millis(200),
    }
}

enum Stage {
    Fresh,
    Awake { since: Instant, yields: u32 },
    Drowsy { armed: u32, timeout: Duration },
}

/// What one wait has seen of [`Inbound::landed`].
pub struct Attention {
    pub landed: u64,
    /// Bytes fetched because of it.
    pub fetched: usize,
}

impl Attention {
    /// The value of `fetched` with which a wait stops looking.
    pub const SPENT: usize = usize::MAX;
}

/// Passes the time between two looks at a condition.
pub struct Waiter<'job> {
    job: &'job Job,
    interest: Interest,
    spins: u32,
    stage: Stage,
    inbound: &'job Inbound,
    attention: Attention,
}

impl<'job> Waiter<'job> {
    /// For one wait.
    #[inline(always)]
    pub fn new(job: &'job Job, interest: Interest) -> Self {
        let inbound = job.inbound(job.rank);
        let attention = Attention { landed: inbound.landed.load(Relaxed), fetched: 0 };
        Self { job, interest, spins: job.spins(), stage: Stage::Fresh, inbound, attention }
    }

    /// Whether the next call to [`Waiter::idle`] sleeps.
    #[inline(always)]
    pub fn is_drowsy(&self) -> bool {
        matches!(self.stage, Stage::Drowsy { .. })
    }

    /// Call each time that the condition is found false.
    #[inline(always)]
    pub fn idle(&mut self) {
        let Attention { landed, fetched } = self.attention;
        let has_news = fetched != Attention::SPENT
            && (self.inbound.errand.needs_help() || self.inbound.landed.load(Relaxed) != landed);
        if has_news && self.attend() {
            (self.stage, self.spins) = (Stage::Fresh, self.job.spins());
        } else if self.spins > 0 {
            self.spins -= 1;
            hint::spin_loop();
        } else {
            self.rest();
        }
    }

    #[inline(never)]
    fn attend(&mut self) -> bool {
        self.job.attend.get().is_some_and(|attend| attend(self.job, &mut self.attention))
    }

    #[inline(never)]
    fn rest(&mut self) {
        // A wait that has stopped looking at every poll still looks this often.
        if self.inbound.errand.needs_help() && self.attend() || self.job.progress.get().is_some_and(|step| step()) {
            self.stage = Stage::Fresh;
            return;
        }
        self.job.leave_if_ending();
        let (job, bell) = (self.job, self.job.bell(self.job.rank));
        self.stage = match self.stage {
            Stage::Fresh => Stage::Awake { since: Instant::now(), yields: 0 },
            Stage::Awake { since, yields } if since.elapsed() < AWAKE && !(job.crowded && yields >= CROWDED_YIELDS) => {
                Stage::Awake { since, yields: yields + 1 }
            }
            Stage::Awake { .. } => Stage::Drowsy { armed: bell.arm(self.interest), timeout: FIRST_SLEEP },
            // After a ring, stay awake for a while, or each put of a long series would pay for a wake-up.
            Stage::Drowsy { armed, timeout } if bell.sleep(armed, timeout) => Stage::Fresh,
            Stage::Drowsy { timeout, .. } => {
                let timeout =
                    longest_sleep(self.interest).min(timeout * if self.interest == Interest::Memory { 2 } else { 16 });
                Stage::Drowsy { armed: bell.arm(self.interest), timeout }
            }
        };
        if let Stage::Awake { since, .. } = self.stage {
            if job.crowded || since.elapsed() >= UNYIELDING {
                thread::yield_now();
            }
            self.spins = job.spins();
        }
    }
}

impl Job {
    #[inline(always)]
    fn spins(&self) -> u32 {
        if self.crowded { 0 } else { SPINS }
    }

    fn leave_if_ending(&self) {
        // The rank that ends the job runs its exit handlers, and its other threads must not cut them short.
        if let Some(verdict) = self.board.verdict()
            && (verdict.rank != self.rank || super::IS_EXITING.get())
        {
            process::flush_and_exit(verdict.status);
        }
    }

    /// Waits until `poll`, which watches this rank's symmetric memory, gives something.
    #[inline(always)]
    pub fn watch<T>(&self, poll: impl FnMut() -> Option<T>) -> T {
        self.wait(Interest::Memory, poll)
    }

    /// Waits until `poll` gives something.
    #[inline(always)]
    pub(crate) fn wait<T>(&self, interest: Interest, poll: impl FnMut() -> Option<T>) -> T {
        let Ok(result) = self.wait_unless(interest, poll, || None::<Infallible>);
        result
    }

    /// The same, but fails if `obstacle`, which is asked only in a long wait, finds a reason why `poll` never will.
    #[inline(always)]
    pub(crate) fn wait_unless<T, E>(
        &self,
        interest: Interest,
        mut poll: impl FnMut() -> Option<T>,
        obstacle: impl Fn() -> Option<E>,
    ) -> Result<T, E> {
        if let Some(result) = self.spin(&mut poll) {
            return Ok(result);
        }
        let mut waiter = Waiter::new(self, interest);
        loop {
            waiter.idle();
            // Looked up before the poll, because a rank may take its step and exit at once.
            let obstacle = if waiter.is_drowsy() { obstacle() } else { None };
            if let Some(result) = poll() {
                return Ok(result);
            } else if let Some(error) = obstacle {
                return Err(error);
            }
        }
    }

    /// The start of a wait, which between busy ranks is usually all of it.
    #[inline(always)]
    pub(crate) fn spin<T>(&self, poll: &mut impl FnMut() -> Option<T>) -> Option<T> {
        let mut spins = if self.crowded { 0 } else { FIRST_SPINS };
        loop {
            let result = poll();
            if result.is_some() || spins == 0 {
                return result;
            }
            spins -= 1;
            hint::spin_loop();
        }
    }

    /// Call when a test that programs repeat in a loop comes out false.
    #[inline]
    pub fn give_way(&self) {
        if !self.progress.get().is_some_and(|step| step()) {
            self.let_others_run();
        }
    }

    /// The same, for a caller that has just found no message to move.
    #[inline]
    pub(crate) fn let_others_run(&self) {
        self.leave_if_ending();
        if self.crowded {
            thread::yield_now();
        }
    }
}
