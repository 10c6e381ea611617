//! The two ends of one direction between a pair of ranks.
//!
//! A channel is opened by its first message, so memory and polling follow the pairs that talk. A slot's mark is the
//! length of an inline message, or else [`PACKET`] plus that of the piece which comes with a packet.

use super::Label;
use super::packet::{INLINE, PIECE, Packet};
use crate::Result;
use crate::copy::{self, Flow, LINE};
use crate::datatype::Buffer;
use crate::error::Context;
use crate::job::{Board, Interest, Job, Key};
use crate::os::mapping::{self, Mapping};
use crate::sync::lane::{Reader, Receipt, Slot, Writer};
use crate::sync::{Doorbell, LANE_BYTES, LANE_SLOTS};
use crossbeam_utils::CachePadded;
use std::cell::UnsafeCell;
use std::sync::atomic::{AtomicU32, AtomicU64, AtomicUsize, Ordering::*};

/// A mark from here on is that of a packet.
const PACKET: usize = 1 << 8;

/// The sender writes this.
#[repr(C)]
struct Notice {
    /// The next in the receiver's stack of callers.
    next_caller: AtomicUsize,
    /// The sender's name.
    sender: [AtomicU64; 2],
    /// How many of the sender's threads are waiting for a send on this channel.
    attendants: AtomicU32,
}

#[repr(C, align(65536))]
struct Channel {
    receipt: Receipt,
    notice: CachePadded<Notice>,
    slots: [Slot; LANE_SLOTS],
    ring: UnsafeCell<[u8; LANE_BYTES + PIECE]>,
}

// SAFETY: the lane says who may touch which part of the ring, and the rest is atomics.
unsafe impl Sync for Channel {}

impl Channel {
    /// The reference is good while the mapping is.
    fn map(board: &Board, offset: usize) -> Result<(&'static Self, Mapping)> {
        let mapping = Mapping::shared_aligned(board.file(), offset, size_of::<Self>(), 0, align_of::<Self>());
        let mapping = mapping.cannot("map a channel for messages")?;
        // SAFETY: it is valid with any contents, and each end keeps the two together.
        Ok((unsafe { &*(mapping.start() as *const Self) }, mapping))
    }

    #[inline(always)]
    fn ring_at(&self, offset: usize) -> *mut u8 {
        self.ring.get().cast::<u8>().wrapping_add(offset)
    }
}

#[inline(always)]
fn body(slot: &Slot) -> *mut u8 {
    slot.body.as_ptr().cast_mut().cast()
}

/// Sets aside room in the job's file for this rank's channels.
pub fn reserve(job: &Job) -> Result<()> {
    job.board.reserve(job.ranks() * size_of::<Channel>()).map(|offset| job.put(Key::ChannelsOffset, offset))
}

/// The sender's end.
pub struct Outlet {
    channel: &'static Channel,
    writer: Writer,
    bell: &'static Doorbell,
    _mapping: Mapping,
}

impl Outlet {
    pub fn open(job: &'static Job, to: usize) -> Result<Self> {
        // A channel is in the file of its receiver's job.
        let map = |board: &Board, offset| Channel::map(board, offset).map(|mapped| (offset, mapped));
        let (offset, (channel, _mapping)) = match job.is_guest(to) {
            true => job.with_board_of(to, |board| map(board, board.reserve(size_of::<Channel>())?)),
            false => map(&job.board, job.get(job.rank(), Key::ChannelsOffset) + to * size_of::<Channel>()),
        }?;
        channel.notice.sender.iter().zip(job.name(job.rank())).for_each(|(place, word)| place.store(word, Relaxed));
        // Release: CALL
        let _ = job.slot(to).callers.fetch_update(Release, Relaxed, |top| {
            channel.notice.next_caller.store(top, Relaxed);
            Some(offset)
        });
        Ok(Self { channel, writer: Writer::default(), bell: job.bell(to), _mapping })
    }

    /// Whether the receiver holds as much unmatched data from us as it will.
    #[inline(always)]
    pub fn is_congested(&mut self) -> bool {
        self.writer.is_congested(&self.channel.receipt)
    }

    /// Whether a packet with a piece of `len` bytes can be sent now.
    #[inline(always)]
    pub fn has_room(&mut self, len: usize) -> bool {
        self.writer.has_room(&self.channel.receipt, len.next_multiple_of(LINE))
    }

    /// Changes with everything that is sent.
    pub fn mileage(&self) -> u32 {
        self.writer.mileage()
    }

    /// Where the next packet's piece goes.
    #[inline(always)]
    pub fn piece(&self) -> *mut u8 {
        self.channel.ring_at(self.writer.offset())
    }

    #[inline(always)]
    fn publish(&mut self, label: Label, mark: usize, piece: usize, fill: impl FnOnce(*mut u8)) {
        let slot = &self.channel.slots[self.writer.slot()];
        fill(body(slot));
        slot.route.store(label.route, Relaxed);
        slot.tag.store(label.tag, Relaxed);
        self.writer.publish(slot, mark as u16, piece.next_multiple_of(LINE));
        self.bell.ring(Interest::Protocol);
        // Near enough to save a burst its misses, and far enough that the receiver is not looking at it.
        copy::prefetch_to_write((&raw const self.channel.slots[(self.writer.slot() + 4) % LANE_SLOTS]).addr());
    }

    /// There must be room.
    ///
    /// # Safety
    /// The buffer must be readable, and at most [`INLINE`] long.
    #[inline(always)]
    pub unsafe fn send_inline(&mut self, label: Label, buffer: &Buffer) {
        // SAFETY: as the caller promises.
        self.publish(label, buffer.len, 0, |body| unsafe { buffer.read(0, body, buffer.len, Flow::Out) });
    }

    /// There must be room, and the `piece` must have been written.
    #[inline(always)]
    pub fn send(&mut self, label: Label, packet: Packet, piece: usize) {
        // SAFETY: a packet fits a body, and the receiver does not look at that before the stamp.
        self.publish(label, PACKET + piece, piece, |body| unsafe { body.cast::<Packet>().write(packet) });
    }

    /// Tells the receiver that a thread starts, or stops, to wait for a send to it.
    pub fn attend(&self, starts: bool) {
        let attendants = &self.channel.notice.attendants;
        attendants.store(attendants.load(Relaxed).wrapping_add_signed(if starts { 1 } else { -1 }), Relaxed);
    }
}

/// What a slot holds.
pub struct Item {
    pub label: Label,
    /// `None` for an inline message.
    pub packet: Option<&'static Packet>,
    /// The inline message, or the packet's piece.
    pub data: *const u8,
    pub len: usize,
}

/// The receiver's end.
pub struct Inlet {
    channel: &'static Channel,
    reader: Reader,
    bell: &'static Doorbell,
    mapping: Mapping,
}

impl Inlet {
    /// Whether [`Inlet::accept`] would find any.
    #[inline(always)]
    pub fn has_callers(job: &Job) -> bool {
        job.board.slots()[job.rank()].callers.load(Relaxed) != 0
    }

    /// Hands over the channels that ranks have opened to this one since the last call.
    pub fn accept(job: &'static Job, mut keep: impl FnMut(usize, Self)) -> Result<()> {
        let mut caller = job.board.slots()[job.rank()].callers.swap(0, Acquire); // Acquire: CALL
        while caller != 0 {
            let (channel, mapping) = Channel::map(&job.board, caller)?;
            caller = channel.notice.next_caller.load(Relaxed);
            let from = job.meet(channel.notice.sender.each_ref().map(|word| word.load(Relaxed)))? as usize;
            keep(from, Self { channel, reader: Reader::default(), bell: job.bell(from), mapping });
        }
        Ok(())
    }

    /// Gives back the memory of a channel whose sender has exited.
    pub fn discard(self) {
        // SAFETY: both ends have finished with it.
        unsafe { mapping::discard(self.mapping.start(), size_of::<Channel>()) };
    }

    /// The next item, which stays valid until it is released.
    #[inline(always)]
    pub fn peek(&self) -> Option<Item> {
        let slot = &self.channel.slots[self.reader.slot()];
        // If a piece comes, its first lines then travel at the same time as the slot, and not after it.
        (0..2).for_each(|line| copy::prefetch(self.channel.ring_at(self.reader.offset() + line * LINE).addr()));
        let mark = usize::from(self.reader.poll(slot)?);
        let label = Label { route: slot.route.load(Relaxed), tag: slot.tag.load(Relaxed) };
        Some(match mark.checked_sub(PACKET) {
            None => Item { label, packet: None, data: body(slot), len: mark.min(INLINE) },
            Some(piece) => Item {
                label,
                // SAFETY: the sender has put a packet there, and leaves it alone until the release.
                packet: Some(unsafe { &*body(slot).cast() }),
                data: self.channel.ring_at(self.reader.offset()),
                len: piece.min(PIECE),
            },
        })
    }

    #[inline(always)]
    pub fn release(&mut self, item: &Item) {
        self.reader.release(&self.channel.receipt, item.packet.map_or(0, |_| item.len.next_multiple_of(LINE)));
        // The sender may be asleep until there is room. It then has at least a ring of pieces or of slots under way.
        if item.len > INLINE || self.reader.slot().is_multiple_of(LANE_SLOTS / 8) {
            self.bell.ring(Interest::Protocol);
        }
    }

    pub fn set_congested(&self, is_congested: bool) {
        self.channel.receipt.is_congested.store(is_congested, Relaxed);
    }

    /// Whether the sender is waiting for a send on this channel, and so will answer at once.
    pub fn is_attended(&self) -> bool {
        self.channel.notice.attendants.load(Relaxed) > 0
    }
}
