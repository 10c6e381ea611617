//! Writes MPI's headers into one folder, and the sources of the shims into another.

use rushmem_mpi_api::{Abi, header, shim};
use std::path::PathBuf;
use std::{env, fs, io};

fn main() -> io::Result<()> {
    let folders: Vec<_> = env::args_os().skip(1).map(PathBuf::from).collect();
    let [headers, shims] = &folders[..] else { return Err(io::Error::other("usage: mpi-sources HEADERS SHIMS")) };
    fs::create_dir_all(headers.join("mpi_abi"))?;
    fs::create_dir_all(shims)?;
    fs::write(headers.join("mpi.h"), header(Abi::Mpich))?;
    fs::write(headers.join("mpi_abi/mpi.h"), header(Abi::Standard))?;
    fs::write(shims.join("mpich.c"), shim(Abi::Mpich))?;
    fs::write(shims.join("standard.c"), shim(Abi::Standard))
}
