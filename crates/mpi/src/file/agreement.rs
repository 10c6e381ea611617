//! How the ranks of a collective call succeed or fail together.

use crate::abi::*;
use crate::comm::talk;
use crate::engine::collective::Circle;
use crate::{Error, Result, codes};
use std::ffi::c_int;

/// A class goes to other ranks as an index here, since they may use the other ABI. The first stands for the rest.
const CLASSES: [Constant<c_int>; 21] = [
    ERR_IO,
    ERR_ACCESS,
    ERR_AMODE,
    ERR_ARG,
    ERR_BAD_FILE,
    ERR_BUFFER,
    ERR_CONVERSION,
    ERR_COUNT,
    ERR_FILE,
    ERR_FILE_EXISTS,
    ERR_FILE_IN_USE,
    ERR_INFO,
    ERR_INFO_VALUE,
    ERR_NO_MEM,
    ERR_NO_SPACE,
    ERR_NO_SUCH_FILE,
    ERR_QUOTA,
    ERR_READ_ONLY,
    ERR_TYPE,
    ERR_UNSUPPORTED_DATAREP,
    ERR_UNSUPPORTED_OPERATION,
];

/// Collective. Gives every rank's words. If any has failed, all do: with their own error, or else the first rank's.
pub fn agree<const N: usize>(circle: &Circle, own: Result<[u64; N]>) -> Result<Vec<[u64; N]>> {
    // A rank that has failed gives the length of its report.
    let report = own.as_ref().err().map(report).unwrap_or_default();
    let ballot: Vec<_> = [report.len() as u64].into_iter().chain(*own.as_ref().unwrap_or(&[0; N])).collect();
    let mut all = vec![0u64; ballot.len() * circle.size()];
    circle.collect_bytes(bytemuck::cast_slice_mut(&mut all), bytemuck::cast_slice(&ballot))?;
    let Some((rank, failed)) = all.chunks(N + 1).enumerate().find(|(_, ballot)| ballot[0] > 0) else {
        return Ok(all.chunks(N + 1).map(|ballot| std::array::from_fn(|index| ballot[index + 1])).collect());
    };
    let mut report = if rank == circle.me() { report } else { vec![0; failed[0] as usize] };
    talk::broadcast(circle, rank, &mut report)?;
    let message = String::from_utf8_lossy(&report[1..]);
    own.and(Err(Error::new(CLASSES[report[0] as usize], format_args!("on rank {rank}, {message}"))))
}

/// The class, then the message.
#[cold]
fn report(error: &Error) -> Vec<u8> {
    let class = codes::class(error.code("a file's call")).unwrap_or(0);
    let index = CLASSES.iter().position(|known| known.is(class)).unwrap_or(0);
    [index as u8].into_iter().chain(error.to_string().bytes()).collect()
}

/// The value that all ranks must have passed as `name`.
pub fn same<T: Copy + PartialEq>(all: &[T], name: &str) -> Result<T> {
    match all.iter().position(|value| *value != all[0]) {
        Some(rank) => Err(error!(ERR_NOT_SAME, "{name} is not the same on ranks 0 and {rank}")),
        None => Ok(all[0]),
    }
}
