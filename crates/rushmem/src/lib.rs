//! Shared memory and messages for the processes of a parallel job, with no `unsafe` and no launcher.
//!
//! ```
//! use rushmem::Sum;
//!
//! fn main() -> rushmem::Result<()> {
//!     rushmem::run(4, |job| {
//!         // Every rank has an array of this length, and can read and write that of any other.
//!         let inbox = job.alloc::<u64>(1)?;
//!         inbox.write((job.rank() + 1) % job.ranks(), 0, job.rank() as u64)?;
//!         job.barrier();
//!
//!         let total = job.reduce_value(Sum, inbox.load(0)?);
//!         assert_eq!(total, 0 + 1 + 2 + 3);
//!         Ok(())
//!     })
//! }
//! ```
//!
//! | Type | For |
//! |---|---|
//! | [`Job`] | Allocating, and collectives on all ranks |
//! | [`Team`] | Collectives on some ranks |
//! | [`Messenger`] | Tagged messages, which a job and a team have too |
//! | [`Scope`] | Messages and collectives that go on in the background |
//! | [`Sym`] | Arrays that any rank copies to and from |
//! | [`SymAtomic`] | Counters, flags and signals |
//! | [`SymLock`] | Mutual exclusion across ranks |
//!
//! # Collective calls
//!
//! A call that is marked *collective* must be made by every member of its team, in the same order. Ranks that make
//! different calls end the job, with a line that says which calls they were. So do arguments that are bad on some
//! members only; if they are bad on all, each gets an error.
//!
//! # Safety
//!
//! A race on a [`Sym`] can give a mixture of old and new bytes, which is why elements are [`Pod`]. It cannot cause
//! undefined behaviour, so long as every rank of the job uses this crate. A rank written in C can write anywhere.
//!
//! A buffer that is lent to a [`scope()`] stays borrowed until the scope ends, so a request may be forgotten.
//!
//! # Ordering
//!
//! Every transfer to a [`Sym`] is complete on return. Another rank is sure to see it after a collective call, or
//! after it has seen a later change that the sender made to a [`SymAtomic`] or a [`SymLock`].

mod atomic;
mod block;
mod job;
mod lock;
mod message;
mod run;
mod scope;
mod sym;
mod team;

pub use atomic::{Integer, Signal, SymAtomic, Word};
pub use bytemuck::Pod;
pub use engine::reduce::{And, Element, Max, Min, Operation, Or, Product, Sum, Xor};
pub use engine::rma::quiet;
pub use engine::{Error, ErrorKind, Result};
pub use job::Job;
pub use lock::{SymLock, SymLockGuard};
pub use message::{MAX_TAG, MessageBuffer, Messenger, Selection, Status};
pub use num_complex::Complex;
pub use run::run;
pub use scope::{Collecting, Pending, Receiving, Request, Scope, scope, wait_any};
pub use sym::{Stride, Sym};
pub use team::Team;

use rushmem_engine as engine;

/// Ends the job: the ranks are out of step, and nothing that any of them does next is safe.
#[cold]
fn end_job(routine: &str, error: &Error) -> ! {
    // The flush needs a lock, which a thread that is waiting for this one may hold.
    let (name, cause) = (routine.to_owned(), error.clone());
    let _ = std::thread::Builder::new().spawn(move || {
        std::thread::sleep(std::time::Duration::from_secs(1));
        engine::job::abort("rank", &name, &cause)
    });
    let _ = std::io::Write::flush(&mut std::io::stdout());
    engine::job::abort("rank", routine, error)
}

/// For a collective call, which can fail only by finding the ranks out of step.
#[inline(always)]
fn in_step<T>(routine: &str, result: Result<T>) -> T {
    result.unwrap_or_else(|error| end_job(routine, &error))
}

/// For a collective call that has other errors too.
#[inline(always)]
fn unless_out_of_step<T>(routine: &str, result: Result<T>) -> Result<T> {
    result.inspect_err(|error| {
        if error.kind() == ErrorKind::OutOfStep {
            end_job(routine, error)
        }
    })
}
