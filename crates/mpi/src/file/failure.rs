//! The classes of the operating system's errors.

use crate::Error;
use crate::abi::*;
use std::io;
use std::path::Path;

/// The error for `cause`, which has kept us from doing `verb` to a file.
#[cold]
pub fn of(verb: &str, name: &Path, cause: &io::Error) -> Error {
    let class = match cause.raw_os_error().unwrap_or(0) {
        libc::ENOENT => ERR_NO_SUCH_FILE,
        libc::EEXIST => ERR_FILE_EXISTS,
        libc::EACCES | libc::EPERM => ERR_ACCESS,
        libc::EROFS => ERR_READ_ONLY,
        libc::ENOSPC => ERR_NO_SPACE,
        libc::EDQUOT => ERR_QUOTA,
        libc::ENAMETOOLONG | libc::ENOTDIR | libc::EISDIR | libc::ELOOP => ERR_BAD_FILE,
        libc::EBUSY | libc::ETXTBSY => ERR_FILE_IN_USE,
        libc::ENOMEM => ERR_NO_MEM,
        libc::EFAULT => ERR_BUFFER,
        _ => ERR_IO,
    };
    // A message has a limit, and it is a long name that should give way, not the cause.
    let name = name.to_string_lossy();
    let dots = if name.chars().count() > LONGEST_NAME { "..." } else { "" };
    Error::new(class, format_args!("cannot {verb} \"{name:.LONGEST_NAME$}{dots}\": {cause}"))
}

const LONGEST_NAME: usize = 300;
