//! Handles to operations in a scope.

use super::ledger::{Entry, Ledger};
use crate::engine::datatype::Buffer;
use crate::engine::message::{Delivery, Post};
use crate::engine::{Error, Result, error};
use crate::{Pod, Status};
use std::marker::PhantomData;
use std::ops::Deref;
use std::sync::{Arc, OnceLock};

/// An operation that has started. Dropping or forgetting this leaves it to its [`scope`](crate::scope()).
pub struct Request<'scope> {
    ledger: &'scope Ledger,
    /// `None` for a send that was over at once.
    key: Option<usize>,
}

#[cold]
fn cancelled() -> Error {
    error!(State, "the request has been cancelled")
}

impl<'scope> Request<'scope> {
    #[inline(always)]
    pub(super) fn new(ledger: &'scope Ledger, entry: Option<Entry>) -> Self {
        Self { ledger, key: entry.map(|entry| ledger.add(entry)) }
    }

    #[inline]
    fn is_over(&self) -> bool {
        self.key.is_none_or(|key| self.ledger.is_over(key))
    }

    #[inline(always)]
    fn finish(self) -> Option<Delivery> {
        self.key.and_then(|key| self.ledger.finish(key))
    }

    /// Moves all operations along, and says whether `wait` would return at once.
    #[inline]
    pub fn test(&self) -> bool {
        Post::current().test(|| self.is_over().then_some(())).is_some()
    }

    /// Takes a send or a receive back, and returns whether that worked. If so, `wait` gives an
    /// [`ErrorKind::State`](crate::ErrorKind::State).
    ///
    /// It is too late once the two ends have matched, or a short send has left; the transfer is then over on return.
    /// Taking back a send needs an answer, which the receiver gives when it waits or tests. A collective just goes on.
    pub fn cancel(&self) -> bool {
        self.key.is_some_and(|key| self.ledger.cancel(key))
    }

    /// Waits for the operation to end.
    #[inline]
    pub fn wait(self) -> Result<()> {
        if self.finish().is_some_and(|delivery| delivery.is_cancelled) { Err(cancelled()) } else { Ok(()) }
    }
}

/// Waits until one of `requests` is over, and gives the first such index; or `None` if there are no requests. It gives
/// the same again until that one is removed. To mix kinds, pass `[send.as_ref(), receive.as_ref()]`.
///
/// ```
/// rushmem::run(3, |job| {
///     if job.rank() > 0 {
///         return Ok(job.send(0, 0, &[job.rank() * 10])?);
///     }
///     let mut slots = [0usize; 2];
///     Ok(rushmem::scope(|scope| {
///         let mut receives = Vec::new();
///         for (slot, worker) in slots.chunks_mut(1).zip(1..) {
///             receives.push(job.start_receive(scope, worker, 0, slot)?);
///         }
///         while let Some(index) = rushmem::wait_any(&receives) {
///             let (values, status) = receives.swap_remove(index).wait()?;
///             assert_eq!(values, [status.source * 10]);
///         }
///         Ok(())
///     })?)
/// })?;
/// # rushmem::Result::Ok(())
/// ```
pub fn wait_any<'scope>(requests: &[impl AsRef<Request<'scope>>]) -> Option<usize> {
    let first_over = || requests.iter().position(|request| request.as_ref().is_over());
    (!requests.is_empty()).then(|| Post::current().wait_for(first_over))
}

/// A slice that the engine may be writing, so that no reference to it may be held.
pub(crate) struct Loan<'scope, T>(*mut [T], PhantomData<&'scope mut [T]>);

impl<'scope, T: Pod> Loan<'scope, T> {
    #[inline(always)]
    pub fn of(values: &'scope mut [T]) -> Self {
        Self(values, PhantomData)
    }

    #[inline(always)]
    pub fn buffer(&self) -> Buffer {
        Buffer::dense(self.0.cast(), self.0.len() * size_of::<T>())
    }

    /// # Safety
    /// The operation must be over.
    #[inline(always)]
    unsafe fn end(self) -> &'scope mut [T] {
        // SAFETY: it was borrowed for this long, any bytes are valid, and the caller promises that nobody else uses it.
        unsafe { &mut *self.0 }
    }
}

/// A [`Request`] for a receive.
pub struct Receiving<'scope, T> {
    pub(crate) request: Request<'scope>,
    pub(crate) loan: Loan<'scope, T>,
}

impl<'scope, T: Pod> Receiving<'scope, T> {
    /// Waits for the message, and gives the whole slice back. The errors are those of
    /// [`Messenger::receive`](crate::Messenger::receive).
    #[inline]
    pub fn wait(self) -> Result<(&'scope mut [T], Status)> {
        let delivery = self.request.finish().filter(|delivery| !delivery.is_cancelled).ok_or_else(cancelled)?;
        // SAFETY: the receive is over.
        Ok((unsafe { self.loan.end() }, Status::of(delivery, size_of::<T>())?))
    }
}

/// A [`Request`] for a collective that fills a slice.
pub struct Pending<'scope, T> {
    pub(crate) request: Request<'scope>,
    pub(crate) loan: Loan<'scope, T>,
}

impl<'scope, T: Pod> Pending<'scope, T> {
    /// Waits for the collective to end here, and gives the slice back.
    pub fn wait(self) -> &'scope mut [T] {
        self.request.finish();
        // SAFETY: the collective is over.
        unsafe { self.loan.end() }
    }
}

/// A [`Request`] for a collective that makes room for its result, as only the members know how long that is.
pub struct Collecting<'scope, R> {
    pub(crate) request: Request<'scope>,
    /// Shared with the collective until that is over.
    pub(crate) result: Arc<OnceLock<R>>,
}

impl<R> Collecting<'_, R> {
    /// Waits for the collective to end here, and gives its result.
    pub fn wait(self) -> R {
        self.request.finish();
        Arc::into_inner(self.result).and_then(OnceLock::into_inner).expect("the collective has left its result")
    }
}

impl AsRef<Self> for Request<'_> {
    fn as_ref(&self) -> &Self {
        self
    }
}

macro_rules! is_request {
    ($($name:ident),+) => {$(
        impl<'scope, T> Deref for $name<'scope, T> {
            type Target = Request<'scope>;

            fn deref(&self) -> &Request<'scope> {
                &self.request
            }
        }

        impl<'scope, T> AsRef<Request<'scope>> for $name<'scope, T> {
            fn as_ref(&self) -> &Request<'scope> {
                self
            }
        }
    )+};
}

is_request!(Receiving, Pending, Collecting);
