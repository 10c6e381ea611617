//! `oshcc`, `mpicc` and their kin: the system's compiler, with the flags for the installation that this command is in.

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

/// What a program is written to, and so which header and library it gets.
#[derive(Clone, Copy)]
pub enum Interface {
    Shmem,
    Mpich,
    StandardAbi,
}

/// What build tools ask of a wrapper, in place of compiling.
#[derive(Clone, Copy)]
enum Query {
    Command,
    Compiler,
    CompileFlags,
    LinkFlags,
    IncludeFolders,
    LibraryFolder,
    Libraries,
    Version,
}

/// With one of these the compiler does not link, and may warn of linker flags.
const NOT_LINKING: [&str; 6] = ["-c", "-S", "-E", "-M", "-MM", "-fsyntax-only"];

impl Query {
    /// Takes the spellings of MPICH and of Open MPI, with one dash or two.
    fn parse(argument: &OsStr) -> Option<Self> {
        Some(match argument.to_str()?.strip_prefix('-')?.trim_start_matches('-') {
            "show" | "showme" | "compile-info" | "compile_info" | "link-info" | "link_info" => Self::Command,
            "showme:command" => Self::Compiler,
            "showme:compile" | "show-compile-info" => Self::CompileFlags,
            "showme:link" | "show-link-info" => Self::LinkFlags,
            "showme:incdirs" => Self::IncludeFolders,
            "showme:libdirs" => Self::LibraryFolder,
            "showme:libs" => Self::Libraries,
            "showme:version" => Self::Version,
            _ => return None,
        })
    }
}

impl Language {
    /// The flag that names the compiler, the variables that do so with the strongest first, and the default.
    fn choosers(self) -> (&'static str, [&'static str; 3], &'static str) {
        match self {
            Self::C => ("-cc=", ["RUSHMEM_CC", "MPICH_CC", "OMPI_CC"], "cc"),
            Self::Cxx => ("-cxx=", ["RUSHMEM_CXX", "MPICH_CXX", "OMPI_CXX"], "c++"),
        }
    }
}

impl Interface {
    fn include_folders(self) -> &'static [&'static str] {
        match self {
            Self::Shmem | Self::Mpich => &["include"],
            Self::StandardAbi => &["include/mpi_abi", "include"],
        }
    }

    fn libraries(self) -> &'static [&'static str] {
        match self {
            Self::Shmem => &["rushmem", "m"],
            Self::Mpich => &["mpi"],
            Self::StandardAbi => &["mpi_abi"],
        }
    }
}

/// The compiler, and any words that go with it, as in `ccache gcc`. Takes the flag that names it out of `arguments`.
fn compiler(language: Language, arguments: &mut Vec<OsString>) -> Result<Vec<OsString>, Failure> {
    let (flag, variables, default) = language.choosers();
    let by_flag = arguments.extract_if(.., |argument| argument.as_bytes().starts_with(flag.as_bytes())).last();
    let by_flag = by_flag.map(|argument| argument.to_string_lossy()[flag.len()..].to_owned());
    let by_variable = variables.into_iter().filter_map(|variable| env::var(variable).ok());
    let text = by_flag.into_iter().chain(by_variable).find(|text| !text.trim().is_empty()).unwrap_or(default.into());
    let words = shlex::split(&text).filter(|words| !words.is_empty());
    let words = words.ok_or_else(|| Failure(format!("the compiler {text:?} is not a command"), 1))?;
    Ok(words.into_iter().map(OsString::from).collect())
}

fn joined(flag: &str, path: &Path) -> OsString {
    [flag.as_ref(), path.as_os_str()].into_iter().collect()
}

fn link_flags(lib: &Path, libraries: &[&str]) -> Vec<OsString> {
    // `-Wl,` would split a path at its commas.
    let rpath = match lib.as_os_str().as_bytes().contains(&b',') {
        true => vec!["-Xlinker".into(), joined("-rpath=", lib)],
        false => vec![joined("-Wl,-rpath,", lib)],
    };
    [vec![joined("-L", lib)], rpath, libraries.iter().map(|name| format!("-l{name}").into()).collect()].concat()
}

/// Prints words so that a shell reads them back as they are.
fn show(words: &[impl AsRef<OsStr>]) -> Result<u8, Failure> {
    // shlex would quote the commas and equals signs of ordinary flags, which build tools do not unquote.
    let is_plain =
        |word: &[u8]| !word.is_empty() && word.iter().all(|c| c.is_ascii_alphanumeric() || b"-_+=,./:@".contains(c));
    let quoted = words.iter().map(|word| word.as_ref().as_bytes()).map(|word| match is_plain(word) {
        true => word.into(),
        false => shlex::bytes::try_quote(word).expect("an argument holds no NUL"),
    });
    let line = [quoted.collect::<Vec<_>>().join(&b' '), vec![b'\n']].concat();
    io::stdout().write_all(&line).map(|()| 0).map_err(|cause| Failure(format!("cannot write: {cause}"), 1))
}

pub fn compile(language: Language, mut interface: Interface, mut given: Vec<OsString>) -> Result<u8, Failure> {
    let compiler = compiler(language, &mut given)?;
    let query = given.iter().find_map(|argument| Query::parse(argument));
    given.retain(|argument| Query::parse(argument).is_none());
    if matches!(interface, Interface::Mpich) && given.extract_if(.., |argument| argument == "-mpi-abi").count() > 0 {
        interface = Interface::StandardAbi;
    }
    let prefix = crate::prefix().map_err(|cause| Failure(format!("cannot find the installation: {cause}"), 1))?;
    let includes: Vec<_> = interface.include_folders().iter().map(|folder| prefix.join(folder)).collect();
    let lib = prefix.join("lib");
    let compile_flags: Vec<_> = includes.iter().map(|folder| joined("-I", folder)).collect();
    let link_flags = link_flags(&lib, interface.libraries());

    // `oshcc -v` has no input, and a library would count as one.
    let has_input = given.iter().any(|argument| *argument == "-" || !argument.as_bytes().starts_with(b"-"));
    let links =
        (has_input || query.is_some()) && !given.iter().any(|argument| NOT_LINKING.iter().any(|flag| argument == flag));
    let command = [&compiler[..], &compile_flags, &given, if links { &link_flags } else { &[] }].concat();

    match query {
        Some(Query::Command) => show(&command),
        Some(Query::Compiler) => show(&compiler),
        Some(Query::CompileFlags) => show(&compile_flags),
        Some(Query::LinkFlags) => show(&link_flags),
        Some(Query::IncludeFolders) => show(&includes),
        Some(Query::LibraryFolder) => show(&[lib]),
        Some(Query::Libraries) => show(interface.libraries()),
        Some(Query::Version) => show(&["rushmem", env!("CARGO_PKG_VERSION")]),
        None => {
            let cause = Command::new(&command[0]).args(&command[1..]).exec();
            Err(Failure(format!("cannot run the compiler {:?}: {cause}", command[0]), 127))
        }
    }
}
