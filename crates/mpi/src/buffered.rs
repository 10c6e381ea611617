//! Buffered sends. An attached buffer sets how much may be under way; the copies themselves are on the heap, where
//! they cannot be short of room through fragmentation.

use crate::abi::{BUFFER_AUTOMATIC, Handle, HandlePlace, IntegerPlace, Place, Status};
use crate::comm::Comm;
use crate::engine::collective::Schedule;
use crate::engine::message::{self, Post};
use crate::point::{Send, Sending};
use crate::request::{self, Activity};
use crate::{Result, environment, lock};
use std::collections::VecDeque;
use std::sync::atomic::{AtomicUsize, Ordering::Relaxed};
use std::sync::{Arc, Mutex};

/// That of the process, which serves communicators that have none of their own.
pub static COMMON: Attachment = Attachment(Mutex::new(None));

/// A place for a buffer.
#[derive(Default)]
pub struct Attachment(Mutex<Option<Attached>>);

struct Attached {
    address: usize,
    /// `None` for `MPI_BUFFER_AUTOMATIC`.
    size: Option<usize>,
    used: Arc<AtomicUsize>,
    /// The sends that may be under way, oldest first.
    sends: VecDeque<Activity>,
}

impl Attachment {
    pub fn attach(&self, buffer: *mut u8, size: i64) -> Result<()> {
        environment::running()?;
        let size = match usize::try_from(size) {
            _ if BUFFER_AUTOMATIC.is_at(buffer) => None,
            Ok(1..) if buffer.is_null() => return Err(error!(ERR_BUFFER, "buffer is a null pointer")),
            Ok(size) => Some(size),
            Err(_) => return Err(error!(ERR_ARG, "size is negative: {size}")),
        };
        let mut attached = lock(&self.0);
        if attached.is_some() {
            return Err(error!(ERR_BUFFER, "a buffer is attached already"));
        }
        *attached = Some(Attached { address: buffer as usize, size, used: Arc::default(), sends: VecDeque::new() });
        Ok(())
    }

    /// Waits for its sends. With no buffer attached, it gives a null address.
    pub unsafe fn detach(&self, address: *mut u8, size: IntegerPlace) -> Result<()> {
        // SAFETY: the program vouches for the place.
        let address = unsafe { Place::behind(address, "buffer_addr") }?;
        self.flush()?;
        let attached = lock(&self.0).take();
        address.set(attached.as_ref().map_or(0, |attached| attached.address));
        size.set(attached.and_then(|attached| attached.size).unwrap_or(0) as i64);
        Ok(())
    }

    /// Ends when the sends so far have.
    fn emptied(&self) -> Result<impl Future<Output = Result<Status>> + use<>> {
        environment::running()?;
        let mut sends = lock(&self.0).as_ref().map(|attached| attached.sends.clone()).unwrap_or_default();
        Ok(message::until(move || {
            forget_finished(&mut sends);
            sends.is_empty().then(|| Ok(Status::empty()))
        }))
    }

    pub fn flush(&self) -> Result<()> {
        self.emptied().and_then(|emptied| Post::current().run(emptied)).map(drop)
    }

    pub fn start_flush(&self, owner: Handle, place: HandlePlace) -> Result<()> {
        request::publish(Activity::spawn(self.emptied()?), owner, place)
    }

    /// Its size and what is used of that.
    fn account(&self) -> Option<(Option<usize>, Arc<AtomicUsize>)> {
        lock(&self.0).as_ref().map(|attached| (attached.size, attached.used.clone()))
    }
}

fn forget_finished(sends: &mut VecDeque<Activity>) {
    while sends.front().is_some_and(Activity::is_over) {
        sends.pop_front();
    }
}

#[inline(never)]
pub unsafe fn send(send: &Send, comm: &Comm) -> Result<()> {
    let (len, post) = (send.buffer.len, comm.circle.post());
    let found = [&comm.extras.buffer, &COMMON].into_iter().find_map(|place| Some((place, place.account()?)));
    let (attachment, (size, used)) = found.ok_or_else(|| error!(ERR_BUFFER, "no buffer is attached"))?;
    let size = size.unwrap_or(usize::MAX);
    while used.fetch_update(Relaxed, Relaxed, |used| (len <= size - used).then_some(used + len)).is_err() {
        if !post.progress() {
            let used = used.load(Relaxed);
            return Err(error!(
                ERR_BUFFER,
                "{len} bytes do not fit the attached buffer: it has {size}, with {used} in use"
            ));
        }
    }
    let mut copies = Schedule::default();
    // SAFETY: the program vouches for its buffer, and the copy outlives the send.
    let sending = unsafe { send.of_copy(&mut copies).start(comm, Sending::Standard, false) }?;
    let task = Activity::spawn(async move {
        let sent = sending.completion().await;
        drop(copies);
        used.fetch_sub(len, Relaxed);
        sent
    });
    if let Some(Attached { sends, .. }) = &mut *lock(&attachment.0) {
        sends.push_back(task);
        forget_finished(sends);
    }
    Ok(())
}
