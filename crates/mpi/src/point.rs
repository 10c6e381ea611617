//! Point-to-point messages.

use crate::abi::{self, ANY_SOURCE, ANY_TAG, Form, Handle, HandlePlace, PROC_NULL, Place, StatusPlace};
use crate::comm::Comm;
use crate::engine::collective::Schedule;
use crate::engine::copy::Flow;
use crate::engine::datatype::Buffer;
use crate::engine::message::{Claim, Mode, Post};
use crate::request::{self, Activity};
use crate::table::{Kind, Table};
use crate::{Error, Result, buffered, datatype};
use std::ffi::c_int;
use std::sync::Arc;

/// Messages that a matched probe has set aside, each with its communicator.
static CLAIMED: Table<(Claim, Handle)> = Table::new(Kind::Message);

#[cold]
#[inline(never)]
pub fn bad_rank(class: abi::Constant<c_int>, name: &str, rank: c_int, comm: &Comm) -> Error {
    let group = if comm.local.is_some() { "the remote group" } else { "the communicator" };
    Error::new(class, format_args!("{name} is {rank}, but {group} has the ranks 0 to {}", comm.circle.size() - 1))
}

#[cold]
#[inline(never)]
fn bad_tag(tag: c_int) -> Error {
    error!(ERR_TAG, "the tag is negative: {tag}")
}

#[cold]
#[inline(never)]
fn bad_length(len: usize, grain: usize) -> Error {
    error!(ERR_TYPE, "the message has {len} bytes, but datatype is made of elements of {grain}")
}

/// The member that `rank` names, or `None` for `MPI_PROC_NULL`.
#[inline(always)]
pub fn member(rank: c_int, name: &str, comm: &Comm) -> Result<Option<usize>> {
    match rank as usize {
        member if member < comm.circle.size() => Ok(Some(member)),
        _ if PROC_NULL.is(rank) => Ok(None),
        _ => Err(bad_rank(abi::ERR_RANK, name, rank, comm)),
    }
}

/// The ways to send. A ready send is a standard one.
#[derive(Clone, Copy, PartialEq)]
pub enum Sending {
    Standard,
    Synchronous,
    Buffered,
}

/// The checked arguments of a send.
pub struct Send {
    pub buffer: Buffer,
    dest: Option<usize>,
    tag: u32,
}

impl Send {
    #[inline(always)]
    pub fn new(buf: *const u8, count: i64, datatype: Handle, dest: c_int, tag: c_int, comm: &Comm) -> Result<Self> {
        let (dest, tag) = (member(dest, "dest", comm)?, tag.try_into().map_err(|_| bad_tag(tag))?);
        Ok(Self { buffer: datatype::of_message(datatype, count)?.buffer(buf, count, "the send buffer")?, dest, tag })
    }

    /// The same send from a copy of the data, which lasts as long as `copies`.
    pub unsafe fn of_copy(&self, copies: &mut Schedule) -> Self {
        let buffer = copies.temporary(if self.dest.is_some() { self.buffer.len } else { 0 });
        // SAFETY: the program vouches for its buffer, and the copy is no longer.
        unsafe { self.buffer.read(0, buffer.start, buffer.len, Flow::Local) };
        Self { buffer, ..*self }
    }

    #[inline(always)]
    pub unsafe fn start(&self, comm: &Comm, how: Sending, is_attended: bool) -> Result<Activity> {
        let Some(dest) = self.dest else { return Ok(Activity::Sent) };
        let mode = Mode { is_synchronous: how == Sending::Synchronous, is_attended };
        // SAFETY: the program vouches for its buffer.
        unsafe {
            if how == Sending::Buffered {
                return buffered::send(self, comm).map(|()| Activity::Sent);
            }
            Ok(comm.circle.start_send(dest, self.tag, &self.buffer, mode).map_or(Activity::Sent, Activity::Transfer))
        }
    }

    #[inline(always)]
    pub unsafe fn perform(self, comm: &Arc<Comm>, how: Sending, form: Form) -> Result<()> {
        // SAFETY: the program vouches for its buffer.
        unsafe {
            match form {
                Form::Blocking => self.start(comm, how, true)?.conclude(true, StatusPlace::IGNORED),
                Form::Immediate(place) => request::publish(self.start(comm, how, false)?, comm.handle, place),
                Form::Persistent(place) => {
                    let kept = comm.clone();
                    request::persistent(comm.handle, move || self.start(&kept, how, false), place)
                }
            }
        }
    }
}

/// Which messages a receive or probe takes.
#[derive(Clone, Copy)]
pub struct Pattern {
    source: Option<usize>,
    tag: Option<u32>,
}

impl Pattern {
    /// `None` for `MPI_PROC_NULL`.
    #[inline(always)]
    fn new(source: c_int, tag: c_int, comm: &Comm) -> Result<Option<Self>> {
        let tag = match tag.try_into() {
            Ok(tag) => Some(tag),
            Err(_) if ANY_TAG.is(tag) => None,
            Err(_) => return Err(bad_tag(tag)),
        };
        if source < 0 && ANY_SOURCE.is(source) {
            return Ok(Some(Self { source: None, tag }));
        }
        Ok(member(source, "source", comm)?.map(|source| Self { source: Some(source), tag }))
    }
}

/// The checked arguments of a receive.
#[derive(Clone)]
pub struct Receive {
    buffer: Buffer,
    pattern: Option<Pattern>,
    /// A message's length must be a multiple of this. As in MPICH, only a buffer with gaps is that strict.
    grain: usize,
}

impl Receive {
    #[inline(always)]
    pub fn new(buf: *mut u8, count: i64, datatype: Handle, source: c_int, tag: c_int, comm: &Comm) -> Result<Self> {
        let pattern = Pattern::new(source, tag, comm)?;
        let datatype = datatype::of_message(datatype, count)?;
        let buffer = datatype.buffer(buf, count, "the receive buffer")?;
        Ok(Self { grain: if buffer.layout.is_some() { datatype.grain() } else { 1 }, buffer, pattern })
    }

    #[inline(always)]
    pub unsafe fn start(self, comm: &Comm) -> Activity {
        let Some(Pattern { source, tag }) = self.pattern else { return Activity::FromNobody };
        // SAFETY: the program vouches for its buffer.
        Activity::Transfer(unsafe { comm.circle.start_receive(source, tag, self.buffer) })
    }

    #[inline(always)]
    pub unsafe fn perform(self, comm: &Comm, status: StatusPlace) -> Result<()> {
        let Some(Pattern { source, tag }) = self.pattern else { return Activity::FromNobody.conclude(true, status) };
        // SAFETY: the program vouches for its buffer.
        let delivery = unsafe { comm.circle.receive(source, tag, self.buffer) };
        request::report(delivery, status)?;
        if delivery.len & (self.grain - 1) == 0 { Ok(()) } else { Err(bad_length(delivery.len, self.grain)) }
    }

    pub unsafe fn persist(self, comm: &Arc<Comm>, place: HandlePlace) -> Result<()> {
        let kept = comm.clone();
        // SAFETY: the program vouches for its buffer.
        request::persistent(comm.handle, move || Ok(unsafe { self.clone().start(&kept) }), place)
    }
}

/// `MPI_Sendrecv`. If it `replaces`, the two have one buffer.
#[inline(always)]
pub unsafe fn exchange(send: Send, receive: Receive, replaces: bool, comm: &Comm, status: StatusPlace) -> Result<()> {
    let mut copies = None;
    // SAFETY: the program vouches for its buffers, and the copy outlives the send.
    unsafe {
        let send = if replaces { send.of_copy(copies.insert(Box::<Schedule>::default()).as_mut()) } else { send };
        let sending = send.start(comm, Sending::Standard, true)?;
        let received = receive.perform(comm, status);
        sending.conclude(true, StatusPlace::IGNORED).and(received)
    }
}

/// `MPI_Isendrecv`.
pub unsafe fn start_exchange(
    send: Send,
    receive: Receive,
    replaces: bool,
    comm: &Comm,
    place: HandlePlace,
) -> Result<()> {
    let mut copies = Schedule::default();
    // SAFETY: the program vouches for its buffers, and the copy outlives the send.
    let (sending, receiving) = unsafe {
        let send = if replaces { send.of_copy(&mut copies) } else { send };
        (send.start(comm, Sending::Standard, false)?, receive.start(comm))
    };
    request::publish(Activity::Exchange(Arc::new((sending, receiving, copies))), comm.handle, place)
}

/// All four probes. It waits unless there is a `flag`, and sets the message aside if there is a `message`.
pub fn probe(
    (source, tag): (c_int, c_int),
    comm: &Comm,
    flag: Option<Place<c_int>>,
    message: Option<HandlePlace>,
    status: StatusPlace,
) -> Result<()> {
    let Some(Pattern { source, tag }) = Pattern::new(source, tag, comm)? else {
        flag.inspect(|flag| flag.set(1));
        message.inspect(|message| message.set(abi::MESSAGE_NO_PROC.get()));
        status.set(request::from_nobody());
        return Ok(());
    };
    let (post, pattern) = (comm.circle.post(), comm.circle.pattern(source, tag));
    let look = || match message {
        Some(_) => post.claim(pattern).map(|(claim, delivery)| (Some(claim), delivery)),
        None => post.probe(pattern).map(|delivery| (None, delivery)),
    };
    // A probe that always finds the same old message still has to move the others.
    let found = if flag.is_some() { post.test(|| None).or_else(look) } else { Some(post.wait_for(look)) };
    flag.inspect(|flag| flag.set(found.is_some().into()));
    found.inspect(|&(_, delivery)| status.set(request::status_of(delivery)));
    if let Some(message) = message {
        let claim = found.and_then(|(claim, _)| claim);
        message.set(claim.map_or(Ok(abi::MESSAGE_NULL.get()), |claim| CLAIMED.insert((claim, comm.handle)))?);
    }
    Ok(())
}

/// Starts to receive a message that has been set aside. Gives `finish` that, and the message's communicator.
pub unsafe fn receive_claimed(
    (buf, count, datatype): (*mut u8, i64, Handle),
    message: HandlePlace,
    finish: impl FnOnce(Activity, Handle) -> Result<()>,
) -> Result<()> {
    let handle = message.get();
    let claimed = (!abi::MESSAGE_NO_PROC.is(handle)).then(|| CLAIMED.get(handle, "message")).transpose()?;
    let (claim, owner) = claimed.map_or((None, Handle::NONE), |claimed| (Some(claimed.0), claimed.1));
    let receive = || {
        let buffer = datatype::of_message(datatype, count)?.buffer(buf, count, "buf")?;
        CLAIMED.remove(handle);
        message.set(abi::MESSAGE_NULL.get());
        // SAFETY: the program vouches for its buffer.
        let transfer = claim.map(|claim| unsafe { Post::current().receive_claimed(claim, buffer) });
        finish(transfer.map_or(Activity::FromNobody, Activity::Transfer), owner)
    };
    receive().map_err(|error| error.on(owner))
}
