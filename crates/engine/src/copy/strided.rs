//! Copies of evenly spaced blocks.

use super::{Flow, bytes, piece};
use std::ops::Range;

/// The shape of a strided copy, in bytes.
#[derive(Clone, Copy, Debug)]
pub struct Strided {
    /// From the start of one block to the next, at the destination.
    pub to_step: isize,
    /// The same at the source.
    pub from_step: isize,
    /// The length of a block.
    pub block: usize,
    /// The number of blocks.
    pub count: usize,
}

impl Strided {
    /// A shape given in elements of `size` bytes.
    #[inline]
    pub fn of_elements(size: usize, to: isize, from: isize, block: usize, count: usize) -> crate::Result<Self> {
        let scaled = || {
            let (to_step, from_step) = (to.checked_mul(size as isize)?, from.checked_mul(size as isize)?);
            let shape = Self { to_step, from_step, block: block.checked_mul(size)?, count };
            shape.reach(to_step).and(shape.reach(from_step)).and(shape.block.checked_mul(count)).and(Some(shape))
        };
        scaled().ok_or_else(|| {
            error!(Argument, "the size overflows: {count} blocks of {block} elements with strides {to} and {from}")
        })
    }

    /// The offsets that blocks `step` apart cover, counted from the first block. `None` if that overflows.
    #[inline]
    pub fn reach(&self, step: isize) -> Option<Range<isize>> {
        if self.count == 0 || self.block == 0 {
            return Some(0..0);
        }
        let last = step.checked_mul((self.count - 1).try_into().ok()?)?;
        let reach = last.min(0)..last.max(0).checked_add_unsigned(self.block)?;
        reach.end.checked_sub(reach.start).and(Some(reach))
    }
}

/// Copies the blocks in order, and writes nothing between them.
///
/// # Safety
/// Every block must meet the conditions of [`bytes`].
pub unsafe fn strided(to: *mut u8, from: *const u8, shape: Strided, flow: Flow) {
    let Strided { to_step, from_step, block, count } = shape;
    // SAFETY: each branch moves just the blocks for which the caller vouches.
    unsafe {
        match block {
            0 => {}
            _ if to_step == block as isize && from_step == to_step => bytes(to, from, block * count, flow),
            1 => each(to, from, shape, |to, from| piece::<u8>(to, from)),
            2 => each(to, from, shape, |to, from| piece::<u16>(to, from)),
            4 => each(to, from, shape, |to, from| piece::<u32>(to, from)),
            8 => each(to, from, shape, |to, from| piece::<u64>(to, from)),
            16 => each(to, from, shape, |to, from| piece::<[u64; 2]>(to, from)),
            _ => each(to, from, shape, |to, from| bytes(to, from, block, flow)),
        }
    }
}

#[inline(always)]
fn each(mut to: *mut u8, mut from: *const u8, shape: Strided, copy: impl Fn(*mut u8, *const u8)) {
    const UNROLLED: usize = 4;
    let mut step = || {
        copy(to, from);
        (to, from) = (to.wrapping_offset(shape.to_step), from.wrapping_offset(shape.from_step));
    };
    (0..shape.count / UNROLLED).for_each(|_| (0..UNROLLED).for_each(|_| step()));
    (0..shape.count % UNROLLED).for_each(|_| step());
}

#[cfg(test)]
mod tests {
    use super::*;
    use proptest::prelude::*;

    proptest! {
        #![proptest_config(proptest::test_runner::Config { cases: 4000, ..crate::seeded() })]

        #[test]
        fn blocks_land_where_a_plain_loop_puts_them(
            size in prop::sample::select(vec![1usize, 2, 4, 8, 16]),
            block in prop_oneof![Just(1usize), 0..4usize],
            to in -3..9isize,
            from in prop_oneof![Just(1isize), -3..9isize],
            count in 0..300usize,
        ) {
            let shape = Strided::of_elements(size, to, from, block, count).unwrap();
            let (written, read) = (shape.reach(shape.to_step).unwrap(), shape.reach(shape.from_step).unwrap());
            let source: Vec<u8> = (0..read.len()).map(|index| (index % 251) as u8).collect();
            let mut actual = vec![255; written.len() + 64];
            let mut expected = actual.clone();
            for (index, byte) in (0..count as isize).flat_map(|index| (0..shape.block as isize).map(move |byte| (index, byte))) {
                expected[(index * shape.to_step + byte - written.start) as usize] =
                    source[(index * shape.from_step + byte - read.start) as usize];
            }
            // SAFETY: the vectors cover each side's reach.
            unsafe { strided(actual.as_mut_ptr().offset(-written.start), source.as_ptr().offset(-read.start), shape, Flow::Out) };
            prop_assert_eq!(actual, expected);
        }
    }

    #[test]
    fn a_shape_that_overflows_is_refused() {
        assert!(Strided::of_elements(8, isize::MAX / 4, 1, 1, 2).is_err());
        assert!(Strided::of_elements(8, 1, 1 << 40, 1, 1 << 40).is_err());
        assert!(Strided::of_elements(8, 0, 0, 1, usize::MAX).is_err());
    }
}
