//! Processes: their lifetimes, threads and signals.
#![allow(unsafe_code)]

use rustix::process::{Signal, getpid, getppid, set_parent_process_death_signal};
use rustix::thread::{CpuSet, sched_setaffinity};
use std::fs::{self, OpenOptions};
use std::os::fd::{AsFd, AsRawFd, BorrowedFd, IntoRawFd};
use std::os::unix::fs::{MetadataExt, OpenOptionsExt};
use std::os::unix::process::CommandExt;
use std::process::Command;
use std::{io, mem, ptr};

/// Not in the `libc` crate. The same on every architecture but PA-RISC.
const F_SETSIG: i32 = 10;

/// For a call that fails with a negative result.
pub fn checked(result: i32) -> io::Result<i32> {
    if result < 0 { Err(io::Error::last_os_error()) } else { Ok(result) }
}

/// Makes the child die with the calling thread, and confines it to `cpus`.
pub fn tether(command: &mut Command, cpus: Option<CpuSet>) {
    let parent = getpid();
    let prepare = move || {
        set_parent_process_death_signal(Some(Signal::KILL))?;
        // The signal never comes if the parent died before it was asked for.
        if getppid() != Some(parent) {
            return Err(io::ErrorKind::BrokenPipe.into());
        }
        Ok(cpus.map_or(Ok(()), |cpus| sched_setaffinity(None, &cpus))?)
    };
    // SAFETY: `prepare` makes only system calls, which are safe between fork and exec.
    unsafe { command.pre_exec(prepare) };
}

/// Keeps the child from inheriting the calling thread's blocked signals.
pub fn unblock_signals(command: &mut Command) {
    // SAFETY: an empty set is all zeros, and the call is safe between fork and exec.
    unsafe {
        command.pre_exec(|| checked(libc::sigprocmask(libc::SIG_SETMASK, &mem::zeroed(), ptr::null_mut())).map(drop))
    };
}

/// Undoes an inherited SIG_IGN for SIGCHLD, under which the kernel throws away the exit statuses of children.
pub fn keep_exit_statuses() {
    // SAFETY: the default action runs no code of ours.
    unsafe { libc::signal(libc::SIGCHLD, libc::SIG_DFL) };
}

/// Has the kernel kill this process when the writing end of `pipe` closes. Unlike [`tether`], this reaches
/// a process behind a wrapper script.
pub fn die_with(pipe: BorrowedFd) -> io::Result<()> {
    // The signal's target belongs to the open file, so each process needs one of its own.
    let path = format!("/proc/self/fd/{}", pipe.as_raw_fd());
    let own = OpenOptions::new().read(true).custom_flags(libc::O_NONBLOCK).open(path)?;
    let own = super::descriptor::clear_of_streams(own.into())?.into_raw_fd();
    let steps = [(libc::F_SETOWN, getpid().as_raw_pid()), (F_SETSIG, libc::SIGKILL), (libc::F_SETFL, libc::O_ASYNC)];
    // SAFETY: each command takes an integer, and the descriptor stays open for good.
    steps.into_iter().try_for_each(|(command, value)| checked(unsafe { libc::fcntl(own, command, value) }).map(drop))
}

/// Locks one byte of `file` until this process ends. False if a living process holds it.
pub fn claim_byte(file: BorrowedFd, byte: usize) -> bool {
    let (l_type, l_whence) = (libc::F_WRLCK as _, libc::SEEK_SET as _);
    let lock = libc::flock { l_type, l_whence, l_start: byte as _, l_len: 1, l_pid: 0 };
    // SAFETY: F_SETLK reads one `flock`.
    unsafe { libc::fcntl(file.as_raw_fd(), libc::F_SETLK, &lock) == 0 }
}

/// The user at the other end of a Unix socket. rustix's version cannot hold the PID of 0 that a process in
/// another namespace has.
pub fn peer_user(socket: impl AsFd) -> io::Result<u32> {
    let mut peer = libc::ucred { pid: 0, uid: 0, gid: 0 };
    let (socket, mut len) = (socket.as_fd().as_raw_fd(), size_of_val(&peer) as libc::socklen_t);
    // SAFETY: the kernel writes at most `len` bytes of `peer`.
    checked(unsafe {
        libc::getsockopt(socket, libc::SOL_SOCKET, libc::SO_PEERCRED, (&raw mut peer).cast(), &mut len)
    })?;
    Ok(peer.uid)
}

/// True only if it is certain that this process has one thread.
pub fn is_single_threaded() -> bool {
    // A directory's link count is two more than the directories in it.
    fs::metadata("/proc/self/task").is_ok_and(|tasks| tasks.nlink() == 3)
}

/// Runs `work` with every signal blocked. A thread that it starts inherits that.
pub fn without_signals<T>(work: impl FnOnce() -> T) -> T {
    // SAFETY: signal sets are plain bits, and the calls touch only the two given.
    unsafe {
        let (mut all, mut before) = (mem::zeroed(), mem::zeroed());
        libc::sigfillset(&mut all);
        libc::pthread_sigmask(libc::SIG_SETMASK, &all, &mut before);
        let result = work();
        libc::pthread_sigmask(libc::SIG_SETMASK, &before, ptr::null_mut());
        result
    }
}

/// A function that `fork` calls. See pthread_atfork(3).
pub type ForkHandler = Option<unsafe extern "C" fn()>;

/// # Safety
/// Each handler must be sound to call at its point of any `fork`.
pub unsafe fn on_fork(before: ForkHandler, in_parent: ForkHandler, in_child: ForkHandler) -> io::Result<()> {
    // SAFETY: as the caller promises.
    match unsafe { libc::pthread_atfork(before, in_parent, in_child) } {
        0 => Ok(()),
        code => Err(io::Error::from_raw_os_error(code)),
    }
}

/// Flushes C's streams and ends the process. Exit handlers do not run, since they might wait for other ranks.
pub fn flush_and_exit(status: u8) -> ! {
    // SAFETY: `_exit` has no conditions.
    let exit = move || unsafe { libc::_exit(status.into()) };
    // The flush needs each stream's lock, which a thread that reads standard input holds for as long as it waits.
    // That stream comes last.
    let _ = std::thread::Builder::new().stack_size(64 << 10).spawn(move || {
        std::thread::sleep(std::time::Duration::from_secs(1));
        exit()
    });
    // SAFETY: a null stream means all of them.
    unsafe { libc::fflush(ptr::null_mut()) };
    exit()
}

/// As in "Segmentation fault".
pub fn describe_signal(signal: i32) -> String {
    // SAFETY: glibc returns a constant or thread-local string for every number.
    unsafe { std::ffi::CStr::from_ptr(libc::strsignal(signal)) }.to_string_lossy().into_owned()
}
