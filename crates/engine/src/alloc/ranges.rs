//! A best-fit allocator of offsets.

use std::collections::{BTreeMap, BTreeSet};

/// Blocks start on cache lines of their own, so that two flags never slow each other down.
pub const GRANULE: usize = 64;

pub struct Ranges {
    limit: usize,
    /// The end of the last block. No hole touches it, nor another hole.
    top: usize,
    /// Each block's length as it was asked for, by offset.
    blocks: BTreeMap<usize, usize>,
    holes: BTreeMap<usize, usize>,
    holes_by_len: BTreeSet<(usize, usize)>,
}

fn padded(len: usize) -> Option<usize> {
    len.max(1).checked_next_multiple_of(GRANULE)
}

impl Ranges {
    pub fn new(limit: usize) -> Self {
        Self { limit, top: 0, blocks: BTreeMap::new(), holes: BTreeMap::new(), holes_by_len: BTreeSet::new() }
    }

    pub fn top(&self) -> usize {
        self.top
    }

    pub fn len_of(&self, block: usize) -> Option<usize> {
        self.blocks.get(&block).copied()
    }

    /// `align` must be a power of two.
    pub fn take(&mut self, len: usize, align: usize) -> Option<usize> {
        let room = padded(len)?;
        let aligned = |offset: usize| Some(offset.checked_add(align - 1)? & !(align - 1));
        // The smallest hole that is long enough may be badly placed. One with room for any padding never is.
        let fitting = |least: usize| {
            let &(hole_len, hole) = self.holes_by_len.range((least, 0)..).next()?;
            (aligned(hole)?.checked_add(room)? <= hole + hole_len).then_some(hole)
        };
        let from = fitting(room).or_else(|| fitting(room.checked_add(align)?)).unwrap_or(self.top);
        let block = aligned(from)?;
        self.carve(from, block, block.checked_add(room)?)?;
        self.blocks.insert(block, len);
        Some(block)
    }

    /// Returns the length that `block` had, or `None` if it is not a block.
    pub fn give_back(&mut self, block: usize) -> Option<usize> {
        let len = self.blocks.remove(&block)?;
        self.vacate(block, block + padded(len)?);
        Some(len)
    }

    /// Changes a block's length if that needs no move.
    pub fn resize(&mut self, block: usize, len: usize) -> Option<()> {
        let (old_end, end) = (block + padded(self.len_of(block)?)?, block.checked_add(padded(len)?)?);
        if end < old_end {
            self.vacate(end, old_end);
        } else if end > old_end {
            self.carve(old_end, old_end, end)?;
        }
        self.blocks.insert(block, len).map(drop)
    }

    /// Takes `start..end` out of the free space that begins at `from`, if there is such space.
    fn carve(&mut self, from: usize, start: usize, end: usize) -> Option<()> {
        if from == self.top {
            self.top = Some(end).filter(|&end| end <= self.limit)?;
        } else {
            let hole_end = Some(from + self.holes.get(&from)?).filter(|&hole_end| end <= hole_end)?;
            self.remove_hole(from);
            self.add_hole(end, hole_end);
        }
        self.add_hole(from, start);
        Some(())
    }

    fn vacate(&mut self, mut start: usize, mut end: usize) {
        if let Some((&before, _)) = self.holes.range(..start).next_back().filter(|&(hole, len)| hole + len == start) {
            self.remove_hole(before);
            start = before;
        }
        if end == self.top {
            self.top = start;
        } else {
            end += self.remove_hole(end);
            self.add_hole(start, end);
        }
    }

    fn add_hole(&mut self, start: usize, end: usize) {
        if start < end {
            self.holes.insert(start, end - start);
            self.holes_by_len.insert((end - start, start));
        }
    }

    fn remove_hole(&mut self, start: usize) -> usize {
        self.holes.remove(&start).inspect(|&len| _ = self.holes_by_len.remove(&(len, start))).unwrap_or(0)
    }
}

#[cfg(test)]
mod tests {
    use super::*;
    use proptest::prelude::*;

    const LIMIT: usize = 1 << 16;

    proptest! {
        #![proptest_config(crate::seeded())]

        #[test]
        fn blocks_never_overlap_and_all_space_comes_back(
            steps in prop::collection::vec((0..4, 0..5000usize, 0..13u32, any::<prop::sample::Index>()), 0..200)
        ) {
            let (mut ranges, mut model) = (Ranges::new(LIMIT), Vec::<(usize, usize)>::new());
            for (action, len, shift, pick) in steps {
                if action < 2 || model.is_empty() {
                    let fits_on_top = ranges.top().next_multiple_of(1 << shift) + len + GRANULE <= LIMIT;
                    let block = ranges.take(len, 1 << shift);
                    prop_assert!(block.map_or(!fits_on_top, |block| block % GRANULE.max(1 << shift) == 0));
                    model.extend(block.map(|block| (block, len)));
                } else if action == 2 {
                    let (block, len) = model.swap_remove(pick.index(model.len()));
                    prop_assert_eq!((ranges.give_back(block), ranges.give_back(block)), (Some(len), None));
                } else {
                    let index = pick.index(model.len());
                    let next = model.get(index + 1).map_or(LIMIT, |next| next.0);
                    prop_assert_eq!(ranges.resize(model[index].0, len).is_some(), model[index].0 + len <= next);
                    model[index].1 = ranges.len_of(model[index].0).unwrap();
                }
                model.sort();
                prop_assert!(model.windows(2).all(|pair| pair[0].0 + pair[0].1.max(1) <= pair[1].0));
                prop_assert_eq!(ranges.top(), model.last().map_or(0, |&(block, len)| block + padded(len).unwrap()));
            }
            model.iter().for_each(|&(block, _)| _ = ranges.give_back(block));
            prop_assert_eq!(ranges.take(LIMIT, 1), Some(0));
        }
    }

    #[test]
    fn sizes_that_overflow_are_refused() {
        let mut ranges = Ranges::new(LIMIT);
        ranges.take(1, 1);
        assert_eq!((ranges.take(usize::MAX, 1), ranges.take(usize::MAX - 70, 1)), (None, None));
        assert_eq!((ranges.take(1, 1 << 63), ranges.resize(0, usize::MAX)), (None, None));
    }
}
