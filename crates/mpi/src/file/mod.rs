//! Files.

use crate::Result;
use crate::abi::{FILE_NULL, Handle};
use crate::errhandler::{Choice, Errhandler};
use crate::table::{Kind, Table};
use std::sync::Arc;

static FILES: Table<File> = Table::new(Kind::File);

/// The handler of `MPI_FILE_NULL`, which new files inherit.
static DEFAULT_HANDLER: Choice = Choice::new(Errhandler::Return);

/// Owns the errors that have no file. `MPI_FILE_NULL` cannot, since in MPICH's ABI any zeroed handle equals it.
pub const NO_FILE: Handle = Kind::File.handle((1 << 26) - 1);

pub struct File {
    pub errhandler: Choice,
}

impl File {
    pub fn get(handle: Handle, name: &str) -> Result<&'static Arc<Self>> {
        FILES.get(handle, name)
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
