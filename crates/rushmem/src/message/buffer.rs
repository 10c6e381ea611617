//! Memory that messages leave and enter with one copy.

use crate::engine::heap::OwnHeap;
use crate::{Pod, Result};
use std::marker::PhantomData;
use std::ops::{Deref, DerefMut};

/// A slice of this rank's own, from [`Job::alloc_buffer`](crate::Job::alloc_buffer).
///
/// The other ranks have its memory mapped, so a long message to or from it takes one copy and no system call. They
/// touch it only for such a message.
pub struct MessageBuffer<'job, T> {
    heap: &'job OwnHeap,
    address: usize,
    len: usize,
    element: PhantomData<T>,
}

impl<'job, T: Pod> MessageBuffer<'job, T> {
    pub(crate) fn new(heap: &'job OwnHeap, len: usize) -> Result<Self> {
        let address = heap.allocate(len.saturating_mul(size_of::<T>()).max(1), align_of::<T>())?;
        // SAFETY: the block is new, and has room for that many elements.
        unsafe { (address as *mut T).write_bytes(0, len) };
        Ok(Self { heap, address, len, element: PhantomData })
    }
}

impl<T: Pod> Deref for MessageBuffer<'_, T> {
    type Target = [T];

    #[inline]
    fn deref(&self) -> &[T] {
        // SAFETY: the block is ours alone, and holds that many aligned elements, for which any bytes are valid.
        unsafe { std::slice::from_raw_parts(self.address as *const T, self.len) }
    }
}

impl<T: Pod> DerefMut for MessageBuffer<'_, T> {
    #[inline]
    fn deref_mut(&mut self) -> &mut [T] {
        // SAFETY: as for `deref`.
        unsafe { std::slice::from_raw_parts_mut(self.address as *mut T, self.len) }
    }
}

impl<T> Drop for MessageBuffer<'_, T> {
    fn drop(&mut self) {
        // SAFETY: a transfer would still be borrowing it.
        unsafe { self.heap.free(self.address) };
    }
}
