//! The individual and the shared file pointer. Both are positions in the view.

use super::File;
use super::agreement::{agree, same};
use super::view::View;
use crate::abi::{SEEK_CUR, SEEK_END, SEEK_SET};
use crate::engine::memory::{self, Place};
use crate::engine::runtime;
use crate::{Result, lock};
use std::ffi::c_int;
use std::sync::atomic::{AtomicU64, Ordering::Relaxed};

/// A block of this rank's heap that holds a shared pointer.
pub struct Home(usize);

impl Home {
    pub fn new(position: u64) -> Result<Self> {
        const LINE: usize = 64;
        let address = runtime::current()?.own_heap.allocate(LINE, LINE)?;
        // SAFETY: the block is new, and aligned.
        unsafe { (address as *mut u64).write(position) };
        Ok(Self(address))
    }

    /// For telling other ranks.
    pub fn place(&self) -> u64 {
        Place::of(self.0, size_of::<u64>()).expect("it is in the heap").0
    }
}

impl Drop for Home {
    fn drop(&mut self) {
        // SAFETY: all ranks have closed the file, or failed to open it.
        _ = runtime::current().map(|runtime| unsafe { runtime.own_heap.free(self.0) });
    }
}

/// The collectives around it order its accesses.
pub struct SharedPointer {
    word: &'static AtomicU64,
    _kept: (memory::View, Option<Home>),
}

impl SharedPointer {
    /// The one that the process `peer` keeps at `place`. That process passes its `home`.
    pub fn new(peer: u32, place: u64, home: Option<Home>) -> Result<Self> {
        let view = memory::View::of(runtime::current()?.job, peer, Place(place), size_of::<u64>())?;
        // SAFETY: the home lasts until all ranks have closed the file.
        Ok(Self { word: unsafe { AtomicU64::from_ptr(view.address as *mut u64) }, _kept: (view, home) })
    }

    pub fn get(&self) -> u64 {
        self.word.load(Relaxed)
    }

    /// Moves it past `len` bytes, and returns where it was.
    pub fn advance(&self, len: u64) -> Result<u64> {
        let moved = |position: u64| position.checked_add(len).filter(|&end| end <= i64::MAX as u64);
        self.word.fetch_update(Relaxed, Relaxed, moved).map_err(|_| error!(ERR_ARG, "the file pointer would overflow"))
    }
}

impl File {
    /// Where a seek leads from `current`.
    fn target(&self, view: &View, current: u64, offset: i64, whence: c_int) -> Result<u64> {
        let origin = match whence {
            _ if SEEK_SET.is(whence) => 0,
            _ if SEEK_CUR.is(whence) => view.etypes(current),
            _ if SEEK_END.is(whence) => view.etypes(view.end(self.size()?)),
            _ => return Err(error!(ERR_ARG, "whence ({whence}) is not one of the MPI_SEEK_ constants")),
        };
        view.position(origin.checked_add(offset).ok_or_else(|| error!(ERR_ARG, "offset ({offset}) is too large"))?)
    }

    pub fn seek(&self, offset: i64, whence: c_int) -> Result<()> {
        self.mode.allows_seeking()?;
        let mut state = lock(&self.state);
        state.position = self.target(&state.view, state.position, offset, whence)?;
        Ok(())
    }

    pub fn position(&self) -> Result<i64> {
        let state = lock(&self.state);
        self.mode.allows_seeking().map(|()| state.view.etypes(state.position))
    }

    pub fn seek_shared(&self, offset: i64, whence: c_int) -> Result<()> {
        let kind = [SEEK_SET, SEEK_CUR, SEEK_END].iter().take_while(|known| !known.is(whence)).count();
        let all = agree(&self.circle, self.mode.allows_seeking().map(|()| [offset as u64, kind as u64]))?;
        same(&all, "offset or whence")?;
        self.move_shared(|current| self.target(&self.view(), current, offset, whence)).map(drop)
    }

    /// Collective, once all ranks are known to be in the call. Returns where the shared pointer was.
    pub(super) fn move_shared(&self, target: impl FnOnce(u64) -> Result<u64>) -> Result<u64> {
        self.on_first_rank(|| target(self.shared.get()).map(|target| self.shared.word.swap(target, Relaxed)))
    }

    /// Collective. Gives each rank's `len` bytes a position, in the order of the ranks.
    pub(super) fn line_up(&self, len: u64) -> Result<u64> {
        let lens = agree(&self.circle, Ok([len]))?;
        let total = |lens: &[[u64; 1]]| lens.iter().fold(0, |sum: u64, [len]| sum.saturating_add(*len));
        Ok(self.on_first_rank(|| self.shared.advance(total(&lens)))? + total(&lens[..self.circle.me()]))
    }

    fn on_first_rank(&self, work: impl FnOnce() -> Result<u64>) -> Result<u64> {
        let own = if self.circle.me() == 0 { work() } else { Ok(0) };
        agree(&self.circle, own.map(|word| [word])).map(|all| all[0][0])
    }

    pub fn shared_position(&self) -> Result<i64> {
        self.mode.allows_seeking().map(|()| self.view().etypes(self.shared.get()))
    }
}
