//! What several test programs need.
#![allow(dead_code, reason = "each uses a part")]

pub mod teams;

use rushmem::{ErrorKind, Job, Result, run};

pub type Outcome = std::result::Result<(), Box<dyn std::error::Error>>;

/// In words: none, inline, through the ring, and announced.
pub const LENS: [usize; 6] = [0, 1, 7, 3000, 20_000, 300_001];

/// Too long to leave before it is matched.
pub const LONG: usize = 100_000;

pub fn on_several_jobs(check: fn(&Job) -> Outcome) {
    for ranks in [1, 2, 3, 7] {
        run(ranks, check).unwrap();
    }
}

pub fn words(seed: usize, len: usize) -> Vec<u64> {
    (0..len).map(|index| (seed * 1_000_003 + index) as u64).collect()
}

/// The ranks before and after this one, in a ring.
pub fn neighbours(job: &Job) -> (usize, usize) {
    ((job.rank() + job.ranks() - 1) % job.ranks(), (job.rank() + 1) % job.ranks())
}

pub fn kind<T>(result: Result<T>) -> Option<ErrorKind> {
    result.err().map(|error| error.kind())
}

/// Whether a job of two, in which each rank does its deed, ends with an error.
pub fn ends_the_job(deeds: [fn(&Job) -> Outcome; 2]) -> bool {
    kind(run(2, |job| deeds[job.rank()](job))) == Some(ErrorKind::Job(1))
}

/// A panic that prints nothing.
pub fn panic_quietly() -> ! {
    std::panic::resume_unwind(Box::new(()))
}
