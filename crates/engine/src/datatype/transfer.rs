//! The loops that pack and unpack.

use super::table::{Run, Table, WIDEST_MOVE};
use super::walk::{Layout, Visitor, nth};
use crate::copy::{self, Flow, Strided};
use std::ops::Range;

/// The bytes that rows may span when they are copied column by column, so that only the first column misses
/// the nearest cache.
const TILE: usize = 4 << 10;
/// Fewer rows do not repay the start of a strided copy for each column.
const FEWEST_ROWS: usize = 8;

impl Layout {
    /// See [`super::Buffer::read`].
    #[inline(never)]
    pub(super) unsafe fn pack(&self, start: *mut u8, offset: usize, to: *mut u8, len: usize, flow: Flow) {
        self.walk(offset, len, &mut Transfer::<true> { start, packed: to, flow });
    }

    /// See [`super::Buffer::write`].
    #[inline(never)]
    pub(super) unsafe fn unpack(&self, start: *mut u8, offset: usize, from: *const u8, len: usize, flow: Flow) {
        self.walk(offset, len, &mut Transfer::<false> { start, packed: from.cast_mut(), flow });
    }
}

/// Whoever makes one vouches for every place that it will be told of, and for as many bytes at `packed`.
struct Transfer<const PACKS: bool> {
    start: *mut u8,
    /// Advances as bytes are copied.
    packed: *mut u8,
    flow: Flow,
}

impl<const PACKS: bool> Transfer<PACKS> {
    /// The destination's value, then the source's.
    #[inline(always)]
    fn ends<T>(packed: T, scattered: T) -> (T, T) {
        if PACKS { (packed, scattered) } else { (scattered, packed) }
    }

    /// Copies one `T` at each offset.
    #[inline(always)]
    fn gather<T: Copy>(&mut self, base: isize, offsets: &[isize]) {
        let (start, mut packed) = (self.start.wrapping_offset(base), self.packed);
        for &offset in offsets {
            let (to, from) = Self::ends(packed, start.wrapping_offset(offset));
            // SAFETY: the maker vouches for both places, and `T` is an integer or an array of them.
            unsafe { copy::store(to.cast::<T>(), copy::load(from.cast::<T>())) };
            packed = packed.wrapping_add(size_of::<T>());
        }
        self.packed = packed;
    }

    fn columns(&mut self, base: isize, table: &Table, count: usize, stride: isize) {
        let (to_step, from_step) = Self::ends(table.size as isize, stride);
        let mut packed = self.packed;
        for column in &table.columns {
            let (to, from) = Self::ends(packed, self.start.wrapping_offset(base.wrapping_add(column.offset)));
            // SAFETY: the maker vouches for the rows, and the columns make up each row.
            unsafe { copy::strided(to, from, Strided { to_step, from_step, block: column.len, count }, self.flow) };
            packed = packed.wrapping_add(column.len);
        }
        self.packed = self.packed.wrapping_add(count * table.size);
    }
}

impl<const PACKS: bool> Visitor for Transfer<PACKS> {
    #[inline(always)]
    fn run(&mut self, run: Run) {
        let (to, from) = Self::ends(self.packed, self.start.wrapping_offset(run.offset));
        // SAFETY: the maker vouches for both places.
        unsafe { copy::bytes(to, from, run.len, self.flow) };
        self.packed = self.packed.wrapping_add(run.len);
    }

    fn table(&mut self, base: isize, table: &Table, range: Range<usize>) {
        if table.grains.is_empty() {
            return table.runs(range).for_each(|run| self.run(run.shifted(base)));
        }
        let shift = table.grain.trailing_zeros();
        let part = |range: Range<usize>| {
            let within = range.start & (table.grain - 1);
            Run { offset: table.grains[range.start >> shift], len: table.grain }.part(within..within + range.len())
        };
        let start = ((range.start + table.grain - 1) >> shift << shift).min(range.end);
        let end = (range.end >> shift << shift).max(start);
        if range.start < start {
            self.run(part(range.start..start).shifted(base));
        }
        let offsets = &table.grains[start >> shift..end >> shift];
        match table.grain {
            1 => self.gather::<u8>(base, offsets),
            2 => self.gather::<u16>(base, offsets),
            4 => self.gather::<u32>(base, offsets),
            8 => self.gather::<u64>(base, offsets),
            _ => self.gather::<[u8; WIDEST_MOVE]>(base, offsets),
        }
        if end < range.end {
            self.run(part(end..range.end).shifted(base));
        }
    }

    fn rows(&mut self, base: isize, table: &Table, count: usize, stride: isize) {
        match table.columns.len() {
            1 => self.columns(base, table, count, stride),
            2.. if count >= FEWEST_ROWS => {
                let tile = FEWEST_ROWS.max(TILE / table.size.max(stride.unsigned_abs()));
                for row in (0..count).step_by(tile) {
                    self.columns(nth(base, stride, row), table, tile.min(count - row), stride);
                }
            }
            _ => (0..count).for_each(|row| self.table(nth(base, stride, row), table, 0..table.size)),
        }
    }
}
