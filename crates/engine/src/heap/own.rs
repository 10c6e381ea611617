//! The heap from which a rank allocates by itself. The others have it mapped, so messages to and from it take one copy.

use super::arena::Arena;
use crate::memory::{Kind, Memory, Segment};
use crate::{RANK, Result, lock};
use bytesize::ByteSize;
use std::sync::Mutex;

/// The heap.
pub struct OwnHeap(Mutex<Arena>);

impl OwnHeap {
    pub(crate) fn new(memory: &Memory, rank: usize) -> Self {
        Self(Mutex::new(Arena::new(Kind::Own, memory.own, rank, memory.heap_size)))
    }

    /// The address of a new block. `len` must not be zero, and `align` must be a power of two.
    pub fn allocate(&self, len: usize, align: usize) -> Result<usize> {
        let mut arena = lock(&self.0);
        let Segment { stride, align: most, .. } = arena.segment;
        if align > most {
            return Err(error!(Memory, "cannot align to {align}: the most is {most}"));
        }
        let offset = (len <= stride).then(|| arena.ranges.take(len, align)).flatten().ok_or_else(|| {
            let [len, room] = [len, stride].map(|bytes| ByteSize(bytes as u64));
            error!(Memory, "cannot allocate {len}: a {RANK}'s blocks can take {room} in all")
        })?;
        arena.occupy(offset..offset + len, false);
        Ok(arena.start + offset)
    }

    /// Returns false if there is no block at `address`.
    ///
    /// # Safety
    /// Nothing may use the block afterwards.
    pub unsafe fn free(&self, address: usize) -> bool {
        let mut arena = lock(&self.0);
        let offset = address.wrapping_sub(arena.start);
        arena.ranges.give_back(offset).map(|len| arena.vacate(offset..offset + len)).is_some()
    }
}
