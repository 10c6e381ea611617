//! The CPUs that this process may use.

use std::thread;

/// How many processes can run at once, under both the affinity mask and the cgroup's quota.
pub fn usable() -> usize {
    thread::available_parallelism().map_or(1, usize::from)
}

/// Whether a core that reads a line which another has just written can then write it with no second trip, as on
/// AMD's CPUs. Then a reply is fastest in the line that brought the request; otherwise, in a line of its own.
pub fn read_takes_line() -> bool {
    // In a virtual machine each CPUID traps to the host.
    #[cfg(target_arch = "x86_64")]
    static IS_AMD: std::sync::LazyLock<bool> = std::sync::LazyLock::new(|| {
        #[allow(unsafe_code, unused_unsafe, reason = "older compilers call it unsafe")]
        // SAFETY: every x86-64 CPU has the instruction.
        let vendor = unsafe { std::arch::x86_64::__cpuid(0) };
        vendor.ebx.to_le_bytes() == *b"Auth"
    });
    #[cfg(not(target_arch = "x86_64"))]
    const IS_AMD: &bool = &false;
    *IS_AMD
}
