//! The heap from which a rank allocates by itself. The others have it mapped, so messages to and from it take one copy.

use super::arena::Arena;
use crate::memory::{Kind, Memory};
use std::sync::{Mutex, PoisonError};

/// The heap.
pub struct OwnHeap(Mutex<Arena>);

impl OwnHeap {
    pub(crate) fn new(memory: &Memory, rank: usize) -> Self {
        Self(Mutex::new(Arena::new(Kind::Own, memory.own, rank, memory.heap_size)))
    }

    /// The address of a new block, if there is room. `len` must not be zero, and `align` must be a power of two.
    pub fn allocate(&self, len: usize, align: usize) -> Option<usize> {
        let mut arena = self.0.lock().unwrap_or_else(PoisonError::into_inner);
        let offset = (align <= arena.segment.align).then(|| arena.ranges.take(len, align))??;
        arena.occupy(offset..offset + len, false);
        Some(arena.start + offset)
    }

    /// Returns false if there is no block at `address`.
    ///
    /// # Safety
    /// Nothing may use the block afterwards.
    pub unsafe fn free(&self, address: usize) -> bool {
        let mut arena = self.0.lock().unwrap_or_else(PoisonError::into_inner);
        let offset = address.wrapping_sub(arena.start);
        arena.ranges.give_back(offset).map(|len| arena.vacate(offset..offset + len)).is_some()
    }
}
