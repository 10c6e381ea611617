//! The `rushmem` command, which also answers to the names of OpenSHMEM's and MPI's launchers and compiler wrappers.

mod compile;
mod run;

use clap::{CommandFactory, Parser};
use compile::{Interface, Language, compile};
use std::env;
use std::ffi::{OsStr, OsString};
use std::io::{self, Write};
use std::path::{Path, PathBuf};
use std::process::ExitCode;

/// Shared memory for the processes of a parallel job
#[derive(Parser)]
#[command(name = "rushmem", version)]
enum Command {
    /// Run a program as a job of several processes on this machine
    Run,
}

/// The one line that says why the command failed, and its exit status.
struct Failure(String, u8);

/// The installation that this command is in.
fn prefix() -> io::Result<PathBuf> {
    Ok(env::current_exe()?.ancestors().nth(2).unwrap_or(Path::new("/")).into())
}

fn rushmem(mut arguments: Vec<OsString>) -> Result<u8, Failure> {
    match arguments.first().and_then(|word| word.to_str()) {
        Some("run") => run::run("rushmem run", arguments.split_off(1)),
        Some("help") if arguments.get(1).is_some_and(|word| word == "run") => {
            run::run("rushmem run", vec!["-h".into()])
        }
        // All else is a mistake, or asks for help or the version. Either way clap answers and exits.
        _ => Command::command().try_get_matches().map_or_else(|answer| answer.exit(), |_| Ok(0)),
    }
}

fn main() -> ExitCode {
    let mut arguments = env::args_os();
    let (called, arguments) = (arguments.next().unwrap_or_default(), arguments.collect());
    let result = match Path::new(&called).file_name().and_then(OsStr::to_str) {
        Some("oshcc") => compile(Language::C, Interface::Shmem, arguments),
        Some("oshc++" | "oshcxx") => compile(Language::Cxx, Interface::Shmem, arguments),
        Some("mpicc") => compile(Language::C, Interface::Mpich, arguments),
        Some("mpic++" | "mpicxx") => compile(Language::Cxx, Interface::Mpich, arguments),
        Some("mpicc_abi") => compile(Language::C, Interface::StandardAbi, arguments),
        Some("mpicxx_abi") => compile(Language::Cxx, Interface::StandardAbi, arguments),
        Some("oshrun") => run::run("oshrun", arguments),
        Some("mpiexec") => run::run("mpiexec", arguments),
        Some("mpirun") => run::run("mpirun", arguments),
        _ => rushmem(arguments),
    };
    ExitCode::from(result.unwrap_or_else(|Failure(cause, status)| {
        // If this fails, the status still tells.
        let _ = io::stderr().write_all(format!("rushmem: {cause}\n").as_bytes());
        status
    }))
}
