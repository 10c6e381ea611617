//! Reaches a rank's static data through a helper thread of that rank, when it could not be mapped.
//!
//! That happens when the library is loaded into a process that already has threads, as in Python. It is slow,
//! but the rank's own threads still have to do nothing.

use super::atomic::{Atomic, apply};
use crate::Result;
use crate::copy::{self, Flow, Strided};
use crate::error::Context;
use crate::job::{Interest, Job};
use crate::memory::Segment;
use crate::os::{futex, process};
use std::cell::UnsafeCell;
use std::ops::Range;
use std::sync::atomic::{AtomicU32, Ordering::*};

/// The size of a rank's mailbox.
pub const MAILBOX: usize = size_of::<Mailbox>();

const DATA: usize = 60 << 10;

/// The steps of a mailbox's life, in order. Whoever moves it to a step owns its contents until the next one.
const FREE: u32 = 0;
const FILLING: u32 = 1;
const ASKED: u32 = 2;
const ANSWERED: u32 = 3;

#[derive(Clone, Copy)]
#[repr(u8)]
enum Action {
    Put,
    Get,
    Atomic(Atomic<u64>),
}

#[derive(Clone, Copy)]
#[repr(C)]
struct Request {
    action: Action,
    offset: usize,
    len: usize,
    from: usize,
}

#[repr(C, align(4096))]
struct Mailbox {
    step: AtomicU32,
    request: UnsafeCell<Request>,
    data: UnsafeCell<[u64; DATA / 8]>,
}

fn mailbox(mailboxes: Segment, rank: usize) -> &'static Mailbox {
    // SAFETY: each rank's range is one mailbox, mapped for good, for which zeros are valid.
    unsafe { &*(mailboxes.start(rank) as *const Mailbox) }
}

/// Starts this rank's helper.
pub fn start(job: &'static Job, mailboxes: Segment, statics: Range<usize>) -> Result<()> {
    let helper = std::thread::Builder::new().name("rushmem-statics".into());
    process::without_signals(|| helper.spawn(move || serve(job, mailbox(mailboxes, job.rank()), statics)))
        .map(drop)
        .cannot("start a helper thread")
}

fn serve(job: &Job, mailbox: &Mailbox, statics: Range<usize>) -> ! {
    loop {
        let step = mailbox.step.load(Acquire); // Acquire: ASKING
        if step != ASKED {
            futex::wait(&mailbox.step, step, None);
            continue;
        }
        // SAFETY: the contents are ours until the answer, and the range is checked to be static data.
        let from = unsafe {
            let Request { action, offset, len, from } = *mailbox.request.get();
            assert!(len <= DATA && offset.saturating_add(len) <= statics.len());
            let (variable, data) = ((statics.start + offset) as *mut u8, mailbox.data.get().cast::<u8>());
            match action {
                Action::Put => copy::bytes(variable, data, len, Flow::Local),
                Action::Get => copy::bytes(data, variable, len, Flow::Out),
                Action::Atomic(operation) => data.cast::<u64>().write(apply(variable, len, operation)),
            }
            from
        };
        mailbox.step.swap(ANSWERED, AcqRel); // Release: ANSWERING
        job.bell(from).ring(Interest::Protocol);
        job.bell(job.rank()).ring(Interest::Memory);
    }
}

/// A place in some rank's static data.
#[derive(Clone, Copy)]
pub struct Served {
    job: &'static Job,
    mailbox: &'static Mailbox,
    offset: usize,
}

impl Served {
    pub fn new(job: &'static Job, mailboxes: Segment, rank: usize, offset: usize) -> Self {
        Self { job, mailbox: mailbox(mailboxes, rank), offset }
    }

    pub fn moved_by(self, bytes: isize) -> Self {
        Self { offset: self.offset.wrapping_add_signed(bytes), ..self }
    }

    /// `fill` and `take` get the mailbox's data, before and after the helper acts.
    fn ask<T>(self, action: Action, len: usize, fill: impl FnOnce(*mut u8), take: impl FnOnce(*mut u8) -> T) -> T {
        let Self { job, mailbox, offset } = self;
        job.watch(|| mailbox.step.compare_exchange(FREE, FILLING, Acquire, Relaxed).ok());
        // SAFETY: the contents are ours while the step is FILLING.
        unsafe { mailbox.request.get().write(Request { action, offset, len, from: job.rank() }) };
        fill(mailbox.data.get().cast());
        mailbox.step.store(ASKED, Release); // Release: ASKING
        futex::wake_all(&mailbox.step);
        // Acquire: ANSWERING
        job.wait(Interest::Protocol, || (mailbox.step.load(Acquire) == ANSWERED).then_some(()));
        let result = take(mailbox.data.get().cast());
        mailbox.step.store(FREE, Release);
        result
    }

    pub fn atomic(self, width: usize, operation: Atomic<u64>) -> u64 {
        // SAFETY: the data is aligned, and ours once the helper has answered.
        self.ask(Action::Atomic(operation), width, |_| {}, |data| unsafe { data.cast::<u64>().read() })
    }

    /// Each piece that fits a mailbox: its offset at the destination, that at the source, and its length.
    fn pieces(shape: Strided) -> impl Iterator<Item = (isize, isize, usize)> {
        (0..shape.count as isize).flat_map(move |index| {
            (0..shape.block).step_by(DATA).map(move |done| {
                let place = |step| index * step + done as isize;
                (place(shape.to_step), place(shape.from_step), DATA.min(shape.block - done))
            })
        })
    }

    /// The caller vouches for the blocks at `from`.
    pub unsafe fn put(self, from: *const u8, shape: Strided) {
        for (there, here, len) in Self::pieces(shape) {
            // SAFETY: the piece is within a block, and fits the mailbox.
            let fill = |data| unsafe { copy::bytes(data, from.offset(here), len, Flow::Out) };
            self.moved_by(there).ask(Action::Put, len, fill, drop);
        }
    }

    /// The caller vouches for the blocks at `to`.
    pub unsafe fn get(self, to: *mut u8, shape: Strided) {
        for (here, there, len) in Self::pieces(shape) {
            // SAFETY: the piece is within a block, and fits the mailbox.
            let take = |data: *mut u8| unsafe { copy::bytes(to.offset(here), data, len, Flow::In) };
            self.moved_by(there).ask(Action::Get, len, drop, take);
        }
    }
}
