//! The list of what a scope has under way, and the ways in which that ends.

use crate::engine::message::{Delivery, Post, Request};
use crate::engine::{Error, Result, error};
use crate::{Status, end_job};
use slab::Slab;
use std::cell::{Cell, RefCell};
use std::sync::Arc;
use std::sync::atomic::{AtomicBool, Ordering::Acquire};
use std::time::{Duration, Instant};

/// How long a panic waits for peers to let go of its buffers. One that is in the library takes milliseconds.
const PATIENCE: Duration = Duration::from_secs(2);

pub enum Entry {
    /// A send or a receive, and the size of its elements.
    Transfer { request: Request, size: usize },
    /// Whether it is over.
    Collective(Arc<AtomicBool>),
}

impl Entry {
    #[inline]
    fn is_over(&self) -> bool {
        match self {
            Self::Transfer { request, .. } => Post::current().peek(*request).is_some(),
            Self::Collective(is_over) => is_over.load(Acquire), // Acquire: OVER
        }
    }

    /// Waits, and says how a transfer ended.
    #[inline(always)]
    fn finish(self) -> Option<Delivery> {
        match self {
            Self::Transfer { request, .. } => Some(Post::current().wait(request)),
            Self::Collective(_) => Post::current().wait_for(|| self.is_over().then_some(None)),
        }
    }

    fn transfer(&self) -> Option<Request> {
        if let Self::Transfer { request, .. } = *self { Some(request) } else { None }
    }
}

thread_local! {
    /// The memory of this thread's last ledger, so that a loop of scopes does not allocate.
    static SPARE: Cell<Slab<Entry>> = const { Cell::new(Slab::new()) };
}

/// An entry stays until it has been waited for. The only code of a user's that a wait runs is a started
/// reduction's closure, which is `Send` and so holds no scope. So nothing finds the list borrowed.
pub struct Ledger(RefCell<Slab<Entry>>);

impl Ledger {
    #[inline]
    pub fn new() -> Self {
        Self(RefCell::new(SPARE.try_with(Cell::take).unwrap_or_default()))
    }

    #[inline(always)]
    pub fn add(&self, entry: Entry) -> usize {
        self.0.borrow_mut().insert(entry)
    }

    /// Makes no progress.
    #[inline]
    pub fn is_over(&self, key: usize) -> bool {
        self.0.borrow()[key].is_over()
    }

    /// Waits, removes the entry, and says how a transfer ended.
    #[inline(always)]
    pub fn finish(&self, key: usize) -> Option<Delivery> {
        self.0.borrow_mut().remove(key).finish()
    }

    /// The same for all. Gives the first error.
    pub fn finish_all(&self) -> Result<()> {
        let mut result = Ok(());
        for entry in self.0.borrow_mut().drain() {
            let size = if let Entry::Transfer { size, .. } = entry { size } else { 0 };
            if let Some(delivery) = entry.finish().filter(|delivery| !delivery.is_cancelled)
                && let Err(error) = Status::of(delivery, size)
            {
                result = result.and(Err(error));
            }
        }
        result
    }

    /// Returns whether the entry has ended as cancelled.
    pub fn cancel(&self, key: usize) -> bool {
        self.0.borrow()[key].transfer().is_some_and(|request| {
            Post::current().cancel(request);
            has_been_cancelled(request)
        })
    }

    fn transfers(&self) -> Vec<Request> {
        self.0.borrow().iter().filter_map(|(_, entry)| entry.transfer()).collect()
    }

    pub fn cancel_all(&self) {
        let transfers = self.transfers();
        transfers.iter().for_each(|&request| Post::current().cancel(request));
        transfers.into_iter().for_each(|request| _ = has_been_cancelled(request));
    }

    /// Ends everything after an error, or with no `cause` after a panic.
    #[cold]
    pub fn give_up(&self, cause: Option<&Error>) {
        let transfers = self.transfers();
        if transfers.len() < self.0.borrow().len() {
            let cause = cause.map_or("it panicked".into(), Error::to_string);
            end_job("scope", &error!(State, "a collective is under way, but {cause}"));
        }
        transfers.iter().for_each(|&request| Post::current().cancel(request));
        let deadline = cause.is_none().then(|| Instant::now() + PATIENCE);
        for request in transfers {
            Post::current().wait_for(|| {
                let delivery = Post::current().take(request);
                if delivery.is_none() && deadline.is_some_and(|deadline| Instant::now() > deadline) {
                    end_job("scope", &error!(State, "it panicked, and a peer may still use one of its buffers"));
                }
                delivery
            });
        }
        self.0.borrow_mut().clear();
    }
}

/// Waits for the transfer to end, and keeps the request.
fn has_been_cancelled(request: Request) -> bool {
    Post::current().wait_for(|| Post::current().peek(request)).is_cancelled
}

impl Drop for Ledger {
    #[inline]
    fn drop(&mut self) {
        if !self.0.get_mut().is_empty() {
            self.give_up(None);
        }
        let _ = SPARE.try_with(|spare| spare.set(self.0.take()));
    }
}
