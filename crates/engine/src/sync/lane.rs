//! A queue from one rank to another: a ring of cache lines, and beside it a ring of bytes for what a line cannot hold.
//!
//! Neither end makes a read-modify-write. The reader polls the line that will carry the data, and the writer looks
//! at the reader's [`Receipt`] only when it seems to be out of room.

use super::atomic::{AtomicBool, AtomicU32, AtomicU64, Ordering::*};
use super::{LANE_BYTES, LANE_SLOTS};

/// One cache line. Only the writer writes it.
#[derive(Default)]
#[repr(C, align(64))]
pub struct Slot {
    /// The slot's serial number in the high half, and the writer's mark in the low half.
    stamp: AtomicU32,
    pub tag: AtomicU32,
    pub route: AtomicU64,
    pub body: [AtomicU64; 6],
}

/// Only the reader writes it.
#[derive(Default)]
#[repr(C, align(128))]
pub struct Receipt {
    /// The reader's [`Position`].
    drained: AtomicU64,
    /// Asks the writer to hold data back.
    pub is_congested: AtomicBool,
}

/// How many slots and bytes have gone by. Both counts wrap.
#[derive(Clone, Copy, Default)]
struct Position {
    slots: u32,
    bytes: u32,
}

impl Position {
    #[inline(always)]
    fn slot(self) -> usize {
        self.slots as usize % LANE_SLOTS
    }

    #[inline(always)]
    fn offset(self) -> usize {
        self.bytes as usize % LANE_BYTES
    }

    #[inline(always)]
    fn after(self, bytes: usize) -> Self {
        Self { slots: self.slots.wrapping_add(1), bytes: self.bytes.wrapping_add(bytes as u32) }
    }
}

/// The writer's private state.
#[derive(Default)]
pub struct Writer {
    sent: Position,
    /// The receipt, when it was last read.
    drained: Position,
    was_congested: bool,
}

impl Writer {
    /// Whether there is a free slot, and `bytes` free at [`Writer::offset`]. Those may run past the end of the ring,
    /// into slack that the caller provides; only one run at a time does.
    #[inline(always)]
    pub fn has_room(&mut self, receipt: &Receipt, bytes: usize) -> bool {
        self.seems_free(bytes) || {
            self.refresh(receipt);
            self.seems_free(bytes)
        }
    }

    #[inline(always)]
    fn seems_free(&self, bytes: usize) -> bool {
        (self.sent.slots.wrapping_sub(self.drained.slots) as usize) < LANE_SLOTS
            && self.sent.bytes.wrapping_sub(self.drained.bytes) as usize + bytes <= LANE_BYTES
    }

    fn refresh(&mut self, receipt: &Receipt) {
        let word = receipt.drained.load(Acquire); // Acquire: DRAIN
        self.drained = Position { slots: word as u32, bytes: (word >> 32) as u32 };
        self.was_congested = receipt.is_congested.load(Relaxed);
    }

    /// The start of congestion is noticed within a lap, and its end at once.
    #[inline(always)]
    pub fn is_congested(&mut self, receipt: &Receipt) -> bool {
        self.was_congested && {
            self.refresh(receipt);
            self.was_congested
        }
    }

    /// Changes with each slot that is published.
    pub fn mileage(&self) -> u32 {
        self.sent.slots
    }

    /// The index of the next slot.
    #[inline(always)]
    pub fn slot(&self) -> usize {
        self.sent.slot()
    }

    /// Where the next bytes go.
    #[inline(always)]
    pub fn offset(&self) -> usize {
        self.sent.offset()
    }

    /// Hands over the next slot, and `bytes` with it.
    #[inline(always)]
    pub fn publish(&mut self, slot: &Slot, mark: u16, bytes: usize) {
        self.sent = self.sent.after(bytes);
        slot.stamp.store(self.sent.slots << 16 | u32::from(mark), Release); // Release: PUBLISH
    }
}

/// The reader's private state.
#[derive(Default)]
pub struct Reader(Position);

impl Reader {
    /// The index of the next slot.
    #[inline(always)]
    pub fn slot(&self) -> usize {
        self.0.slot()
    }

    /// Where its bytes are.
    #[inline(always)]
    pub fn offset(&self) -> usize {
        self.0.offset()
    }

    /// The next slot's mark, once it is published.
    #[inline(always)]
    pub fn poll(&self, slot: &Slot) -> Option<u16> {
        let stamp = slot.stamp.load(Acquire); // Acquire: PUBLISH
        ((stamp >> 16) as u16 == self.0.after(0).slots as u16).then_some(stamp as u16)
    }

    /// Gives back the next slot, and the `bytes` that came with it.
    #[inline(always)]
    pub fn release(&mut self, receipt: &Receipt, bytes: usize) {
        self.0 = self.0.after(bytes);
        receipt.drained.store(u64::from(self.0.bytes) << 32 | u64::from(self.0.slots), Release); // Release: DRAIN
    }
}
