//! A block of the symmetric heap, and its life from a collective allocation to a drop that is not collective.
#![allow(unsafe_code)]

use crate::engine::collective::Call;
use crate::engine::heap::Request;
use crate::engine::runtime::Runtime;
use crate::engine::{Error, ErrorKind, Result, error};
use crate::team::check_not_combining;
use crate::{Team, in_step, unless_out_of_step};
use std::collections::BTreeMap;
use std::marker::PhantomData;
use std::sync::atomic::{AtomicU64, Ordering::Relaxed};
use std::sync::{Mutex, MutexGuard, PoisonError};

/// What a rank has dropped, as it tells the others with each allocation. Only the least of these matters.
const NOTHING: u8 = 0;
const SOMETHING: u8 = 1;
const THE_NEWEST_ALONE: u8 = 2;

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

    /// # Safety
    /// Every rank must have dropped the block, and all must release the same blocks in the same order.
    unsafe fn release(&self, routine: &str, address: usize) {
        // SAFETY: as the caller promises.
        in_step(routine, unsafe { self.runtime.heap.release(address) });
    }

    /// Collective. Frees the blocks that every rank has dropped.
    pub fn reclaim(&self, world: &Team, routine: &str) {
        // Not held while waiting: a peer may come only after another of our threads has dropped something.
        let mut retired = std::mem::take(&mut *self.retired());
        retired.sort_unstable();
        drop(in_step(routine, world.gate().strict_exchange(Call::Reclaim, 0)));
        let mut drops = BTreeMap::<u64, usize>::new();
        for number in world.gather(&retired.iter().map(|&(number, _)| number).collect::<Vec<_>>()) {
            *drops.entry(number).or_default() += 1;
        }
        for (_, address) in retired.extract_if(.., |(number, _)| drops[number] == world.ranks()) {
            // SAFETY: every rank has given this block's number, and all go through them in order.
            unsafe { self.release(routine, address) };
        }
        self.retired().append(&mut retired);
    }

    /// Collective. The block starts as zeros.
    pub fn allocate<T>(&self, world: &Team, routine: &str, len: usize, for_signals: bool) -> Result<Block<'_, T>> {
        check_not_combining();
        // Ranks must agree on the alignment, which for atomics makes them agree on the width too.
        let align = if for_signals { 16 * size_of::<T>() } else { align_of::<T>() };
        let request = Request { len: len.saturating_mul(size_of::<T>()).max(1), align, zeroed: true, for_signals };
        let attempt = || {
            let dropped = match **self.retired() {
                [] => NOTHING,
                [(number, _)] if number == self.made.load(Relaxed) => THE_NEWEST_ALONE,
                _ => SOMETHING,
            };
            unless_out_of_step(routine, self.runtime.heap.allocate_with_rider(request, dropped))
        };
        let (address, least_dropped) = attempt().or_else(|error| match error.kind() {
            ErrorKind::Memory => {
                self.reclaim(world, routine);
                attempt()
            }
            _ => Err(error),
        })?;
        // Freeing comes second, which is no worse: the new block takes no pages until it is used.
        match least_dropped {
            NOTHING => {}
            SOMETHING => self.reclaim(world, routine),
            _ => {
                let (_, newest) = self.retired().swap_remove(0);
                // SAFETY: every rank had dropped just this block. Any that were dropped since come after it.
                unsafe { self.release(routine, newest) };
            }
        }
        let number = self.made.load(Relaxed) + 1;
        self.made.store(number, Relaxed);
        Ok(Block { owner: self, number, address, len, element: PhantomData })
    }
}

/// `len` elements at the same place in every rank's heap.
pub struct Block<'job, T> {
    pub owner: &'job Blocks,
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
