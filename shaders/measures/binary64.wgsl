// IEEE 754's f64 arithmetic, rounded to nearest even, out of 32-bit integers. It gives the same bits on
// every device, whereas WGSL's own floats may fuse, reassociate or round otherwise.
//
// It serves sums of terms that are made of finite f32 values. Those neither overflow nor underflow in f64,
// and a sum that starts at 0 never becomes -0, so none of these cases is handled.

// The number (high * 2^32 + low) * 2^exponent, where `high` has the sign, as in two's complement.
//
// Unless it is zero, that integer's magnitude lies from 2^59 to 2^60, and its last 7 bits are zeros.
// An `exact_product` may be as small as 2^58, and the argument of `rounded` has limits of its own.
struct Wide {
    high: i32,
    low: u32,
    exponent: i32,
}

// Its exponent is so low that it is the smaller side of any addition, even after a product.
const WIDE_ZERO = Wide(0, 0u, -65536);

// From the bits of an f32. The result's `low` is 0.
fn widened(bits: u32) -> Wide {
    let field = (bits >> 23u) & 0xffu;
    let significand = (bits & 0x7fffffu) | select(0x800000u, 0u, field == 0u);
    let shift = 27u - firstLeadingBit(significand | 1u);
    let magnitude = i32(significand << shift);
    let exponent = i32(max(field, 1u)) - (127 + 23 + 32) - i32(shift);
    return Wide(
        select(magnitude, -magnitude, bits >= 0x80000000u),
        0u,
        select(exponent, WIDE_ZERO.exponent, significand == 0u),
    );
}

// The low and the high word of an f64.
fn bits_of(value: Wide) -> vec2u {
    if value.high == 0 {
        return vec2u();
    }
    let size = absolute(value);
    // The significand's leading bit adds 1 to the exponent's field, or 2 if rounding carried it to 2^60.
    let field = u32(value.exponent + 59 + 1023 - 1);
    let sign = select(0u, 0x80000000u, value.high < 0);
    return vec2u((size.low >> 7u) | (u32(size.high) << 25u), sign | ((field << 20u) + (u32(size.high) >> 7u)));
}

fn absolute(value: Wide) -> Wide {
    let is_negative = value.high < 0;
    return Wide(
        select(value.high, ~value.high + i32(value.low == 0u), is_negative),
        select(value.low, 0u - value.low, is_negative),
        value.exponent,
    );
}

// The place of the first bit that differs from the sign. `word` must have one.
fn leading_place(word: i32) -> u32 {
    return firstLeadingBit(bitcast<u32>(word ^ (word >> 31u)));
}

// Rounds to 53 bits a number whose integer is 0, or has a magnitude from 2^4 to 2^61. If bits were lost
// on the way here, the magnitude is at least 2^55, and the last bit is set.
fn rounded(unrounded: Wide) -> Wide {
    var high = unrounded.high;
    var low = unrounded.low;
    var exponent = unrounded.exponent;
    // Only a zero or a cancellation leaves nothing but the sign in the high word.
    if high == (high >> 31u) {
        if high == 0 && low == 0u {
            return WIDE_ZERO;
        }
        high = bitcast<i32>((bitcast<u32>(high) << 29u) | (low >> 3u));
        low <<= 29u;
        exponent -= 29;
    }
    // This brings the magnitude to 2^61 or more, so that 9 bits have to go.
    let shift = 29u - leading_place(high);
    high = bitcast<i32>((bitcast<u32>(high) << shift) | ((low >> 1u) >> (31u - shift)));
    low <<= shift;
    let raised = low + 0xffu + ((low >> 9u) & 1u);
    high += i32(raised < low);
    return Wide(high >> 2u, ((raised >> 9u) << 7u) | (bitcast<u32>(high) << 30u), exponent + 2 - i32(shift));
}

fn added(a: Wide, b: Wide) -> Wide {
    let is_a_larger = a.exponent >= b.exponent;
    let large = vec2u(select(b.low, a.low, is_a_larger), bitcast<u32>(select(b.high, a.high, is_a_larger)));
    var high = select(a.high, b.high, is_a_larger);
    var low = select(a.low, b.low, is_a_larger);

    // The smaller side moves to the larger's exponent. Its last bit then tells whether it lost any others,
    // which is all that rounding has to know of those.
    let gap = min(u32(abs(a.exponent - b.exponent)), 63u);
    var lost = select(0u, low, gap >= 32u);
    low = select(low, bitcast<u32>(high), gap >= 32u);
    high = select(high, high >> 31u, gap >= 32u);
    let shift = gap % 32u;
    lost |= (low << 1u) << (31u - shift);
    low = (low >> shift) | ((bitcast<u32>(high) << 1u) << (31u - shift)) | u32(lost != 0u);

    let sum = large.x + low;
    let carried = bitcast<i32>(large.y) + (high >> shift) + i32(sum < low);
    return rounded(Wide(carried, sum, max(a.exponent, b.exponent)));
}

// Of two `widened` values. It has at most 48 bits, so nothing is rounded.
fn exact_product(a: Wide, b: Wide) -> Wide {
    let factors = 4 * vec2i(a.high, b.high);
    let upper = factors >> vec2u(16u);
    let lower = factors & vec2i(0xffff);
    let middle = upper.x * lower.y + lower.x * upper.y + i32((u32(lower.x) * u32(lower.y)) >> 16u);
    let low = bitcast<u32>(factors.x) * bitcast<u32>(factors.y);
    return Wide(upper.x * upper.y + (middle >> 16u), low, a.exponent + b.exponent + 60);
}

// The upper 32 bits of a product.
fn high_word(a: u32, b: u32) -> u32 {
    let first = (a >> 16u) * (b & 0xffffu) + (((a & 0xffffu) * (b & 0xffffu)) >> 16u);
    let second = (a & 0xffffu) * (b >> 16u) + (first & 0xffffu);
    return (a >> 16u) * (b >> 16u) + (first >> 16u) + (second >> 16u);
}

fn squared(value: Wide) -> Wide {
    // The square of four times the integer has four words. The upper two are kept, and their last bit tells
    // whether the others held anything.
    let size = absolute(value);
    let high = (u32(size.high) << 2u) | (size.low >> 30u);
    let low = size.low << 2u;
    let second = 2u * high * low + high_word(low, low);
    let from_below = high_word(2u * high, low) + u32(second < 2u * high * low);
    let third = high * high + from_below;
    let fourth = high_word(high, high) + u32(third < from_below);
    return rounded(Wide(i32(fourth), third | u32((second | (low * low)) != 0u), 2 * value.exponent + 60));
}
