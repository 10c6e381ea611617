//! Finding a place in a member's memory, and copying to and from it.

use super::memory::Region;
use super::{Member, Window};
use crate::copy::{self, Flow};
use crate::datatype::Buffer;
use crate::memory::Place;
use crate::rma::{End, SHARED, Transfer, job_with_helper};
use crate::{RANK, Result};
use std::ops::Range;
use std::sync::Arc;

/// The packed bytes that are handled at a time. It is whole cache lines, and whole pairs of 6, 12 and 20 bytes.
pub const PART: usize = 60 << 10;

/// Elements in a member's memory, all of which lie in the window.
pub struct Spot<'a> {
    pub(super) window: &'a Window,
    pub(super) member: usize,
    /// In this process if `is_mapped`, and otherwise in the member's.
    pub(super) buffer: Buffer,
    pub(super) is_mapped: bool,
    /// That of the buffer's start, if the member can help to copy.
    pub(super) place: Option<Place>,
    /// Keeps attached memory mapped.
    pub(super) _keeper: Option<Arc<Region>>,
}

/// Whether a copy is so long that a [`Spot`] is faster at it.
#[inline(always)]
pub fn is_long(len: usize) -> bool {
    len >= SHARED
}

/// Cuts `len` bytes into parts, each an offset and a length.
pub fn parts(len: usize) -> impl Iterator<Item = (usize, usize)> {
    (0..len).step_by(PART).map(move |offset| (offset, PART.min(len - offset)))
}

/// Room for one of the parts of `len` bytes.
pub fn room(len: usize) -> Vec<u8> {
    Vec::with_capacity(len.min(PART))
}

impl Window {
    /// Our address for the `len` bytes at `displacement` in `member`'s memory. `None` if [`Window::locate`] has more to
    /// do, or an error to report.
    #[inline(always)]
    pub fn direct(&self, member: usize, displacement: i64, len: usize) -> Option<*mut u8> {
        let Member { region, unit, .. } = self.members.get(member)?;
        let offset = displacement.checked_mul(*unit)? as usize;
        (len <= region.mapped_len.checked_sub(offset)?).then(|| (region.local + offset) as *mut u8)
    }

    /// Copies `len` bytes to an address from [`Window::direct`].
    ///
    /// # Safety
    /// As for [`copy::bytes`].
    #[inline(always)]
    pub unsafe fn put(&self, to: *mut u8, from: *const u8, len: usize) {
        // SAFETY: as the caller promises.
        unsafe { copy::bytes(to, from, len, Flow::Out) };
        self.note_stores();
    }

    /// Finds elements in `member`'s memory. The start of `shape`, and the bytes in `reach`, which must take in all of
    /// it and not be empty, count from `displacement`.
    pub fn locate(&self, member: usize, displacement: i64, shape: Buffer, reach: Range<i128>) -> Result<Spot<'_>> {
        let Member { region, unit, .. } = &self.members[member];
        let origin = i128::from(displacement) * i128::from(*unit);
        let bytes = origin + reach.start..origin + reach.end;
        let shape = Buffer { start: shape.start.wrapping_add(origin as usize), ..shape };
        if self.is_dynamic() {
            return self.locate_attached(member, shape, bytes);
        }
        if bytes.start < 0 || bytes.end > region.len as i128 {
            let (Range { start, end }, len) = (bytes, region.len);
            return Err(error!(Address, "bytes {start} to {end} are not all among the {len} that {RANK} {member} has"));
        }
        Ok(self.spot(member, region, shape))
    }

    /// The start of `shape` counts from that of `region`.
    pub(super) fn spot(&self, member: usize, region: &Region, shape: Buffer) -> Spot<'_> {
        let is_mapped = region.is_mapped();
        let place = region.place.map(|place| Place(place.0.wrapping_add(shape.start.addr() as u64)));
        let start = shape.start.wrapping_add(if is_mapped { region.local } else { region.remote });
        Spot { window: self, member, buffer: Buffer { start, ..shape }, is_mapped, place, _keeper: None }
    }
}

impl Spot<'_> {
    /// Our address for all of it, if that is dense.
    pub(super) fn dense(&self) -> Option<*mut u8> {
        (self.is_mapped && self.buffer.layout.is_none()).then_some(self.buffer.start)
    }

    /// Moves a range of its packed bytes to or from the dense bytes at `own`.
    pub(super) unsafe fn exchange(&self, (offset, len): (usize, usize), own: *mut u8, is_outward: bool) -> Result<()> {
        let Self { window, buffer, .. } = self;
        // SAFETY: the buffer lies in the window, and the caller vouches for the rest.
        unsafe {
            match (self.is_mapped, is_outward) {
                (true, true) => buffer.write(offset, own, len, Flow::Out),
                (true, false) => buffer.read(offset, own, len, Flow::In),
                (false, _) => window.cross(&window.members[self.member], buffer, (offset, len), own, is_outward)?,
            }
        }
        Ok(())
    }

    /// Makes a long copy, with the help of the member if that is waiting. False if it is still to do.
    unsafe fn share(&self, own: *mut u8, len: usize, is_outward: bool) -> bool {
        let peer = self.window.members[self.member].peer;
        let is_apt = is_long(len) && self.dense().is_some();
        self.place.filter(|_| is_apt).zip(job_with_helper(peer as usize)).is_some_and(|(place, job)| {
            // SAFETY: as the caller promises.
            unsafe { Transfer { own, other: End::Mapped(place), rank: peer as usize, len, is_outward }.share(job) }
        })
    }

    unsafe fn transfer(&self, own: &Buffer, len: usize, is_outward: bool) -> Result<()> {
        // SAFETY: the caller vouches for `len` bytes of both ends, and each part fits the room.
        unsafe {
            match (&own.layout, self.dense()) {
                (None, _) if self.share(own.start, len, is_outward) => {}
                (None, _) => self.exchange((0, len), own.start, is_outward)?,
                (_, Some(address)) if is_outward => own.read(0, address, len, Flow::Out),
                (_, Some(address)) => own.write(0, address, len, Flow::In),
                (_, None) => {
                    let mut room = room(len);
                    for part @ (offset, len) in parts(len) {
                        if is_outward {
                            own.read(offset, room.as_mut_ptr(), len, Flow::Local);
                        }
                        self.exchange(part, room.as_mut_ptr(), is_outward)?;
                        if !is_outward {
                            own.write(offset, room.as_ptr(), len, Flow::Local);
                        }
                    }
                }
            }
        }
        Ok(())
    }

    /// Copies all of `from` here.
    ///
    /// # Safety
    /// It must be valid, and no longer than this.
    pub unsafe fn put(&self, from: &Buffer) -> Result<()> {
        // SAFETY: as the caller promises.
        let result = unsafe { self.transfer(from, from.len, true) };
        self.window.note_stores();
        result
    }

    /// Copies all of this to `to`.
    ///
    /// # Safety
    /// That must be valid, and no shorter than this.
    pub unsafe fn get(&self, to: &Buffer) -> Result<()> {
        // SAFETY: as the caller promises.
        unsafe { self.transfer(to, self.buffer.len, false) }
    }
}
