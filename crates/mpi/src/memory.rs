//! `MPI_Alloc_mem`: memory that the other ranks have mapped.

use crate::abi::Place;
use crate::engine::runtime;
use crate::info::Info;
use crate::{Result, environment};
use std::sync::Arc;

const ALIGNMENT: &str = "mpi_minimum_memory_alignment";

/// The alignment that `info` asks for.
pub fn alignment(info: Option<&Arc<Info>>) -> Result<usize> {
    info.and_then(|info| info.value(ALIGNMENT)).map_or(Ok(1), |text| {
        let text = String::from_utf8_lossy(&text);
        let align = text.trim().parse().ok().filter(|align: &usize| align.is_power_of_two());
        align.ok_or_else(|| error!(ERR_INFO_VALUE, "{ALIGNMENT} is {text:?}, which is not a power of two"))
    })
}

pub unsafe fn allocate(size: i64, info: Option<&Arc<Info>>, baseptr: *mut u8) -> Result<()> {
    environment::running()?;
    // SAFETY: the program vouches for the place.
    let place = unsafe { Place::behind(baseptr, "baseptr") }?;
    let len = usize::try_from(size).map_err(|_| error!(ERR_ARG, "size is negative: {size}"))?;
    place.set(runtime::current()?.own_heap.allocate(len.max(1), alignment(info)?)?);
    Ok(())
}

pub unsafe fn free(base: *mut u8) -> Result<()> {
    environment::running()?;
    // SAFETY: the program has finished with the block.
    if base.is_null() || unsafe { runtime::current()?.own_heap.free(base as usize) } {
        return Ok(());
    }
    Err(error!(ERR_BASE, "base ({base:p}) is not from MPI_Alloc_mem, or has been freed already"))
}
