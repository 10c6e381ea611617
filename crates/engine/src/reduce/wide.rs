//! Floats of 16 bytes, whose kernels are in `wide.c`.

use super::*;
use num_complex::Complex;

macro_rules! kernels {
    ($type:ty = $family:literal, $prefix:expr, $($operation:ident)+) => {
        element!($type = $family);

        $(impl Operation<$type> for $operation {
            const KERNEL: Kernel = {
                unsafe extern "C" {
                    #[link_name = concat!("rushmem_", $prefix, "_", stringify!($operation))]
                    fn combine(out: *mut u8, left: *const u8, right: *const u8, count: usize);
                }
                Kernel::new::<$type>($operation::ID, combine)
            };
        })+
    };
}

macro_rules! floats {
    ($($(#[$doc:meta])+ $type:ident = $name:literal, $family:literal, $complex_family:literal;)+) => {$(
        $(#[$doc])+
        #[derive(Clone, Copy)]
        #[repr(transparent)]
        pub struct $type(pub [u8; 16]);

        // SAFETY: it is an array of bytes.
        unsafe impl Zeroable for $type {}
        // SAFETY: likewise.
        unsafe impl Pod for $type {}

        kernels!($type = $family, $name, Sum Product Min Max LogicalAnd LogicalOr LogicalXor);
        kernels!(Complex<$type> = $complex_family, concat!("complex_", $name), Sum Product);
    )+};
}

floats! {
    /// The bytes of a C `long double`.
    LongDouble = "long_double", 6, 7;
    /// The bytes of an IEEE binary128.
    Quad = "quad", 3, 4;
}

kernels!(Located<LongDouble, i32> = 6, "located_long_double", MinLocation MaxLocation);

unsafe extern "C" {
    safe fn rushmem_long_double_to_quad(value: &mut [u8; 16]);
    safe fn rushmem_quad_to_long_double(value: &mut [u8; 16]);
}

impl From<LongDouble> for Quad {
    fn from(LongDouble(mut bytes): LongDouble) -> Self {
        rushmem_long_double_to_quad(&mut bytes);
        Self(bytes)
    }
}

impl From<Quad> for LongDouble {
    fn from(Quad(mut bytes): Quad) -> Self {
        rushmem_quad_to_long_double(&mut bytes);
        Self(bytes)
    }
}
