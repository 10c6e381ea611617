//! The `rushmem` command, which also answers to the names `oshrun`, `oshcc`, `oshc++` and `oshcxx`.

mod compile;
mod run;

use clap::Parser;
use compile::Language;
use run::Run;
use std::env;
use std::ffi::{OsStr, OsString};
use std::io::{self, Write};
use std::path::Path;
use std::process::ExitCode;

/// Shared memory for the processes of a parallel job
#[derive(Parser)]
#[command(name = "rushmem", version)]
enum Command {
    Run(Run),
}

/// The one line that says why the command failed, and its exit status.
struct Failure(String, u8);

fn main() -> ExitCode {
    let arguments: Vec<OsString> = env::args_os().collect();
    let result = match arguments.first().and_then(|name| Path::new(name).file_name()).and_then(OsStr::to_str) {
        Some("oshcc") => compile::compile(Language::C, &arguments[1..]),
        Some("oshc++" | "oshcxx") => compile::compile(Language::Cxx, &arguments[1..]),
        Some("oshrun") => Run::parse_from(run::respelled(arguments, 1)).run(),
        _ => match Command::parse_from(run::respelled(arguments, 2)) {
            Command::Run(run) => run.run(),
        },
    };
    ExitCode::from(result.unwrap_or_else(|Failure(cause, status)| {
        // If this fails, the status still tells.
        let _ = io::stderr().write_all(format!("rushmem: {cause}\n").as_bytes());
        status
    }))
}
