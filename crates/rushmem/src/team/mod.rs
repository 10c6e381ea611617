//! Teams, and their collective operations on ordinary slices.
//!
//! Every blocking collective starts at the team's gate, where members that disagree end the job. Those that go on with
//! messages therefore know that each is as long as its receive. A shorter one would leave a temporary uninitialised.
#![allow(unsafe_code)]

mod background;
mod movement;
mod reduction;
mod split;
mod started;
mod varying;

pub(crate) use reduction::check_not_combining;

use crate::engine::collective::{self, Call, Circle, Plan};
use crate::engine::datatype::Buffer;
use crate::engine::message::Context;
use crate::engine::{Error, Result, error, memory};
use crate::{Messenger, end_job, in_step};
use std::cell::OnceCell;
use std::ops::Deref;
use std::sync::Arc;

enum Gate {
    World(&'static collective::Team),
    Split(Box<collective::Team>),
}

/// Ranks that make collective calls together, numbered from 0. Every method of its own that communicates is collective.
/// It is also their [`Messenger`], and its messages never match those of another team.
///
/// A team can move to another thread, but not be shared: its calls have to come in one order.
pub struct Team {
    messenger: Messenger,
    /// For collectives in a scope. They do not meet at the gate, so they must not mix with those that do.
    background: Arc<Circle>,
    /// It takes shared memory, so a split by colour leaves it to the first collective.
    gate: OnceCell<Gate>,
}

impl Deref for Team {
    type Target = Messenger;

    #[inline(always)]
    fn deref(&self) -> &Messenger {
        &self.messenger
    }
}

#[inline(always)]
fn check_len(name: &str, len: usize, expected: usize) -> Result<()> {
    if len == expected { Ok(()) } else { Err(error!(Argument, "`{name}` has {len} elements, but needs {expected}")) }
}

/// A dense buffer, cut into a part for each member.
struct Parts {
    whole: Buffer,
    /// Where each starts, and where the last ends.
    bounds: Vec<usize>,
}

impl Parts {
    /// `None` unless the lengths in bytes add up to the buffer's.
    fn new(whole: Buffer, lens: impl IntoIterator<Item = usize>) -> Option<Self> {
        let mut bounds = vec![0usize];
        for len in lens {
            bounds.push(len.checked_add(*bounds.last()?)?);
        }
        (bounds.last() == Some(&whole.len)).then_some(Self { whole, bounds })
    }

    fn range(&self, member: usize) -> std::ops::Range<usize> {
        self.bounds[member]..self.bounds[member + 1]
    }

    fn of(&self, member: usize) -> Option<Buffer> {
        Some(self.whole.part(self.range(member)))
    }
}

impl Team {
    fn new(context: Context, me: usize, members: Arc<[u32]>, gate: Option<Gate>) -> Self {
        let messenger = Messenger(Circle::new(context, me, members.clone()));
        let gate = gate.map_or_else(OnceCell::new, OnceCell::from);
        Self { messenger, background: Circle::new(context.twin(), me, members).into(), gate }
    }

    /// Collective. Its context is new, so that no message of an earlier `run` turns up.
    pub(crate) fn world(gate: &'static collective::Team) -> Self {
        let members = (0..gate.size() as u32).collect();
        Self::new(split::shared_context(gate), gate.me(), members, Some(Gate::World(gate)))
    }

    #[inline(always)]
    fn circle(&self) -> &Circle {
        &self.messenger.0
    }

    #[inline(always)]
    pub(crate) fn gate(&self) -> &collective::Team {
        check_not_combining();
        match self.gate.get_or_init(|| Gate::Split(Box::new(in_step("split_by", self.circle().new_team())))) {
            Gate::World(team) => team,
            Gate::Split(team) => team,
        }
    }

    #[inline(always)]
    fn run(&self, routine: &str, operation: impl Future<Output = ()>) {
        in_step(routine, self.gate().run(operation));
    }

    /// Ends the job unless all members give the same `arguments`. Returns each one's `word`.
    fn agree<const N: usize>(&self, routine: &str, call: Call, arguments: [usize; N], word: usize) -> Vec<usize> {
        let words = in_step(routine, self.gate().agree(call, arguments, word as u64));
        (0..self.ranks()).map(|member| words(member) as usize).collect()
    }

    /// Passes on what came of checking a blocking collective's arguments.
    #[inline(always)]
    fn checked<T>(&self, routine: &str, call: Call, checks: Result<T>) -> Result<T> {
        checks.inspect_err(|cause| self.refuse(routine, call, cause))
    }

    /// Ends the job unless all members refuse the call. Those that had not would wait for ever, or take this one's next
    /// call for it.
    #[cold]
    fn refuse(&self, routine: &str, call: Call, cause: &Error) {
        // No other meeting has four arguments.
        if let Err(dissent) = self.gate().agree(call, [0; 4], 0) {
            end_job(routine, &error!(OutOfStep, "{cause}, and {dissent}"));
        }
    }

    /// Leaves a collective with [`Circle::TEAM_BLOCK`] bytes or more for each peer to the circle, whose messages take one
    /// copy. Returns false if every member's `source` is symmetric, as the gate then reads them directly.
    #[inline(never)]
    fn try_circle(
        &self,
        routine: &str,
        (call, len, detail): (Call, usize, usize),
        source: &Buffer,
        collective: impl FnOnce(&Circle) -> Result<()>,
    ) -> bool {
        let is_private = memory::locate(source.start.addr(), source.len, 0).is_none();
        // No meeting of the gate's own collectives has three arguments, so none can pass for this one.
        let words = in_step(routine, self.gate().agree(call, [len, detail, 0], is_private.into()));
        let is_any_private = (0..self.ranks()).any(|member| words(member) != 0);
        is_any_private.then(|| in_step(routine, collective(self.circle()))).is_some()
    }

    /// Runs a collective that is made of messages.
    ///
    /// # Safety
    /// Its buffers must be valid, and the members must have agreed on it.
    unsafe fn perform(&self, routine: &str, collective: impl FnOnce(&mut Plan)) {
        // SAFETY: as the caller promises.
        in_step(routine, unsafe { self.circle().perform(collective) });
    }

    /// This process's number in the team.
    #[inline]
    pub fn rank(&self) -> usize {
        self.messenger.rank()
    }

    /// The number of members.
    #[inline]
    pub fn ranks(&self) -> usize {
        self.messenger.ranks()
    }

    /// The number in the job of the team's `rank`.
    pub fn to_job_rank(&self, rank: usize) -> Option<usize> {
        self.circle().peers().get(rank).map(|&rank| rank as usize)
    }

    /// The number in the team of the job's `rank`.
    pub fn to_team_rank(&self, rank: usize) -> Option<usize> {
        self.circle().peers().iter().position(|&member| member as usize == rank)
    }

    /// What other threads can send and receive with.
    #[inline]
    pub fn messenger(&self) -> &Messenger {
        &self.messenger
    }

    /// Waits for all members. Every transfer to a [`Sym`](crate::Sym) that any made before is then visible to all.
    #[inline]
    pub fn barrier(&self) {
        in_step("barrier", self.gate().barrier(Call::Barrier));
    }
}
