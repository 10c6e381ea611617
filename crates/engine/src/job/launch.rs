//! Starts a job's processes, and sees them to their end.

use super::board::{Board, State};
use super::{invitation, program};
use crate::Result;
use crate::error::Context;
use crate::os::socket::{self, Listener};
use crate::os::unforked::Unforked;
use crate::os::{cpus, hush, process};
use rustix::process::{Pid, WaitId, WaitIdOptions, waitid};
use rustix::thread::CpuSet;
use std::io::{self, ErrorKind};
use std::os::fd::AsFd;
use std::os::unix::process::ExitStatusExt;
use std::process::{Child, Command, ExitStatus, Stdio};
use std::sync::atomic::Ordering::Relaxed;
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
    pub(super) fn failure(status: u8, cause: String) -> Self {
        Self { status, cause: Some(cause), joined: 0 }
    }
}

/// Where the job's ranks, and other jobs, get its memory, and a pipe that hangs up when this is dropped.
pub(super) struct Door {
    listener: Listener,
    lifeline: (Unforked, Unforked),
}

impl Door {
    pub fn name(job: u64) -> String {
        format!("rushmem-{job:016x}")
    }

    pub fn new(board: &Board) -> Result<Self> {
        let listener = Listener::bind(&Self::name(board.id())).cannot("open the job's socket")?;
        let lifeline = io::pipe().and_then(|(reader, writer)| Ok((Unforked::new(reader)?, Unforked::new(writer)?)));
        Ok(Self { listener, lifeline: lifeline.cannot("make a pipe")? })
    }

    pub fn serve(&self, board: &Board) {
        self.listener.serve(|caller| socket::hand_over(caller, [board.file(), self.lifeline.0.as_fd()]));
    }
}

/// The ranks' processes, until they have ended. Dropping this kills those that are left.
struct Ranks(Vec<Option<Child>>);

impl Drop for Ranks {
    fn drop(&mut self) {
        self.0.iter_mut().flatten().for_each(|child| _ = child.kill());
        self.0.iter_mut().flatten().for_each(|child| _ = child.wait());
    }
}

impl Launch {
    /// Starts what `command` makes for each rank, and returns when the job is over. Installs no signal handler, and
    /// reaps only its own children.
    pub fn run(&self, mut command: impl FnMut(usize) -> Result<Command>) -> Result<Outcome> {
        let prepare = |rank| {
            let mut command = command(rank)?;
            command.stdin(if rank == 0 { Stdio::inherit() } else { Stdio::null() });
            Ok(command)
        };
        self.run_on(&Board::create(self.ranks.unwrap_or_else(cpus::usable))?, prepare, |outcome| outcome)
    }

    /// `conclude` gets the outcome before any other job can see that this one has ended.
    pub(super) fn run_on<T>(
        &self,
        board: &Board,
        command: impl FnMut(usize) -> Result<Command>,
        conclude: impl FnOnce(Result<Outcome>) -> T,
    ) -> T {
        let door = match Door::new(board) {
            Ok(door) => door,
            Err(error) => return conclude(Err(error)),
        };
        let conclusion = conclude(thread::scope(|scope| {
            helper(scope, || door.serve(board))?;
            let outcome = self.start_and_watch(scope, board, command);
            door.listener.close();
            outcome
        }));
        drop(door);
        if board.header().is_visited.load(Relaxed) {
            board.free_memory();
        }
        conclusion
    }

    fn start_and_watch<'scope>(
        &self,
        scope: &'scope Scope<'scope, '_>,
        board: &Board,
        mut command: impl FnMut(usize) -> Result<Command>,
    ) -> Result<Outcome> {
        let (size, socket) = (board.slots().len(), Door::name(board.id()));
        let mut ranks = Ranks(Vec::with_capacity(size));
        for rank in 0..size {
            let mut command = command(rank)?;
            invitation::invite(&mut command, &socket, rank, size);
            process::tether(&mut command, rank.checked_rem(self.places.len()).map(|place| self.places[place]));
            if self.hushed {
                hush::hush(&mut command).cannot("pass on standard output")?;
            }
            // If the program ignores SIGCHLD or reaps every child, a start that fails after the fork is a panic.
            match program::check(&command).and_then(|()| command.spawn()) {
                Ok(child) => ranks.0.push(Some(child)),
                Err(cause) => return Ok(unstartable(rank, &command, &cause)),
            }
        }
        let (report, ended) = mpsc::channel();
        for (rank, child) in ranks.0.iter().flatten().enumerate() {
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
        Ok(watch(board, &mut ranks, &ended))
    }
}

fn unstartable(rank: usize, command: &Command, cause: &io::Error) -> Outcome {
    let status = if cause.kind() == ErrorKind::NotFound { 127 } else { 126 };
    Outcome::failure(status, format!("rank {rank}: cannot run {:?}: {cause}", command.get_program()))
}

fn helper<'scope>(scope: &'scope Scope<'scope, '_>, work: impl FnOnce() + Send + 'scope) -> Result<()> {
    thread::Builder::new().stack_size(64 << 10).spawn_scoped(scope, work).map(drop).cannot("start a thread")
}

fn watch(board: &Board, ranks: &mut Ranks, ended: &Receiver<usize>) -> Outcome {
    let mut joined = 0;
    for rank in ended {
        // A program that spawns may ignore SIGCHLD or reap every child. The board still tells if a rank was cut off.
        let status = ranks.0[rank].take().and_then(|mut child| child.wait().ok()).unwrap_or_default();
        joined += usize::from(!board.is(rank, State::Expected));
        if let Some(verdict) = board.verdict() {
            // Its rank may have exit handlers to run, and may have ended earlier behind a wrapper script.
            if verdict.rank == rank || board.is(verdict.rank, State::Gone) {
                let deadline = Instant::now() + GRACE;
                while ended.recv_timeout(deadline.saturating_duration_since(Instant::now())).is_ok() {}
                return Outcome { status: verdict.status, cause: None, joined: ranks.0.len() };
            }
        } else if let Some(failure) = judge(rank, status, board.is(rank, State::Running)) {
            return Outcome { joined, ..failure };
        }
        board.mark_gone(rank);
    }
    Outcome { joined, ..Outcome::default() }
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
