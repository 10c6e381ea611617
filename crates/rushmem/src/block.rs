//! A block of the symmetric heap, and its life from a collective allocation to a drop that is not collective.
#![allow(unsafe_code)]

use crate::engine::collective::Call;
use crate::engine::heap::Request;
use crate::engine::runtime::Runtime;
use crate::engine::{Error, Result, error};
use crate::{Team, in_step, unless_out_of_step};
use std::collections::BTreeMap;
use std::marker::PhantomData;
use std::sync::atomic::{AtomicU64, Ordering::Relaxed};
use std::sync::{Mutex, MutexGuard, PoisonError};

/// Hands out blocks. All ranks number them alike, from 1.
pub struct Blocks {
    pub runtime: &'static Runtime,
    made: AtomicU64,
    /// The number and address of each block that this rank has dropped, and others may still be using.
    retired: Mutex<Vec<(u64, usize)>>,
}

impl Blocks {
    pub fn new(runtime: &'static Runtime) -> Self {
        Self { runtime, made: AtomicU64::new(0), retired: Mutex::default() }
    }

    fn retired(&self) -> MutexGuard<'_, Vec<(u64, usize)>> {
        self.retired.lock().unwrap_or_else(PoisonError::into_inner)
    }

    /// Collective. Frees the blocks that every rank has dropped.
    pub fn reclaim(&self, world: &Team, routine: &str) {
        const SEVERAL: u64 = u64::MAX;
        let mut retired = self.retired();
        let summary = if retired.len() > 1 { SEVERAL } else { retired.first().map_or(0, |&(number, _)| number) };
        let summaries = in_step(routine, self.runtime.world.strict_exchange(Call::Reclaim, summary));
        let summaries = (0..world.ranks()).map(&summaries);
        // SAFETY: every rank has dropped the block, and all release the same blocks in the same order.
        let release = |address| in_step(routine, unsafe { self.runtime.heap.release(address) });
        if summaries.clone().any(|theirs| theirs == 0) {
            return;
        } else if summary != SEVERAL && summaries.clone().all(|theirs| theirs == summary) {
            return retired.drain(..).for_each(|(_, address)| release(address));
        }
        retired.sort_unstable();
        let mut drops = BTreeMap::<u64, usize>::new();
        for number in world.gather(&retired.iter().map(|&(number, _)| number).collect::<Vec<_>>()) {
            *drops.entry(number).or_default() += 1;
        }
        retired.extract_if(.., |(number, _)| drops[number] == world.ranks()).for_each(|(_, address)| release(address));
    }

    /// Collective. The block starts as zeros.
    pub fn allocate<T>(&self, world: &Team, routine: &str, len: usize, for_signals: bool) -> Result<Block<'_, T>> {
        self.reclaim(world, routine);
        let bytes = len.saturating_mul(size_of::<T>()).max(1);
        let request = Request { len: bytes, align: align_of::<T>(), zeroed: true, for_signals };
        let address = unless_out_of_step(routine, self.runtime.heap.allocate(request))?;
        let number = self.made.load(Relaxed) + 1;
        self.made.store(number, Relaxed);
        Ok(Block { owner: self, rank: self.runtime.job.rank(), number, address, len, element: PhantomData })
    }
}

/// `len` elements at the same place in every rank's heap.
pub struct Block<'job, T> {
    pub owner: &'job Blocks,
    /// This process's rank.
    pub rank: usize,
    pub number: u64,
    pub address: usize,
    pub len: usize,
    element: PhantomData<T>,
}

impl<T> Block<'_, T> {
    /// The address of the element at `index`, if `count` elements from there are in the block.
    #[inline(always)]
    pub fn at(&self, index: usize, count: usize) -> Result<usize> {
        if self.len.checked_sub(index).is_some_and(|left| count <= left) {
            Ok(self.address + index * size_of::<T>())
        } else {
            Err(outside(index, count, self.len))
        }
    }
}

#[cold]
#[inline(never)]
fn outside(index: usize, count: usize, len: usize) -> Error {
    error!(Address, "{count} elements from index {index} do not fit in an array of {len}")
}

impl<T> Drop for Block<'_, T> {
    fn drop(&mut self) {
        self.owner.retired().push((self.number, self.address));
    }
}
