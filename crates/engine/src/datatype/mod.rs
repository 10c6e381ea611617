//! Data that is scattered in memory, seen as one stream of packed bytes.
//!
//! A [`Pattern`] says where the bytes of one element lie, a [`Layout`] adds the distance between elements, and a
//! [`Buffer`] puts a layout at an address. Any range of the stream can be packed or unpacked with no state kept
//! between calls.
//!
//! Addresses wrap, so a buffer may start at null and have absolute addresses as its offsets.
#![allow(unsafe_code)]

mod buffer;
mod course;
mod pattern;
mod table;
#[cfg(test)]
mod tests;
mod transfer;
mod walk;

pub use buffer::Buffer;
pub use course::{Course, Order};
pub use pattern::Pattern;
pub use walk::Layout;
