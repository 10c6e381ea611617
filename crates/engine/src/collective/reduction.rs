//! Reductions and scans.
//!
//! Every element is folded from the left in the order of the members, `((x0 + x1) + x2) + ...`, by whichever
//! member does the work. So the bits of a result never depend on the length, the timing or who looks.

use super::movement::chunks;
use super::{Call, Team, direct};
use crate::copy::{self, Flow};
use crate::reduce::Kernel;
use std::ops::Range;

/// Which members' values go into a member's result.
#[derive(Clone, Copy, PartialEq)]
pub enum Fold {
    /// Those of all members.
    All,
    /// Those of the members up to and including itself.
    Inclusive,
    /// Those of the members before it. The first member gets zero bytes.
    Exclusive,
}

/// Up to this many bytes from all members together, a second meeting costs more than each member folding all.
const FOLD_ALONE: usize = 8 << 10;

/// A long fold goes in pieces of this many bytes, and asks for the next while it works on one.
const PIECE: usize = 1 << 10;

impl Team {
    /// Folds `count` elements at `from` across the members into `to`.
    ///
    /// # Safety
    /// The buffers must be valid for `count` elements and free of races until the end, and be the same or apart.
    #[inline(always)]
    pub unsafe fn reduce(
        &self,
        to: *mut u8,
        from: *const u8,
        count: usize,
        kernel: Kernel,
        fold: Fold,
    ) -> impl Future<Output = ()> {
        #[inline(always)]
        async move {
            let call = if fold == Fold::All { Call::Reduce } else { Call::Scan };
            let signature = call.with([count, kernel.size << 16 | usize::from(kernel.id) << 8 | fold as usize]);
            let (members, len) = (self.size(), count * kernel.size);
            if len >= 2 * direct::LEAST && fold == Fold::All {
                // SAFETY: as the caller promises.
                if unsafe { self.reduce_directly(to, from, len, kernel, signature) }.await {
                    return;
                }
            }
            for chunk in chunks(len, self.block.stage) {
                let (to, from, len) = (to.wrapping_add(chunk.start), from.wrapping_add(chunk.start), chunk.len());
                // SAFETY: the chunk fits a stage, and the caller vouches for the buffers.
                unsafe {
                    copy::bytes(self.outbox(self.me(), len), from, len, Flow::Out);
                    self.meet(signature).await;
                    if members <= 2 || (members <= 16 && len * members <= FOLD_ALONE) {
                        self.fold_alone(to, from, len, kernel, fold);
                    } else {
                        // A note can carry only its own member's word, so the results of a scan always go in stages.
                        let (holder, room) = if fold == Fold::All { (0, len) } else { (self.me(), self.block.stage) };
                        self.fold_slice(len, room, kernel, fold);
                        self.meet(signature).await;
                        copy::bytes(to, self.inbox(holder, room), len, Flow::In);
                    }
                }
            }
        }
    }

    /// Makes this member's whole result from the inboxes.
    #[inline(always)]
    unsafe fn fold_alone(&self, to: *mut u8, from: *const u8, len: usize, kernel: Kernel, fold: Fold) {
        let terms = match fold {
            Fold::All => self.size(),
            Fold::Inclusive => self.me() + 1,
            Fold::Exclusive => self.me(),
        };
        // Our own stage has gone to other cores' caches, so prefer the source while it is intact.
        let intact = |member| member == self.me() && (member < 2 || to.cast_const() != from);
        let term = |member| if intact(member) { from } else { self.inbox(member, len) };
        // SAFETY: the caller vouches for `to` and `from`, and every inbox holds `len` bytes.
        unsafe { fold_into(to, terms, term, len, kernel) }
    }

    /// The part of a result of `len` bytes that `member` works out. Slices share no cache line.
    #[inline]
    pub(super) fn slice_of(&self, member: usize, len: usize) -> Range<usize> {
        let share = len.div_ceil(self.size()).next_multiple_of(copy::LINE);
        len.min(member * share)..len.min((member + 1) * share)
    }

    /// Works out this member's slice of the results of all members, and leaves it in their outboxes for `room` bytes;
    /// or in the first member's alone, if all get the same.
    unsafe fn fold_slice(&self, len: usize, room: usize, kernel: Kernel, fold: Fold) {
        let slice = self.slice_of(self.me(), len);
        let (start, part) = (slice.start, slice.len());
        let term = |member| self.inbox(member, len).wrapping_add(start);
        let result = |member| self.outbox(member, room).wrapping_add(start);
        // SAFETY: the slice lies within every inbox and outbox.
        unsafe {
            if part == 0 {
            } else if fold == Fold::All {
                fold_into(result(0), self.size(), term, part, kernel);
            } else {
                for member in 0..self.size() {
                    match member + usize::from(fold == Fold::Inclusive) {
                        terms @ (0 | 1) => fold_into(result(member), terms, term, part, kernel),
                        terms => {
                            (kernel.combine)(result(member), result(member - 1), term(terms - 1), part / kernel.size)
                        }
                    }
                }
            }
        }
    }
}

/// Folds `terms` arrays of `len` bytes into `to`, which may be the same as one of the first two.
#[inline(always)]
pub(super) unsafe fn fold_into(
    to: *mut u8,
    terms: usize,
    term: impl Fn(usize) -> *const u8,
    len: usize,
    kernel: Kernel,
) {
    // SAFETY: the caller vouches for the arrays.
    unsafe {
        match terms {
            _ if len == 0 => {}
            0 => to.write_bytes(0, len),
            1 => copy::bytes(to, term(0), len, Flow::In),
            _ if len < 8 * PIECE => fold_piece(to, terms, &term, 0..len, kernel),
            _ => {
                for piece in chunks(len, PIECE) {
                    // The kernel would wait for the result's lines a few at a time.
                    let ahead = piece.end..len.min(piece.end + PIECE);
                    ahead.step_by(copy::LINE).for_each(|at| copy::prefetch_to_write(to.addr() + at));
                    fold_piece(to, terms, &term, piece, kernel);
                }
            }
        }
    }
}

#[inline(always)]
unsafe fn fold_piece(
    to: *mut u8,
    terms: usize,
    term: impl Fn(usize) -> *const u8,
    piece: Range<usize>,
    kernel: Kernel,
) {
    let (to, count) = (to.wrapping_add(piece.start), piece.len() >> kernel.size.trailing_zeros());
    for next in 1..terms {
        let left = if next == 1 { term(0).wrapping_add(piece.start) } else { to.cast_const() };
        // SAFETY: the caller vouches for the arrays, in which the piece lies.
        unsafe { (kernel.combine)(to, left, term(next).wrapping_add(piece.start), count) };
    }
}
