//! The algorithms of collectives that are made of messages.
//!
//! Reductions fold from the left in the order of the members, as those of a [`Team`](super::Team) do, so both give
//! the same bits.

use super::circle::KEPT;
use super::movement::wrap;
use super::schedule::{NOTHING, Schedule, Step};
use super::{Circle, Fold};
use crate::datatype::Buffer;
use crate::message::{Label, Purpose};
use crate::reduce::Reducer;
use std::ops::Range;

/// The least that a member folds of each source if all share the work of a reduction.
const SHORTEST_SLICE: usize = 16 << 10;

/// Adds one collective to a schedule. Every member must make the same calls.
pub struct Plan<'a> {
    pub(super) circle: &'a Circle,
    pub(super) tag: u32,
    /// What it adds to.
    pub schedule: &'a mut Schedule,
}

impl Plan<'_> {
    fn label(&self, source: usize) -> Label {
        Label::new(self.circle.context(), Purpose::Collective, Some(source), Some(self.tag))
    }

    /// Goes on with a collective of another circle.
    pub fn within<'a>(&'a mut self, circle: &'a Circle) -> Plan<'a> {
        circle.plan(self.schedule, self.tag >= KEPT)
    }

    /// Sends in the background.
    #[inline]
    pub fn send(&mut self, member: usize, buffer: Buffer) {
        self.schedule.add(Step::Send(self.circle.peers()[member], self.label(self.circle.me()), buffer));
    }

    /// Receives in the background, until the next [`Plan::settle`] or the end.
    pub fn receive(&mut self, member: usize, buffer: Buffer) {
        self.schedule.add(Step::Receive(self.circle.peers()[member], self.label(member), buffer));
    }

    /// Receives, and waits for that. No other receive may be under way.
    #[inline(always)]
    fn fetch(&mut self, member: usize, buffer: Buffer) {
        self.schedule.fetch(self.circle.peers()[member], self.label(member), buffer);
    }

    /// Waits for the receives so far.
    pub fn settle(&mut self) {
        self.schedule.add(Step::Await);
    }

    /// Sends each member what `outgoing` has for it, and receives what `incoming` has room for. Empty buffers are skipped.
    pub fn exchange(&mut self, outgoing: impl Fn(usize) -> Option<Buffer>, incoming: impl Fn(usize) -> Option<Buffer>) {
        self.exchange_from(1, outgoing, incoming);
    }

    /// The same with empty buffers too, so that members who disagree on a length always find out.
    pub fn exchange_all(
        &mut self,
        outgoing: impl Fn(usize) -> Option<Buffer>,
        incoming: impl Fn(usize) -> Option<Buffer>,
    ) {
        self.exchange_from(0, outgoing, incoming);
    }

    #[inline(always)]
    fn exchange_from(
        &mut self,
        shortest: usize,
        outgoing: impl Fn(usize) -> Option<Buffer>,
        incoming: impl Fn(usize) -> Option<Buffer>,
    ) {
        let (size, own) = (self.circle.size(), self.circle.own());
        let me = own.unwrap_or_else(|| self.circle.me() % size);
        // Each starts with its neighbour, so that they do not all turn to the same member at once.
        let others = (1..=size).map(|step| wrap(me + step, size)).filter(|&member| Some(member) != own);
        let filled = |buffer: Option<Buffer>| buffer.filter(|buffer| buffer.len >= shortest);
        for member in others.clone() {
            filled(outgoing(member)).into_iter().for_each(|buffer| self.send(member, buffer));
        }
        for member in others.rev() {
            filled(incoming(member)).into_iter().for_each(|buffer| self.receive(member, buffer));
        }
        if let Some((from, to)) = own.and_then(|me| outgoing(me).zip(incoming(me))) {
            self.schedule.copy(&to, &from);
        }
        self.settle();
    }

    /// No member gets past it before all have reached it.
    pub fn barrier(&mut self) {
        let (size, me) = (self.circle.size(), self.circle.me());
        if self.circle.own().is_none() {
            (0..size).for_each(|member| self.send(member, NOTHING));
            (0..size).for_each(|member| self.receive(member, NOTHING));
            return self.settle();
        }
        for distance in (0..).map(|power| 1 << power).take_while(|&distance| distance < size) {
            self.send(wrap(me + distance, size), NOTHING);
            self.fetch(wrap(me + size - distance, size), NOTHING);
        }
    }

    /// Copies the buffer of `root` to those of the others, down a binomial tree.
    #[inline]
    pub fn broadcast(&mut self, buffer: &Buffer, root: usize) {
        self.schedule.make_exact();
        let size = self.circle.size();
        let place = wrap(self.circle.me() + size - root, size);
        let span = if place == 0 { size.next_power_of_two() } else { 1 << place.trailing_zeros() };
        if place != 0 {
            self.fetch(wrap(place - span + root, size), buffer.clone());
        }
        for child in (0..span.ilog2()).rev().map(|power| place + (1 << power)).filter(|&child| child < size) {
            self.send(wrap(child + root, size), buffer.clone());
        }
    }

    /// Gives every member's `from` to all, in `to_of` that member.
    pub fn collect(&mut self, from: &Buffer, to_of: impl Fn(usize) -> Buffer) {
        self.exchange_all(|_| Some(from.clone()), |member| Some(to_of(member)));
    }

    /// Sends each member the bytes of the dense `from` that `slice_of` names, and folds what all send here into the
    /// dense `to`. The two must be apart.
    pub fn fold(&mut self, to: &Buffer, from: &Buffer, slice_of: impl Fn(usize) -> Range<usize>, reducer: &Reducer) {
        let (size, own) = (self.circle.size(), self.circle.own());
        self.schedule.make_exact();
        self.exchange(|member| Some(from.part(slice_of(member))), |_| None);
        if to.len == 0 {
            return;
        }
        // Our kernels can put a sum anywhere, so it stays in `to`. A user's code puts it in the place of its right term,
        // so two places take turns, and the last turn is that of `to`.
        let is_kernel = matches!(reducer, Reducer::Kernel(_));
        let spare =
            self.schedule.temporary(if size > 2 || size > 1 && !(is_kernel && own.is_some()) { to.len } else { 0 });
        let mut sum = std::ptr::null();
        for member in 0..size {
            let is_free = if is_kernel { sum != to.start.cast_const() } else { (size - member) % 2 == 1 };
            let place = if is_free { to } else { &spare };
            let term = if Some(member) == own { from.part(slice_of(member)) } else { place.clone() };
            if Some(member) != own {
                self.fetch(member, term.clone());
            }
            sum = match member {
                0 if size > 1 => term.start,
                0 => return self.schedule.copy(to, &term),
                _ => self.combine(if is_kernel { to } else { place }, sum, &term, reducer),
            };
        }
    }

    /// Makes `to` the result of `left op right`, and returns where it starts. Only for a kernel may it be `left`.
    fn combine(&mut self, to: &Buffer, left: *const u8, right: &Buffer, reducer: &Reducer) -> *mut u8 {
        if let Reducer::Custom { .. } = reducer {
            self.schedule.copy(to, right);
        }
        self.schedule.add(Step::Combine { reducer: reducer.clone(), left, right: right.start, to: to.clone() });
        to.start
    }

    /// Runs `work` on dense stand-ins that are apart, where the buffers are not so themselves.
    pub fn densely(&mut self, to: &Buffer, from: &Buffer, work: impl FnOnce(&mut Self, &Buffer, &Buffer)) {
        let is_usable = from.layout.is_none() && (to.layout.is_some() || to.start != from.start || to.len == 0);
        let source = if is_usable { from.clone() } else { self.schedule.snapshot(from) };
        let target = if to.layout.is_none() { to.clone() } else { self.schedule.temporary(to.len) };
        work(self, &target, &source);
        self.schedule.copy(to, &target);
    }

    /// Folds every member's `from` into the `to` of `root`, or of all members. Elsewhere `to` must be empty.
    pub fn reduce(&mut self, to: &Buffer, from: &Buffer, root: Option<usize>, reducer: &Reducer) {
        let (size, me, len) = (self.circle.size(), self.circle.me(), from.len);
        if len == 0 {
            return;
        }
        self.densely(to, from, |plan, to, from| {
            if root.is_none() && (size == 2 || size <= 4 && len <= 1 << 10) {
                // Each folds it all, which saves a second round of messages.
                return plan.fold(to, from, |_| 0..len, reducer);
            } else if len < size * SHORTEST_SLICE || size == 2 {
                let folder = root.unwrap_or(0);
                let whole = |member| 0..if member == folder { len } else { 0 };
                plan.fold(&to.part(whole(me)), from, whole, reducer);
                return root.map_or_else(|| plan.broadcast(to, folder), drop);
            }
            let share = len.div_ceil(size).next_multiple_of(reducer.size());
            let slice_of = |member: usize| len.min(member * share)..len.min((member + 1) * share);
            let gets_all = |member| root.is_none_or(|root| member == root);
            let sums = if gets_all(me) { to.part(slice_of(me)) } else { plan.schedule.temporary(slice_of(me).len()) };
            plan.fold(&sums, from, slice_of, reducer);
            plan.exchange(
                |member| gets_all(member).then(|| sums.clone()),
                |member| gets_all(me).then(|| to.part(slice_of(member))),
            );
        });
    }

    /// Gives each member the fold of those before it, and of its own if `fold` is inclusive. If it is not, the first
    /// member's `to` stays as it is.
    pub fn scan(&mut self, to: &Buffer, from: &Buffer, fold: Fold, reducer: &Reducer) {
        let (me, len) = (self.circle.me(), from.len);
        if len == 0 {
            return;
        }
        self.schedule.make_exact();
        let is_last = me + 1 == self.circle.size();
        let result = if fold == Fold::Exclusive && me == 0 { Buffer::dense(to.start, 0) } else { to.clone() };
        self.densely(&result, from, |plan, to, from| {
            let mut sum = from.clone();
            if me > 0 {
                let is_apart = fold != Fold::Exclusive && matches!(reducer, Reducer::Custom { .. });
                let earlier = if is_apart { plan.schedule.temporary(len) } else { to.clone() };
                plan.fetch(me - 1, earlier.clone());
                if fold != Fold::Exclusive || !is_last {
                    sum = if fold == Fold::Exclusive { plan.schedule.temporary(len) } else { to.clone() };
                    plan.combine(&sum, earlier.start, from, reducer);
                }
            }
            if !is_last {
                plan.send(me + 1, sum.clone());
            }
            if fold != Fold::Exclusive {
                plan.schedule.copy(to, &sum);
            }
        });
    }
}
