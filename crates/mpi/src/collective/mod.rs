//! Collectives, in their blocking, non-blocking and persistent forms. The engine has the algorithms.

pub mod blocks;
pub mod movement;
pub mod reduction;

use crate::abi::{self, Form, PROC_NULL, ROOT, Status};
use crate::comm::Comm;
use crate::engine::collective::{Plan, Schedule};
use crate::engine::datatype::Buffer;
use crate::request::{self, Activity};
use crate::{Result, point};
use std::ffi::c_int;
use std::sync::Arc;

/// This rank's part in a collective that has a root.
#[derive(Clone, Copy)]
enum Role {
    Root,
    /// With the root's number.
    Leaf(usize),
    /// In the root's group of an intercommunicator, but not the root.
    Bystander,
}

impl Role {
    #[inline(always)]
    fn of(root: c_int, comm: &Comm) -> Result<Self> {
        match root as usize {
            root if Some(root) == comm.circle.own() => Ok(Self::Root),
            root if root < comm.circle.size() => Ok(Self::Leaf(root)),
            _ if comm.local.is_some() && ROOT.is(root) => Ok(Self::Root),
            _ if comm.local.is_some() && PROC_NULL.is(root) => Ok(Self::Bystander),
            _ => Err(point::bad_rank(abi::ERR_ROOT, "root", root, comm)),
        }
    }
}

fn nothing() -> Buffer {
    Buffer::dense(std::ptr::null_mut(), 0)
}

#[inline(always)]
fn check_apart(from: &Buffer, to: &Buffer, is_in_place: bool) -> Result<()> {
    // Two datatypes can pick different bytes from one address.
    let coincide = from.start == to.start && (from.is_same_as(to) || from.layout.is_none() && to.layout.is_none());
    if !is_in_place && coincide && to.len > 0 && !from.start.is_null() {
        return Err(error!(ERR_BUFFER, "sendbuf and recvbuf are the same; use MPI_IN_PLACE"));
    }
    Ok(())
}

/// Whether the engine's blocking collectives apply.
#[inline(always)]
fn is_plain(comm: &Comm, form: Form) -> bool {
    matches!(form, Form::Blocking) && comm.local.is_none()
}

/// Plans a collective, and runs it as `form` says. Every rank gets here, even with nothing to do.
#[inline(never)]
unsafe fn launch(comm: &Comm, form: Form, collective: &dyn Fn(&mut Plan)) -> Result<()> {
    let planned = |is_kept| {
        let mut schedule = Schedule::default();
        collective(&mut comm.circle.plan(&mut schedule, is_kept));
        Arc::new(schedule)
    };
    let start = |schedule: Arc<Schedule>| {
        // SAFETY: the program vouches for its buffers, and a request is started only when it is inactive.
        Activity::spawn(async move { Ok(unsafe { schedule.run() }.await.map(|()| Status::empty())?) })
    };
    match form {
        // SAFETY: the program vouches for its buffers.
        Form::Blocking => Ok(unsafe { comm.circle.perform(collective) }?),
        Form::Immediate(place) => request::publish(start(planned(false)), comm.handle, place),
        Form::Persistent(place) => {
            let schedule = planned(true);
            request::persistent(comm.handle, move || Ok(start(schedule.clone())), place)
        }
    }
}
