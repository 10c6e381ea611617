//! Starts a job's processes, and sees them to their end.

use super::board::{Board, State};
use super::invitation;
use crate::Result;
use crate::error::Context;
use crate::os::socket::Dispenser;
use crate::os::{cpus, hush, process};
use rustix::process::{Pid, WaitId, WaitIdOptions, waitid};
use rustix::thread::CpuSet;
use std::io::{self, ErrorKind};
use std::os::fd::AsFd;
use std::os::unix::process::ExitStatusExt;
use std::process::{Child, Command, ExitStatus, Stdio};
use std::sync::mpsc::{self, Receiver};
use std::thread::{self, Scope};
use std::time::{Duration, Instant};

/// How long the other ranks get to flush their output after one has ended the job on purpose.
const GRACE: Duration = Duration::from_millis(100);

/// A job to run on this machine.
#[derive(Default)]
pub struct Launch {
    /// The number of processes; by default, one for each usable CPU.
    pub ranks: Option<usize>,
    /// Sets of CPUs to confine the ranks to, in turn. With none, they may run anywhere.
    pub places: Vec<CpuSet>,
    /// Whether each rank's standard output is dropped until it calls [`unhush`](super::unhush).
    pub hushed: bool,
}

/// How a job ended.
#[derive(Debug, Default)]
pub struct Outcome {
    /// As a shell would give it: 128 plus the number for a signal, and 127 for a missing program.
    pub status: u8,
    /// What went wrong, unless a rank has already said so.
    pub cause: Option<String>,
    /// How many ranks joined the job. Programs that do not use rushmem never do.
    pub joined: usize,
}

impl Outcome {
    fn failure(status: u8, cause: String) -> Self {
        Self { status, cause: Some(cause), joined: 0 }
    }
}

/// The ranks' processes. Dropping this kills those that are left.
struct Ranks(Vec<Child>);

impl Drop for Ranks {
    fn drop(&mut self) {
        // Both calls do nothing for a child that has been reaped.
        self.0.iter_mut().for_each(|child| _ = child.kill());
        self.0.iter_mut().for_each(|child| _ = child.wait());
    }
}

impl Launch {
    /// Starts what `command` makes for each rank, and returns when the job is over. Installs no signal handler, and
    /// reaps only its own children.
    pub fn run(&self, command: impl FnMut(usize) -> Result<Command>) -> Result<Outcome> {
        let board = Board::create(self.ranks.unwrap_or_else(cpus::usable))?;
        let dispenser = Dispenser::new().cannot("open the job's socket")?;
        let (lifeline, _held_until_the_end) = io::pipe().cannot("make a pipe")?;
        thread::scope(|scope| {
            helper(scope, || dispenser.serve([board.file(), lifeline.as_fd()]))?;
            let outcome = self.start_and_watch(scope, &board, &dispenser.name, command);
            dispenser.close();
            outcome
        })
    }

    fn start_and_watch<'scope>(
        &self,
        scope: &'scope Scope<'scope, '_>,
        board: &Board,
        socket: &str,
        mut command: impl FnMut(usize) -> Result<Command>,
    ) -> Result<Outcome> {
        let size = board.slots().len();
        let mut ranks = Ranks(Vec::with_capacity(size));
        for rank in 0..size {
            let mut command = command(rank)?;
            invitation::invite(&mut command, socket, rank, size);
            command.stdin(if rank == 0 { Stdio::inherit() } else { Stdio::null() });
            process::tether(&mut command, rank.checked_rem(self.places.len()).map(|place| self.places[place]));
            if self.hushed {
                hush::hush(&mut command).cannot("pass on standard output")?;
            }
            match command.spawn() {
                Ok(child) => ranks.0.push(child),
                Err(cause) => return Ok(unstartable(rank, &command, &cause)),
            }
        }
        let (report, ended) = mpsc::channel();
        for (rank, child) in ranks.0.iter().enumerate() {
            let (report, pid) = (report.clone(), Pid::from_child(child));
            // Not reaping here keeps the PID ours, so that a later kill cannot hit a stranger.
            helper(scope, move || {
                let _ = rustix::io::retry_on_intr(|| {
                    waitid(WaitId::Pid(pid), WaitIdOptions::EXITED | WaitIdOptions::NOWAIT)
                });
                let _ = report.send(rank);
            })?;
        }
        drop(report);
        watch(board, &mut ranks, &ended)
    }
}

fn unstartable(rank: usize, command: &Command, cause: &io::Error) -> Outcome {
    let status = if cause.kind() == ErrorKind::NotFound { 127 } else { 126 };
    Outcome::failure(status, format!("rank {rank}: cannot run {:?}: {cause}", command.get_program()))
}

fn helper<'scope>(scope: &'scope Scope<'scope, '_>, work: impl FnOnce() + Send + 'scope) -> Result<()> {
    thread::Builder::new().stack_size(64 << 10).spawn_scoped(scope, work).map(drop).cannot("start a thread")
}

fn watch(board: &Board, ranks: &mut Ranks, ended: &Receiver<usize>) -> Result<Outcome> {
    let mut joined = 0;
    for rank in ended {
        let status = ranks.0[rank].wait().cannot("learn how a rank ended")?;
        joined += usize::from(!board.is(rank, State::Expected));
        if let Some(verdict) = board.verdict() {
            // Its rank may have exit handlers to run, and may have ended earlier behind a wrapper script.
            if verdict.rank == rank || board.is(verdict.rank, State::Gone) {
                let deadline = Instant::now() + GRACE;
                while ended.recv_timeout(deadline.saturating_duration_since(Instant::now())).is_ok() {}
                return Ok(Outcome { status: verdict.status, cause: None, joined: ranks.0.len() });
            }
        } else if let Some(failure) = judge(rank, status, board.is(rank, State::Running)) {
            return Ok(Outcome { joined, ..failure });
        }
        board.mark_gone(rank);
    }
    Ok(Outcome { joined, ..Outcome::default() })
}

fn judge(rank: usize, status: ExitStatus, was_running: bool) -> Option<Outcome> {
    let (status, how) = match (status.code(), status.signal()) {
        (Some(0), _) if was_running => (1, "exited without finalizing".into()),
        (Some(0), _) | (None, None) => return None,
        (Some(code), _) => (code, format!("exited with status {code}")),
        (_, Some(signal)) => {
            (128 + signal, format!("was killed by signal {signal} ({})", process::describe_signal(signal)))
        }
    };
    Some(Outcome::failure(status as u8, format!("rank {rank} {how}")))
}
