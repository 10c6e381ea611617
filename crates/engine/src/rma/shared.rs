//! A long copy between two ranks, of which the one that did not ask for it takes parts if it happens to be waiting.

use super::kernel;
use crate::copy::{self, Flow};
use crate::job::{Interest, Job};
use crate::memory::Place;
use std::cell::Cell;
use std::sync::atomic::Ordering::Relaxed;

/// The far end of a transfer.
#[derive(Clone, Copy)]
pub enum End {
    Mapped(Place),
    /// An address in the other process, which the kernel reaches.
    Private(usize),
}

/// One transfer, as either of its two ranks sees it.
#[derive(Clone, Copy)]
pub struct Transfer {
    pub own: *mut u8,
    pub other: End,
    pub rank: usize,
    pub len: usize,
    pub is_outward: bool,
}

impl Transfer {
    fn step(self) -> usize {
        match self.other {
            End::Mapped(_) => (self.len / 4).clamp(8 << 10, 64 << 10),
            // Each part costs a system call.
            End::Private(_) => (self.len / 8).clamp(256 << 10, 1 << 20).min(self.len.div_ceil(2)),
        }
        .next_multiple_of(4096)
    }

    fn flow(self) -> Flow {
        if self.is_outward { Flow::Out } else { Flow::In }
    }

    /// Mappings are aligned to pages, so both ranks make the same cuts. Returns whether it worked.
    unsafe fn copy_part(self, job: &Job, index: usize, flow: Flow) -> bool {
        let Self { own, other, rank, len, is_outward } = self;
        match other {
            End::Mapped(place) => {
                let other = place.trusted_on(rank);
                let (to, from) = if is_outward { (other, own) } else { (own, other) };
                let part = copy::nth_part(to.addr(), len, self.step(), index);
                // SAFETY: the caller vouches for the ranges, within which the part lies.
                unsafe { copy::part(to.add(part.start), from.add(part.start), part.len(), flow, len) };
                true
            }
            End::Private(other) => {
                let part = copy::nth_part(if is_outward { other } else { own.addr() }, len, self.step(), index);
                // SAFETY: likewise.
                unsafe { kernel::copy(job, rank, own.add(part.start), other + part.start, part.len(), is_outward) }
                    .is_ok()
            }
        }
    }

    /// Returns false if the caller has to do it all after all: the other rank cannot reach our end, or is being
    /// asked for help already.
    ///
    /// # Safety
    /// Both ends must be valid for the length, and no reference may cover the destination.
    pub unsafe fn share(self, job: &Job) -> bool {
        let (inbound, is_private) = (job.inbound(self.rank), matches!(self.other, End::Private(_)));
        let (ours, theirs) = match (self.other, Place::of(self.own.addr(), self.len)) {
            (End::Mapped(theirs), Some(ours)) => (ours.0, theirs.0),
            (End::Private(theirs), _) if !inbound.is_spoiled.load(Relaxed) => (self.own.addr() as u64, theirs as u64),
            _ => return false,
        };
        let who = (job.rank() << 2 | usize::from(is_private) << 1 | usize::from(self.is_outward)) as u64;
        if !inbound.errand.offer([ours, theirs, self.len as u64, who], self.len.div_ceil(self.step())) {
            return false;
        }
        job.bell(self.rank).wake();
        let is_whole = Cell::new(true);
        let copy_rest = |flow| {
            while let Some(index) = inbound.errand.take_last() {
                // SAFETY: as the caller promises.
                is_whole.set(is_whole.get() & unsafe { self.copy_part(job, index, flow) });
            }
        };
        if is_private {
            copy_rest(self.flow())
        } else {
            copy::in_parts(self.len, self.flow(), copy_rest)
        }
        job.wait(Interest::Protocol, || inbound.errand.try_end().then_some(()));
        is_whole.get() && !(is_private && inbound.is_spoiled.load(Relaxed))
    }
}

/// Copies one part of a transfer that another rank has offered.
pub fn help(job: &Job) -> bool {
    let inbound = job.inbound(job.rank());
    let owner = inbound.errand.help(|[theirs, ours, len, who], index| {
        let (own, other) = match who & 2 {
            0 => (Place(ours).trusted_on(job.rank()), End::Mapped(Place(theirs))),
            _ => (ours as *mut u8, End::Private(theirs as usize)),
        };
        let transfer = Transfer { own, other, rank: who as usize >> 2, len: len as usize, is_outward: who & 1 == 0 };
        // SAFETY: the owner's caller vouches for both ranges until the part is finished.
        if !unsafe { transfer.copy_part(job, index, transfer.flow()) } {
            inbound.is_spoiled.store(true, Relaxed);
        }
        transfer.rank
    });
    owner.inspect(|&owner| job.bell(owner).ring(Interest::Protocol)).is_some()
}
