//! Windows: memory that other ranks read and write.

pub mod create;
mod epoch;
mod extras;
pub mod transfer;

pub use extras::name;

use crate::abi::{self, Handle, HandlePlace, IntegerPlace, PROC_NULL, Place, WIN_NULL};
use crate::attribute::Attributes;
use crate::engine::{self, ErrorKind};
use crate::errhandler::{Choice, Errhandler};
use crate::group::Group;
use crate::table::{Kind, Table};
use crate::{Error, Result, environment};
use epoch::Epochs;
use extras::Extras;
use std::ffi::c_int;
use std::sync::Arc;

static WINDOWS: Table<Window> = Table::new(Kind::Window);

pub struct Window {
    core: engine::window::Window,
    epochs: Epochs,
    pub handle: Handle,
    pub errhandler: Choice,
    pub attributes: Attributes,
    peers: Arc<[u32]>,
    extras: Extras,
}

impl Window {
    #[inline(always)]
    pub fn get(handle: Handle, name: &str) -> Result<&'static Arc<Self>> {
        WINDOWS.get(handle, name)
    }

    pub fn group(&self) -> Group {
        Group(self.peers.clone())
    }

    /// The member in the argument called `name`. `None` for `MPI_PROC_NULL`.
    #[inline(always)]
    fn member(&self, rank: c_int, name: &str) -> Result<Option<usize>> {
        #[cold]
        #[inline(never)]
        fn outside(rank: c_int, name: &str, size: usize) -> Error {
            error!(ERR_RANK, "{name} is {rank}, and the window has {size} ranks")
        }
        match rank as usize {
            member if member < self.core.size() => Ok(Some(member)),
            _ if PROC_NULL.is(rank) => Ok(None),
            _ => Err(outside(rank, name, self.core.size())),
        }
    }

    fn dynamic(&self) -> Result<&engine::window::Window> {
        let core = self.core.is_dynamic().then_some(&self.core);
        core.ok_or_else(|| error!(ERR_RMA_FLAVOR, "win is not from MPI_Win_create_dynamic"))
    }

    pub unsafe fn attach(&self, base: *mut u8, size: i64) -> Result<()> {
        let (core, len) = (self.dynamic()?, create::given(base, size)?);
        // SAFETY: the program vouches for the memory.
        unsafe { core.attach(base.addr(), len) }.map_err(|error| classed(abi::ERR_RMA_ATTACH, "base", error))
    }

    pub fn detach(&self, base: *const u8) -> Result<()> {
        self.dynamic()?.detach(base.addr()).map_err(|error| classed(abi::ERR_BASE, "base", error))
    }

    /// `MPI_Win_shared_query`. Memory that this process has not mapped counts as none.
    pub unsafe fn query(&self, rank: c_int, size: IntegerPlace, unit: IntegerPlace, baseptr: *mut u8) -> Result<()> {
        // SAFETY: the program vouches for the place.
        let base = unsafe { Place::behind(baseptr, "baseptr") }?;
        if self.core.is_dynamic() {
            return Err(error!(ERR_RMA_FLAVOR, "win is from MPI_Win_create_dynamic"));
        }
        let first = || (0..self.core.size()).find(|&member| self.core.part(member).len > 0).unwrap_or(0);
        let part = self.core.part(self.member(rank, "rank")?.unwrap_or_else(first));
        size.set(part.address.map_or(0, |_| part.len as i64));
        unit.set(part.unit);
        base.set(part.address.unwrap_or(0));
        Ok(())
    }
}

/// Gives an engine's error about an address this class, and blames the argument called `name`.
#[cold]
fn classed(class: abi::Constant<c_int>, name: &str, error: engine::Error) -> Error {
    match error.kind() {
        ErrorKind::Address => Error::new(class, format_args!("{name} is wrong: {error}")),
        _ => error.into(),
    }
}

/// The error handler of `owner`, if that is a window.
pub fn handler(owner: Handle) -> Option<Errhandler> {
    WINDOWS.find(owner).map(|window| window.errhandler.get())
}

/// A window with an open epoch stays, so that the program can close that and call again.
pub fn free(place: HandlePlace) -> Result<()> {
    environment::running()?;
    let handle = place.get();
    let window = Window::get(handle, "win")?.clone();
    window.check_idle().map_err(|error| error.on(handle))?;
    // The other ranks are waiting, so a callback that fails cannot save the window.
    let handler = window.errhandler.get();
    let cleared = window.attributes.clear(handle).map_err(|error| handler.take(error, "MPI_Win_free", handle));
    window.core.close()?;
    WINDOWS.remove(handle);
    place.set(WIN_NULL.get());
    cleared
}
