//! A first-come, first-served lock in one symmetric word.

use super::{Atomic, atomic};
use crate::Result;
use crate::job::{Interest, Job, Waiter};
use crate::sync::Ticket;
use std::sync::atomic::{AtomicU32, Ordering::Relaxed};

/// The rank whose copy of the word is the lock.
const HOME: usize = 0;

/// A lock. Any thread of any rank may take it, and any may release it.
#[derive(Clone, Copy)]
pub struct Lock {
    job: &'static Job,
    address: usize,
}

impl Lock {
    /// # Safety
    /// The symmetric word at `address` must meet the conditions of [`atomic`] while this value is used.
    #[inline]
    pub unsafe fn at(job: &'static Job, address: usize) -> Self {
        Self { job, address }
    }

    #[inline(always)]
    fn update(self, operation: Atomic<u64>) -> Result<Ticket> {
        // SAFETY: as promised to `at`.
        unsafe { atomic(self.address, HOME, operation) }.map(Ticket)
    }

    /// Where the holder of `ticket` leaves its rank before it sleeps. Ranks agree only on the low bits of an
    /// address. If two sleepers collide, one of them wakes by its timeout.
    fn turn(self, ticket: u64) -> &'static AtomicU32 {
        let turns = &self.job.board.header().turns;
        &turns[(self.address % 4096 / 8 * 37 + ticket as usize) % turns.len()]
    }

    /// Waits for everybody who asked earlier.
    #[inline]
    pub fn acquire(self) -> Result<()> {
        let mut state = self.update(Atomic::Add(Ticket::TAKE))?;
        let (ticket, mut waiter) = (state.next(), Waiter::new(self.job, Interest::Memory));
        while state.serving() != ticket {
            waiter.idle();
            if waiter.is_drowsy() {
                self.turn(ticket).store(self.job.rank() as u32 + 1, Relaxed);
                super::quiet();
            }
            state = self.update(Atomic::Fetch)?;
        }
        Ok(())
    }

    /// Takes the lock if it is free.
    pub fn try_acquire(self) -> Result<bool> {
        let state = self.update(Atomic::Fetch)?;
        let taking = Atomic::CompareSwap(state.0, state.0.wrapping_add(Ticket::TAKE));
        let taken = state.is_free() && self.update(taking)?.0 == state.0;
        if !taken {
            self.job.give_way();
        }
        Ok(taken)
    }

    /// Passes the lock on, after making the caller's writes visible.
    #[inline]
    pub fn release(self) -> Result<()> {
        let state = self.update(Atomic::Add(Ticket::RELEASE))?;
        if state.is_free() {
            return Err(error!(State, "the lock is not held"));
        }
        if let Some(carry) = state.carry() {
            self.update(Atomic::Add(carry))?;
        }
        let turn = self.turn(state.serving() + 1);
        if turn.load(Relaxed) != 0
            && let Some(sleeper) = turn.swap(0, Relaxed).checked_sub(1)
        {
            self.job.bell(sleeper as usize).wake();
        }
        Ok(())
    }
}
