//! Tagged messages.
#![allow(unsafe_code)]

mod blocking;
mod buffer;
mod selection;
mod started;

pub use buffer::MessageBuffer;
pub use selection::Selection;

use crate::engine::collective::Circle;
use crate::engine::datatype::Buffer;
use crate::engine::message::{self, Delivery};
use crate::engine::{Error, Result, error, rma};
use crate::{Pod, end_job};

/// The largest tag.
pub const MAX_TAG: u32 = message::MAX_TAG;

/// The part of a [`Team`](crate::Team) that sends and receives. Unlike the team, it can be shared between threads.
///
/// A receive takes the oldest message of this team that has the source and tag which it names; `None` stands for any.
/// Messages from one thread to one rank keep their order. They carry no type, so the receiver may read the bytes as
/// any other.
///
/// A rank that is out of range is an [`ErrorKind::Rank`](crate::ErrorKind::Rank), and a tag above [`MAX_TAG`] an
/// [`ErrorKind::Argument`](crate::ErrorKind::Argument). Nothing is sent or received then.
pub struct Messenger(pub(crate) Circle);

/// What is known about a message.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub struct Status {
    /// The sender's number in the team.
    pub source: usize,
    /// The tag that it was sent with.
    pub tag: u32,
    /// The number of elements.
    pub len: usize,
}

impl Status {
    /// Fails unless the message fits, and is made of elements of `size` bytes.
    #[inline(always)]
    pub(crate) fn of(delivery: Delivery, size: usize) -> Result<Self> {
        let Delivery { source, tag, len, .. } = delivery.whole()?;
        if !len.is_multiple_of(size) {
            return Err(ragged(len, size));
        }
        Ok(Self { source, tag, len: len / size.max(1) })
    }
}

#[cold]
#[inline(never)]
fn ragged(len: usize, size: usize) -> Error {
    error!(Mismatch, "a message of {len} bytes is not a whole number of elements of {size}")
}

#[cold]
#[inline(never)]
fn bad_tag(tag: u32) -> Error {
    error!(Argument, "the tag is {tag}, but the largest is {MAX_TAG}")
}

/// The bytes of `values`, for the engine to read.
#[inline(always)]
pub(crate) fn readable<T>(values: &[T]) -> Buffer {
    Buffer::dense(values.as_ptr().cast_mut().cast(), size_of_val(values))
}

/// The bytes of `values`, for the engine to read and write.
#[inline(always)]
pub(crate) fn writable<T>(values: &mut [T]) -> Buffer {
    let len = size_of_val(values);
    Buffer::dense(values.as_mut_ptr().cast(), len)
}

/// Room for `len` elements that peers are about to send. It must not unwind, so it runs no user's `Clone`.
pub(crate) fn zeros<T: Pod>(routine: &str, len: usize) -> Vec<T> {
    bytemuck::try_zeroed_vec(len).unwrap_or_else(|()| {
        end_job(routine, &error!(Memory, "cannot allocate {len} elements of {} bytes", size_of::<T>()))
    })
}

impl Messenger {
    /// This process's number in the team.
    #[inline]
    pub fn rank(&self) -> usize {
        self.0.me()
    }

    /// The number of members.
    #[inline]
    pub fn ranks(&self) -> usize {
        self.0.size()
    }

    #[inline(always)]
    pub(crate) fn check_rank(&self, rank: usize) -> Result<()> {
        if rank < self.ranks() { Ok(()) } else { Err(rma::out_of_range(rank, self.ranks())) }
    }

    #[inline(always)]
    fn check(&self, rank: Option<usize>, tag: Option<u32>) -> Result<()> {
        rank.map_or(Ok(()), |rank| self.check_rank(rank))?;
        tag.filter(|&tag| tag > MAX_TAG).map_or(Ok(()), |tag| Err(bad_tag(tag)))
    }
}
