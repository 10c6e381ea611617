//! Finds memory that the route table does not have, or says what is wrong with the request.

use super::served::{self, Served};
use crate::copy::Strided;
use crate::job::{self, Job};
use crate::memory::{self, Mapped, Memory};
use crate::{Error, RANK, Result};
use std::ops::Range;
use std::sync::OnceLock;

static MEMORY: OnceLock<(&'static Job, &'static Memory)> = OnceLock::new();

/// Makes `memory` the process's symmetric memory.
pub fn install(job: &'static Job, memory: &'static Memory) -> Result<()> {
    MEMORY.get_or_init(|| (job, memory));
    job.attend.get_or_init(|| super::bulk::attend);
    // SAFETY: each rank's range is one mailbox, which is mapped for good.
    let start = |mailbox| unsafe { served::start(job, mailbox, memory.statics.clone()) };
    memory.mailboxes.map_or(Ok(()), |mailboxes| start(mailboxes.start(job.rank())))
}

/// What the caller will do with a range.
#[derive(Clone, Copy, PartialEq)]
pub enum Access {
    Read,
    Write,
}

/// How a range on some rank is reached.
pub enum Target {
    Mapped(Mapped),
    Served(Served),
}

impl Target {
    pub fn of(address: usize, len: usize, rank: usize, access: Access) -> Result<Self> {
        if let Some(mapped) = memory::locate(address, len, rank) {
            return Ok(Self::Mapped(mapped));
        }
        let (job, memory) = checked(rank)?;
        let holds = |range: &Range<usize>| range.contains(&address) && len <= range.end - address;
        let own = Self::Mapped(Mapped { address: address as *mut u8, bell: job.bell(job.rank()) });
        match memory.mailboxes.filter(|_| holds(&memory.statics)) {
            Some(_) if rank == job.rank() => Ok(own),
            Some(mailboxes) => {
                // SAFETY: each rank's range is one mailbox, which is mapped for good.
                let statics = unsafe { Served::at(job, mailboxes.start(rank), false) };
                Ok(Self::Served(statics.moved_by((address - memory.statics.start) as isize)))
            }
            // Constants are the same on every rank.
            None if access == Access::Read && memory.constants.iter().any(holds) => Ok(own),
            None => Err(not_symmetric(job, memory, address, len)),
        }
    }

    /// The target of the first of some blocks, if all are in its segment. `None` if there is nothing to move.
    pub fn of_blocks(first: usize, shape: Strided, step: isize, rank: usize, access: Access) -> Result<Option<Self>> {
        let reach = shape.reach(step).ok_or_else(|| error!(Argument, "the size overflows: {} bytes", shape.block))?;
        if reach.is_empty() {
            return checked(rank).map(|_| None);
        }
        Ok(Some(match Self::of(first.wrapping_add_signed(reach.start), reach.len(), rank, access)? {
            Self::Mapped(lowest) => {
                Self::Mapped(Mapped { address: lowest.address.wrapping_offset(-reach.start), ..lowest })
            }
            Self::Served(lowest) => Self::Served(lowest.moved_by(-reach.start)),
        }))
    }
}

fn checked(rank: usize) -> Result<(&'static Job, &'static Memory)> {
    let &(job, memory) = MEMORY.get().filter(|_| memory::is_reachable()).ok_or_else(job::not_running)?;
    if rank < job.ranks() { Ok((job, memory)) } else { Err(out_of_range(rank, job.ranks())) }
}

/// The error for a `rank` that is not below `ranks`. C's negative numbers are shown as such.
#[cold]
pub fn out_of_range(rank: usize, ranks: usize) -> Error {
    error!(Rank, "{RANK} {} is out of range: the {RANK}s are 0 to {}", rank as isize, ranks - 1)
}

fn not_symmetric(job: &Job, memory: &Memory, address: usize, len: usize) -> Error {
    if memory::locate(address, 1, job.rank()).is_some() || memory.statics.contains(&address) {
        error!(Address, "the {len} bytes at {address:#x} run past the end of symmetric memory")
    } else if memory.statics.is_empty() {
        error!(Address, "{address:#x} is not symmetric: only the symmetric heap is, as the {RANK}s share no executable")
    } else {
        error!(Address, "{address:#x} is not symmetric: only the symmetric heap and the executable's variables are")
    }
}

/// Fails unless the `len` bytes at `address` exist on every rank. No bytes always do.
#[inline(always)]
pub fn check_symmetric(address: usize, len: usize, writable: bool) -> Result<()> {
    #[cold]
    #[inline(never)]
    fn unrouted(address: usize, len: usize, writable: bool) -> Result<()> {
        Target::of(address, len, 0, if writable { Access::Write } else { Access::Read }).map(drop)
    }
    if memory::is_routed(address, len) { Ok(()) } else { unrouted(address, len, writable) }
}
