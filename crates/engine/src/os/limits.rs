//! How much memory and address space there is.

use super::mapping::Mapping;
use rustix::process::{Resource, getrlimit};
use std::fs;
use std::path::Path;

/// The bytes that this process's cgroup may use: memory and swap, or the group's limit if that is lower.
pub fn memory() -> usize {
    let system = rustix::system::sysinfo();
    let machine = (system.totalram + system.totalswap) as usize * system.mem_unit as usize;
    let groups = fs::read_to_string("/proc/self/cgroup").unwrap_or_default();
    cgroup_limit(&groups, Path::new("/sys/fs/cgroup")).map_or(machine, |limit| limit.min(machine))
}

/// The lowest limit on the way from the process's group to the root, in either version of cgroups.
fn cgroup_limit(groups: &str, root: &Path) -> Option<usize> {
    let limit_of = |line: &str| {
        let (controllers, group) = line.split_once(':')?.1.split_once(':')?;
        let (mount, file) = match controllers {
            "" => (root.to_owned(), "memory.max"),
            "memory" => (root.join("memory"), "memory.limit_in_bytes"),
            _ => return None,
        };
        let read = |group: &Path| fs::read_to_string(mount.join(group).join(file)).ok()?.trim().parse().ok();
        Path::new(group.trim_start_matches('/')).ancestors().filter_map(read).min()
    };
    groups.lines().filter_map(limit_of).min()
}

/// The largest file that this process may make without being killed by SIGXFSZ.
pub fn file_size() -> usize {
    getrlimit(Resource::Fsize).current.map_or(usize::MAX, |limit| limit as usize)
}

/// About the largest mapping, up to `wanted`, that fits now. Found by trial, because besides `ulimit -v`
/// the CPU, valgrind and the sanitizers all have limits that cannot be asked for.
pub fn address_space(wanted: usize) -> usize {
    std::iter::successors(Some(wanted), |bytes| Some(bytes / 4 * 3))
        .find(|&bytes| bytes == 0 || Mapping::reserve(bytes).is_ok())
        .unwrap_or(0)
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn the_tightest_enclosing_cgroup_sets_the_limit() {
        let root = std::env::temp_dir().join(format!("rushmem-cgroup-{}", std::process::id()));
        fs::create_dir_all(root.join("a/b")).unwrap();
        fs::create_dir_all(root.join("memory")).unwrap();
        fs::write(root.join("a/b/memory.max"), "max\n").unwrap();
        fs::write(root.join("a/memory.max"), "4096\n").unwrap();
        fs::write(root.join("memory/memory.limit_in_bytes"), "8192\n").unwrap();
        let limits = ["0::/a/b\n", "3:cpu:/a\n4:memory:/not/mounted\n", "0::/\n"].map(|own| cgroup_limit(own, &root));
        fs::remove_dir_all(root).unwrap();
        assert_eq!(limits, [Some(4096), Some(8192), None]);
    }
}
