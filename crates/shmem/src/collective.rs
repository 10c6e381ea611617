//! Collectives, on teams and on active sets alike. Each returns 0, since its failures end the job.

use crate::engine::collective::{Call, Fold, Spacing, Team};
use crate::engine::copy::Strided;
use crate::engine::reduce::Kernel;
use crate::engine::{Result, error, rma};
use crate::team::TeamHandle;
use std::ffi::c_int;
use std::ops::Deref;

/// The PEs that make a call.
pub trait Members {
    /// Whether a broadcast writes the root's own destination.
    const BROADCASTS_TO_ROOT: bool;

    fn team(self) -> Result<impl Deref<Target = Team>>;
}

impl Members for TeamHandle {
    const BROADCASTS_TO_ROOT: bool = true;

    #[inline(always)]
    fn team(self) -> Result<impl Deref<Target = Team>> {
        self.team()
    }
}

/// A call's arrays, with their type forgotten so that the code below is compiled once.
#[derive(Clone, Copy)]
pub struct Buffers {
    dest: *mut u8,
    source: *const u8,
    count: usize,
    size: usize,
}

impl Buffers {
    #[inline(always)]
    pub fn of<T>(dest: *mut T, source: *const T, count: usize) -> Self {
        Self { dest: dest.cast(), source: source.cast(), count, size: size_of::<T>() }
    }

    /// The length of the elements of `members` members.
    #[inline(always)]
    fn len(self, members: usize) -> Result<usize> {
        let len = self.count.checked_mul(self.size * members).filter(|&len| len <= isize::MAX as usize);
        len.ok_or_else(|| crate::overflow(self.count, self.size))
    }

    /// Checks arrays of these lengths, which may overlap only if the source is `in_place` bytes into the other.
    #[inline(always)]
    fn check(self, dest_len: usize, source_len: usize, in_place: usize) -> Result<()> {
        let (dest, source) = (self.dest as usize, self.source as usize);
        rma::check_symmetric(dest, dest_len, true)?;
        rma::check_symmetric(source, source_len, false)?;
        if source.max(dest) < (source + source_len).min(dest + dest_len) && source != dest + in_place {
            return Err(error!(Argument, "source and dest overlap"));
        }
        Ok(())
    }
}

#[inline(never)]
pub fn barrier(members: impl Members) -> Result<c_int> {
    members.team()?.barrier(Call::Barrier).map(|()| 0)
}

#[inline(never)]
pub unsafe fn broadcast<M: Members>(members: M, buffers: Buffers, root: c_int) -> Result<c_int> {
    let (team, len, root) = (members.team()?, buffers.len(1)?, root as usize);
    if root >= team.size() {
        return Err(rma::out_of_range(root, team.size()));
    }
    let is_root = team.me() == root;
    let receives = !is_root || M::BROADCASTS_TO_ROOT;
    buffers.check(if receives { len } else { 0 }, if is_root { len } else { 0 }, 0)?;
    let dest = if receives { buffers.dest } else { std::ptr::null_mut() };
    // SAFETY: the arrays and the root are checked.
    team.run(unsafe { team.broadcast(dest, buffers.source, len, root) }).map(|()| 0)
}

#[inline(never)]
pub unsafe fn collect(members: impl Members, buffers: Buffers) -> Result<c_int> {
    let (team, len) = (members.team()?, buffers.len(1)?);
    rma::check_symmetric(buffers.source as usize, len, false)?;
    let lens: Vec<_> =
        (0..team.size()).map(team.exchange(Call::Collect, len as u64)?).map(|len| len as usize).collect();
    buffers.check(lens.iter().sum(), len, lens[..team.me()].iter().sum())?;
    // SAFETY: the arrays are checked.
    team.run(unsafe { team.collect(buffers.dest, buffers.source, |member| lens[member]) }).map(|()| 0)
}

#[inline(never)]
pub unsafe fn collect_evenly(members: impl Members, buffers: Buffers) -> Result<c_int> {
    let (team, len) = (members.team()?, buffers.len(1)?);
    buffers.check(buffers.len(team.size())?, len, len * team.me())?;
    // SAFETY: the arrays are checked.
    team.run(unsafe { team.collect(buffers.dest, buffers.source, |_| len) }).map(|()| 0)
}

#[inline(never)]
pub unsafe fn all_to_all(members: impl Members, buffers: Buffers, [to, from]: [isize; 2]) -> Result<c_int> {
    let team = members.team()?;
    let (len, Buffers { dest, source, count, size }) = (buffers.len(team.size())?, buffers);
    if (to, from) == (1, 1) {
        buffers.check(len, len, 0)?;
    } else if to < 1 || from < 1 {
        return Err(error!(Argument, "the strides {to} and {from} must be at least 1"));
    } else {
        // These may interleave, so there is no test for overlap.
        let shape = Strided::of_elements(size, to, from, 1, count * team.size())?;
        let reach = |step| shape.reach(step).map_or(usize::MAX, |reach| reach.len());
        rma::check_symmetric(dest as usize, reach(shape.to_step), true)?;
        rma::check_symmetric(source as usize, reach(shape.from_step), false)?;
    }
    let spacing = Spacing { size, to_step: to * size as isize, from_step: from * size as isize };
    // SAFETY: the arrays are checked.
    team.run(unsafe { team.all_to_all(dest, source, count, spacing) }).map(|()| 0)
}

#[inline(never)]
pub unsafe fn reduce(members: impl Members, buffers: Buffers, kernel: Kernel, fold: Fold) -> Result<c_int> {
    let (team, len) = (members.team()?, buffers.len(1)?);
    buffers.check(len, len, 0)?;
    // SAFETY: the arrays are checked.
    team.run(unsafe { team.reduce(buffers.dest, buffers.source, buffers.count, kernel, fold) }).map(|()| 0)
}
