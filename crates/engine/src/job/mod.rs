//! A job: starting its processes, joining it, waiting in it and ending it.

mod board;
mod guests;
mod invitation;
mod launch;
pub mod program;
mod spawn;
mod waiter;

pub use crate::os::hush::unhush;
pub use crate::os::process::keep_exit_statuses;
pub use crate::sync::Interest;
pub use board::MAX_RANKS;
pub use guests::{Name, Tie};
pub use invitation::{is_forked, launched_size};
pub use launch::{Launch, Outcome};
pub use spawn::Offspring;

pub(crate) use board::{Board, Inbound, State};
pub(crate) use invitation::Invitation;
pub(crate) use waiter::{Attention, Waiter};

use crate::os::process;
use crate::sync::Doorbell;
use crate::{Error, RANK, Result};
use board::Verdict;
use guests::Guests;
use std::cell::Cell;
use std::io::Write;
use std::sync::OnceLock;
use std::sync::atomic::{AtomicI32, AtomicUsize, Ordering::*};

/// This process's place in its job.
pub struct Job {
    rank: usize,
    ranks: usize,
    /// Whether ranks outnumber CPUs, so that spinning would only keep a peer from running.
    crowded: bool,
    pub(crate) board: Board,
    guests: Guests,
    /// See [`Job::proven_pid`].
    pids: Box<[AtomicI32]>,
    fences: AtomicUsize,
    /// What a wait calls when this rank's [`Inbound`] has news. It returns whether it did any work.
    pub(crate) attend: OnceLock<fn(&Job, &mut Attention) -> bool>,
    /// What every longer wait calls now and then to move messages along. It too returns whether it did any work.
    pub(crate) progress: OnceLock<fn() -> bool>,
}

static JOB: OnceLock<Job> = OnceLock::new();

thread_local! {
    /// Whether this thread has announced the job's end.
    static IS_EXITING: Cell<bool> = const { Cell::new(false) };
}

/// What a rank tells the others at start-up.
#[derive(Clone, Copy)]
pub(crate) enum Key {
    StaticsLen,
    /// Zero if the rank's static data is not in the job's file.
    StaticsOffset,
    AddressSpace,
    /// The setting plus one, or zero if it is unset.
    HeapSize,
    /// Rank 0 alone sets this.
    WindowOffset,
    Pid,
    /// A random word, and where the rank keeps it. A copy from there shows that a kernel mechanism works.
    Proof,
    ProofAddress,
    /// KNEM's name for the proof, or zero.
    ProofCookie,
    /// Where the rank's channels to others start in the job's file. Set before it opens the first.
    ChannelsOffset,
    /// Where its heaps start in that file, for guests.
    HeapOffset,
    SignalsOffset,
    OwnHeapOffset,
}

impl Job {
    /// Joins the launcher's job, or makes a job of one. The caller sees to it that this is not run twice at once.
    pub(crate) fn join() -> Result<&'static Self> {
        if let Some(job) = JOB.get() {
            return Ok(job);
        }
        let place = Invitation::fetch()?.map(Invitation::accept).transpose()?.flatten();
        let guests = Guests::new(place.is_some());
        let (board, rank) = place.map_or_else(|| Board::create(1).map(|board| (board, 0)), Ok)?;
        board.advance(rank, State::Expected, State::Running);
        invitation::note_joiner();
        let ranks = board.slots().len();
        let crowded = ranks > board.header().cpus.load(Relaxed);
        Ok(JOB.get_or_init(|| Self {
            rank,
            ranks,
            crowded,
            board,
            guests,
            pids: (0..ranks).map(|_| AtomicI32::new(0)).collect(),
            fences: AtomicUsize::new(0),
            attend: OnceLock::new(),
            progress: OnceLock::new(),
        }))
    }

    /// The job, from when this process joins it until the process ends.
    #[inline]
    pub fn current() -> Option<&'static Self> {
        JOB.get()
    }

    /// This process's number.
    #[inline]
    pub fn rank(&self) -> usize {
        self.rank
    }

    /// The number of processes.
    #[inline]
    pub fn ranks(&self) -> usize {
        self.ranks
    }

    /// What the rank that spawned this job has to tell it.
    pub fn errand(&self) -> Option<u64> {
        Some(self.board.header().errand.load(Relaxed)).filter(|&errand| errand != 0)
    }

    /// The same number in all the jobs that go back to one launch.
    pub(crate) fn family(&self) -> u64 {
        self.board.header().family.load(Relaxed)
    }

    /// How many processes those should have in all.
    pub fn universe(&self) -> usize {
        self.board.header().universe.load(Relaxed)
    }

    /// Whether ranks outnumber CPUs.
    pub fn is_crowded(&self) -> bool {
        self.crowded
    }

    #[inline]
    pub(crate) fn bell(&self, rank: usize) -> &Doorbell {
        &self.slot(rank).bell
    }

    #[inline]
    pub(crate) fn inbound(&self, rank: usize) -> &Inbound {
        &self.board.slots()[rank].inbound
    }

    /// Publishes a value, for others to [`Job::get`] after the next [`Job::fence`].
    pub(crate) fn put(&self, key: Key, value: usize) {
        self.board.slots()[self.rank].card[key as usize].store(value, Relaxed);
    }

    pub(crate) fn get(&self, rank: usize, key: Key) -> usize {
        self.slot(rank).card[key as usize].load(Relaxed)
    }

    /// The barrier for start-up, when no team exists yet.
    pub(crate) fn fence(&self) -> Result<()> {
        let (fenced, due) = (&self.board.header().fenced, (self.fences.fetch_add(1, Relaxed) + 1) * self.ranks);
        if fenced.fetch_add(1, AcqRel) + 1 == due {
            self.board.wake_all();
        }
        self.wait_unless(
            Interest::Protocol,
            || (fenced.load(Acquire) >= due).then_some(()),
            || self.deserter(0..self.ranks),
        )
    }

    /// The error for waiting on `ranks`, if one of them has exited.
    #[cold]
    pub(crate) fn deserter(&self, ranks: impl Iterator<Item = usize>) -> Option<Error> {
        self.board.departed(ranks).map(|rank| error!(OutOfStep, "{RANK} {rank} has exited without making this call"))
    }

    /// Makes `status` the job's exit status, unless another rank was first. Ranks that are waiting in the library
    /// flush their output and exit; the launcher ends the others once this process has exited.
    pub fn announce_exit(&self, status: u8) -> bool {
        IS_EXITING.set(true);
        self.board.pronounce(Verdict { rank: self.rank, status })
    }

    /// Ends the job for what has happened in another.
    fn end(&self, status: u8, cause: &str) -> ! {
        if self.announce_exit(status) {
            complain("rank", self.rank, cause);
        }
        process::flush_and_exit(status)
    }

    /// Whether some rank has announced the job's end.
    pub fn is_ending(&self) -> bool {
        self.board.verdict().is_some()
    }
}

/// Prints one line on behalf of a rank. `word` is what the caller's interface calls that.
pub fn complain(word: &str, rank: usize, text: &str) {
    let origin = if Job::current().and_then(Job::errand).is_some() { "spawned " } else { "" };
    // One write keeps the line whole. There is nowhere to report that it failed.
    let _ = std::io::stderr().write_all(format!("rushmem: {origin}{word} {rank}: {text}\n").as_bytes());
}

/// Prints one line and ends the job with status 1. When many ranks fail alike, only the first prints.
#[cold]
pub fn abort(word: &str, routine: &str, error: &Error) -> ! {
    let (rank, first) = match Job::current() {
        // A forked child shares the board, but its failures are its own.
        Some(job) => (job.rank, is_forked() || job.announce_exit(1)),
        None => Invitation::fetch().ok().flatten().map_or((0, true), Invitation::decline),
    };
    if first {
        complain(word, rank, &format!("{routine}: {}", error.worded(word)));
    }
    process::flush_and_exit(1)
}

/// The error for a call outside the library's lifetime.
#[cold]
pub fn not_running() -> Error {
    match Job::current() {
        None => error!(State, "the library is not initialized"),
        Some(_) if is_forked() => error!(State, "a forked child is not a {RANK}, and cannot use the library"),
        Some(_) => error!(State, "the library has been finalized"),
    }
}
