//! All of a datatype that those built on it, and calls that outlast its handle, need.

use super::map::Map;
use super::recipe::Recipe;
use super::signature::Signature;
use crate::Result;
use crate::abi::{Handle, IntegerPlace};
use crate::engine::datatype::{Buffer, Layout};
use std::ops::Range;
use std::sync::{Arc, OnceLock};

/// No program has data at a lower address.
const FIRST_PAGE: u64 = 4096;

pub struct Definition {
    pub(super) map: Map,
    pub(super) signature: Signature,
    pub(super) recipe: Recipe,
    /// The handle of a predefined datatype.
    permanent: OnceLock<Handle>,
    /// The map's, at hand for the calls that have displacements.
    extent: i64,
    /// Set by committing.
    layout: OnceLock<Arc<Layout>>,
}

/// Whether an address is `MPI_BOTTOM`, or `MPI_IN_PLACE` of either ABI.
#[inline(always)]
pub(super) fn is_special(start: *const u8) -> bool {
    (-1..=1).contains(&(start as isize))
}

impl Definition {
    /// `map` has been checked.
    pub(super) fn new(map: Map, signature: Signature, recipe: Recipe) -> Self {
        Self { extent: map.extent(), map, signature, recipe, permanent: OnceLock::new(), layout: OnceLock::new() }
    }

    /// Makes it a predefined datatype.
    pub(super) fn make_permanent(&self, handle: Handle) {
        self.permanent.get_or_init(|| handle);
    }

    pub fn permanent(&self) -> Option<Handle> {
        self.permanent.get().copied()
    }

    /// The packed bytes of one element.
    #[inline]
    pub fn size(&self) -> usize {
        self.map.pattern.size()
    }

    /// From the start of one element to the next.
    #[inline]
    pub fn extent(&self) -> i64 {
        self.extent
    }

    pub fn bounds(&self) -> Range<i64> {
        self.map.bounds()
    }

    /// The bounds of the data alone.
    pub fn true_bounds(&self) -> Range<i64> {
        self.map.true_bounds()
    }

    pub fn alignment(&self) -> usize {
        self.map.alignment()
    }

    /// Whether an array of elements is the same as its packed form.
    pub fn is_plain(&self) -> bool {
        self.map.pattern.dense_offset() == Some(0) && self.extent == self.size() as i64
    }

    pub(super) fn commit(&self) {
        self.layout.get_or_init(|| Arc::new(Layout::new(&self.map.pattern, self.extent as isize)));
    }

    pub(super) fn is_committed(&self) -> bool {
        self.layout.get().is_some()
    }

    /// Fails if the datatype, which goes with the argument called `name`, is not committed.
    pub fn layout(&self, name: &str) -> Result<&Arc<Layout>> {
        self.layout.get().ok_or_else(|| error!(ERR_TYPE, "the datatype of {name} has not been committed"))
    }

    pub(super) fn quick_counts(&self) -> u64 {
        if self.is_plain() && self.is_committed() { i64::MAX as u64 / self.size().max(1) as u64 } else { 0 }
    }

    /// The packed bytes of `count` elements, which go with the argument called `name`.
    pub fn packed_size(&self, count: i64, name: &str) -> Result<usize> {
        if count < 0 {
            return Err(error!(ERR_COUNT, "the count of {name} is negative: {count}"));
        }
        let size = self.extent.checked_mul((count - 1).max(0)).and(count.checked_mul(self.size() as i64));
        size.map(|size| size as usize).ok_or_else(|| {
            let (size, extent) = (self.size(), self.extent);
            error!(ERR_COUNT, "the count of {name} is too large: {count} elements of size {size} and extent {extent}")
        })
    }

    #[inline(never)]
    pub(super) fn checked_buffer(&self, start: *mut u8, count: i64, name: &str) -> Result<Buffer> {
        let (len, layout) = (self.packed_size(count, name)?, self.layout(name)?);
        if len == 0 {
            return Ok(Buffer::dense(start, 0));
        }
        if is_special(start) {
            if !start.is_null() {
                return Err(error!(ERR_BUFFER, "{name} cannot be MPI_IN_PLACE"));
            }
            if (self.true_bounds().start as u64) < FIRST_PAGE {
                return Err(error!(ERR_BUFFER, "{name} is a null pointer"));
            }
        }
        Ok(match self.map.pattern.dense_offset() {
            Some(offset) if count == 1 || self.extent == self.size() as i64 => {
                Buffer::dense(start.wrapping_offset(offset), len)
            }
            _ => Buffer { start, len, layout: Some(layout.clone()) },
        })
    }
}

/// Stores a lower bound and an extent.
pub fn report(bounds: Range<i64>, lower: IntegerPlace, extent: IntegerPlace) {
    lower.set(bounds.start);
    extent.set(bounds.end - bounds.start);
}
