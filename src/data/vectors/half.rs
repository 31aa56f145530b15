//! IEEE half precision, by operations on bits, which round alike everywhere.

/// The greatest magnitude that [`Half::near`] takes.
pub const LARGEST: f32 = 32_768.0;
const LEAST_NORMAL: f32 = 1.0 / 16_384.0;
/// The bits of an f32's mantissa that a half lacks.
const DROPPED_BITS: u32 = 13;
const EXPONENT_GAP: u32 = 127 - 15;

#[derive(Clone, Copy, bytemuck::Pod, bytemuck::Zeroable)]
#[repr(transparent)]
pub struct Half(pub u16);

impl Half {
    /// The nearest half; or zero for what would be subnormal, which a matrix unit may flush.
    #[inline(always)]
    pub fn near(value: f32) -> Self {
        let rounded = (value.abs().to_bits() + (1 << (DROPPED_BITS - 1))) >> DROPPED_BITS;
        let bits = rounded.wrapping_sub(EXPONENT_GAP << 10) | (value.to_bits() >> 16 & 0x8000);
        Self(if value.abs() < LEAST_NORMAL { 0 } else { bits as u16 })
    }

    pub fn is_finite(self) -> bool {
        self.0 & 0x7c00 != 0x7c00
    }

    /// Exact for a finite value.
    #[inline(always)]
    pub fn to_f32(self) -> f32 {
        let bits = u32::from(self.0 & 0x7fff);
        let normal = f32::from_bits((bits << DROPPED_BITS) + (EXPONENT_GAP << 23));
        let magnitude = if bits < 1024 { bits as f32 * (LEAST_NORMAL / 1024.0) } else { normal };
        f32::from_bits(magnitude.to_bits() | u32::from(self.0 & 0x8000) << 16)
    }
}

impl From<Half> for f64 {
    #[inline(always)]
    fn from(half: Half) -> Self {
        half.to_f32().into()
    }
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn every_half_has_its_defined_value_and_normal_ones_come_back() {
        for half in (0..=u16::MAX).map(Half).filter(|half| half.is_finite()) {
            let (exponent, mantissa) = (i32::from(half.0 >> 10 & 31), f64::from(half.0 & 1023));
            let leading = if exponent == 0 { 0.0 } else { 1024.0 };
            let magnitude = (leading + mantissa) * 2f64.powi(exponent.max(1) - 25);
            assert_eq!(f64::from(half), if half.0 >> 15 == 0 { magnitude } else { -magnitude });
            let expected = if exponent == 0 { 0 } else { half.0 };
            assert_eq!(Half::near(half.to_f32()).0, expected);
            assert_eq!(Half::near(half.to_f32() * 1.0002).0, expected);
        }
    }
}
