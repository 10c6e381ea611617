//! The four ways to make a window.

use super::epoch::Epochs;
use super::extras::{self, Extras};
use super::{WINDOWS, Window};
use crate::abi::{self, Constant, HandlePlace, Place, WIN_NULL};
use crate::comm::Comm;
use crate::engine::window::{Contribution, Source};
use crate::info::Info;
use crate::{Result, engine, memory};
use std::ffi::c_int;
use std::sync::Arc;

fn length(size: i64) -> Result<usize> {
    size.try_into().map_err(|_| error!(ERR_SIZE, "size is negative: {size}"))
}

/// The length of the program's `size` bytes at `base`.
pub(super) fn given(base: *mut u8, size: i64) -> Result<usize> {
    match length(size)? {
        1.. if base.is_null() => Err(error!(ERR_BASE, "base is a null pointer, and size is {size}")),
        len if base.addr().checked_add(len).is_none() => Err(error!(ERR_SIZE, "size is too large: {size}")),
        len => Ok(len),
    }
}

fn contribution(source: Source, len: usize, unit: i64) -> Result<Contribution> {
    match unit {
        1.. => Ok(Contribution { source, len, unit }),
        _ => Err(error!(ERR_DISP, "disp_unit is {unit}, and must be positive")),
    }
}

/// Returns the address of this rank's part. A rank whose arguments are wrong still meets the others, and all fail.
unsafe fn make(
    flavor: Constant<c_int>,
    part: Result<Contribution>,
    info: Option<&Arc<Info>>,
    comm: &Comm,
    place: HandlePlace,
) -> Result<usize> {
    place.set(WIN_NULL.get());
    let circle = &comm.intra()?.circle;
    let ready = part.and_then(|part| Ok((part, WINDOWS.reserve()?)));
    let part = ready.as_ref().map(|&(part, _)| part).map_err(|error| engine::error!(Argument, "{error}"));
    // SAFETY: the program vouches for its memory.
    let core = unsafe { engine::window::Window::create(circle, part) };
    let ((_, vacancy), core) = (ready?, core?);
    let own = core.part(core.me());
    let window = Window {
        epochs: Epochs::new(core.size()),
        core,
        handle: vacancy.handle,
        errhandler: Default::default(),
        attributes: Default::default(),
        peers: circle.peers().clone(),
        extras: Extras::new(flavor.get(), own),
    };
    window.set_hints(info);
    place.set(vacancy.fill(window));
    Ok(own.address.unwrap_or(0))
}

/// `MPI_Win_create`.
pub unsafe fn over(
    base: *mut u8,
    size: i64,
    unit: i64,
    info: Option<&Arc<Info>>,
    comm: &Comm,
    place: HandlePlace,
) -> Result<()> {
    let part = given(base, size).and_then(|len| contribution(Source::Given(base.addr()), len, unit));
    // SAFETY: the program vouches for its memory.
    unsafe { make(abi::WIN_FLAVOR_CREATE, part, info, comm, place) }.map(drop)
}

/// `MPI_Win_allocate`, or `MPI_Win_allocate_shared`.
pub unsafe fn allocate(
    is_shared: bool,
    size: i64,
    unit: i64,
    info: Option<&Arc<Info>>,
    comm: &Comm,
    baseptr: *mut u8,
    place: HandlePlace,
) -> Result<()> {
    // SAFETY: the program vouches for the place.
    let base = unsafe { Place::behind(baseptr, "baseptr") };
    let source = if is_shared && !extras::allows_gaps(info) { Source::Joint } else { Source::Fresh };
    let part = base.clone().and_then(|_| contribution(source(memory::alignment(info)?), length(size)?, unit));
    let flavor = if is_shared { abi::WIN_FLAVOR_SHARED } else { abi::WIN_FLAVOR_ALLOCATE };
    // SAFETY: the memory is the window's own.
    let address = unsafe { make(flavor, part, info, comm, place) }?;
    base.map(|base| base.set(address))
}

/// `MPI_Win_create_dynamic`.
pub fn dynamic(info: Option<&Arc<Info>>, comm: &Comm, place: HandlePlace) -> Result<()> {
    // SAFETY: it has no memory yet.
    unsafe { make(abi::WIN_FLAVOR_DYNAMIC, contribution(Source::Later, 0, 1), info, comm, place) }.map(drop)
}
