//! Starting a job by running the program again, once for each rank.

use crate::engine::job::{self, Launch};
use crate::engine::{Error, ErrorKind, Result, error};
use crate::{Job, end_job};
use std::cell::RefCell;
use std::ffi::OsString;
use std::io::Write;
use std::panic::{AssertUnwindSafe, Location, catch_unwind};
use std::{env, io, process, thread};

/// Tells a rank which call it is for: the starter's PID, the call's place in the source, and then the exit status
/// of each earlier call. They are separated by newlines.
const CALL_VARIABLE: &str = "RUSHMEM_CALL";

thread_local! {
    /// The exit statuses of this thread's earlier calls. Each test has its own thread.
    static EARLIER: RefCell<Vec<u8>> = const { RefCell::new(Vec::new()) };
}

/// Runs `work` in each of `ranks` new processes, and returns when all have finished.
///
/// Each is a new run of this program with the same arguments, or of just the calling test under `cargo test`. It goes
/// from the start to this call, runs `work` and exits. So **code before the call runs again in every rank**, though
/// what it prints to standard output there is dropped, and it must take the same path each time. Earlier calls of
/// `run` are skipped, and succeed or fail as they did the first time.
///
/// Under `rushmem run -n N`, this process is one of the `N` ranks already: `ranks` is ignored, `work` runs here, and
/// the code after the call runs in every rank too.
///
/// # Errors
/// [`ErrorKind::Job`] if a rank returns an error, panics or is killed. That ends all ranks at once.
#[track_caller]
pub fn run(ranks: usize, work: impl FnOnce(&Job) -> std::result::Result<(), Box<dyn std::error::Error>>) -> Result<()> {
    let place = Location::caller().to_string();
    let call = env::var(CALL_VARIABLE).ok();
    if job::launched_size().is_some() && call.is_none() || Job::is_open() {
        return be_rank(work);
    }
    let starter = format!("{}\n", std::os::unix::process::parent_id());
    let Some(call) = call.as_ref().and_then(|call| call.strip_prefix(&starter)) else {
        return start(ranks, &place);
    };
    let mut lines = call.lines();
    let wanted = lines.next().unwrap_or_default();
    if let Some(status) = lines.nth(EARLIER.with_borrow(Vec::len)) {
        return remember(failure(status.parse().unwrap_or(1), None));
    }
    job::unhush();
    if place != wanted {
        end_job("run", &error!(State, "this rank came to the call at {place}, but was started by the one at {wanted}"));
    }
    be_rank(work).unwrap_or_else(|error| end_job("run", &error));
    process::exit(0)
}

fn be_rank(work: impl FnOnce(&Job) -> std::result::Result<(), Box<dyn std::error::Error>>) -> Result<()> {
    Job::open(|job| match catch_unwind(AssertUnwindSafe(|| work(job))) {
        Ok(Ok(())) => _ = io::stdout().flush(),
        Ok(Err(cause)) => end_job("run", &error!(State, "{cause}")),
        Err(_) => end_job("run", &error!(State, "it panicked")),
    })
}

fn failure(status: u8, cause: Option<String>) -> Result<()> {
    let cause = cause.unwrap_or_else(|| format!("the job ended with status {status}"));
    if status == 0 { Ok(()) } else { Err(Error::new(ErrorKind::Job(status), format_args!("{cause}"))) }
}

fn remember(result: Result<()>) -> Result<()> {
    let status = match result.as_ref().map_err(Error::kind) {
        Ok(()) => 0,
        Err(ErrorKind::Job(status)) => status,
        Err(_) => 1,
    };
    EARLIER.with_borrow_mut(|earlier| earlier.push(status));
    result
}

fn start(ranks: usize, place: &str) -> Result<()> {
    let earlier: String = EARLIER.with_borrow(|earlier| earlier.iter().map(|status| format!("\n{status}")).collect());
    let launched = || {
        let program = env::current_exe().map_err(|cause| error!(System, "cannot find this program's file: {cause}"))?;
        let (arguments, call) = (arguments(&program)?, format!("{}\n{place}{earlier}", process::id()));
        let _ = io::stdout().flush();
        let outcome = Launch { ranks: Some(ranks), hushed: true, ..Launch::default() }.run(|_| {
            let mut command = process::Command::new(&program);
            command.args(&arguments).env(CALL_VARIABLE, &call);
            Ok(command)
        })?;
        if outcome.status == 0 && outcome.joined < ranks {
            return Err(error!(State, "the ranks ended without coming to the call of `run` at {place}"));
        }
        failure(outcome.status, outcome.cause)
    };
    remember(launched())
}

/// What makes `program` come to the current call again.
fn arguments(program: &std::path::Path) -> Result<Vec<OsString>> {
    // Cargo ends the name of a test program with a hash, and the harness names each thread after its test.
    let hash = program.file_name().and_then(|name| name.to_str()?.rsplit_once('-')).map_or("", |(_, hash)| hash);
    let is_hashed = hash.len() == 16 && hash.bytes().all(|digit| digit.is_ascii_hexdigit());
    match thread::current().name() {
        Some(test) if is_hashed && test != "main" => {
            Ok(["--exact", test, "--include-ignored", "--nocapture"].map(OsString::from).into())
        }
        None if is_hashed => Err(error!(State, "a test must call `run` from its own thread")),
        _ => Ok(env::args_os().skip(1).collect()),
    }
}
