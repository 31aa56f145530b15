//! The integer arithmetic of `measures/binary64.wgsl` gives the bits of the host's f64.

use fastrand::Rng;

use crate::base::runtime::block_on;
use crate::base::stats::Meter;
use crate::gpu::GROUP_SIZE;
use crate::gpu::adapters::{Request, open};
use crate::gpu::compose::Variant;
use crate::gpu::memory::Allocator;

const ROWS: usize = 1 << 12;
const AXES: usize = 32;

/// Each thread keeps the three kinds of sum of one row of pairs, and writes them after every axis.
const RUNNING_SUMS: &str = "// Running sums.
#include gpu/dispatch.wgsl
var<storage> pairs: array<vec2u>;
var<storage, read_write> sums: array<vec2u>;

@compute @workgroup_size(GROUP_SIZE)
fn main(invocation: Invocation) {
    var products = WIDE_ZERO;
    var squares = WIDE_ZERO;
    var magnitudes = WIDE_ZERO;
    for (var axis = 0u; axis < AXES; axis++) {
        let at = thread_number(invocation) * AXES + axis;
        let difference = added(widened(pairs[at].x), widened(pairs[at].y ^ 0x80000000u));
        products = added(products, exact_product(widened(pairs[at].x), widened(pairs[at].y)));
        squares = added(squares, squared(difference));
        magnitudes = added(magnitudes, absolute(difference));
        sums[3u * at] = bits_of(products);
        sums[3u * at + 1u] = bits_of(squares);
        sums[3u * at + 2u] = bits_of(magnitudes);
    }
    sign_off(invocation);
}";

/// Short significands and runs of ones put sums on ties and just beside them, and make them carry.
fn value(random: &mut Rng, fields: (u32, u32)) -> f32 {
    let cut = random.u32(..24);
    let fraction = match random.u8(..5) {
        0 => 0,
        1 => random.u32(..) << cut,
        2 => u32::MAX << cut,
        3 => 1 << cut,
        _ => random.u32(..),
    };
    let field = random.u32(fields.0..=fields.1);
    f32::from_bits(random.u32(..2) << 31 | field << 23 | fraction & 0x7f_ffff)
}

/// Its exponents lie in a range of any width, which may reach the subnormals or the largest f32.
fn row(random: &mut Rng) -> Vec<[f32; 2]> {
    let width = [0, 1, 4, 12, 30, 60, 254][random.usize(..7)];
    let least = [0, 254 - width, random.u32(..=254 - width)][random.usize(..3)];
    let mut row: Vec<[f32; 2]> = Vec::new();
    while row.len() < AXES {
        let [a, b] = [(); 2].map(|()| value(random, (least, least + width)));
        let nudged = |it: f32| f32::from_bits(it.to_bits() ^ 1);
        row.push(match (random.u8(..10), row.last()) {
            // These cancel the last product, wholly or nearly.
            (0 | 1, Some(&[a, b])) => [a, -b],
            (2, Some(&[a, b])) => [nudged(a), -nudged(b)],
            (3, _) => [a, a],
            (4, _) => [a, nudged(a)],
            (5, _) => [0.0_f32.copysign(a), b],
            _ => [a, b],
        });
    }
    row
}

#[test]
fn running_sums_have_the_bits_of_f64() {
    let (gpu, meter) = (open(&Request::default()).unwrap(), Meter::default());
    let allocator = Allocator::new(&gpu, &meter);
    let variant = Variant::of("measures/binary64.wgsl").with("AXES", AXES as u32);
    let kernel = gpu.kernel(variant.with_definitions(RUNNING_SUMS)).unwrap();
    for seed in 0..8 {
        let mut random = Rng::with_seed(seed);
        let pairs: Vec<[f32; 2]> = (0..ROWS).flat_map(|_| row(&mut random)).collect();
        let words = 6 * pairs.len() as u64;
        let input = allocator.filled(bytemuck::cast_slice(&pairs)).unwrap();
        let output = allocator.words(words).unwrap();
        let buffers = [("pairs", &input), ("sums", &output)];
        let groups = ROWS as u32 / GROUP_SIZE;
        block_on(allocator.run("the sums", |it| it.dispatch(&kernel, groups, &buffers))).unwrap();
        let found = block_on(allocator.fetch(&output, words)).unwrap();

        for (row, found) in pairs.chunks(AXES).zip(found.chunks(6 * AXES)) {
            let mut sums = [0.0_f64; 3];
            for (axis, (pair, found)) in row.iter().zip(found.chunks(6)).enumerate() {
                let [a, b] = pair.map(f64::from);
                sums = [sums[0] + a * b, sums[1] + (a - b) * (a - b), sums[2] + (a - b).abs()];
                let expected = sums.map(|sum| [sum.to_bits() as u32, (sum.to_bits() >> 32) as u32]);
                assert_eq!(found, expected.as_flattened(), "{:?}", &row[..=axis]);
            }
        }
    }
}
