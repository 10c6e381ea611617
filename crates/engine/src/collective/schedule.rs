//! A collective as a list of messages and local steps. It is worked out once, and can be run any number of times, at
//! once or in the background.

use crate::Result;
use crate::datatype::Buffer;
use crate::message::{Label, Mode, Post, Request};
use crate::reduce::Reducer;
use std::mem::MaybeUninit;

pub(super) enum Step {
    Send(u32, Label, Buffer),
    Receive(u32, Label, Buffer),
    /// Waits for the receives so far. Waiting for sends too could close a circle of waits.
    Await,
    Copy {
        to: Buffer,
        from: Buffer,
    },
    /// `right` becomes `left op right`.
    Combine {
        reducer: Reducer,
        left: *const u8,
        right: *mut u8,
        len: usize,
    },
}

/// The list. [`Circle::plan`](super::Circle::plan) adds to it.
#[derive(Default)]
pub struct Schedule {
    pub(super) steps: Vec<Step>,
    temporaries: Vec<Vec<MaybeUninit<u128>>>,
}

// SAFETY: its pointers are used only by `run`, whose caller vouches for them.
unsafe impl Send for Schedule {}
// SAFETY: likewise.
unsafe impl Sync for Schedule {}

impl Schedule {
    /// Memory that lasts as long as the schedule, aligned for any number.
    pub fn temporary(&mut self, len: usize) -> Buffer {
        let mut memory: Vec<MaybeUninit<u128>> = Vec::with_capacity(len.div_ceil(size_of::<u128>()));
        let buffer = Buffer::dense(memory.as_mut_ptr().cast(), len);
        self.temporaries.push(memory);
        buffer
    }

    /// Adds a local copy, unless both are the same.
    pub fn copy(&mut self, to: &Buffer, from: &Buffer) {
        if from.len > 0 && !to.is_same_as(from) {
            self.steps.push(Step::Copy { to: to.clone(), from: from.clone() });
        }
    }

    /// A dense copy of what `buffer` holds at this point.
    pub fn snapshot(&mut self, buffer: &Buffer) -> Buffer {
        let copy = self.temporary(buffer.len);
        self.copy(&copy, buffer);
        copy
    }

    /// Takes every step, even after a message was too long for its buffer, so that the other members get through.
    ///
    /// # Safety
    /// The buffers must be valid until the end, and the schedule must not be running already.
    pub async unsafe fn run(&self, is_attended: bool) -> Result<()> {
        let (post, mode) = (Post::current(), Mode { is_synchronous: false, is_attended });
        let (mut sends, mut receives, mut result) = (Vec::<Request>::new(), Vec::new(), Ok(()));
        for step in self.steps.iter().chain([&Step::Await]) {
            // SAFETY: as the caller promises. A step stays within the lengths of its buffers.
            unsafe {
                match step {
                    Step::Send(peer, label, buffer) => sends.extend(post.start_send(*peer, *label, buffer, mode)),
                    Step::Receive(peer, label, buffer) => {
                        receives.push(post.start_receive(Some(*peer), *label, buffer.clone()));
                    }
                    Step::Await => {
                        for request in receives.drain(..) {
                            result = result.and(post.completion(request).await.whole().map(drop));
                        }
                    }
                    Step::Copy { to, from } => {
                        to.copy_from(from, from.len.min(to.len));
                        result = result.and(crate::message::fits(from.len, to.len));
                    }
                    Step::Combine { reducer, left, right, len } => {
                        reducer.combine_into(*left, *right, len / reducer.size())
                    }
                }
            }
        }
        for request in sends {
            post.completion(request).await;
        }
        result
    }

    /// Runs it to its end.
    ///
    /// # Safety
    /// As for [`Schedule::run`].
    pub unsafe fn finish(&self) -> Result<()> {
        // SAFETY: as the caller promises.
        Post::current().run(unsafe { self.run(true) })
    }
}
