//! Tracks which parts of a heap hold data, so that freed pages go back and fresh ones need no clearing.

use std::collections::VecDeque;
use std::ops::Range;

/// The unit in which memory is given back.
pub const FRAME: usize = crate::os::mapping::HUGE_PAGE;

#[derive(Clone, Copy, Default)]
struct Frame {
    /// Bytes that blocks occupy.
    used: u32,
    /// Whether it may hold anything but zeros.
    dirty: bool,
    /// Whether it has gone back to the system since it was last occupied.
    discarded: bool,
}

pub struct Frames {
    frames: Vec<Frame>,
    /// Dirty frames that no block occupies, oldest first. A few are kept, so that a loop which allocates and
    /// frees does not fault its pages in each time.
    idle: VecDeque<usize>,
    most_idle: usize,
    /// `most_idle` grows up to this, by one for each frame that is needed again after it went back.
    ceiling: usize,
}

/// Each frame that `bytes` touches, with the part that lies in it.
fn parts(bytes: Range<usize>) -> impl Iterator<Item = (usize, Range<usize>)> {
    let frames = if bytes.is_empty() { 0..0 } else { bytes.start / FRAME..bytes.end.div_ceil(FRAME) };
    frames.map(move |index| (index, bytes.start.max(index * FRAME)..bytes.end.min((index + 1) * FRAME)))
}

impl Frames {
    /// `idle_bytes` is how much is kept at first, and at most.
    pub fn new(idle_bytes: [usize; 2]) -> Self {
        let [most_idle, ceiling] = idle_bytes.map(|bytes| bytes / FRAME);
        Self { frames: Vec::new(), idle: VecDeque::new(), most_idle, ceiling }
    }

    /// Calls `prepare` on each part of `bytes`, and tells it whether the part may be dirty.
    pub fn occupy(&mut self, bytes: Range<usize>, mut prepare: impl FnMut(Range<usize>, bool)) {
        self.frames.resize(self.frames.len().max(bytes.end.div_ceil(FRAME)), Frame::default());
        for (index, part) in parts(bytes) {
            let frame = &mut self.frames[index];
            if frame.used == 0 && frame.dirty {
                self.idle.retain(|&idle| idle != index);
            }
            if std::mem::take(&mut frame.discarded) {
                self.most_idle = self.ceiling.min(self.most_idle + 1);
            }
            frame.used += part.len() as u32;
            prepare(part, std::mem::replace(&mut frame.dirty, true));
        }
    }

    /// Calls `discard` on each run of frames that is to go back. It returns whether that worked.
    pub fn vacate(&mut self, bytes: Range<usize>, mut discard: impl FnMut(Range<usize>) -> bool) {
        for (index, part) in parts(bytes) {
            self.frames[index].used -= part.len() as u32;
            if self.frames[index].used == 0 {
                self.idle.push_back(index);
            }
        }
        while self.idle.len() > self.most_idle {
            let (first, excess) = (self.idle[0], self.idle.len() - self.most_idle);
            let count = self.idle.iter().take(excess).zip(first..).take_while(|&(&idle, next)| idle == next).count();
            self.idle.drain(..count);
            let discarded = discard(first * FRAME..(first + count) * FRAME);
            self.frames[first..first + count].fill(Frame { used: 0, dirty: !discarded, discarded });
        }
    }

    /// The end of the last frame that was ever occupied.
    pub fn extent(&self) -> usize {
        self.frames.len() * FRAME
    }
}

#[cfg(test)]
mod tests {
    use super::*;

    fn dirt(frames: &mut Frames, bytes: Range<usize>) -> Vec<bool> {
        let mut dirt = Vec::new();
        frames.occupy(bytes, |_, dirty| dirt.push(dirty));
        dirt
    }

    fn discarded(frames: &mut Frames, bytes: Range<usize>) -> Vec<usize> {
        let mut gone = Vec::new();
        frames.vacate(bytes, |run| {
            gone.extend(run.start / FRAME..run.end / FRAME);
            true
        });
        gone
    }

    #[test]
    fn only_unoccupied_frames_past_the_reserve_go_back() {
        let mut frames = Frames::new([FRAME; 2]);
        assert_eq!(dirt(&mut frames, 0..64), [false]);
        assert_eq!(dirt(&mut frames, 64..4 * FRAME), [true, false, false, false]);
        assert_eq!(discarded(&mut frames, 64..4 * FRAME), [1, 2]);
        assert_eq!(dirt(&mut frames, 2 * FRAME..4 * FRAME), [false, true]);
        assert_eq!(discarded(&mut frames, 0..64), [], "the reused frame has left the reserve");
    }

    #[test]
    fn a_loop_stops_paying_for_its_pages_up_to_the_ceiling() {
        for (frames_used, expected) in [(4, [3, 0, 0]), (10, [9, 4, 4])] {
            let mut frames = Frames::new([FRAME, 6 * FRAME]);
            let discards = [(); 3].map(|()| {
                let mut discards = 0;
                frames.occupy(0..frames_used * FRAME, |_, _| ());
                frames.vacate(0..frames_used * FRAME, |run| {
                    discards += run.len() / FRAME;
                    true
                });
                discards
            });
            assert_eq!(discards, expected);
        }
    }
}
