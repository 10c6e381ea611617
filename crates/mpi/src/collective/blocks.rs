//! The ways in which a collective's arguments describe a block of memory for each rank.

use crate::abi::{Handle, Handles, IN_PLACE, Integers};
use crate::engine::datatype::Buffer;
use crate::{Result, datatype};

#[derive(Clone, Copy)]
pub enum Shape {
    /// The same block for every rank.
    One(i64, Handle),
    /// Blocks of one count, one after another.
    Even(i64, Handle),
    /// Counts, and displacements in elements.
    Varied(Integers, Integers, Handle),
    /// Counts, displacements in bytes, and datatypes.
    Typed(Integers, Integers, Handles),
}

/// One side of a collective. Nothing is looked at before it is asked for, since much is significant only at a root.
#[derive(Clone, Copy)]
pub struct Blocks {
    pub start: *const u8,
    pub shape: Shape,
    /// The names of the buffer's argument and of the datatype's.
    names: [&'static str; 2],
}

#[inline(always)]
pub fn sent(start: *const u8, shape: Shape) -> Blocks {
    Blocks { start, shape, names: ["sendbuf", "sendtype"] }
}

#[inline(always)]
pub fn received(start: *const u8, shape: Shape) -> Blocks {
    Blocks { start, shape, names: ["recvbuf", "recvtype"] }
}

impl Blocks {
    #[inline(always)]
    pub fn is_in_place(self) -> bool {
        IN_PLACE.is_at(self.start)
    }

    /// Whether all ranks give one count, which must then be the same for all.
    pub fn is_even(self) -> bool {
        matches!(self.shape, Shape::Even(..))
    }

    #[inline(always)]
    fn elements(self, count: i64, datatype: Handle) -> Result<Buffer> {
        datatype::argument(datatype, self.names[1])?.buffer(self.start, count, self.names[0])
    }

    /// The block for the rank `index`.
    #[inline(always)]
    pub fn block(self, index: usize) -> Result<Buffer> {
        let at = |integers: Integers| integers.check(1).map(|integers| integers.at(index).get());
        let extent = |datatype| datatype::argument(datatype, self.names[1]).map(|datatype| datatype.extent());
        let (count, datatype, offset) = match self.shape {
            Shape::One(count, datatype) => return self.elements(count, datatype),
            Shape::Even(count, datatype) => {
                (count, datatype, extent(datatype)?.wrapping_mul(count).wrapping_mul(index as i64))
            }
            Shape::Varied(counts, offsets, datatype) => {
                (at(counts)?, datatype, extent(datatype)?.wrapping_mul(at(offsets)?))
            }
            // Programs leave the datatypes of empty blocks null.
            Shape::Typed(counts, ..) if at(counts)? == 0 => return Ok(super::nothing()),
            Shape::Typed(counts, offsets, datatypes) => {
                (at(counts)?, datatypes.check(1)?.at(index).get(), at(offsets)?)
            }
        };
        // An offset must not hide a special address, unless it is an address itself.
        let is_special = self.is_in_place() || self.start.is_null() && (0..4096).contains(&offset);
        let start = if is_special { self.start } else { self.start.wrapping_offset(offset as isize) };
        Self { start, ..self }.elements(count, datatype)
    }

    pub fn all(self, ranks: usize) -> Result<Vec<Buffer>> {
        (0..ranks).map(|index| self.block(index)).collect()
    }

    /// If they are even, all as one buffer, and the length of each.
    #[inline(always)]
    pub fn joined(self, ranks: usize) -> Result<Option<(Buffer, usize)>> {
        let Shape::Even(count, datatype) = self.shape else { return Ok(None) };
        let len = self.elements(count, datatype)?.len;
        Ok(Some((self.elements(count.saturating_mul(ranks as i64), datatype)?, len)))
    }
}
