//! Where the running executable keeps its variables. See dl_iterate_phdr(3).
#![allow(unsafe_code)]

use super::mapping::page_size;
use libc::{PF_W, PT_GNU_RELRO, PT_LOAD, c_int, c_void, dl_phdr_info};
use std::fs::File;
use std::ops::Range;
use std::os::unix::fs::FileExt;

/// Whole pages of variables.
pub struct Writable {
    pub pages: Range<usize>,
    /// Pages from here on do not come from the file, and start as zeros.
    zero_from: usize,
}

/// The executable's own segments, without those of shared libraries.
#[derive(Default)]
pub struct Image {
    /// In ascending order. Linkers make several, and some of them turn read-only after loading.
    pub writable: Vec<Writable>,
    pub read_only: Vec<Range<usize>>,
}

impl Image {
    pub fn find() -> Self {
        unsafe extern "C" fn take_first(object: *mut dl_phdr_info, _: usize, image: *mut c_void) -> c_int {
            // SAFETY: the loader describes a loaded object, and `image` is the one passed below.
            unsafe {
                let headers = std::slice::from_raw_parts((*object).dlpi_phdr, (*object).dlpi_phnum.into());
                *image.cast::<Image>() = Image::from_headers((*object).dlpi_addr as usize, headers);
            }
            1
        }
        let mut image = Self::default();
        // SAFETY: the callback keeps the loader's contract. The executable is always the first object.
        unsafe { libc::dl_iterate_phdr(Some(take_first), (&raw mut image).cast()) };
        image
    }

    fn from_headers(bias: usize, headers: &[libc::Elf64_Phdr]) -> Self {
        let page = page_size();
        let span = |header: &libc::Elf64_Phdr| {
            let start = bias + header.p_vaddr as usize;
            start..start + header.p_memsz as usize
        };
        let relro = headers.iter().find(|header| header.p_type == PT_GNU_RELRO).map_or(0..0, span);
        let mut image = Self { writable: Vec::new(), read_only: vec![relro.clone()] };
        for header in headers.iter().filter(|header| header.p_type == PT_LOAD) {
            let Range { start, end } = span(header);
            let zero_from = (start + header.p_filesz as usize).next_multiple_of(page);
            let start = if relro.contains(&start) { relro.end } else { start };
            if header.p_flags & PF_W == 0 {
                image.read_only.push(start..end);
            } else if start < end {
                image.writable.push(Writable { pages: start / page * page..end.next_multiple_of(page), zero_from });
            }
        }
        image
    }

    /// From the first variable to the last.
    pub fn span(&self) -> Range<usize> {
        self.writable.first().zip(self.writable.last()).map_or(0..0, |(first, last)| first.pages.start..last.pages.end)
    }
}

impl Writable {
    /// The pages that may hold something other than zeros. Asking the kernel spares a fault on every page of
    /// a large array that nothing has touched.
    pub fn used_pages(&self) -> Vec<usize> {
        const PRESENT_OR_SWAPPED: u64 = 3 << 62;
        let page = page_size();
        let mut states = vec![0u64; self.pages.len() / page];
        let position = (self.pages.start / page * size_of::<u64>()) as u64;
        let known = File::open("/proc/self/pagemap")
            .and_then(|map| map.read_exact_at(bytemuck::cast_slice_mut(&mut states), position))
            .is_ok();
        let used = |(start, state): &(usize, u64)| !known || *start < self.zero_from || state & PRESENT_OR_SWAPPED != 0;
        self.pages.clone().step_by(page).zip(states).filter(used).map(|(start, _)| start).collect()
    }
}
