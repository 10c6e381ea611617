//! The membership of a team.

use crate::{RANK, Result};

/// Evenly spaced ranks. The first is member 0.
#[derive(Clone, Copy, Debug, PartialEq, Eq, Hash)]
pub struct Group {
    start: usize,
    stride: isize,
    size: usize,
}

impl Group {
    /// Ranks `0..size`.
    #[inline]
    pub const fn all(size: usize) -> Self {
        Self { start: 0, stride: 1, size }
    }

    /// The number of members.
    #[inline]
    pub fn size(self) -> usize {
        self.size
    }

    /// A number that differs between groups, and is never zero.
    pub(super) fn word(self) -> u64 {
        (self.stride << 32) as u64 | (self.start << 16 | self.size) as u64
    }

    /// The rank of `member`, if there is such a member.
    #[inline]
    pub fn rank(self, member: usize) -> Option<usize> {
        (member < self.size).then(|| self.start.wrapping_add_signed(member as isize * self.stride))
    }

    /// Every member's rank.
    #[inline]
    pub fn ranks(self) -> impl Iterator<Item = usize> + Clone {
        (0..self.size).filter_map(move |member| self.rank(member))
    }

    /// Which member `rank` is, if any.
    pub fn member(self, rank: usize) -> Option<usize> {
        let member = ((rank as isize).wrapping_sub_unsigned(self.start) / self.stride) as usize;
        (self.rank(member) == Some(rank)).then_some(member)
    }

    /// `size` of the members, from `start` in steps of `stride`, which may be negative.
    pub fn subset(self, start: usize, stride: isize, size: usize) -> Result<Self> {
        let step = if size == 1 { 1 } else { stride };
        let subset = || {
            let last = start.checked_add_signed(step.checked_mul(size.checked_sub(1)?.try_into().ok()?)?)?;
            self.rank(last).filter(|_| step != 0)?;
            Some(Self { start: self.rank(start)?, stride: step * if size == 1 { 1 } else { self.stride }, size })
        };
        subset().ok_or_else(|| {
            let (start, size, last) = (start as isize, size as isize, self.size - 1);
            error!(Rank, "start {start}, stride {stride} and size {size} do not pick distinct {RANK}s from 0 to {last}")
        })
    }

    /// The row and the column that hold `member`, when the members fill rows of `width` in order.
    pub fn row_and_column(self, member: usize, width: usize) -> Result<[Self; 2]> {
        let width = Some(width.min(self.size)).filter(|&width| width > 0);
        let width = width.ok_or_else(|| error!(Argument, "a row must have at least one {RANK}"))?;
        let (row_start, column) = (member / width * width, member % width);
        let row = self.subset(row_start, 1, width.min(self.size - row_start))?;
        Ok([row, self.subset(column, width as isize, (self.size - column).div_ceil(width))?])
    }
}

#[cfg(test)]
mod tests {
    use super::*;
    use proptest::prelude::*;

    proptest! {
        #![proptest_config(proptest::test_runner::Config { cases: 4000, ..crate::seeded() })]

        #[test]
        fn nested_subsets_agree_with_lists(steps in prop::collection::vec((0..12usize, -3..4isize, 0..6usize), 1..4)) {
            let (mut group, mut list) = (Group::all(20), Vec::from_iter(0..20));
            for (start, stride, size) in steps {
                let picked = (0..size as isize).map(|index| list.get((start as isize + index * stride) as usize).copied());
                let picked = picked.collect::<Option<Vec<_>>>().filter(|_| size == 1 || size > 1 && stride != 0);
                let subset = group.subset(start, stride, size).ok();
                prop_assert_eq!(subset.map(|subset| subset.ranks().collect()), picked.clone());
                (group, list) = subset.zip(picked).unwrap_or((group, list));
                for rank in 0..22 {
                    prop_assert_eq!(group.member(rank), list.iter().position(|&member| member == rank));
                }
            }
        }
    }
}
