//! A team, and the meeting at its gate.

use super::group::Group;
use super::scratch::{Block, Scratch};
use crate::job::{self, Interest, Job};
use crate::sync::{Gate, Round};
use crate::{Error, RANK, Result};
use std::future::poll_fn;
use std::pin::pin;
use std::sync::atomic::{AtomicU8, Ordering::Relaxed};
use std::task::{Context, Poll, Waker};

macro_rules! calls {
    ($($name:ident: $description:literal,)+) => {
        /// Why a team meets. Members that come for different reasons end the job, instead of mixing up data.
        #[derive(Clone, Copy)]
        #[repr(u8)]
        pub enum Call {
            $(#[doc = $description] $name,)+
        }

        const DESCRIPTIONS: &[&str] = &[$($description),+];
    };
}

calls! {
    Barrier: "a barrier",
    Broadcast: "a broadcast",
    Collect: "a collect",
    AllToAll: "an all-to-all",
    Reduce: "a reduction",
    Scan: "a scan",
    Split: "a team split",
    Allocate: "an allocation",
    Free: "a free",
    Reclaim: "an allocation or a reclaim",
    Borrow: "the start of a borrow of local data",
    Return: "the end of a borrow of local data",
    Initialize: "initialization",
    Finalize: "finalization",
}

impl Call {
    /// The call, and 48 bits that sum up the arguments on which members must agree.
    #[inline(always)]
    pub(crate) fn with<const N: usize>(self, arguments: [usize; N]) -> u64 {
        let mix = |sum: u64, argument| (sum.rotate_left(23) ^ argument as u64).wrapping_mul(0x9e37_79b9_7f4a_7c15);
        arguments.into_iter().fold(0, mix) >> 16 << 8 | self as u64
    }
}

/// Ranks that make collective calls together, from one thread at a time.
pub struct Team {
    pub(super) job: &'static Job,
    pub(super) scratch: &'static Scratch,
    group: Group,
    me: usize,
    pub(super) block: Block,
    gate: Gate<'static>,
    /// The last meeting. Atomic only so that a program which breaks the rule on threads stays memory-safe.
    round: AtomicU8,
}

impl Team {
    pub(super) fn new(scratch: &'static Scratch, group: Group, me: usize, block: Block) -> Self {
        Self { job: scratch.job, scratch, group, me, block, gate: block.gate(me), round: AtomicU8::new(0) }
    }

    /// A team of all ranks, in the zeroed block at `start`. It must never be dropped.
    pub(crate) fn world(scratch: &'static Scratch, start: usize) -> Self {
        let (rank, ranks) = (scratch.job.rank(), scratch.job.ranks());
        Self::new(scratch, Group::all(ranks), rank, Block::at(start, ranks))
    }

    /// The members' ranks.
    #[inline]
    pub fn group(&self) -> Group {
        self.group
    }

    /// The number of members.
    #[inline]
    pub fn size(&self) -> usize {
        self.group.size()
    }

    /// Which member this rank is.
    #[inline]
    pub fn me(&self) -> usize {
        self.me
    }

    /// Drives one of this team's operations to its end. Fails if a member has exited, or is in another call.
    #[inline(always)]
    pub fn run<T>(&self, operation: impl Future<Output = T>) -> Result<T> {
        let mut operation = pin!(operation);
        self.job.wait_for(
            #[inline(always)]
            || match operation.as_mut().poll(&mut Context::from_waker(Waker::noop())) {
                Poll::Ready(result) => Some(result),
                Poll::Pending => None,
            },
            || self.dissenter().or_else(|| self.job.deserter(self.group.ranks())),
        )
    }

    /// Waits for all members. What each wrote before is then visible to all.
    #[inline]
    pub fn barrier(&self, call: Call) -> Result<()> {
        self.run(self.meet(call.with([])))
    }

    /// Meets once, and returns a function that gives each member's `word` until this member meets again.
    #[inline]
    pub fn exchange(&self, call: Call, word: u64) -> Result<impl Fn(usize) -> u64> {
        let round = self.round().next();
        self.gate.note(self.me, round).store(word, Relaxed);
        self.barrier(call)?;
        Ok(move |member| self.gate.note(member, round).load(Relaxed))
    }

    #[inline(always)]
    fn round(&self) -> Round {
        Round(self.round.load(Relaxed))
    }

    #[inline(always)]
    fn place(&self, member: usize, round: Round, len: usize) -> *mut u8 {
        if len <= size_of::<u64>() {
            self.gate.note(member, round).as_ptr().cast()
        } else {
            self.block.stage(member, round.side()) as *mut u8
        }
    }

    /// Where `member` has `len` bytes, at most a stage, to show at the next meeting. Nobody reads there now.
    #[inline(always)]
    pub(super) fn outbox(&self, member: usize, len: usize) -> *mut u8 {
        self.place(member, self.round().next(), len)
    }

    /// What `member` had in its outbox at the last meeting. It stays until this member meets again.
    #[inline(always)]
    pub(super) fn inbox(&self, member: usize, len: usize) -> *const u8 {
        self.place(member, self.round(), len)
    }

    /// Arrives at once, and is ready when all members have.
    #[inline(always)]
    pub(super) fn meet(&self, signature: u64) -> impl Future<Output = ()> {
        let round = self.round().next();
        self.round.store(round.0, Relaxed);
        let must_wake = self.gate.arrive(round, signature);
        poll_fn(
            #[inline(always)]
            move |_| {
                if !self.gate.is_open(round, signature) {
                    return Poll::Pending;
                }
                if must_wake {
                    self.group.ranks().for_each(|rank| self.job.bell(rank).ring(Interest::Protocol));
                }
                Poll::Ready(())
            },
        )
    }

    /// Meets, and makes sure that every member came for `call`. In a large team, an ordinary meeting leaves some
    /// members to run on for a moment while another reports the mismatch.
    #[inline]
    pub fn strict_exchange(&self, call: Call, word: u64) -> Result<impl Fn(usize) -> u64> {
        let words = self.exchange(call, word)?;
        if self.gate.is_tree() { self.dissenter().map_or(Ok(words), Err) } else { Ok(words) }
    }

    /// The error for the last meeting, if a member came to it for something else.
    fn dissenter(&self) -> Option<Error> {
        let (member, signatures) = self.gate.dissenter(self.round())?;
        let [mine, theirs] = signatures.map(|call| DESCRIPTIONS.get(call as u8 as usize).unwrap_or(&"another call"));
        let rank = self.group.rank(member)?;
        Some(if mine == theirs {
            error!(OutOfStep, "{RANK} {rank} is also in {mine}, but with different arguments")
        } else {
            error!(OutOfStep, "this {RANK} is in {mine}, but {RANK} {rank} is in {theirs}")
        })
    }
}

impl Drop for Team {
    fn drop(&mut self) {
        if !job::is_forked() {
            self.scratch.leave(self.block, self.me == 0);
        }
    }
}
