//! The CPUs that this process may use.

use rustix::thread::{CpuSet, sched_getaffinity};
use std::{fs, io, thread};

/// How many processes can run at once, under both the affinity mask and the cgroup's quota.
pub fn usable() -> usize {
    thread::available_parallelism().map_or(1, usize::from)
}

/// The allowed CPUs, grouped by physical core.
pub fn cores() -> io::Result<Vec<CpuSet>> {
    let allowed = sched_getaffinity(None)?;
    let mut cores: Vec<(String, CpuSet)> = Vec::new();
    for cpu in (0..CpuSet::MAX_CPU).filter(|&cpu| allowed.is_set(cpu)) {
        let siblings = fs::read_to_string(format!("/sys/devices/system/cpu/cpu{cpu}/topology/thread_siblings_list"))
            .unwrap_or_else(|_| cpu.to_string());
        let core = cores.iter().position(|(known, _)| *known == siblings).unwrap_or_else(|| {
            cores.push((siblings, CpuSet::new()));
            cores.len() - 1
        });
        cores[core].1.set(cpu);
    }
    Ok(cores.into_iter().map(|(_, cpus)| cpus).collect())
}
