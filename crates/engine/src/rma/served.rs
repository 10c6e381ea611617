//! Reaches a rank's private memory through a helper thread of that rank. It is slow, but the rank's own threads still
//! have to do nothing.
//!
//! Static data needs it when the library is loaded into a process that already has threads, as in Python. A window
//! needs it when the kernel will not copy.

use super::atomic::{Atomic, apply};
use crate::Result;
use crate::copy::{self, Flow, Strided};
use crate::error::Context;
use crate::job::{Interest, Job};
use crate::os::cma::Run;
use crate::os::{futex, threads};
use std::cell::UnsafeCell;
use std::convert::Infallible;
use std::ops::Range;
use std::sync::atomic::{AtomicU32, Ordering::*};

/// The size of a rank's mailbox.
pub const MAILBOX: usize = size_of::<Mailbox>();
/// Its alignment.
pub const ALIGNMENT: usize = align_of::<Mailbox>();

/// A part of a window's accumulate fits, with its list.
const DATA: usize = 63 << 10;

/// The steps of a mailbox's life, in order. Whoever moves it to a step owns its contents until the next one.
const FREE: u32 = 0;
const FILLING: u32 = 1;
const ASKED: u32 = 2;
const ANSWERED: u32 = 3;

/// Stands for an asker from another job, whose doorbell the helper does not know.
const STRANGER: usize = usize::MAX;

#[derive(Clone, Copy)]
#[repr(u8)]
enum Action {
    Put,
    Get,
    Atomic(Atomic<u64>),
    /// The data is a list of so many runs, and then their bytes.
    Runs {
        count: usize,
        is_put: bool,
    },
}

#[derive(Clone, Copy)]
#[repr(C)]
struct Request {
    action: Action,
    offset: usize,
    len: usize,
    /// Whom to wake.
    from: usize,
}

#[repr(C, align(4096))]
struct Mailbox {
    step: AtomicU32,
    request: UnsafeCell<Request>,
    data: UnsafeCell<[u64; DATA / 8]>,
}

/// Starts a helper, which lets others at the addresses in `memory`.
///
/// # Safety
/// A mailbox of zeros must be at the address `mailbox`, and stay for good.
pub unsafe fn start(job: &'static Job, mailbox: usize, memory: Range<usize>) -> Result<()> {
    // SAFETY: as the caller promises.
    let serve = move || serve(job, unsafe { &*(mailbox as *const Mailbox) }, memory);
    threads::start(serve).map(drop).cannot("start a helper thread")
}

fn serve(job: &Job, mailbox: &Mailbox, memory: Range<usize>) -> ! {
    let data = mailbox.data.get().cast::<u8>();
    // Checks a run against both ends.
    let locate = |offset: usize, len: usize, at: usize| {
        assert!(at.saturating_add(len) <= DATA && offset.saturating_add(len) <= memory.len());
        (memory.start + offset) as *mut u8
    };
    loop {
        let step = mailbox.step.load(Acquire); // Acquire: ASKING
        if step != ASKED {
            futex::wait(&mailbox.step, step, None);
            continue;
        }
        // SAFETY: the contents are ours until the answer, and each run is checked.
        let from = unsafe {
            let Request { action, offset, len, from } = *mailbox.request.get();
            let copy = |offset, len, at, is_put| match is_put {
                true => copy::bytes(locate(offset, len, at), data.add(at), len, Flow::Local),
                false => copy::bytes(data.wrapping_add(at), locate(offset, len, at), len, Flow::Out),
            };
            match action {
                Action::Put => copy(offset, len, 0, true),
                Action::Get => copy(offset, len, 0, false),
                Action::Atomic(operation) => data.cast::<u64>().write(apply(locate(offset, len, 0), len, operation)),
                Action::Runs { count, is_put } => {
                    assert!(count <= DATA / size_of::<Run>());
                    (0..count).map(|index| data.cast::<Run>().add(index).read()).fold(
                        count * size_of::<Run>(),
                        |at, run| {
                            copy(run.iov_base.addr(), run.iov_len, at, is_put);
                            at + run.iov_len
                        },
                    );
                }
            }
            from
        };
        mailbox.step.swap(ANSWERED, AcqRel); // Release: ANSWERING
        if from != STRANGER {
            job.bell(from).ring(Interest::Protocol);
        }
        job.bell(job.rank()).ring(Interest::Memory);
    }
}

/// A place in the memory that some helper serves.
#[derive(Clone, Copy)]
pub struct Served {
    job: &'static Job,
    mailbox: &'static Mailbox,
    from: usize,
    offset: usize,
}

impl Served {
    /// The start of that memory.
    ///
    /// # Safety
    /// The helper's mailbox must be mapped at that address while this value is used.
    pub unsafe fn at(job: &'static Job, mailbox: usize, is_guest: bool) -> Self {
        let from = if is_guest { STRANGER } else { job.rank() };
        // SAFETY: as the caller promises.
        Self { job, mailbox: unsafe { &*(mailbox as *const Mailbox) }, from, offset: 0 }
    }

    pub fn moved_by(self, bytes: isize) -> Self {
        Self { offset: self.offset.wrapping_add_signed(bytes), ..self }
    }

    /// `fill` and `take` get the mailbox's data, before and after the helper acts.
    fn ask<T>(self, action: Action, len: usize, fill: impl FnOnce(*mut u8), take: impl FnOnce(*mut u8) -> T) -> T {
        let Ok(result) = self.ask_unless(action, len, fill, take, || None::<Infallible>);
        result
    }

    /// The same, but fails if `obstacle` finds that the helper is no more.
    fn ask_unless<T, E>(
        self,
        action: Action,
        len: usize,
        fill: impl FnOnce(*mut u8),
        take: impl FnOnce(*mut u8) -> T,
        obstacle: impl Fn() -> Option<E>,
    ) -> std::result::Result<T, E> {
        let Self { job, mailbox, from, offset } = self;
        let claim = || mailbox.step.compare_exchange(FREE, FILLING, Acquire, Relaxed).ok();
        job.wait_unless(Interest::Memory, claim, &obstacle)?;
        // SAFETY: the contents are ours while the step is FILLING.
        unsafe { mailbox.request.get().write(Request { action, offset, len, from }) };
        fill(mailbox.data.get().cast());
        mailbox.step.store(ASKED, Release); // Release: ASKING
        futex::wake_all(&mailbox.step);
        let interest = if from == STRANGER { Interest::Memory } else { Interest::Protocol };
        // Acquire: ANSWERING
        job.wait_unless(interest, || (mailbox.step.load(Acquire) == ANSWERED).then_some(()), &obstacle)?;
        let result = take(mailbox.data.get().cast());
        mailbox.step.store(FREE, Release);
        Ok(result)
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

    /// Moves the bytes of `runs`, which count from the start of the helper's memory, to or from the dense ones at `own`.
    /// The caller vouches for those. Fails if `owner`, whose helper it is, has exited.
    pub unsafe fn move_runs(self, owner: usize, runs: &[Run], mut own: *mut u8, is_put: bool) -> Result<()> {
        const LONGEST: usize = DATA - size_of::<Run>();
        let cut = |&Run { iov_base, iov_len }: &Run| {
            let piece =
                move |done| Run { iov_base: iov_base.wrapping_byte_add(done), iov_len: LONGEST.min(iov_len - done) };
            (0..iov_len).step_by(LONGEST).map(piece)
        };
        let exit =
            || self.job.has_exited(owner).then(|| error!(State, "the target has exited without freeing the window"));
        let (mut pieces, mut batch) = (runs.iter().flat_map(cut).peekable(), Vec::new());
        while pieces.peek().is_some() {
            let mut len = 0;
            batch.clear();
            while let Some(piece) = pieces.next_if(|piece| size_of_val(&*batch) + len + piece.iov_len <= LONGEST) {
                batch.push(piece);
                len += piece.iov_len;
            }
            let (at, [sent, received]) = (size_of_val(&*batch), if is_put { [len, 0] } else { [0, len] });
            // SAFETY: the list and its bytes fit the mailbox.
            let fill = |data: *mut u8| unsafe {
                data.cast::<Run>().copy_from(batch.as_ptr(), batch.len());
                copy::bytes(data.add(at), own, sent, Flow::Out);
            };
            // SAFETY: likewise.
            let take = |data: *mut u8| unsafe { copy::bytes(own, data.add(at), received, Flow::In) };
            self.ask_unless(Action::Runs { count: batch.len(), is_put }, 0, fill, take, exit)?;
            own = own.wrapping_add(len);
        }
        Ok(())
    }
}
