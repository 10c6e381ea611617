//! All of rushmem's mechanism, in bytes, offsets and ranks. It knows nothing of C or OpenSHMEM.
//!
//! A module uses only those above it in this list.

#[macro_use]
mod error;

mod os;

mod sync;

pub mod copy;

pub mod datatype;

pub mod reduce;

pub mod config;

pub mod storage;

mod alloc;

pub mod job;

pub mod memory;

pub mod rma;

pub mod message;

pub mod meeting;

pub mod collective;

pub mod heap;

pub mod runtime;

pub mod window;

pub use error::{Error, ErrorKind, RANK, Result};

/// No lock of ours guards anything that a panic could leave half changed.
fn lock<T>(mutex: &std::sync::Mutex<T>) -> std::sync::MutexGuard<'_, T> {
    mutex.lock().unwrap_or_else(std::sync::PoisonError::into_inner)
}

/// A property test's settings: the same cases in every run, and no files left behind.
#[cfg(test)]
fn seeded() -> proptest::test_runner::Config {
    use proptest::test_runner::{Config, RngSeed};
    Config { rng_seed: RngSeed::Fixed(1), failure_persistence: None, ..Config::default() }
}
