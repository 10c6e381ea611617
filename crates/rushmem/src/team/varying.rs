//! Collectives that go on in a scope, and in which the members first tell each other their lengths.

use super::Team;
use super::background::run_stage;
use super::movement::{cut, room_for};
use super::reduction::name_of;
use crate::engine::collective::{Call, Plan};
use crate::engine::datatype::Buffer;
use crate::engine::reduce::{Kernel, Reducer};
use crate::message::{readable, writable};
use crate::scope::Loan;
use crate::{Collecting, Element, Operation, Pending, Pod, Result, Scope};
use std::sync::{Arc, OnceLock};

/// Tells each member that has a count in `told` what it is. Returns what all have told this one if it `listens`, and
/// zeros otherwise.
async fn swap_counts(routine: &str, plan: &mut Plan<'_>, told: &[Option<usize>], listens: bool) -> Vec<usize> {
    let mut heard = vec![0; told.len()];
    let slots = writable(&mut heard);
    let slot = |member| slots.part(member * size_of::<usize>()..(member + 1) * size_of::<usize>());
    plan.exchange(|member| Some(readable(told[member].as_slice())), |member| listens.then(|| slot(member)));
    // SAFETY: both lists outlive the stage.
    unsafe { run_stage(routine, plan) }.await;
    heard
}

// For every `unsafe` block here: the buffers are slices of `Pod` elements that are borrowed for the whole scope, or
// vectors that the collective keeps until their stage is over.
impl Team {
    /// `count` for `root`, or for all members.
    fn count_for(&self, root: Option<usize>, count: usize) -> Vec<Option<usize>> {
        (0..self.ranks()).map(|member| root.is_none_or(|root| member == root).then_some(count)).collect()
    }

    /// Sends the members their `counts` elements from `outgoing`. If this one `listens`, `finish` gets what has come
    /// and how much from each.
    unsafe fn start_collecting<'scope, T: Pod, R: 'scope>(
        &self,
        scope: &'scope Scope<'scope, '_>,
        (routine, call, root): (&'static str, Call, Option<usize>),
        counts: Vec<Option<usize>>,
        outgoing: impl Fn(usize) -> Option<Buffer> + 'scope,
        finish: impl FnOnce(Vec<T>, Vec<usize>) -> R + 'scope,
    ) -> Collecting<'scope, R> {
        let (result, listens) = (Arc::new(OnceLock::new()), root.is_none_or(|root| self.rank() == root));
        let slot = result.clone();
        let collect = async move |plan: &mut Plan<'_>| {
            let lens = swap_counts(routine, plan, &counts, listens).await;
            let mut all = room_for(routine, &lens);
            let incoming = cut::<T>(routine, writable(&mut all), &lens);
            plan.exchange(outgoing, |member| incoming.of(member));
            // SAFETY: see above.
            unsafe { run_stage(routine, plan) }.await;
            slot.get_or_init(|| finish(all, lens));
        };
        let terms = (call, [size_of::<T>(), root.unwrap_or(0), 0]);
        // SAFETY: see above.
        Collecting { request: unsafe { self.start(scope, routine, terms, collect) }, result }
    }

    /// Starts a [`Team::gather`].
    ///
    /// ```
    /// rushmem::run(3, |job| {
    ///     let found = vec![job.rank(); job.rank()];
    ///     let all = rushmem::scope(|scope| {
    ///         let all = job.start_gather(scope, &found);
    ///         // Take the next step here.
    ///         Ok(all.wait())
    ///     })?;
    ///     assert_eq!(all, [1, 2, 2]);
    ///     Ok(())
    /// })?;
    /// # rushmem::Result::Ok(())
    /// ```
    pub fn start_gather<'scope, T: Pod>(
        &'scope self,
        scope: &'scope Scope<'scope, '_>,
        values: &'scope [T],
    ) -> Collecting<'scope, Vec<T>> {
        let (call, counts) = (("start_gather", Call::VaryingCollect, None), self.count_for(None, values.len()));
        // SAFETY: see above.
        unsafe { self.start_collecting(scope, call, counts, |_| Some(readable(values)), |all, _| all) }
    }

    /// Starts a [`Team::gather_to`].
    pub fn start_gather_to<'scope, T: Pod>(
        &'scope self,
        scope: &'scope Scope<'scope, '_>,
        root: usize,
        values: &'scope [T],
    ) -> Result<Collecting<'scope, Option<Vec<T>>>> {
        const ROUTINE: &str = "start_gather_to";
        self.checked_start(ROUTINE, Call::Gather, self.check_rank(root))?;
        let (call, counts) = ((ROUTINE, Call::Gather, Some(root)), self.count_for(Some(root), values.len()));
        let (outgoing, is_root) = (move |member| (member == root).then(|| readable(values)), self.rank() == root);
        // SAFETY: see above.
        Ok(unsafe { self.start_collecting(scope, call, counts, outgoing, move |all, _| is_root.then_some(all)) })
    }

    /// Starts a [`Team::all_to_all_varying`].
    pub fn start_all_to_all_varying<'scope, T: Pod>(
        &'scope self,
        scope: &'scope Scope<'scope, '_>,
        values: &'scope [T],
        counts: &[usize],
    ) -> Result<Collecting<'scope, (Vec<T>, Vec<usize>)>> {
        const ROUTINE: &str = "start_all_to_all_varying";
        let parts = self.checked_start(ROUTINE, Call::VaryingAllToAll, self.counted_parts(values, counts))?;
        let (call, counts) = ((ROUTINE, Call::VaryingAllToAll, None), counts.iter().copied().map(Some).collect());
        // SAFETY: see above.
        Ok(unsafe {
            self.start_collecting(scope, call, counts, move |member| parts.of(member), |all, lens| (all, lens))
        })
    }

    /// Starts a [`Team::scatter`].
    pub fn start_scatter<'scope, T: Pod>(
        &'scope self,
        scope: &'scope Scope<'scope, '_>,
        root: usize,
        values: &'scope [T],
        part: &'scope mut [T],
    ) -> Result<Pending<'scope, T>> {
        const ROUTINE: &str = "start_scatter";
        self.checked_start(ROUTINE, Call::Scatter, self.check_rank(root))?;
        let (counts, loan) = (self.count_for(Some(root), part.len()), Loan::of(part));
        let (to, is_root) = (loan.buffer(), self.rank() == root);
        let scatter = async move |plan: &mut Plan<'_>| {
            let lens = swap_counts(ROUTINE, plan, &counts, is_root).await;
            let outgoing = is_root.then(|| cut::<T>(ROUTINE, readable(values), &lens));
            plan.exchange(|member| outgoing.as_ref()?.of(member), |member| (member == root).then(|| to.clone()));
        };
        let terms = (Call::Scatter, [size_of::<T>(), root, 0]);
        // SAFETY: see above.
        Ok(Pending { request: unsafe { self.start(scope, ROUTINE, terms, scatter) }, loan })
    }

    /// Starts a [`Team::reduce_scatter`].
    pub fn start_reduce_scatter<'scope, T: Element, O: Operation<T>>(
        &'scope self,
        scope: &'scope Scope<'scope, '_>,
        _operation: O,
        values: &'scope [T],
        part: &'scope mut [T],
    ) -> Pending<'scope, T> {
        const ROUTINE: &str = "start_reduce_scatter";
        let (counts, loan) = (self.count_for(None, part.len()), Loan::of(part));
        let (to, from, kernel) = (loan.buffer(), readable(values), Kernel::of::<T, O>());
        let terms = (Call::ReduceScatter, [from.len, name_of(kernel), 0]);
        let fold = async move |plan: &mut Plan<'_>| {
            let parts = cut::<T>(ROUTINE, from.clone(), &swap_counts(ROUTINE, plan, &counts, true).await);
            plan.fold(&to, &from, |member| parts.range(member), &Reducer::Kernel(kernel));
        };
        // SAFETY: see above.
        Pending { request: unsafe { self.start(scope, ROUTINE, terms, fold) }, loan }
    }
}
