//! Element-wise arithmetic for reductions and scans, in the widest vectors that the CPU has.
//!
//! A result's bits depend on its two operands alone: not on its place in the array, nor on the vector width.
#![allow(unsafe_code)]

use num_complex::Complex;
use std::sync::Arc;

/// Sets `out[i] = left[i] op right[i]` for `count` elements.
///
/// # Safety
/// Each array must be mapped and free of races. `out` may be the same array as an input, but may not overlap
/// one otherwise. Nothing needs alignment.
pub type Combine = unsafe extern "C" fn(out: *mut u8, left: *const u8, right: *const u8, count: usize);

/// An operation on one type of element.
#[derive(Clone, Copy)]
pub struct Kernel {
    /// The size of an element: a power of two, at most 64.
    pub size: usize,
    /// Differs between operations, and between types of one size, so that ranks which disagree are caught.
    pub id: u8,
    /// The loop.
    pub combine: Combine,
}

/// Sets `right[i] = left[i] op right[i]`, given `left`, `right` and the number of elements.
pub type CustomCombine = dyn Fn(*const u8, *mut u8, usize) + Send + Sync;

/// Any operation on packed elements.
#[derive(Clone)]
pub enum Reducer {
    /// One of ours.
    Kernel(Kernel),
    /// One that runs a user's code.
    Custom {
        /// The packed bytes of an element, which may be none.
        size: usize,
        /// The loop.
        combine: Arc<CustomCombine>,
    },
}

impl Reducer {
    /// The packed bytes of an element.
    #[inline]
    pub fn size(&self) -> usize {
        match *self {
            Self::Kernel(Kernel { size, .. }) | Self::Custom { size, .. } => size,
        }
    }

    /// Sets `right[i] = left[i] op right[i]` for `count` elements.
    ///
    /// # Safety
    /// The arrays must be mapped, apart and free of races.
    #[inline]
    pub unsafe fn combine_into(&self, left: *const u8, right: *mut u8, count: usize) {
        match self {
            // SAFETY: as the caller promises.
            Self::Kernel(kernel) => unsafe { (kernel.combine)(right, left, right, count) },
            Self::Custom { combine, .. } => combine(left, right, count),
        }
    }
}

/// A kernel runs while peers read the caller's buffers, so it must never be a user's code.
mod sealed {
    pub trait Number {
        /// Differs between types of one size.
        const FAMILY: u8;
    }

    pub trait Operator {}
}

/// A type that some operation is defined for.
pub trait Element: bytemuck::Pod + sealed::Number {}

/// An operation that is defined for `T`.
pub trait Operation<T: Element>: sealed::Operator {
    #[doc(hidden)]
    const ID: u8;
    #[doc(hidden)]
    fn apply(left: T, right: T) -> T;
}

impl Kernel {
    /// The kernel of `O` on `T`.
    pub const fn of<T: Element, O: Operation<T>>() -> Self {
        const { assert!(size_of::<T>().is_power_of_two() && size_of::<T>() <= 64) };
        Self { size: size_of::<T>(), id: T::FAMILY << 4 | O::ID, combine: combine::<T, O> }
    }
}

unsafe extern "C" fn combine<T: Element, O: Operation<T>>(
    out: *mut u8,
    left: *const u8,
    right: *const u8,
    count: usize,
) {
    let (out, left, right) = (out.cast::<T>(), left.cast::<T>(), right.cast::<T>());
    #[cfg(target_arch = "x86_64")]
    if count * size_of::<T>() >= 64 {
        macro_rules! if_cpu_has {
            ($probe:tt, $features:literal) => {
                if is_x86_feature_detected!($probe) {
                    #[target_feature(enable = $features)]
                    unsafe fn wide<T: Element, O: Operation<T>>(o: *mut T, l: *const T, r: *const T, n: usize) {
                        // SAFETY: as the caller promises.
                        unsafe { elements::<T, O>(o, l, r, n) }
                    }
                    // SAFETY: the caller vouches for the arrays, and the CPU has the features.
                    return unsafe { wide::<T, O>(out, left, right, count) };
                }
            };
        }
        if_cpu_has!("avx512vbmi2", "avx512bw,avx512dq");
        if_cpu_has!("avx2", "avx2");
    }
    // SAFETY: as the caller promises.
    unsafe { elements::<T, O>(out, left, right, count) }
}

#[inline(always)]
unsafe fn elements<T: Element, O: Operation<T>>(out: *mut T, left: *const T, right: *const T, count: usize) {
    // SAFETY: the caller vouches for `count` elements of each array.
    let run = |left: *const T, right: *const T| unsafe {
        for at in 0..count {
            out.add(at).write_unaligned(O::apply(left.add(at).read_unaligned(), right.add(at).read_unaligned()));
        }
    };
    // The compiler vectorises only where it sees that arrays are either the same or apart.
    match (left == out, right == out) {
        (true, false) => run(out, right),
        (false, true) => run(left, out),
        _ => run(left, right),
    }
}

macro_rules! operations {
    ($($(#[$doc:meta])+ $name:ident = $id:literal;)+) => {$(
        $(#[$doc])+
        #[derive(Clone, Copy, Debug)]
        pub struct $name;

        impl sealed::Operator for $name {}

        impl $name {
            #[doc(hidden)]
            pub const ID: u8 = $id;
        }
    )+};
}

operations! {
    /// Addition. Integers wrap.
    Sum = 0;
    /// Multiplication. Integers wrap.
    Product = 1;
    /// The least value, or NaN if any is NaN.
    Min = 2;
    /// The greatest value, or NaN if any is NaN.
    Max = 3;
    /// Bitwise and.
    And = 4;
    /// Bitwise or.
    Or = 5;
    /// Bitwise exclusive or.
    Xor = 6;
}

macro_rules! define {
    ($type:ty = $family:expr, |$left:ident, $right:ident| $($operation:ident: $result:expr;)+) => {
        impl Element for $type {}

        impl sealed::Number for $type {
            const FAMILY: u8 = $family;
        }

        $(impl Operation<$type> for $operation {
            const ID: u8 = $operation::ID;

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
        }
    )+};
}

macro_rules! floats {
    ($($type:ident $bits:ident),+) => {$(
        const _: () = {
            /// Which of two NaNs survives depends on the order of operands, which the compiler may change from
            /// one loop to the next. The test is on bits, as the compiler may drop one that is on floats.
            #[inline(always)]
            fn settled(value: $type) -> $type {
                let is_nan = value.to_bits() & ($bits::MAX >> 1) > $type::INFINITY.to_bits();
                $type::from_bits(if is_nan { $type::NAN.to_bits() } else { value.to_bits() })
            }

            #[inline(always)]
            fn both_settled(value: Complex<$type>) -> Complex<$type> {
                Complex::new(settled(value.re), settled(value.im))
            }

            define! { $type = 3, |left, right|
                Sum: settled(left + right);
                Product: settled(left * right);
                Min: if right < left || right.is_nan() { right } else { left };
                Max: if right > left || right.is_nan() { right } else { left };
            }
            define! { Complex<$type> = 4, |left, right|
                Sum: both_settled(left + right);
                Product: both_settled(left * right);
            }
        };
    )+};
}

integers!(i8 i16 i32 i64 isize u8 u16 u32 u64 usize);
floats!(f32 u32, f64 u64);

#[cfg(test)]
mod tests {
    use super::*;
    use proptest::prelude::*;

    /// Checks the kernel against one element at a time, with the output apart and in the place of each input.
    fn agrees<T: Element, O: Operation<T>>(left: &[u8], right: &[u8]) {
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
        }
    }

    #[test]
    fn extremes_keep_a_nan_from_either_side() {
        for (left, right) in [(f64::NAN, 1.0), (1.0, f64::NAN)] {
            assert!(Min::apply(left, right).is_nan() && Max::apply(left, right).is_nan());
        }
    }
}
