//! Finding the program that a user has named.

use std::env;
use std::ffi::OsStr;
use std::os::unix::ffi::OsStrExt;
use std::path::{Path, PathBuf};

/// The variable that tells a process which of its job's programs it runs, counting from 0.
pub const PROGRAM_NUMBER: &str = "RUSHMEM_APPNUM";

/// A bare name that is not in `path` may be that of a file in the starting `folder`, as under Open MPI.
pub fn locate(name: PathBuf, folder: &Path, path: Option<&OsStr>) -> PathBuf {
    let is_in = |folder: &Path| folder.join(&name).is_file();
    let is_in_path = || path.is_some_and(|path| env::split_paths(path).any(|folder| is_in(&folder)));
    let is_bare = !name.as_os_str().as_bytes().contains(&b'/');
    if is_bare && is_in(folder) && !is_in_path() { Path::new(".").join(name) } else { name }
}

/// The full path of a folder that a process can start in.
pub fn starting_folder(folder: &Path) -> crate::Result<PathBuf> {
    // The dot makes this fail for a file, and for a folder that cannot be entered.
    std::fs::canonicalize(folder.join(".")).map_err(|cause| error!(System, "cannot start in {folder:?}: {cause}"))
}
