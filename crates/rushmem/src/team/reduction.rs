//! Reductions and scans.

use super::movement::cut;
use super::{Team, check_len};
use crate::engine::collective::{Call, Fold, Plan};
use crate::engine::datatype::Buffer;
use crate::engine::reduce::{CustomCombine, Kernel, Reducer};
use crate::engine::{Result, error};
use crate::message::{readable, writable};
use crate::{Element, Operation, Pod, Sum, end_job};
use std::cell::Cell;
use std::panic::{AssertUnwindSafe, catch_unwind};
use std::sync::Arc;

/// Differs between kernels.
#[inline(always)]
pub(super) fn name_of(kernel: Kernel) -> usize {
    kernel.size << 8 | usize::from(kernel.id)
}

thread_local! {
    /// Whether this thread is in a reduction's closure.
    static IS_COMBINING: Cell<bool> = const { Cell::new(false) };
}

/// Keeps collective calls out of closures. Members run those at different times, or not at all, and a started one
/// can run in the middle of another meeting.
#[inline(always)]
pub(crate) fn check_not_combining() {
    if IS_COMBINING.get() {
        end_job("a reduction's operation", &error!(State, "it has made a collective call"));
    }
}

/// Adds a reduction or a scan in place.
pub(super) fn add_fold(plan: &mut Plan, values: &Buffer, fold: Fold, reducer: &Reducer) {
    match fold {
        Fold::All => plan.reduce(values, values, None, reducer),
        _ => plan.scan(values, values, fold, reducer),
    }
}

/// A panic in `operation` ends the job, as peers are still using this rank's buffers and waiting for its results.
///
/// # Safety
/// The result must not outlive what `operation` borrows. One thread at a time may use it, and only this one unless
/// `operation` is `Send`.
pub(super) unsafe fn reducer_of<T: Pod>(routine: &'static str, operation: impl Fn(T, T) -> T) -> Reducer {
    let combine = move |left: *const u8, right: *mut u8, count: usize| {
        let (left, right) = (left.cast::<T>(), right.cast::<T>());
        // SAFETY: both arrays have `count` elements, for which any bytes are valid.
        let step = |index| unsafe {
            let (left, right) = (left.add(index), right.add(index));
            right.write_unaligned(operation(left.read_unaligned(), right.read_unaligned()));
        };
        let was_combining = IS_COMBINING.replace(true);
        catch_unwind(AssertUnwindSafe(|| (0..count).for_each(step)))
            .unwrap_or_else(|_| end_job(routine, &error!(State, "the operation panicked")));
        IS_COMBINING.set(was_combining);
    };
    let combine: Arc<dyn Fn(*const u8, *mut u8, usize) + '_> = Arc::new(combine);
    // SAFETY: this only adds the bounds that the caller's promise stands in for.
    let combine = unsafe { std::mem::transmute::<Arc<dyn Fn(*const u8, *mut u8, usize)>, Arc<CustomCombine>>(combine) };
    Reducer::Custom { size: size_of::<T>(), combine }
}

// For every `unsafe` block here: the pointers come from slices of the lengths given, which are borrowed until the
// operation has ended and cannot overlap. Their elements are `Pod`, so any bytes may be copied out and in.
impl Team {
    #[inline]
    fn fold<T: Element, O: Operation<T>>(&self, routine: &str, from: Option<&[T]>, to: &mut [T], fold: Fold) {
        let (count, to, kernel) = (to.len(), writable(to), Kernel::of::<T, O>());
        let from = from.map_or(to.clone(), |from| readable(&from[..count]));
        // SAFETY: see above.
        self.run(routine, unsafe { self.gate().reduce(to.start, from.start, count, kernel, fold) });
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
        self.checked("reduce_into", Call::Reduce, check_len("results", results.len(), values.len()))?;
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

    /// Like [`Team::reduce`], but only the `values` of `root` change.
    pub fn reduce_to<T: Element, O: Operation<T>>(&self, root: usize, _operation: O, values: &mut [T]) -> Result<()> {
        self.checked("reduce_to", Call::ReduceTo, self.check_rank(root))?;
        let (from, kernel) = (writable(values), Kernel::of::<T, O>());
        self.agree("reduce_to", Call::ReduceTo, [from.len, name_of(kernel), root], 0);
        let to = from.part(0..if self.rank() == root { from.len } else { 0 });
        // SAFETY: see above.
        unsafe { self.perform("reduce_to", |plan| plan.reduce(&to, &from, Some(root), &Reducer::Kernel(kernel))) };
        Ok(())
    }

    /// Reduces `values`, and fills each member's `part` in turn with the results.
    ///
    /// The parts' lengths may differ. Unless they add up to that of `values`, the job ends.
    pub fn reduce_scatter<T: Element, O: Operation<T>>(&self, _operation: O, values: &[T], part: &mut [T]) {
        const ROUTINE: &str = "reduce_scatter";
        let (from, kernel) = (readable(values), Kernel::of::<T, O>());
        let lens = self.agree(ROUTINE, Call::ReduceScatter, [from.len, name_of(kernel)], part.len());
        let (to, parts, reducer) = (writable(part), cut::<T>(ROUTINE, from.clone(), &lens), Reducer::Kernel(kernel));
        // SAFETY: see above.
        unsafe { self.perform(ROUTINE, |plan| plan.fold(&to, &from, |member| parts.range(member), &reducer)) };
    }

    /// Like [`Team::reduce`], with any function and any type of element. The fold goes from the left in the order of
    /// the members, so `operation` need not be commutative or associative.
    ///
    /// Each member's `operation` may be given any of the elements, and runs on the thread of this call. A panic or a
    /// collective call in it ends the job.
    ///
    /// ```
    /// rushmem::run(3, |job| {
    ///     let mut digits = [job.rank() + 1];
    ///     job.reduce_with(&mut digits, |left, right| 10 * left + right);
    ///     assert_eq!(digits, [123]);
    ///     Ok(())
    /// })?;
    /// # rushmem::Result::Ok(())
    /// ```
    pub fn reduce_with<T: Pod>(&self, values: &mut [T], operation: impl Fn(T, T) -> T) {
        self.fold_with("reduce_with", writable(values), Fold::All, operation);
    }

    /// Like [`Team::reduce_with`], over the members up to and including this one.
    pub fn scan_with<T: Pod>(&self, values: &mut [T], operation: impl Fn(T, T) -> T) {
        self.fold_with("scan_with", writable(values), Fold::Inclusive, operation);
    }

    fn fold_with<T: Pod>(&self, routine: &'static str, values: Buffer, fold: Fold, operation: impl Fn(T, T) -> T) {
        self.agree(routine, Call::CustomFold, [values.len, size_of::<T>(), fold as usize], 0);
        // SAFETY: see above. The schedule runs on this thread, and is gone on return.
        unsafe {
            let reducer = reducer_of(routine, &operation);
            self.perform(routine, |plan| add_fold(plan, &values, fold, &reducer));
        }
    }
}
