//! Teams, and their collective operations on ordinary slices.
#![allow(unsafe_code)]

use crate::engine::collective::{self, Call, Fold, Group, Spacing};
use crate::engine::reduce::Kernel;
use crate::engine::{Result, error, rma};
use crate::{Element, Operation, Pod, Sum, in_step, unless_out_of_step};
use std::cell::Cell;
use std::marker::PhantomData;

enum Inner {
    World(&'static collective::Team),
    Split(collective::Team),
}

/// Ranks that make collective calls together. Every method that communicates is collective, and numbers ranks
/// from 0 within the team.
///
/// A team can move to another thread, but not be shared: its calls have to come in one order.
pub struct Team(Inner, PhantomData<Cell<()>>);

fn check_len(name: &str, len: usize, expected: usize) -> Result<()> {
    if len == expected { Ok(()) } else { Err(error!(Argument, "`{name}` has {len} elements, but needs {expected}")) }
}

// For every `unsafe` block here: the pointers come from slices of the lengths given, which are borrowed until the
// operation has ended and cannot overlap. Their elements are `Pod`, so any bytes may be copied out and in.
impl Team {
    pub(crate) fn world(team: &'static collective::Team) -> Self {
        Self(Inner::World(team), PhantomData)
    }

    #[inline(always)]
    fn inner(&self) -> &collective::Team {
        match &self.0 {
            Inner::World(team) => team,
            Inner::Split(team) => team,
        }
    }

    #[inline(always)]
    fn run(&self, routine: &str, operation: impl Future<Output = ()>) {
        in_step(routine, self.inner().run(operation));
    }

    /// This process's number in the team.
    #[inline]
    pub fn rank(&self) -> usize {
        self.inner().me()
    }

    /// The number of members.
    #[inline]
    pub fn ranks(&self) -> usize {
        self.inner().size()
    }

    /// The number in the job of the team's `rank`.
    pub fn to_job_rank(&self, rank: usize) -> Option<usize> {
        self.inner().group().rank(rank)
    }

    /// The number in the team of the job's `rank`.
    pub fn to_team_rank(&self, rank: usize) -> Option<usize> {
        self.inner().group().member(rank)
    }

    /// Waits for all members. Every transfer that any made before is then visible to all.
    #[inline]
    pub fn barrier(&self) {
        in_step("barrier", self.inner().barrier(Call::Barrier));
    }

    /// Overwrites every member's `values` with those of `root`.
    #[inline]
    pub fn broadcast<T: Pod>(&self, root: usize, values: &mut [T]) -> Result<()> {
        if root >= self.ranks() {
            return Err(rma::out_of_range(root, self.ranks()));
        }
        let (len, start) = (size_of_val(values), values.as_mut_ptr().cast());
        // SAFETY: see above. The root is a member.
        self.run("broadcast", unsafe { self.inner().broadcast(start, start, len, root) });
        Ok(())
    }

    /// Returns the `values` of all members, one after another. Their lengths may differ.
    pub fn gather<T: Pod>(&self, values: &[T]) -> Vec<T> {
        let counts = in_step("gather", self.inner().strict_exchange(Call::Collect, values.len() as u64));
        let counts: Vec<_> = (0..self.ranks()).map(|rank| counts(rank) as usize).collect();
        let mut all = vec![T::zeroed(); counts.iter().fold(0, |sum, &count| count.saturating_add(sum))];
        // SAFETY: see above.
        self.run("gather", unsafe {
            self.inner().collect(all.as_mut_ptr().cast(), values.as_ptr().cast(), |rank| counts[rank] * size_of::<T>())
        });
        all
    }

    /// Like [`Team::gather`], when all members give the same length.
    #[inline]
    pub fn gather_into<T: Pod>(&self, values: &[T], all: &mut [T]) -> Result<()> {
        check_len("all", all.len(), values.len().saturating_mul(self.ranks()))?;
        let (to, from, len) = (all.as_mut_ptr().cast(), values.as_ptr().cast(), size_of_val(values));
        // SAFETY: see above.
        self.run("gather_into", unsafe { self.inner().collect(to, from, |_| len) });
        Ok(())
    }

    /// Cuts `values` into one equal part for each member, and sends each its own. `received` gets those of all
    /// members, one after another.
    #[inline]
    pub fn all_to_all<T: Pod>(&self, values: &[T], received: &mut [T]) -> Result<()> {
        check_len("values", values.len(), values.len().next_multiple_of(self.ranks()))?;
        check_len("received", received.len(), values.len())?;
        let (to, from, part) =
            (received.as_mut_ptr().cast(), values.as_ptr().cast(), size_of_val(values) / self.ranks());
        // SAFETY: see above.
        self.run("all_to_all", unsafe { self.inner().all_to_all(to, from, part, Spacing::DENSE) });
        Ok(())
    }

    #[inline]
    fn fold<T: Element, O: Operation<T>>(&self, routine: &str, from: Option<&[T]>, to: &mut [T], fold: Fold) {
        let (count, to) = (to.len(), to.as_mut_ptr());
        let from = from.map_or(to.cast_const(), |from| from[..count].as_ptr());
        // SAFETY: see above.
        self.run(routine, unsafe { self.inner().reduce(to.cast(), from.cast(), count, Kernel::of::<T, O>(), fold) });
    }

    /// Replaces each element with the result of `operation` over that element of all members.
    ///
    /// The order is fixed, `((x0 + x1) + x2) + ...`, so floats give the same bits on every rank and in every run.
    #[inline]
    pub fn reduce<T: Element, O: Operation<T>>(&self, _operation: O, values: &mut [T]) {
        self.fold::<T, O>("reduce", None, values, Fold::All);
    }

    /// Like [`Team::reduce`], but leaves `values` as they are.
    #[inline]
    pub fn reduce_into<T: Element, O: Operation<T>>(
        &self,
        _operation: O,
        values: &[T],
        results: &mut [T],
    ) -> Result<()> {
        check_len("results", results.len(), values.len())?;
        self.fold::<T, O>("reduce_into", Some(values), results, Fold::All);
        Ok(())
    }

    /// Like [`Team::reduce`], for one value.
    #[inline]
    pub fn reduce_value<T: Element, O: Operation<T>>(&self, _operation: O, mut value: T) -> T {
        self.fold::<T, O>("reduce_value", None, std::slice::from_mut(&mut value), Fold::All);
        value
    }

    /// Like [`Team::reduce`], over the members up to and including this one.
    pub fn scan<T: Element, O: Operation<T>>(&self, _operation: O, values: &mut [T]) {
        self.fold::<T, O>("scan", None, values, Fold::Inclusive);
    }

    /// Replaces each element with its sum over the members before this one. The first gets zeros.
    pub fn exclusive_sum<T: Element>(&self, values: &mut [T])
    where
        Sum: Operation<T>,
    {
        self.fold::<T, Sum>("exclusive_sum", None, values, Fold::Exclusive);
    }

    fn form(&self, group: Result<Group>) -> Result<Option<Self>> {
        let team = unless_out_of_step("split", self.inner().split(group))?;
        Ok(team.map(|team| Self(Inner::Split(team), PhantomData)))
    }

    /// Makes a team of `size` members, from `start` in steps of `stride`, which may be negative. The others get `None`.
    pub fn split(&self, start: usize, stride: isize, size: usize) -> Result<Option<Self>> {
        self.form(self.inner().group().subset(start, stride, size))
    }

    /// Lays the members out in rows of `width`, and returns the teams of this one's row and of its column.
    pub fn split_2d(&self, width: usize) -> Result<(Self, Self)> {
        let groups = self.inner().group().row_and_column(self.rank(), width);
        let row = self.form(groups.clone().map(|[row, _]| row))?;
        Ok(row.zip(self.form(groups.map(|[_, column]| column))?).expect("a member is in its own row and column"))
    }
}
