//! Floats of 16 bits, which only convert to and from `f32`.

use bytemuck::{Pod, Zeroable};

/// The bits of an IEEE binary16.
#[derive(Clone, Copy)]
#[repr(transparent)]
pub struct Half(u16);

/// The bits of a bfloat16: the upper half of an `f32`.
#[derive(Clone, Copy)]
#[repr(transparent)]
pub struct BrainFloat(u16);

// SAFETY: it is a `u16`.
unsafe impl Zeroable for Half {}
// SAFETY: likewise.
unsafe impl Pod for Half {}
// SAFETY: likewise.
unsafe impl Zeroable for BrainFloat {}
// SAFETY: likewise.
unsafe impl Pod for BrainFloat {}

/// Drops the lowest bits, and rounds to the nearest, or to even on a tie.
#[inline(always)]
fn shortened(bits: u32, dropped: u32) -> u32 {
    (bits + (1 << (dropped - 1)) - 1 + (bits >> dropped & 1)) >> dropped
}

impl Half {
    const SIGN: u16 = 0x8000;
    const INFINITY: u32 = 0x7c00;
    const NAN: u32 = 0x7e00;
    const LEAST_NORMAL: u32 = 0x0400;
    /// How many more bits an `f32` has in its fraction.
    const DROPPED: u32 = 13;
    /// The difference between the two formats' exponent biases, in an `f32`'s exponent field.
    const REBIAS: u32 = (127 - 15) << 23;
    /// From here to 1, `f32`s are spaced as subnormal halves are.
    const SUBNORMAL_GRID: f32 = 0.5;

    #[inline(always)]
    pub(super) fn widen(self) -> f32 {
        let bits = match u32::from(self.0 & !Self::SIGN) {
            bits @ ..Self::LEAST_NORMAL => {
                (f32::from_bits(Self::SUBNORMAL_GRID.to_bits() + bits) - Self::SUBNORMAL_GRID).to_bits()
            }
            bits @ Self::INFINITY.. => bits << Self::DROPPED | f32::INFINITY.to_bits(),
            bits => (bits << Self::DROPPED) + Self::REBIAS,
        };
        f32::from_bits(u32::from(self.0 & Self::SIGN) << 16 | bits)
    }

    #[inline(always)]
    pub(super) fn round(value: f32) -> Self {
        let magnitude = value.abs();
        let bits = if value.is_nan() {
            Self::NAN
        } else if magnitude < Self(Self::LEAST_NORMAL as u16).widen() {
            (magnitude + Self::SUBNORMAL_GRID).to_bits() - Self::SUBNORMAL_GRID.to_bits()
        } else {
            shortened(magnitude.to_bits() - Self::REBIAS, Self::DROPPED).min(Self::INFINITY)
        };
        Self((value.to_bits() >> 16) as u16 & Self::SIGN | bits as u16)
    }
}

impl BrainFloat {
    #[inline(always)]
    pub(super) fn widen(self) -> f32 {
        f32::from_bits(u32::from(self.0) << 16)
    }

    #[inline(always)]
    pub(super) fn round(value: f32) -> Self {
        Self(shortened(if value.is_nan() { f32::NAN } else { value }.to_bits(), 16) as u16)
    }
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn every_half_survives_widening_and_ties_round_to_even() {
        assert_eq!(
            [1, 0x3c00, 0xfbff, 0x7c00].map(|bits| Half(bits).widen()),
            [0.5f32.powi(24), 1.0, -65504.0, f32::INFINITY]
        );
        for bits in (0..0x7bff).flat_map(|bits| [bits, bits | Half::SIGN]) {
            let value = Half(bits).widen();
            let tie = value.midpoint(Half(bits + 1).widen()).to_bits();
            let rounded = [value.to_bits(), tie - 1, tie, tie + 1].map(|bits| Half::round(f32::from_bits(bits)).0);
            assert_eq!(rounded, [bits, bits, bits + bits % 2, bits + 1]);
        }
        assert_eq!([65519.0, 65520.0, f32::MAX].map(|value| Half::round(value).0), [0x7bff, 0x7c00, 0x7c00]);
    }
}
