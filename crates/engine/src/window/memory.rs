//! Where a window's memory lies, for its owner and for the other members.

use crate::Result;
use crate::heap::OwnHeap;
use crate::job::Job;
use crate::memory::{Place, View};
use crate::runtime::Runtime;
use bytemuck::{Pod, Zeroable};

/// The unit in which CPUs fetch and prefetch. No two blocks share one.
pub const APART: usize = 128;

/// A block of this rank's own heap.
pub struct Block {
    heap: &'static OwnHeap,
    pub address: usize,
    pub place: Place,
}

impl Block {
    pub fn new(runtime: &'static Runtime, len: usize, align: usize) -> Result<Self> {
        let (heap, len) = (&runtime.own_heap, len.max(1).checked_next_multiple_of(APART).unwrap_or(len));
        let address = heap.allocate(len, align.max(APART))?;
        Ok(Self { heap, address, place: Place::of(address, len).expect("the heap is mapped") })
    }

    /// Of at least `len` zeros.
    pub fn zeroed(runtime: &'static Runtime, len: usize, align: usize) -> Result<Self> {
        // SAFETY: the block is new, and that long.
        Self::new(runtime, len, align).inspect(|block| unsafe { (block.address as *mut u8).write_bytes(0, len) })
    }
}

impl Drop for Block {
    fn drop(&mut self) {
        // SAFETY: a block is dropped only once no member uses it.
        unsafe { self.heap.free(self.address) };
    }
}

/// What a member tells the others about some of its memory.
#[derive(Clone, Copy)]
#[repr(C)]
pub struct Area {
    pub address: usize,
    pub len: usize,
    /// Zero unless it is in one of the member's shared segments.
    place: u64,
    /// If it is in another rank's own heap, one more than its distance from the first rank's.
    borrowed: usize,
}

// SAFETY: it is all integers of one size.
unsafe impl Zeroable for Area {}
// SAFETY: likewise.
unsafe impl Pod for Area {}

impl Area {
    pub fn of(runtime: &Runtime, address: usize, len: usize) -> Self {
        let heaps = runtime.memory.own.start(0)..runtime.memory.own.start(runtime.job.ranks());
        let place = (len > 0).then(|| Place::of(address, len)).flatten().map_or(0, |place| place.0);
        let is_borrowed = place == 0 && heaps.contains(&address) && len <= heaps.end - address;
        Self { address, len, place, borrowed: if is_borrowed { address - heaps.start + 1 } else { 0 } }
    }

    pub fn end(self) -> usize {
        self.address + self.len
    }

    /// Whether any of `peers` would find it private.
    pub fn is_private(self, job: &Job, mut peers: impl Iterator<Item = u32>) -> bool {
        self.len > 0 && self.place == 0 && (self.borrowed == 0 || peers.any(|peer| job.is_guest(peer as usize)))
    }
}

/// An [`Area`], as this process can reach it.
pub struct Region {
    /// Our address for it, and its length. Both are zero if it is private to another process.
    pub local: usize,
    pub mapped_len: usize,
    /// Its owner's address for it.
    pub remote: usize,
    pub len: usize,
    pub place: Option<Place>,
    _view: Option<View>,
}

impl Region {
    pub fn of(runtime: &Runtime, peer: u32, area: Area) -> Result<Self> {
        let (job, Area { address, len, .. }) = (runtime.job, area);
        let private = Self { local: 0, mapped_len: 0, remote: address, len, place: None, _view: None };
        Ok(if peer as usize == job.rank() {
            Self::at(address, len)
        } else if area.place != 0 {
            let view = View::of(job, peer, Place(area.place), len)?;
            Self { local: view.address, mapped_len: len, place: Some(Place(area.place)), _view: Some(view), ..private }
        } else if area.borrowed != 0 && !job.is_guest(peer as usize) {
            Self { local: runtime.memory.own.start(0) + area.borrowed - 1, mapped_len: len, ..private }
        } else {
            private
        })
    }

    /// Memory that is at hand.
    pub fn at(address: usize, len: usize) -> Self {
        Self { local: address, mapped_len: len, remote: address, len, place: None, _view: None }
    }

    pub fn is_mapped(&self) -> bool {
        self.mapped_len == self.len
    }
}
