//! Starting a job from within another.

use super::{in_class, link, root_of};
use crate::abi::{Array, COMM_NULL, ERR_SPAWN, Handle, HandlePlace, Handles, present};
use crate::comm::{Comm, publish, talk};
use crate::engine::job::program::{PROGRAM_NUMBER, locate, starting_folder};
use crate::engine::job::{MAX_RANKS, Offspring};
use crate::engine::meeting::Port;
use crate::group::job;
use crate::info::Info;
use crate::{Result, natural};
use std::env;
use std::ffi::{CStr, OsStr, OsString, c_char, c_int};
use std::os::unix::ffi::{OsStrExt, OsStringExt};
use std::path::{self, Path, PathBuf};
use std::process::Command;

/// A list of strings that ends with a null pointer, or a null pointer.
type Words = *const *const c_char;

pub struct Program {
    file: PathBuf,
    arguments: Vec<OsString>,
    folder: Option<PathBuf>,
    ranks: usize,
}

unsafe fn text(pointer: *const c_char) -> OsString {
    // SAFETY: the caller vouches for the string.
    OsStr::from_bytes(unsafe { CStr::from_ptr(pointer) }.to_bytes()).into()
}

impl Program {
    pub unsafe fn one(command: Option<&CStr>, arguments: *mut u8, ranks: c_int, info: Handle) -> Result<Vec<Self>> {
        // SAFETY: the caller vouches for the strings.
        unsafe { Self::new(command.map_or(std::ptr::null(), CStr::as_ptr), arguments.cast(), ranks, info) }
            .map(|one| vec![one])
    }

    pub unsafe fn many(
        count: c_int,
        [commands, arguments]: [*mut u8; 2],
        ranks: Array<c_int>,
        infos: Handles,
    ) -> Result<Vec<Self>> {
        let count = natural(count, "count")?;
        // SAFETY: the caller vouches for arrays of that length, and for their strings.
        unsafe {
            let commands = Array::<*const c_char>::new(commands.cast(), &"array_of_commands").read(count)?;
            let arguments = Array::<Words>::new(arguments.cast(), &"array_of_argv").read(count).unwrap_or_default();
            let words = |index: usize| arguments.get(index).copied().unwrap_or_default();
            let programs = commands.iter().zip(ranks.read(count)?).zip(infos.read(count)?).enumerate();
            programs.map(|(index, ((&command, &ranks), info))| Self::new(command, words(index), ranks, info)).collect()
        }
    }

    unsafe fn new(command: *const c_char, words: Words, ranks: c_int, info: Handle) -> Result<Self> {
        present(command, "command")?;
        // SAFETY: the caller vouches for the strings.
        let (command, arguments) = unsafe {
            let words = (0..).map_while(|index| (!words.is_null()).then(|| *words.add(index)));
            (text(command), words.take_while(|word| !word.is_null()).map(|word| text(word)).collect())
        };
        let info = Info::optional(info, "info")?;
        let hint = |key| info.and_then(|info| info.value(key)).map(OsString::from_vec);
        let folder =
            hint("wdir").map(|folder| starting_folder(folder.as_ref())).transpose().map_err(in_class(ERR_SPAWN))?;
        let hinted = env::split_paths(&hint("path").unwrap_or_default())
            .filter(|folder| *folder != Path::new(""))
            .map(|folder| folder.join(&command))
            .find(|file| file.is_file())
            .and_then(|file| path::absolute(file).ok());
        let start = folder.as_deref().unwrap_or(Path::new("."));
        let file = hinted.unwrap_or_else(|| locate(command.into(), start, env::var_os("PATH").as_deref()));
        Ok(Self { file, arguments, folder, ranks: natural(ranks, "maxprocs")? })
    }
}

fn start(programs: Vec<Program>, port: &Port) -> Result<Offspring> {
    let numbers = programs.iter().enumerate().flat_map(|(number, program)| std::iter::repeat_n(number, program.ranks));
    let numbers: Vec<_> = numbers.collect();
    let offspring = Offspring::start(job(), numbers.len(), port.number, move |rank| {
        let Program { file, arguments, folder, .. } = &programs[numbers[rank]];
        let mut command = Command::new(file);
        command.args(arguments).env(PROGRAM_NUMBER, numbers[rank].to_string());
        if let Some(folder) = folder {
            command.current_dir(folder).env("PWD", folder);
        }
        command
    });
    offspring.map_err(in_class(ERR_SPAWN))
}

/// Only the root asks for the `programs`. Either all their processes start, or none.
pub fn spawn(
    programs: impl FnOnce() -> Result<Vec<Program>>,
    root: c_int,
    comm: &Comm,
    place: HandlePlace,
    codes: Array<c_int>,
) -> Result<()> {
    place.set(COMM_NULL.get());
    let (root, mut asked) = (root_of(comm, root)?, Vec::new());
    let ranks = talk::share(&comm.circle, root, ERR_SPAWN, || {
        asked = programs()?;
        match asked.iter().map(|program| program.ranks).sum() {
            ranks @ 1..=MAX_RANKS => Ok(vec![ranks as u64]),
            ranks => Err(error!(ERR_ARG, "maxprocs asks for {ranks} processes, and a job has 1 to {MAX_RANKS}")),
        }
    })?[0];
    let mut offspring = None;
    let linked = link(comm, root, ERR_SPAWN, |ours| {
        let port = Port::open().map_err(in_class(ERR_SPAWN))?;
        let offspring = offspring.insert(start(asked, &port)?);
        port.accept(ours, || offspring.check()).map_err(in_class(ERR_SPAWN))
    });
    if !codes.address().is_null() {
        codes.write((0..ranks).map(|_| if linked.is_ok() { 0 } else { ERR_SPAWN.get() }))?;
    }
    let circles = linked?;
    offspring.into_iter().for_each(Offspring::adopt);
    publish(Some(circles), comm.offspring(None), place)
}
