//! The memory of one end of a transfer.

use super::Layout;
use crate::copy::{self, Flow};
use std::mem::MaybeUninit;
use std::sync::Arc;

/// Bytes that go between two scattered buffers at a time. They stay in the nearest cache.
const RELAY: usize = 8 << 10;

/// Consecutive elements at an address.
#[derive(Clone)]
pub struct Buffer {
    /// What the layout's offsets count from.
    pub start: *mut u8,
    /// The number of packed bytes.
    pub len: usize,
    /// `None` stands for `len` dense bytes at `start`.
    pub layout: Option<Arc<Layout>>,
}

// SAFETY: it only holds an address. Whoever uses that vouches for the memory.
unsafe impl Send for Buffer {}

impl Buffer {
    /// The `len` bytes at `start`.
    #[inline(always)]
    pub fn dense(start: *mut u8, len: usize) -> Self {
        Self { start, len, layout: None }
    }

    /// Some of the bytes of a dense buffer.
    #[inline]
    pub fn part(&self, bytes: std::ops::Range<usize>) -> Self {
        Self::dense(self.start.wrapping_add(bytes.start), bytes.len())
    }

    /// Whether both are the very same bytes.
    #[inline]
    pub fn is_same_as(&self, other: &Self) -> bool {
        (self.start, self.len) == (other.start, other.len)
            && self.layout.as_ref().map(Arc::as_ptr) == other.layout.as_ref().map(Arc::as_ptr)
    }

    /// Packs the `len` bytes from `offset` on into `to`.
    ///
    /// # Safety
    /// The range must lie within the buffer, and both ends must meet the conditions of [`copy::bytes`].
    #[inline(always)]
    pub unsafe fn read(&self, offset: usize, to: *mut u8, len: usize, flow: Flow) {
        // SAFETY: as the caller promises.
        unsafe {
            match &self.layout {
                None => copy::bytes(to, self.start.wrapping_add(offset), len, flow),
                Some(layout) => layout.pack(self.start, offset, to, len, flow),
            }
        }
    }

    /// Unpacks `from` into the `len` bytes from `offset` on.
    ///
    /// # Safety
    /// As for [`Self::read`].
    #[inline(always)]
    pub unsafe fn write(&self, offset: usize, from: *const u8, len: usize, flow: Flow) {
        // SAFETY: as the caller promises.
        unsafe {
            match &self.layout {
                None => copy::bytes(self.start.wrapping_add(offset), from, len, flow),
                Some(layout) => layout.unpack(self.start, offset, from, len, flow),
            }
        }
    }

    /// Copies the first `len` packed bytes of `source` to this buffer's.
    ///
    /// # Safety
    /// As for [`Self::read`], for both buffers.
    pub unsafe fn copy_from(&self, source: &Buffer, len: usize) {
        // SAFETY: the caller vouches for both buffers, and no part is longer than the relay.
        unsafe {
            if source.layout.is_none() {
                return self.write(0, source.start, len, Flow::Local);
            }
            if self.layout.is_none() {
                return source.read(0, self.start, len, Flow::Local);
            }
            let mut relay = MaybeUninit::<[u8; RELAY]>::uninit();
            for offset in (0..len).step_by(RELAY) {
                let part = RELAY.min(len - offset);
                source.read(offset, relay.as_mut_ptr().cast(), part, Flow::Local);
                self.write(offset, relay.as_ptr().cast(), part, Flow::Local);
            }
        }
    }
}
