//! Facts about the library and the machine.

use crate::abi::{self, HandlePlace, INFO_NULL, Place, is_standard, present};
use crate::info::Info;
use crate::{Result, engine};
use std::ffi::{CStr, c_int};
use std::os::unix::ffi::OsStringExt;

/// The one piece of hardware that we know a rank to stay on.
pub const HOST_RESOURCE: &str = "rushmem://host";
/// The hint that says where buffers may lie.
pub const MEMORY_KINDS: (&str, &str) = ("mpi_memory_alloc_kinds", "mpi,system");

pub fn library_version() -> String {
    let abi = if is_standard() { "the standard" } else { "MPICH's" };
    format!("rushmem {}, MPI {}.{}, {abi} ABI", env!("CARGO_PKG_VERSION"), abi::VERSION.get(), abi::SUBVERSION.get())
}

/// -1 says that the ABI is not the standard one, which is how mpi4py tells.
pub fn abi_version(major: Place<c_int>, minor: Place<c_int>) {
    major.set(abi::ABI_VERSION.get().max(-1));
    minor.set(abi::ABI_SUBVERSION.get().max(-1));
}

pub fn abi_info(place: HandlePlace) -> Result<()> {
    Info::from_iter(["aint", "count", "offset"].map(|name| (format!("mpi_{name}_size"), "8"))).publish(place)
}

/// Our Fortran datatypes are those of gfortran's defaults. MPICH's ABI has no answer, since which of the optional ones
/// a program has depends on the release of the header that it was built with.
pub fn fortran_info(place: HandlePlace) -> Result<()> {
    if !is_standard() {
        place.set(INFO_NULL.get());
        return Ok(());
    }
    let sizes = [("logical", "4"), ("integer", "4"), ("real", "4"), ("double_precision", "8")];
    let optional = "logical1 logical2 logical4 logical8 logical16 integer1 integer2 integer4 integer8 integer16 \
                    real2 real4 real8 real16 complex4 complex8 complex16 complex32 double_complex";
    let sizes = sizes.into_iter().map(|(name, size)| (format!("mpi_{name}_size"), size));
    Info::from_iter(sizes.chain(optional.split(' ').map(|name| (format!("mpi_{name}_supported"), "true"))))
        .publish(place)
}

pub unsafe fn fortran_booleans(size: c_int, true_value: *mut u8, false_value: *mut u8) -> Result<()> {
    if !matches!(size, 1 | 2 | 4 | 8 | 16) {
        return Err(error!(ERR_ARG, "logical_size is {size}, and must be 1, 2, 4, 8 or 16"));
    }
    for (place, name, value) in [(true_value, "logical_true", 1u128), (false_value, "logical_false", 0)] {
        present(place, name)?;
        // SAFETY: the caller vouches for `size` bytes.
        unsafe { place.copy_from(value.to_le_bytes().as_ptr(), size as usize) };
    }
    Ok(())
}

/// The standard's answer from a library that knows Fortran's properties already.
pub fn fortran_is_fixed() -> Result<()> {
    Err(error!(ERR_ABI, "Fortran's types and truth values are fixed as gfortran's defaults"))
}

pub fn host() -> Vec<u8> {
    let mut name = [0u8; 256];
    // SAFETY: the buffer is that long, and keeps its last zero.
    unsafe { libc::gethostname(name.as_mut_ptr().cast(), name.len() - 1) };
    CStr::from_bytes_until_nul(&name).unwrap_or_default().to_bytes().into()
}

/// How this process was started.
pub fn environment() -> Info {
    let mut words = std::env::args_os().map(OsStringExt::into_vec);
    let pairs = [
        ("command", words.next().unwrap_or_default()),
        ("argv", words.collect::<Vec<_>>().join(&b' ')),
        ("maxprocs", engine::job::launched_size().unwrap_or(1).to_string().into()),
        ("host", host()),
        ("arch", std::env::consts::ARCH.into()),
        ("wdir", std::env::current_dir().unwrap_or_default().into_os_string().into_vec()),
        ("mpi_initial_errhandler", "mpi_errors_are_fatal".into()),
        (MEMORY_KINDS.0, MEMORY_KINDS.1.into()),
    ];
    let fits = |value: &[u8]| (1..abi::MAX_INFO_VAL.get() as usize).contains(&value.len());
    pairs.into_iter().filter(|(_, value)| fits(value)).collect()
}

/// Reads the clock that all ranks of a host share, or its resolution.
pub fn seconds(read: unsafe extern "C" fn(libc::clockid_t, *mut libc::timespec) -> c_int) -> f64 {
    let mut time = libc::timespec { tv_sec: 0, tv_nsec: 0 };
    // SAFETY: both of libc's functions of this type only fill in `time`.
    unsafe { read(libc::CLOCK_MONOTONIC, &mut time) };
    time.tv_sec as f64 + time.tv_nsec as f64 * 1e-9
}
