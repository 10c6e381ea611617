//! Files: their handles, and the calls that move no data.
//!
//! An [`access::Access`] finds its place in the view and converts its data. Its bytes then go straight to the file
//! (`direct`), or through other ranks (`exchange`).

mod access;
mod agreement;
mod direct;
mod exchange;
mod failure;
mod hints;
pub mod life;
mod pointers;
pub mod representation;
mod view;

pub use access::Direction;

use crate::abi::{FILE_NULL, Handle};
use crate::engine::collective::Circle;
use crate::engine::storage::Storage;
use crate::errhandler::{Choice, Errhandler};
use crate::group::Group;
use crate::table::{Kind, Table};
use crate::{Result, environment};
use agreement::{agree, same};
use std::ffi::c_int;
use std::io;
use std::path::PathBuf;
use std::sync::atomic::{AtomicBool, Ordering::Relaxed};
use std::sync::{Arc, Mutex};

static FILES: Table<File> = Table::new(Kind::File);

/// The handler of `MPI_FILE_NULL`, which new files inherit.
static DEFAULT_HANDLER: Choice = Choice::new(Errhandler::Return);

/// Owns the errors that have no file. `MPI_FILE_NULL` cannot, since in MPICH's ABI any zeroed handle equals it.
pub const NO_FILE: Handle = Kind::File.handle((1 << 26) - 1);

pub struct File {
    handle: Handle,
    pub errhandler: Choice,
    /// The ranks that have opened it, in a context of its own.
    circle: Circle,
    storage: Storage,
    /// As the program gave it, but for a prefix.
    name: PathBuf,
    mode: life::Mode,
    /// On the rank that deletes it on closing, its name from any directory.
    doomed: Option<PathBuf>,
    is_atomic: AtomicBool,
    shared: pointers::SharedPointer,
    state: Mutex<State>,
}

struct State {
    view: Arc<view::View>,
    /// The individual file pointer.
    position: u64,
    hints: hints::Hints,
    /// The split collective that has begun, and the bytes that it has moved.
    split: Option<(Direction, usize)>,
}

impl File {
    pub fn get(handle: Handle, name: &str) -> Result<&'static Arc<Self>> {
        environment::running().and_then(|()| FILES.get(handle, name))
    }

    pub fn group(&self) -> Group {
        Group(self.circle.peers().clone())
    }

    pub fn amode(&self) -> c_int {
        self.mode.amode
    }

    fn checked<T>(&self, verb: &str, result: io::Result<T>) -> Result<T> {
        result.map_err(|cause| failure::of(verb, &self.name, &cause))
    }

    pub fn size(&self) -> Result<u64> {
        self.checked("get the size of", self.storage.size())
    }

    pub fn set_size(&self, size: i64) -> Result<()> {
        self.grow(size, "resize", Storage::set_size)
    }

    pub fn preallocate(&self, size: i64) -> Result<()> {
        self.grow(size, "get space for", Storage::allocate)
    }

    /// Collective. The first rank makes the change, after all earlier accesses and before all later ones.
    fn grow(&self, size: i64, verb: &str, change: fn(&Storage, u64) -> io::Result<()>) -> Result<()> {
        let allowed = self.mode.allows(Direction::Write).and(self.mode.allows_seeking());
        let size = u64::try_from(size).map_err(|_| error!(ERR_ARG, "size is negative: {size}"));
        let [size] = same(&agree(&self.circle, allowed.and(size).map(|size| [size]))?, "size")?;
        let result = if self.circle.me() == 0 { self.checked(verb, change(&self.storage, size)) } else { Ok(()) };
        agree(&self.circle, result.map(|()| [])).map(drop)
    }

    pub fn sync(&self) -> Result<()> {
        agree(&self.circle, self.checked("flush", self.storage.flush()).map(|()| [])).map(drop)
    }

    pub fn is_atomic(&self) -> bool {
        self.is_atomic.load(Relaxed)
    }

    pub fn set_atomicity(&self, flag: bool) -> Result<()> {
        same(&agree(&self.circle, Ok([flag.into()]))?, "flag").map(|_| self.is_atomic.store(flag, Relaxed))
    }
}

/// Who hears of an error in a call that is given `handle`.
pub fn owner(handle: Handle) -> Handle {
    FILES.find(handle).map_or(NO_FILE, |_| handle)
}

/// Where the handler of a file, or of `MPI_FILE_NULL`, is kept.
pub fn choice(handle: Handle) -> Result<&'static Choice> {
    if FILE_NULL.is(handle) { Ok(&DEFAULT_HANDLER) } else { File::get(handle, "file").map(|file| &file.errhandler) }
}

/// If `owner` is a file or [`NO_FILE`], the program's name for it and its error handler.
pub fn handler(owner: Handle) -> Option<(Handle, Errhandler)> {
    match owner {
        NO_FILE => Some((FILE_NULL.get(), DEFAULT_HANDLER.get())),
        _ => FILES.find(owner).map(|file| (owner, file.errhandler.get())),
    }
}
