//! Reductions and scans.

use super::{Role, check_apart, is_plain, launch, nothing};
use crate::abi::{Form, Handle, IN_PLACE, Integers};
use crate::comm::Comm;
use crate::engine::collective::{Fold, Plan};
use crate::engine::datatype::Buffer;
use crate::engine::reduce::Reducer;
use crate::{Result, datatype, op};
use std::ffi::c_int;

// For every `unsafe` block here: the program vouches for its buffers.

/// The arguments that all reductions have.
#[derive(Clone, Copy)]
pub struct Operands {
    pub sendbuf: *const u8,
    pub recvbuf: *mut u8,
    pub datatype: Handle,
    pub op: Handle,
}

impl Operands {
    #[inline(always)]
    fn reducer(self) -> Result<Reducer> {
        op::reducer(self.op, self.datatype)
    }

    #[inline(always)]
    fn source(self, count: i64) -> Result<Buffer> {
        datatype::get(self.datatype)?.buffer(self.sendbuf, count, "sendbuf")
    }

    #[inline(always)]
    fn target(self, count: i64) -> Result<Buffer> {
        datatype::get(self.datatype)?.buffer(self.recvbuf, count, "recvbuf")
    }

    /// The target and the source, for a rank that may work in place.
    #[inline(always)]
    fn both(self, received: i64, sent: i64, comm: &Comm) -> Result<(Buffer, Buffer)> {
        let is_in_place = IN_PLACE.is_at(self.sendbuf) && comm.local.is_none();
        let (to, from) = (self.target(received)?, if is_in_place { self.target(sent) } else { self.source(sent) }?);
        check_apart(&from, &to, is_in_place).map(|()| (to, from))
    }
}

/// Sends `from` to the other group's member `folder`, and folds what that group sends into `to`.
fn fold_across(plan: &mut Plan, to: &Buffer, from: &Buffer, folder: usize, reducer: &Reducer) {
    let whole = |member| 0..if member == folder { from.len } else { 0 };
    plan.densely(to, from, |plan, to, from| plan.fold(to, from, whole, reducer));
}

pub unsafe fn to_root(operands: Operands, count: i64, root: c_int, comm: &Comm, form: Form) -> Result<()> {
    let (to, from) = match Role::of(root, comm)? {
        Role::Root if comm.local.is_none() => operands.both(count, count, comm)?,
        Role::Root => (operands.target(count)?, nothing()),
        Role::Leaf(_) => (nothing(), operands.source(count)?),
        // SAFETY: it has no buffers.
        Role::Bystander => return unsafe { launch(comm, form, &|_| ()) },
    };
    let (reducer, root) = (operands.reducer()?, root as usize);
    // SAFETY: see above.
    unsafe {
        launch(comm, form, &|plan| match comm.local {
            None => plan.reduce(&to, &from, Some(root), &reducer),
            Some(_) => fold_across(plan, &to, &from, root, &reducer),
        })
    }
}

#[inline(always)]
pub unsafe fn to_all(operands: Operands, count: i64, comm: &Comm, form: Form) -> Result<()> {
    let ((to, from), reducer) = (operands.both(count, count, comm)?, operands.reducer()?);
    // SAFETY: see above.
    unsafe {
        if is_plain(comm, form) {
            return Ok(comm.circle.reduce(&to, &from, &reducer)?);
        }
        launch(comm, form, &|plan| {
            let Some(local) = &comm.local else { return plan.reduce(&to, &from, None, &reducer) };
            fold_across(plan, &if local.me() == 0 { to.clone() } else { nothing() }, &from, 0, &reducer);
            plan.within(local).broadcast(&to, 0);
        })
    }
}

/// `MPI_Reduce_scatter` with `counts`, and `MPI_Reduce_scatter_block` with one `count` for all.
pub unsafe fn scattered(
    operands: Operands,
    counts: Option<Integers>,
    count: i64,
    comm: &Comm,
    form: Form,
) -> Result<()> {
    let (size, me, datatype) = (comm.size(), comm.rank(), datatype::get(operands.datatype)?);
    let counts: Vec<_> = counts.map_or(Ok(vec![count; size]), |counts| counts.read(size).map(Iterator::collect))?;
    let mut ends = vec![0usize];
    for &count in &counts {
        ends.push(datatype.packed_size(count, "recvbuf")?.saturating_add(ends[ends.len() - 1]));
    }
    let total = counts.iter().fold(0, |sum: i64, &count| sum.saturating_add(count));
    let ((to, from), reducer) = (operands.both(counts[me], total, comm)?, operands.reducer()?);
    let slice_of = |member: usize| ends[member]..ends[member + 1];
    // SAFETY: see above.
    unsafe {
        launch(comm, form, &|plan| {
            let Some(local) = &comm.local else {
                return plan.densely(&to, &from, |plan, to, from| plan.fold(to, from, slice_of, &reducer));
            };
            // The other group does not know how this one cuts the result.
            let sums = plan.schedule.temporary(if me == 0 { from.len } else { 0 });
            fold_across(plan, &sums, &from, 0, &reducer);
            let part = |member| (me == 0).then(|| sums.part(slice_of(member)));
            plan.within(local).exchange(part, |member| (member == 0).then(|| to.clone()));
        })
    }
}

pub unsafe fn scan(operands: Operands, count: i64, fold: Fold, comm: &Comm, form: Form) -> Result<()> {
    let has_result = fold != Fold::Exclusive || comm.intra()?.rank() > 0 || IN_PLACE.is_at(operands.sendbuf);
    let (to, from) = operands.both(if has_result { count } else { 0 }, count, comm.intra()?)?;
    // The first rank's `recvbuf` may be anything, but that it is the same shows a mistake which the others report too.
    if !has_result && operands.sendbuf == operands.recvbuf.cast_const() {
        check_apart(&from, &from, false)?;
    }
    let reducer = operands.reducer()?;
    // SAFETY: see above.
    unsafe { launch(comm, form, &|plan| plan.scan(&to, &from, fold, &reducer)) }
}
