//! The `external32` representation: big-endian, with sizes that the standard fixes.

use crate::abi::NamedDatatype;
use crate::datatype::{Class, Definition, Float};
use crate::engine::copy::Flow;
use crate::engine::datatype::Buffer;
use crate::engine::reduce::{LongDouble, Quad};
use std::slice;

/// Native bytes that are converted at a time: a multiple of every number's size.
const PART: usize = 4 << 10;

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
    fn encode(self, native: &mut [u8], external: &mut [u8]) {
        if let (true, Ok(bytes)) = (self.is_long_double, <&mut [u8; 16]>::try_from(&mut *native)) {
            *bytes = Quad::from(LongDouble(*bytes)).0;
        }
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

/// Some equal numbers in a row.
struct Part<'a> {
    number: Number,
    /// Where they are in the native packed stream.
    offset: usize,
    /// Room for their native form.
    native: &'a mut [u8],
    /// Where they are in the external stream, and their length there.
    external: (usize, usize),
}

fn for_each_part(datatype: &Definition, count: usize, mut visit: impl FnMut(Part)) {
    let (mut room, mut offset, mut external_offset) = ([0; PART], 0, 0);
    datatype.for_each_scalar_run(count, |scalar, scalars| {
        let (number, end) = (Number::of(scalar), offset + scalars * scalar.class().size());
        while offset < end {
            let len = PART.min(end - offset);
            let external_len = len / number.native * number.external;
            visit(Part { number, offset, native: &mut room[..len], external: (external_offset, external_len) });
            (offset, external_offset) = (offset + len, external_offset + external_len);
        }
    });
}

/// # Safety
/// `buffer` must hold `count` elements of the datatype, and `to` must have room for their external form.
pub unsafe fn pack(buffer: &Buffer, datatype: &Definition, count: usize, to: *mut u8) {
    for_each_part(datatype, count, |Part { number, offset, native, external: (at, len) }| {
        // SAFETY: as the caller promises.
        let external = unsafe {
            buffer.read(offset, native.as_mut_ptr(), native.len(), Flow::Local);
            slice::from_raw_parts_mut(to.add(at), len)
        };
        let numbers = native.chunks_exact_mut(number.native).zip(external.chunks_exact_mut(number.external));
        numbers.for_each(|(native, external)| number.encode(native, external));
    });
}

/// # Safety
/// `buffer` must have room for `count` elements of the datatype, and `from` must hold their external form.
pub unsafe fn unpack(buffer: &Buffer, datatype: &Definition, count: usize, from: *const u8) {
    for_each_part(datatype, count, |Part { number, offset, native, external: (at, len) }| {
        // SAFETY: as the caller promises.
        let external = unsafe { slice::from_raw_parts(from.add(at), len) };
        let numbers = external.chunks_exact(number.external).zip(native.chunks_exact_mut(number.native));
        numbers.for_each(|(external, native)| number.decode(external, native));
        // SAFETY: as the caller promises.
        unsafe { buffer.write(offset, native.as_ptr(), native.len(), Flow::Local) };
    });
}
