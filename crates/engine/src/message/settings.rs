//! The settings that concern messages.

use super::packet::INLINE;
use crate::{Result, config};

/// A way to move a long message between private buffers.
#[derive(Clone, Copy, PartialEq)]
pub enum Mechanism {
    Ring,
    Cma,
    Knem,
}

/// KNEM's slots are bytes of one page.
const MOST_KNEM_COPIES: usize = 4096;

pub struct Settings {
    pub forced: Option<Mechanism>,
    pub eager_limit: usize,
    pub inline_limit: usize,
    pub knem_dma_threshold: usize,
    pub knem_copies: usize,
}

impl Settings {
    pub fn read() -> Result<Self> {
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
