//! Whether a pattern's runs rise, found from its description alone.

use super::pattern::{Pattern, Shape};
use super::table::Run;

/// How runs follow each other, from the best case to the worst.
#[derive(Clone, Copy, Debug, PartialEq, Eq, PartialOrd, Ord)]
pub enum Order {
    /// Each starts where the one before has ended, or later.
    Rising,
    /// Some start within the one before.
    Overlapping,
    /// Some start before the one before.
    Falling,
}

/// A summary of at least one run.
#[derive(Clone, Copy)]
pub struct Course {
    /// How they follow each other.
    pub order: Order,
    /// How many they are. Some may be adjacent.
    pub runs: usize,
    first: isize,
    last: Run,
}

impl Course {
    pub(super) fn of(run: Run) -> Self {
        Self { order: Order::Rising, runs: 1, first: run.offset, last: run }
    }

    fn shifted(self, by: isize) -> Self {
        Self { first: self.first.wrapping_add(by), last: self.last.shifted(by), ..self }
    }

    pub(super) fn then(self, next: Self) -> Self {
        let step = match next.first.wrapping_sub(self.last.offset) {
            ..0 => Order::Falling,
            distance if (distance as usize) < self.last.len => Order::Overlapping,
            _ => Order::Rising,
        };
        Self { order: self.order.max(next.order).max(step), runs: self.runs + next.runs, last: next.last, ..self }
    }

    /// That of `count` copies, each `stride` bytes after the one before. `count` must not be zero.
    pub fn repeated(self, count: usize, stride: isize) -> Self {
        let order = if count > 1 { self.then(self.shifted(stride)).order } else { self.order };
        let last = self.last.shifted(stride.wrapping_mul(count as isize - 1));
        Self { order, runs: self.runs * count, last, ..self }
    }
}

impl Pattern {
    /// `None` if it is empty. Takes constant time: tables and lists keep theirs, and each repetition doubles the size.
    pub fn course(&self) -> Option<Course> {
        let course = match &self.shape {
            Shape::Run => (self.size > 0).then(|| Course::of(Run { offset: 0, len: self.size }))?,
            Shape::Rows { count, stride, table } => table.course.repeated(*count, *stride),
            Shape::Repeat { count, stride, inner } => inner.course()?.repeated(*count, *stride),
            Shape::List(list) => list.1,
        };
        Some(course.shifted(self.offset))
    }
}
