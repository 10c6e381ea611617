//! Dense stand-ins for scattered buffers, which a team's collectives need.

use super::Schedule;
use crate::Result;
use crate::datatype::Buffer;

/// Calls `work` with the addresses of the buffers, or of dense copies of them. It returns whether it has written `to`.
#[inline(always)]
pub unsafe fn with_dense(
    to: &Buffer,
    from: &Buffer,
    work: impl FnOnce(*mut u8, *mut u8) -> Result<bool>,
) -> Result<()> {
    let mut copies = None;
    let (mut target, mut source) = (to.start, from.start);
    if to.layout.is_some() || from.layout.is_some() {
        // SAFETY: the caller vouches for the buffers.
        (target, source) = unsafe { pack(copies.insert(Box::<Schedule>::default()).as_mut(), to, from) };
    }
    if work(target, source)? && to.layout.is_some() {
        // SAFETY: likewise.
        unsafe { to.write(0, target, to.len, crate::copy::Flow::Local) };
    }
    Ok(())
}

#[cold]
unsafe fn pack(copies: &mut Schedule, to: &Buffer, from: &Buffer) -> (*mut u8, *mut u8) {
    let mut stand_in =
        |buffer: &Buffer| if buffer.layout.is_some() { copies.temporary(buffer.len) } else { buffer.clone() };
    let source = stand_in(from);
    if from.layout.is_some() {
        // SAFETY: the caller vouches for the buffer, and the copy is as long.
        unsafe { source.copy_from(from, from.len) };
    }
    (if to.is_same_as(from) { source.start } else { stand_in(to).start }, source.start)
}
