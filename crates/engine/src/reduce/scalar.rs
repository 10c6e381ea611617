//! What each operation does to each type that Rust can compute with.

use super::loops::{Scalar, combine};
use super::*;
use num_complex::Complex;

macro_rules! define {
    ($type:ty = $family:expr, |$left:ident, $right:ident| $($operation:ident: $result:expr;)+) => {
        element!($type = $family);

        $(impl Operation<$type> for $operation {
            const KERNEL: Kernel = Kernel::new::<$type>($operation::ID, combine::<$type, Self>);
        }

        impl Scalar<$type> for $operation {
            #[inline(always)]
            fn apply($left: $type, $right: $type) -> $type {
                $result
            }
        })+
    };
}

macro_rules! integers {
    ($($type:ty)+) => {$(
        define! { $type = 1 + (<$type>::MIN == 0) as u8, |left, right|
            Sum: left.wrapping_add(right);
            Product: left.wrapping_mul(right);
            Min: left.min(right);
            Max: left.max(right);
            And: left & right;
            Or: left | right;
            Xor: left ^ right;
            LogicalAnd: ((left != 0) & (right != 0)).into();
            LogicalOr: ((left != 0) | (right != 0)).into();
            LogicalXor: ((left != 0) ^ (right != 0)).into();
        }
    )+};
}

/// The result of an arithmetic operation, with every NaN made the same.
trait Settled {
    fn settled(self) -> Self;
}

macro_rules! floats {
    ($($type:ident $bits:ident),+) => {$(
        impl Settled for $type {
            /// Which of two NaNs survives depends on the order of operands, which the compiler may change from
            /// one loop to the next. The test is on bits, as the compiler may drop one that is on floats.
            #[inline(always)]
            fn settled(self) -> Self {
                let is_nan = self.to_bits() & ($bits::MAX >> 1) > $type::INFINITY.to_bits();
                $type::from_bits(if is_nan { $type::NAN.to_bits() } else { self.to_bits() })
            }
        }

        impl Settled for Complex<$type> {
            #[inline(always)]
            fn settled(self) -> Self {
                Complex::new(self.re.settled(), self.im.settled())
            }
        }

        define! { $type = 3, |left, right|
            Sum: (left + right).settled();
            Product: (left * right).settled();
            Min: if right < left || right.is_nan() { right } else { left };
            Max: if right > left || right.is_nan() { right } else { left };
            LogicalAnd: ((left != 0.0) & (right != 0.0)).into();
            LogicalOr: ((left != 0.0) | (right != 0.0)).into();
            LogicalXor: ((left != 0.0) ^ (right != 0.0)).into();
        }
        define! { Complex<$type> = 4, |left, right|
            Sum: (left + right).settled();
            Product: (left * right).settled();
        }
    )+};
}

/// These compute in `f32`, which has so many more digits that rounding twice changes no sum or product.
macro_rules! narrow_floats {
    ($($type:ident = $family:literal),+) => {$(
        narrow_floats!($type = $family: Sum Product Min Max LogicalAnd LogicalOr LogicalXor);
    )+};
    ($type:ident = $family:literal: $($operation:ident)+) => {
        define! { $type = $family, |left, right|
            $($operation: $type::round($operation::apply(left.widen(), right.widen()));)+
        }
    };
}

#[inline(always)]
fn in_singles<O: Scalar<Complex<f32>>>(left: Complex<Half>, right: Complex<Half>) -> Complex<Half> {
    let widen = |value: Complex<Half>| Complex::new(value.re.widen(), value.im.widen());
    let result = O::apply(widen(left), widen(right));
    Complex::new(Half::round(result.re), Half::round(result.im))
}

#[inline(always)]
fn first_in_order<V: Copy + PartialOrd, I: Copy + PartialOrd>(
    left: Located<V, I>,
    right: Located<V, I>,
    precedes: impl Fn(&V, &V) -> bool,
) -> Located<V, I> {
    let is_nan = |value: V| value.partial_cmp(&value).is_none();
    let beats = |one: V, other: V| precedes(&one, &other) || (is_nan(one) && !is_nan(other));
    if beats(right.0, left.0) || (!beats(left.0, right.0) && { right.1 } < { left.1 }) { right } else { left }
}

macro_rules! pairs {
    ($($value:ty, $index:ty = $family:literal;)+) => {$(
        define! { Located<$value, $index> = $family, |left, right|
            MinLocation: first_in_order(left, right, PartialOrd::lt);
            MaxLocation: first_in_order(left, right, PartialOrd::gt);
        }
    )+};
}

integers!(i8 i16 i32 i64 i128 isize u8 u16 u32 u64 u128 usize);
floats!(f32 u32, f64 u64);
narrow_floats!(Half = 3, BrainFloat = 5);

define! { Complex<Half> = 4, |left, right|
    Sum: in_singles::<Sum>(left, right);
    Product: in_singles::<Product>(left, right);
}

pairs! {
    i16, i32 = 1;
    i32, i32 = 1;
    i64, i32 = 1;
    f32, i32 = 3;
    f64, i32 = 3;
    f32, f32 = 4;
    f64, f64 = 4;
}

#[cfg(test)]
mod tests {
    use super::*;
    use proptest::prelude::*;

    /// Checks the kernel against one element at a time, with the output apart and in the place of each input.
    fn agrees<T: Element, O: Operation<T> + Scalar<T>>(left: &[u8], right: &[u8]) {
        let (kernel, read) = (Kernel::of::<T, O>(), bytemuck::pod_read_unaligned::<T>);
        let pairs = left.chunks_exact(kernel.size).zip(right.chunks_exact(kernel.size));
        let results: Vec<T> = pairs.map(|(left, right)| O::apply(read(left), read(right))).collect();
        for place in 0..3 {
            let mut arrays = [left.to_vec(), right.to_vec(), vec![0; left.len()]];
            let pointers = arrays.each_mut().map(|array| array.as_mut_ptr());
            // SAFETY: each vector holds that many elements.
            unsafe { (kernel.combine)(pointers[place], pointers[0], pointers[1], results.len()) };
            assert_eq!(&arrays[place][..size_of_val(&*results)], bytemuck::cast_slice::<T, u8>(&results));
        }
    }

    proptest! {
        #![proptest_config(crate::seeded())]

        #[test]
        fn vectors_give_the_same_bits_as_scalars(
            // Runs of 255 make NaNs with all sorts of payloads.
            pairs in prop::collection::vec([prop_oneof![any::<u8>(), Just(255)], prop_oneof![any::<u8>(), Just(255)]], 0..1200)
        ) {
            let (left, right): (Vec<u8>, Vec<u8>) = pairs.into_iter().map(<(u8, u8)>::from).unzip();
            agrees::<i8, Product>(&left, &right);
            agrees::<u16, Max>(&left, &right);
            agrees::<i64, Min>(&left, &right);
            agrees::<u32, Xor>(&left, &right);
            agrees::<f32, Sum>(&left, &right);
            agrees::<f32, Min>(&left, &right);
            agrees::<f64, Product>(&left, &right);
            agrees::<Complex<f64>, Product>(&left, &right);
            agrees::<Half, Sum>(&left, &right);
            agrees::<u8, LogicalXor>(&left, &right);
            agrees::<Located<f64, i32>, MinLocation>(&left, &right);
            agrees::<Located<f32, f32>, MaxLocation>(&left, &right);
        }
    }

    #[test]
    fn extremes_keep_a_nan_from_either_side() {
        for (left, right) in [(f64::NAN, 1.0), (1.0, f64::NAN)] {
            assert!(Min::apply(left, right).is_nan() && Max::apply(left, right).is_nan());
        }
    }
}
