//! Combines small pieces that lie close together, so that they do not cost a system call each.

use super::Storage;
use std::io;
use std::ops::Range;

/// Adjacent bytes of a file, at least one.
#[derive(Clone, Copy)]
pub struct Piece {
    /// Of the first.
    pub offset: u64,
    /// Their number.
    pub len: usize,
}

impl Piece {
    pub(super) fn end(self) -> u64 {
        self.offset + self.len as u64
    }
}

/// The limits on pieces that are combined.
struct Closeness {
    /// From the start of one to the end of the next.
    step: u64,
    /// From the start of the first to the end of the last.
    span: u64,
}

/// A system call costs about as much as copying 8 KiB, and the sieve should stay in the cache.
const SIEVED: Closeness = Closeness { step: 8 << 10, span: 256 << 10 };
/// The gaps in a mapping cost next to nothing.
const MAPPED: Closeness = Closeness { step: 32 << 10, span: 8 << 20 };

impl Closeness {
    /// Divides pieces into groups that rise, each with its place among the packed bytes.
    fn groups<'a>(&'a self, mut pieces: &'a [Piece]) -> impl Iterator<Item = (&'a [Piece], Range<usize>)> {
        let mut packed = 0;
        std::iter::from_fn(move || {
            let start = pieces.first()?.offset;
            let is_close = |pair: &&[Piece]| {
                let (last, next) = (pair[0], pair[1]);
                next.offset >= last.end() && next.end() - last.offset <= self.step && next.end() - start <= self.span
            };
            let group = pieces.split_off(..1 + pieces.windows(2).take_while(is_close).count())?;
            let first = packed;
            packed += group.iter().map(|piece| piece.len).sum::<usize>();
            Some((group, first..packed))
        })
    }
}

impl Storage {
    /// Reads the pieces into `packed`, up to the first byte that the file lacks. Returns how many that is.
    pub fn read_pieces(&self, pieces: &[Piece], packed: &mut [u8]) -> io::Result<usize> {
        let (mut sieve, mut done) = (Vec::new(), 0);
        for (group, place) in SIEVED.groups(pieces) {
            let start = group[0].offset;
            if let [_, .., last] = group {
                let span = (last.end() - start) as usize;
                sieve.resize(span.max(sieve.len()), 0);
                let found = self.read(start, &mut sieve[..span])?;
                for piece in group {
                    let rest = sieve[..found].get((piece.offset - start) as usize..).unwrap_or_default();
                    let len = piece.len.min(rest.len());
                    packed[done..done + len].copy_from_slice(&rest[..len]);
                    done += len;
                }
            } else {
                done += self.read(start, &mut packed[place.clone()])?;
            }
            if done < place.end {
                break;
            }
        }
        Ok(done)
    }

    /// Writes all of `packed` to the pieces and to nothing else, or fails.
    pub fn write_pieces(&self, pieces: &[Piece], packed: &[u8]) -> io::Result<()> {
        for (group, place) in MAPPED.groups(pieces) {
            let (last, earlier) = group.split_last().expect("a group has a piece");
            let (mut rest, tail) = packed[place.clone()].split_at(place.len() - last.len);
            // This makes the file long enough to be mapped.
            self.write(last.offset, tail)?;
            // If that fails, writing each piece either works or tells why not.
            if !self.changed(self.write_mapped(earlier, rest)) {
                for piece in earlier {
                    self.write(piece.offset, &rest[..piece.len])?;
                    rest = &rest[piece.len..];
                }
            }
        }
        Ok(())
    }
}
