//! Writes the OpenSHMEM headers into the folder that is its argument.

use std::path::PathBuf;
use std::{env, fs, io};

fn main() -> io::Result<()> {
    let folder = PathBuf::from(env::args_os().nth(1).ok_or_else(|| io::Error::other("usage: shmem-headers FOLDER"))?);
    fs::create_dir_all(folder.join("mpp"))?;
    rushmem_shmem_api::headers().iter().try_for_each(|(name, text)| fs::write(folder.join(name), text))
}
