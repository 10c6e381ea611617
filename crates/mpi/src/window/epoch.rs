//! The calls that open and close epochs, and the rules on their order.

use super::Window;
use crate::abi::{self, Constant, MODE_NOCHECK, MODE_NOPRECEDE, MODE_NOPUT, MODE_NOSTORE, MODE_NOSUCCEED};
use crate::engine::rma;
use crate::engine::window::Hold;
use crate::group::Group;
use crate::{Error, Result, lock};
use std::collections::HashMap;
use std::ffi::c_int;
use std::sync::atomic::{AtomicBool, AtomicU8, AtomicUsize, Ordering::Relaxed};
use std::sync::{Mutex, OnceLock};

// What gives this rank access to one target, or to all.
const CLOSED: u8 = 0;
const FENCED: u8 = 1;
const STARTED: u8 = 2;
// The passive ones come last.
const UNCHECKED: u8 = 3;
const SHARED: u8 = 4;
const EXCLUSIVE: u8 = 5;

/// Threads may lock different targets at once. Otherwise the program sees to it that these calls do not race.
pub struct Epochs {
    all: AtomicU8,
    each: Box<[AtomicU8]>,
    /// How many targets are locked one by one.
    locks: AtomicUsize,
    is_started: AtomicBool,
    is_posted: AtomicBool,
    /// The members in the last group of `MPI_Win_start`, and in that of `MPI_Win_post`.
    targets: Mutex<Vec<usize>>,
    origins: Mutex<Vec<usize>>,
    numbers: OnceLock<HashMap<u32, usize>>,
}

impl Epochs {
    pub fn new(size: usize) -> Self {
        let (all, locks, is_started, is_posted, targets, origins, numbers) = Default::default();
        let each = (0..size).map(|_| AtomicU8::new(CLOSED)).collect();
        Self { all, each, locks, is_started, is_posted, targets, origins, numbers }
    }

    /// Whether a transfer to `member` is allowed now.
    #[inline(always)]
    pub fn is_open(&self, member: usize) -> bool {
        self.all.load(Relaxed) != CLOSED || self.each.get(member).is_some_and(|state| state.load(Relaxed) != CLOSED)
    }

    #[inline(always)]
    fn is_all_locked(&self) -> bool {
        self.all.load(Relaxed) >= UNCHECKED
    }

    /// Fails in an access epoch that another cannot follow. A fence's is ended by the next of any kind.
    fn check_no_access(&self) -> Result<()> {
        self.check_only_locks()?;
        if self.locks.load(Relaxed) == 0 { Ok(()) } else { Err(unfinished("MPI_Win_lock", "MPI_Win_unlock")) }
    }

    #[inline]
    fn check_only_locks(&self) -> Result<()> {
        match () {
            _ if self.is_started.load(Relaxed) => Err(unfinished("MPI_Win_start", "MPI_Win_complete")),
            _ if self.is_all_locked() => Err(unfinished("MPI_Win_lock_all", "MPI_Win_unlock_all")),
            _ => Ok(()),
        }
    }

    fn check_not_posted(&self) -> Result<()> {
        if self.is_posted.load(Relaxed) { Err(unfinished("MPI_Win_post", "MPI_Win_wait")) } else { Ok(()) }
    }

    fn check_posted(&self) -> Result<()> {
        if self.is_posted.load(Relaxed) { Ok(()) } else { Err(unopened("MPI_Win_post")) }
    }
}

#[cold]
#[inline(never)]
fn unfinished(opener: &str, closer: &str) -> Error {
    error!(ERR_RMA_SYNC, "win is in an epoch of {opener}, which needs {closer} first")
}

#[cold]
#[inline(never)]
fn unopened(opener: &str) -> Error {
    error!(ERR_RMA_SYNC, "win is not in an epoch of {opener}")
}

#[cold]
#[inline(never)]
fn unlocked(member: usize) -> Error {
    error!(ERR_RMA_SYNC, "rank {member} of win is not locked")
}

#[inline(always)]
fn check_assert<const N: usize>(assert: c_int, allowed: [Constant<c_int>; N]) -> Result<()> {
    match allowed.iter().fold(assert, |rest, mode| rest & !mode.get()) {
        0 => Ok(()),
        _ => Err(error!(ERR_ASSERT, "assert ({assert}) has a mode that this call does not take")),
    }
}

/// How the engine's lock is held in a passive epoch.
#[inline(always)]
fn hold(state: u8) -> Option<Hold> {
    match state {
        SHARED => Some(Hold::Shared),
        EXCLUSIVE => Some(Hold::Exclusive),
        _ => None,
    }
}

impl Window {
    pub(super) fn check_idle(&self) -> Result<()> {
        self.epochs.check_no_access().and_then(|()| self.epochs.check_not_posted())
    }

    pub fn fence(&self, assert: c_int) -> Result<()> {
        self.check_idle()?;
        self.core.fence()?;
        self.epochs.all.store(if assert & MODE_NOSUCCEED.get() == 0 { FENCED } else { CLOSED }, Relaxed);
        // Only now, so that the other ranks are not left waiting.
        check_assert(assert, [MODE_NOSTORE, MODE_NOPUT, MODE_NOPRECEDE, MODE_NOSUCCEED])
    }

    /// Sets `members` to those in `group`.
    fn translate(&self, group: &Group, members: &mut Vec<usize>) -> Result<()> {
        let numbers = self.epochs.numbers.get_or_init(|| self.group().numbers());
        members.clear();
        members.extend(group.0.iter().filter_map(|peer| numbers.get(peer)));
        match group.size() - members.len() {
            0 => Ok(()),
            strangers => Err(error!(ERR_GROUP, "group has {strangers} ranks that are not in win")),
        }
    }

    pub fn post(&self, group: &Group, assert: c_int) -> Result<()> {
        check_assert(assert, [MODE_NOCHECK, MODE_NOSTORE, MODE_NOPUT])?;
        self.epochs.check_not_posted()?;
        let origins = &mut *lock(&self.epochs.origins);
        self.translate(group, origins)?;
        self.core.expose(origins);
        self.epochs.is_posted.store(true, Relaxed);
        Ok(())
    }

    pub fn start(&self, group: &Group, assert: c_int) -> Result<()> {
        check_assert(assert, [MODE_NOCHECK])?;
        self.epochs.check_no_access()?;
        let targets = &mut *lock(&self.epochs.targets);
        self.translate(group, targets)?;
        for &target in &*targets {
            self.core.begin_access(target)?;
            self.epochs.each[target].store(STARTED, Relaxed);
        }
        self.epochs.all.store(CLOSED, Relaxed);
        self.epochs.is_started.store(true, Relaxed);
        Ok(())
    }

    pub fn complete(&self) -> Result<()> {
        if !self.epochs.is_started.load(Relaxed) {
            return Err(unopened("MPI_Win_start"));
        }
        for &target in &*lock(&self.epochs.targets) {
            self.core.end_access(target);
            self.epochs.each[target].store(CLOSED, Relaxed);
        }
        self.epochs.is_started.store(false, Relaxed);
        Ok(())
    }

    pub fn wait(&self) -> Result<()> {
        self.epochs.check_posted()?;
        self.core.wait_for_origins()?;
        self.epochs.is_posted.store(false, Relaxed);
        Ok(())
    }

    pub fn test(&self) -> Result<bool> {
        self.epochs.check_posted()?;
        if !self.core.is_exposure_over() {
            self.core.give_way();
            return Ok(false);
        }
        self.wait().map(|()| true)
    }

    #[inline]
    pub fn lock(&self, lock_type: c_int, rank: c_int, assert: c_int) -> Result<()> {
        let state = match lock_type {
            _ if abi::LOCK_SHARED.is(lock_type) => SHARED,
            _ if abi::LOCK_EXCLUSIVE.is(lock_type) => EXCLUSIVE,
            _ => return Err(error!(ERR_LOCKTYPE, "lock_type ({lock_type}) is not one of the MPI_LOCK_ constants")),
        };
        check_assert(assert, [MODE_NOCHECK])?;
        let Some(member) = self.member(rank, "rank")? else { return Ok(()) };
        self.epochs.check_only_locks()?;
        if self.epochs.each[member].load(Relaxed) != CLOSED {
            return Err(error!(ERR_RMA_SYNC, "rank {member} of win is locked already"));
        }
        let state = if assert == 0 { state } else { UNCHECKED };
        hold(state).map_or(Ok(()), |hold| self.core.lock(member, hold))?;
        self.epochs.each[member].store(state, Relaxed);
        self.epochs.all.store(CLOSED, Relaxed);
        self.epochs.locks.fetch_add(1, Relaxed);
        Ok(())
    }

    #[inline]
    pub fn unlock(&self, rank: c_int) -> Result<()> {
        let Some(member) = self.member(rank, "rank")? else { return Ok(()) };
        let state = self.epochs.each[member].load(Relaxed);
        if state < UNCHECKED {
            return Err(unlocked(member));
        }
        self.epochs.each[member].store(CLOSED, Relaxed);
        hold(state).inspect(|&hold| self.core.unlock(member, hold));
        self.epochs.locks.fetch_sub(1, Relaxed);
        self.core.flush();
        Ok(())
    }

    pub fn lock_all(&self, assert: c_int) -> Result<()> {
        check_assert(assert, [MODE_NOCHECK])?;
        self.epochs.check_no_access()?;
        if assert == 0 {
            (0..self.core.size()).try_for_each(|member| self.core.lock(member, Hold::Shared))?;
        }
        self.epochs.all.store(if assert == 0 { SHARED } else { UNCHECKED }, Relaxed);
        Ok(())
    }

    pub fn unlock_all(&self) -> Result<()> {
        if !self.epochs.is_all_locked() {
            return Err(unopened("MPI_Win_lock_all"));
        }
        if let Some(hold) = hold(self.epochs.all.load(Relaxed)) {
            (0..self.core.size()).for_each(|member| self.core.unlock(member, hold));
        }
        self.epochs.all.store(CLOSED, Relaxed);
        self.core.flush();
        Ok(())
    }

    /// Transfers are complete here as they return, so a local flush has nothing to wait for.
    #[inline(always)]
    fn settle(&self, is_local: bool) {
        if is_local { self.core.pace() } else { self.core.flush() }
    }

    #[inline(always)]
    pub fn flush(&self, rank: c_int, is_local: bool) -> Result<()> {
        let Some(member) = self.member(rank, "rank")? else { return Ok(()) };
        if !self.epochs.is_all_locked() && self.epochs.each[member].load(Relaxed) < UNCHECKED {
            return Err(unlocked(member));
        }
        self.settle(is_local);
        Ok(())
    }

    #[inline(always)]
    pub fn flush_all(&self, is_local: bool) -> Result<()> {
        if !self.epochs.is_all_locked() && self.epochs.locks.load(Relaxed) == 0 {
            return Err(unopened("MPI_Win_lock or MPI_Win_lock_all"));
        }
        self.settle(is_local);
        Ok(())
    }

    /// Programs call this in a loop while they watch their memory.
    pub fn sync(&self) {
        rma::quiet();
        self.core.pace();
    }
}
