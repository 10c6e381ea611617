//! Communicators between jobs: how they are connected and disconnected.

pub mod ports;
pub mod spawn;

use crate::abi::{COMM_NULL, COMM_WORLD, Constant, ERR_OTHER, ERR_ROOT, ERR_SPAWN, Handle, HandlePlace};
use crate::comm::{self, Circles, Comm, inter};
use crate::engine::meeting::{Line, Port};
use crate::engine::message::Post;
use crate::group::job;
use crate::{Error, Result, engine, environment, lock, point};
use std::ffi::c_int;
use std::os::fd::{AsFd, BorrowedFd};
use std::sync::Mutex;
use std::time::Duration;

/// The communicator with the ranks that spawned this job, until it is freed.
static PARENT: Mutex<Option<Handle>> = Mutex::new(None);

fn root_of(comm: &Comm, root: c_int) -> Result<usize> {
    let size = comm.intra()?.size();
    Some(root as usize).filter(|&root| root < size).ok_or_else(|| point::bad_rank(ERR_ROOT, "root", root, comm))
}

fn in_class(class: Constant<c_int>) -> impl Fn(engine::Error) -> Error {
    move |error| Error::new(class, format_args!("{error}"))
}

/// Collective over two groups. `reach` is run by `root`; it swaps the words that it is given with the other group's.
fn link<S: AsFd>(
    comm: &Comm,
    root: usize,
    class: Constant<c_int>,
    reach: impl FnOnce(&[u64]) -> Result<(Line<S>, Vec<u64>)>,
) -> Result<Circles> {
    comm.circle.post().tidy();
    inter::bridge(comm, root, class, |ours| {
        // The other members' jobs are open already, or this group could not have been made.
        job().open_door()?;
        reach(ours).map(|(line, theirs)| (theirs, move |words: &[u64]| line.swap(words).map_err(in_class(class))))
    })
}

/// The same, for the group that calls a port.
fn link_by_calling(
    comm: &Comm,
    root: usize,
    class: Constant<c_int>,
    port: impl FnOnce() -> Result<(u64, Duration)>,
) -> Result<Circles> {
    link(comm, root, class, |ours| {
        let (number, timeout) = port()?;
        Port::call(number, timeout)
            .and_then(|line| line.swap(ours).map(|theirs| (line, theirs)))
            .map_err(in_class(class))
    })
}

/// Collective, as MPI starts. Connects a spawned job to its parents.
pub fn meet_parent() -> Result<()> {
    let Some(port) = job().errand() else { return Ok(()) };
    let world = Comm::get(COMM_WORLD.get(), "the world")?;
    let circles = link_by_calling(world, 0, ERR_SPAWN, || Ok((port, Duration::MAX)))?;
    let parent = comm::adopt(circles, world.offspring(None))?;
    Comm::get(parent, "the parent")?.set_name(b"MPI_COMM_PARENT");
    *lock(&PARENT) = Some(parent);
    Ok(())
}

pub fn parent() -> Result<Handle> {
    environment::running().map(|()| lock(&PARENT).unwrap_or(COMM_NULL.get()))
}

/// Call when a communicator is freed.
#[inline]
pub fn forget(handle: Handle) {
    if job().errand().is_some() {
        lock(&PARENT).take_if(|parent| *parent == handle);
    }
}

/// `MPI_Comm_join`.
pub fn join(descriptor: c_int, place: HandlePlace) -> Result<()> {
    let alone = Comm::get(crate::abi::COMM_SELF.get(), "MPI_COMM_SELF")?;
    if descriptor < 0 {
        return Err(error!(ERR_ARG, "fd is {descriptor}, and must be a socket"));
    }
    // SAFETY: the program vouches for the descriptor.
    let line = Line(unsafe { BorrowedFd::borrow_raw(descriptor) });
    let mut has_answered = false;
    let linked = link(alone, 0, ERR_OTHER, |ours| {
        let theirs = line.swap(ours).map_err(|error| error!(ERR_ARG, "fd: {error}"))?;
        has_answered = true;
        Ok((line, theirs))
    });
    // The standard wants a null communicator, and no error, for a process that is out of reach.
    let circles = if has_answered { linked.ok() } else { Some(linked?) };
    comm::publish(circles, alone.offspring(None), place)
}

pub fn disconnect(place: HandlePlace) -> Result<()> {
    let comm = Comm::get(place.get(), "comm")?.clone();
    comm::free(place)?;
    let (post, context) = (Post::current(), comm.circle.context());
    post.see_out(context);
    comm.own().untie();
    comm.circle.part();
    // What was sent before the barrier has arrived, and may have met a receive that was freed.
    post.see_out(context);
    drop(comm);
    post.tidy();
    Ok(())
}
