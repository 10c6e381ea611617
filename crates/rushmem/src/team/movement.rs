//! Collectives that move elements without looking at them.

use super::{Parts, Team, check_len};
use crate::engine::collective::{Call, Circle, Spacing};
use crate::engine::datatype::Buffer;
use crate::engine::{Result, error};
use crate::message::{readable, writable, zeros};
use crate::{Pod, end_job};

fn in_bytes<T>(counts: &[usize]) -> impl Iterator<Item = usize> {
    counts.iter().map(|count| count.saturating_mul(size_of::<T>()))
}

pub(super) fn room_for<T: Pod>(routine: &str, counts: &[usize]) -> Vec<T> {
    zeros(routine, counts.iter().fold(0, |sum, &count| count.saturating_add(sum)))
}

/// Cuts `whole` as the members ask. They are under way by now, so it is too late to return an error.
pub(super) fn cut<T>(routine: &str, whole: Buffer, counts: &[usize]) -> Parts {
    let len = whole.len / size_of::<T>().max(1);
    Parts::new(whole, in_bytes::<T>(counts)).unwrap_or_else(|| {
        end_job(routine, &error!(Mismatch, "the members' parts do not add up to the {len} elements of `values`"))
    })
}

// For every `unsafe` block here: the pointers come from slices of the lengths given, which are borrowed until the
// operation has ended and cannot overlap. Their elements are `Pod`, so any bytes may be copied out and in.
impl Team {
    /// Overwrites every member's `values` with those of `root`.
    #[inline]
    pub fn broadcast<T: Pod>(&self, root: usize, values: &mut [T]) -> Result<()> {
        self.checked("broadcast", Call::Broadcast, self.check_rank(root))?;
        let buffer = writable(values);
        let Buffer { start, len, .. } = buffer;
        // SAFETY: see above.
        let long = |circle: &Circle| unsafe { circle.broadcast(&buffer, root) };
        // The circle would hand a larger team's broadcast to a gate of its own.
        if len < Circle::TEAM_BLOCK
            || self.ranks() != 2
            || !self.try_circle("broadcast", (Call::Broadcast, len, root), &buffer, long)
        {
            // SAFETY: see above. The root is a member.
            self.run("broadcast", unsafe { self.gate().broadcast(start, start, len, root) });
        }
        Ok(())
    }

    /// Returns the `values` of all members, one after another. Their lengths may differ.
    pub fn gather<T: Pod>(&self, values: &[T]) -> Vec<T> {
        let counts = self.agree("gather", Call::VaryingCollect, [size_of::<T>()], values.len());
        let mut all = room_for::<T>("gather", &counts);
        // SAFETY: see above.
        self.run("gather", unsafe {
            self.gate().collect(all.as_mut_ptr().cast(), values.as_ptr().cast(), |rank| counts[rank] * size_of::<T>())
        });
        all
    }

    /// Like [`Team::gather`], when all members give the same length.
    #[inline]
    pub fn gather_into<T: Pod>(&self, values: &[T], all: &mut [T]) -> Result<()> {
        self.checked(
            "gather_into",
            Call::Collect,
            check_len("all", all.len(), values.len().saturating_mul(self.ranks())),
        )?;
        let (to, from) = (writable(all), readable(values));
        // SAFETY: see above.
        let long = |circle: &Circle| unsafe { circle.collect(&to, Some(&from), from.len) };
        if from.len < Circle::TEAM_BLOCK || !self.try_circle("gather_into", (Call::Collect, from.len, 0), &from, long) {
            // SAFETY: see above.
            self.run("gather_into", unsafe { self.gate().collect(to.start, from.start, |_| from.len) });
        }
        Ok(())
    }

    /// Cuts `values` into one equal part for each member, and sends each its own. `received` gets those of all
    /// members, one after another.
    #[inline]
    pub fn all_to_all<T: Pod>(&self, values: &[T], received: &mut [T]) -> Result<()> {
        let part = self.checked("all_to_all", Call::AllToAll, self.equal_part(values, received.len()))?;
        let (to, from) = (writable(received), readable(values));
        // SAFETY: see above.
        let long = |circle: &Circle| unsafe { circle.all_to_all(&to, &from, part) };
        if part < Circle::TEAM_BLOCK || !self.try_circle("all_to_all", (Call::AllToAll, part, 0), &from, long) {
            // SAFETY: see above.
            self.run("all_to_all", unsafe { self.gate().all_to_all(to.start, from.start, part, Spacing::DENSE) });
        }
        Ok(())
    }

    /// The bytes for each member in an all-to-all.
    #[inline(always)]
    pub(super) fn equal_part<T>(&self, values: &[T], received: usize) -> Result<usize> {
        check_len("values", values.len(), values.len().next_multiple_of(self.ranks()))?;
        check_len("received", received, values.len()).map(|()| size_of_val(values) / self.ranks())
    }

    /// The same if the lengths vary.
    pub(super) fn counted_parts<T>(&self, values: &[T], counts: &[usize]) -> Result<Parts> {
        check_len("counts", counts.len(), self.ranks())?;
        Parts::new(readable(values), in_bytes::<T>(counts))
            .ok_or_else(|| error!(Argument, "`counts` does not add up to the {} elements of `values`", values.len()))
    }

    /// Cuts `values` into parts of the lengths in `counts`, and sends each member its own. Returns the parts from all
    /// members, one after another, and their lengths.
    pub fn all_to_all_varying<T: Pod>(&self, values: &[T], counts: &[usize]) -> Result<(Vec<T>, Vec<usize>)> {
        const ROUTINE: &str = "all_to_all_varying";
        let outgoing = self.checked(ROUTINE, Call::VaryingAllToAll, self.counted_parts(values, counts))?;
        self.agree(ROUTINE, Call::VaryingAllToAll, [size_of::<T>()], 0);
        let mut lens = vec![0; self.ranks()];
        self.all_to_all(counts, &mut lens)?;
        let mut received = room_for(ROUTINE, &lens);
        let incoming = cut::<T>(ROUTINE, writable(&mut received), &lens);
        // SAFETY: see above.
        unsafe {
            self.perform(ROUTINE, |plan| plan.exchange(|member| outgoing.of(member), |member| incoming.of(member)))
        };
        Ok((received, lens))
    }

    /// Like [`Team::gather`], but only `root` gets the values.
    pub fn gather_to<T: Pod>(&self, root: usize, values: &[T]) -> Result<Option<Vec<T>>> {
        self.checked("gather_to", Call::Gather, self.check_rank(root))?;
        let lens = self.agree("gather_to", Call::Gather, [root, size_of::<T>()], values.len());
        let mut all = (self.rank() == root).then(|| room_for("gather_to", &lens));
        let incoming = all.as_mut().map(|all| cut::<T>("gather_to", writable(all), &lens));
        let outgoing = |member| (member == root).then(|| readable(values));
        // SAFETY: see above.
        unsafe { self.perform("gather_to", |plan| plan.exchange(outgoing, |member| incoming.as_ref()?.of(member))) };
        Ok(all)
    }

    /// Fills each member's `part` in turn from the `values` of `root`. The others' `values` are ignored.
    ///
    /// The parts' lengths may differ. Unless they add up to that of `values`, the job ends.
    pub fn scatter<T: Pod>(&self, root: usize, values: &[T], part: &mut [T]) -> Result<()> {
        self.checked("scatter", Call::Scatter, self.check_rank(root))?;
        let lens = self.agree("scatter", Call::Scatter, [root, size_of::<T>()], part.len());
        let outgoing = (self.rank() == root).then(|| cut::<T>("scatter", readable(values), &lens));
        let part = writable(part);
        let incoming = |member| (member == root).then(|| part.clone());
        // SAFETY: see above.
        unsafe { self.perform("scatter", |plan| plan.exchange(|member| outgoing.as_ref()?.of(member), incoming)) };
        Ok(())
    }
}
