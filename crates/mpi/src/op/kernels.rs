//! Which of the engine's kernels does each predefined operation on each class of datatype.
//!
//! Besides what the standard defines, programs written for MPICH may treat characters as integers, and integers of
//! any language and real numbers as truth values.

use crate::abi::NamedOp;
use crate::datatype::{Class, Float};
use crate::engine::reduce::*;
use num_complex::Complex;

/// The kernel of `$op` on `$type`, if it is in one of the groups.
macro_rules! among {
    ($op:ident, $type:ty: arithmetic) => { among!($op, $type; Sum = Sum, Prod = Product) };
    ($op:ident, $type:ty: order) => { among!($op, $type; Min = Min, Max = Max) };
    ($op:ident, $type:ty: bitwise) => { among!($op, $type; Band = And, Bor = Or, Bxor = Xor) };
    ($op:ident, $type:ty: logical) => { among!($op, $type; Land = LogicalAnd, Lor = LogicalOr, Lxor = LogicalXor) };
    ($op:ident, $type:ty: location) => { among!($op, $type; Minloc = MinLocation, Maxloc = MaxLocation) };
    ($op:ident, $type:ty: $first:ident $($others:ident)+) => {
        among!($op, $type: $first).or_else(|| among!($op, $type: $($others)+))
    };
    ($op:ident, $type:ty; $($named:ident = $operation:ident),+) => {
        match $op {
            $(NamedOp::$named => Some(Kernel::of::<$type, $operation>()),)+
            _ => None,
        }
    };
}

/// The same, on whichever of the integer types has this size.
macro_rules! by_size {
    ($op:ident, $size:ident, [$($type:ty),+]: $groups:tt) => {
        match $size {
            $(_ if $size == size_of::<$type>() => by_size!($op, $type: $groups),)+
            _ => None,
        }
    };
    ($op:ident, $type:ty: ($($group:ident)+)) => { among!($op, $type: $($group)+) };
}

pub fn find(op: NamedOp, class: Class) -> Option<Kernel> {
    match class {
        // Only their order tells signed integers from unsigned ones.
        Class::Signed(size) => {
            by_size!(op, size, [i8, i16, i32, i64, i128]: (order)).or_else(|| find(op, Class::Unsigned(size)))
        }
        Class::Unsigned(size) => by_size!(op, size, [u8, u16, u32, u64, u128]: (arithmetic order bitwise logical)),
        Class::Logical(size) => by_size!(op, size, [u8, u16, u32, u64, u128]: (logical)),
        Class::Byte => among!(op, u8: bitwise),
        Class::Real(Float::Half) => among!(op, Half: arithmetic order logical),
        Class::Real(Float::Brain) => among!(op, BrainFloat: arithmetic order logical),
        Class::Real(Float::Single) => among!(op, f32: arithmetic order logical),
        Class::Real(Float::Double) => among!(op, f64: arithmetic order logical),
        Class::Real(Float::LongDouble) => among!(op, LongDouble: arithmetic order logical),
        Class::Real(Float::Quad) => among!(op, Quad: arithmetic order logical),
        Class::Complex(Float::Half) => among!(op, Complex<Half>: arithmetic),
        Class::Complex(Float::Single) => among!(op, Complex<f32>: arithmetic),
        Class::Complex(Float::Double) => among!(op, Complex<f64>: arithmetic),
        Class::Complex(Float::LongDouble) => among!(op, Complex<LongDouble>: arithmetic),
        Class::Complex(Float::Quad) => among!(op, Complex<Quad>: arithmetic),
        Class::Complex(Float::Brain) | Class::Opaque(_) => None,
        Class::Pair(value, index) => match (value.class(), index.class()) {
            (Class::Signed(2), Class::Signed(4)) => among!(op, Located<i16, i32>: location),
            (Class::Signed(4), Class::Signed(4)) => among!(op, Located<i32, i32>: location),
            (Class::Signed(8), Class::Signed(4)) => among!(op, Located<i64, i32>: location),
            (Class::Real(Float::Single), Class::Signed(4)) => among!(op, Located<f32, i32>: location),
            (Class::Real(Float::Double), Class::Signed(4)) => among!(op, Located<f64, i32>: location),
            (Class::Real(Float::LongDouble), Class::Signed(4)) => among!(op, Located<LongDouble, i32>: location),
            (Class::Real(Float::Single), Class::Real(Float::Single)) => among!(op, Located<f32, f32>: location),
            (Class::Real(Float::Double), Class::Real(Float::Double)) => among!(op, Located<f64, f64>: location),
            _ => None,
        },
    }
}
