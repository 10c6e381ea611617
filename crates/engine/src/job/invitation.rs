//! How a process finds the job that its launcher made.
//!
//! The environment names a socket, which hands over the job's memory. That passes through wrapper scripts,
//! which inherited descriptors often do not.

use super::board::{Board, State, Verdict};
use crate::os::{process, socket};
use crate::{RANK, Result};
use std::env;
use std::os::fd::{AsFd, OwnedFd};
use std::os::unix::ffi::OsStrExt;
use std::process::Command;
use std::sync::OnceLock;

const SOCKET_VARIABLE: &str = "RUSHMEM_JOB";
const RANK_VARIABLE: &str = "RUSHMEM_RANK";
const SIZE_VARIABLE: &str = "RUSHMEM_SIZE";

/// Where wrapper scripts for Open MPI and for MPICH look for the rank, in the job and on its machine.
const FOREIGN_RANKS: [&str; 5] =
    ["OMPI_COMM_WORLD_RANK", "OMPI_COMM_WORLD_LOCAL_RANK", "OMPI_COMM_WORLD_NODE_RANK", "PMI_RANK", "MPI_LOCALRANKID"];
/// Likewise for the number of ranks.
const FOREIGN_SIZES: [&str; 4] = ["OMPI_COMM_WORLD_SIZE", "PMI_SIZE", "OMPI_COMM_WORLD_LOCAL_SIZE", "MPI_LOCALNRANKS"];

/// The process that joined.
static JOINER: OnceLock<u32> = OnceLock::new();

/// Tells the process that `command` starts which job it is in, and as which rank.
pub fn invite(command: &mut Command, socket: &str, rank: usize, size: usize) {
    let (rank, size) = (rank.to_string(), size.to_string());
    command.envs([(SOCKET_VARIABLE, socket), (RANK_VARIABLE, &rank), (SIZE_VARIABLE, &size)]);
    command.envs(FOREIGN_RANKS.map(|name| (name, &rank))).envs(FOREIGN_SIZES.map(|name| (name, &size)));
}

/// The size of the job, if a launcher started this process or one of its ancestors.
pub fn launched_size() -> Option<usize> {
    env::var_os(SOCKET_VARIABLE).and(number(SIZE_VARIABLE))
}

/// Whether this process is a copy that a rank made with `fork`.
pub fn is_forked() -> bool {
    JOINER.get().is_some_and(|&joiner| joiner != std::process::id())
}

fn number(variable: &str) -> Option<usize> {
    env::var(variable).ok()?.parse().ok()
}

/// A place in a job, not yet taken.
pub struct Invitation {
    pub board: Board,
    pub rank: usize,
    /// Closes when the launcher ends.
    lifeline: OwnedFd,
}

impl Invitation {
    /// `None` if no launcher started this process.
    pub fn fetch() -> Result<Option<Self>> {
        let Some(name) = env::var_os(SOCKET_VARIABLE) else {
            // Running on as N jobs of one would give wrong answers with no sign of it.
            // Our launcher sets these too, but then they agree with its own variable.
            let is_foreign = |name: &&str| number(name) > Some(1) && number(name) != number(SIZE_VARIABLE);
            return match FOREIGN_SIZES.into_iter().find(is_foreign) {
                Some(name) => Err(error!(
                    State,
                    "another library's launcher set {name}; use `rushmem run` or its mpiexec or oshrun"
                )),
                None => Ok(None),
            };
        };
        let [file, lifeline] = socket::fetch(name.as_bytes()).map_err(|cause| {
            error!(System, "cannot reach the launcher: {cause}; unset {SOCKET_VARIABLE} to run without it")
        })?;
        let board = Board::open(file)?;
        match number(RANK_VARIABLE).filter(|&rank| rank < board.slots().len()) {
            Some(rank) => Ok(Some(Self { board, rank, lifeline })),
            None => Err(error!(Setting, "{RANK_VARIABLE} does not hold the number that the launcher put there")),
        }
    }

    /// Takes the place. `None` if a living process has it: then this is a program which that rank started.
    pub fn accept(self) -> Result<Option<(Board, usize)>> {
        let Self { board, rank, lifeline } = self;
        if !process::claim_byte(board.file(), rank) {
            return Ok(None);
        }
        if !board.advance(rank, State::Expected, State::Running) {
            return Err(error!(State, "another program has already been this {RANK}; give each its own launch"));
        }
        // Without /proc this fails, and only the launcher's own children die with it.
        let _ = process::die_with(lifeline.as_fd());
        Ok(Some((board, rank)))
    }

    /// Ends the job instead of joining it. Returns the rank, and whether it is for this process to say why.
    pub fn decline(self) -> (usize, bool) {
        let Self { board, rank, .. } = self;
        (rank, !process::claim_byte(board.file(), rank) || board.pronounce(Verdict { rank, status: 1 }))
    }
}

/// Remembers this process as the one that joined.
pub fn note_joiner() {
    JOINER.get_or_init(std::process::id);
}
