//! Finding the program that a user has named.

use rustix::fs::{Access, AtFlags, CWD, accessat};
use rustix::io::Errno;
use std::ffi::OsStr;
use std::os::unix::ffi::OsStrExt;
use std::path::{Path, PathBuf};
use std::process::Command;
use std::{env, io};

/// The variable that tells a process which of its job's programs it runs, counting from 0.
pub const PROGRAM_NUMBER: &str = "RUSHMEM_APPNUM";

/// A bare name that is not in `path` may be that of a file in the starting `folder`, as under Open MPI.
pub fn locate(name: PathBuf, folder: &Path, path: Option<&OsStr>) -> PathBuf {
    let is_in = |folder: &Path| folder.join(&name).is_file();
    let is_in_path = || path.is_some_and(|path| env::split_paths(path).any(|folder| is_in(&folder)));
    if is_bare(name.as_os_str()) && is_in(folder) && !is_in_path() { Path::new(".").join(name) } else { name }
}

fn is_bare(name: &OsStr) -> bool {
    !name.as_bytes().contains(&b'/')
}

/// Fails as `exec` would if the command's program is missing, or may not be run.
pub(super) fn check(command: &Command) -> io::Result<()> {
    let (name, start) = (command.get_program(), command.get_current_dir().unwrap_or(Path::new(".")));
    let own_path = command.get_envs().find(|(key, _)| *key == "PATH").map(|(_, path)| path.map(OsStr::to_owned));
    let path = if is_bare(name) { own_path.unwrap_or_else(|| env::var_os("PATH")) } else { Some(".".into()) };
    let mut cause = Errno::NOENT;
    for file in env::split_paths(&path.unwrap_or("/bin:/usr/bin".into())).map(|folder| start.join(folder).join(name)) {
        match accessat(CWD, &file, Access::EXEC_OK, AtFlags::empty()) {
            Ok(()) if file.is_file() => return Ok(()),
            Ok(()) | Err(Errno::ACCESS) => cause = Errno::ACCESS,
            Err(_) if is_bare(name) => {}
            Err(other) => cause = other,
        }
    }
    Err(cause.into())
}

/// The full path of a folder that a process can start in.
pub fn starting_folder(folder: &Path) -> crate::Result<PathBuf> {
    // The dot makes this fail for a file, and for a folder that cannot be entered.
    std::fs::canonicalize(folder.join(".")).map_err(|cause| error!(System, "cannot start in {folder:?}: {cause}"))
}
