//! The processes of other jobs on this machine that this one has met.
//!
//! A peer is a number: below the job's size it is a rank, and from there on a guest. Guests are numbered in the order in
//! which this process meets their jobs, so processes tell each other of them by [`Name`].
#![allow(unsafe_code)]

use super::board::{Board, Slot, State};
use super::launch::Door;
use super::{Job, MAX_RANKS};
use crate::error::Context;
use crate::os::{descriptor, socket, threads};
use crate::{Result, lock};
use rustix::event::{PollFd, PollFlags, Timespec, poll};
use std::collections::HashMap;
use std::ops::Range;
use std::os::fd::OwnedFd;
use std::sync::atomic::{AtomicBool, AtomicI32, AtomicUsize, Ordering::*};
use std::sync::{Arc, Mutex};
use std::time::{Duration, Instant};

/// How often a rank that waits looks at how its guests' jobs are doing.
const WATCH_PERIOD: Duration = Duration::from_millis(50);

/// What a process is called in every job: its job's number, and its rank there.
pub type Name = [u64; 2];

/// What is held of another job until it has ended and nothing needs it.
struct Access {
    board: Board,
    /// Hangs up when the job has ended.
    lifeline: OwnedFd,
}

impl Access {
    fn has_ended(&self) -> bool {
        poll(&mut [PollFd::new(&self.lifeline, PollFlags::IN)], Some(&Timespec::default())) == Ok(1)
    }

    /// The status with which the job has failed.
    fn failure(&self) -> Option<u8> {
        let is_running = |rank| self.board.is(rank, State::Running);
        let was_cut_off = || self.has_ended() && (0..self.board.slots().len()).any(is_running);
        self.board.verdict().map(|verdict| verdict.status).or_else(|| was_cut_off().then_some(1))
    }
}

impl Drop for Access {
    fn drop(&mut self) {
        self.board.leave_blank();
    }
}

/// Another job.
struct Visit {
    id: u64,
    /// The peer that its rank 0 is.
    first: usize,
    slots: &'static [Slot],
    /// See [`Job::proven_pid`].
    pids: Box<[AtomicI32]>,
    ties: AtomicUsize,
    /// How many of those are taut.
    taut: AtomicUsize,
}

#[derive(Default)]
struct Directory {
    /// In the order of their numbers.
    visits: Vec<&'static Visit>,
    by_id: HashMap<u64, &'static Visit>,
    held: Vec<(&'static Visit, Arc<Access>)>,
    last_watch: Option<Instant>,
}

#[derive(Default)]
pub(super) struct Guests {
    directory: Mutex<Directory>,
    /// Whether the directory holds any job.
    are_any: AtomicBool,
    /// Whether other jobs can reach this one.
    is_open: Mutex<bool>,
}

/// While there is one, the other job can be reached. While it is taut, this job ends if the other fails.
pub struct Tie {
    visit: &'static Visit,
    is_taut: AtomicBool,
}

impl Tie {
    pub(crate) fn slacken(&self) {
        self.visit.taut.fetch_sub(self.is_taut.swap(false, Relaxed).into(), Relaxed);
    }
}

impl Drop for Tie {
    fn drop(&mut self) {
        self.slacken();
        self.visit.ties.fetch_sub(1, Relaxed);
    }
}

impl Guests {
    pub fn new(is_open: bool) -> Self {
        Self { is_open: is_open.into(), ..Self::default() }
    }

    #[cold]
    fn find(&self, peer: usize) -> (&'static Visit, usize) {
        let visits = &lock(&self.directory).visits;
        let visit = visits[visits.partition_point(|visit| visit.first <= peer) - 1];
        (visit, peer - visit.first)
    }
}

impl Job {
    /// Whether `peer` is of another job.
    #[inline(always)]
    pub fn is_guest(&self, peer: usize) -> bool {
        peer >= self.ranks
    }

    /// Whether any guest can be reached.
    #[inline(always)]
    pub fn has_guests(&self) -> bool {
        self.guests.are_any.load(Relaxed)
    }

    #[inline]
    pub(crate) fn slot(&self, peer: usize) -> &Slot {
        self.board.slots().get(peer).unwrap_or_else(|| {
            let (visit, rank) = self.guests.find(peer);
            &visit.slots[rank]
        })
    }

    /// Where this process keeps the PID of `peer`, once a kernel copy has shown that to be right.
    pub(crate) fn proven_pid(&self, peer: usize) -> &AtomicI32 {
        self.pids.get(peer).unwrap_or_else(|| {
            let (visit, rank) = self.guests.find(peer);
            &visit.pids[rank]
        })
    }

    /// What every process calls `peer`.
    #[inline]
    pub fn name(&self, peer: usize) -> Name {
        if !self.is_guest(peer) {
            return [self.board.id(), peer as u64];
        }
        let (visit, rank) = self.guests.find(peer);
        [visit.id, rank as u64]
    }

    /// Lets other jobs [`Job::meet`] this one. A launcher does that for its ranks; a job of one needs a thread.
    pub fn open_door(&'static self) -> Result<()> {
        let mut is_open = lock(&self.guests.is_open);
        if !*is_open {
            let door = Door::new(&self.board)?;
            threads::start(move || door.serve(&self.board)).cannot("start a thread")?;
            *is_open = true;
        }
        Ok(())
    }

    /// The peer that is called `name`. Its job must be running, unless it has been met before.
    pub fn meet(&self, [id, rank]: Name) -> Result<u32> {
        let peers = if id == self.board.id() { 0..self.ranks } else { self.visit(id)? };
        let peer = peers.clone().nth(rank.min(MAX_RANKS as u64) as usize).and_then(|peer| peer.try_into().ok());
        peer.ok_or_else(|| error!(Rank, "a job of {} has no rank {rank}", peers.len()))
    }

    fn visit(&self, id: u64) -> Result<Range<usize>> {
        let mut directory = lock(&self.guests.directory);
        if let Some(visit) = directory.by_id.get(&id) {
            return Ok(visit.peers());
        }
        let [file, lifeline] = socket::fetch(Door::name(id).as_bytes()).cannot("reach the other job")?;
        let lifeline = descriptor::clear_of_streams(lifeline).cannot("watch the other job")?;
        let access = Access { board: Board::open(file)?, lifeline };
        access.board.header().is_visited.store(true, Relaxed);
        // SAFETY: the access leaves blank memory in the board's place, and slots are valid with any contents.
        let slots: &'static [Slot] = unsafe { &*std::ptr::from_ref(access.board.slots()) };
        let first = directory.visits.last().map_or(self.ranks, |visit| visit.peers().end);
        let pids = slots.iter().map(|_| AtomicI32::new(0)).collect();
        let visit = &*Box::leak(Box::new(Visit { id, first, slots, pids, ties: 0.into(), taut: 0.into() }));
        directory.visits.push(visit);
        directory.by_id.insert(id, visit);
        directory.held.push((visit, access.into()));
        self.guests.are_any.store(true, Relaxed);
        Ok(visit.peers())
    }

    /// Ties this job to those of the guests among `peers`.
    #[inline]
    pub fn ties(&self, peers: &[u32]) -> Vec<Tie> {
        let mut ties = Vec::<Tie>::new();
        for peer in peers.iter().map(|&peer| peer as usize).filter(|&peer| self.is_guest(peer)) {
            if !ties.last().is_some_and(|tie| tie.visit.peers().contains(&peer)) {
                let (visit, _) = self.guests.find(peer);
                visit.ties.fetch_add(1, Relaxed);
                visit.taut.fetch_add(1, Relaxed);
                ties.push(Tie { visit, is_taut: true.into() });
            }
        }
        ties
    }

    fn access(&self, guest: usize) -> Option<Arc<Access>> {
        let held = |(visit, access): &(&Visit, Arc<Access>)| visit.peers().contains(&guest).then(|| access.clone());
        lock(&self.guests.directory).held.iter().rev().find_map(held)
    }

    /// Runs `work` on the board of a guest's job.
    pub(crate) fn with_board_of<T>(&self, guest: usize, work: impl FnOnce(&Board) -> Result<T>) -> Result<T> {
        work(
            &self
                .access(guest)
                .ok_or_else(|| error!(State, "a process that this call needs is of a job that has ended"))?
                .board,
        )
    }

    /// Whether `peer` is using the library.
    pub(crate) fn is_running(&self, peer: usize) -> bool {
        self.slot(peer).is(State::Running) && !self.has_exited(peer)
    }

    /// Whether the process of `peer` is known to have ended.
    pub(crate) fn has_exited(&self, peer: usize) -> bool {
        self.slot(peer).is(State::Gone)
            || self.is_guest(peer) && self.access(peer).is_none_or(|access| access.has_ended())
    }

    /// Now and then, or `at_once`, ends this job if one that it is tied to has failed, and returns the guests of each job
    /// that has ended with no tie.
    #[cold]
    pub(crate) fn watch_guests(&self, at_once: bool) -> Vec<Range<usize>> {
        let mut directory = lock(&self.guests.directory);
        if !at_once && directory.last_watch.is_some_and(|last| last.elapsed() < WATCH_PERIOD) {
            return Vec::new();
        }
        directory.last_watch = Some(Instant::now());
        let held = directory.held.clone();
        drop(directory);
        held.iter()
            .filter(|(visit, _)| visit.taut.load(Relaxed) > 0)
            .for_each(|(_, access)| self.end_if_failed(access));
        let gone = held.iter().filter(|(visit, access)| visit.ties.load(Relaxed) == 0 && access.has_ended());
        gone.map(|(visit, _)| visit.peers()).collect()
    }

    fn end_if_failed(&self, other: &Access) {
        if let Some(status) = other.failure() {
            self.end(status, "a job that this one is connected to has failed");
        }
    }

    /// Ends this job if `peer` is a guest whose job has failed.
    pub(crate) fn share_fate_of(&self, peer: usize) {
        self.access(peer).inspect(|access| self.end_if_failed(access));
    }

    /// Lets go of the job whose guests these are.
    pub(crate) fn forget(&self, guests: &Range<usize>) {
        let held = &mut lock(&self.guests.directory).held;
        held.retain(|(visit, _)| visit.first != guests.start);
        self.guests.are_any.store(!held.is_empty(), Relaxed);
    }
}

impl Visit {
    fn peers(&self) -> Range<usize> {
        self.first..self.first + self.slots.len()
    }
}
