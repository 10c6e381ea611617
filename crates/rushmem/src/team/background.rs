//! How a collective runs in a scope: in stages, of which the first compares the members' arguments.
//!
//! All stages have one tag. Messages between two members keep their order, so those of different stages cannot mix.

use super::{Team, check_not_combining};
use crate::engine::collective::{Call, Circle, Plan, Schedule};
use crate::engine::error;
use crate::engine::reduce::{Kernel, Reducer};
use crate::message::writable;
use crate::{Max, Request, Result, Scope, end_job, in_step};
use std::sync::Arc;

/// What the members must agree on.
type Terms = (Call, [usize; 3]);

/// Takes the steps that have been planned since the last stage.
///
/// # Safety
/// Their buffers must be valid.
pub(super) async unsafe fn run_stage(routine: &str, plan: &mut Plan<'_>) {
    // SAFETY: as the caller promises.
    in_step(routine, unsafe { std::mem::take(plan.schedule).run().await });
}

/// Runs `collective` only if the members agree. It takes its turn among the team's when it is first polled, which
/// spawning it does.
///
/// # Safety
/// The buffers that `collective` leaves in the plan must be valid until the end.
async unsafe fn run_agreed(
    circle: Arc<Circle>,
    routine: &'static str,
    (call, [first, second, third]): Terms,
    collective: impl AsyncFnOnce(&mut Plan<'_>),
) {
    let mut schedule = Schedule::default();
    let plan = &mut circle.plan(&mut schedule, false);
    // With each word goes its complement, so the members agree if and only if the maximum changes none.
    let words = [call as usize, first, second, third].map(|word| [word as u64, !word as u64]);
    let mut most = words;
    let buffer = writable(&mut most);
    plan.reduce(&buffer, &buffer, None, &Reducer::Kernel(Kernel::of::<u64, Max>()));
    // SAFETY: `most` is pinned with this future.
    unsafe { run_stage(routine, plan) }.await;
    if most != words {
        end_job(routine, &error!(Mismatch, "another rank has started a different collective"));
    }
    collective(plan).await;
    // SAFETY: as the caller promises.
    unsafe { run_stage(routine, plan) }.await;
}

impl Team {
    /// # Safety
    /// As for [`Scope::spawn`], of `collective` and the buffers that it leaves in the plan.
    pub(super) unsafe fn start<'scope>(
        &self,
        scope: &'scope Scope<'scope, '_>,
        routine: &'static str,
        terms: Terms,
        collective: impl AsyncFnOnce(&mut Plan<'_>) + 'scope,
    ) -> Request<'scope> {
        check_not_combining();
        // SAFETY: as the caller promises.
        unsafe { scope.spawn(run_agreed(self.background.clone(), routine, terms, collective)) }
    }

    /// Like [`Team::checked`]. The refusal borrows nothing, so no scope has to wait for it.
    pub(super) fn checked_start<T>(&self, routine: &'static str, call: Call, checks: Result<T>) -> Result<T> {
        checks.inspect_err(|_| {
            check_not_combining();
            let (circle, refusal) = (self.background.clone(), (call, [usize::MAX; 3]));
            // SAFETY: it has no buffers, and holds nothing that belongs to a thread.
            unsafe { self.background.post().spawn(run_agreed(circle, routine, refusal, async |_| ())) };
        })
    }
}
