//! The launcher's command line, in the spellings of both MPICH and Open MPI.

use super::hosts;
use super::placement::{Binding, Mapping};
use clap::{Args, CommandFactory, FromArgMatches, Parser};
use std::ffi::{OsStr, OsString};
use std::os::unix::ffi::OsStrExt;
use std::path::PathBuf;

/// Run a program as a job of several processes on this machine
#[derive(Parser)]
#[command(version = concat!("(rushmem) ", env!("CARGO_PKG_VERSION")), args_override_self = true)]
#[command(after_help = "A long option may have one dash or two. A lone `:` starts another program of the same job.")]
struct Part {
    #[command(flatten)]
    program: ProgramOptions,
    #[command(flatten)]
    job: JobOptions,
    #[command(flatten)]
    ignored: Ignored,
}

#[derive(Args)]
#[command(next_help_heading = "For one program")]
pub struct ProgramOptions {
    /// The number of processes [default: one for each usable CPU]
    #[arg(short = 'n', short_alias = 'c', long = "np", alias = "n", value_name = "N", allow_negative_numbers = true)]
    pub ranks: Option<usize>,

    /// Set an environment variable; also written `-env NAME VALUE`
    #[arg(long = "env", value_name = "NAME=VALUE")]
    pub variables: Vec<OsString>,

    /// Set an environment variable, for the programs that follow too
    #[arg(short = 'x', value_name = "NAME=VALUE")]
    pub exported: Vec<OsString>,

    /// Inherit only these environment variables
    #[arg(long, value_name = "NAME,...", value_delimiter = ',')]
    pub envlist: Vec<OsString>,

    /// Inherit no environment variables
    #[arg(long)]
    pub envnone: bool,

    /// Inherit all environment variables, whatever the job's options say
    #[arg(long)]
    pub envall: bool,

    /// The folder to start in
    #[arg(long, alias = "wd", value_name = "FOLDER")]
    pub wdir: Option<PathBuf>,

    /// The machines to run on, all of which must be this one
    #[arg(short = 'H', long = "host", alias = "hosts", value_name = "NAME[:SLOTS],...", value_parser = hosts::list)]
    pub host_slots: Vec<usize>,

    /// The program and its arguments
    #[arg(value_name = "PROGRAM", required = true, trailing_var_arg = true, help_heading = None)]
    pub command: Vec<OsString>,
}

#[derive(Args)]
#[command(next_help_heading = "For the whole job")]
pub struct JobOptions {
    /// Set an environment variable; also written `-genv NAME VALUE`
    #[arg(long, value_name = "NAME=VALUE")]
    pub genv: Vec<OsString>,

    /// Inherit only these environment variables
    #[arg(long, value_name = "NAME,...", value_delimiter = ',')]
    pub genvlist: Vec<OsString>,

    /// Inherit no environment variables
    #[arg(long)]
    pub genvnone: bool,

    /// Confine each process to a hwthread, core, l2cache, l3cache, numa node or socket, in turn [default: none]
    #[arg(long = "bind-to", alias = "bind", value_name = "WHAT[:COUNT]")]
    pub binding: Option<Binding>,

    /// `ppr:N:WHAT` gives the default for -n, and `:PE=N` the cores of each process; the rest changes nothing
    #[arg(long = "map-by", value_name = "HOW")]
    pub mapping: Option<Mapping>,

    /// Count each hardware thread as a core
    #[arg(long)]
    pub use_hwthread_cpus: bool,

    /// The number of processes on each machine, which is the default for -n
    #[arg(short = 'N', long = "ppn", aliases = ["npernode", "perhost"], value_name = "N")]
    pub per_host: Option<usize>,

    /// A file that lists the machines to run on, all of which must be this one
    #[arg(short = 'f', long = "hostfile", alias = "machinefile", value_name = "FILE", value_parser = hosts::file)]
    pub hostfile_slots: Option<usize>,

    /// Start each line of output with `[1,RANK]<stdout>: `
    #[arg(long)]
    pub tag_output: bool,

    /// Start each line of output with `[RANK] `
    #[arg(short = 'l', long)]
    pub prepend_rank: bool,

    /// Start each line of output with this text, in which %r is the rank
    #[arg(long, value_name = "TEXT", allow_hyphen_values = true)]
    pub prepend_pattern: Option<String>,

    /// End the job after this long, with status 124; 0 or less means never
    #[arg(long, env = "MPIEXEC_TIMEOUT", value_name = "SECONDS", allow_negative_numbers = true)]
    pub timeout: Option<i64>,

    /// Show messages and bytes by path when the job ends
    #[arg(long)]
    pub stats: bool,
}

/// These permit what is always permitted here, or tune parts that only other libraries have.
#[derive(Args)]
struct Ignored {
    #[arg(short = 'q', long, hide = true, aliases = ["allow-run-as-root", "genvall", "quiet"])]
    oversubscribe: bool,
    #[arg(long, hide = true, aliases = ["gmca", "omca", "prtemca", "pmixmca"])]
    #[arg(num_args = 2, allow_hyphen_values = true)]
    mca: Vec<OsString>,
    #[arg(long, hide = true, aliases = ["bootstrap", "iface", "rank-by"])]
    launcher: Vec<OsString>,
}

/// Takes one program's options and command from `words`, in the spelling that clap reads.
fn next_part(grammar: &clap::Command, words: &mut impl Iterator<Item = OsString>) -> Vec<OsString> {
    let mut part = Vec::new();
    while let Some(word) = words.next() {
        if word == "--" {
            // All that follows is one command, colons included.
            part.extend([word].into_iter().chain(words));
            break;
        }
        if !word.as_bytes().starts_with(b"-") {
            part.extend([word].into_iter().chain(words).take_while(|word| word != ":"));
            break;
        }
        let text = word.to_str().unwrap_or_default().trim_start_matches('-');
        let name = text.split('=').next().unwrap_or_default();
        let long = grammar.get_arguments().find(|option| {
            option.get_long() == Some(name) || option.get_all_aliases().is_some_and(|aliases| aliases.contains(&name))
        });
        let short = || grammar.get_arguments().find(|option| text.parse().is_ok_and(|c| option.get_short() == Some(c)));
        let wanted = long.or_else(short).filter(|_| name == text).and_then(|option| option.get_num_args());
        let mut values: Vec<_> = words.take(wanted.map_or(0, |range| range.min_values())).collect();
        if let ("env" | "genv", [variable]) = (text, &mut values[..])
            && !variable.as_bytes().contains(&b'=')
        {
            variable.extend([OsStr::new("="), &words.next().unwrap_or_default()]);
        }
        // As a short option with its value attached, `-configfile` would get a baffling error.
        let is_long = long.is_some() || name.len() > 2 && name.bytes().all(|c| c.is_ascii_lowercase() || c == b'-');
        part.push(if is_long { format!("--{text}").into() } else { word });
        part.extend(values);
    }
    part
}

/// Exits after an error, or a request for help or for the version.
pub fn parse(name: &'static str, words: Vec<OsString>) -> (JobOptions, Vec<ProgramOptions>) {
    let mut grammar = Part::command().name(name).no_binary_name(true);
    grammar.build();
    let (mut words, mut programs, mut job) = (words.into_iter().peekable(), Vec::new(), None::<JobOptions>);
    loop {
        let part = next_part(&grammar, &mut words);
        let matches = grammar.try_get_matches_from_mut(part).unwrap_or_else(|answer| answer.exit());
        let Part { program, job: more, .. } = Part::from_arg_matches(&matches).unwrap_or_else(|error| error.exit());
        programs.push(program);
        let merged = match job {
            Some(earlier) => earlier.merge(more),
            None => more,
        };
        if words.peek().is_none() {
            return (merged, programs);
        }
        job = Some(merged);
    }
}

impl JobOptions {
    /// Scripts put the job's options before any of its programs, and not only the first.
    fn merge(self, later: Self) -> Self {
        Self {
            genv: [self.genv, later.genv].concat(),
            genvlist: [self.genvlist, later.genvlist].concat(),
            genvnone: self.genvnone || later.genvnone,
            binding: later.binding.or(self.binding),
            mapping: later.mapping.or(self.mapping),
            use_hwthread_cpus: self.use_hwthread_cpus || later.use_hwthread_cpus,
            per_host: later.per_host.or(self.per_host),
            hostfile_slots: later.hostfile_slots.or(self.hostfile_slots),
            tag_output: self.tag_output || later.tag_output,
            prepend_rank: self.prepend_rank || later.prepend_rank,
            prepend_pattern: later.prepend_pattern.or(self.prepend_pattern),
            timeout: self.timeout.or(later.timeout),
            stats: self.stats || later.stats,
        }
    }
}
