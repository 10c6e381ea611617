//! The symmetric heap, and questions about addresses.

use crate::constants::{MALLOC_ATOMICS_REMOTE, MALLOC_SIGNAL_REMOTE};
use crate::engine::heap::Request;
use crate::engine::{ErrorKind, Result, memory, rma, runtime};
use crate::setup;
use crate::team::TeamHandle;
use std::ffi::{c_int, c_long, c_void};
use std::ptr::null_mut;

/// A request that cannot be met gives null, on every PE. Other errors are the program's fault.
fn null_if_refused(address: Result<usize>) -> Result<*mut c_void> {
    match address {
        Err(error) if error.kind() == ErrorKind::Memory => {
            setup::debug("an allocation returns NULL", &error);
            Ok(null_mut())
        }
        address => Ok(address? as *mut c_void),
    }
}

#[inline(never)]
pub fn allocate(request: Request) -> Result<*mut c_void> {
    let heap = &runtime::current()?.heap;
    if request.len == 0 { Ok(null_mut()) } else { null_if_refused(heap.allocate(request)) }
}

pub fn allocate_zeroed(count: usize, size: usize) -> Result<*mut c_void> {
    let len = count.checked_mul(size).ok_or_else(|| crate::overflow(count, size))?;
    allocate(Request { zeroed: true, ..Request::of(len) })
}

pub fn allocate_with_hints(len: usize, hints: c_long) -> Result<*mut c_void> {
    let known = hints & !(MALLOC_ATOMICS_REMOTE | MALLOC_SIGNAL_REMOTE) == 0;
    // No segment meets an unknown hint. The PEs still meet, and so still check that they agree.
    allocate(Request { for_signals: hints != 0, ..Request::of(if known || len == 0 { len } else { usize::MAX }) })
}

#[inline(never)]
pub unsafe fn free(block: *mut c_void) -> Result<()> {
    // SAFETY: a program may not use a block that it has freed.
    if block.is_null() { Ok(()) } else { unsafe { runtime::current()?.heap.free(block as usize) } }
}

pub unsafe fn resize(block: *mut c_void, len: usize) -> Result<*mut c_void> {
    if block.is_null() {
        return allocate(Request::of(len));
    }
    // SAFETY: as for `free`.
    unsafe {
        if len == 0 {
            free(block).map(|()| null_mut())
        } else {
            null_if_refused(runtime::current()?.heap.resize(block as usize, len))
        }
    }
}

pub fn is_accessible(address: *const c_void, pe: c_int) -> Result<c_int> {
    let is_pe = (pe as usize) < runtime::current()?.job.ranks();
    Ok((is_pe && rma::check_symmetric(address as usize, 1, false).is_ok()).into())
}

/// Null for anything that loads and stores cannot reach, which includes a PE that is not in the team.
pub fn pointer(team: TeamHandle, address: *const c_void, pe: c_int) -> Result<*mut c_void> {
    let Some(rank) = team.team_if_valid()?.and_then(|team| team.group().rank(pe as usize)) else {
        return Ok(null_mut());
    };
    Ok(match memory::locate(address as usize, 1, rank) {
        Some(mapped) => mapped.address.cast(),
        None if rank == runtime::current()?.job.rank() && is_accessible(address, 0)? != 0 => address.cast_mut(),
        None => null_mut(),
    })
}
