//! A rank's private state of messaging, and one step of progress on it.

use super::channel::{Inlet, Outlet};
use super::fetch::{Fetcher, Timing};
use super::packet::NOBODY;
use super::queue::{Arrivals, Receives};
use super::receive::{Arrival, Sender};
use super::send::Receiver;
use super::settings::Settings;
use super::traffic::Traffic;
use super::{Label, Mode};
use crate::datatype::Buffer;
use crate::job::{self, Interest, Job};
use crate::sync::Doorbell;
use crate::{Error, Result};
use rustc_hash::FxHashMap;
use slab::Slab;
use std::task::Waker;

/// Where a transfer has got to.
#[derive(Clone, Copy, PartialEq)]
pub enum Stage {
    /// A send that waits for room, and of which the receiver knows nothing.
    Queued(Mode),
    /// A send whose pieces are going out. If it is synchronous, it is not complete before it is matched.
    Flowing {
        awaits_match: bool,
    },
    /// A send that waits for the receiver's answer.
    Offered,
    /// A receive that waits for a match.
    Posted,
    /// A transfer that has found its other end.
    Matched,
    Complete,
    Cancelled,
}

/// One send or receive.
pub struct Transfer {
    pub buffer: Buffer,
    /// For a receive, that of its message once it has one.
    pub label: Label,
    pub stage: Stage,
    /// The rank at the other end, or [`NOBODY`] if it may be any.
    pub peer: u32,
    /// The transfer there; or for a queued send, its place in the queue.
    pub partner: u32,
    /// The message's length.
    pub len: usize,
    /// How many bytes are to go through the ring, and how many have.
    pub due: usize,
    pub moved: usize,
    /// KNEM's name for a send's buffer, or zero.
    pub cookie: u64,
    pub timing: Option<Box<Timing>>,
    /// Whether nobody will ask how it ended.
    pub is_abandoned: bool,
    /// Whether it is among the office's `wakers`.
    pub is_watched: bool,
    /// See [`Post::set_note`](super::Post::set_note).
    pub note: u32,
}

impl Transfer {
    #[inline(always)]
    pub fn new(buffer: Buffer, label: Label, stage: Stage, peer: u32, len: usize) -> Self {
        let (moved, cookie, timing, is_abandoned, is_watched, note) = Default::default();
        Self {
            buffer,
            label,
            stage,
            peer,
            partner: NOBODY,
            len,
            due: len,
            moved,
            cookie,
            timing,
            is_abandoned,
            is_watched,
            note,
        }
    }

    #[inline(always)]
    pub fn is_over(&self) -> bool {
        matches!(self.stage, Stage::Complete | Stage::Cancelled)
    }
}

pub struct Office {
    pub job: &'static Job,
    /// This rank's.
    bell: &'static Doorbell,
    pub settings: Settings,
    pub transfers: Slab<Transfer>,
    pub posted: Receives,
    pub arrivals: Slab<Arrival>,
    pub unmatched: Arrivals,
    /// By peer, up to the last that has a channel.
    pub receivers: Vec<Option<Box<Receiver>>>,
    pub senders: Vec<Option<Box<Sender>>>,
    /// The ranks that are among the `senders`.
    pub callers: Vec<u32>,
    /// The ranks for which something waits to be sent.
    pub backlogged: Vec<u32>,
    /// The unmatched arrivals that their senders can take back, by sender and send. Kept from when one first tries.
    pub recallable: Option<FxHashMap<(u32, u32), u32>>,
    /// The tasks that wait for transfers.
    pub wakers: FxHashMap<u32, Waker>,
    /// Counted across waits, so that a rank which always has a message ready cannot starve the others.
    pub polls: u32,
    pub fetcher: Fetcher,
    pub traffic: Traffic,
}

/// Ends the job. Progress is made on behalf of any call, so there is nobody to return an error to.
#[cold]
pub fn fail(error: Error) -> ! {
    job::abort("rank", "messages", &error)
}

#[inline(always)]
fn entry<T>(table: &mut Vec<Option<T>>, peer: usize) -> &mut Option<T> {
    #[cold]
    fn grow<T>(table: &mut Vec<Option<T>>, peer: usize) -> &mut Option<T> {
        table.resize_with(peer + 1, || None);
        &mut table[peer]
    }
    if peer < table.len() { &mut table[peer] } else { grow(table, peer) }
}

impl Office {
    pub fn new(job: &'static Job) -> Result<Self> {
        let settings = Settings::read()?;
        super::channel::reserve(job)?;
        Ok(Self {
            job,
            bell: job.bell(job.rank()),
            fetcher: Fetcher::new(job, &settings)?,
            settings,
            transfers: Slab::new(),
            posted: Receives::new(),
            arrivals: Slab::new(),
            unmatched: Arrivals::new(),
            receivers: Vec::new(),
            senders: Vec::new(),
            callers: Vec::new(),
            backlogged: Vec::new(),
            polls: 0,
            recallable: None,
            wakers: FxHashMap::default(),
            traffic: Traffic::default(),
        })
    }

    #[inline(always)]
    pub fn transfer(&mut self, id: u32) -> &mut Transfer {
        &mut self.transfers[id as usize]
    }

    /// Opens the channel to `rank` if need be.
    #[inline(always)]
    pub fn receiver(&mut self, rank: u32) -> &mut Receiver {
        #[cold]
        fn open(job: &'static Job, rank: u32) -> Box<Receiver> {
            Box::new(Receiver::new(Outlet::open(job, rank as usize).unwrap_or_else(|error| fail(error))))
        }
        entry(&mut self.receivers, rank as usize).get_or_insert_with(|| open(self.job, rank))
    }

    /// `rank` must have sent something.
    #[inline(always)]
    pub fn sender(&mut self, rank: u32) -> &mut Sender {
        self.senders[rank as usize].as_mut().expect("its channel is open")
    }

    /// Ends a transfer as complete or cancelled.
    #[inline(always)]
    pub fn finish(&mut self, id: u32, stage: Stage) {
        let transfer = self.transfer(id);
        transfer.stage = stage;
        if transfer.is_abandoned || transfer.is_watched || transfer.cookie != 0 {
            self.clean_up(id);
        }
        self.wake_threads();
    }

    /// Call after a change that another of this rank's threads may be asleep on.
    #[inline(always)]
    pub fn wake_threads(&self) {
        self.bell.ring(Interest::Protocol);
    }

    #[cold]
    fn clean_up(&mut self, id: u32) {
        let cookie = std::mem::take(&mut self.transfer(id).cookie);
        self.fetcher.withdraw(cookie);
        self.wakers.remove(&id).into_iter().for_each(Waker::wake);
        if self.transfer(id).is_abandoned {
            self.transfers.remove(id as usize);
        }
    }

    /// Does what can be done without waiting, but takes in nothing more once `awaited` is over. Returns whether it did
    /// anything.
    #[inline(never)]
    pub fn progress(&mut self, awaited: u32) -> bool {
        let mut has_worked = false;
        if Inlet::has_callers(self.job) {
            self.accept_callers();
        }
        for index in 0..self.callers.len() {
            has_worked |= self.drain(self.callers[index], awaited);
            if has_worked && self.transfers.get(awaited as usize).is_some_and(Transfer::is_over) {
                // Those who have not had their turn come first next time.
                self.callers.rotate_left(index + 1);
                break;
            }
        }
        if self.fetcher.is_busy() {
            has_worked |= self.collect_copies();
        }
        has_worked | (!self.backlogged.is_empty() && self.flush_all())
    }

    #[cold]
    fn accept_callers(&mut self) {
        let keep = |rank: usize, inlet| {
            *entry(&mut self.senders, rank) = Some(Box::new(Sender::new(inlet)));
            self.callers.push(rank as u32);
        };
        Inlet::accept(self.job, keep).unwrap_or_else(|error| fail(error));
    }
}
