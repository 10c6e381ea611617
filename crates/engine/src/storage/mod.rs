//! Files on disk, which are read and written whole ranges or many small pieces at a time.
//!
//! A write never touches the gaps between its pieces, so it takes no lock and cannot undo anybody else's.
#![allow(unsafe_code)]

mod mapped;
mod pieces;

pub use pieces::Piece;

use crate::lock;
use crate::os::descriptor::clear_of_streams;
use crate::os::process::checked;
use std::fs::{File, OpenOptions};
use std::io::{self, ErrorKind, Seek, SeekFrom};
use std::ops::Range;
use std::os::fd::{AsRawFd, IntoRawFd};
use std::os::unix::fs::{FileExt, OpenOptionsExt};
use std::path::Path;
use std::sync::atomic::{AtomicBool, Ordering::Relaxed};
use std::sync::{Mutex, OnceLock};

/// How a file is opened.
#[derive(Clone, Copy)]
pub struct Opening {
    /// Whether it will be read.
    pub reads: bool,
    /// Whether it will be written.
    pub writes: bool,
    /// Whether it is made if it is missing.
    pub creates: bool,
    /// Whether it must be missing.
    pub is_exclusive: bool,
    /// Those of a new file, before the umask.
    pub permissions: u32,
}

/// An open file.
pub struct Storage {
    file: File,
    is_regular: bool,
    /// Whether it has been changed since it was last flushed.
    is_dirty: AtomicBool,
    is_mappable: OnceLock<bool>,
    /// The kernel's locks do not keep this process's threads apart.
    turn: Mutex<()>,
}

/// Repeats a call that a signal has interrupted.
fn retry<T>(mut call: impl FnMut() -> io::Result<T>) -> io::Result<T> {
    loop {
        match call() {
            Err(error) if error.kind() == ErrorKind::Interrupted => {}
            result => return result,
        }
    }
}

impl Storage {
    /// A directory is refused.
    pub fn open(path: &Path, how: Opening) -> io::Result<Self> {
        let flags = if how.creates { libc::O_CREAT | if how.is_exclusive { libc::O_EXCL } else { 0 } } else { 0 };
        let open = |reads| {
            OpenOptions::new().read(reads).write(how.writes).custom_flags(flags).mode(how.permissions).open(path)
        };
        // Only a file that can be read can be mapped.
        let file = match open(true) {
            Err(error) if error.kind() == ErrorKind::PermissionDenied && !how.reads => open(false),
            result => result,
        }?;
        let file = File::from(clear_of_streams(file.into())?);
        let kind = file.metadata()?.file_type();
        if kind.is_dir() {
            return Err(io::Error::from_raw_os_error(libc::EISDIR));
        }
        Ok(Self {
            file,
            is_regular: kind.is_file(),
            is_dirty: false.into(),
            is_mappable: OnceLock::new(),
            turn: ().into(),
        })
    }

    /// Some file systems report a failed write only here.
    pub fn close(self) -> io::Result<()> {
        // SAFETY: the descriptor is ours. Linux frees it even if the call fails, so that is not repeated.
        checked(unsafe { libc::close(self.file.into_raw_fd()) }).map(drop)
    }

    /// Whether its size tells how much can be read.
    pub fn is_regular(&self) -> bool {
        self.is_regular
    }

    /// In bytes.
    pub fn size(&self) -> io::Result<u64> {
        (&self.file).seek(SeekFrom::End(0))
    }

    /// Notes a change after it has been made, so that a flush in another thread cannot use the note up too early.
    fn changed<T>(&self, result: T) -> T {
        self.is_dirty.store(true, Relaxed);
        result
    }

    /// Cuts it short, or adds zeros.
    pub fn set_size(&self, size: u64) -> io::Result<()> {
        self.changed(self.file.set_len(size))
    }

    /// Gets disk space for the first `size` bytes, which must be at most `i64::MAX`.
    pub fn allocate(&self, size: u64) -> io::Result<()> {
        // SAFETY: it takes no pointer.
        let call = || match unsafe { libc::posix_fallocate(self.file.as_raw_fd(), 0, size as _) } {
            0 => Ok(()),
            code => Err(io::Error::from_raw_os_error(code)),
        };
        if size == 0 { Ok(()) } else { self.changed(retry(call)) }
    }

    /// Waits until this process's changes are on the disk. If it has made none, there is no system call.
    pub fn flush(&self) -> io::Result<()> {
        match self.is_dirty.swap(false, Relaxed).then(|| self.file.sync_data()) {
            // Most devices keep nothing back, and refuse the call.
            Some(Err(error)) if self.is_regular || error.kind() != ErrorKind::InvalidInput => self.changed(Err(error)),
            _ => Ok(()),
        }
    }

    /// Returns how many bytes there were before the file's end.
    pub fn read(&self, offset: u64, bytes: &mut [u8]) -> io::Result<usize> {
        let mut done = 0;
        while done < bytes.len() {
            match retry(|| self.file.read_at(&mut bytes[done..], offset + done as u64))? {
                0 => break,
                len => done += len,
            }
        }
        Ok(done)
    }

    /// Writes all of `bytes`, or fails.
    pub fn write(&self, offset: u64, bytes: &[u8]) -> io::Result<()> {
        self.changed(self.file.write_all_at(bytes, offset))
    }

    /// Runs `work` while nobody else who locks writes to `range`, or if `writes`, reads it. It must not be empty.
    pub fn locked<T>(&self, range: Range<u64>, writes: bool, work: impl FnOnce() -> T) -> io::Result<T> {
        let set = |kind: libc::c_int| {
            let (l_start, l_len) = (range.start as _, (range.end - range.start) as _);
            let lock = libc::flock { l_type: kind as _, l_whence: libc::SEEK_SET as _, l_start, l_len, l_pid: 0 };
            // SAFETY: the command takes such a structure.
            retry(|| checked(unsafe { libc::fcntl(self.file.as_raw_fd(), libc::F_OFD_SETLKW, &lock) })).map(drop)
        };
        let _turn = lock(&self.turn);
        set(if writes { libc::F_WRLCK } else { libc::F_RDLCK })?;
        let result = work();
        set(libc::F_UNLCK).map(|()| result)
    }
}
