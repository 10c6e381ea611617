//! A mutex that costs next to nothing while one thread uses it.
#![allow(unsafe_code)]

use super::bias::Bias;
use crate::os::threads;
use std::cell::UnsafeCell;
use std::sync::{Mutex, MutexGuard, PoisonError};

pub struct Biased<T> {
    bias: Bias,
    shared: Mutex<()>,
    value: UnsafeCell<T>,
}

// SAFETY: one thread at a time gets at the value.
unsafe impl<T: Send> Sync for Biased<T> {}

impl<T> Biased<T> {
    /// Favours the calling thread.
    pub fn new(value: T) -> Self {
        let favourite = if threads::can_fence_all() { threads::current() } else { 0 };
        Self { bias: Bias::towards(favourite), shared: Mutex::new(()), value: UnsafeCell::new(value) }
    }

    /// # Safety
    /// `work` must not call this again. It may call [`Biased::try_with`].
    #[inline(always)]
    pub unsafe fn with<R>(&self, work: impl FnOnce(&mut T) -> R) -> R {
        let held = if self.bias.enter(threads::current()) { None } else { Some(self.lock()) };
        // SAFETY: other threads are shut out, and the caller promises that this one is not inside already.
        let result = work(unsafe { &mut *self.value.get() });
        match held {
            None => self.bias.leave(),
            Some(held) => unlock(held),
        }
        result
    }

    /// `None` if this thread is inside already, and perhaps if another is.
    ///
    /// # Safety
    /// As for [`Biased::with`].
    pub unsafe fn try_with<R>(&self, work: impl FnOnce(&mut T) -> R) -> Option<R> {
        // In this order, since a thread that takes the bias away holds the lock until the favourite has left.
        let is_free = !self.bias.holds(threads::current()) && self.shared.try_lock().is_ok();
        // SAFETY: this thread is not inside, and the caller vouches for `work`.
        is_free.then(|| unsafe { self.with(work) })
    }

    #[cold]
    #[inline(never)]
    fn lock(&self) -> MutexGuard<'_, ()> {
        let held = self.shared.lock().unwrap_or_else(PoisonError::into_inner);
        self.bias.revoke(threads::fence_all, std::thread::yield_now);
        held
    }
}

#[cold]
#[inline(never)]
fn unlock(_: MutexGuard<()>) {}
