//! The shared memory of teams. A team's first member allocates it, from a segment of its own.

use crate::alloc::Ranges;
use crate::job::Job;
use crate::lock;
use crate::memory::Segment;
use crate::os::cpus;
use crate::os::mapping::{self, page_size};
use crate::sync::{Gate, Seat};
use std::sync::atomic::{AtomicUsize, Ordering::*};
use std::sync::{Mutex, OnceLock};

/// How many teams as large as the job one rank can lead, if there is the address space. Smaller ones take less.
const TEAMS: usize = 4096;

/// Where the parts of a team's block lie: a count of members that have left, the gate, then two stages for each
/// member. Only pages that are used take memory.
#[derive(Clone, Copy)]
pub struct Block {
    pub start: usize,
    size: usize,
    stages: usize,
    /// The length of a stage.
    pub stage: usize,
}

/// From the start of a block to its gate.
const GATE: usize = 128;

impl Block {
    pub fn at(start: usize, size: usize) -> Self {
        let stages = start + (GATE + Gate::seats(size) * size_of::<Seat>()).next_multiple_of(page_size());
        // Small enough to stay in a core's cache, yet with a line for every member.
        Self { start, size, stages, stage: (size * 64).next_multiple_of(128 << 10) }
    }

    pub fn len(size: usize) -> usize {
        Self::at(0, size).stage(size, 0)
    }

    #[inline(always)]
    pub fn stage(&self, member: usize, side: usize) -> usize {
        self.stages + (2 * member + side) * self.stage
    }

    pub fn gate(&self, me: usize) -> Gate<'static> {
        // SAFETY: the block is mapped for good, and seats are atomics that are valid with any contents.
        let seats = unsafe { std::slice::from_raw_parts((self.start + GATE) as *const Seat, Gate::seats(self.size)) };
        Gate::new(seats, self.size, me, cpus::read_takes_line())
    }

    /// One more than the team's size once the block can be used again.
    fn left(&self) -> &AtomicUsize {
        // SAFETY: as for the gate.
        unsafe { &*(self.start as *const AtomicUsize) }
    }
}

struct Led {
    ranges: Ranges,
    /// Blocks that this rank has left, but other members may still use.
    retired: Vec<Block>,
}

pub struct Scratch {
    pub job: &'static Job,
    segment: Segment,
    led: Mutex<Led>,
}

static SCRATCH: OnceLock<Scratch> = OnceLock::new();

impl Scratch {
    /// The bytes of the block of the team of all `ranks`, and those that each rank should have for other teams.
    pub fn needs(ranks: usize) -> (usize, usize) {
        (Block::len(ranks), Block::len(ranks) * TEAMS)
    }

    pub fn install(job: &'static Job, segment: Segment) -> &'static Self {
        let led = Mutex::new(Led { ranges: Ranges::new(segment.stride), retired: Vec::new() });
        SCRATCH.get_or_init(|| Self { job, segment, led })
    }

    pub(super) fn current() -> Option<&'static Self> {
        SCRATCH.get()
    }

    /// The offset of a fresh block for a team of `size` that this rank leads.
    pub(super) fn allocate(&self, size: usize) -> Option<usize> {
        let base = self.segment.start(self.job.rank());
        let Led { ranges, retired } = &mut *lock(&self.led);
        for unused in retired.extract_if(.., |block| block.left().load(Acquire) > block.size) {
            ranges.give_back(unused.start - base);
        }
        let offset = ranges.take(Block::len(size), page_size())?;
        let block = Block::at(base + offset, size);
        // SAFETY: no team uses this part of our segment.
        unsafe { (block.start as *mut u8).write_bytes(0, block.stages - block.start) };
        Some(offset)
    }

    /// The block at `offset` of `leader`'s segment, if it fits there.
    pub(super) fn block(&self, leader: usize, offset: usize, size: usize) -> Option<Block> {
        let fits = offset.is_multiple_of(page_size()) && offset.checked_add(Block::len(size))? <= self.segment.stride;
        fits.then(|| Block::at(self.segment.start(leader) + offset, size))
    }

    /// Not collective: the last member to leave gives the pages back.
    pub(super) fn leave(&self, block: Block, is_leader: bool) {
        if block.left().fetch_add(1, AcqRel) + 1 == block.size {
            // SAFETY: every member has finished with the stages.
            unsafe { mapping::discard(block.stages, block.stage(block.size, 0) - block.stages) };
            block.left().fetch_add(1, Release);
        }
        if is_leader {
            lock(&self.led).retired.push(block);
        }
    }
}
