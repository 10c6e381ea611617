//! Getting the data of an announced message, by the best way that works.
//!
//! Memory that both ranks have mapped is copied directly. Otherwise the ring and the kernel compete, for each sender and
//! size: which wins depends on the CPU, the kernel, and where the two cores are just now.

use super::office::{Office, Stage, Transfer, fail};
use super::packet::{Offer, Packet};
use super::settings::{Mechanism, Settings};
use super::traffic::Path;
use crate::copy::{Contest, Flow, Turn};
use crate::job::Job;
use crate::memory::Place;
use crate::os::knem::{Engine, Knem};
use crate::rma::{self, End, kernel};
use crate::{Error, RANK, Result, config};
use std::io;
use std::time::{Duration, Instant};

/// Below this, a system call costs more than the ring's second copy.
const SHORTEST_KERNEL_COPY: usize = 8 << 10;
/// Below this, asking the sender for help with a direct copy takes longer than doing its half.
const SHORTEST_SHARED: usize = 32 << 10;
/// Powers of two in size that have a contest each.
const CLASSES: usize = 12;

#[derive(Clone, Copy, PartialEq)]
enum Way {
    /// On both cores, if the sender is waiting. The ring stands in where no mechanism works.
    Kernel,
    Ring,
    /// The ring, with stores that bypass the sender's caches.
    StreamedRing,
}

const WAYS: [Way; 3] = [Way::Kernel, Way::Ring, Way::StreamedRing];

/// What a transfer has cost, given its own time and that since the one before ended.
///
/// The kernel leaves the program's lines in the other core's cache, so its copies cost the program time outside them.
/// The period shows that, unless other work drowns it out. A close result on a short one goes to the ring, so that
/// two ranks which exchange data come to the same choice: a mixture is slower than either.
fn cost(way: Way, len: usize, own: Duration, period: Duration) -> f32 {
    period.min(6 * own).as_secs_f32() * if way == Way::Ring || len > 256 << 10 { 1.0 } else { 1.15 }
}

/// What is known about fetching from one rank.
#[derive(Default)]
pub struct Link {
    /// Whether each mechanism works, once it has been tested.
    cma: Option<bool>,
    knem: Option<bool>,
    contests: Option<Box<[Contest<{ WAYS.len() }, 8>; CLASSES]>>,
    /// When the last timed transfer ended. One that was behind it in the ring started only then.
    last_end: Option<Instant>,
}

/// A transfer that is on trial.
#[derive(Clone, Copy)]
pub struct Timing {
    start: Instant,
    turn: Turn,
}

pub struct Fetcher {
    knem: Option<Knem>,
    /// By KNEM's slot, the receive that it is filling.
    in_flight: Vec<Option<u32>>,
    busy_slots: usize,
}

impl Fetcher {
    pub fn new(job: &Job, settings: &Settings) -> Result<Self> {
        let knem = match settings.forced {
            None => Knem::open(settings.knem_copies).ok(),
            Some(Mechanism::Knem) => Some(Knem::open(settings.knem_copies).map_err(|cause| {
                let name = config::COPY.name;
                error!(
                    Setting,
                    "{name}=knem, but /dev/knem cannot be used: {cause}; load KNEM's driver, or unset {name}"
                )
            })?),
            Some(_) => None,
        };
        kernel::introduce(job, knem.as_ref(), settings.forced.is_none_or(|forced| forced == Mechanism::Cma));
        Ok(Self { in_flight: vec![None; knem.as_ref().map_or(0, Knem::slots)], knem, busy_slots: 0 })
    }

    pub fn withdraw(&self, cookie: u64) {
        if let Some(knem) = self.knem.as_ref().filter(|_| cookie != 0) {
            knem.withdraw(cookie);
        }
    }

    /// Whether copies are going on in the background.
    #[inline(always)]
    pub fn is_busy(&self) -> bool {
        self.busy_slots > 0
    }
}

#[cold]
fn refusal(mechanism: Mechanism, peer: u32, cause: &io::Error) -> Error {
    let name = config::COPY.name;
    let (word, remedy) = match mechanism {
        Mechanism::Knem => ("knem", "give every rank access to /dev/knem"),
        _ => ("cma", "allow process_vm_readv (seccomp, kernel.yama.ptrace_scope, one user and PID namespace)"),
    };
    error!(Setting, "{name}={word}, but a copy from {RANK} {peer} fails: {cause}; {remedy}, or unset {name}")
}

fn class_of(len: usize) -> usize {
    ((len / SHORTEST_KERNEL_COPY).ilog2() as usize).min(CLASSES - 1)
}

impl Office {
    /// That of our `len` bytes at `address`, if `peer` has them mapped.
    pub fn place_for(&self, peer: u32, address: usize, len: usize) -> Option<Place> {
        Place::of(address, len).filter(|_| !self.job.is_guest(peer as usize))
    }

    /// KNEM's name for a send's buffer, or zero.
    pub fn declare(&self, address: usize, len: usize) -> u64 {
        let knem = self.fetcher.knem.as_ref().filter(|_| len >= SHORTEST_KERNEL_COPY);
        match knem.map_or(Ok(0), |knem| knem.declare(address, len)) {
            Err(cause) if self.settings.forced.is_some() => {
                fail(refusal(Mechanism::Knem, self.job.rank() as u32, &cause))
            }
            cookie => cookie.unwrap_or(0),
        }
    }

    /// Records how a test or a copy went. A mechanism that has failed once is not used with that rank again.
    fn judge(&mut self, peer: u32, mechanism: Mechanism, result: io::Result<()>) -> bool {
        if let Some(cause) = result.as_ref().err().filter(|_| self.settings.forced == Some(mechanism)) {
            fail(refusal(mechanism, peer, cause));
        }
        let link = &mut self.sender(peer).link;
        *if mechanism == Mechanism::Knem { &mut link.knem } else { &mut link.cma } = Some(result.is_ok());
        result.is_ok()
    }

    /// The kernel mechanism that can fetch an offer.
    fn mechanism(&mut self, peer: u32, offer: Offer) -> Option<Mechanism> {
        let (job, Link { cma, knem, .. }) = (self.job, &self.sender(peer).link);
        let (cma, knem) = (*cma, *knem);
        if let Some(device) = self.fetcher.knem.as_ref().filter(|_| offer.cookie != 0) {
            let test = knem.is_none().then(|| kernel::test_knem(job, peer as usize, device));
            if knem == Some(true) || test.is_some_and(|result| self.judge(peer, Mechanism::Knem, result)) {
                return Some(Mechanism::Knem);
            }
        }
        let works = self.settings.forced.is_none_or(|forced| forced == Mechanism::Cma)
            && cma.unwrap_or_else(|| self.judge(peer, Mechanism::Cma, kernel::test_cma(job, peer as usize).map(drop)));
        works.then_some(Mechanism::Cma)
    }

    /// Starts to move the data of the receive `id`, which has just been matched.
    pub fn fetch(&mut self, id: u32, offer: Offer) {
        let is_free = self.settings.forced.is_none();
        let transfer = self.transfer(id);
        (transfer.partner, transfer.due) = (offer.send, offer.len.min(transfer.buffer.len));
        let Transfer { peer, due: len, ref buffer, .. } = *transfer;
        let own = Some(buffer.start).filter(|_| buffer.layout.is_none());
        if len == 0 {
            return self.conclude(id, Path::Inline);
        } else if is_free && (offer.place != 0 || offer.address != 0 && peer as usize == self.job.rank()) {
            return self.copy_directly(id, offer, own);
        }
        // What needs the sender's help could keep the receiver waiting while the sender computes.
        let is_attended = offer.is_attended || self.sender(peer).inlet.is_attended();
        let place = own.and_then(|own| self.place_for(peer, own.addr(), len)).filter(|_| is_free);
        let is_worth_a_call = len >= SHORTEST_KERNEL_COPY || !is_attended || self.job.is_crowded();
        let can_use_kernel = own.is_some() && offer.address != 0 && is_worth_a_call;
        let mechanism = (can_use_kernel && !(is_attended && place.is_some())).then(|| self.mechanism(peer, offer));
        let (kernel, mut way) = (mechanism.flatten().zip(own), Way::Kernel);
        let has_choice = is_attended && can_use_kernel && place.is_none() && (is_free || kernel.is_none());
        if has_choice && len >= SHORTEST_KERNEL_COPY {
            let contests = self.sender(peer).link.contests.get_or_insert_with(|| Box::new([Contest::NEW; CLASSES]));
            let turn = contests[class_of(len)].turn();
            self.transfer(id).timing = turn.is_on_trial.then(|| Box::new(Timing { start: Instant::now(), turn }));
            way = WAYS[turn.method];
        }
        match kernel.filter(|_| way == Way::Kernel) {
            Some((Mechanism::Knem, own)) => self.copy_by_knem(id, offer, own),
            Some((_, own)) => self.copy_by_cma(id, offer, own),
            None => self.ask_sender(id, place, way),
        }
    }

    /// Has the sender put the data at `place`, or else in the ring.
    fn ask_sender(&mut self, id: u32, place: Option<Place>, way: Way) {
        let Transfer { peer, label, partner: send, due: len, .. } = *self.transfer(id);
        self.traffic.count(if place.is_some() { Path::Direct } else { Path::Ring }, len);
        let (place, is_streamed) = (place.map_or(0, |place| place.0), way == Way::StreamedRing);
        self.notify(peer, label, Packet::Clear { send, receive: id, len, place, is_streamed });
    }

    /// Ends a receive that has fetched its data by itself.
    fn conclude(&mut self, id: u32, path: Path) {
        let Transfer { peer, label, partner: send, due, .. } = *self.transfer(id);
        self.notify(peer, label, Packet::Taken { send });
        self.traffic.count(path, due);
        self.time(id);
        self.finish(id, Stage::Complete);
    }

    /// If the receive is on trial, records how long it took.
    #[inline(never)]
    pub fn time(&mut self, id: u32) {
        let transfer = self.transfer(id);
        if let Some(Timing { start, turn }) = transfer.timing.take().map(|timing| *timing) {
            let (len, peer, now) = (transfer.due, transfer.peer, Instant::now());
            let Link { contests, last_end, .. } = &mut self.sender(peer).link;
            let earlier = last_end.replace(now).unwrap_or(start);
            if let Some(contests) = contests.as_mut().filter(|_| turn.is_timed) {
                let cost = cost(WAYS[turn.method], len, now - earlier.max(start), now - earlier);
                contests[class_of(len)].record(turn.method, cost / len as f32);
            }
        }
    }

    /// Copies with the sender's help. Returns false if that is not to be had.
    fn share(&mut self, id: u32, own: *mut u8, other: End) -> bool {
        let Transfer { peer, due: len, .. } = *self.transfer(id);
        let transfer = rma::Transfer { own, other, rank: peer as usize, len, is_outward: false };
        // SAFETY: whoever started the send and the receive vouch for their buffers.
        len >= SHORTEST_SHARED && rma::job_with_helper(peer as usize).is_some_and(|job| unsafe { transfer.share(job) })
    }

    fn copy_directly(&mut self, id: u32, offer: Offer, own: Option<*mut u8>) {
        let place = Place(offer.place);
        if !own.is_some_and(|own| offer.place != 0 && self.share(id, own, End::Mapped(place))) {
            let Transfer { buffer, peer, due, .. } = self.transfer(id);
            let source = if offer.place == 0 { offer.address as *mut u8 } else { place.trusted_on(*peer as usize) };
            // SAFETY: whoever started the send and the receive vouch for their buffers.
            unsafe { buffer.write(0, source, *due, Flow::In) };
        }
        self.conclude(id, Path::Direct);
    }

    fn copy_by_cma(&mut self, id: u32, offer: Offer, own: *mut u8) {
        let Transfer { peer, due, .. } = *self.transfer(id);
        let result = if self.share(id, own, End::Private(offer.address)) {
            Ok(())
        } else {
            // SAFETY: whoever started the receive vouches for its buffer.
            unsafe { kernel::copy(self.job, peer as usize, own, offer.address, due, false) }
        };
        self.settle(id, Mechanism::Cma, result);
    }

    fn copy_by_knem(&mut self, id: u32, offer: Offer, own: *mut u8) {
        let len = self.transfer(id).due;
        let Fetcher { knem, in_flight, busy_slots } = &mut self.fetcher;
        let knem = knem.as_ref().expect("it has passed its test");
        let engine = match knem.has_dma() && len >= self.settings.knem_dma_threshold {
            true => in_flight.iter().position(Option::is_none).map_or(Engine::Dma, Engine::Background),
            false => Engine::Cpu,
        };
        // SAFETY: whoever started the receive vouches for its buffer, and the region holds the whole message.
        match (unsafe { knem.read(own, offer.cookie, len, engine) }, engine) {
            (Some(result), _) => self.settle(id, Mechanism::Knem, result),
            (None, Engine::Background(slot)) => (in_flight[slot], *busy_slots) = (Some(id), *busy_slots + 1),
            (None, _) => unreachable!("only a copy in the background has no result"),
        }
    }

    /// Ends a kernel copy. If it has failed, the ring starts over.
    fn settle(&mut self, id: u32, mechanism: Mechanism, result: io::Result<()>) {
        let peer = self.transfer(id).peer;
        if self.judge(peer, mechanism, result) {
            self.conclude(id, if mechanism == Mechanism::Knem { Path::Knem } else { Path::Cma });
        } else {
            self.transfer(id).timing = None;
            self.ask_sender(id, None, Way::Ring);
        }
    }

    /// Ends the copies that KNEM has finished in the background. The device rings no bell, so this counts as work
    /// for as long as there are any.
    #[cold]
    pub fn collect_copies(&mut self) -> bool {
        for slot in 0..self.fetcher.in_flight.len() {
            let Fetcher { knem, in_flight, busy_slots } = &mut self.fetcher;
            if let Some((id, result)) = in_flight[slot].and_then(|id| Some((id, knem.as_ref()?.result(slot)?))) {
                (in_flight[slot], *busy_slots) = (None, *busy_slots - 1);
                self.settle(id, Mechanism::Knem, result);
            }
        }
        true
    }
}
