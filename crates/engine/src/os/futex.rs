//! Sleeping on a word that other processes share. See futex(2).

use rustix::thread::futex::{self, Flags, Timespec};
use std::sync::atomic::AtomicU32;
use std::time::Duration;

/// Sleeps while `word` holds `seen`. May return early, so callers check their condition again.
pub fn wait(word: &AtomicU32, seen: u32, timeout: Option<Duration>) {
    let timeout = timeout.and_then(|time| Timespec::try_from(time).ok());
    // A changed word, a signal and the timeout all mean "look again".
    let _ = futex::wait(word, Flags::empty(), seen, timeout.as_ref());
}

pub fn wake_all(word: &AtomicU32) {
    // Fails only for a bad address, which a reference is not.
    let _ = futex::wake(word, Flags::empty(), i32::MAX as u32);
}
