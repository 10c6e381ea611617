//! A team, and the meeting at its gate.

use super::group::Group;
use super::scratch::{Block, Scratch};
use crate::copy;
use crate::job::{self, Interest, Job};
use crate::sync::{Doorbell, Gate, Round};
use crate::{Error, RANK, Result};
use std::future::poll_fn;
use std::pin::pin;
use std::sync::atomic::{AtomicBool, AtomicU8, AtomicU64, AtomicUsize, Ordering::Relaxed};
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
    Gather: "a gather to one member",
    Scatter: "a scatter",
    VaryingCollect: "a collect of varying lengths",
    VaryingAllToAll: "an all-to-all of varying lengths",
    ReduceTo: "a reduction to one member",
    ReduceScatter: "a scattered reduction",
    CustomFold: "a reduction or scan with a function",
}

impl Call {
    /// The call, and 48 bits that sum up the arguments on which members must agree.
    #[inline(always)]
    pub(crate) fn with<const N: usize>(self, arguments: [usize; N]) -> u64 {
        let mix = |sum: u64, argument| (sum.rotate_left(23) ^ argument as u64).wrapping_mul(0x9e37_79b9_7f4a_7c15);
        arguments.into_iter().fold(N as u64, mix) >> 16 << 8 | self as u64
    }
}

/// Ranks that make collective calls together, from one thread at a time.
pub struct Team {
    pub(super) job: &'static Job,
    pub(super) scratch: &'static Scratch,
    /// The members' ranks, and the same as a group if they are known to be evenly spaced.
    pub(super) ranks: Box<[usize]>,
    group: Option<Group>,
    me: usize,
    pub(super) block: Block,
    gate: Gate<'static>,
    /// The last meeting. Atomic only so that a program which breaks the rule on threads stays memory-safe.
    round: AtomicU8,
    /// The signature of the last meeting, and whether this member has to wake the others after it.
    signature: AtomicU64,
    must_wake: AtomicBool,
    /// The note for the next meeting.
    draft: AtomicU64,
    /// In a pair, both notes of the last meeting. Read later, they would cost a cache miss: the line that holds them
    /// leaves as soon as the partner arrives again.
    notes: [AtomicU64; 2],
    /// In a pair, how much of the partner's stage to ask for during the next meeting.
    expected: AtomicUsize,
    /// Those of the other members.
    bells: Box<[&'static Doorbell]>,
}

impl Team {
    pub(super) fn new(scratch: &'static Scratch, ranks: Box<[usize]>, me: usize, block: Block) -> Self {
        let (job, gate) = (scratch.job, block.gate(me));
        let bells = ranks.iter().filter(|&&rank| rank != job.rank()).map(|&rank| job.bell(rank)).collect();
        let (group, round, signature, must_wake, draft, notes, expected) = Default::default();
        Self { job, scratch, ranks, group, me, block, gate, round, signature, must_wake, draft, notes, expected, bells }
    }

    pub(super) fn of_group(scratch: &'static Scratch, group: Group, me: usize, block: Block) -> Self {
        let mut team = Self::new(scratch, group.ranks().collect(), me, block);
        team.group = Some(group);
        team
    }

    /// A team of all ranks, in the zeroed block at `start`. It must never be dropped.
    pub(crate) fn world(scratch: &'static Scratch, start: usize) -> Self {
        let (rank, ranks) = (scratch.job.rank(), scratch.job.ranks());
        Self::of_group(scratch, Group::all(ranks), rank, Block::at(start, ranks))
    }

    /// The members' ranks.
    #[inline]
    pub fn group(&self) -> Group {
        self.group.expect("whoever makes a team of a list keeps the list")
    }

    /// The number of members.
    #[inline]
    pub fn size(&self) -> usize {
        self.ranks.len()
    }

    /// Which member this rank is.
    #[inline]
    pub fn me(&self) -> usize {
        self.me
    }

    /// How much of a stage a long collect or all-to-all fills at a time. A little leaves the cache to the caller's buffers, but
    /// takes more meetings.
    #[inline(always)]
    pub(super) fn step(&self) -> usize {
        if self.job.is_crowded() || self.gate.is_tree() { self.block.stage } else { 32 << 10 }
    }

    /// Drives one of this team's operations to its end. Fails if a member has exited, or is in another call.
    #[inline(always)]
    pub fn run<T>(&self, operation: impl Future<Output = T>) -> Result<T> {
        let mut operation = pin!(operation);
        loop {
            match operation.as_mut().poll(&mut Context::from_waker(Waker::noop())) {
                Poll::Ready(result) => return Ok(result),
                Poll::Pending => self.wait()?,
            }
        }
    }

    /// Waits for all members. What each wrote before is then visible to all.
    #[inline(always)]
    pub fn barrier(&self, call: Call) -> Result<()> {
        self.arrive(call.with([]));
        self.wait()
    }

    /// Meets once, and returns a function that gives each member's `word` until this member meets again.
    #[inline]
    pub fn exchange(&self, call: Call, word: u64) -> Result<impl Fn(usize) -> u64> {
        self.post(word);
        self.barrier(call).map(|()| |member| self.note(member))
    }

    /// Like [`Team::strict_exchange`], and all members must give the same `arguments`.
    #[inline]
    pub fn agree<const N: usize>(&self, call: Call, arguments: [usize; N], word: u64) -> Result<impl Fn(usize) -> u64> {
        self.post(word);
        self.arrive(call.with(arguments));
        self.wait_strictly()
    }

    /// Sets the word that this member brings to the next meeting, in place of a short outbox.
    #[inline(always)]
    pub(super) fn post(&self, word: u64) {
        self.draft.store(word, Relaxed);
    }

    /// The word that `member` brought to the last meeting.
    #[inline(always)]
    pub(super) fn note(&self, member: usize) -> u64 {
        self.note_of(member).load(Relaxed)
    }

    #[inline(always)]
    fn note_of(&self, member: usize) -> &AtomicU64 {
        if self.size() <= 2 { &self.notes[member % 2] } else { self.gate.note(member, self.round()) }
    }

    #[inline(always)]
    fn round(&self) -> Round {
        Round(self.round.load(Relaxed))
    }

    /// Where `member` has `len` bytes, at most a stage, to show at the next meeting. Nobody reads there now.
    /// Only this member's own may be as short as a note.
    #[inline(always)]
    pub(super) fn outbox(&self, member: usize, len: usize) -> *mut u8 {
        if len <= size_of::<u64>() {
            self.draft.as_ptr().cast()
        } else {
            self.expected.store(len.min(4 * copy::LINE), Relaxed);
            self.block.stage(member, self.round().next().side()) as *mut u8
        }
    }

    /// What `member` had in its outbox at the last meeting. It stays until this member meets again.
    #[inline(always)]
    pub(super) fn inbox(&self, member: usize, len: usize) -> *const u8 {
        if len <= size_of::<u64>() {
            self.note_of(member).as_ptr().cast()
        } else {
            self.block.stage(member, self.round().side()) as *const u8
        }
    }

    #[inline(always)]
    fn arrive(&self, signature: u64) {
        let round = self.round().next();
        let note = self.draft.load(Relaxed);
        let must_wake = self.gate.arrive(round, signature, note);
        self.notes[self.me % 2].store(note, Relaxed);
        self.round.store(round.0, Relaxed);
        self.signature.store(signature, Relaxed);
        self.must_wake.store(must_wake, Relaxed);
    }

    /// Waits until all members have arrived.
    #[inline(always)]
    fn wait(&self) -> Result<()> {
        let (round, signature) = (self.round(), self.signature.load(Relaxed));
        let expected = if self.size() == 2 { self.expected.load(Relaxed) } else { 0 };
        let stage = self.block.stage(self.me ^ 1, round.side());
        self.expected.store(0, Relaxed);
        self.job.wait_unless(
            Interest::Protocol,
            #[inline(always)]
            || {
                // The data then travels at the same time as the stamp, and not after it.
                (0..expected).step_by(copy::LINE).for_each(|at| copy::prefetch(stage + at));
                self.gate.is_open(round, signature).then_some(())
            },
            || self.dissenter().or_else(|| self.job.deserter(self.ranks.iter().copied())),
        )?;
        if self.size() == 2 {
            self.notes[(self.me + 1) % 2].store(self.gate.next_note(round), Relaxed);
        }
        if self.must_wake.load(Relaxed) {
            self.bells.iter().for_each(|bell| bell.ring(Interest::Protocol));
        }
        Ok(())
    }

    /// Arrives at once. Awaiting the result suspends the operation, which [`Team::run`] resumes when all members have.
    #[inline(always)]
    pub(super) fn meet(&self, signature: u64) -> impl Future<Output = ()> {
        self.arrive(signature);
        let mut has_waited = false;
        poll_fn(move |_| if std::mem::replace(&mut has_waited, true) { Poll::Ready(()) } else { Poll::Pending })
    }

    /// Like [`Team::exchange`], and makes sure that every member came for `call`. In a large team, an ordinary meeting
    /// leaves some members to run on for a moment while another reports the mismatch.
    #[inline]
    pub fn strict_exchange(&self, call: Call, word: u64) -> Result<impl Fn(usize) -> u64> {
        self.agree(call, [], word)
    }

    /// The same, with `work` done while word of this member's arrival travels.
    #[inline(always)]
    pub(crate) fn strict_exchange_during(
        &self,
        call: Call,
        word: u64,
        work: impl FnOnce(),
    ) -> Result<impl Fn(usize) -> u64> {
        self.post(word);
        self.arrive(call.with([]));
        work();
        self.wait_strictly()
    }

    #[inline(always)]
    fn wait_strictly(&self) -> Result<impl Fn(usize) -> u64> {
        self.wait()?;
        self.gate.is_tree().then(|| self.dissenter()).flatten().map_or(Ok(|member| self.note(member)), Err)
    }

    /// The error for the last meeting, if a member came to it for something else.
    fn dissenter(&self) -> Option<Error> {
        let (member, signatures) = self.gate.dissenter(self.round())?;
        let [mine, theirs] = signatures.map(|call| DESCRIPTIONS.get(call as u8 as usize).unwrap_or(&"another call"));
        let rank = self.ranks[member];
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
