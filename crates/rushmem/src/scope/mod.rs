//! Operations that go on while the program does something else.
//!
//! Safe code can forget any value that it owns, so nothing depends on a request's destructor. The list of what is
//! under way lives in the frame of [`scope`], which lends out only a reference to it.
#![allow(unsafe_code)]

mod ledger;
mod request;

pub(crate) use request::Loan;
pub use request::{Collecting, Pending, Receiving, Request, wait_any};

use crate::Result;
use crate::engine::message::{self, Post};
use ledger::{Entry, Ledger};
use std::marker::PhantomData;
use std::pin::Pin;
use std::sync::Arc;
use std::sync::atomic::{AtomicBool, Ordering::Release};

/// Where the `start_` methods of any team put their operations. It stays on its thread. See [`scope`].
pub struct Scope<'scope, 'env: 'scope> {
    ledger: Ledger,
    /// Both are invariant, or a buffer could be lent for less than the whole scope.
    lifetimes: PhantomData<(&'scope mut &'scope (), &'env mut &'env ())>,
}

/// Runs `work`, which can start operations on borrowed buffers, and returns when all of those are over.
///
/// | If `work` | What has not been waited for |
/// |---|---|
/// | Succeeds | Is waited for, whether its request was kept, dropped or forgotten |
/// | Fails or panics | Is cancelled as by [`Scope::cancel`] |
///
/// A collective cannot be cancelled, so failing or panicking before it has been waited for ends the job. So does a
/// panic if a peer has not let go of a buffer two seconds later.
///
/// ```
/// rushmem::run(3, |job| {
///     let (left, right) = ((job.rank() + 2) % 3, (job.rank() + 1) % 3);
///     let (edge, mut halo) = ([job.rank(); 100], [0; 100]);
///     rushmem::scope(|scope| {
///         job.start_receive(scope, left, 0, &mut halo)?;
///         job.start_send(scope, right, 0, &edge)?;
///         // Work on the interior here.
///         Ok(())
///     })?;
///     assert_eq!(halo, [left; 100]);
///     Ok(())
/// })?;
/// # rushmem::Result::Ok(())
/// ```
///
/// # Errors
/// That of `work`, or else that of a receive which was left to the scope.
#[inline]
pub fn scope<'env, R>(work: impl for<'scope> FnOnce(&'scope Scope<'scope, 'env>) -> Result<R>) -> Result<R> {
    let scope = Scope { ledger: Ledger::new(), lifetimes: PhantomData };
    let value = work(&scope).inspect_err(|cause| scope.ledger.give_up(Some(cause)))?;
    scope.ledger.finish_all().map(|()| value)
}

impl<'scope> Scope<'scope, '_> {
    /// Does a [`Request::cancel`] for every send and receive that has not been waited for.
    pub fn cancel(&self) {
        self.ledger.cancel_all();
    }

    /// Answers for a transfer of elements of `size` bytes, unless it is over already.
    #[inline(always)]
    pub(crate) fn track(&'scope self, request: Option<message::Request>, size: usize) -> Request<'scope> {
        Request::new(&self.ledger, request.map(|request| Entry::Transfer { request, size }))
    }

    /// Starts a collective, and answers for it.
    ///
    /// # Safety
    /// What it points to must be borrowed for the scope, and fit for use on any thread. It must not unwind.
    pub(crate) unsafe fn spawn(&'scope self, operation: impl Future<Output = ()> + 'scope) -> Request<'scope> {
        let operation: Pin<Box<dyn Future<Output = ()> + 'scope>> = Box::pin(operation);
        // SAFETY: awaiting it drops it too, and the scope lasts until that has happened.
        let operation: Pin<Box<dyn Future<Output = ()>>> = unsafe { std::mem::transmute(operation) };
        let is_over = Arc::new(AtomicBool::new(false));
        let request = Request::new(&self.ledger, Some(Entry::Collective(is_over.clone())));
        // SAFETY: as the caller promises.
        unsafe {
            Post::current().spawn(async move {
                operation.await;
                is_over.store(true, Release); // Release: OVER
            });
        }
        request
    }
}
