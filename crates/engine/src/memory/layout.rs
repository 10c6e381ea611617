//! Agrees on the size of each segment, and maps every rank's.

use super::{Kind, routes, statics};
use crate::error::Context;
use crate::job::{Job, Key};
use crate::os::executable::Image;
use crate::os::limits;
use crate::os::mapping::{HUGE_PAGE, Mapping};
use crate::{RANK, Result, config};
use bytesize::ByteSize;
use std::ops::Range;
use std::sync::atomic::Ordering::Relaxed;

/// Of the 128 TiB that a process has, this is the most that team memory takes, that ranks' own heaps take, and that
/// all takes.
const MOST_SCRATCH: usize = 16 << 40;
const MOST_OWN: usize = 8 << 40;
const MOST_ADDRESS_SPACE: usize = 48 << 40;

/// The largest alignment that a block can have on every rank.
const MOST_ALIGNMENT: usize = 1 << 30;

/// One range for each rank, at a fixed stride.
#[derive(Clone, Copy)]
pub struct Segment {
    first: usize,
    /// The length of each rank's range.
    pub stride: usize,
    /// What this rank's own range is aligned to, which is the same on every rank.
    pub align: usize,
}

impl Segment {
    /// Where `rank`'s range starts in this process.
    #[inline]
    pub fn start(&self, rank: usize) -> usize {
        self.first + rank * self.stride
    }
}

/// What the layers above need besides heaps, in bytes.
pub(crate) struct Needs {
    /// Whether the executable's variables are to be symmetric.
    pub statics: bool,
    /// For the predefined teams.
    pub teams: usize,
    /// For each rank, to make other teams of. It gets less if address space is short.
    pub scratch: usize,
    /// For each rank, if the variables have to be reached through helper threads.
    pub mailbox: usize,
}

/// The job's shared memory, as this process has mapped it for good.
pub struct Memory {
    /// The most bytes that one rank's blocks may add up to.
    pub heap_size: usize,
    pub(crate) heap: Segment,
    pub(crate) signals: Segment,
    pub(crate) own: Segment,
    pub(crate) scratch: Segment,
    pub(crate) teams: usize,
    /// This rank's symmetric variables. Empty if there are none, or the ranks run different programs.
    pub statics: Range<usize>,
    /// The executable's constants.
    pub(crate) constants: Vec<Range<usize>>,
    /// Present if peers' variables are not mapped.
    pub mailboxes: Option<Segment>,
}

/// Each rank's length of each segment.
#[derive(Debug, PartialEq)]
struct Strides {
    heap: usize,
    signals: usize,
    own: usize,
    scratch: usize,
}

impl Strides {
    /// Twice the heap's size and a bit, so that padding and holes do not count against it.
    fn wanted(heap_size: usize, own: usize, scratch: usize) -> Self {
        let heap = heap_size.saturating_mul(2).min(MOST_ADDRESS_SPACE) + (64 << 20);
        Self { heap, signals: heap, own, scratch }
    }

    fn total(&self) -> usize {
        self.heap + self.signals + self.own + self.scratch
    }

    /// Shrinks them to fit in `room`, most of which goes to the heap.
    fn within(self, room: usize) -> Self {
        let share = if self.total() <= room { room } else { room / 8 };
        let [signals, own, scratch] = [self.signals, self.own, self.scratch].map(|wanted| wanted.min(share));
        let heap = self.heap.min(room - signals - own - scratch);
        // An odd number of huge pages: AMD's L1 cache confuses addresses that are a multiple of 256 MiB apart.
        let skewed = |bytes: usize| ((bytes / HUGE_PAGE).saturating_sub(1) | 1) * HUGE_PAGE;
        Self { heap: skewed(heap), signals: skewed(signals), own: skewed(own), scratch: skewed(scratch) }
    }
}

impl Memory {
    /// Collective. All ranks see the same cards, so all come to the same layout, or the same error.
    pub(crate) fn map(job: &'static Job, needs: &Needs) -> Result<Self> {
        let (me, ranks) = (job.rank(), job.ranks());
        let image = if needs.statics { Image::find() } else { Image::default() };
        let job_memory = job.board.header().memory.load(Relaxed);
        // One rank may allocate for all.
        let (share_of_memory, own) = (job_memory / ranks, job_memory.min(MOST_OWN / ranks));
        let wanted = |size: Option<usize>| {
            Strides::wanted(size.unwrap_or(share_of_memory), own, needs.scratch.min(MOST_SCRATCH / ranks))
        };
        let own_size = config::SYMMETRIC_SIZE.size()?;
        let fixed = needs.teams + ranks * (image.span().len() + needs.mailbox).next_multiple_of(HUGE_PAGE);
        job.put(Key::StaticsLen, image.span().len());
        job.put(Key::StaticsOffset, statics::offset().unwrap_or(0));
        job.put(Key::HeapSize, own_size.map_or(0, |size| size + 1));
        job.put(Key::AddressSpace, spare_address_space(job, wanted(own_size).total().saturating_mul(ranks), fixed));
        job.fence()?;

        let cards = |key| (0..ranks).map(move |rank| job.get(rank, key));
        let size = cards(Key::HeapSize).max().and_then(|size| size.checked_sub(1));
        let strides = wanted(size).within(cards(Key::AddressSpace).min().unwrap_or(0) / ranks);
        if let Some(size) = size.filter(|&size| size > strides.heap) {
            let (name, size, most) =
                (config::SYMMETRIC_SIZE.name, ByteSize(size as u64), ByteSize(strides.heap as u64));
            return Err(error!(
                Memory,
                "{name} asks for {size} per {RANK}, but there is address space for only {most}; lower it, or raise `ulimit -v`"
            ));
        }
        let statics = if cards(Key::StaticsLen).all(|len| len == image.span().len()) { image.span() } else { 0..0 };
        let served = ranks > 1 && !statics.is_empty() && cards(Key::StaticsOffset).any(|offset| offset == 0);

        let mailbox = if served { needs.mailbox } else { 0 };
        let common = (needs.teams + ranks * mailbox).next_multiple_of(HUGE_PAGE);
        if me == 0 {
            job.put(Key::WindowOffset, job.board.reserve(common + ranks * strides.total())?);
        }
        job.fence()?;

        let mut next = job.get(0, Key::WindowOffset);
        let teams = map(job, next, common, 0, HUGE_PAGE)?;
        next += common;
        let mut segment = |stride: usize, key: Option<Key>| {
            key.inspect(|&key| job.put(key, next + me * stride));
            let align = MOST_ALIGNMENT.min(1 << stride.ilog2());
            let first = map(job, next, ranks * stride, me * stride, align);
            next += ranks * stride;
            first.map(|first| Segment { first, stride, align })
        };
        let memory = Self {
            heap_size: size.unwrap_or(share_of_memory.min(strides.heap)),
            heap: segment(strides.heap, Some(Key::HeapOffset))?,
            signals: segment(strides.signals, Some(Key::SignalsOffset))?,
            own: segment(strides.own, Some(Key::OwnHeapOffset))?,
            scratch: segment(strides.scratch, None)?,
            teams,
            statics,
            constants: image.read_only,
            mailboxes: served.then_some(Segment { first: teams + needs.teams, stride: mailbox, align: 1 }),
        };
        memory.add_routes(job)?;
        Ok(memory)
    }

    fn add_routes(&self, job: &'static Job) -> Result<()> {
        let offsets = || (0..job.ranks()).map(|rank| job.get(rank, Key::StaticsOffset));
        let lowest = offsets().min().unwrap_or(0);
        let mut window = 0;
        if self.mailboxes.is_none() && !self.statics.is_empty() {
            routes::set_extent(Kind::Statics, self.statics.clone());
            if job.ranks() > 1 {
                let len = offsets().max().unwrap_or(0) + self.statics.len() - lowest;
                window = map(job, lowest, len.next_multiple_of(HUGE_PAGE), 0, HUGE_PAGE)?;
            }
        }
        let starts = |rank, statics| [self.heap.start(rank), statics, self.signals.start(rank), self.own.start(rank)];
        for (rank, offset) in offsets().enumerate() {
            let statics = if rank == job.rank() { self.statics.start } else { window + offset - lowest };
            routes::add_peer(rank, job.bell(rank), starts(rank, statics), starts(job.rank(), self.statics.start));
        }
        Ok(())
    }
}

/// How much of `wanted` this process can map besides `fixed`, while leaving as much again to the program.
fn spare_address_space(job: &Job, wanted: usize, fixed: usize) -> usize {
    let mappable = limits::address_space(2 * wanted.min(MOST_ADDRESS_SPACE) + fixed).saturating_sub(fixed) / 2;
    mappable.min(job.board.reservable().saturating_sub(fixed + 4 * HUGE_PAGE))
}

fn map(job: &Job, offset: usize, len: usize, pivot: usize, align: usize) -> Result<usize> {
    Mapping::shared_aligned(job.board.file(), offset, len, pivot, align)
        .map(Mapping::leak)
        .cannot("map the job's memory, for which `ulimit -v` may be too low")
}

#[cfg(test)]
mod tests {
    use super::*;
    use proptest::prelude::*;

    proptest! {
        #![proptest_config(crate::seeded())]

        #[test]
        fn segments_fit_the_room_and_hold_the_heap_if_it_allows(size in 0..1usize << 36, shift in 25..46) {
            let room = 1usize << shift;
            let strides = Strides::wanted(size, 1 << 36, 1 << 30).within(room);
            prop_assert!(strides.total() <= room);
            prop_assert!(strides.heap >= size || size > room / 2);
            prop_assert_eq!(strides.heap / HUGE_PAGE % 2, 1);
        }
    }
}
