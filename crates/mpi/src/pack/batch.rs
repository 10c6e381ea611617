//! Takes a buffer a part at a time, so that packing and converting it need little memory.

use crate::Result;
use crate::abi::NamedDatatype;
use crate::datatype::{Definition, ScalarSize};
use crate::engine::copy::Flow;
use crate::engine::datatype::Buffer;
use std::ops::Range;
use std::slice;

/// Bounds the memory of a batch of mixed scalars.
const MOST_RUNS: usize = 32 << 10;

/// Equal scalars in a row.
pub struct Run {
    pub scalar: NamedDatatype,
    count: usize,
    stored_size: usize,
}

impl Run {
    pub fn native_len(&self) -> usize {
        self.count * self.scalar.class().size()
    }

    pub fn stored_len(&self) -> usize {
        self.count * self.stored_size
    }
}

/// Consecutive scalars of a buffer, which is stored in a representation with other sizes.
#[derive(Default)]
pub struct Batch {
    pub runs: Vec<Run>,
    /// Their numbers.
    pub scalars: Range<usize>,
    /// Their place among the packed bytes.
    pub native: Range<usize>,
    /// The same in the other representation.
    pub stored: Range<usize>,
}

impl Batch {
    /// Divides `count` elements into batches of about `limit` stored bytes, until `visit` fails.
    pub fn for_each(
        datatype: &Definition,
        count: usize,
        size_of: ScalarSize,
        limit: usize,
        mut visit: impl FnMut(&mut Self) -> Result<()>,
    ) -> Result<()> {
        let (mut batch, mut result) = (Self::default(), Ok(()));
        let mut add = |scalar, mut left: usize| {
            let stored_size = size_of(scalar)?;
            while left > 0 {
                let count = left.min((limit - batch.stored.len()).div_ceil(stored_size));
                batch.push(Run { scalar, count, stored_size });
                left -= count;
                if batch.stored.len() >= limit || batch.runs.len() == MOST_RUNS {
                    let ends = [batch.scalars.end, batch.native.end, batch.stored.end];
                    visit(&mut batch)?;
                    batch.restart(ends);
                }
            }
            Ok(())
        };
        datatype.for_each_scalar_run(count, |scalar, scalars| {
            if result.is_ok() {
                result = add(scalar, scalars);
            }
        });
        result.and_then(|()| if batch.runs.is_empty() { Ok(()) } else { visit(&mut batch) })
    }

    fn push(&mut self, run: Run) {
        self.scalars.end += run.count;
        self.native.end += run.native_len();
        self.stored.end += run.stored_len();
        self.runs.push(run);
    }

    fn restart(&mut self, starts: [usize; 3]) {
        self.runs.clear();
        [self.scalars, self.native, self.stored] = starts.map(|start| start..start);
    }

    /// Keeps the scalars that lie wholly in the first `len` stored bytes.
    pub fn truncate(&mut self, mut len: usize) {
        let runs = std::mem::take(&mut self.runs);
        self.restart([self.scalars.start, self.native.start, self.stored.start]);
        for run in runs {
            let count = run.count.min(len / run.stored_size);
            len = len.saturating_sub(run.stored_len());
            self.push(Run { count, ..run });
        }
    }
}

/// Shows a range of any buffer's packed bytes as a slice. A dense buffer is not copied.
#[derive(Default)]
pub struct Staging(Vec<u8>);

impl Staging {
    /// Memory whose contents mean nothing.
    pub fn room(&mut self, len: usize) -> &mut [u8] {
        self.0.resize(len.max(self.0.len()), 0);
        &mut self.0[..len]
    }

    /// # Safety
    /// The range must lie in the buffer, which must be readable while the slice is used.
    pub unsafe fn outgoing(&mut self, buffer: &Buffer, range: Range<usize>) -> &[u8] {
        if buffer.layout.is_none() && !range.is_empty() {
            // SAFETY: as the caller promises.
            return unsafe { slice::from_raw_parts(buffer.start.add(range.start), range.len()) };
        }
        let room = self.room(range.len());
        // SAFETY: as the caller promises.
        unsafe { buffer.read(range.start, room.as_mut_ptr(), room.len(), Flow::Local) };
        room
    }

    /// `fill` returns how many bytes it has stored, and so does this.
    ///
    /// # Safety
    /// The range must lie in the buffer, which must be writable.
    pub unsafe fn incoming(
        &mut self,
        buffer: &Buffer,
        range: Range<usize>,
        fill: impl FnOnce(&mut [u8]) -> Result<usize>,
    ) -> Result<usize> {
        if buffer.layout.is_none() && !range.is_empty() {
            // SAFETY: as the caller promises.
            return fill(unsafe { slice::from_raw_parts_mut(buffer.start.add(range.start), range.len()) });
        }
        let room = self.room(range.len());
        // SAFETY: as the caller promises.
        fill(room).inspect(|&len| unsafe { buffer.write(range.start, room.as_ptr(), len, Flow::Local) })
    }
}
