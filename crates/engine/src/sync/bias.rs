//! Lets one thread into a critical section with plain loads and stores, until a second thread wants in.
//!
//! An atomic read-modify-write waits for all earlier stores, which after a send are cache misses. Most programs
//! that ask for thread safety never use it.

use super::atomic::{AtomicBool, AtomicUsize, Ordering::*};

pub struct Bias {
    /// The favoured thread, or zero once there is none.
    favourite: AtomicUsize,
    is_inside: AtomicBool,
}

impl Bias {
    pub fn towards(thread: usize) -> Self {
        Self { favourite: AtomicUsize::new(thread), is_inside: AtomicBool::new(false) }
    }

    /// If this fails, the caller takes a lock that all threads share, and under it calls [`Bias::revoke`].
    #[inline(always)]
    pub fn enter(&self, thread: usize) -> bool {
        if self.favourite.load(Relaxed) != thread {
            return false;
        }
        self.is_inside.store(true, Relaxed);
        super::compiler_fence();
        self.favourite.load(Relaxed) == thread || {
            self.leave();
            false
        }
    }

    #[inline(always)]
    pub fn leave(&self) {
        self.is_inside.store(false, Release); // Release: LEAVE
    }

    /// Whether `thread` is the favourite, and is inside.
    pub fn holds(&self, thread: usize) -> bool {
        self.favourite.load(Relaxed) == thread && self.is_inside.load(Relaxed)
    }

    /// Ends the bias. `fence_all` must act as a full fence on every thread, and `pause` passes some time.
    #[inline]
    pub fn revoke(&self, fence_all: impl FnOnce(), pause: impl Fn()) {
        if self.favourite.load(Relaxed) != 0 {
            self.favourite.store(0, Relaxed);
            fence_all();
            // Acquire: LEAVE
            while self.is_inside.load(Acquire) {
                pause();
            }
        }
    }
}
