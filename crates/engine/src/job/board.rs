//! The job's one file of shared memory, and the notice board at its start.
//!
//! The file has no name, so the kernel frees it however the job ends. It is sparse: ranges cost nothing until
//! they are touched.
#![allow(unsafe_code)]

use crate::error::Context;
use crate::os::mapping::{HUGE_PAGE, Mapping};
use crate::os::{cma, cpus, descriptor, limits, socket};
use crate::sync::{Doorbell, Errand};
use crate::{RANK, Result, config};
use crossbeam_utils::CachePadded;
use rustix::fs::{self, FallocateFlags, MemfdFlags, SealFlags};
use std::os::fd::{AsFd, BorrowedFd, OwnedFd};
use std::sync::atomic::{AtomicBool, AtomicU32, AtomicU64, AtomicUsize, Ordering::*};

/// The most ranks that a job may have.
pub const MAX_RANKS: usize = 8192;

/// "rushm", then the version of every shared structure.
const FORMAT: u64 = u64::from_be_bytes(*b"rushm\0\0\x03");

#[repr(C, align(128))]
pub struct Header {
    format: AtomicU64,
    ranks: AtomicUsize,
    /// No other job on the machine has this number.
    id: AtomicU64,
    /// That of the job which was launched, and from which this one may have been spawned.
    pub family: AtomicU64,
    /// What the rank that spawned the job has to tell it, or zero.
    pub errand: AtomicU64,
    /// Whether another job has had the file.
    pub is_visited: AtomicBool,
    /// How many processes the family should have.
    pub universe: AtomicUsize,
    /// As the launcher sees them. A rank that is bound to a core sees just that one.
    pub cpus: AtomicUsize,
    /// Bytes for the whole job.
    pub memory: AtomicUsize,
    /// The process that made the family, as [`cma::identity`] gives it.
    pub launcher: AtomicU64,
    /// Messages and bytes by path, of the ranks that have finished.
    pub traffic: [[AtomicU64; 2]; 8],
    /// Zero while the job runs. See [`Verdict`].
    verdict: AtomicU64,
    /// How many ranks are [`State::Gone`].
    departed: AtomicUsize,
    /// Where the next range of the file starts.
    file_end: AtomicUsize,
    /// Arrivals at start-up fences.
    pub fenced: AtomicUsize,
    /// Who sleeps for which turn at a lock: a rank plus one, at a hash of the lock and the ticket.
    pub turns: CachePadded<[AtomicU32; 1024]>,
}

/// What the job knows about one rank.
#[repr(C)]
pub struct Slot {
    /// Read by every rank that writes to this one, and written only around a sleep.
    pub bell: CachePadded<Doorbell>,
    /// Written by ranks that send much to this one, and read while it waits.
    pub inbound: CachePadded<Inbound>,
    /// The top of a stack of the channels that have been opened to this rank: an offset in the file, or zero.
    pub callers: AtomicUsize,
    state: AtomicU32,
    /// What the rank tells the others at start-up, by [`super::Key`].
    pub card: [AtomicUsize; 14],
}

impl Slot {
    pub fn is(&self, state: State) -> bool {
        self.state.load(Acquire) == state as u32
    }
}

/// How a rank that is waiting can speed up a transfer that it is the other end of.
#[repr(C)]
pub struct Inbound {
    pub errand: Errand,
    /// Set for good once the kernel has refused this rank a part of an errand.
    pub is_spoiled: AtomicBool,
    /// How far the latest put has got. It changes as that goes on.
    pub landed: AtomicU64,
    /// About how many puts there have been since a wait last looked at `landed`.
    pub unheeded: AtomicU32,
}

/// Where a rank is in its life.
#[derive(Clone, Copy, PartialEq)]
pub enum State {
    /// No process has joined as this rank.
    Expected,
    Running,
    Finished,
    /// The launcher saw its process end.
    Gone,
}

/// The first rank to end the job on purpose, which has said why, and the status that it gave.
#[derive(Clone, Copy)]
pub struct Verdict {
    pub rank: usize,
    pub status: u8,
}

pub struct Board {
    file: OwnedFd,
    mapping: Mapping,
    ranks: usize,
}

impl Board {
    fn len(ranks: usize) -> usize {
        size_of::<Header>() + ranks * size_of::<Slot>()
    }

    pub fn create(ranks: usize) -> Result<Self> {
        if !(1..=MAX_RANKS).contains(&ranks) {
            return Err(error!(Argument, "a job has 1 to {MAX_RANKS} {RANK}s, not {ranks}"));
        }
        let file = fs::memfd_create("rushmem", MemfdFlags::CLOEXEC | MemfdFlags::ALLOW_SEALING)
            .cannot("create the job's shared memory")?;
        fs::fchmod(&file, fs::Mode::RUSR | fs::Mode::WUSR).cannot("make the job's memory private")?;
        // No rank can then pull pages from under another's mapping.
        fs::fcntl_add_seals(&file, SealFlags::SHRINK | SealFlags::SEAL).cannot("seal the job's memory")?;
        grow(file.as_fd(), Self::len(ranks))?;
        let board = Self::map(file, ranks)?;
        let header = board.header();
        header.format.store(FORMAT, Relaxed);
        header.ranks.store(ranks, Relaxed);
        header.id.store(socket::unique_number().cannot("name the job")?, Relaxed);
        header.family.store(board.id(), Relaxed);
        let cpus = cpus::usable();
        let universe = config::UNIVERSE_SIZE.parse("a number of processes", |text| text.parse::<u16>().ok())?;
        header.universe.store(universe.map_or(cpus, usize::from).max(ranks), Relaxed);
        header.cpus.store(cpus, Relaxed);
        header.memory.store(limits::memory(), Relaxed);
        header.launcher.store(cma::identity(), Relaxed);
        header.file_end.store(Self::len(ranks).next_multiple_of(HUGE_PAGE), Relaxed);
        Ok(board)
    }

    pub fn open(file: OwnedFd) -> Result<Self> {
        let mut start = [0u64; 2];
        rustix::io::pread(&file, bytemuck::bytes_of_mut(&mut start), 0).cannot("read the job's memory")?;
        match start {
            [FORMAT, ranks] if ranks <= MAX_RANKS as u64 => Self::map(file, ranks as usize),
            _ => Err(error!(
                State,
                "the job's launcher is from another release of rushmem; use the one beside this library"
            )),
        }
    }

    fn map(file: OwnedFd, ranks: usize) -> Result<Self> {
        let file = descriptor::clear_of_streams(file).cannot("keep the job's memory open")?;
        let mapping = Mapping::shared(file.as_fd(), 0, Self::len(ranks)).cannot("map the job's memory")?;
        Ok(Self { file, mapping, ranks })
    }

    #[inline]
    pub fn id(&self) -> u64 {
        self.header().id.load(Relaxed)
    }

    /// Ends the board's use of the file, but keeps references into it valid.
    pub fn leave_blank(&mut self) {
        self.mapping.leave_blank();
    }

    /// For when the job is over: frees all but the board, even while other jobs hold the file.
    pub fn free_memory(&self) {
        let (start, mode) =
            (Self::len(self.ranks).next_multiple_of(HUGE_PAGE), FallocateFlags::PUNCH_HOLE | FallocateFlags::KEEP_SIZE);
        // If this fails, the memory goes when they let go.
        let _ = fs::fallocate(self.file(), mode, start as u64, (self.header().file_end.load(Relaxed) - start) as u64);
    }

    pub fn file(&self) -> BorrowedFd<'_> {
        self.file.as_fd()
    }

    #[inline]
    pub fn header(&self) -> &Header {
        // SAFETY: the mapping starts with a header, which is all atomics and valid with any contents.
        unsafe { &*(self.mapping.start() as *const Header) }
    }

    #[inline]
    pub fn slots(&self) -> &[Slot] {
        // SAFETY: as for the header, which this many slots follow.
        unsafe { std::slice::from_raw_parts((self.mapping.start() + size_of::<Header>()) as *const Slot, self.ranks) }
    }

    /// Adds `len` zeroed bytes to the file, at a huge-page boundary, and returns their offset.
    pub fn reserve(&self, len: usize) -> Result<usize> {
        let offset = self.header().file_end.fetch_add(len.next_multiple_of(HUGE_PAGE), Relaxed);
        grow(self.file(), offset + len)?;
        Ok(offset)
    }

    /// How much more [`Board::reserve`] could give.
    pub fn reservable(&self) -> usize {
        limits::file_size().saturating_sub(self.header().file_end.load(Relaxed))
    }

    pub fn is(&self, rank: usize, state: State) -> bool {
        self.slots()[rank].is(state)
    }

    /// Returns whether the rank was in the state `from`.
    pub fn advance(&self, rank: usize, from: State, to: State) -> bool {
        self.slots()[rank].state.compare_exchange(from as u32, to as u32, AcqRel, Acquire).is_ok()
    }

    /// Tells those who wait for `rank` that it will not come.
    pub fn mark_gone(&self, rank: usize) {
        self.slots()[rank].state.store(State::Gone as u32, Release);
        if self.header().departed.fetch_add(1, AcqRel) == 0 {
            self.wake_all();
        }
    }

    /// One of `ranks` that has exited.
    pub fn departed(&self, mut ranks: impl Iterator<Item = usize>) -> Option<usize> {
        (self.header().departed.load(Acquire) > 0).then(|| ranks.find(|&rank| self.is(rank, State::Gone)))?
    }

    pub fn verdict(&self) -> Option<Verdict> {
        let word = self.header().verdict.load(Acquire);
        (word != 0).then(|| Verdict { rank: (word >> 8) as usize - 1, status: word as u8 })
    }

    /// Returns whether this verdict is the first.
    pub fn pronounce(&self, verdict: Verdict) -> bool {
        let word = (verdict.rank as u64 + 1) << 8 | u64::from(verdict.status);
        let first = self.header().verdict.compare_exchange(0, word, AcqRel, Acquire).is_ok();
        self.wake_all();
        first
    }

    pub fn wake_all(&self) {
        self.slots().iter().for_each(|slot| slot.bell.wake());
    }
}

/// Makes `file` at least `len` long. Unlike truncation, this is safe when several ranks do it at once.
fn grow(file: BorrowedFd, len: usize) -> Result<()> {
    if len > limits::file_size() {
        return Err(error!(Memory, "the job's shared memory counts as a file, and is too large for `ulimit -f`"));
    }
    rustix::io::retry_on_intr(|| fs::fallocate(file, FallocateFlags::empty(), len as u64 - 1, 1))
        .cannot("extend the job's shared memory")
}
