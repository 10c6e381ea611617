//! Writes many small pieces through a mapping of the file.
//!
//! The kernel makes the copy, because a store of our own would raise SIGBUS on a full disk.

use super::{Piece, Storage};
use crate::config;
use rustix::fs::{OFlags, fcntl_getfl, fstatfs};
use rustix::mm::{MapFlags, ProtFlags, mmap, munmap};

/// What a mapping and each of its pages cost, in writes of one piece.
const MAPPING_COST: usize = 12;
const PAGE_COST: usize = 2;

/// Others may send whole pages to a server, and so undo what another host writes to the gaps. The last is ZFS.
const LOCAL_FILE_SYSTEMS: [u32; 7] = [
    libc::EXT4_SUPER_MAGIC as _,
    libc::XFS_SUPER_MAGIC as _,
    libc::BTRFS_SUPER_MAGIC as _,
    libc::F2FS_SUPER_MAGIC as _,
    libc::TMPFS_MAGIC as _,
    libc::OVERLAYFS_SUPER_MAGIC as _,
    0x2fc1_2fc1,
];

impl Storage {
    fn is_mappable(&self) -> bool {
        *self.is_mappable.get_or_init(|| {
            // The setting is how users keep us from a call that their sandbox punishes.
            let is_ring = config::COPY.parse("a mechanism", |text| Some(text.eq_ignore_ascii_case("ring")));
            self.is_regular
                && !matches!(is_ring, Ok(Some(true)))
                && fcntl_getfl(&self.file).is_ok_and(|flags| flags.contains(OFlags::RDWR))
                && fstatfs(&self.file).is_ok_and(|system| LOCAL_FILE_SYSTEMS.contains(&(system.f_type as u32)))
        })
    }

    /// The pieces must rise, and lie within the file. Returns false if this does not pay, or has not worked.
    pub(super) fn write_mapped(&self, pieces: &[Piece], packed: &[u8]) -> bool {
        let page = rustix::param::page_size();
        let [first, .., last] = pieces else { return false };
        let shift = page.ilog2();
        let pages = pieces.chunk_by(|one, next| one.offset >> shift == next.offset >> shift).count();
        if pieces.len() < MAPPING_COST + PAGE_COST * pages || !self.is_mappable() {
            return false;
        }
        let start = first.offset >> shift << shift;
        let (len, protection) = ((last.end() - start) as usize, ProtFlags::READ | ProtFlags::WRITE);
        // SAFETY: the kernel chooses the address.
        let mapping = unsafe { mmap(std::ptr::null_mut(), len, protection, MapFlags::SHARED, &self.file, start) };
        let Ok(mapping) = mapping else { return false };
        let (pid, mut rest, mut targets) = (std::process::id() as libc::pid_t, packed, Vec::new());
        let has_worked = pieces.chunks(libc::UIO_MAXIOV as usize).all(|pieces| {
            targets.clear();
            targets.extend(pieces.iter().map(|piece| libc::iovec {
                iov_base: mapping.wrapping_byte_add((piece.offset - start) as usize),
                iov_len: piece.len,
            }));
            let len = pieces.iter().map(|piece| piece.len).sum();
            let source = libc::iovec { iov_base: rest.as_ptr().cast_mut().cast(), iov_len: len };
            rest = &rest[len..];
            // SAFETY: the targets lie in our mapping. They are the call's local side, on which pieces are cheap.
            unsafe { libc::process_vm_readv(pid, targets.as_ptr(), targets.len() as _, &source, 1, 0) == len as isize }
        });
        // SAFETY: nothing refers to the mapping any more.
        unsafe { munmap(mapping, len) }.is_ok() && has_worked
    }
}
