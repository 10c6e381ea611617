//! Long collectives on symmetric buffers, in which members read each other's directly and save a copy.
//!
//! Members first meet to say where their buffers are, and use the stages after all if one's are private. They meet
//! again at the end, so that no source changes while a peer reads it.

use super::Team;
use super::reduction::fold_into;
use crate::copy::{self, Flow};
use crate::memory::Place;
use crate::reduce::Kernel;
use crate::rma;

/// The least that a member reads from a peer for which the copy saved is worth the two meetings.
pub const LEAST: usize = 16 << 10;

/// Sums are built up in pieces that stay in the smallest cache.
const PIECE: usize = 8 << 10;

impl Team {
    /// Shows the `len` bytes at `buffer`, unless it is null. Returns whether all members' can be read.
    pub(super) async fn show(&self, buffer: *const u8, len: usize, signature: u64) -> bool {
        self.post(Place::of_symmetric(buffer.addr(), len).map_or(0, |place| place.0));
        self.meet(signature).await;
        (0..self.size()).all(|member| self.note(member) != 0)
    }

    /// Where `rank` has the `len` bytes that `member` showed. They are missing only if the members are out of step,
    /// which one of them is about to report.
    fn shown_on(&self, rank: Option<usize>, member: usize, len: usize) -> Option<*const u8> {
        Some(Place(self.note(member)).on(rank?, len)?.address)
    }

    /// Copies `len` bytes from `offset` in what `member` showed.
    ///
    /// # Safety
    /// `to` must be valid for them.
    pub(super) unsafe fn read_shown(&self, to: *mut u8, member: usize, offset: usize, len: usize) {
        let ours = self.shown_on(Some(self.job.rank()), member, offset + len);
        if let Some((ours, rank)) = ours.zip(self.ranks.get(member).copied()) {
            // SAFETY: the member lends its buffer until the next meeting, and the caller vouches for `to`.
            unsafe { rma::routed::get(to, ours.addr() + offset, len, rank) };
        }
    }

    /// Each member folds one slice of all sources into its own destination, then reads the others' slices from theirs.
    /// Returns false, having changed nothing, if some member's buffers are private.
    ///
    /// # Safety
    /// As for [`Team::reduce`].
    pub(super) async unsafe fn reduce_directly(
        &self,
        to: *mut u8,
        from: *const u8,
        len: usize,
        kernel: Kernel,
        signature: u64,
    ) -> bool {
        let from_if_usable = Place::of_symmetric(to.addr(), len).map_or(std::ptr::null(), |_| from);
        if !self.show(from_if_usable, len, signature).await {
            return false;
        }
        let me = self.me();
        // SAFETY: the slice lies in all the buffers, and only this member touches it before the next meeting.
        unsafe { self.fold_shown(to, from, self.slice_of(me, len), kernel) };
        self.show(to, len, signature).await;
        for member in (me + 1..self.size()).chain(0..me) {
            let slice = self.slice_of(member, len);
            // SAFETY: the slice lies in `to`.
            unsafe { self.read_shown(to.add(slice.start), member, slice.start, slice.len()) };
        }
        self.meet(signature).await;
        true
    }

    unsafe fn fold_shown(&self, to: *mut u8, from: *const u8, slice: std::ops::Range<usize>, kernel: Kernel) {
        let source = |member| self.shown_on(self.ranks.get(member).copied(), member, slice.end).unwrap_or(from);
        // In place, the sum would overwrite this member's term before its turn, so that is set aside first.
        let aside = (to.cast_const() == from && self.me() >= 2).then(|| self.outbox(self.me(), PIECE));
        for start in slice.clone().step_by(PIECE) {
            let len = PIECE.min(slice.end - start);
            let term = |member| {
                aside
                    .filter(|_| member == self.me())
                    .map_or_else(|| source(member).wrapping_add(start), |aside| aside.cast_const())
            };
            // SAFETY: the caller vouches for the slice, and a piece fits a stage.
            unsafe {
                if let Some(aside) = aside {
                    copy::bytes(aside, from.add(start), len, Flow::Local);
                }
                fold_into(to.add(start), self.size(), term, len, kernel);
            }
        }
    }
}
