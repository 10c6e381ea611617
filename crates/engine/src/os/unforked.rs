//! Descriptors that a child of `fork` does not keep. Others can then tell by them that this process has let go.
#![allow(unsafe_code)]

use super::descriptor::clear_of_streams;
use super::process::on_fork;
use std::io;
use std::os::fd::{AsFd, BorrowedFd, IntoRawFd, OwnedFd, RawFd};
use std::sync::OnceLock;
use std::sync::atomic::{AtomicU64, Ordering::Relaxed};

/// A child does keep those with higher numbers.
const LIMIT: usize = 1 << 16;

/// A bit for each. They are on the heap, since a child may share static data with its parent at first.
static MARKS: OnceLock<Box<[AtomicU64]>> = OnceLock::new();

extern "C" fn close_all() {
    for (index, word) in MARKS.get().into_iter().flatten().enumerate().filter(|(_, word)| word.load(Relaxed) != 0) {
        let bits = word.swap(0, Relaxed);
        for bit in (0..64).filter(|bit| bits >> bit & 1 != 0) {
            // SAFETY: its owner does not close it again in a child.
            unsafe { libc::close((index * 64 + bit) as RawFd) };
        }
    }
}

/// Flips a descriptor's bit.
fn toggle(descriptor: RawFd) {
    let marks = MARKS.get_or_init(|| {
        // SAFETY: the handler takes no lock and does not allocate. The call fails only for want of memory.
        let _ = unsafe { on_fork(None, None, Some(close_all)) };
        (0..LIMIT / 64).map(|_| AtomicU64::new(0)).collect()
    });
    if let Some(word) = marks.get(descriptor as usize / 64) {
        word.fetch_xor(1 << (descriptor % 64), Relaxed);
    }
}

pub struct Unforked {
    descriptor: RawFd,
    owner: u32,
}

impl Unforked {
    pub fn new(file: impl Into<OwnedFd>) -> io::Result<Self> {
        let descriptor = clear_of_streams(file.into())?.into_raw_fd();
        toggle(descriptor);
        Ok(Self { descriptor, owner: std::process::id() })
    }
}

impl AsFd for Unforked {
    fn as_fd(&self) -> BorrowedFd<'_> {
        // SAFETY: it is open until the drop, and a forked child may not use the library.
        unsafe { BorrowedFd::borrow_raw(self.descriptor) }
    }
}

impl Drop for Unforked {
    fn drop(&mut self) {
        if self.owner == std::process::id() {
            toggle(self.descriptor);
            // SAFETY: it is ours.
            unsafe { libc::close(self.descriptor) };
        }
    }
}
