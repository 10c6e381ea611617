//! What each predefined datatype is.

use super::map::Map;
use super::recipe::Recipe;
use super::signature::Signature;
use super::{Definition, argument, predefined};
use crate::Result;
use crate::abi::{COMBINER_NAMED, DATATYPE_NULL, Handle, NamedDatatype};
use std::ffi::c_char;
use std::sync::Arc;

/// A format of floating-point numbers.
#[derive(Clone, Copy, PartialEq)]
pub enum Float {
    Half,
    Brain,
    Single,
    Double,
    LongDouble,
    Quad,
}

impl Float {
    pub fn size(self) -> usize {
        match self {
            Self::Half | Self::Brain => 2,
            Self::Single => 4,
            Self::Double => 8,
            Self::LongDouble | Self::Quad => 16,
        }
    }
}

/// What the bytes of a predefined datatype mean. The numbers are sizes.
#[derive(Clone, Copy, PartialEq)]
pub enum Class {
    Signed(usize),
    Unsigned(usize),
    Logical(usize),
    Real(Float),
    Complex(Float),
    Byte,
    /// It has no arithmetic.
    Opaque(usize),
    /// A value and an index.
    Pair(NamedDatatype, NamedDatatype),
}

impl Class {
    /// In packed bytes.
    pub fn size(self) -> usize {
        match self {
            Self::Signed(size) | Self::Unsigned(size) | Self::Logical(size) | Self::Opaque(size) => size,
            Self::Real(float) => float.size(),
            Self::Complex(float) => 2 * float.size(),
            Self::Byte => 1,
            Self::Pair(value, index) => value.class().size() + index.class().size(),
        }
    }
}

impl NamedDatatype {
    /// Fortran's types are as GNU Fortran has them by default.
    pub fn class(self) -> Class {
        use self::Float as Format;
        use NamedDatatype::*;
        match self {
            Char if c_char::MIN == 0 => Class::Unsigned(1),
            Char | SignedChar | Int8T | Integer1 | Character => Class::Signed(1),
            Short | Int16T | Integer2 => Class::Signed(2),
            Int | Int32T | Integer | Integer4 => Class::Signed(4),
            Long | LongLongInt | Int64T | Integer8 | Aint | Count | Offset => Class::Signed(8),
            Integer16 => Class::Signed(16),
            UnsignedChar | Uint8T => Class::Unsigned(1),
            UnsignedShort | Uint16T => Class::Unsigned(2),
            Unsigned | Uint32T => Class::Unsigned(4),
            UnsignedLong | UnsignedLongLong | Uint64T => Class::Unsigned(8),
            CBool | CxxBool | Logical1 => Class::Logical(1),
            Logical2 => Class::Logical(2),
            Logical | Logical4 => Class::Logical(4),
            Logical8 => Class::Logical(8),
            Logical16 => Class::Logical(16),
            Real2 | CFloat16 => Class::Real(Format::Half),
            Bfloat16 => Class::Real(Format::Brain),
            Self::Float | Real | Real4 => Class::Real(Format::Single),
            Double | DoublePrecision | Real8 => Class::Real(Format::Double),
            LongDouble => Class::Real(Format::LongDouble),
            Real16 => Class::Real(Format::Quad),
            Complex4 => Class::Complex(Format::Half),
            CFloatComplex | CxxFloatComplex | Complex | Complex8 => Class::Complex(Format::Single),
            CDoubleComplex | CxxDoubleComplex | DoubleComplex | Complex16 => Class::Complex(Format::Double),
            CLongDoubleComplex | CxxLongDoubleComplex => Class::Complex(Format::LongDouble),
            Complex32 => Class::Complex(Format::Quad),
            Byte => Class::Byte,
            Lb | Ub => Class::Opaque(0),
            Packed => Class::Opaque(1),
            Wchar => Class::Opaque(4),
            ShortInt => Class::Pair(Short, Int),
            TwoInt => Class::Pair(Int, Int),
            LongInt => Class::Pair(Long, Int),
            FloatInt => Class::Pair(Self::Float, Int),
            DoubleInt => Class::Pair(Double, Int),
            LongDoubleInt => Class::Pair(LongDouble, Int),
            TwoInteger => Class::Pair(Integer, Integer),
            TwoReal => Class::Pair(Real, Real),
            TwoDoublePrecision => Class::Pair(DoublePrecision, DoublePrecision),
        }
    }

    pub fn is_scalar(self) -> bool {
        !matches!(self.class(), Class::Pair(..))
    }

    /// A scalar's size in `external32`.
    pub fn external_size(self) -> usize {
        match self {
            Self::Long | Self::UnsignedLong => 4,
            Self::Wchar => 2,
            _ => self.class().size(),
        }
    }
}

pub(super) fn define(which: NamedDatatype) -> Definition {
    let (size, mut signature) = (which.class().size(), Signature::default());
    let map = match which.class() {
        _ if which == NamedDatatype::Lb => Map::default().marked(Some(0), None),
        _ if which == NamedDatatype::Ub => Map::default().marked(None, Some(0)),
        Class::Pair(value, index) => {
            let [value, index] = [value, index].map(|part| Arc::clone(&predefined(part).definition));
            let offset = value.size().next_multiple_of(index.alignment()) as i64;
            let map = Map::list([Some(value.map.clone()), index.map.clone().shifted(offset)]).and_then(Map::padded);
            signature = Signature::of(vec![(value, 1), (index, 1)]);
            map.expect("a pair is small")
        }
        class => {
            (signature.scalars, signature.external_size) = (size.min(1), which.external_size());
            Map::scalar(size, if let Class::Complex(part) = class { part.size() } else { size })
        }
    };
    signature.uniform = Some(which);
    let definition = Definition::new(map, signature, Recipe::new(COMBINER_NAMED, false));
    definition.commit();
    definition.make_permanent(which.handle());
    definition
}

/// The predefined pair of these two, or `MPI_DATATYPE_NULL`.
pub fn value_index(value: Handle, index: Handle) -> Result<Handle> {
    argument(value, "value_type").and(argument(index, "index_type"))?;
    let wanted = NamedDatatype::from_handle(value).zip(NamedDatatype::from_handle(index));
    let is_wanted =
        |pair: &NamedDatatype| wanted.is_some_and(|(value, index)| pair.class() == Class::Pair(value, index));
    Ok(NamedDatatype::ALL.into_iter().find(is_wanted).map_or(DATATYPE_NULL.get(), NamedDatatype::handle))
}
