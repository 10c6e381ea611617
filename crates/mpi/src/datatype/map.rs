//! Type maps: where the bytes lie, and the bounds. Whatever would overflow gives `None`.

use crate::engine::datatype::Pattern;
use std::ops::Range;

/// The least and the greatest of some displacements, either of which may be missing.
#[derive(Clone, Copy, Default)]
struct Limits {
    lower: Option<i64>,
    upper: Option<i64>,
}

impl Limits {
    fn new(lower: i64, upper: i64) -> Self {
        Self { lower: Some(lower), upper: Some(upper) }
    }

    fn moved(self, lower_by: i64, upper_by: i64) -> Option<Self> {
        let moved = |limit: Option<i64>, by| limit.map_or(Some(None), |limit| limit.checked_add(by).map(Some));
        Some(Self { lower: moved(self.lower, lower_by)?, upper: moved(self.upper, upper_by)? })
    }

    fn union(self, other: Self) -> Self {
        Self { lower: self.lower.into_iter().chain(other.lower).min(), upper: self.upper.max(other.upper) }
    }

    fn range(self) -> Range<i64> {
        self.lower.unwrap_or(0)..self.upper.unwrap_or(0)
    }
}

#[derive(Clone, Copy, Default)]
struct Bounds {
    data: Limits,
    /// The data, and the padding that ends each structure.
    padded: Limits,
    /// Those that a program set. They overrule the others in everything that is built on them.
    markers: Limits,
    alignment: usize,
}

impl Bounds {
    fn moved(self, lower_by: i64, upper_by: i64) -> Option<Self> {
        let [data, padded, markers] = [self.data, self.padded, self.markers].map(|it| it.moved(lower_by, upper_by));
        Some(Self { data: data?, padded: padded?, markers: markers?, ..self })
    }

    fn union(self, other: Self) -> Self {
        Self {
            data: self.data.union(other.data),
            padded: self.padded.union(other.padded),
            markers: self.markers.union(other.markers),
            alignment: self.alignment.max(other.alignment),
        }
    }
}

/// Its size is at most `i64::MAX`.
#[derive(Clone, Default)]
pub struct Map {
    pub pattern: Pattern,
    bounds: Bounds,
}

impl Map {
    pub fn scalar(size: usize, alignment: usize) -> Self {
        let data = Limits::new(0, size as i64);
        Self { pattern: Pattern::run(size), bounds: Bounds { data, padded: data, alignment, ..Bounds::default() } }
    }

    /// The same data, with only these markers.
    pub fn marked(&self, lower: Option<i64>, upper: Option<i64>) -> Self {
        Self { pattern: self.pattern.clone(), bounds: Bounds { markers: Limits { lower, upper }, ..self.bounds } }
    }

    pub fn resized(&self, lower: i64, extent: i64) -> Option<Self> {
        Some(self.marked(Some(lower), Some(lower.checked_add(extent)?)))
    }

    pub fn shifted(self, by: i64) -> Option<Self> {
        Some(Self { bounds: self.bounds.moved(by, by)?, pattern: self.pattern.shifted(by as isize) })
    }

    /// `count` is not negative.
    pub fn repeated(&self, count: i64, stride: i64) -> Option<Self> {
        if count == 0 {
            return Some(Self::default());
        }
        let last = stride.checked_mul(count - 1)?;
        count.checked_mul(self.pattern.size() as i64)?;
        let bounds = self.bounds.moved(last.min(0), last.max(0))?;
        Some(Self { pattern: self.pattern.repeated(count as usize, stride as isize), bounds })
    }

    /// `count` elements in a row.
    pub fn block(&self, count: i64) -> Option<Self> {
        self.repeated(count, self.extent())
    }

    pub fn list(parts: impl IntoIterator<Item = Option<Self>>) -> Option<Self> {
        let (mut bounds, mut size) = (Bounds::default(), Some(0i64));
        let pattern = Pattern::list(parts.into_iter().map_while(|part| {
            size = part.as_ref().and_then(|part| size?.checked_add(part.pattern.size() as i64));
            let part = size.and(part)?;
            bounds = bounds.union(part.bounds);
            Some(part.pattern)
        }));
        size.map(|_| Self { pattern, bounds })
    }

    /// Rounds the extent up to the alignment, as C does for a structure.
    pub fn padded(self) -> Option<Self> {
        let mut map = self.checked()?;
        let padding = map.extent().wrapping_neg().rem_euclid(map.alignment() as i64);
        if map.bounds.markers.upper.is_none() {
            map.bounds.padded = map.bounds.padded.moved(0, padding)?;
        }
        Some(map)
    }

    /// Sees that both extents can be computed.
    pub fn checked(self) -> Option<Self> {
        let extent = |range: Range<i64>| range.end.checked_sub(range.start);
        extent(self.bounds()).and(extent(self.true_bounds())).and(Some(self))
    }

    /// The lower and the upper bound, of which either may be the greater.
    pub fn bounds(&self) -> Range<i64> {
        let Bounds { markers, padded, .. } = self.bounds;
        Limits { lower: markers.lower.or(padded.lower), upper: markers.upper.or(padded.upper) }.range()
    }

    pub fn true_bounds(&self) -> Range<i64> {
        self.bounds.data.range()
    }

    /// For a map that has been [checked](Self::checked).
    pub fn extent(&self) -> i64 {
        let bounds = self.bounds();
        bounds.end - bounds.start
    }

    pub fn alignment(&self) -> usize {
        self.bounds.alignment.max(1)
    }
}
