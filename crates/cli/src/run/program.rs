//! One program of a job: its command, folder and environment.

use super::options::{JobOptions, ProgramOptions};
use crate::Failure;
use rushmem_engine::job::program::{PROGRAM_NUMBER, locate, starting_folder};
use std::collections::BTreeMap;
use std::ffi::{OsStr, OsString};
use std::os::unix::ffi::OsStrExt;
use std::path::{Path, PathBuf};
use std::process::Command;
use std::{env, fs};

const LIBRARY_PATH: &str = "LD_LIBRARY_PATH";

pub struct Program {
    file: PathBuf,
    arguments: Vec<OsString>,
    folder: Option<PathBuf>,
    environment: BTreeMap<OsString, OsString>,
}

/// `NAME=VALUE`, or `NAME` for the value that the launcher has.
fn assignment(text: &OsString) -> Option<(OsString, OsString)> {
    let mut halves = text.as_bytes().splitn(2, |&byte| byte == b'=').map(OsStr::from_bytes);
    let name = halves.next()?;
    Some((name.into(), halves.next().map(OsString::from).or_else(|| env::var_os(name))?))
}

/// Our folder of libraries, if putting it on the library path can bring in none but ours. That path outranks a
/// program's own, so a stranger there could displace a library that the program needs.
fn harmless_library_folder() -> Option<PathBuf> {
    let folder = crate::prefix().ok()?.join("lib");
    let is_stranger = |name: &str| {
        let stem = name.split_once(".so").map(|(stem, _)| stem);
        stem.is_some_and(|stem| !["librushmem", "libmpi", "libmpich", "libmpi_abi"].contains(&stem))
    };
    let is_ours = !fs::read_dir(&folder).ok()?.flatten().any(|file| is_stranger(&file.file_name().to_string_lossy()));
    // The loader splits the path at these.
    (is_ours && !folder.as_os_str().as_bytes().iter().any(|byte| b":;".contains(byte))).then_some(folder)
}

fn environment(job: &JobOptions, own: &ProgramOptions, exported: &[OsString]) -> BTreeMap<OsString, OsString> {
    let listed = [&job.genvlist[..], &own.envlist].concat();
    let inherits = own.envall || !(job.genvnone || own.envnone) && listed.is_empty();
    let mut variables: BTreeMap<_, _> = env::vars_os().filter(|_| inherits).collect();
    variables.extend([&listed[..], &job.genv, exported, &own.variables].into_iter().flatten().filter_map(assignment));
    if job.stats {
        variables.insert("RUSHMEM_STATS".into(), "1".into());
    }
    if let Some(folder) = harmless_library_folder() {
        let path = variables.entry(LIBRARY_PATH.into()).or_default();
        path.extend([OsStr::new(if path.is_empty() { "" } else { ":" }), folder.as_os_str()]);
    }
    variables
}

impl Program {
    /// The job's programs, in order.
    pub fn all(job: &JobOptions, programs: &[ProgramOptions]) -> Result<Vec<Self>, Failure> {
        let mut exported = Vec::new();
        let prepare = |(number, own): (usize, &ProgramOptions)| {
            exported.extend_from_slice(&own.exported);
            let mut environment = environment(job, own, &exported);
            environment.insert(PROGRAM_NUMBER.into(), number.to_string().into());
            let folder =
                own.wdir.as_deref().map(starting_folder).transpose().map_err(|error| Failure(error.to_string(), 1))?;
            environment.extend(folder.clone().map(|folder| ("PWD".into(), folder.into())));
            let start = folder.as_deref().unwrap_or(Path::new("."));
            let file =
                locate((&own.command[0]).into(), start, environment.get(OsStr::new("PATH")).map(OsString::as_os_str));
            Ok(Self { file, arguments: own.command[1..].into(), folder, environment })
        };
        programs.iter().enumerate().map(prepare).collect()
    }

    pub fn command(&self) -> Command {
        let mut command = Command::new(&self.file);
        command.args(&self.arguments).env_clear().envs(&self.environment);
        if let Some(folder) = &self.folder {
            command.current_dir(folder);
        }
        command
    }
}
