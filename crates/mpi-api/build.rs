//! Joins the tables of all chapters, so that a new one needs no line of code.

use std::path::PathBuf;
use std::{env, fs, io};

fn main() -> io::Result<()> {
    let mut paths = fs::read_dir("tables")?.map(|entry| Ok(entry?.path())).collect::<io::Result<Vec<_>>>()?;
    paths.retain(|path| path.extension().is_some_and(|extension| extension == "txt"));
    paths.sort();
    let tables = paths.iter().map(fs::read_to_string).collect::<io::Result<Vec<_>>>()?;
    let folder = PathBuf::from(env::var_os("OUT_DIR").expect("cargo sets OUT_DIR"));
    println!("cargo:rerun-if-changed=tables");
    fs::write(folder.join("functions.txt"), tables.join("\n"))
}
