//! What messages are matched by.

use crate::job::{Job, MAX_RANKS};
use std::sync::atomic::{AtomicU64, Ordering::Relaxed};

/// The largest tag.
pub const MAX_TAG: u32 = u32::MAX - 1;

/// Keeps one group's messages apart from all others.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub struct Context(u64);

/// Keeps the kinds of traffic in a context apart.
#[derive(Clone, Copy)]
pub enum Purpose {
    Program,
    Collective,
    /// What a front sends for its own ends.
    Private,
}

impl Context {
    /// For all ranks.
    pub const WORLD: Self = Self(0);
    /// For each rank alone.
    pub const SELF: Self = Self(1);

    /// One that no rank has had before. Each job starts from a random one, so the odds that it equals any one of
    /// another job's are 1 in 2^44.
    pub fn fresh() -> Self {
        static MADE: AtomicU64 = AtomicU64::new(0);
        let [job, rank] = Job::current().map_or([0; 2], |job| job.name(job.rank()));
        Self::from_hash(job.wrapping_add(MADE.fetch_add(1, Relaxed) * MAX_RANKS as u64 + rank))
    }

    /// One that is as good as unique, for ranks that can agree on a hash without talking.
    pub fn from_hash(hash: u64) -> Self {
        Self(hash % (1 << 44) + (1 << 44))
    }

    /// A second context that goes with this one, and is as unique.
    pub fn twin(self) -> Self {
        // The highest bit that a label keeps.
        Self(self.0 ^ 1 << 45)
    }

    /// For telling another rank.
    pub fn to_word(self) -> u64 {
        self.0
    }

    /// The reverse of [`Context::to_word`].
    pub fn from_word(word: u64) -> Self {
        Self(word)
    }
}

/// A message's context, source and tag; or a pattern for them, in which source and tag may be left open.
#[derive(Clone, Copy, Debug, PartialEq, Eq, Hash)]
pub struct Label {
    /// The context and purpose, and in the low 16 bits the source.
    pub(super) route: u64,
    pub(super) tag: u32,
}

const ANY_SOURCE: u64 = 0xffff;
const ANY_TAG: u32 = u32::MAX;

impl Label {
    /// A label is one of this many shapes: with the source open in the odd ones, and the tag in the last two.
    pub(super) const SHAPES: usize = 4;

    /// `source` is the sender's number in its group.
    #[inline(always)]
    pub(crate) fn new(context: Context, purpose: Purpose, source: Option<usize>, tag: Option<u32>) -> Self {
        let route = context.0 << 18 | (purpose as u64) << 16 | source.map_or(ANY_SOURCE, |source| source as u64);
        Self { route, tag: tag.unwrap_or(ANY_TAG) }
    }

    #[inline(always)]
    pub(super) fn source(self) -> usize {
        (self.route & ANY_SOURCE) as usize
    }

    pub(super) fn is_in(self, context: Context) -> bool {
        self.route >> 18 == context.0
    }

    #[inline(always)]
    pub(super) fn shape(self) -> usize {
        usize::from(self.route & ANY_SOURCE == ANY_SOURCE) | usize::from(self.tag == ANY_TAG) << 1
    }

    /// The pattern of that shape which matches this label.
    #[inline(always)]
    pub(super) fn opened(self, shape: usize) -> Self {
        let route = if shape & 1 == 0 { self.route } else { self.route | ANY_SOURCE };
        Self { route, tag: if shape & 2 == 0 { self.tag } else { ANY_TAG } }
    }

    #[inline(always)]
    pub(super) fn matches(self, pattern: Self) -> bool {
        self == pattern || self.opened(pattern.shape()) == pattern
    }
}
