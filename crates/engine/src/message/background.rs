//! Operations that go on while the program does something else. Every wait and test moves them along.

use std::pin::Pin;
use std::sync::atomic::{AtomicUsize, Ordering::Relaxed};
use std::sync::{Mutex, PoisonError};
use std::task::{Context, Poll, Waker};

pub struct Task(pub Pin<Box<dyn Future<Output = ()>>>);

// SAFETY: `Post::spawn` has its caller promise it.
unsafe impl Send for Task {}

/// Takes a future as far as it goes without waiting. Nothing wakes one: it is polled again at each step of progress.
#[inline(always)]
pub fn poll<T>(future: Pin<&mut (impl Future<Output = T> + ?Sized)>) -> Option<T> {
    match future.poll(&mut Context::from_waker(Waker::noop())) {
        Poll::Ready(result) => Some(result),
        Poll::Pending => None,
    }
}

/// Suspends until `poll` gives something.
#[inline(always)]
pub fn until<T>(mut poll: impl FnMut() -> Option<T>) -> impl Future<Output = T> {
    std::future::poll_fn(move |_| poll().map_or(Poll::Pending, Poll::Ready))
}

#[derive(Default)]
pub struct Background {
    unfinished: AtomicUsize,
    running: Mutex<Vec<Task>>,
    /// Apart from those, since a task may run a user's code, which may start another.
    fresh: Mutex<Vec<Task>>,
}

impl Background {
    #[inline(always)]
    pub fn is_idle(&self) -> bool {
        self.unfinished.load(Relaxed) == 0
    }

    pub fn add(&self, mut task: Task) {
        if poll(task.0.as_mut()).is_none() {
            self.unfinished.fetch_add(1, Relaxed);
            self.fresh.lock().unwrap_or_else(PoisonError::into_inner).push(task);
        }
    }

    /// Returns whether a task has ended. Does nothing if some thread, perhaps this one, is at it already.
    #[inline(never)]
    pub fn step(&self) -> bool {
        let Ok(mut running) = self.running.try_lock() else { return false };
        running.append(&mut self.fresh.lock().unwrap_or_else(PoisonError::into_inner));
        let ended = running.extract_if(.., |task| poll(task.0.as_mut()).is_some()).count();
        if ended > 0 {
            self.unfinished.fetch_sub(ended, Relaxed);
        }
        ended > 0
    }
}
