//! `oshcc` and `oshc++`: the system's compiler, with the flags for the installation that this command is in.

use crate::Failure;
use std::env;
use std::ffi::{OsStr, OsString};
use std::io::{self, Write};
use std::os::unix::ffi::OsStrExt;
use std::os::unix::process::CommandExt;
use std::path::Path;
use std::process::Command;

#[derive(Clone, Copy)]
pub enum Language {
    C,
    Cxx,
}

/// With one of these the compiler does not link, and may warn of linker flags.
const NOT_LINKING: [&str; 6] = ["-c", "-S", "-E", "-M", "-MM", "-fsyntax-only"];

/// The compiler, and any words that go with it, as in `ccache gcc`.
fn compiler(language: Language) -> Result<Vec<OsString>, Failure> {
    let (variable, default) = match language {
        Language::C => ("RUSHMEM_CC", "cc"),
        Language::Cxx => ("RUSHMEM_CXX", "c++"),
    };
    let text = env::var(variable).ok().filter(|text| !text.trim().is_empty()).unwrap_or(default.into());
    let words = shlex::split(&text).filter(|words| !words.is_empty());
    let words = words.ok_or_else(|| Failure(format!("{variable}={text:?} is not a command"), 1))?;
    Ok(words.into_iter().map(OsString::from).collect())
}

fn joined(flag: &str, path: &Path) -> OsString {
    [flag.as_ref(), path.as_os_str()].into_iter().collect()
}

fn link_flags(prefix: &Path) -> Vec<OsString> {
    let lib = prefix.join("lib");
    // `-Wl,` would split a path at its commas.
    let rpath = match lib.as_os_str().as_bytes().contains(&b',') {
        true => vec!["-Xlinker".into(), joined("-rpath=", &lib)],
        false => vec![joined("-Wl,-rpath,", &lib)],
    };
    [vec![joined("-L", &lib)], rpath, vec!["-lrushmem".into(), "-lm".into()]].concat()
}

/// Prints words so that a shell reads them back as they are.
fn show(words: &[OsString]) -> Result<u8, Failure> {
    // shlex would quote the commas and equals signs of ordinary flags, which build tools do not unquote.
    let is_plain =
        |word: &[u8]| !word.is_empty() && word.iter().all(|c| c.is_ascii_alphanumeric() || b"-_+=,./:@".contains(c));
    let quoted = words.iter().map(|word| word.as_bytes()).map(|word| match is_plain(word) {
        true => word.into(),
        false => shlex::bytes::try_quote(word).expect("an argument holds no NUL"),
    });
    let line = [quoted.collect::<Vec<_>>().join(&b' '), vec![b'\n']].concat();
    io::stdout().write_all(&line).map(|()| 0).map_err(|cause| Failure(format!("cannot write: {cause}"), 1))
}

pub fn compile(language: Language, arguments: &[OsString]) -> Result<u8, Failure> {
    let executable =
        env::current_exe().map_err(|cause| Failure(format!("cannot find the installation: {cause}"), 1))?;
    let prefix = executable.ancestors().nth(2).unwrap_or(Path::new("/"));
    let include = joined("-I", &prefix.join("include"));
    let query = |argument: &OsStr| Some(argument.to_str()?.strip_prefix('-')?.trim_start_matches('-').to_owned());
    let is_query = |argument: &&OsString| {
        matches!(query(argument).as_deref(), Some("show" | "showme" | "showme:compile" | "showme:link"))
    };
    let (queries, given): (Vec<_>, Vec<_>) = arguments.iter().partition(is_query);

    // `oshcc -v` has no input, and a library would count as one.
    let has_input = given.iter().any(|argument| *argument == "-" || !argument.as_bytes().starts_with(b"-"));
    let links = (has_input || !queries.is_empty())
        && !given.iter().any(|argument| NOT_LINKING.iter().any(|flag| argument == flag));
    let mut command = compiler(language)?;
    command.push(include.clone());
    command.extend(given.into_iter().cloned());
    command.extend(if links { link_flags(prefix) } else { Vec::new() });

    match queries.first().and_then(|argument| query(argument)).as_deref() {
        Some("showme:compile") => show(&[include]),
        Some("showme:link") => show(&link_flags(prefix)),
        Some(_) => show(&command),
        None => {
            let cause = Command::new(&command[0]).args(&command[1..]).exec();
            Err(Failure(format!("cannot run the compiler {:?}: {cause}", command[0]), 127))
        }
    }
}
