//! Generates the entry points and the constants.

use std::path::PathBuf;
use std::{env, fs, io};

fn main() -> io::Result<()> {
    let folder = PathBuf::from(env::var_os("OUT_DIR").expect("cargo sets OUT_DIR"));
    println!("cargo:rerun-if-changed=build.rs");
    fs::write(folder.join("constants.rs"), rushmem_mpi_api::rust_constants())?;
    fs::write(folder.join("entries.rs"), rushmem_mpi_api::entries())
}
