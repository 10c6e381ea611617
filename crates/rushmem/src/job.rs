//! A rank's view of its job.
#![allow(unsafe_code)]

use crate::block::Blocks;
use crate::engine::collective::Call;
use crate::engine::{Result, error, runtime};
use crate::{MessageBuffer, Pod, Sym, SymAtomic, SymLock, Team, Word, end_job, in_step, unless_out_of_step};
use std::ops::Deref;
use std::sync::atomic::{AtomicBool, Ordering::*};

/// All the ranks. It is also their [`Team`], so it has the collectives and the messages too.
///
/// It stays on the thread that [`run`](crate::run) gives it to. What it allocates can be shared with other threads.
pub struct Job {
    world: Team,
    blocks: Blocks,
}

/// Keeps a process to one `Job` at a time.
static IS_OPEN: AtomicBool = AtomicBool::new(false);

impl Deref for Job {
    type Target = Team;

    #[inline(always)]
    fn deref(&self) -> &Team {
        &self.world
    }
}

impl Job {
    pub(crate) fn is_open() -> bool {
        IS_OPEN.load(Relaxed)
    }

    /// Joins the job for the time that `work` takes, which must not unwind.
    pub(crate) fn open(work: impl FnOnce(&Self)) -> Result<()> {
        if IS_OPEN.swap(true, Acquire) {
            return Err(error!(State, "`run` cannot be called inside a job"));
        }
        let runtime =
            unless_out_of_step("run", runtime::enter_messages()).inspect_err(|_| IS_OPEN.store(false, Release))?;
        work(&Self { world: Team::world(runtime.world), blocks: Blocks::new(runtime) });
        // SAFETY: every block borrows the `Job`, which is gone.
        in_step("run", unsafe { runtime::leave_messages() });
        IS_OPEN.store(false, Release);
        Ok(())
    }

    /// Collective. Gives every rank an array of `len` zeros.
    ///
    /// # Errors
    /// On all ranks or on none: if there is no room, or the ranks ask for different sizes.
    pub fn alloc<T: Pod>(&self, len: usize) -> Result<Sym<'_, T>> {
        self.blocks.allocate(self, "alloc", len, false).map(Sym)
    }

    /// Like [`Job::alloc`], for words that are accessed atomically.
    pub fn alloc_atomic<T: Word>(&self, len: usize) -> Result<SymAtomic<'_, T>> {
        self.blocks.allocate(self, "alloc_atomic", len, true).map(SymAtomic)
    }

    /// Collective. Makes one lock for all ranks.
    pub fn alloc_lock(&self) -> Result<SymLock<'_>> {
        self.blocks.allocate(self, "alloc_lock", 1, true).map(SymLock)
    }

    /// Gives this rank `len` zeros, in memory that long messages leave and enter faster. Not collective.
    pub fn alloc_buffer<T: Pod>(&self, len: usize) -> Result<MessageBuffer<'_, T>> {
        MessageBuffer::new(&self.blocks.runtime.own_heap, len)
    }

    /// Collective. Frees the arrays that every rank has dropped. Each allocation does so too.
    pub fn reclaim(&self) {
        self.blocks.reclaim(self, "reclaim");
    }

    /// Collective. Lends each rank its own part of `array` as a slice, between two barriers.
    ///
    /// All ranks must name the same array. Since each holds it mutably, none can be writing to another's part.
    ///
    /// A panic in `work` ends the job. If `work` can fail on some ranks only, use [`Job::try_with_local`].
    pub fn with_local<T: Pod, R>(&self, array: &mut Sym<'_, T>, work: impl FnOnce(&mut [T]) -> R) -> R {
        /// A panic must not get out: the caller might catch it, and go on to write to its peers.
        struct Loan<'job> {
            job: &'job Job,
            block: u64,
            was_panicking: bool,
        }

        impl Drop for Loan<'_> {
            fn drop(&mut self) {
                if std::thread::panicking() && !self.was_panicking {
                    end_job("with_local", &error!(State, "it panicked"));
                }
                self.job.meet_on(Call::Return, self.block);
            }
        }

        self.meet_on(Call::Borrow, array.0.number);
        let _loan = Loan { job: self, block: array.0.number, was_panicking: std::thread::panicking() };
        // SAFETY: the block holds this many aligned elements, for which any bytes are valid. Every rank has its only
        // handle to it borrowed here, and stays in this function until `work` has ended on all.
        work(unsafe { std::slice::from_raw_parts_mut(array.0.address as *mut T, array.len()) })
    }

    /// Like [`Job::with_local`], but an error ends the job. Returning it would mean waiting for the other ranks, which
    /// may be waiting for this one.
    pub fn try_with_local<T: Pod, R>(
        &self,
        array: &mut Sym<'_, T>,
        work: impl FnOnce(&mut [T]) -> std::result::Result<R, Box<dyn std::error::Error>>,
    ) -> R {
        self.with_local(array, |local| {
            work(local).unwrap_or_else(|cause| end_job("try_with_local", &error!(State, "{cause}")))
        })
    }

    fn meet_on(&self, call: Call, block: u64) {
        let blocks = in_step("with_local", self.gate().strict_exchange(call, block));
        if let Some(rank) = (0..self.ranks()).find(|&rank| blocks(rank) != block) {
            end_job("with_local", &error!(Mismatch, "rank {rank} names a different array"));
        }
    }

    /// Ends every rank, with `status` as the job's exit status. Not collective.
    pub fn exit(&self, status: u8) -> ! {
        self.blocks.runtime.job.announce_exit(status);
        std::process::exit(status.into())
    }
}
