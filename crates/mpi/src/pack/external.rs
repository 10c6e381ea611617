//! The `external32` representation: big-endian, with sizes that the standard fixes.

use crate::abi::NamedDatatype;
use crate::datatype::{Class, Definition, Float};
use crate::engine::copy::Flow;
use crate::engine::datatype::Buffer;
use crate::engine::reduce::{LongDouble, Quad};
use std::slice;

/// Native bytes that are packed or unpacked at a time.
const WINDOW: usize = 4 << 10;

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

/// Calls `convert` with each number and room for its native form. The rooms lie in a window that slides over the
/// packed stream: `load` gets it and its offset before it is used, and `store` afterwards.
fn for_each_number(
    datatype: &Definition,
    count: usize,
    load: impl Fn(usize, &mut [u8]),
    mut convert: impl FnMut(Number, &mut [u8]),
    store: impl Fn(usize, &[u8]),
) {
    let (mut window, mut offset, mut used, mut len) = ([0; WINDOW], 0, 0, 0);
    datatype.for_each_scalar_run(count, |scalar, scalars| {
        let number = Number::of(scalar);
        for _ in 0..scalars * scalar.class().size() / number.native {
            if used + number.native > len {
                store(offset, &window[..used]);
                (offset, used) = (offset + used, 0);
                len = WINDOW.min(count * datatype.size() - offset);
                load(offset, &mut window[..len]);
            }
            convert(number, &mut window[used..used + number.native]);
            used += number.native;
        }
    });
    store(offset, &window[..used]);
}

/// # Safety
/// `buffer` must hold `count` elements of the datatype, and `to` must have room for their external form.
pub unsafe fn pack(buffer: &Buffer, datatype: &Definition, count: usize, mut to: *mut u8) {
    // SAFETY: as the caller promises.
    let load = |at, window: &mut [u8]| unsafe { buffer.read(at, window.as_mut_ptr(), window.len(), Flow::Local) };
    let encode = |number: Number, native: &mut [u8]| {
        // SAFETY: as the caller promises.
        number.encode(native, unsafe { slice::from_raw_parts_mut(to, number.external) });
        to = to.wrapping_add(number.external);
    };
    for_each_number(datatype, count, load, encode, |_, _| {});
}

/// # Safety
/// `buffer` must have room for `count` elements of the datatype, and `from` must hold their external form.
pub unsafe fn unpack(buffer: &Buffer, datatype: &Definition, count: usize, mut from: *const u8) {
    let decode = |number: Number, native: &mut [u8]| {
        // SAFETY: as the caller promises.
        number.decode(unsafe { slice::from_raw_parts(from, number.external) }, native);
        from = from.wrapping_add(number.external);
    };
    // SAFETY: as the caller promises.
    let store = |at, window: &[u8]| unsafe { buffer.write(at, window.as_ptr(), window.len(), Flow::Local) };
    for_each_number(datatype, count, |_, _| {}, decode, store);
}
