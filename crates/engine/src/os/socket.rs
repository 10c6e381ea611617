//! Handing descriptors to another process of the same user, through a socket with no file. See unix(7).

use rustix::net::{self, RecvAncillaryBuffer, RecvAncillaryMessage, RecvFlags};
use rustix::net::{SendAncillaryBuffer, SendAncillaryMessage, SendFlags};
use std::io::{self, IoSlice, IoSliceMut};
use std::mem::MaybeUninit;
use std::os::fd::{BorrowedFd, OwnedFd};
use std::os::linux::net::SocketAddrExt;
use std::os::unix::net::{SocketAddr, UnixListener, UnixStream};

/// A listening socket that gives two descriptors to each caller that its owner runs.
pub struct Dispenser {
    pub name: String,
    listener: UnixListener,
}

impl Dispenser {
    pub fn new() -> io::Result<Self> {
        let mut random = [0; 8];
        rustix::rand::getrandom(&mut random, rustix::rand::GetRandomFlags::empty())?;
        let name = format!("rushmem-{:016x}", u64::from_ne_bytes(random));
        Ok(Self { listener: UnixListener::bind_addr(&SocketAddr::from_abstract_name(&name)?)?, name })
    }

    /// Serves until [`Dispenser::close`].
    pub fn serve(&self, descriptors: [BorrowedFd; 2]) {
        for caller in self.listener.incoming().map_while(Result::ok) {
            // A caller that is refused, or has died, just gets nothing.
            let _ = check_owner(&caller).and_then(|()| send(&caller, &descriptors));
        }
        // If accepting failed, callers must get an error and not wait for ever.
        self.close();
    }

    pub fn close(&self) {
        // Fails only if it is already shut.
        let _ = net::shutdown(&self.listener, net::Shutdown::Both);
    }
}

fn check_owner(other: &UnixStream) -> io::Result<()> {
    if super::process::peer_user(other)? == rustix::process::geteuid().as_raw() {
        Ok(())
    } else {
        Err(io::Error::new(io::ErrorKind::PermissionDenied, "it belongs to another user"))
    }
}

fn send(caller: &UnixStream, descriptors: &[BorrowedFd; 2]) -> io::Result<()> {
    let mut space = [MaybeUninit::uninit(); rustix::cmsg_space!(ScmRights(2))];
    let mut control = SendAncillaryBuffer::new(&mut space);
    control.push(SendAncillaryMessage::ScmRights(descriptors));
    net::sendmsg(caller, &[IoSlice::new(&[0])], &mut control, SendFlags::NOSIGNAL)?;
    Ok(())
}

/// Gets the descriptors of the [`Dispenser`] called `name`.
pub fn fetch(name: &[u8]) -> io::Result<[OwnedFd; 2]> {
    let dispenser = UnixStream::connect_addr(&SocketAddr::from_abstract_name(name)?)?;
    check_owner(&dispenser)?;
    let mut space = [MaybeUninit::uninit(); rustix::cmsg_space!(ScmRights(2))];
    let mut control = RecvAncillaryBuffer::new(&mut space);
    rustix::io::retry_on_intr(|| {
        net::recvmsg(&dispenser, &mut [IoSliceMut::new(&mut [0])], &mut control, RecvFlags::CMSG_CLOEXEC)
    })?;
    let received: Vec<_> = match control.drain().next() {
        Some(RecvAncillaryMessage::ScmRights(descriptors)) => descriptors.collect(),
        _ => Vec::new(),
    };
    received.try_into().map_err(|_| io::Error::other("it sent no descriptors"))
}
