//! Reaching memory that only its owner has mapped.

use super::control::Control;
use super::memory::Block;
use super::{Member, Window};
use crate::copy::{self, Flow};
use crate::datatype::Buffer;
use crate::memory::{Place, View};
use crate::os::cma::{self, MOST_RUNS, Run};
use crate::rma::served::{self, Served};
use crate::rma::{End, MAILBOX, SHARED, Transfer, job_with_helper, kernel};
use crate::runtime::Runtime;
use crate::{Result, lock};
use std::io;
use std::sync::Mutex;
use std::sync::atomic::Ordering::*;

/// Starts this process's helper thread if need be, and tells a window's members where to find it.
///
/// That cannot wait until the kernel refuses a copy: the owner may be computing then, or polling its memory.
pub fn serve(runtime: &'static Runtime, control: &Control) -> Result<()> {
    static MAILBOX_BLOCK: Mutex<Option<Block>> = Mutex::new(None);
    let mut kept = lock(&MAILBOX_BLOCK);
    let block = match kept.take() {
        Some(block) => block,
        None => {
            let block = Block::zeroed(runtime, MAILBOX, served::ALIGNMENT)?;
            // SAFETY: the block is kept for good.
            unsafe { served::start(runtime.job, block.address, 0..usize::MAX) }?;
            block
        }
    };
    control.notices.mailbox.store(kept.insert(block).place.0, Release);
    Ok(())
}

/// The kernel takes at least as long to start on a run as to copy this many bytes.
const RUN_COST: usize = 256;

/// Fetches runs that lie close together as one. False if they do not, or that fails, as it may in a gap.
unsafe fn fetch_with_gaps(pid: i32, mut own: *mut u8, runs: &[Run]) -> bool {
    let start = runs.iter().map(|run| run.iov_base.addr()).min().unwrap_or(0);
    let len = runs.iter().map(|run| run.iov_base.addr() + run.iov_len - start).max().unwrap_or(0);
    if len > (runs.len() - 1) * RUN_COST {
        return false;
    }
    let mut whole = Vec::<u8>::with_capacity(len);
    // SAFETY: the vector has the room, every run lies within it, and the caller vouches for `own`.
    unsafe {
        if cma::copy(pid, whole.as_mut_ptr(), start, len, false).is_err() {
            return false;
        }
        for &Run { iov_base, iov_len } in runs {
            copy::bytes(own, whole.as_ptr().add(iov_base.addr() - start), iov_len, Flow::Local);
            own = own.add(iov_len);
        }
    }
    true
}

impl Window {
    /// Moves the `len` packed bytes from `offset` on of `other`, which is in `member`'s address space, to or from
    /// the dense bytes at `own`.
    pub(super) unsafe fn cross(
        &self,
        member: &Member,
        other: &Buffer,
        (offset, len): (usize, usize),
        mut own: *mut u8,
        is_outward: bool,
    ) -> Result<()> {
        let run = |offset, len| Run { iov_base: other.start.wrapping_offset(offset).cast(), iov_len: len };
        let Some(layout) = &other.layout else {
            // SAFETY: as the caller promises.
            return unsafe { self.cross_runs(member, &[run(offset as isize, len)], own, is_outward) };
        };
        let (mut runs, mut result) = (Vec::new(), Ok(()));
        let mut finish = |runs: &mut Vec<Run>| {
            // SAFETY: likewise.
            result = result.clone().and_then(|()| unsafe { self.cross_runs(member, runs, own, is_outward) });
            own = own.wrapping_add(runs.drain(..).map(|run| run.iov_len).sum());
        };
        layout.for_each_run(offset, len, |offset, len| {
            if runs.len() == MOST_RUNS {
                finish(&mut runs);
            }
            runs.push(run(offset, len));
        });
        finish(&mut runs);
        result
    }

    unsafe fn cross_runs(&self, member: &Member, runs: &[Run], own: *mut u8, is_outward: bool) -> Result<()> {
        if kernel::is_cma_wanted() && !member.is_refused.load(Relaxed) {
            // SAFETY: as the caller promises.
            match unsafe { self.cross_by_kernel(member.peer, runs, own, is_outward) } {
                Ok(()) => return Ok(()),
                Err(cause) if cause.raw_os_error() == Some(libc::EFAULT) => {
                    return Err(error!(Address, "the target's memory or the origin's cannot be used: {cause}"));
                }
                // Whatever it has moved already does no harm a second time.
                Err(_) => member.is_refused.store(true, Relaxed),
            }
        }
        let mailbox = match member.mailbox.get() {
            Some(view) => view,
            None => {
                let place = Place(member.control.notices.mailbox.load(Acquire));
                let view = View::of(self.job, member.peer, place, MAILBOX)?;
                member.mailbox.get_or_init(|| view)
            }
        };
        let peer = member.peer as usize;
        // SAFETY: the member keeps its mailbox for good, and the caller vouches for the rest.
        unsafe { Served::at(self.job, mailbox.address, self.job.is_guest(peer)).move_runs(peer, runs, own, is_outward) }
    }

    unsafe fn cross_by_kernel(&self, peer: u32, runs: &[Run], own: *mut u8, is_outward: bool) -> io::Result<()> {
        let rank = peer as usize;
        // The fault of a failed test is no fault of the program's.
        let pid = kernel::test_cma(self.job, rank).map_err(io::Error::other)?;
        // SAFETY: the PID is the peer's, and the caller vouches for the rest.
        unsafe {
            if let &[Run { iov_base, iov_len: len @ SHARED.. }] = runs
                && let Some(job) = job_with_helper(rank)
                && (Transfer { own, other: End::Private(iov_base.addr()), rank, len, is_outward }).share(job)
            {
                return Ok(());
            }
            if !is_outward && fetch_with_gaps(pid, own, runs) {
                return Ok(());
            }
            cma::copy_runs(pid, own, runs, is_outward)
        }
    }
}
