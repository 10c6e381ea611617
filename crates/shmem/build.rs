//! Generates the entry points, and compiles the one file of C.

use std::path::PathBuf;
use std::{env, fs, io};

fn main() -> io::Result<()> {
    let folder = PathBuf::from(env::var_os("OUT_DIR").expect("cargo sets OUT_DIR"));
    for (name, text) in rushmem_shmem_api::entries() {
        fs::write(folder.join(name), text)?;
    }
    cc::Build::new().file("src/long_double.c").flag("-fvisibility=hidden").compile("long_double");
    println!("cargo:rerun-if-changed=src/long_double.c");
    Ok(())
}
