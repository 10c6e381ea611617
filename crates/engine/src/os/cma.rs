//! Copies to and from another process's private memory. See process_vm_readv(2).
#![allow(unsafe_code)]

use rustix::process::{PTracer, Pid, set_ptracer};
use std::io;
use std::os::unix::fs::MetadataExt;

/// Adjacent bytes in another process.
pub type Run = libc::iovec;

/// How many runs the kernel takes in one call.
pub const MOST_RUNS: usize = libc::UIO_MAXIOV as usize;

/// Returns how many bytes have moved. A call moves less than 2 GiB, and may stop anywhere.
unsafe fn call(pid: i32, own: *mut u8, runs: &[Run], is_outward: bool) -> io::Result<usize> {
    let call = if is_outward { libc::process_vm_writev } else { libc::process_vm_readv };
    let own = Run { iov_base: own.cast(), iov_len: runs.iter().map(|run| run.iov_len).sum() };
    // SAFETY: the kernel checks the addresses, and the caller vouches for what is written.
    match unsafe { call(pid, &own, 1, runs.as_ptr(), runs.len() as _, 0) } {
        0 => Err(io::ErrorKind::UnexpectedEof.into()),
        moved @ 1.. => Ok(moved as usize),
        _ => Err(io::Error::last_os_error()),
    }
}

/// Moves `len` bytes between our `own` and the address `other` in the process `pid`.
///
/// # Safety
/// Nothing may hold a reference to the bytes written.
pub unsafe fn copy(pid: i32, own: *mut u8, other: usize, len: usize, is_outward: bool) -> io::Result<()> {
    let mut done = 0;
    while done < len {
        let rest = Run { iov_base: (other + done) as _, iov_len: len - done };
        // SAFETY: as the caller promises.
        done += unsafe { call(pid, own.wrapping_add(done), &[rest], is_outward) }?;
    }
    Ok(())
}

/// The same between dense bytes of ours and at most [`MOST_RUNS`] runs, none of which is empty.
///
/// # Safety
/// As for [`copy`].
pub unsafe fn copy_runs(pid: i32, mut own: *mut u8, mut runs: &[Run], is_outward: bool) -> io::Result<()> {
    while !runs.is_empty() {
        // SAFETY: as the caller promises.
        let mut moved = unsafe { call(pid, own, runs, is_outward) }?;
        while let Some((&Run { iov_base, iov_len: len }, rest)) = runs.split_first().filter(|_| moved > 0) {
            let done = moved.min(len);
            // SAFETY: likewise. This finishes a run in which the call has stopped.
            unsafe { copy(pid, own.wrapping_add(done), iov_base.addr() + done, len - done, is_outward) }?;
            (own, runs, moved) = (own.wrapping_add(len), rest, moved - done);
        }
    }
    Ok(())
}

/// This process's PID in the low half, and in the high half the namespace in which that means something.
pub fn identity() -> u64 {
    std::fs::metadata("/proc/self/ns/pid").map_or(0, |namespace| namespace.ino() << 32) | u64::from(std::process::id())
}

/// The process with that [`identity`], if this one can name it.
pub fn pid_of(other: u64) -> Option<Pid> {
    Pid::from_raw(other as i32).filter(|_| other >> 32 == identity() >> 32)
}

/// Under Yama, lets the process with that [`identity`] and its descendants copy to and from this one.
pub fn admit(ancestor: u64) {
    if let Some(pid) = pid_of(ancestor) {
        // Without Yama this fails, and is not needed.
        let _ = set_ptracer(PTracer::ProcessID(pid));
    }
}
