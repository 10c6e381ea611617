//! Scattered elements of a slice.

use crate::engine::datatype::{Buffer, Layout, Pattern};
use crate::engine::{Error, error};
use crate::{Pod, Result, Stride};
use std::marker::PhantomData;
use std::ops::Range;
use std::sync::Arc;

/// Some elements of a slice, in the order in which they travel. Making one takes time, so keep it for reuse.
///
/// The two ends of a message need not select alike. A slice that is too short for its selection is an
/// [`ErrorKind::Address`](crate::ErrorKind::Address).
///
/// ```
/// use rushmem::{Selection, Stride};
///
/// rushmem::run(2, |job| {
///     if job.rank() == 0 {
///         let column = Selection::strided(Stride { start: 1, step: 3, block: 1 }, 2)?;
///         job.send_selected(1, 0, &[11, 12, 13, 21, 22, 23], &column)?;
///     } else {
///         assert_eq!(job.receive_vec::<i32>(0, 0)?.0, [12, 22]);
///     }
///     Ok(())
/// })?;
/// # rushmem::Result::Ok(())
/// ```
#[derive(Clone)]
pub struct Selection<T> {
    /// The bytes that are selected, and those that a slice must have.
    len: usize,
    reach: usize,
    /// With no layout, the bytes are adjacent from `offset` on.
    offset: usize,
    layout: Option<Arc<Layout>>,
    element: PhantomData<T>,
}

/// Within this limit, no size or offset of a pattern overflows.
fn bytes_of<T>(elements: Option<usize>) -> Result<usize> {
    let bytes = elements.and_then(|elements| elements.checked_mul(size_of::<T>()));
    bytes.filter(|&bytes| bytes <= isize::MAX as usize).ok_or_else(too_long)
}

fn too_long() -> Error {
    error!(Argument, "the selection is longer than any slice")
}

impl<T: Pod> Selection<T> {
    fn of(pattern: &Pattern, reach: usize) -> Self {
        let offset = pattern.dense_offset();
        let layout = offset.is_none().then(|| Arc::new(Layout::new(pattern, reach as isize)));
        Self { len: pattern.size(), reach, offset: offset.unwrap_or(0) as usize, layout, element: PhantomData }
    }

    /// The first `count` blocks of `stride`, which must not overlap.
    pub fn strided(Stride { start, step, block }: Stride, count: usize) -> Result<Self> {
        if step < block {
            return Err(error!(Argument, "blocks of {block} elements that are {step} apart overlap"));
        }
        let Some(last) = count.checked_sub(1) else { return Self::ranges([]) };
        let reach = bytes_of::<T>(last.checked_mul(step).and_then(|span| span.checked_add(start)?.checked_add(block)))?;
        let [start, step, block] = [start, step, block].map(|elements| elements.wrapping_mul(size_of::<T>()));
        Ok(Self::of(&Pattern::run(block).repeated(count, step as isize).shifted(start as isize), reach))
    }

    /// These ranges of indices, in this order. An element that is named twice is sent twice, and receives either value.
    pub fn ranges(ranges: impl IntoIterator<Item = Range<usize>>) -> Result<Self> {
        let ranges: Vec<_> = ranges.into_iter().filter(|range| !range.is_empty()).collect();
        bytes_of::<T>(ranges.iter().try_fold(0, |sum, range| range.len().checked_add(sum)))?;
        let reach = bytes_of::<T>(ranges.iter().map(|range| range.end).max().or(Some(0)))?;
        let run = |range: Range<usize>| {
            Pattern::run(range.len() * size_of::<T>()).shifted((range.start * size_of::<T>()) as isize)
        };
        Ok(Self::of(&Pattern::list(ranges.into_iter().map(run)), reach))
    }

    /// The selected part of a whole slice.
    pub(super) fn within(&self, whole: Buffer) -> Result<Buffer> {
        if whole.len < self.reach {
            let [needed, len] = [self.reach, whole.len].map(|bytes| bytes / size_of::<T>());
            return Err(error!(Address, "the selection needs a slice of {needed} elements, but this has {len}"));
        }
        Ok(Buffer { start: whole.start.wrapping_add(self.offset), len: self.len, layout: self.layout.clone() })
    }
}
