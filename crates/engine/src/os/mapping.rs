//! Memory mappings. See mmap(2) and madvise(2).
#![allow(unsafe_code)]

use rustix::mm::{self, Advice, MapFlags, MprotectFlags, MremapFlags, ProtFlags};
use std::io;
use std::os::fd::BorrowedFd;
use std::ptr;

pub use rustix::param::page_size;

/// The size of a transparent huge page wherever base pages have 4 KiB.
pub const HUGE_PAGE: usize = 2 << 20;

const READ_WRITE: ProtFlags = ProtFlags::READ.union(ProtFlags::WRITE);

/// A range of addresses that this value owns, and unmaps when dropped.
pub struct Mapping {
    start: usize,
    len: usize,
}

impl Mapping {
    /// Address space that nothing may touch.
    pub fn reserve(len: usize) -> io::Result<Self> {
        Self::anonymous(len, ProtFlags::empty())
    }

    /// Zeroed private memory.
    pub fn private(len: usize) -> io::Result<Self> {
        Self::anonymous(len, READ_WRITE)
    }

    fn anonymous(len: usize, access: ProtFlags) -> io::Result<Self> {
        // SAFETY: the kernel picks an unused address.
        let start =
            unsafe { mm::mmap_anonymous(ptr::null_mut(), len, access, MapFlags::PRIVATE | MapFlags::NORESERVE) }?;
        Ok(Self { start: start as usize, len })
    }

    /// Maps `len` bytes of `file` from `offset`, shared and left out of core dumps.
    pub fn shared(file: BorrowedFd, offset: usize, len: usize) -> io::Result<Self> {
        // SAFETY: the kernel picks an unused address.
        let start = unsafe { mm::mmap(ptr::null_mut(), len, READ_WRITE, MapFlags::SHARED, file, offset as u64) }?;
        dump(start as usize, len, false);
        Ok(Self { start: start as usize, len })
    }

    /// Like [`Mapping::shared`], placed so that the byte at `pivot` has an address divisible by `align`.
    pub fn shared_aligned(file: BorrowedFd, offset: usize, len: usize, pivot: usize, align: usize) -> io::Result<Self> {
        let room = Self::reserve(len + align)?;
        let start = (room.start + pivot).next_multiple_of(align) - pivot;
        // SAFETY: the range lies inside `room`, which holds nothing.
        unsafe { Self::shared(file, offset, len)?.move_to(start) }?;
        drop(Self { start: room.start, len: start - room.start });
        drop(Self { start: start + len, len: room.start + align - start });
        room.leak();
        Ok(Self { start, len })
    }

    pub fn start(&self) -> usize {
        self.start
    }

    /// Keeps the mapping for the life of the process, and returns its address.
    pub fn leak(self) -> usize {
        std::mem::ManuallyDrop::new(self).start
    }

    /// Puts zeroed private memory here for good, so that pointers into the range stay valid but hold no file.
    pub fn leave_blank(&mut self) {
        let len = std::mem::take(&mut self.len);
        // SAFETY: the range is ours. If this fails, the old mapping stays.
        let _ = unsafe { mm::mmap_anonymous(self.start as _, len, READ_WRITE, MapFlags::PRIVATE | MapFlags::FIXED) };
    }

    /// Puts this mapping at `address`, for good, in place of what is there.
    ///
    /// # Safety
    /// Whatever uses the memory at `address` must be able to carry on with this mapping's contents.
    pub unsafe fn move_to(self, address: usize) -> io::Result<()> {
        // SAFETY: the source is ours, and the caller vouches for the target.
        unsafe { mm::mremap_fixed(self.start as _, self.len, self.len, MremapFlags::MAYMOVE, address as _) }?;
        self.leak();
        Ok(())
    }
}

impl Drop for Mapping {
    fn drop(&mut self) {
        // SAFETY: the range is ours. An empty one is refused, harmlessly.
        let _ = unsafe { mm::munmap(self.start as _, self.len) };
    }
}

/// Puts whole pages into core dumps, or keeps them out.
pub fn dump(start: usize, len: usize, included: bool) {
    let advice = if included { Advice::LinuxDoDump } else { Advice::LinuxDontDump };
    // SAFETY: this advice changes no contents, and refusing it does no harm.
    let _ = unsafe { mm::madvise(start as _, len, advice) };
}

/// Gives whole pages of shared memory back to the system. On success they read as zero.
///
/// # Safety
/// No process may need their contents.
pub unsafe fn discard(start: usize, len: usize) -> bool {
    // SAFETY: as the caller promises.
    unsafe { mm::madvise(start as _, len, Advice::LinuxRemove) }.is_ok()
}

/// Allows or forbids all access to whole pages.
///
/// # Safety
/// They must be a writable mapping of ours, and no reference may point into pages that are being closed.
pub unsafe fn set_open(start: usize, len: usize, open: bool) -> io::Result<()> {
    let access = if open { MprotectFlags::READ | MprotectFlags::WRITE } else { MprotectFlags::empty() };
    // SAFETY: as the caller promises.
    Ok(unsafe { mm::mprotect(start as _, len, access) }?)
}
