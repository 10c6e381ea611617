//! The loop around an operation, compiled for each width of vector.

use super::Element;

/// An operation on one pair of elements.
pub trait Scalar<T> {
    fn apply(left: T, right: T) -> T;
}

/// See [`super::Combine`].
pub unsafe extern "C" fn combine<T: Element, O: Scalar<T>>(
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
                    unsafe fn wide<T: Element, O: Scalar<T>>(o: *mut T, l: *const T, r: *const T, n: usize) {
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
unsafe fn elements<T: Element, O: Scalar<T>>(out: *mut T, left: *const T, right: *const T, count: usize) {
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
