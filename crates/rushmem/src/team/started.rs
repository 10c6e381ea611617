//! Collectives that go on in a scope.

use super::reduction::name_of;
use super::{Team, check_len};
use crate::engine::collective::{Call, Plan, Schedule};
use crate::engine::error;
use crate::engine::reduce::{Kernel, Reducer};
use crate::message::readable;
use crate::scope::Loan;
use crate::{Element, Max, Operation, Pending, Pod, Request, Result, Scope, end_job, in_step};

/// The call, its length in bytes and one more argument; then the complements of those. The members agree if and only if
/// the maximum over all of them changes no word.
type Terms = [[u64; 3]; 2];

/// The members must start these in the same order, and may wait for them in any. One moves along whenever some thread
/// of its rank waits or tests.
// For every `unsafe` block here: the buffers are slices of `Pod` elements that are borrowed for the whole scope.
impl Team {
    /// Compares the members' arguments in messages of a fixed length, and runs `collective` only if they agree.
    unsafe fn start<'scope>(
        &self,
        scope: &'scope Scope<'scope, '_>,
        routine: &'static str,
        arguments: [usize; 3],
        collective: impl FnOnce(&mut Plan),
    ) -> Request<'scope> {
        let terms: Terms = [arguments.map(|word| word as u64), arguments.map(|word| !word as u64)];
        let (mut check, mut body) = (Schedule::default(), Schedule::default());
        let most = check.temporary(size_of::<Terms>());
        self.background.plan(&mut check, false).reduce(&most, &most, None, &Reducer::Kernel(Kernel::of::<u64, Max>()));
        collective(&mut self.background.plan(&mut body, false));
        // SAFETY: see above. The temporary is aligned, and lives as long as `check`. No user's code runs.
        unsafe {
            scope.spawn(async move {
                most.start.cast::<Terms>().write(terms);
                in_step(routine, check.run().await);
                if most.start.cast::<Terms>().read() != terms {
                    end_job(routine, &error!(Mismatch, "another rank has started a different collective"));
                }
                in_step(routine, body.run().await);
            })
        }
    }

    /// Starts a barrier, which is over once all members have started it.
    pub fn start_barrier<'scope>(&'scope self, scope: &'scope Scope<'scope, '_>) -> Request<'scope> {
        // SAFETY: it has no buffers. Comparing the arguments takes all members.
        unsafe { self.start(scope, "start_barrier", [Call::Barrier as usize, 0, 0], |_| ()) }
    }

    /// Starts a [`Team::broadcast`].
    pub fn start_broadcast<'scope, T: Pod>(
        &'scope self,
        scope: &'scope Scope<'scope, '_>,
        root: usize,
        values: &'scope mut [T],
    ) -> Result<Pending<'scope, T>> {
        self.check_rank(root)?;
        let loan = Loan::of(values);
        let values = loan.buffer();
        let arguments = [Call::Broadcast as usize, values.len, root];
        // SAFETY: see above.
        let request = unsafe { self.start(scope, "start_broadcast", arguments, |plan| plan.broadcast(&values, root)) };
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
        let (loan, kernel) = (Loan::of(values), Kernel::of::<T, O>());
        let values = loan.buffer();
        let arguments = [Call::Reduce as usize, values.len, name_of(kernel)];
        let reduce = |plan: &mut Plan| plan.reduce(&values, &values, None, &Reducer::Kernel(kernel));
        // SAFETY: see above.
        Pending { request: unsafe { self.start(scope, "start_reduce", arguments, reduce) }, loan }
    }

    /// Starts a [`Team::gather_into`].
    pub fn start_gather_into<'scope, T: Pod>(
        &'scope self,
        scope: &'scope Scope<'scope, '_>,
        values: &'scope [T],
        all: &'scope mut [T],
    ) -> Result<Pending<'scope, T>> {
        check_len("all", all.len(), values.len().saturating_mul(self.ranks()))?;
        let (from, loan) = (readable(values), Loan::of(all));
        let (to, arguments) = (loan.buffer(), [Call::Collect as usize, from.len, 0]);
        let collect =
            |plan: &mut Plan| plan.collect(&from, |member| to.part(member * from.len..(member + 1) * from.len));
        // SAFETY: see above.
        Ok(Pending { request: unsafe { self.start(scope, "start_gather_into", arguments, collect) }, loan })
    }

    /// Starts a [`Team::all_to_all`].
    pub fn start_all_to_all<'scope, T: Pod>(
        &'scope self,
        scope: &'scope Scope<'scope, '_>,
        values: &'scope [T],
        received: &'scope mut [T],
    ) -> Result<Pending<'scope, T>> {
        let part = self.equal_part(values, received.len())?;
        let (from, loan) = (readable(values), Loan::of(received));
        let (to, arguments) = (loan.buffer(), [Call::AllToAll as usize, part, 0]);
        let exchange = |plan: &mut Plan| {
            let bytes_of = |member| member * part..(member + 1) * part;
            plan.exchange(|member| Some(from.part(bytes_of(member))), |member| Some(to.part(bytes_of(member))));
        };
        // SAFETY: see above.
        Ok(Pending { request: unsafe { self.start(scope, "start_all_to_all", arguments, exchange) }, loan })
    }
}
