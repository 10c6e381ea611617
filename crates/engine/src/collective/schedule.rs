//! A collective as a list of messages and local steps. It is worked out once, and can be run any number of times in the
//! background. A blocking one takes each step as it is worked out.

use super::temporary::Temporary;
use crate::datatype::Buffer;
use crate::message::{self, Delivery, Label, Mode, Post, Request};
use crate::reduce::Reducer;
use crate::{Error, RANK, Result, job};
use smallvec::SmallVec;

pub(super) const NOTHING: Buffer = Buffer { start: std::ptr::null_mut(), len: 0, layout: None };

pub(super) enum Step {
    Send(u32, Label, Buffer),
    Receive(u32, Label, Buffer),
    /// Waits for the receives so far. Waiting for sends too could close a circle of waits.
    Await,
    Copy {
        to: Buffer,
        from: Buffer,
    },
    /// `to` becomes `left op right`. It may be either of them, but for a user's code it must be `right`.
    Combine {
        reducer: Reducer,
        left: *const u8,
        right: *const u8,
        to: Buffer,
    },
}

/// One run of a schedule. It takes every step even after an error, so that the other members get through. Its messages
/// are then empty, so that they do not take spoilt data for a result.
#[derive(Default)]
struct Run {
    sends: SmallVec<[Request; 8]>,
    receives: SmallVec<[Request; 8]>,
    /// As for the schedule.
    is_exact: bool,
    error: Option<Error>,
}

impl Run {
    /// Takes any step but [`Step::Await`].
    #[inline(always)]
    unsafe fn take(&mut self, step: &Step, is_attended: bool) {
        let (post, mode) = (Post::current(), Mode { is_synchronous: false, is_attended });
        // SAFETY: the caller vouches for the buffers, within whose lengths a step stays.
        unsafe {
            match step {
                Step::Send(peer, label, buffer) => {
                    let buffer = if self.error.is_none() { buffer } else { const { &NOTHING } };
                    self.sends.extend(post.start_send(*peer, *label, buffer, mode));
                }
                Step::Receive(peer, label, buffer) => {
                    self.receives.push(post.start_receive(Some(*peer), *label, buffer.clone()));
                }
                Step::Await => {}
                Step::Copy { to, from } => {
                    to.copy_from(from, from.len.min(to.len));
                    self.check(from.len, to.len);
                }
                Step::Combine { reducer, left, right, to } => match reducer {
                    _ if self.error.is_some() => {}
                    Reducer::Kernel(kernel) => (kernel.combine)(to.start, *left, *right, to.len / kernel.size),
                    Reducer::Custom { size, combine } => combine(*left, to.start, to.len / size),
                },
            }
        }
    }

    #[inline(always)]
    fn check(&mut self, len: usize, room: usize) {
        if len != room {
            self.note_misfit(len, room);
        }
    }

    #[cold]
    fn note_misfit(&mut self, len: usize, room: usize) {
        let cause = if len == 0 { "has failed, or has" } else { "has" };
        let shortfall = || error!(Mismatch, "a {RANK} {cause} sent {len} bytes where {room} are expected");
        let error = message::fits(len, room).err().or_else(|| self.is_exact.then(shortfall));
        self.error = self.error.take().or(error);
    }

    #[inline(always)]
    fn note(&mut self, Delivery { len, room, .. }: Delivery) {
        self.check(len, room);
    }

    #[inline(never)]
    unsafe fn take_and_wait(&mut self, step: &Step) {
        // SAFETY: as the caller promises.
        unsafe { self.take(step, true) };
        if let Step::Await = step {
            (0..self.receives.len()).for_each(|index| self.note(Post::current().wait(self.receives[index])));
            self.receives.clear();
        }
    }
}

/// The list. [`Circle::plan`](super::Circle::plan) adds to it.
#[derive(Default)]
pub struct Schedule {
    steps: Vec<Step>,
    temporaries: SmallVec<[Temporary; 2]>,
    /// Whether data that is shorter than its room is an error, as longer data always is.
    is_exact: bool,
    /// Present if steps are taken at once.
    run: Option<Run>,
}

// SAFETY: its pointers are used only where a caller vouches for them.
unsafe impl Send for Schedule {}
// SAFETY: likewise.
unsafe impl Sync for Schedule {}

impl Schedule {
    /// Takes each step that `plan` adds at once, and waits for the end.
    ///
    /// # Safety
    /// The buffers must be valid, and `plan` must not unwind.
    #[inline(always)]
    pub unsafe fn perform(plan: impl FnOnce(&mut Self)) -> Result<()> {
        let mut schedule = Self { run: Some(Run::default()), ..Self::default() };
        plan(&mut schedule);
        let Some(run) = &mut schedule.run else { unreachable!() };
        if !run.receives.is_empty() {
            // SAFETY: it has no buffers.
            unsafe { run.take_and_wait(&Step::Await) };
        }
        run.sends.iter().for_each(|&send| _ = Post::current().wait(send));
        run.error.take().map_or(Ok(()), Err)
    }

    #[inline(always)]
    pub(super) fn add(&mut self, step: Step) {
        match &mut self.run {
            // SAFETY: the caller of `perform` vouches for the buffers.
            Some(run) => unsafe { run.take_and_wait(&step) },
            None => self.steps.push(step),
        }
    }

    /// Makes it an error for data to be shorter than its room.
    #[inline(always)]
    pub fn make_exact(&mut self) {
        match &mut self.run {
            Some(run) => run.is_exact = true,
            None => self.is_exact = true,
        }
    }

    /// Adds a receive and a wait for it.
    #[inline(always)]
    pub(super) fn fetch(&mut self, peer: u32, label: Label, buffer: Buffer) {
        match &mut self.run {
            // SAFETY: the caller of `perform` vouches for the buffer.
            Some(run) => run.note(unsafe { Post::current().receive(Some(peer), label, buffer) }),
            None => self.steps.extend([Step::Receive(peer, label, buffer), Step::Await]),
        }
    }

    /// Memory that lasts as long as the schedule, aligned for any number. If there is none the job ends, since the
    /// other members may be under way.
    pub fn temporary(&mut self, len: usize) -> Buffer {
        let mut memory = Temporary::new(len).unwrap_or_else(|error| job::abort("rank", "messages", &error));
        let buffer = Buffer::dense(memory.start(), len);
        if len > 0 {
            self.temporaries.push(memory);
        }
        buffer
    }

    /// Adds a local copy, unless both are the same.
    pub fn copy(&mut self, to: &Buffer, from: &Buffer) {
        if from.len | to.len > 0 && !to.is_same_as(from) {
            self.add(Step::Copy { to: to.clone(), from: from.clone() });
        }
    }

    /// A dense copy of what `buffer` holds at this point.
    pub fn snapshot(&mut self, buffer: &Buffer) -> Buffer {
        let copy = self.temporary(buffer.len);
        self.copy(&copy, buffer);
        copy
    }

    /// Takes the steps, and suspends where one has to wait.
    ///
    /// # Safety
    /// The buffers must be valid until the end, and the schedule must not be running already.
    pub async unsafe fn run(&self) -> Result<()> {
        let (post, mut run) = (Post::current(), Run { is_exact: self.is_exact, ..Run::default() });
        for step in self.steps.iter().chain([&Step::Await]) {
            // SAFETY: as the caller promises.
            unsafe { run.take(step, false) };
            if let Step::Await = step {
                for receive in std::mem::take(&mut run.receives) {
                    run.note(post.completion(receive).await);
                }
            }
        }
        for &send in &run.sends {
            post.completion(send).await;
        }
        run.error.map_or(Ok(()), Err)
    }
}
