//! The settings that concern messages.

use super::Post;
use super::packet::INLINE;
use crate::{Result, config};

/// A way to move a long message between private buffers.
#[derive(Clone, Copy, PartialEq)]
pub enum Mechanism {
    /// Two copies through shared memory.
    Ring,
    /// `process_vm_readv`.
    Cma,
    /// The driver behind `/dev/knem`.
    Knem,
}

/// KNEM's slots are bytes of one page.
const MOST_KNEM_COPIES: usize = 4096;

/// Their values.
#[derive(Clone, Copy)]
pub struct Settings {
    /// See [`config::COPY`].
    pub forced: Option<Mechanism>,
    /// See [`config::EAGER_LIMIT`].
    pub eager_limit: usize,
    pub(super) inline_limit: usize,
    /// See [`config::KNEM_DMA_THRESHOLD`].
    pub knem_dma_threshold: usize,
    /// See [`config::KNEM_COPIES`].
    pub knem_copies: usize,
}

impl Settings {
    /// Those in force, or that would be if messages started now.
    pub fn current() -> Result<Self> {
        Post::started().map_or_else(Self::read, |post| Ok(post.office(|office| office.settings)))
    }

    /// Gives a setting a value, if that is valid. Once messages have started, only the limits on length can change.
    pub fn change(setting: &config::Setting, text: String) -> Result<()> {
        let before = setting.choose(Some(text));
        let new = Self::read().inspect_err(|_| _ = setting.choose(before))?;
        if let Some(post) = Post::started() {
            post.office(|office| {
                let Self { forced, knem_copies, .. } = office.settings;
                office.settings = Self { forced, knem_copies, ..new };
            });
        }
        Ok(())
    }

    pub(super) fn read() -> Result<Self> {
        let forced = config::COPY.parse("one of ring, cma and knem", |text| match &*text.to_lowercase() {
            "ring" => Some(Mechanism::Ring),
            "cma" => Some(Mechanism::Cma),
            "knem" => Some(Mechanism::Knem),
            _ => None,
        })?;
        let copies = config::KNEM_COPIES.parse(&format!("a number from 0 to {MOST_KNEM_COPIES}"), |text| {
            text.parse().ok().filter(|&copies| copies <= MOST_KNEM_COPIES)
        })?;
        let eager_limit = config::EAGER_LIMIT.size()?.unwrap_or(32 << 10);
        Ok(Self {
            forced,
            eager_limit,
            inline_limit: eager_limit.min(INLINE),
            knem_dma_threshold: config::KNEM_DMA_THRESHOLD.size()?.unwrap_or(1 << 20),
            knem_copies: copies.unwrap_or(16),
        })
    }
}
