//! A job that a rank starts. One of the rank's threads is its launcher, so it cannot outlive that rank.

use super::board::{Board, State};
use super::launch::{Launch, Outcome};
use super::{Job, is_forked};
use crate::error::Context;
use crate::os::{cma, descriptor, exit, process, threads};
use crate::{Result, lock};
use std::ffi::c_int;
use std::fs::File;
use std::process::Command;
use std::sync::atomic::Ordering::Relaxed;
use std::sync::{Arc, Mutex};
use std::thread::JoinHandle;

/// The launchers of the jobs that may still run.
static LAUNCHERS: Mutex<Vec<JoinHandle<()>>> = Mutex::new(Vec::new());

enum Phase {
    Starting,
    /// It ended before it was adopted.
    Over(Outcome),
    Adopted,
}

/// A job that has been started.
pub struct Offspring {
    job: &'static Job,
    phase: Arc<Mutex<Phase>>,
}

impl Offspring {
    /// Starts a job of `ranks` processes, which find `errand` in [`Job::errand`]. It must not be zero.
    pub fn start(
        job: &'static Job,
        ranks: usize,
        errand: u64,
        command: impl Fn(usize) -> Command + Send + 'static,
    ) -> Result<Self> {
        let (board, ours) = (Board::create(ranks)?, job.board.header());
        let header = board.header();
        header.errand.store(errand, Relaxed);
        header.family.store(ours.family.load(Relaxed), Relaxed);
        header.launcher.store(ours.launcher.load(Relaxed), Relaxed);
        header.universe.store(ours.universe.load(Relaxed).max(ranks), Relaxed);
        header.cpus.store(ours.cpus.load(Relaxed).saturating_sub(job.ranks()), Relaxed);
        cma::admit(ours.launcher.load(Relaxed));
        // This rank may be bound to one core, but its launcher is not.
        let cpus = cma::pid_of(ours.launcher.load(Relaxed)).map(|pid| rustix::thread::sched_getaffinity(Some(pid)));
        let launch = Launch { places: cpus.into_iter().flatten().collect(), ..Launch::default() };

        let offspring = Self { job, phase: Arc::new(Mutex::new(Phase::Starting)) };
        let phase = offspring.phase.clone();
        let launcher = threads::start(move || {
            let prepare = |rank| {
                let mut command = command(rank);
                // If it had the number 0 already, it would be closed as the program starts.
                let nothing = File::open("/dev/null").and_then(|file| descriptor::clear_of_streams(file.into()));
                process::unblock_signals(command.stdin(nothing.cannot("open /dev/null")?));
                Ok(command)
            };
            // It is told before the ranks that watch the job, as only it has the cause.
            launch.run_on(&board, prepare, |outcome| {
                let outcome = outcome.unwrap_or_else(|error| Outcome::failure(1, format!("job: {error}")));
                match &mut *lock(&phase) {
                    Phase::Adopted => inherit(job, &outcome),
                    phase => *phase = Phase::Over(outcome),
                }
            });
        });
        exit::run_last(wait_for_all);
        let mut launchers = lock(&LAUNCHERS);
        launchers.retain(|launcher| !launcher.is_finished());
        launchers.push(launcher.cannot("start a thread")?);
        Ok(offspring)
    }

    /// Fails if the job has ended.
    pub fn check(&self) -> Result<()> {
        let Phase::Over(Outcome { status, cause, .. }) = &*lock(&self.phase) else { return Ok(()) };
        Err(match cause {
            Some(cause) => error!(Job(*status), "spawned {cause}"),
            None if *status == 0 => error!(State, "the spawned processes exited without initializing"),
            None => error!(Job(*status), "the spawned job ended with status {status}"),
        })
    }

    /// From here on, this job ends if that one fails.
    pub fn adopt(self) {
        if let Phase::Over(outcome) = std::mem::replace(&mut *lock(&self.phase), Phase::Adopted) {
            inherit(self.job, &outcome);
        }
    }
}

fn inherit(job: &Job, Outcome { status, cause, .. }: &Outcome) {
    match cause {
        _ if *status == 0 => {}
        Some(cause) => job.end(*status, &format!("spawned {cause}")),
        None => job.end(*status, "a job that it spawned has failed"),
    }
}

/// A rank that ends well stays until its offspring have ended. Any other takes them with it.
fn wait_for_all(status: c_int) {
    let has_finished = |job: &Job| job.board.is(job.rank(), State::Finished) && !job.is_ending();
    if status == 0 && !is_forked() && Job::current().is_some_and(has_finished) {
        let launchers = std::mem::take(&mut *lock(&LAUNCHERS));
        launchers.into_iter().for_each(|launcher| _ = launcher.join());
    }
}
