//! What the layers above call, from any thread.

use super::background;
use super::office::{Office, Stage, Transfer};
use super::packet::NOBODY;
use super::{Label, Mode, traffic};
use crate::Result;
use crate::datatype::Buffer;
use crate::job::{Interest, Job};
use crate::sync::Biased;
use std::future::poll_fn;
use std::pin::pin;
use std::sync::OnceLock;
use std::task::{Poll, Waker};

/// A wait for one rank looks at the others once in this many polls.
const FOCUS: u32 = 8;

/// A send or receive that has started. It is used up by whichever call gives its [`Delivery`] for good.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub struct Request(pub u32);

/// A message that has been set aside for one [`Post::receive_claimed`].
#[derive(Clone, Copy, Debug)]
pub struct Claim(u32);

/// How a transfer ended, or what a probe found.
#[derive(Clone, Copy, Debug)]
pub struct Delivery {
    /// The sender's number in its group.
    pub source: usize,
    /// The message's tag.
    pub tag: u32,
    /// The message's length.
    pub len: usize,
    /// The buffer's length. If it is less, the rest of the message has been dropped.
    pub room: usize,
    /// If so, the other fields mean nothing.
    pub is_cancelled: bool,
}

impl Delivery {
    #[inline(always)]
    fn of(transfer: &Transfer) -> Option<Self> {
        let Transfer { label, len, stage, .. } = *transfer;
        let (source, room, is_cancelled) = (label.source(), transfer.buffer.len, stage == Stage::Cancelled);
        transfer.is_over().then_some(Self { source, tag: label.tag, len, room, is_cancelled })
    }

    /// Fails if the message did not fit.
    #[inline(always)]
    pub fn whole(self) -> Result<Self> {
        fits(self.len, self.room).map(|()| self)
    }
}

/// Fails unless a message of `len` bytes fits in `room`.
#[inline(always)]
pub fn fits(len: usize, room: usize) -> Result<()> {
    if len <= room { Ok(()) } else { Err(truncation(len, room)) }
}

#[cold]
#[inline(never)]
fn truncation(len: usize, room: usize) -> crate::Error {
    error!(Truncated, "a message of {len} bytes does not fit the receive buffer of {room}")
}

impl Office {
    #[inline(always)]
    fn take(&mut self, id: u32) -> Option<Delivery> {
        Delivery::of(self.transfer(id)).inspect(|_| drop(self.transfers.remove(id as usize)))
    }

    /// Tells the receiver of a send that is under way that we start, or stop, to wait for it.
    #[inline(never)]
    fn attend(&mut self, peer: u32, starts: bool) {
        self.receiver(peer).outlet.attend(starts);
    }
}

/// This rank's end of all messages.
pub struct Post {
    pub(super) job: &'static Job,
    office: Biased<Office>,
}

static POST: OnceLock<Post> = OnceLock::new();

impl Post {
    /// Not collective. The caller sees to it that this is not run twice at once.
    pub(crate) fn open(job: &'static Job) -> Result<&'static Self> {
        if let Some(post) = Self::started() {
            return Ok(post);
        }
        let office = Biased::new(Office::new(job)?);
        let post = POST.get_or_init(|| Self { job, office });
        job.progress.get_or_init(|| || Self::current().step_aside());
        Ok(post)
    }

    /// # Panics
    /// Before `runtime::enter_messages` has succeeded.
    #[inline(always)]
    pub fn current() -> &'static Self {
        Self::started().expect("messages have been started")
    }

    /// [`Post::current`], if that would succeed.
    #[inline(always)]
    pub fn started() -> Option<&'static Self> {
        POST.get()
    }

    /// Call after a change that another of this rank's threads may be waiting for.
    #[inline]
    pub fn wake_threads(&self) {
        self.job.bell(self.job.rank()).ring(Interest::Protocol);
    }

    /// Keeps a word of the caller's with a request. It must not be zero.
    #[inline(always)]
    pub fn set_note(&self, request: Request, note: u32) {
        self.office(|office| office.transfer(request.0).note = note);
    }

    /// That word. `None` if there is no such request, so a number from a user can be checked.
    #[inline(always)]
    pub fn note(&self, request: Request) -> Option<u32> {
        self.office(|office| office.transfers.get(request.0 as usize).map(|transfer| transfer.note))
            .filter(|&note| note != 0)
    }

    #[inline(always)]
    pub(super) fn office<R>(&self, work: impl FnOnce(&mut Office) -> R) -> R {
        // SAFETY: an office runs no user's code, and gets back here only through `step_aside`.
        unsafe { self.office.with(work) }
    }

    /// Starts to send to the rank `peer`. `None` if that is complete already.
    ///
    /// # Safety
    /// The buffer must stay readable until the send is over.
    #[inline(always)]
    pub unsafe fn start_send(&self, peer: u32, label: Label, buffer: &Buffer, mode: Mode) -> Option<Request> {
        // SAFETY: as the caller promises.
        self.office(
            #[inline(always)]
            |office| unsafe { office.start_send(peer, label, buffer, mode) },
        )
        .map(Request)
    }

    /// Starts to receive. `peer` is the sender's rank, if the pattern names one.
    ///
    /// # Safety
    /// The buffer must stay writable, and free of references, until the receive is over.
    #[inline(always)]
    pub unsafe fn start_receive(&self, peer: Option<u32>, pattern: Label, buffer: Buffer) -> Request {
        // SAFETY: as the caller promises.
        Request(self.office(
            #[inline(always)]
            |office| unsafe { office.start_receive(peer.unwrap_or(NOBODY), pattern, buffer) },
        ))
    }

    /// Receives, and waits for that.
    ///
    /// # Safety
    /// As for [`Post::start_receive`].
    #[inline(always)]
    pub unsafe fn receive(&self, peer: Option<u32>, pattern: Label, buffer: Buffer) -> Delivery {
        // SAFETY: as the caller promises.
        unsafe {
            match peer.and_then(|peer| {
                self.office(
                    #[inline(always)]
                    |office| office.catch(peer, pattern, &buffer),
                )
            }) {
                Some((label, len)) => {
                    Delivery { source: label.source(), tag: label.tag, len, room: buffer.len, is_cancelled: false }
                }
                None => self.receive_in_turn(peer, pattern, buffer),
            }
        }
    }

    #[inline(never)]
    unsafe fn receive_in_turn(&self, peer: Option<u32>, pattern: Label, buffer: Buffer) -> Delivery {
        // SAFETY: as the caller promises.
        self.wait(unsafe { self.start_receive(peer, pattern, buffer) })
    }

    /// The oldest message that has arrived and matches.
    pub fn probe(&self, pattern: Label) -> Option<Delivery> {
        self.look(pattern, false).map(|(_, delivery)| delivery)
    }

    /// The same, and no receive or probe finds it again.
    pub fn claim(&self, pattern: Label) -> Option<(Claim, Delivery)> {
        self.look(pattern, true)
    }

    fn look(&self, pattern: Label, claims: bool) -> Option<(Claim, Delivery)> {
        self.office(|office| {
            let id = office.unmatched.find(pattern)?;
            if claims {
                office.unlist(id);
            }
            let (label, len) = (office.arrivals[id as usize].label, office.arrivals[id as usize].len);
            Some((Claim(id), Delivery { source: label.source(), tag: label.tag, len, room: len, is_cancelled: false }))
        })
    }

    /// # Safety
    /// As for [`Post::start_receive`].
    pub unsafe fn receive_claimed(&self, claim: Claim, buffer: Buffer) -> Request {
        self.office(|office| {
            let label = office.arrivals[claim.0 as usize].label;
            let id = office.transfers.insert(Transfer::new(buffer, label, Stage::Matched, NOBODY, 0)) as u32;
            office.hand_over(claim.0, id);
            Request(id)
        })
    }

    /// How the transfer ended, if it has. Makes no progress.
    #[inline]
    pub fn peek(&self, request: Request) -> Option<Delivery> {
        self.office(|office| Delivery::of(office.transfer(request.0)))
    }

    /// The same, and uses the request up if so.
    #[inline(always)]
    pub fn take(&self, request: Request) -> Option<Delivery> {
        self.office(
            #[inline(always)]
            |office| office.take(request.0),
        )
    }

    /// Makes the transfer end as cancelled, unless it has found its other end. For a send, the receiver has to agree.
    pub fn cancel(&self, request: Request) {
        self.office(|office| {
            if office.transfer(request.0).stage == Stage::Posted {
                office.posted.remove(request.0);
                office.finish(request.0, Stage::Cancelled);
            } else {
                office.recall(request.0);
            }
        });
    }

    /// Uses the request up, and lets the transfer go on.
    pub fn abandon(&self, request: Request) {
        self.office(|office| {
            if office.take(request.0).is_none() {
                let transfer = office.transfer(request.0);
                (transfer.is_abandoned, transfer.note) = (true, 0);
            }
        });
    }

    /// Waits for the transfer to end, and uses the request up.
    #[inline(always)]
    pub fn wait(&self, request: Request) -> Delivery {
        loop {
            match self.take(request) {
                Some(delivery) => return delivery,
                None => self.wait_longer(request.0),
            }
        }
    }

    #[inline(never)]
    fn wait_longer(&self, id: u32) {
        let (peer, is_offer) = self.office(|office| {
            let Transfer { peer, stage, .. } = *office.transfer(id);
            let is_offer = stage == Stage::Offered;
            if is_offer {
                office.attend(peer, true);
            }
            (peer, is_offer)
        });
        self.job.wait(
            Interest::Protocol,
            #[inline(always)]
            || {
                self.office(
                    #[inline(always)]
                    |office| {
                        office.polls = office.polls.wrapping_add(1);
                        if peer == NOBODY || office.polls % FOCUS == 0 || !office.backlogged.is_empty() {
                            office.progress(id);
                        } else {
                            office.drain(peer, id);
                        }
                        office.transfer(id).is_over().then_some(())
                    },
                )
            },
        );
        if is_offer {
            self.office(|office| office.attend(peer, false));
        }
        self.step_background();
    }

    /// Suspends until the transfer has ended, and uses the request up.
    pub fn completion(&self, request: Request) -> impl Future<Output = Delivery> {
        poll_fn(move |context| {
            self.office(|office| {
                office.take(request.0).map_or_else(
                    || {
                        office.transfer(request.0).is_watched = true;
                        office.wakers.insert(request.0, context.waker().clone());
                        Poll::Pending
                    },
                    Poll::Ready,
                )
            })
        })
    }

    /// Does what can be done without waiting. Returns whether there was anything.
    #[inline]
    pub fn progress(&self) -> bool {
        self.office(|office| office.progress(NOBODY)) | self.step_background()
    }

    /// The same from any wait, which may be one inside the office.
    fn step_aside(&self) -> bool {
        let step = |office: &mut Office| {
            if self.job.has_guests() {
                office.see_to_guests(false);
            }
            office.progress(NOBODY)
        };
        // SAFETY: as in `Post::office`.
        unsafe { self.office.try_with(step) }.is_some_and(|has_worked| has_worked | self.step_background())
    }

    #[inline(always)]
    fn step_background(&self) -> bool {
        let has_ended = background::is_any_woken() && background::step();
        if has_ended {
            self.wake_threads();
        }
        has_ended
    }

    /// Asks `poll`, and if need be again after a step of progress. For calls that programs repeat in a loop.
    #[inline(always)]
    pub fn test<T>(&self, mut poll: impl FnMut() -> Option<T>) -> Option<T> {
        poll().or_else(|| {
            self.idle();
            poll()
        })
    }

    /// A step of progress, for a caller that has nothing else to do. Returns whether there was any.
    #[inline(always)]
    pub(crate) fn idle(&self) -> bool {
        let has_worked = if self.job.has_guests() { self.step_aside() } else { self.progress() };
        if !has_worked {
            self.job.let_others_run();
        }
        has_worked
    }

    /// Makes progress until `poll` gives something.
    #[inline(always)]
    pub fn wait_for<T>(&self, mut poll: impl FnMut() -> Option<T>) -> T {
        poll().unwrap_or_else(|| {
            self.job.wait(Interest::Protocol, || {
                self.progress();
                poll()
            })
        })
    }

    /// Drives an operation to its end.
    #[inline(always)]
    pub fn run<T>(&self, operation: impl Future<Output = T>) -> T {
        let mut operation = pin!(operation);
        self.wait_for(|| background::poll(operation.as_mut(), Waker::noop()))
    }

    /// Starts an operation, and leaves the rest of it to whichever thread makes progress.
    ///
    /// # Safety
    /// It must be sound to move the operation to another thread.
    pub unsafe fn spawn(&self, operation: impl Future<Output = ()> + 'static) {
        background::add(Box::pin(operation));
    }

    /// Collective. Moves what can still move, so that a send which nobody waits for is not lost. `barrier` is one of
    /// all ranks.
    pub(crate) fn close(&self, barrier: impl Fn() -> Result<()>) -> Result<()> {
        // The longest exchange is an announcement, a request for the data, and the data. Each round sees one out.
        for _ in 0..3 {
            while self.progress() {}
            // Guests take no part in this. `Post::settle` sees to them.
            let is_guest = |&peer: &u32| self.job.is_guest(peer as usize);
            self.wait_for(|| self.office(|office| office.backlogged.iter().all(is_guest)).then_some(()));
            barrier()?;
        }
        while self.progress() {}
        self.office(|office| office.traffic.hand_in(self.job));
        barrier().map(|()| traffic::report(self.job))
    }
}
