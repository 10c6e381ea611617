//! Lists of machines, which may name only this one. No name is ever looked up.

use std::fs;
use std::net::IpAddr;

fn is_here(host: &str) -> bool {
    let system = rustix::system::uname();
    let own = system.nodename().to_string_lossy().to_lowercase();
    let is_short_for = |short: &str, full: &str| full.split('.').next() == Some(short);
    let host = host.to_lowercase();
    host.parse().is_ok_and(|address: IpAddr| address.is_loopback())
        || host == own
        || is_short_for("localhost", &host)
        || is_short_for(&host, &own)
        || is_short_for(&own, &host)
}

/// Reads `name`, `name:slots` or `name slots=N`.
fn slots(entry: &str) -> Result<usize, String> {
    let mut words = entry.split_whitespace();
    let first = words.next().unwrap_or_default();
    let (host, count) = match first.split_once(':') {
        Some((host, count)) if first.parse::<IpAddr>().is_err() => (host, Some(count)),
        _ => (first, words.find_map(|word| word.strip_prefix("slots="))),
    };
    if !is_here(host) {
        return Err(format!("{host:?} is not this machine, and a job runs on one machine; name localhost"));
    }
    count.map_or(Ok(1), |count| count.parse().map_err(|_| format!("{count:?} is not a number of slots")))
}

fn total<'text>(mut entries: impl Iterator<Item = &'text str>) -> Result<usize, String> {
    entries.try_fold(0, |sum: usize, entry| Ok(sum.saturating_add(slots(entry)?)))
}

/// The number of processes that a list with commas has room for.
pub fn list(text: &str) -> Result<usize, String> {
    total(text.split(','))
}

/// The number of processes that a file with a machine on each line has room for.
pub fn file(path: &str) -> Result<usize, String> {
    let text = fs::read_to_string(path).map_err(|cause| format!("cannot read it: {cause}"))?;
    total(text.lines().filter_map(|line| line.split('#').next()).filter(|entry| !entry.trim().is_empty()))
}
