//! `rushmem run`, also known as `oshrun`.

use crate::Failure;
use clap::{CommandFactory, Parser, ValueEnum};
use rushmem_engine::job::{self, Launch};
use std::ffi::OsString;

/// Run a program as a job of several processes on this machine
#[derive(Parser)]
#[command(name = "oshrun", version, long_version = concat!("(rushmem) ", env!("CARGO_PKG_VERSION")))]
pub struct Run {
    /// The number of processes; -np works too [default: one for each usable CPU]
    #[arg(short = 'n', long = "np", value_name = "N", allow_negative_numbers = true)]
    ranks: Option<usize>,

    /// What to confine each process to
    #[arg(long, alias = "bind-to", value_name = "WHAT", default_value = "none")]
    bind: Binding,

    /// Set an environment variable in every process
    #[arg(short = 'x', value_name = "NAME=VALUE")]
    environment: Vec<String>,

    // Scripts for Open MPI have these. What they permit is always permitted here.
    #[arg(long, hide = true)]
    oversubscribe: bool,
    #[arg(long, hide = true)]
    allow_run_as_root: bool,

    /// The program and its arguments
    #[arg(value_name = "PROGRAM", required = true, trailing_var_arg = true)]
    command: Vec<OsString>,
}

#[derive(Clone, Copy, PartialEq, ValueEnum)]
enum Binding {
    /// Leave it to the kernel
    None,
    /// One core, taken in turn from those allowed
    Core,
}

/// Spells `-np`, which every other launcher takes, as `--np`. The options start at `first`.
pub fn respelled(mut arguments: Vec<OsString>, first: usize) -> Vec<OsString> {
    // Whether it is ours or the program's is known only once what comes before it is parsed.
    if let Some(at) = arguments.iter().skip(first).position(|argument| argument == "-np").map(|at| first + at) {
        let before = Run::command().ignore_errors(true).try_get_matches_from(&arguments[first - 1..at]);
        if before.is_ok_and(|matches| !matches.contains_id("command")) {
            arguments[at] = "--np".into();
        }
    }
    arguments
}

impl Run {
    pub fn run(mut self) -> Result<u8, Failure> {
        // With a name alone there is nothing to do, since the whole environment is inherited.
        let assignments = self.environment.iter().filter_map(|text| text.split_once('='));
        let launch = Launch {
            program: self.command.remove(0),
            arguments: self.command,
            environment: assignments.map(|(name, value)| (name.into(), value.into())).collect(),
            ranks: self.ranks,
            bind_to_cores: self.bind == Binding::Core,
            hushed: false,
        };
        job::keep_exit_statuses();
        let outcome = launch.run().map_err(|error| Failure(error.to_string(), 1))?;
        outcome.cause.map_or(Ok(outcome.status), |cause| Err(Failure(cause, outcome.status)))
    }
}
