//! Finds the places of a range of packed bytes.

use super::pattern::{Pattern, Shape};
use super::table::{Run, Table};
use std::ops::Range;

/// Where the bytes of consecutive elements lie.
pub struct Layout {
    size: usize,
    extent: isize,
    /// As many elements as a buffer can have.
    stream: Pattern,
}

/// Is told of places in packed order. Whole tables come at once, so that it can use a loop that suits them.
pub(super) trait Visitor {
    fn run(&mut self, run: Run);

    /// A range of the packed bytes of a table at `base`.
    fn table(&mut self, base: isize, table: &Table, range: Range<usize>) {
        table.runs(range).for_each(|run| self.run(run.shifted(base)));
    }

    /// All of `count` tables, `stride` apart.
    fn rows(&mut self, base: isize, table: &Table, count: usize, stride: isize) {
        (0..count).for_each(|row| self.table(nth(base, stride, row), table, 0..table.size));
    }
}

#[inline(always)]
pub(super) fn nth(base: isize, stride: isize, index: usize) -> isize {
    base.wrapping_add(stride.wrapping_mul(index as isize))
}

impl Layout {
    /// Elements that start `extent` bytes apart.
    pub fn new(element: &Pattern, extent: isize) -> Self {
        Self { size: element.size, extent, stream: element.repeated(usize::MAX / element.size.max(1), extent) }
    }

    /// The packed bytes of one element.
    pub fn size(&self) -> usize {
        self.size
    }

    /// From the start of one element to the next.
    pub fn extent(&self) -> isize {
        self.extent
    }

    /// Calls `visit` with the offset and length of each longest run among the `len` packed bytes from `offset` on,
    /// in packed order.
    pub fn for_each_run(&self, offset: usize, len: usize, visit: impl FnMut(isize, usize)) {
        struct Joiner<F>(Run, F);

        impl<F: FnMut(isize, usize)> Joiner<F> {
            fn restart(&mut self, next: Run) {
                let done = std::mem::replace(&mut self.0, next);
                if done.len > 0 {
                    self.1(done.offset, done.len);
                }
            }
        }

        impl<F: FnMut(isize, usize)> Visitor for Joiner<F> {
            fn run(&mut self, run: Run) {
                if !self.0.absorb(run) {
                    self.restart(run);
                }
            }
        }

        const EMPTY: Run = Run { offset: 0, len: 0 };
        let mut joiner = Joiner(EMPTY, visit);
        self.walk(offset, len, &mut joiner);
        joiner.restart(EMPTY);
    }

    #[inline(always)]
    pub(super) fn walk(&self, mut skip: usize, mut left: usize, visitor: &mut impl Visitor) {
        // Patterns that have parts still to visit, each with its base and the index of the next part.
        let mut unfinished = Vec::new();
        let (mut pattern, mut base, mut index) = (&self.stream, self.stream.offset, 0);
        while left > 0 {
            let len = left.min(pattern.size - skip);
            let (part, part_base, parts) = match pattern.shape {
                Shape::Run | Shape::Rows { .. } => {
                    visit_leaf(&pattern.shape, base, skip, len, visitor);
                    (skip, left) = (0, left - len);
                    let Some(next) = unfinished.pop() else { return };
                    (pattern, base, index) = next;
                    continue;
                }
                Shape::Repeat { count, stride, ref inner } => {
                    if skip > 0 {
                        (index, skip) = (skip / inner.size, skip % inner.size);
                    }
                    (&**inner, nth(base, stride, index), count)
                }
                Shape::List(ref list) => {
                    if skip > 0 {
                        index = list.0.partition_point(|&(start, _)| start <= skip) - 1;
                        skip -= list.0[index].0;
                    }
                    (&list.0[index].1, base, list.0.len())
                }
            };
            if index + 1 < parts && left > part.size - skip {
                unfinished.push((pattern, base, index + 1));
            }
            (pattern, base, index) = (part, part_base.wrapping_add(part.offset), 0);
        }
    }
}

#[inline(always)]
fn visit_leaf(shape: &Shape, mut base: isize, skip: usize, mut len: usize, visitor: &mut impl Visitor) {
    let Shape::Rows { stride, ref table, .. } = *shape else {
        return visitor.run(Run { offset: base.wrapping_add_unsigned(skip), len });
    };
    if skip > 0 {
        let (row, within) = (skip / table.size, skip % table.size);
        base = nth(base, stride, row);
        if within > 0 {
            let head = len.min(table.size - within);
            visitor.table(base, table, within..within + head);
            (base, len) = (base.wrapping_add(stride), len - head);
        }
    }
    let (rows, tail) = (len / table.size, len % table.size);
    visitor.rows(base, table, rows, stride);
    if tail > 0 {
        visitor.table(nth(base, stride, rows), table, 0..tail);
    }
}
