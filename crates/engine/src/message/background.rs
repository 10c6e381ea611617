//! Operations that go on while the program does something else. Every wait and test moves those along that can.

use crate::lock;
use slab::Slab;
use std::pin::Pin;
use std::sync::atomic::{AtomicBool, Ordering::Relaxed};
use std::sync::{Arc, Mutex, MutexGuard};
use std::task::{Context, Poll, Wake, Waker};

struct Task {
    future: Pin<Box<dyn Future<Output = ()>>>,
    waker: Waker,
}

// SAFETY: `Post::spawn` has its caller promise it.
unsafe impl Send for Task {}

/// Wakes the task with this number. If another has the number by then, that is polled in vain.
struct Alarm(usize);

impl Wake for Alarm {
    fn wake(self: Arc<Self>) {
        tasks().wake(self.0);
    }
}

struct Tasks {
    /// `None` while a thread polls it, which it does without the lock: a task may run a user's code.
    all: Slab<Option<Task>>,
    woken: Vec<usize>,
}

static TASKS: Mutex<Tasks> = Mutex::new(Tasks { all: Slab::new(), woken: Vec::new() });
static IS_ANY_WOKEN: AtomicBool = AtomicBool::new(false);

fn tasks() -> MutexGuard<'static, Tasks> {
    lock(&TASKS)
}

impl Tasks {
    fn wake(&mut self, number: usize) {
        self.woken.push(number);
        IS_ANY_WOKEN.store(true, Relaxed);
    }
}

/// Takes a future as far as it goes without waiting.
#[inline(always)]
pub fn poll<T>(future: Pin<&mut (impl Future<Output = T> + ?Sized)>, waker: &Waker) -> Option<T> {
    match future.poll(&mut Context::from_waker(waker)) {
        Poll::Ready(result) => Some(result),
        Poll::Pending => None,
    }
}

/// Suspends until `poll`, which is asked at every step of progress, gives something.
#[inline(always)]
pub fn until<T>(mut poll: impl FnMut() -> Option<T>) -> impl Future<Output = T> {
    std::future::poll_fn(move |context| {
        poll().map_or_else(
            || {
                context.waker().wake_by_ref();
                Poll::Pending
            },
            Poll::Ready,
        )
    })
}

/// Returns whether the task has ended.
fn resume(number: usize, mut task: Task) -> bool {
    let has_ended = poll(task.future.as_mut(), &task.waker).is_some();
    if has_ended {
        tasks().all.remove(number);
    } else {
        tasks().all[number] = Some(task);
    }
    has_ended
}

pub fn add(future: Pin<Box<dyn Future<Output = ()>>>) {
    let number = tasks().all.insert(None);
    resume(number, Task { future, waker: Arc::new(Alarm(number)).into() });
}

#[inline(always)]
pub fn is_any_woken() -> bool {
    IS_ANY_WOKEN.load(Relaxed)
}

/// Resumes the tasks that have been woken. Returns whether one has ended.
#[inline(never)]
pub fn step() -> bool {
    let woken = {
        let mut tasks = tasks();
        IS_ANY_WOKEN.store(false, Relaxed);
        std::mem::take(&mut tasks.woken)
    };
    woken.into_iter().fold(false, |has_ended, number| {
        let mut tasks = tasks();
        match tasks.all.get_mut(number).map(Option::take) {
            Some(Some(task)) => {
                drop(tasks);
                return resume(number, task) | has_ended;
            }
            // Whoever is polling it may have looked too early.
            Some(None) => tasks.wake(number),
            None => {}
        }
        has_ended
    })
}
