//! Moves bytes between a buffer and the file, with no other rank's help.

use super::view::View;
use super::{Direction, File};
use crate::Result;
use crate::engine::datatype::Buffer;
use crate::engine::storage::Piece;
use crate::pack::batch::Staging;

/// The bytes that are packed, converted or listed as pieces at a time.
pub const PART: usize = 1 << 20;
/// Short runs make a part shorter, so that their list stays in the cache.
const PIECES_PER_PART: usize = 32 << 10;

/// Bytes that need no conversion, with their place in the view. Whoever makes one vouches for the buffer.
#[derive(Clone, Copy)]
pub struct Transfer<'a> {
    pub file: &'a File,
    pub view: &'a View,
    pub direction: Direction,
    pub position: u64,
    pub buffer: &'a Buffer,
}

impl Transfer<'_> {
    /// Returns how many bytes have moved, which is fewer than all only if a read meets the file's end.
    pub fn directly(self) -> Result<usize> {
        let Self { file, view, direction, position, buffer } = self;
        let is_bulk = buffer.layout.is_none() && view.run_len >= PART;
        let part = if is_bulk { 1 << 30 } else { PART.min(view.run_len.saturating_mul(PIECES_PER_PART)) };
        let (mut staging, mut pieces, mut done) = (Staging::default(), Vec::<Piece>::new(), 0);
        while done < buffer.len {
            let range = done..buffer.len.min(done + part);
            pieces.clear();
            view.for_each_piece(position + done as u64, range.len(), |piece| pieces.push(piece));
            if direction == Direction::Write {
                // SAFETY: the maker vouches for the buffer.
                let packed = unsafe { staging.outgoing(buffer, range.clone()) };
                file.checked("write", file.storage.write_pieces(&pieces, packed))?;
                done = range.end;
            } else {
                let fill = |packed: &mut [u8]| file.checked("read", file.storage.read_pieces(&pieces, packed));
                // SAFETY: the maker vouches for the buffer.
                done += unsafe { staging.incoming(buffer, range.clone(), fill) }?;
            }
            if done < range.end {
                break;
            }
        }
        Ok(done)
    }
}
