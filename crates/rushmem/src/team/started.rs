//! Collectives that go on in a scope, and whose lengths are the same on all members.

use super::reduction::{add_fold, name_of, reducer_of};
use super::{Team, check_len};
use crate::engine::collective::{Call, Fold, Plan};
use crate::engine::reduce::{Kernel, Reducer};
use crate::message::readable;
use crate::scope::Loan;
use crate::{Element, Operation, Pending, Pod, Request, Result, Scope};

/// The members must start these in the same order, and may wait for them in any. One moves along whenever some thread
/// of its rank waits or tests.
// For every `unsafe` block here: the buffers are slices of `Pod` elements that are borrowed for the whole scope.
impl Team {
    /// Starts a barrier, which is over once all members have started it.
    pub fn start_barrier<'scope>(&'scope self, scope: &'scope Scope<'scope, '_>) -> Request<'scope> {
        // SAFETY: it has no buffers. Comparing the arguments takes all members.
        unsafe { self.start(scope, "start_barrier", (Call::Barrier, [0; 3]), async |_| ()) }
    }

    /// Starts a [`Team::broadcast`].
    pub fn start_broadcast<'scope, T: Pod>(
        &'scope self,
        scope: &'scope Scope<'scope, '_>,
        root: usize,
        values: &'scope mut [T],
    ) -> Result<Pending<'scope, T>> {
        const ROUTINE: &str = "start_broadcast";
        self.checked_start(ROUTINE, Call::Broadcast, self.check_rank(root))?;
        let loan = Loan::of(values);
        let values = loan.buffer();
        let terms = (Call::Broadcast, [values.len, root, 0]);
        // SAFETY: see above.
        let request = unsafe { self.start(scope, ROUTINE, terms, async move |plan| plan.broadcast(&values, root)) };
        Ok(Pending { request, loan })
    }

    /// Starts a [`Team::reduce`].
    ///
    /// ```
    /// rushmem::run(3, |job| {
    ///     let mut residual = [job.rank() as f64];
    ///     Ok(rushmem::scope(|scope| {
    ///         let largest = job.start_reduce(scope, rushmem::Max, &mut residual);
    ///         // Take the next step here.
    ///         assert_eq!(largest.wait(), [2.0]);
    ///         Ok(())
    ///     })?)
    /// })?;
    /// # rushmem::Result::Ok(())
    /// ```
    pub fn start_reduce<'scope, T: Element, O: Operation<T>>(
        &'scope self,
        scope: &'scope Scope<'scope, '_>,
        _operation: O,
        values: &'scope mut [T],
    ) -> Pending<'scope, T> {
        self.start_fold(scope, "start_reduce", values, Fold::All, Reducer::Kernel(Kernel::of::<T, O>()))
    }

    /// Starts a [`Team::scan`].
    pub fn start_scan<'scope, T: Element, O: Operation<T>>(
        &'scope self,
        scope: &'scope Scope<'scope, '_>,
        _operation: O,
        values: &'scope mut [T],
    ) -> Pending<'scope, T> {
        self.start_fold(scope, "start_scan", values, Fold::Inclusive, Reducer::Kernel(Kernel::of::<T, O>()))
    }

    /// Starts a [`Team::reduce_with`].
    ///
    /// `operation` runs in whichever of this rank's threads next waits or tests, for whatever reason. So it must not
    /// block or take a lock, and may capture only shared references and plain values.
    pub fn start_reduce_with<'scope, T: Pod>(
        &'scope self,
        scope: &'scope Scope<'scope, '_>,
        values: &'scope mut [T],
        operation: impl Fn(T, T) -> T + Copy + Send + 'scope,
    ) -> Pending<'scope, T> {
        const ROUTINE: &str = "start_reduce_with";
        // SAFETY: it is `Send`, and only the collective has it. Being `Copy`, it has no destructor that could unwind.
        self.start_fold(scope, ROUTINE, values, Fold::All, unsafe { reducer_of(ROUTINE, operation) })
    }

    /// Starts a [`Team::scan_with`], with an `operation` as for [`Team::start_reduce_with`].
    pub fn start_scan_with<'scope, T: Pod>(
        &'scope self,
        scope: &'scope Scope<'scope, '_>,
        values: &'scope mut [T],
        operation: impl Fn(T, T) -> T + Copy + Send + 'scope,
    ) -> Pending<'scope, T> {
        const ROUTINE: &str = "start_scan_with";
        // SAFETY: as in `start_reduce_with`.
        self.start_fold(scope, ROUTINE, values, Fold::Inclusive, unsafe { reducer_of(ROUTINE, operation) })
    }

    fn start_fold<'scope, T: Pod>(
        &self,
        scope: &'scope Scope<'scope, '_>,
        routine: &'static str,
        values: &'scope mut [T],
        fold: Fold,
        reducer: Reducer,
    ) -> Pending<'scope, T> {
        let loan = Loan::of(values);
        let values = loan.buffer();
        let terms = match reducer {
            Reducer::Kernel(kernel) => (Call::Reduce, [values.len, name_of(kernel), fold as usize]),
            Reducer::Custom { size, .. } => (Call::CustomFold, [values.len, size, fold as usize]),
        };
        // SAFETY: see above.
        let request =
            unsafe { self.start(scope, routine, terms, async move |plan| add_fold(plan, &values, fold, &reducer)) };
        Pending { request, loan }
    }

    /// Starts a [`Team::reduce_to`].
    pub fn start_reduce_to<'scope, T: Element, O: Operation<T>>(
        &'scope self,
        scope: &'scope Scope<'scope, '_>,
        root: usize,
        _operation: O,
        values: &'scope mut [T],
    ) -> Result<Pending<'scope, T>> {
        const ROUTINE: &str = "start_reduce_to";
        self.checked_start(ROUTINE, Call::ReduceTo, self.check_rank(root))?;
        let (loan, kernel) = (Loan::of(values), Kernel::of::<T, O>());
        let from = loan.buffer();
        let to = from.part(0..if self.rank() == root { from.len } else { 0 });
        let terms = (Call::ReduceTo, [from.len, name_of(kernel), root]);
        let reduce = async move |plan: &mut Plan<'_>| plan.reduce(&to, &from, Some(root), &Reducer::Kernel(kernel));
        // SAFETY: see above.
        Ok(Pending { request: unsafe { self.start(scope, ROUTINE, terms, reduce) }, loan })
    }

    /// Starts a [`Team::gather_into`].
    pub fn start_gather_into<'scope, T: Pod>(
        &'scope self,
        scope: &'scope Scope<'scope, '_>,
        values: &'scope [T],
        all: &'scope mut [T],
    ) -> Result<Pending<'scope, T>> {
        const ROUTINE: &str = "start_gather_into";
        self.checked_start(
            ROUTINE,
            Call::Collect,
            check_len("all", all.len(), values.len().saturating_mul(self.ranks())),
        )?;
        let (from, loan) = (readable(values), Loan::of(all));
        let (to, part) = (loan.buffer(), from.len);
        let collect =
            async move |plan: &mut Plan<'_>| plan.collect(&from, |member| to.part(member * part..(member + 1) * part));
        // SAFETY: see above.
        Ok(Pending { request: unsafe { self.start(scope, ROUTINE, (Call::Collect, [part, 0, 0]), collect) }, loan })
    }

    /// Starts a [`Team::all_to_all`].
    pub fn start_all_to_all<'scope, T: Pod>(
        &'scope self,
        scope: &'scope Scope<'scope, '_>,
        values: &'scope [T],
        received: &'scope mut [T],
    ) -> Result<Pending<'scope, T>> {
        const ROUTINE: &str = "start_all_to_all";
        let part = self.checked_start(ROUTINE, Call::AllToAll, self.equal_part(values, received.len()))?;
        let (from, loan) = (readable(values), Loan::of(received));
        let (to, bytes_of) = (loan.buffer(), move |member| member * part..(member + 1) * part);
        let exchange = async move |plan: &mut Plan<'_>| {
            plan.exchange(|member| Some(from.part(bytes_of(member))), |member| Some(to.part(bytes_of(member))));
        };
        // SAFETY: see above.
        Ok(Pending { request: unsafe { self.start(scope, ROUTINE, (Call::AllToAll, [part, 0, 0]), exchange) }, loan })
    }
}
