//! The symmetric heap. Every rank makes the same calls on its own allocator, and so gets the same offsets.
#![allow(unsafe_code)]

mod arena;
mod own;

pub use own::OwnHeap;

use crate::alloc::GRANULE;
use crate::collective::{Call, Team};
use crate::copy::{self, Flow};
use crate::error::Context;
use crate::memory::{Kind, Memory};
use crate::os::mapping;
use crate::{Error, RANK, Result, config, lock};
use arena::Arena;
use bytesize::ByteSize;
use std::sync::{Mutex, MutexGuard};

/// What to allocate.
#[derive(Clone, Copy)]
pub struct Request {
    /// Bytes.
    pub len: usize,
    /// A power of two.
    pub align: usize,
    /// Whether the block must start as zeros.
    pub zeroed: bool,
    /// Whether it is to come from the segment for atomics and signals. There is no falling back to the other.
    pub for_signals: bool,
}

impl Request {
    /// For an ordinary block.
    pub fn of(len: usize) -> Self {
        Self { len, align: GRANULE, zeroed: false, for_signals: false }
    }

    /// All that decides where the block goes. Lengths that do not fit are all equally impossible.
    fn word(self) -> u64 {
        let align = self.align.max(GRANULE).trailing_zeros() as usize;
        (self.len.min(usize::MAX >> 10) << 8 | align << 1 | usize::from(self.for_signals)) as u64
    }
}

/// The words on which ranks agree leave the bits from here up for a rider, on which they need not.
const RIDER_SHIFT: u32 = 62;

struct State {
    arenas: [Arena; 2],
    /// The lengths of all blocks, as they were asked for.
    used: usize,
    size: usize,
}

impl State {
    fn new(memory: &Memory, rank: usize) -> Self {
        let arena = |kind, segment| Arena::new(kind, segment, rank, memory.heap_size);
        Self {
            arenas: [arena(Kind::Heap, memory.heap), arena(Kind::Signals, memory.signals)],
            used: 0,
            size: memory.heap_size,
        }
    }

    /// The arena, offset and length of the block at `address`.
    fn find(&self, address: usize) -> Result<(usize, usize, usize)> {
        let within = |(index, arena): (usize, &Arena)| {
            let offset = address.wrapping_sub(arena.start);
            Some((index, offset, arena.ranges.len_of(offset)?))
        };
        self.arenas.iter().enumerate().find_map(within).ok_or_else(|| {
            error!(Address, "{address:#x} is not a block of the symmetric heap, or has been freed already")
        })
    }

    #[cold]
    fn exhausted(&self, len: usize) -> Error {
        let [len, used, size] = [len, self.used, self.size].map(|bytes| ByteSize(bytes as u64));
        let name = config::SYMMETRIC_SIZE.name;
        error!(
            Memory,
            "cannot allocate {len}: the heap has {size} per {RANK}, with {used} in use; {name} sets its size"
        )
    }

    /// `replacing` is the length of a block that is about to be freed.
    fn take(&mut self, request: Request, replacing: usize) -> Result<usize> {
        let Request { len, align, zeroed, for_signals } = request;
        let (room, arena) = (self.size - (self.used - replacing), &mut self.arenas[usize::from(for_signals)]);
        if !align.is_power_of_two() {
            return Err(error!(Argument, "the alignment {align} is not a power of two"));
        } else if align > arena.segment.align {
            return Err(error!(Memory, "cannot align to {align}: the most is {}", arena.segment.align));
        }
        let Some(offset) = (len <= room).then(|| arena.ranges.take(len, align)).flatten() else {
            return Err(self.exhausted(len));
        };
        arena.occupy(offset..offset + len, zeroed);
        self.used += len;
        Ok(arena.start + offset)
    }

    fn give_back(&mut self, block: (usize, usize, usize)) {
        self.unlist(block);
        self.vacate(block);
    }

    /// The half of freeing that other ranks cannot notice.
    fn unlist(&mut self, (arena, offset, _): (usize, usize, usize)) {
        self.arenas[arena].ranges.give_back(offset);
    }

    fn vacate(&mut self, (arena, offset, len): (usize, usize, usize)) {
        self.arenas[arena].vacate(offset..offset + len);
        self.used -= len;
    }

    fn resize(&mut self, address: usize, len: usize) -> Result<usize> {
        let block @ (index, offset, old_len) = self.find(address)?;
        let arena = &mut self.arenas[index];
        if len <= self.size - (self.used - old_len) && arena.ranges.resize(offset, len).is_some() {
            arena.occupy(offset + old_len..offset + len, false);
            arena.vacate(offset + len..offset + old_len);
            self.used = self.used - old_len + len;
            return Ok(address);
        }
        let moved = self.take(Request { for_signals: index == 1, ..Request::of(len) }, old_len)?;
        // SAFETY: both blocks are ours, and a block that shrinks never moves.
        unsafe { copy::bytes(moved as *mut u8, address as *const u8, old_len, Flow::Local) };
        self.give_back(block);
        Ok(moved)
    }
}

/// The heap. Its calls are collective over all ranks, and have the same outcome on all.
pub struct Heap {
    world: &'static Team,
    memory: &'static Memory,
    state: Mutex<State>,
}

impl Heap {
    pub(crate) fn new(world: &'static Team, memory: &'static Memory) -> Self {
        Self { world, memory, state: Mutex::new(State::new(memory, world.me())) }
    }

    fn state(&self) -> MutexGuard<'_, State> {
        lock(&self.state)
    }

    /// A barrier that fails, on all ranks, unless they give the same `word`. `work` is done during it.
    /// Returns the least rider.
    fn agree(&self, call: Call, word: u64, work: impl FnOnce(), difference: impl Fn(u64) -> String) -> Result<u8> {
        let words = self.world.strict_exchange_during(call, word, work)?;
        (0..self.world.size()).try_fold(u8::MAX, |least, rank| match words(rank) {
            theirs if (theirs ^ word).is_multiple_of(1 << RIDER_SHIFT) => Ok(least.min((theirs >> RIDER_SHIFT) as u8)),
            theirs => Err(error!(Mismatch, "{RANK} {rank} {}", difference(theirs % (1 << RIDER_SHIFT)))),
        })
    }

    fn agree_on_request(&self, request: Request, rider: u8, work: impl FnOnce()) -> Result<u8> {
        self.agree(Call::Allocate, u64::from(rider) << RIDER_SHIFT | request.word(), work, |theirs| {
            match theirs as usize >> 8 {
                len if len == request.len => "asks for another alignment, hint or type".into(),
                len => format!("asks for {len} bytes, and this one for {}", request.len),
            }
        })
    }

    fn agree_on_block(&self, (arena, offset, _): (usize, usize, usize), work: impl FnOnce()) -> Result<()> {
        self.agree(Call::Free, (offset | arena) as u64, work, |_| "names a different block".into()).map(drop)
    }

    /// Returns a block's address once every rank has the block ready.
    #[inline]
    pub fn allocate(&self, request: Request) -> Result<usize> {
        self.allocate_with_rider(request, 0).map(|(address, _)| address)
    }

    /// The same, and saves a caller a meeting of its own: each rank brings a number below 4, and gets the least.
    pub fn allocate_with_rider(&self, request: Request, rider: u8) -> Result<(usize, u8)> {
        let mut state = self.state();
        // Peers may write the block as soon as this rank arrives, so only one that needs no clearing can be taken later.
        let mut address = if request.zeroed { state.take(request, 0) } else { Ok(0) };
        let take = || {
            if !request.zeroed {
                address = state.take(request, 0);
            }
        };
        match self.agree_on_request(request, rider, take) {
            Ok(least) => Ok((address?, least)),
            Err(disagreement) => {
                if let Ok(block) = address.and_then(|address| state.find(address)) {
                    state.give_back(block);
                }
                Err(disagreement)
            }
        }
    }

    /// Frees a block once every rank has stopped using it. After an error the job must end.
    ///
    /// # Safety
    /// Nothing may use the block afterwards.
    pub unsafe fn free(&self, address: usize) -> Result<()> {
        let mut state = self.state();
        let block = state.find(address)?;
        self.agree_on_block(block, || state.unlist(block))?;
        state.vacate(block);
        Ok(())
    }

    /// Frees a block with no barrier. All ranks must do so at the same point in their series of calls.
    ///
    /// # Safety
    /// Every rank must have stopped using the block.
    pub unsafe fn release(&self, address: usize) -> Result<()> {
        let mut state = self.state();
        state.find(address).map(|block| state.give_back(block))
    }

    /// Changes a block's length and returns its address, which may be new. On failure the block stays as it was.
    ///
    /// # Safety
    /// After success nothing may use the old address.
    pub unsafe fn resize(&self, address: usize, len: usize) -> Result<usize> {
        let mut state = self.state();
        self.agree_on_block(state.find(address)?, || ())?;
        let resized = state.resize(address, len);
        self.agree_on_request(Request::of(len), 0, || ()).and(resized)
    }

    /// Frees every block, and closes their pages so that a late access faults and does not read zeros.
    ///
    /// # Safety
    /// No rank may use any block afterwards.
    pub(crate) unsafe fn close(&self) -> Result<()> {
        let old = std::mem::replace(&mut *self.state(), State::new(self.memory, self.world.me()));
        old.arenas.iter().try_for_each(|arena| {
            // SAFETY: the caller promises that no rank uses any block.
            unsafe {
                mapping::discard(arena.start, arena.frames.extent());
                mapping::set_open(arena.start, arena.segment.stride, false).cannot("close the heap")
            }
        })
    }

    pub(crate) fn open(&self) -> Result<()> {
        // SAFETY: these are our own ranges, and opening them breaks nothing.
        let open = |arena: &Arena| unsafe { mapping::set_open(arena.start, arena.segment.stride, true) };
        self.state().arenas.iter().try_for_each(open).cannot("open the heap")
    }
}
