//! Counts of the messages that a rank has received, by path.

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

const NAMES: [&str; 5] = ["inline", "ring", "cma", "knem", "direct"];

/// Messages and bytes.
#[derive(Default)]
pub struct Traffic([[u64; 2]; NAMES.len()]);

impl Traffic {
    #[inline(always)]
    pub fn count(&mut self, path: Path, len: usize) {
        self.0[path as usize][0] += 1;
        self.0[path as usize][1] += len as u64;
    }

    /// Moves the counts to the job's totals.
    pub fn hand_in(&mut self, job: &Job) {
        let totals = job.board.header().traffic.as_flattened();
        for (total, &count) in totals.iter().zip(std::mem::take(self).0.as_flattened()) {
            total.fetch_add(count, Relaxed);
        }
    }
}

/// Has the first rank print the job's totals, if the user has asked for them.
pub fn report(job: &Job) {
    if job.rank() == 0 && config::STATS.get().is_some_and(|(_, value)| !matches!(value.trim(), "" | "0")) {
        let mut table = format!("rushmem: {:<6} {:>14} {:>18}\n", "path", "messages", "bytes");
        for (name, [messages, bytes]) in NAMES.iter().zip(&job.board.header().traffic) {
            table += &format!("rushmem: {name:<6} {:>14} {:>18}\n", messages.load(Relaxed), bytes.load(Relaxed));
        }
        // One write keeps the lines whole. There is nowhere to report that it failed.
        let _ = std::io::stderr().write_all(table.as_bytes());
    }
}
