//! A lock across ranks.
#![allow(unsafe_code)]

use crate::block::Block;
use crate::engine::rma::Lock;
use crate::in_step;

/// One lock for all threads of all ranks, from [`Job::alloc_lock`](crate::Job::alloc_lock). It is first come, first
/// served, and not reentrant.
pub struct SymLock<'job>(pub(crate) Block<'job, u64>);

/// Holds a [`SymLock`] until it is dropped. The next holder sees every transfer that was made meanwhile.
#[must_use = "dropping the guard releases the lock"]
pub struct SymLockGuard<'lock>(&'lock SymLock<'lock>);

impl SymLock<'_> {
    #[inline(always)]
    fn word(&self) -> Lock {
        // SAFETY: the block is one aligned word, which nothing else accesses.
        unsafe { Lock::at(self.0.owner.runtime.job, self.0.address) }
    }

    /// Waits for everybody who asked earlier.
    #[inline]
    pub fn lock(&self) -> SymLockGuard<'_> {
        in_step("lock", self.word().acquire());
        SymLockGuard(self)
    }

    /// Takes the lock if it is free.
    pub fn try_lock(&self) -> Option<SymLockGuard<'_>> {
        in_step("try_lock", self.word().try_acquire()).then(|| SymLockGuard(self))
    }
}

impl Drop for SymLockGuard<'_> {
    #[inline]
    fn drop(&mut self) {
        in_step("unlock", self.0.word().release());
    }
}
