//! Descriptors that the library keeps open in a program's process.

use std::io;
use std::os::fd::{AsRawFd, BorrowedFd, OwnedFd};

/// Moves `file` off the numbers of the standard streams. If one of those is closed, a new file gets its number, and
/// then whatever the program prints.
pub fn clear_of_streams(file: OwnedFd) -> io::Result<OwnedFd> {
    if file.as_raw_fd() > 2 { Ok(file) } else { Ok(rustix::io::fcntl_dupfd_cloexec(&file, 3)?) }
}

/// Tells files apart, for a descriptor whose number the program may have closed and used again.
pub fn identity(file: BorrowedFd) -> Option<(u64, u64)> {
    rustix::fs::fstat(file).ok().map(|status| (status.st_dev, status.st_ino))
}
