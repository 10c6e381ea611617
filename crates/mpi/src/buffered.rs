//! Buffered sends. An attached buffer sets how much may be under way; the copies themselves are on the heap, where
//! they cannot be short of room through fragmentation.

use crate::abi::{BUFFER_AUTOMATIC, Handle, HandlePlace, IntegerPlace, Place, Status};
use crate::comm::Comm;
use crate::engine::collective::Schedule;
use crate::engine::message::{self, Post};
use crate::point::{Send, Sending};
use crate::request::{self, Activity};
use crate::{Result, environment, lock, session};
use std::collections::VecDeque;
use std::sync::{Arc, Mutex};

/// That of the process, which serves communicators that have none of their own.
pub static COMMON: Attachment = Attachment(Mutex::new(None));

/// A place for a buffer.
#[derive(Default)]
pub struct Attachment(Mutex<Option<Arc<Mutex<Attached>>>>);

/// A send that may be under way.
struct Pending {
    serial: u64,
    transfer: message::Request,
    len: usize,
    copy: Schedule,
}

#[derive(Default)]
struct Attached {
    address: usize,
    /// `None` for `MPI_BUFFER_AUTOMATIC`.
    size: Option<usize>,
    used: usize,
    serial: u64,
    /// Oldest first.
    sends: VecDeque<Pending>,
    /// What `used` was after the last look at all sends.
    used_after_sweep: usize,
}

impl Attached {
    fn sweep(&mut self) {
        self.sends.retain(|send| Post::current().take(send.transfer).inspect(|_| self.used -= send.len).is_none());
        self.used_after_sweep = self.used;
    }

    /// Returns whether the sends before `serial` are all over.
    fn has_sent(&mut self, serial: u64) -> bool {
        while let Some(send) = self.sends.front().filter(|send| Post::current().take(send.transfer).is_some()) {
            self.used -= send.len;
            self.sends.pop_front();
        }
        self.sends.front().is_none_or(|send| send.serial >= serial)
    }

    fn has_room(&mut self, len: usize) -> bool {
        let fits = |attached: &Self| attached.size.is_none_or(|size| len <= size - attached.used);
        self.has_sent(0);
        if !fits(self) || self.used > 2 * self.used_after_sweep {
            self.sweep();
        }
        fits(self)
    }
}

impl Drop for Attached {
    /// A communicator can be freed with sends under way.
    fn drop(&mut self) {
        self.sends.drain(..).for_each(|send| Activity::Transfer(send.transfer).abandon(send.copy));
    }
}

impl Attachment {
    pub fn attach(&self, buffer: *mut u8, size: i64) -> Result<()> {
        environment::running()?;
        let mut attached = Attached::default();
        attached.address = buffer as usize;
        attached.size = match usize::try_from(size) {
            _ if BUFFER_AUTOMATIC.is_at(buffer) => None,
            Ok(1..) if buffer.is_null() => return Err(error!(ERR_BUFFER, "buffer is a null pointer")),
            Ok(size) => Some(size),
            Err(_) => return Err(error!(ERR_ARG, "size is negative: {size}")),
        };
        match &mut *lock(&self.0) {
            Some(_) => return Err(error!(ERR_BUFFER, "a buffer is attached already")),
            place => *place = Some(Arc::new(attached.into())),
        }
        Ok(())
    }

    /// Waits for its sends. With no buffer attached, it gives a null address.
    pub unsafe fn detach(&self, address: *mut u8, size: IntegerPlace) -> Result<()> {
        // SAFETY: the program vouches for the place.
        let address = unsafe { Place::behind(address, "buffer_addr") }?;
        self.flush()?;
        let attached = lock(&self.0).take().unwrap_or_default();
        address.set(lock(&attached).address);
        size.set(lock(&attached).size.unwrap_or(0) as i64);
        Ok(())
    }

    /// Ends when the sends so far have.
    fn emptied(&self) -> Result<impl Future<Output = Result<Status>> + use<>> {
        environment::running()?;
        let attached = lock(&self.0).clone().unwrap_or_default();
        let serial = lock(&attached).serial;
        Ok(message::until(move || lock(&attached).has_sent(serial).then(|| Ok(Status::empty()))))
    }

    pub fn flush(&self) -> Result<()> {
        self.emptied().and_then(|emptied| Post::current().run(emptied)).map(drop)
    }

    pub fn start_flush(&self, owner: Handle, place: HandlePlace) -> Result<()> {
        request::publish(Activity::spawn(self.emptied()?), owner, place)
    }
}

/// The buffer that serves a communicator: its own, its session's or the process's.
fn serving(comm: &Comm) -> Option<Arc<Mutex<Attached>>> {
    let attached = |place: &Attachment| lock(&place.0).clone();
    attached(&comm.extras.buffer).or_else(|| match session::of(comm) {
        Some(session) => attached(&session.buffer).or_else(|| attached(&COMMON)),
        // A part of a process set does not show which session it came from.
        None => attached(&COMMON).or_else(|| session::all().iter().find_map(|session| attached(&session.buffer))),
    })
}

#[inline(never)]
pub unsafe fn send(send: &Send, comm: &Comm) -> Result<()> {
    let (shared, len) = (serving(comm).ok_or_else(|| error!(ERR_BUFFER, "no buffer is attached"))?, send.buffer.len);
    let (mut attached, mut has_moved) = (lock(&shared), true);
    while !attached.has_room(len) {
        if !has_moved {
            let (size, used) = (attached.size.unwrap_or(0), attached.used);
            return Err(error!(
                ERR_BUFFER,
                "{len} bytes do not fit the attached buffer: it has {size}, with {used} in use"
            ));
        }
        // Progress may resume a flush, which takes the lock.
        drop(attached);
        has_moved = comm.circle.post().progress();
        attached = lock(&shared);
    }
    let mut copy = Schedule::default();
    // SAFETY: the program vouches for its buffer, and the copy outlives the send.
    if let Activity::Transfer(transfer) = unsafe { send.of_copy(&mut copy).start(comm, Sending::Standard, false) }? {
        let serial = attached.serial;
        attached.sends.push_back(Pending { serial, transfer, len, copy });
        (attached.serial, attached.used) = (serial + 1, attached.used + len);
    }
    Ok(())
}
