//! The hints that a file heeds. One with a value that makes no sense is ignored.

use super::File;
use crate::abi::Handle;
use crate::info::Info;
use crate::{Result, about, lock};
use std::os::unix::ffi::OsStrExt;

const EXCHANGES: &str = "collective_buffering";
const WINDOW: &str = "cb_buffer_size";
const PERMISSIONS: &str = "file_perm";

/// Windows are multiples of this, so that no two ranks write to one page.
pub const PAGE: usize = 4 << 10;
const LARGEST_WINDOW: usize = 64 << 20;

#[derive(Clone, Copy)]
pub struct Hints {
    /// Whether collective calls may pass data through other ranks.
    pub exchanges: bool,
    /// The bytes of the file that a rank then serves at a time.
    pub window: usize,
    pub permissions: Option<u32>,
}

fn text(info: Option<&Info>, key: &str) -> Option<String> {
    Some(String::from_utf8(info?.value(key)?).ok()?.trim().into())
}

impl Hints {
    /// Those given on opening.
    pub fn first(info: Handle) -> Result<Self> {
        let permissions = text(Info::optional(info, "info")?.map(|info| &**info), PERMISSIONS);
        let permissions = permissions.and_then(|text| u32::from_str_radix(&text, 8).ok()).filter(|&bits| bits <= 0o777);
        Self { exchanges: true, window: 1 << 20, permissions }.with(info)
    }

    pub fn with(self, info: Handle) -> Result<Self> {
        let info = Info::optional(info, "info")?.map(|info| &**info);
        let exchanges = text(info, EXCHANGES).and_then(|text| text.parse().ok()).unwrap_or(self.exchanges);
        let window = text(info, WINDOW).and_then(|text| text.parse().ok()).filter(|&bytes| bytes > 0);
        Ok(Self { exchanges, window: window.unwrap_or(self.window).min(LARGEST_WINDOW).next_multiple_of(PAGE), ..self })
    }
}

impl File {
    /// It needs no other rank, since each collective call settles on hints that all allow.
    pub fn set_info(&self, info: Handle) -> Result<()> {
        let hints = &mut lock(&self.state).hints;
        hints.with(info).map(|new| *hints = new)
    }

    pub fn info(&self) -> Info {
        let Hints { exchanges, window, permissions } = lock(&self.state).hints;
        let name = self.name.as_os_str().as_bytes();
        let pairs = [
            (EXCHANGES, Some(exchanges.to_string().into_bytes())),
            (WINDOW, Some(window.to_string().into())),
            (PERMISSIONS, permissions.map(|bits| format!("{bits:04o}").into())),
            ("filename", (name.len() < crate::abi::MAX_INFO_VAL.get() as usize).then(|| name.into())),
            (about::MEMORY_KINDS.0, Some(about::MEMORY_KINDS.1.into())),
        ];
        pairs.into_iter().filter_map(|(key, value)| Some((key, value?))).collect()
    }
}
