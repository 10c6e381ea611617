//! Counts of the messages that a rank has received, by path.

use super::Post;
use crate::config;
use crate::job::Job;
use std::io::Write;
use std::sync::atomic::Ordering::Relaxed;

#[derive(Clone, Copy)]
pub enum Path {
    Inline,
    Ring,
    Cma,
    Knem,
    Direct,
}

/// The names of the paths.
pub const PATHS: [&str; 5] = ["inline", "ring", "cma", "knem", "direct"];

/// Messages and bytes, by path.
type Counts = [[u64; 2]; PATHS.len()];

#[derive(Default)]
pub struct Traffic {
    counts: Counts,
    handed_in: Counts,
}

impl Traffic {
    #[inline(always)]
    pub fn count(&mut self, path: Path, len: usize) {
        self.counts[path as usize][0] += 1;
        self.counts[path as usize][1] += len as u64;
    }

    /// Adds what is new to the job's totals.
    pub fn hand_in(&mut self, job: &Job) {
        let totals = job.board.header().traffic.as_flattened();
        let before = std::mem::replace(&mut self.handed_in, self.counts);
        for ((total, count), before) in totals.iter().zip(self.counts.as_flattened()).zip(before.as_flattened()) {
            total.fetch_add(count - before, Relaxed);
        }
    }
}

impl Post {
    /// The messages and bytes that this rank has ever received, by each of the [`PATHS`].
    pub fn traffic(&self) -> Counts {
        self.office(|office| office.traffic.counts)
    }

    /// How many messages have been taken in, and wait for a receive.
    pub fn unmatched(&self) -> usize {
        self.office(|office| office.arrivals.len())
    }
}

/// Has the first rank print the job's totals, if the user has asked for them.
pub fn report(job: &Job) {
    if job.rank() == 0 && config::STATS.level() != 0 {
        let mut table = format!("rushmem: {:<6} {:>14} {:>18}\n", "path", "messages", "bytes");
        for (name, [messages, bytes]) in PATHS.iter().zip(&job.board.header().traffic) {
            table += &format!("rushmem: {name:<6} {:>14} {:>18}\n", messages.load(Relaxed), bytes.load(Relaxed));
        }
        // One write keeps the lines whole. There is nowhere to report that it failed.
        let _ = std::io::stderr().write_all(table.as_bytes());
    }
}
