//! Names for shared addresses that mean the same on every rank.

use super::{Kind, Mapped, routes};
use crate::Result;
use crate::error::Context;
use crate::job::{Job, Key};
use crate::os::mapping::{Mapping, page_size};

/// A segment, and an offset in it. Never zero.
#[derive(Clone, Copy)]
pub struct Place(pub u64);

impl Place {
    /// The most that a place takes of its word.
    pub const BITS: u32 = 48;
    const OFFSET_BITS: u32 = Self::BITS - 3;

    /// That of this rank's `len` bytes at `address`, if the other ranks have them mapped. `len` must not be zero.
    #[inline]
    pub fn of(address: usize, len: usize) -> Option<Self> {
        let (kind, offset) =
            Kind::ALL.into_iter().find_map(|kind| Some((kind, routes::offset_in(kind, address, len)?)))?;
        (offset >> Self::OFFSET_BITS == 0).then_some(Self((kind as u64 + 1) << Self::OFFSET_BITS | offset as u64))
    }

    /// The same, if every rank has such a place.
    #[inline]
    pub fn of_symmetric(address: usize, len: usize) -> Option<Self> {
        Self::of(address, len).filter(|place| place.0 >> Self::OFFSET_BITS != Kind::Own as u64 + 1)
    }

    fn split(self) -> Option<(Kind, usize)> {
        let kind = *Kind::ALL.get(((self.0 >> Self::OFFSET_BITS) as usize).checked_sub(1)?)?;
        Some((kind, (self.0 % (1 << Self::OFFSET_BITS)) as usize))
    }

    /// Where this process finds `len` bytes of it on `rank`. Only a symmetric place is found.
    #[inline]
    pub fn on(self, rank: usize, len: usize) -> Option<Mapped> {
        self.split().and_then(|(kind, offset)| routes::locate(routes::start(kind) + offset, len, rank))
    }

    /// The same for a place that another rank has checked. That rank may have a new block a moment before this one.
    pub fn trusted_on(self, rank: usize) -> *mut u8 {
        let (kind, offset) = self.split().expect("it comes from `Place::of`");
        (routes::start_on(kind, rank) + offset) as *mut u8
    }
}

/// A peer's shared memory, which is mapped here for as long as this value lasts.
pub struct View {
    /// Where.
    pub address: usize,
    _mapping: Option<Mapping>,
}

impl View {
    /// Finds the `len` bytes at `place` on `peer`, which vouches for them and may be a guest.
    pub fn of(job: &Job, peer: u32, place: Place, len: usize) -> Result<Self> {
        let peer = peer as usize;
        if !job.is_guest(peer) {
            return Ok(Self { address: place.trusted_on(peer).addr(), _mapping: None });
        }
        let (kind, offset) = place.split().expect("it comes from `Place::of`");
        let segment = match kind {
            Kind::Heap => Key::HeapOffset,
            Kind::Statics => Key::StaticsOffset,
            Kind::Signals => Key::SignalsOffset,
            Kind::Own => Key::OwnHeapOffset,
        };
        let offset = job.get(peer, segment) + offset;
        let lead = offset % page_size();
        let mapping = job.with_board_of(peer, |board| {
            Mapping::shared(board.file(), offset - lead, lead + len.max(1)).cannot("map another job's memory")
        })?;
        Ok(Self { address: mapping.start() + lead, _mapping: Some(mapping) })
    }
}
