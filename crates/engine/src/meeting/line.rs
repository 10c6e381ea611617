//! A socket between two processes that have no channel yet.

use crate::Result;
use crate::error::Context;
use crate::message::Post;
use rustix::event::{PollFd, PollFlags, Timespec, poll};
use rustix::io::Errno;
use rustix::net::{self, RecvFlags, SendFlags};
use std::os::fd::{AsFd, BorrowedFd};

/// Starts what each end says.
const GREETING: u64 = u64::from_be_bytes(*b"rushm\0\0\x01");
const MOST_WORDS: u64 = 1 << 20;

/// A socket rings no doorbell, so a wait for one moves messages between naps, which grow up to this many microseconds.
const LONGEST_NAP: i64 = 20_000;

/// Waits until `socket` is ready, or `obstacle` fails.
pub(super) fn wait(socket: BorrowedFd, events: PollFlags, obstacle: impl Fn() -> Result<()>) -> Result<()> {
    let (post, mut nap) = (Post::current(), 0);
    loop {
        // Asked before the poll, because a process may take its step and exit at once.
        let obstacle = obstacle();
        match poll(&mut [PollFd::new(&socket, events)], Some(&Timespec { tv_sec: 0, tv_nsec: nap * 1000 })) {
            Ok(0) | Err(Errno::INTR) => obstacle?,
            ready => return ready.map(drop).cannot("wait for the other process"),
        }
        nap = if post.idle() { 0 } else { (2 * nap).clamp(50, LONGEST_NAP) };
    }
}

/// One end of a connected stream socket.
pub struct Line<S>(pub S);

impl<S: AsFd> Line<S> {
    /// Sends `words` and returns the other end's. It leaves nothing unread, and reads nothing that comes after.
    pub fn swap(&self, words: &[u64]) -> Result<Vec<u64>> {
        let mut head = [0; 2];
        self.move_bytes(&[GREETING, words.len() as u64], &mut head)?;
        let [GREETING, count @ ..=MOST_WORDS] = head else {
            return Err(error!(Mismatch, "the other end is not this release of rushmem"));
        };
        let mut theirs = vec![0; count as usize];
        self.move_bytes(words, &mut theirs).map(|()| theirs)
    }

    /// Both ways at once, since both ends may have more to send than a socket holds.
    fn move_bytes(&self, ours: &[u64], theirs: &mut [u64]) -> Result<()> {
        let (mut unsent, mut room): (&[u8], &mut [u8]) = (bytemuck::cast_slice(ours), bytemuck::cast_slice_mut(theirs));
        let moved = |result| match result {
            Ok(0) | Err(Errno::PIPE | Errno::CONNRESET) => {
                Err(error!(State, "the other end has closed the connection"))
            }
            Err(Errno::AGAIN | Errno::INTR) => Ok(0),
            result => result.cannot("talk to the other process"),
        };
        loop {
            let mut events = PollFlags::empty();
            if !unsent.is_empty() {
                unsent = &unsent[moved(net::send(&self.0, unsent, SendFlags::DONTWAIT | SendFlags::NOSIGNAL))?..];
                events.set(PollFlags::OUT, !unsent.is_empty());
            }
            if !room.is_empty() {
                let count = moved(net::recv(&self.0, &mut *room, RecvFlags::DONTWAIT).map(|(count, _)| count))?;
                room = &mut room[count..];
                events.set(PollFlags::IN, !room.is_empty());
            }
            if events.is_empty() {
                return Ok(());
            }
            wait(self.0.as_fd(), events, || Ok(()))?;
        }
    }
}
