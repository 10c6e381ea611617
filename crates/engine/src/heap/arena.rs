//! The blocks in a segment, and the pages under them.

use crate::alloc::{FRAME, Frames, Ranges};
use crate::memory::{self, Kind, Segment};
use crate::os::mapping;
use std::ops::Range;

/// The most freed memory that a segment keeps for reuse: at first, and once the program has kept asking for it again.
const MOST_IDLE: [usize; 2] = [32 << 20, 256 << 20];

/// This rank's part of one segment.
pub struct Arena {
    kind: Kind,
    pub start: usize,
    pub segment: Segment,
    pub ranges: Ranges,
    pub frames: Frames,
}

impl Arena {
    pub fn new(kind: Kind, segment: Segment, rank: usize, heap_size: usize) -> Self {
        let (ranges, frames) =
            (Ranges::new(segment.stride), Frames::new(MOST_IDLE.map(|most| most.min(FRAME.max(heap_size / 16)))));
        let start = segment.start(rank);
        memory::set_extent(kind, start..start);
        Self { kind, start, segment, ranges, frames }
    }

    pub fn occupy(&mut self, bytes: Range<usize>, zeroed: bool) {
        let (start, dumped) = (self.start, self.frames.extent());
        self.frames.occupy(bytes, |part, dirty| {
            if zeroed && dirty {
                // SAFETY: the part belongs to a block that nobody has been given yet.
                unsafe { ((start + part.start) as *mut u8).write_bytes(0, part.len()) };
            }
        });
        if self.frames.extent() > dumped {
            mapping::dump(start, self.frames.extent(), true);
        }
        memory::set_extent(self.kind, start..start + self.ranges.top());
    }

    pub fn vacate(&mut self, bytes: Range<usize>) {
        memory::set_extent(self.kind, self.start..self.start + self.ranges.top());
        // SAFETY: no block lies in a frame that is to go back.
        self.frames.vacate(bytes, |run| unsafe { mapping::discard(self.start + run.start, run.len()) });
    }
}
