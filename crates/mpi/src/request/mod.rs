//! Requests: what their handles stand for, and what a program can do with one.
//!
//! A plain send or receive has no object here. Its handle holds the engine's number for the transfer, or says that it
//! was over as soon as it started.

mod general;
pub mod many;
mod object;
pub mod partitioned;

pub use general::{complete_general, set_fortran, start_general};
pub use object::{Activity, persistent, start};

use crate::abi::{ANY_TAG, Handle, HandlePlace, PROC_NULL, REQUEST_NULL, Status, StatusPlace};
use crate::comm::Comm;
use crate::engine::message::{self, Delivery, Post};
use crate::table::Kind;
use crate::{Result, environment};
use object::{OBJECTS, Object};
use std::ffi::c_int;
use std::sync::Arc;

/// How many numbers a handle has room for.
const NUMBERS: u32 = 1 << 26;
const SENT: Handle = Kind::Transfer.handle(NUMBERS - 1);
const FROM_NOBODY: Handle = Kind::Transfer.handle(NUMBERS - 2);

/// The status of a receive from `MPI_PROC_NULL`.
pub fn from_nobody() -> Status {
    Status { source: PROC_NULL.get(), tag: ANY_TAG.get(), bytes: 0, is_cancelled: false }
}

/// Stores how a transfer ended, and fails if its message did not fit.
#[inline(always)]
pub fn report(delivery: Delivery, status: StatusPlace) -> Result<()> {
    status.set(status_of(delivery));
    delivery.whole()?;
    Ok(())
}

#[inline(always)]
pub fn status_of(Delivery { source, tag, len, room, is_cancelled }: Delivery) -> Status {
    match is_cancelled {
        true => Status { is_cancelled, ..Status::empty() },
        false => Status { source: source as c_int, tag: tag as c_int, bytes: len.min(room), is_cancelled },
    }
}

/// Gives the program a request for something that has started on the communicator `owner`.
#[inline(always)]
pub fn publish(activity: Activity, owner: Handle, place: HandlePlace) -> Result<()> {
    place.set(match activity {
        Activity::Sent => SENT,
        Activity::FromNobody => FROM_NOBODY,
        Activity::Transfer(transfer) if transfer.0 < NUMBERS - 2 => {
            Post::current().set_note(transfer, owner.0);
            Kind::Transfer.handle(transfer.0)
        }
        activity => object::once(activity, owner)?,
    });
    Ok(())
}

/// Runs `work` in the background, and gives the program a request for it.
pub fn spawn(comm: &Comm, work: impl Future<Output = Result<()>> + 'static, place: HandlePlace) -> Result<()> {
    publish(Activity::spawn(async { work.await.map(|()| Status::empty()) }), comm.handle, place)
}

/// What a handle stands for.
#[derive(Clone, Copy)]
enum Request {
    Null,
    Sent,
    FromNobody,
    Transfer(message::Request, Handle),
    Object(&'static Arc<Object>),
}

impl Request {
    #[inline(always)]
    fn get(handle: Handle, name: &str) -> Result<Self> {
        let number = handle.0.wrapping_sub(Kind::Transfer.handle(0).0);
        let found = match handle {
            SENT => Some(Self::Sent),
            FROM_NOBODY => Some(Self::FromNobody),
            _ if number < NUMBERS => Post::started()
                .and_then(|post| post.note(message::Request(number)))
                .map(|owner| Self::Transfer(message::Request(number), Handle(owner))),
            _ if REQUEST_NULL.is(handle) => Some(Self::Null),
            _ => OBJECTS.find(handle).map(Self::Object),
        };
        found.ok_or_else(|| environment::running().err().unwrap_or_else(|| Kind::Request.invalid(handle, name)))
    }

    /// `None` if it is null or inactive. Makes no progress.
    #[inline(always)]
    fn is_over(self) -> Option<bool> {
        match self {
            Self::Null => None,
            Self::Sent | Self::FromNobody => Some(true),
            Self::Transfer(transfer, _) => Some(Post::current().peek(transfer).is_some()),
            Self::Object(object) => object.is_over(),
        }
    }

    /// Waits until it is over, and stores its status. With a `place` it is then freed, or made inactive.
    #[inline(always)]
    fn conclude(self, place: Option<HandlePlace>, status: StatusPlace) -> Result<()> {
        let result = match self {
            Self::Null => {
                set_empty(status);
                return Ok(());
            }
            Self::Object(object) => return object.conclude(place, status),
            Self::Sent => Activity::Sent.conclude(true, status),
            Self::FromNobody => Activity::FromNobody.conclude(true, status),
            Self::Transfer(transfer, owner) => {
                Activity::Transfer(transfer).conclude(place.is_some(), status).map_err(|error| error.on(owner))
            }
        };
        place.inspect(|place| place.set(REQUEST_NULL.get()));
        result
    }
}

fn set_empty(status: StatusPlace) {
    status.set(Status::empty());
    status.set_error(0);
}

/// Asks `poll`, and if need be again after a step of progress.
#[inline(always)]
fn attempt<T>(mut poll: impl FnMut() -> Option<T>) -> Option<T> {
    match Post::started() {
        Some(post) => post.test(poll),
        None => poll(),
    }
}

#[inline(always)]
pub fn wait(place: HandlePlace, status: StatusPlace) -> Result<()> {
    Request::get(place.get(), "request")?.conclude(Some(place), status)
}

/// `MPI_Test`, or without a `place`, `MPI_Request_get_status`.
#[inline(always)]
pub fn test(
    handle: Handle,
    place: Option<HandlePlace>,
    flag: crate::abi::Place<c_int>,
    status: StatusPlace,
) -> Result<()> {
    let request = Request::get(handle, "request")?;
    // Programs test a null request to make progress.
    let is_over = attempt(|| request.is_over().filter(|&is_over| is_over)).is_some() || request.is_over().is_none();
    flag.set(is_over.into());
    if is_over { request.conclude(place, status) } else { Ok(()) }
}

/// Makes no progress. What is not an active request counts as complete.
pub fn is_complete(handle: Handle) -> bool {
    Request::get(handle, "request").ok().and_then(Request::is_over) != Some(false)
}

pub fn cancel(handle: Handle) -> Result<()> {
    match Request::get(handle, "request")? {
        Request::Null => Err(Kind::Request.invalid(handle, "request")),
        Request::Sent | Request::FromNobody => Ok(()),
        Request::Transfer(transfer, _) => {
            Post::current().cancel(transfer);
            Ok(())
        }
        Request::Object(object) => object.cancel(),
    }
}

pub fn free(place: HandlePlace) -> Result<()> {
    let result = match Request::get(place.get(), "request")? {
        Request::Null => return Err(Kind::Request.invalid(place.get(), "request")),
        Request::Sent | Request::FromNobody => Ok(()),
        Request::Transfer(transfer, _) => {
            Post::current().abandon(transfer);
            Ok(())
        }
        Request::Object(object) if object.partitioned().is_some() && object.is_over().is_some() => {
            return Err(
                error!(ERR_REQUEST, "request is partitioned, and cannot be freed while active").on(object.owner)
            );
        }
        Request::Object(object) => object.free(place.get()),
    };
    place.set(REQUEST_NULL.get());
    result
}

/// Changes part of a status.
pub fn amend(status: StatusPlace, change: impl FnOnce(&mut Status)) -> Result<()> {
    let mut fields = status.get()?;
    change(&mut fields);
    status.set(fields);
    Ok(())
}
