//! Opening, closing and deleting.

use super::agreement::{agree, same};
use super::hints::Hints;
use super::pointers::{Home, SharedPointer};
use super::view::View;
use super::{DEFAULT_HANDLER, Direction, FILES, File, State, failure};
use crate::abi::*;
use crate::comm::{Comm, talk};
use crate::engine::collective::Circle;
use crate::engine::message::Context;
use crate::engine::storage::{Opening, Storage};
use crate::errhandler::Choice;
use crate::{Result, environment};
use std::ffi::{CStr, OsStr, c_int};
use std::os::unix::ffi::OsStrExt;
use std::path::{Path, PathBuf};
use std::sync::Arc;

/// What ROMIO calls its drivers. Programs put one before a name, with a colon.
const PREFIXES: [&str; 11] =
    ["ufs", "nfs", "xfs", "lustre", "gpfs", "panfs", "pvfs2", "daos", "ime", "quobyte", "testfs"];

const FLAGS: [Constant<c_int>; 9] = [
    MODE_RDONLY,
    MODE_WRONLY,
    MODE_RDWR,
    MODE_CREATE,
    MODE_EXCL,
    MODE_DELETE_ON_CLOSE,
    MODE_UNIQUE_OPEN,
    MODE_SEQUENTIAL,
    MODE_APPEND,
];

#[derive(Clone, Copy)]
pub struct Mode {
    pub amode: c_int,
}

impl Mode {
    fn new(amode: c_int) -> Result<Self> {
        let mode = Self { amode };
        let fault = if FLAGS.iter().fold(amode, |rest, flag| rest & !flag.get()) != 0 {
            "has bits that are no MPI_MODE_ constant"
        } else if [MODE_RDONLY, MODE_WRONLY, MODE_RDWR].into_iter().filter(|&flag| mode.has(flag)).count() != 1 {
            "must have exactly one of MPI_MODE_RDONLY, MPI_MODE_WRONLY and MPI_MODE_RDWR"
        } else if mode.has(MODE_RDONLY) && (mode.has(MODE_CREATE) || mode.has(MODE_EXCL)) {
            "has MPI_MODE_RDONLY with MPI_MODE_CREATE or MPI_MODE_EXCL"
        } else if mode.has(MODE_RDWR) && mode.has(MODE_SEQUENTIAL) {
            "has MPI_MODE_RDWR with MPI_MODE_SEQUENTIAL"
        } else {
            return Ok(mode);
        };
        Err(error!(ERR_AMODE, "amode ({amode}) {fault}"))
    }

    pub fn has(self, flag: Constant<c_int>) -> bool {
        self.amode & flag.get() != 0
    }

    /// The same in both ABIs.
    fn word(self) -> u64 {
        FLAGS.into_iter().fold(0, |word, flag| word << 1 | u64::from(self.has(flag)))
    }

    pub fn allows(self, direction: Direction) -> Result<()> {
        match direction {
            Direction::Read if self.has(MODE_WRONLY) => Err(error!(ERR_ACCESS, "fh was opened with MPI_MODE_WRONLY")),
            Direction::Write if self.has(MODE_RDONLY) => {
                Err(error!(ERR_READ_ONLY, "fh was opened with MPI_MODE_RDONLY"))
            }
            _ => Ok(()),
        }
    }

    pub fn allows_seeking(self) -> Result<()> {
        match self.has(MODE_SEQUENTIAL) {
            true => Err(error!(ERR_UNSUPPORTED_OPERATION, "fh was opened with MPI_MODE_SEQUENTIAL")),
            false => Ok(()),
        }
    }
}

fn path_of(filename: Option<&CStr>) -> Result<&Path> {
    let name = filename.ok_or_else(|| error!(ERR_BAD_FILE, "filename is a null pointer"))?.to_bytes();
    let is_prefix =
        |&colon: &usize| PREFIXES.iter().any(|prefix| name[..colon].eq_ignore_ascii_case(prefix.as_bytes()));
    let start = name.iter().position(|&byte| byte == b':').filter(is_prefix).map_or(0, |colon| colon + 1);
    Ok(Path::new(OsStr::from_bytes(&name[start..])))
}

/// The checked arguments of `MPI_File_open`.
#[derive(Clone, Copy)]
struct Wish<'a> {
    name: &'a Path,
    mode: Mode,
    hints: Hints,
    place: FilePlace,
}

/// What only the first rank makes.
struct Foundation {
    storage: Storage,
    home: Home,
    doomed: Option<PathBuf>,
    /// Where the file pointers start.
    position: u64,
}

impl Wish<'_> {
    fn checked<T>(self, result: std::io::Result<T>) -> Result<T> {
        result.map_err(|cause| failure::of("open", self.name, &cause))
    }

    fn open(self, may_create: bool) -> Result<Storage> {
        let Self { mode, hints, .. } = self;
        let how = Opening {
            reads: !mode.has(MODE_WRONLY),
            writes: !mode.has(MODE_RDONLY),
            creates: may_create && mode.has(MODE_CREATE),
            is_exclusive: mode.has(MODE_EXCL),
            permissions: hints.permissions.unwrap_or(0o666),
        };
        self.checked(Storage::open(self.name, how))
    }

    fn found(self) -> Result<Foundation> {
        let storage = self.open(true)?;
        let position = if self.mode.has(MODE_APPEND) { self.checked(storage.size())? } else { 0 };
        let doomed = self.mode.has(MODE_DELETE_ON_CLOSE).then(|| std::path::absolute(self.name));
        Ok(Foundation { storage, home: Home::new(position)?, doomed: self.checked(doomed.transpose())?, position })
    }
}

/// Collective. It fails on all ranks or on none, and creates nothing unless all have good arguments.
pub fn open(comm: &Comm, filename: Option<&CStr>, amode: c_int, info: Handle, place: Option<FilePlace>) -> Result<()> {
    place.inspect(|place| place.set(FILE_NULL.get()));
    let (parent, me) = (&comm.intra()?.circle, comm.rank());
    let checked = place.ok_or_else(|| error!(ERR_ARG, "fh is a null pointer")).and_then(|place| {
        let wish = Wish { name: path_of(filename)?, mode: Mode::new(amode)?, hints: Hints::first(info)?, place };
        Ok((wish, FILES.reserve()?, View::of_bytes()?))
    });
    let modes = agree(parent, checked.as_ref().map(|(wish, ..)| [wish.mode.word()]).map_err(Clone::clone))?;
    let (wish, vacancy, view) = same(&modes, "amode").and(checked)?;

    let foundation = (me == 0).then(|| wish.found()).transpose();
    let news = |foundation: &Foundation| [talk::offer(me), foundation.home.place(), foundation.position];
    let news = foundation.as_ref().map(|foundation| foundation.as_ref().map(news).unwrap_or_default());
    let [context, word, position] = agree(parent, news.map_err(Clone::clone))?[0];

    let (storage, home, doomed) = match foundation? {
        Some(Foundation { storage, home, doomed, .. }) => (Ok(storage), Some(home), doomed),
        None => (wish.open(false), None, None),
    };
    let parts = storage.and_then(|storage| Ok((storage, SharedPointer::new(parent.peers()[0], word, home)?)));
    agree(parent, parts.as_ref().map(|_| []).map_err(Clone::clone))?;
    let (storage, shared) = parts?;
    let handle = vacancy.handle;
    wish.place.set(vacancy.fill(File {
        handle,
        errhandler: Choice::new(DEFAULT_HANDLER.get()),
        circle: Circle::new(Context::from_word(context), me, parent.peers().clone()),
        storage,
        name: wish.name.into(),
        mode: wish.mode,
        doomed,
        is_atomic: false.into(),
        shared,
        state: State { view: view.into(), position, hints: wish.hints, split: None }.into(),
    }));
    Ok(())
}

fn remove(name: &Path) -> Result<()> {
    std::fs::remove_file(name).map_err(|cause| failure::of("delete", name, &cause))
}

/// Collective. The handle ends even if it fails.
pub fn close(place: FilePlace) -> Result<()> {
    let handle = place.get();
    File::get(handle, "fh")?;
    let file = FILES.remove(handle).and_then(Arc::into_inner).ok_or_else(|| error!(ERR_FILE, "fh is being closed"))?;
    place.set(FILE_NULL.get());
    let File { errhandler, circle, storage, name, mode, doomed, .. } = file;
    let closed = storage.close().map_err(|cause| failure::of("close", &name, &cause));
    // After this nobody uses the shared pointer, which goes with the rest of `file`.
    let mut result = agree(&circle, closed.map(|()| []));
    if mode.has(MODE_DELETE_ON_CLOSE) {
        result = result.and(agree(&circle, doomed.as_deref().map_or(Ok(()), remove).map(|()| [])));
    }
    result.map(drop).map_err(|error| errhandler.get().take(error, "MPI_File_close", handle))
}

pub fn delete(filename: Option<&CStr>) -> Result<()> {
    environment::running().and(path_of(filename)).and_then(remove)
}
