//! Catches ranks that have loaded MPICH itself, which would run as so many jobs of one and give wrong answers.

use std::io::{self, Read, Write};
use std::os::fd::AsRawFd;
use std::os::unix::net::UnixStream;
use std::process::{self, Command};
use std::thread;

/// The socket on which MPICH and its relatives greet their launcher. Every rank inherits it.
pub struct Trap(UnixStream);

impl Trap {
    /// Ends the job when anything comes.
    pub fn set() -> io::Result<Self> {
        let (ranks_end, mut own_end) = UnixStream::pair()?;
        rustix::io::fcntl_setfd(&ranks_end, rustix::io::FdFlags::empty())?;
        thread::Builder::new().stack_size(64 << 10).spawn(move || {
            if own_end.read_exact(&mut [0]).is_ok() {
                let library = crate::prefix().unwrap_or_default().join("lib/libmpi.so.12");
                let line = format!(
                    "rushmem: a rank has loaded another MPI library, perhaps through an RPATH. \
                     To use rushmem's, add -x LD_PRELOAD={}\n",
                    library.display()
                );
                // If this fails, the status still tells.
                let _ = io::stderr().write_all(line.as_bytes());
                process::exit(1)
            }
        })?;
        Ok(Self(ranks_end))
    }

    pub fn announce(&self, command: &mut Command) {
        command.env("PMI_FD", self.0.as_raw_fd().to_string());
    }
}
