//! The block through which a window's other members synchronize with one.

use super::memory::APART;
use crate::os::cpus;
use crate::sync::{FairLock, Gate, Latch, Presence, Roll, Seat};
use crossbeam_utils::CachePadded;
use std::ops::Deref;
use std::sync::atomic::{AtomicU32, AtomicU64, AtomicUsize};

/// A lock, and who sleeps for it, by a hash of their turn.
#[repr(C)]
pub struct Queue {
    pub lock: FairLock,
    sleepers: [Roll; 4],
}

impl Queue {
    pub fn sleepers(&self, turn: u32) -> &Roll {
        &self.sleepers[turn as usize % self.sleepers.len()]
    }
}

/// The memory that the owner has attached.
#[repr(C)]
pub struct Directory {
    /// Guards the other fields, and the table.
    pub queue: Queue,
    /// The place of a table of areas, which are sorted and apart.
    pub table: AtomicU64,
    pub count: AtomicUsize,
}

/// Read often, and seldom written.
#[repr(C)]
pub struct Notices {
    /// How many areas the owner has detached.
    pub detached: AtomicU64,
    /// The place of its helper's mailbox. Set before it tells of memory that may need that.
    pub mailbox: AtomicU64,
}

#[repr(C)]
pub struct Guard {
    pub latch: Latch,
    pub sleepers: Roll,
}

/// The part whose size is fixed. It starts as zeros.
#[repr(C)]
pub struct Fields {
    /// The program's lock on the owner's memory.
    pub queue: CachePadded<Queue>,
    /// Keeps updates to that memory atomic.
    pub guard: CachePadded<Guard>,
    /// Written only by the owner.
    pub presence: CachePadded<Presence>,
    /// How many accesses to the owner's exposures have ended.
    pub ended: CachePadded<AtomicU32>,
    /// In the first member's block, how many others have left for good.
    pub departed: AtomicUsize,
    pub directory: Directory,
    pub notices: CachePadded<Notices>,
}

/// The [`Fields`], then a bit for each member, and in the first member's block the seats of a gate.
#[derive(Clone, Copy)]
pub struct Control(usize);

impl Control {
    /// # Safety
    /// A block of [`Control::len`] bytes that started as zeros must stay at `address` while this or its gate is used.
    pub unsafe fn at(address: usize) -> Self {
        Self(address)
    }

    pub fn len(member: usize, size: usize) -> usize {
        Self::seats(size) + if member == 0 { Gate::seats(size) * size_of::<Seat>() } else { 0 }
    }

    fn seats(size: usize) -> usize {
        (size_of::<Fields>() + size.div_ceil(8)).next_multiple_of(APART)
    }

    /// The word and the bit that `member` flips each time that it exposes its memory to the owner.
    ///
    /// # Safety
    /// It must be a member.
    pub unsafe fn exposure(&self, member: usize) -> (&AtomicU64, u64) {
        // SAFETY: the block has that word, which is aligned.
        (unsafe { &*((self.0 + size_of::<Fields>()) as *const AtomicU64).add(member / 64) }, 1 << (member % 64))
    }

    /// # Safety
    /// This must be the block of the first of `size` members.
    pub unsafe fn gate(self, me: usize, size: usize) -> Gate<'static> {
        // SAFETY: that block has the seats, which are atomics.
        let seats = unsafe { std::slice::from_raw_parts((self.0 + Self::seats(size)) as _, Gate::seats(size)) };
        Gate::new(seats, size, me, cpus::read_takes_line())
    }
}

impl Deref for Control {
    type Target = Fields;

    #[inline(always)]
    fn deref(&self) -> &Fields {
        // SAFETY: as promised to `at`. The fields are all atomics.
        unsafe { &*(self.0 as *const Fields) }
    }
}
