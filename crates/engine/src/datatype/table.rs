//! A flat list of runs, with the forms of it that copy fastest.

use super::Course;
use std::ops::Range;

/// The most runs that are worth spelling out in place of a pattern, or copying column by column.
pub const FEW: usize = 16;
/// The longest block that moves in one instruction.
pub const WIDEST_MOVE: usize = 16;
/// A longer run is not worth cutting into single moves.
const SHORT: usize = 64;
/// How many grains a run may make on average. It bounds their memory.
const GRAINS_PER_RUN: usize = 4;

/// Adjacent bytes.
#[derive(Clone, Copy)]
pub struct Run {
    pub offset: isize,
    pub len: usize,
}

impl Run {
    pub fn end(self) -> isize {
        self.offset.wrapping_add_unsigned(self.len)
    }

    pub fn part(self, range: Range<usize>) -> Self {
        Self { offset: self.offset.wrapping_add_unsigned(range.start), len: range.len() }
    }

    pub fn shifted(self, by: isize) -> Self {
        Self { offset: self.offset.wrapping_add(by), len: self.len }
    }

    /// Takes in `next` if that starts where this ends.
    pub fn absorb(&mut self, next: Self) -> bool {
        let adjacent = self.end() == next.offset;
        self.len += if adjacent { next.len } else { 0 };
        adjacent
    }

    /// The run as pieces of one move each, if it is short.
    fn moves(self) -> impl Iterator<Item = Self> {
        let mut done = 0;
        std::iter::from_fn(move || {
            let left = self.len - done;
            let len = if left > SHORT { left } else { WIDEST_MOVE.min(1 << left.checked_ilog2()?) };
            done += len;
            Some(self.part(done - len..done))
        })
    }
}

/// At least one run, none of them empty.
pub struct Table {
    pub size: usize,
    offsets: Box<[isize]>,
    /// Where each run starts among the packed bytes, and then `size`.
    starts: Box<[usize]>,
    /// The same bytes in pieces that each make one strided copy over many rows. Empty if the runs are many.
    pub columns: Box<[Run]>,
    /// The offsets of the same bytes in pieces of `grain`, which copy with no branch. Empty if too many.
    pub grains: Box<[isize]>,
    /// A power of two, up to [`WIDEST_MOVE`].
    pub grain: usize,
    pub course: Course,
}

impl Table {
    pub fn new(runs: &[Run]) -> Self {
        let mut size = 0;
        let ends = runs.iter().map(|run| {
            size += run.len;
            size
        });
        let starts = [0].into_iter().chain(ends).collect();
        let grain = 1 << runs.iter().fold(WIDEST_MOVE, |bits, run| bits | run.len).trailing_zeros();
        let columns = if runs.len() <= FEW { runs } else { &[] }.iter().flat_map(|run| run.moves()).collect();
        let grains = if size / grain <= GRAINS_PER_RUN * runs.len() { runs } else { &[] }
            .iter()
            .flat_map(|run| (0..run.len).step_by(grain).map(|at| run.offset.wrapping_add_unsigned(at)))
            .collect();
        let course = runs.iter().copied().map(Course::of).reduce(Course::then).expect("there is a run");
        Self { size, offsets: runs.iter().map(|run| run.offset).collect(), starts, columns, grains, grain, course }
    }

    pub fn run_count(&self) -> usize {
        self.offsets.len()
    }

    /// The runs that hold a range of the packed bytes, cut to it.
    #[inline(always)]
    pub fn runs(&self, range: Range<usize>) -> impl Iterator<Item = Run> {
        let first = if range.start == 0 { 0 } else { self.starts.partition_point(|&start| start <= range.start) - 1 };
        self.offsets[first..].iter().zip(self.starts[first..].windows(2)).map_while(move |(&offset, bounds)| {
            let (start, end) = (bounds[0].max(range.start), bounds[1].min(range.end));
            (start < end).then(|| Run { offset: offset.wrapping_add_unsigned(start - bounds[0]), len: end - start })
        })
    }
}
