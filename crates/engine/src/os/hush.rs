//! Starting a child whose standard output is dropped until it asks for it.
#![allow(unsafe_code)]

use rustix::io::{FdFlags, fcntl_setfd};
use std::io::{self, Write};
use std::os::fd::{AsFd, AsRawFd};
use std::os::unix::process::CommandExt;
use std::process::{Command, Stdio};
use std::sync::Once;

/// The descriptor that is the real output.
const VARIABLE: &str = "RUSHMEM_STDOUT";

pub fn hush(command: &mut Command) -> io::Result<()> {
    let real = io::stdout().as_fd().try_clone_to_owned()?;
    command.env(VARIABLE, real.as_raw_fd().to_string()).stdout(Stdio::null());
    // SAFETY: this is one system call, which is safe between fork and exec.
    unsafe { command.pre_exec(move || Ok(fcntl_setfd(&real, FdFlags::empty())?)) };
    Ok(())
}

/// For a rank that was launched hushed: lets its standard output through from now on.
pub fn unhush() {
    static ONCE: Once = Once::new();
    if let Some(real) = std::env::var(VARIABLE).ok().and_then(|number| number.parse().ok()) {
        let _ = io::stdout().flush();
        // SAFETY: this closes no descriptor that something owns; standard output stays open throughout.
        ONCE.call_once(|| unsafe {
            libc::dup2(real, libc::STDOUT_FILENO);
            libc::fcntl(real, libc::F_SETFD, libc::FD_CLOEXEC);
        });
    }
}
