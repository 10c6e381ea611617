//! Telling threads apart, and ordering them. See membarrier(2).
#![allow(unsafe_code)]

use rustix::thread::{MembarrierCommand, membarrier, membarrier_query};
use std::arch::asm;

/// A number that no other living thread has, and that is not zero. A thread-local would cost a call in a shared library.
#[inline(always)]
pub fn current() -> usize {
    let pointer;
    // SAFETY: the ABI keeps the thread pointer there.
    unsafe {
        #[cfg(target_arch = "x86_64")]
        asm!("mov {}, fs:0", out(reg) pointer, options(nostack, preserves_flags, pure, readonly));
        #[cfg(target_arch = "aarch64")]
        asm!("mrs {}, tpidr_el0", out(reg) pointer, options(nostack, preserves_flags, pure, nomem));
    }
    pointer
}

pub fn can_fence_all() -> bool {
    membarrier_query().contains_command(MembarrierCommand::PrivateExpedited)
}

/// Acts as a full fence on every thread of this process.
pub fn fence_all() {
    let fenced = membarrier(MembarrierCommand::RegisterPrivateExpedited)
        .and_then(|()| membarrier(MembarrierCommand::PrivateExpedited));
    if fenced.is_err() {
        // A filter has come since `can_fence_all`. No CPU keeps a store to itself for anything like this long.
        std::thread::sleep(std::time::Duration::from_millis(50));
    }
}

/// Starts a thread of the library's, on which none of the program's signal handlers runs.
pub fn start(work: impl FnOnce() + Send + 'static) -> std::io::Result<std::thread::JoinHandle<()>> {
    super::process::without_signals(|| std::thread::Builder::new().name("rushmem".into()).spawn(work))
}
