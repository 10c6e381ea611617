//! Bookkeeping for allocation, in offsets. It is private to each process and deterministic, so ranks that make
//! the same calls get the same offsets, and no stray put can damage it.

mod frames;
mod ranges;

pub use frames::{FRAME, Frames};
pub use ranges::{GRANULE, Ranges};
