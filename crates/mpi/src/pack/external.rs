//! The `external32` representation: big-endian, with sizes that the standard fixes.

use super::batch::{Batch, Staging};
use crate::Result;
use crate::abi::NamedDatatype;
use crate::datatype::{Class, Definition, Float};
use crate::engine::datatype::Buffer;
use crate::engine::reduce::{LongDouble, Quad};
use std::slice;

/// Bytes that are packed or unpacked at a time. They stay in the nearest cache.
const BATCH: usize = 8 << 10;

/// A scalar, or half of a complex one.
#[derive(Clone, Copy)]
struct Number {
    native: usize,
    external: usize,
    is_signed: bool,
    /// It is stored as a binary128, whatever it is here.
    is_long_double: bool,
}

impl Number {
    fn of(scalar: NamedDatatype) -> Self {
        let (class, parts) = match scalar.class() {
            Class::Complex(float) => (Class::Real(float), 2),
            class => (class, 1),
        };
        Self {
            native: class.size(),
            external: scalar.external_size() / parts,
            is_signed: matches!(class, Class::Signed(_)),
            is_long_double: class == Class::Real(Float::LongDouble),
        }
    }

    /// An integer that is too large keeps its low bytes, as the standard says.
    fn encode(self, native: &[u8], external: &mut [u8]) {
        let long_double = <[u8; 16]>::try_from(native).ok().filter(|_| self.is_long_double);
        let quad = long_double.map(|bytes| Quad::from(LongDouble(bytes)).0);
        let native = quad.as_ref().map_or(native, |quad| quad);
        external.iter_mut().rev().zip(native).for_each(|(to, from)| *to = *from);
    }

    fn decode(self, external: &[u8], native: &mut [u8]) {
        let sign = if self.is_signed && (external[0] as i8) < 0 { u8::MAX } else { 0 };
        let bytes = external.iter().rev().copied().chain(std::iter::repeat(sign));
        native.iter_mut().zip(bytes).for_each(|(to, from)| *to = from);
        if let (true, Ok(bytes)) = (self.is_long_double, <&mut [u8; 16]>::try_from(native)) {
            *bytes = LongDouble::from(Quad(*bytes)).0;
        }
    }
}

/// Turns numbers round, several at a time.
fn reverse<const SIZE: usize>(from: &[u8], to: &mut [u8]) {
    for (from, to) in from.as_chunks::<SIZE>().0.iter().zip(to.as_chunks_mut::<SIZE>().0) {
        *to = std::array::from_fn(|index| from[SIZE - 1 - index]);
    }
}

/// Converts a batch from its packed native form if `ENCODES`, and otherwise to it.
fn convert<const ENCODES: bool>(batch: &Batch, mut from: &[u8], mut to: &mut [u8]) {
    for run in &batch.runs {
        let number = Number::of(run.scalar);
        let (native, external) = ((run.native_len(), number.native), (run.stored_len(), number.external));
        let ((from_len, from_size), (to_len, to_size)) = if ENCODES { (native, external) } else { (external, native) };
        let (source, target);
        (source, from) = from.split_at(from_len);
        (target, to) = to.split_at_mut(to_len);
        match (from_size, to_size) {
            (1, 1) => target.copy_from_slice(source),
            (2, 2) => reverse::<2>(source, target),
            (4, 4) => reverse::<4>(source, target),
            (8, 8) => reverse::<8>(source, target),
            _ => source.chunks(from_size).zip(target.chunks_mut(to_size)).for_each(|(from, to)| match ENCODES {
                true => number.encode(from, to),
                false => number.decode(from, to),
            }),
        }
    }
}

/// The size of a scalar.
pub fn size_of(scalar: NamedDatatype) -> Result<usize> {
    Ok(scalar.external_size())
}

/// Converts a batch of the scalars in `buffer`.
///
/// # Safety
/// The buffer must be readable.
pub unsafe fn encode(batch: &Batch, buffer: &Buffer, to: &mut [u8], staging: &mut Staging) {
    // SAFETY: as the caller promises.
    convert::<true>(batch, unsafe { staging.outgoing(buffer, batch.native.clone()) }, to);
}

/// The reverse of [`encode`].
///
/// # Safety
/// The buffer must be writable.
pub unsafe fn decode(batch: &Batch, from: &[u8], buffer: &Buffer, staging: &mut Staging) -> Result<()> {
    let fill = |native: &mut [u8]| {
        convert::<false>(batch, from, native);
        Ok(native.len())
    };
    // SAFETY: as the caller promises.
    unsafe { staging.incoming(buffer, batch.native.clone(), fill) }.map(drop)
}

/// # Safety
/// `buffer` must hold `count` elements of the datatype, and `to` must have room for their external form.
pub unsafe fn pack(buffer: &Buffer, datatype: &Definition, count: usize, to: *mut u8) -> Result<()> {
    let mut staging = Staging::default();
    Batch::for_each(datatype, count, &size_of, BATCH, |batch| {
        // SAFETY: as the caller promises.
        unsafe {
            let to = slice::from_raw_parts_mut(to.add(batch.stored.start), batch.stored.len());
            encode(batch, buffer, to, &mut staging);
        }
        Ok(())
    })
}

/// # Safety
/// `buffer` must have room for `count` elements of the datatype, and `from` must hold their external form.
pub unsafe fn unpack(buffer: &Buffer, datatype: &Definition, count: usize, from: *const u8) -> Result<()> {
    let mut staging = Staging::default();
    // SAFETY: as the caller promises.
    Batch::for_each(datatype, count, &size_of, BATCH, |batch| unsafe {
        decode(batch, slice::from_raw_parts(from.add(batch.stored.start), batch.stored.len()), buffer, &mut staging)
    })
}
