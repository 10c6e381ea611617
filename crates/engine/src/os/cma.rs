//! Copies to and from another process's private memory. See process_vm_readv(2).
#![allow(unsafe_code)]

use rustix::process::{PTracer, Pid, set_ptracer};
use std::io;
use std::os::unix::fs::MetadataExt;

/// Moves `len` bytes between our `own` and the address `other` in the process `pid`.
///
/// # Safety
/// Nothing may hold a reference to the bytes written.
pub unsafe fn copy(pid: i32, own: *mut u8, other: usize, len: usize, is_outward: bool) -> io::Result<()> {
    let call = if is_outward { libc::process_vm_writev } else { libc::process_vm_readv };
    let mut done = 0;
    // A call moves less than 2 GiB, and may stop anywhere.
    while done < len {
        let rest = |start: usize| libc::iovec { iov_base: (start + done) as _, iov_len: len - done };
        // SAFETY: the kernel checks the addresses, and the caller vouches for what is written.
        match unsafe { call(pid, &rest(own as usize), 1, &rest(other), 1, 0) } {
            0 => return Err(io::ErrorKind::UnexpectedEof.into()),
            moved @ 1.. => done += moved as usize,
            _ => return Err(io::Error::last_os_error()),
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
