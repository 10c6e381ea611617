//! Collectives that move data without looking at it.

use super::{Call, Team, direct};
use crate::copy::{self, Flow, Strided};
use crate::rma;
use std::ops::Range;

/// How far apart the elements of an all-to-all lie.
#[derive(Clone, Copy)]
pub struct Spacing {
    /// The bytes in an element: a power of two, at most 64.
    pub size: usize,
    /// The bytes from one element to the next, at the destination.
    pub to_step: isize,
    /// The same at the source.
    pub from_step: isize,
}

impl Spacing {
    /// Bytes with no gaps.
    pub const DENSE: Self = Self { size: 1, to_step: 1, from_step: 1 };
}

/// `0..len` in steps of `step`. There is always one, so that members with nothing to move still meet.
#[inline(always)]
pub(super) fn chunks(len: usize, step: usize) -> impl Iterator<Item = Range<usize>> {
    let chunk = move |start: usize| start..len.min(start + step);
    std::iter::successors(Some(chunk(0)), move |last| (last.end < len).then(|| chunk(last.end)))
}

impl Team {
    /// Copies `len` bytes from `from` on the member `root` to `to` on all others, and on the root too unless its
    /// `to` is null.
    ///
    /// # Safety
    /// The buffers must be valid for `len` bytes until the end, and be the same or apart. `root` must be a member.
    #[inline(always)]
    pub unsafe fn broadcast(&self, to: *mut u8, from: *const u8, len: usize, root: usize) -> impl Future<Output = ()> {
        #[inline(always)]
        async move {
            let signature = Call::Broadcast.with([len, root]);
            // With stages both ends copy at once, which a direct read beats only if the root can help with it.
            if len >= rma::SHARED {
                self.show(from, len, signature).await;
                if self.note(root) != 0 {
                    // SAFETY: the caller vouches for the buffers.
                    unsafe {
                        if self.me() != root {
                            self.read_shown(to, root, 0, len);
                        } else if !to.is_null() && to.cast_const() != from {
                            copy::bytes(to, from, len, Flow::Local);
                        }
                    }
                    return self.meet(signature).await;
                }
            }
            // The root fills one stage while the others empty the other, so even a short message goes in a few chunks.
            let step = (len / 8).next_multiple_of(4096).clamp(16 << 10, self.block.stage);
            for chunk in chunks(len, step) {
                let (to_here, from, len) = (to.wrapping_add(chunk.start), from.wrapping_add(chunk.start), chunk.len());
                // SAFETY: the chunk fits a stage, and the caller vouches for the buffers.
                unsafe {
                    if self.me() == root {
                        copy::bytes(self.outbox(root, len), from, len, Flow::Out);
                        let meeting = self.meet(signature);
                        if !to.is_null() && to_here.cast_const() != from {
                            copy::bytes(to_here, from, len, Flow::Local);
                        }
                        meeting.await;
                    } else {
                        self.meet(signature).await;
                        copy::bytes(to_here, self.inbox(root, len), len, Flow::In);
                    }
                }
            }
        }
    }

    /// Gives every member the bytes at `from` of all members, one after another. `len_of` gives each member's
    /// length, and must be the same on all.
    ///
    /// # Safety
    /// The buffers must be valid for those lengths until the end. They must be apart, unless `from` is this
    /// member's own part of `to`.
    #[inline(always)]
    pub unsafe fn collect(
        &self,
        to: *mut u8,
        from: *const u8,
        len_of: impl Fn(usize) -> usize,
    ) -> impl Future<Output = ()> {
        #[inline(always)]
        async move {
            let longest = (0..self.size()).map(&len_of).max().unwrap_or(0);
            let signature = Call::Collect.with([longest]);
            if longest >= direct::LEAST && self.show(from, len_of(self.me()).max(1), signature).await {
                let mut to = to;
                for member in 0..self.size() {
                    // SAFETY: the caller vouches for the buffers.
                    unsafe {
                        if member != self.me() || to.cast_const() != from {
                            self.read_shown(to, member, 0, len_of(member));
                        }
                        to = to.add(len_of(member));
                    }
                }
                return self.meet(signature).await;
            }
            for chunk in chunks(longest, self.step()) {
                let part_of = |member| len_of(member).min(chunk.end).saturating_sub(chunk.start);
                let from = from.wrapping_add(chunk.start);
                // SAFETY: each part fits a stage, and the caller vouches for the buffers.
                unsafe {
                    copy::bytes(self.outbox(self.me(), chunk.len()), from, part_of(self.me()), Flow::Out);
                    let meeting = self.meet(signature);
                    let own = to.wrapping_add((0..self.me()).map(&len_of).sum::<usize>() + chunk.start);
                    if own.cast_const() != from {
                        copy::bytes(own, from, part_of(self.me()), Flow::Local);
                    }
                    meeting.await;
                    let mut to = to.wrapping_add(chunk.start);
                    for member in 0..self.size() {
                        if member != self.me() {
                            copy::bytes(to, self.inbox(member, chunk.len()), part_of(member), Flow::In);
                        }
                        to = to.wrapping_add(len_of(member));
                    }
                }
            }
        }
    }

    /// Sends the `i`th run of `count` elements at `from` to member `i`, which puts it in the sender's run of `to`.
    ///
    /// # Safety
    /// The buffers must be valid for a run for each member until the end, and be the same or apart.
    #[inline(always)]
    pub unsafe fn all_to_all(
        &self,
        to: *mut u8,
        from: *const u8,
        count: usize,
        spacing: Spacing,
    ) -> impl Future<Output = ()> {
        #[inline(always)]
        async move {
            let Spacing { size, to_step, from_step } = spacing;
            let (me, members, signature) = (self.me(), self.size(), Call::AllToAll.with([count * size]));
            let run = count * size;
            let is_plain = to_step == size as isize && from_step == to_step && to.cast_const() != from;
            if run >= direct::LEAST
                && self.show(if is_plain { from } else { std::ptr::null() }, run * members, signature).await
            {
                for peer in (me..members).chain(0..me) {
                    // SAFETY: the caller vouches for the buffers.
                    unsafe { self.read_shown(to.add(peer * run), peer, me * run, run) };
                }
                return self.meet(signature).await;
            }
            // In chunks that are whole cache lines, and the same in bytes whatever the spacing.
            let most =
                if count * size * members <= self.step() { count } else { self.step() / members / 64 * 64 / size };
            for chunk in chunks(count, most) {
                let run = |member: usize, step: isize| (member * count + chunk.start) as isize * step;
                let shape = |to_step, from_step| Strided { to_step, from_step, block: size, count: chunk.len() };
                // An outbox holds a slot for each of the other members, starting with the next one.
                let (slot, packed) = (chunk.len() * size, size as isize);
                let (boxed, peers) =
                    (slot * (members - 1), (1..members).map(|ahead| (ahead, wrap(me + ahead, members))));
                // SAFETY: the slots fit a stage, and the caller vouches for the buffers.
                unsafe {
                    for (ahead, peer) in peers.clone() {
                        let outbox = self.outbox(me, boxed).add((ahead - 1) * slot);
                        copy::strided(
                            outbox,
                            from.wrapping_offset(run(peer, from_step)),
                            shape(packed, from_step),
                            Flow::Out,
                        );
                    }
                    let meeting = self.meet(signature);
                    let (own_to, own_from) =
                        (to.wrapping_offset(run(me, to_step)), from.wrapping_offset(run(me, from_step)));
                    copy::strided(own_to, own_from, shape(to_step, from_step), Flow::Local);
                    meeting.await;
                    for (ahead, peer) in peers {
                        let inbox = self.inbox(peer, boxed).add((members - 1 - ahead) * slot);
                        copy::strided(to.wrapping_offset(run(peer, to_step)), inbox, shape(to_step, packed), Flow::In);
                    }
                }
            }
        }
    }
}

/// `index % len` for an index below twice the length, without a division.
#[inline(always)]
pub(super) fn wrap(index: usize, len: usize) -> usize {
    if index < len { index } else { index - len }
}
