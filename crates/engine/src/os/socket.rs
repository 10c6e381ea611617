//! Talking to other processes of the same user, through sockets with no file. See unix(7).

use super::descriptor::clear_of_streams;
use super::unforked::Unforked;
use rustix::event::{PollFd, PollFlags, poll};
use rustix::io::{fcntl_dupfd_cloexec, retry_on_intr};
use rustix::net::{self, RecvAncillaryBuffer, RecvAncillaryMessage, RecvFlags};
use rustix::net::{SendAncillaryBuffer, SendAncillaryMessage, SendFlags, SocketFlags};
use std::io::{self, IoSlice, IoSliceMut};
use std::mem::MaybeUninit;
use std::os::fd::{AsFd, BorrowedFd, OwnedFd};
use std::os::linux::net::SocketAddrExt;
use std::os::unix::net::{SocketAddr, UnixListener, UnixStream};

/// A number that nothing else on the machine has, to name a socket by. Never zero.
pub fn unique_number() -> io::Result<u64> {
    let mut random = [0; 8];
    retry_on_intr(|| rustix::rand::getrandom(&mut random, rustix::rand::GetRandomFlags::empty()))?;
    Ok(u64::from_ne_bytes(random).max(1))
}

/// A listening socket that admits only its owner's processes.
pub struct Listener(Unforked);

impl Listener {
    pub fn bind(name: &str) -> io::Result<Self> {
        Unforked::new(UnixListener::bind_addr(&SocketAddr::from_abstract_name(name)?)?).map(Self)
    }

    /// Waits for a caller. `None` if that is refused.
    pub fn accept(&self) -> io::Result<Option<UnixStream>> {
        let caller = retry_on_intr(|| net::accept_with(self, SocketFlags::CLOEXEC))?;
        Ok(check_owner(clear_of_streams(caller)?.into()).ok())
    }

    /// Answers callers until [`Listener::close`].
    pub fn serve(&self, answer: impl Fn(&UnixStream) -> io::Result<()>) {
        // Waiting in `accept` would hold the lowest free number, which may be that of a standard stream. The spare
        // descriptor keeps room for the caller instead.
        let wait = || {
            let _spare = fcntl_dupfd_cloexec(self, 3).map(Unforked::new);
            retry_on_intr(|| poll(&mut [PollFd::new(self, PollFlags::IN)], None)).map_err(io::Error::from)
        };
        while let Ok(caller) = wait().and_then(|_| self.accept()) {
            // A caller that has died just gets nothing.
            let _ = caller.as_ref().map(&answer);
        }
        // If accepting failed, callers must get an error and not wait for ever.
        self.close();
    }

    pub fn close(&self) {
        // Fails only if it is already shut.
        let _ = net::shutdown(&self.0, net::Shutdown::Both);
    }
}

impl AsFd for Listener {
    fn as_fd(&self) -> BorrowedFd<'_> {
        self.0.as_fd()
    }
}

fn check_owner(other: UnixStream) -> io::Result<UnixStream> {
    if super::process::peer_user(&other)? == rustix::process::geteuid().as_raw() {
        Ok(other)
    } else {
        Err(io::Error::new(io::ErrorKind::PermissionDenied, "it belongs to another user"))
    }
}

/// Connects to the [`Listener`] called `name`.
pub fn call(name: &[u8]) -> io::Result<UnixStream> {
    let stream = UnixStream::connect_addr(&SocketAddr::from_abstract_name(name)?)?;
    check_owner(clear_of_streams(stream.into())?.into())
}

/// Answers [`fetch`].
pub fn hand_over(caller: &UnixStream, descriptors: [BorrowedFd; 2]) -> io::Result<()> {
    let mut space = [MaybeUninit::uninit(); rustix::cmsg_space!(ScmRights(2))];
    let mut control = SendAncillaryBuffer::new(&mut space);
    control.push(SendAncillaryMessage::ScmRights(&descriptors));
    net::sendmsg(caller, &[IoSlice::new(&[0])], &mut control, SendFlags::NOSIGNAL)?;
    Ok(())
}

/// Gets two descriptors from the [`Listener`] called `name`.
pub fn fetch(name: &[u8]) -> io::Result<[OwnedFd; 2]> {
    let giver = call(name)?;
    let mut space = [MaybeUninit::uninit(); rustix::cmsg_space!(ScmRights(2))];
    let mut control = RecvAncillaryBuffer::new(&mut space);
    retry_on_intr(|| net::recvmsg(&giver, &mut [IoSliceMut::new(&mut [0])], &mut control, RecvFlags::CMSG_CLOEXEC))?;
    let received: Vec<_> = match control.drain().next() {
        Some(RecvAncillaryMessage::ScmRights(descriptors)) => descriptors.collect(),
        _ => Vec::new(),
    };
    received.try_into().map_err(|_| io::Error::other("no descriptors came, for which `ulimit -n` may be too low"))
}
