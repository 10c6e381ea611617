//! The tree that says where an element's bytes lie, and the rules that keep it simple.

use super::Course;
use super::table::{FEW, Run, Table};
use std::mem::take;
use std::sync::Arc;

/// Where some bytes lie, in the order in which they are packed. It is cheap to clone, and its memory grows with
/// its description, not with its size.
///
/// The builders panic if a size passes `usize::MAX`.
#[derive(Clone, Default)]
pub struct Pattern {
    /// What the shape's offsets count from.
    pub(super) offset: isize,
    pub(super) size: usize,
    pub(super) shape: Shape,
}

#[derive(Clone, Default)]
pub(super) enum Shape {
    /// The only shape that may be empty.
    #[default]
    Run,
    /// Evenly spaced copies of a table.
    Rows {
        count: usize,
        stride: isize,
        table: Arc<Table>,
    },
    /// At least two evenly spaced copies of something that has many runs.
    Repeat {
        count: usize,
        stride: isize,
        inner: Arc<Pattern>,
    },
    List(Arc<List>),
}

/// At least two patterns, each with its start among the packed bytes, and the course of all.
pub(super) struct List(pub Vec<(usize, Pattern)>, pub Course);

impl Drop for List {
    /// Lists can nest to any depth, so they are taken apart without recursion.
    fn drop(&mut self) {
        let mut pending = take(&mut self.0);
        while let Some((_, pattern)) = pending.pop() {
            match pattern.shape {
                Shape::Repeat { inner, .. } => pending.extend(Arc::into_inner(inner).map(|inner| (0, inner))),
                Shape::List(list) => {
                    pending.extend(Arc::into_inner(list).iter_mut().flat_map(|list| take(&mut list.0)))
                }
                Shape::Run | Shape::Rows { .. } => {}
            }
        }
    }
}

impl Pattern {
    /// `len` adjacent bytes at offset zero.
    pub const fn run(len: usize) -> Self {
        Self { offset: 0, size: len, shape: Shape::Run }
    }

    /// The number of bytes.
    pub fn size(&self) -> usize {
        self.size
    }

    /// The offset of the first byte, if all the others follow it directly.
    pub fn dense_offset(&self) -> Option<isize> {
        matches!(self.shape, Shape::Run).then_some(self.offset)
    }

    /// The same pattern, `by` bytes further on.
    pub fn shifted(self, by: isize) -> Self {
        Self { offset: self.offset.wrapping_add(by), ..self }
    }

    /// `count` copies, each `stride` bytes after the one before.
    pub fn repeated(&self, count: usize, stride: isize) -> Self {
        let size = self.size.checked_mul(count).expect("the size overflows");
        if size == 0 {
            return Self::default();
        }
        let continues = |copies: usize, step: isize| step.wrapping_mul(copies as isize) == stride;
        let shape = match self.shape {
            _ if count == 1 => self.shape.clone(),
            Shape::Run if continues(self.size, 1) => Shape::Run,
            Shape::Rows { count: rows, stride: step, ref table } if rows == 1 || continues(rows, step) => {
                Shape::Rows { count: rows * count, stride: if rows == 1 { stride } else { step }, table: table.clone() }
            }
            Shape::Repeat { count: copies, stride: step, ref inner } if continues(copies, step) => {
                Shape::Repeat { count: copies * count, stride: step, inner: inner.clone() }
            }
            _ => {
                let (inner, mut runs) = (Self { offset: 0, ..self.clone() }, Vec::new());
                if inner.spell_out(&mut runs) {
                    Shape::Rows { count, stride, table: Arc::new(Table::new(&runs)) }
                } else {
                    Shape::Repeat { count, stride, inner: Arc::new(inner) }
                }
            }
        };
        Self { offset: self.offset, size, shape }
    }

    /// One pattern after another.
    pub fn list(parts: impl IntoIterator<Item = Self>) -> Self {
        let (mut entries, mut runs, mut size) = (Vec::new(), Vec::new(), 0usize);
        let end_runs = |entries: &mut Vec<_>, runs: Vec<Run>, end: usize| {
            entries.extend(Self::of_runs(&runs).map(|pattern| (end - pattern.size, pattern)));
        };
        for part in parts.into_iter().filter(|part| part.size > 0) {
            let start = size;
            size = size.checked_add(part.size).expect("the size overflows");
            if !part.spell_out(&mut runs) {
                end_runs(&mut entries, take(&mut runs), start);
                entries.push((start, part));
            }
        }
        end_runs(&mut entries, runs, size);
        match entries.iter().filter_map(|(_, part)| part.course()).reduce(Course::then) {
            Some(course) if entries.len() > 1 => {
                Self { offset: 0, size, shape: Shape::List(Arc::new(List(entries, course))) }
            }
            _ => entries.pop().unwrap_or_default().1,
        }
    }

    fn of_runs(runs: &[Run]) -> Option<Self> {
        let (first, second) = (runs.first()?, runs.get(1));
        let stride = second.map_or(0, |second| second.offset.wrapping_sub(first.offset));
        if runs.windows(2).all(|pair| pair[1].len == first.len && pair[0].shifted(stride).offset == pair[1].offset) {
            return Some(Self::run(first.len).repeated(runs.len(), stride).shifted(first.offset));
        }
        let table = Arc::new(Table::new(runs));
        Some(Self { offset: 0, size: table.size, shape: Shape::Rows { count: 1, stride: 0, table } })
    }

    /// Adds the pattern's runs to `runs` if they are few, and says whether they were.
    fn spell_out(&self, runs: &mut Vec<Run>) -> bool {
        let mut add = |run: Run| {
            let run = run.shifted(self.offset);
            if !runs.last_mut().is_some_and(|last| last.absorb(run)) {
                runs.push(run);
            }
        };
        match self.shape {
            Shape::Run => add(Run { offset: 0, len: self.size }),
            Shape::Rows { count, stride, ref table } if count * table.run_count() <= FEW => {
                for row in 0..count as isize {
                    table.runs(0..table.size).for_each(|run| add(run.shifted(stride.wrapping_mul(row))));
                }
            }
            _ => return false,
        }
        true
    }
}
