//! A place where one process waits for others to call.

use super::line::{Line, wait};
use crate::Result;
use crate::error::Context;
use crate::os::socket::{self, Listener};
use rustix::event::PollFlags;
use std::io::ErrorKind::{ConnectionRefused, WouldBlock};
use std::os::fd::AsFd;
use std::os::unix::net::UnixStream;
use std::time::{Duration, Instant};

const PREFIX: &str = "rushmem-port-";

/// It closes when it is dropped.
pub struct Port {
    /// What others call it by. Never zero.
    pub number: u64,
    listener: Listener,
}

fn name(number: u64) -> String {
    format!("{PREFIX}{number:016x}")
}

impl Port {
    /// Opens one with a new number.
    pub fn open() -> Result<Self> {
        let number = socket::unique_number().cannot("name a port")?;
        let listener = Listener::bind(&name(number)).cannot("open a port")?;
        // Several threads may wake for one caller.
        rustix::io::ioctl_fionbio(&listener, true).cannot("open a port")?;
        Ok(Self { number, listener })
    }

    /// Its number as text.
    pub fn name(&self) -> String {
        name(self.number)
    }

    /// The reverse of [`Port::name`], which may have been through a file.
    pub fn number_of(name: &[u8]) -> Option<u64> {
        u64::from_str_radix(str::from_utf8(name).ok()?.trim().strip_prefix(PREFIX)?, 16).ok()
    }

    /// Waits for a caller and swaps `words` with it, unless `obstacle` fails first.
    pub fn accept(&self, words: &[u64], obstacle: impl Fn() -> Result<()>) -> Result<(Line<UnixStream>, Vec<u64>)> {
        loop {
            wait(self.listener.as_fd(), PollFlags::IN, &obstacle)?;
            let caller = match self.listener.accept() {
                Err(cause) if cause.kind() == WouldBlock => None,
                caller => caller.cannot("accept a connection")?,
            };
            // A caller may have given up while it waited.
            if let Some(answered) = caller.map(Line).and_then(|line| line.swap(words).ok().map(|theirs| (line, theirs)))
            {
                return Ok(answered);
            }
        }
    }

    /// Calls the port with that number, and returns once [`Port::accept`] has answered.
    pub fn call(number: u64, timeout: Duration) -> Result<Line<UnixStream>> {
        let stream = socket::call(name(number).as_bytes()).map_err(|cause| match cause.kind() {
            ConnectionRefused => error!(State, "the port is not open on this machine"),
            _ => error!(System, "cannot reach the port: {cause}"),
        })?;
        let start = Instant::now();
        wait(stream.as_fd(), PollFlags::IN, || match start.elapsed() < timeout {
            true => Ok(()),
            false => Err(error!(State, "the port's owner has not accepted the connection in {timeout:?}")),
        })?;
        Ok(Line(stream))
    }
}
