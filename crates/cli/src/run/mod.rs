//! `rushmem run`, also known as `mpiexec`, `mpirun` and `oshrun`.

mod foreign;
mod hosts;
mod options;
mod placement;
mod program;
mod tagging;

use crate::Failure;
use options::{JobOptions, ProgramOptions};
use program::Program;
use rushmem_engine::error;
use rushmem_engine::job::{self, Launch};
use std::ffi::OsString;
use std::io::{self, Write};
use std::time::Duration;
use std::{process, thread};
use tagging::Tagger;

/// `action` completes "cannot ...".
fn cannot(action: &str) -> impl FnOnce(io::Error) -> Failure {
    move |cause| Failure(format!("cannot {action}: {cause}"), 1)
}

/// For each program, the rank after its last. Empty if there is one program and nothing says how many ranks it has.
fn ends(job: &JobOptions, programs: &[ProgramOptions]) -> Result<Vec<usize>, Failure> {
    let by_mapping = job.mapping.unwrap_or_default().ranks().map_err(cannot("list the CPUs"))?;
    let (mut ends, is_alone) = (Vec::new(), programs.len() == 1);
    for program in programs {
        let by_hosts = program.host_slots.iter().copied().reduce(usize::saturating_add);
        let default = if is_alone { job.per_host.or(by_mapping).or(by_hosts).or(job.hostfile_slots) } else { by_hosts };
        match program.ranks.or(default).or((!is_alone).then_some(1)) {
            Some(0) if !is_alone => return Err(Failure(format!("{:?} has 0 processes", program.command[0]), 1)),
            Some(ranks) => ends.push(ranks.saturating_add(ends.last().copied().unwrap_or(0))),
            None => {}
        }
    }
    Ok(ends)
}

/// The ranks die with the launcher. The status is that of timeout(1).
fn exit_after(seconds: u64) -> io::Result<()> {
    let wait = move || {
        thread::sleep(Duration::from_secs(seconds));
        // If this fails, the status still tells.
        let _ = io::stderr().write_all(format!("rushmem: the job has reached its timeout of {seconds} s\n").as_bytes());
        process::exit(124)
    };
    thread::Builder::new().spawn(wait).map(drop)
}

/// `name` is what the user typed to get here.
pub fn run(name: &'static str, arguments: Vec<OsString>) -> Result<u8, Failure> {
    let (job, programs) = options::parse(name, arguments);
    let (ends, programs) = (ends(&job, &programs)?, Program::all(&job, &programs)?);
    let places = placement::places(job.binding, job.mapping.unwrap_or_default(), job.use_hwthread_cpus);
    let launch =
        Launch { ranks: ends.last().copied(), places: places.map_err(cannot("list the CPUs"))?, hushed: false };
    let mut tagger = tagging::patterns(&job).map(Tagger::new).transpose().map_err(cannot("make a pipe"))?;
    if let Some(seconds @ 1..) = job.timeout {
        exit_after(seconds.unsigned_abs()).map_err(cannot("start a thread"))?;
    }

    let trap = foreign::Trap::set().map_err(cannot("make a socket"))?;

    job::keep_exit_statuses();
    let outcome = launch.run(|rank| {
        let mut command = programs[ends.partition_point(|&end| end <= rank)].command();
        trap.announce(&mut command);
        if let Some(tagger) = &mut tagger {
            tagger.attach(&mut command, rank).map_err(|cause| error!(System, "cannot tag rank {rank}: {cause}"))?;
        }
        Ok(command)
    });
    let succeeded = outcome.as_ref().is_ok_and(|outcome| outcome.status == 0);
    tagger.map_or(Ok(()), |tagger| tagger.finish(succeeded)).map_err(cannot("pass on the output"))?;
    let outcome = outcome.map_err(|error| Failure(error.to_string(), 1))?;
    outcome.cause.map_or(Ok(outcome.status), |cause| Err(Failure(cause, outcome.status)))
}
