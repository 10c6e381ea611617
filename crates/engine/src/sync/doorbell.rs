//! The word on which all of a rank's threads sleep.

use super::atomic::{AtomicU32, Ordering, fence};
use super::futex;
use std::time::Duration;

/// What a sleeper wants to be woken for. A rank in a barrier is not disturbed by puts.
#[derive(Clone, Copy, PartialEq, Eq)]
#[repr(u32)]
pub enum Interest {
    /// A write to the rank's symmetric memory.
    Memory = 1,
    /// A step in one of the engine's own protocols.
    Protocol = 2,
}

const INTERESTS: u32 = 3;

/// The low bits are the sleepers' interests. The rest counts rings, so that one thread arming the bell again
/// cannot hide a ring from another that is about to sleep.
#[derive(Default)]
#[repr(transparent)]
pub struct Doorbell(AtomicU32);

impl Doorbell {
    /// Announces a sleep. The caller looks at its condition once more, then passes the result to `sleep`.
    pub fn arm(&self, interest: Interest) -> u32 {
        let armed = self.0.fetch_or(interest as u32, Ordering::AcqRel) | interest as u32;
        fence(Ordering::SeqCst);
        armed
    }

    /// Returns whether the bell has rung.
    pub fn sleep(&self, armed: u32, timeout: Duration) -> bool {
        futex::wait(&self.0, armed, Some(timeout));
        (self.0.load(Ordering::Acquire) ^ armed) & !INTERESTS != 0
    }

    /// Call after the store that a sleeper may be waiting for.
    ///
    /// A fence here would cost more than a put, so there is none, and a sleeper that arms the bell while that
    /// store is still on its way is missed. Its first sleep is therefore short.
    #[inline(always)]
    pub fn ring(&self, interest: Interest) {
        if self.is_armed(interest) {
            self.wake();
        }
    }

    /// The first half of [`Doorbell::ring`].
    #[inline(always)]
    pub fn is_armed(&self, interest: Interest) -> bool {
        super::compiler_fence();
        self.0.load(Ordering::Relaxed) & interest as u32 != 0
    }

    /// Wakes every sleeper, whatever it waits for.
    #[cold]
    #[inline(never)]
    pub fn wake(&self) {
        let rung = |word: u32| (word & INTERESTS != 0).then_some((word | INTERESTS).wrapping_add(1));
        if self.0.fetch_update(Ordering::AcqRel, Ordering::Relaxed, rung).is_ok() {
            futex::wake_all(&self.0);
        }
    }
}
