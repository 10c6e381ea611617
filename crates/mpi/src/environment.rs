//! Starting and ending MPI.

use crate::engine::runtime;
use crate::{Result, comm};

pub fn init() -> Result<()> {
    let job = runtime::enter(false)?.job;
    comm::open(job.rank(), job.ranks());
    Ok(())
}

pub unsafe fn finalize() -> Result<()> {
    comm::close();
    // SAFETY: MPI uses no block of the heap.
    Ok(unsafe { runtime::leave() }?)
}
