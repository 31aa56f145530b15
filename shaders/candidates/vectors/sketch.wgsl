// Makes a block's sketch from its records, a point for each thread. `candidates/vectors/sketch.rs`
// derives the coefficients, and docs/exactness.md proves the terms.
//
// The sketch is for a filter by PRODUCTS or else by differences. It may be ROTATED, and in HALVES or BYTES.

#include gpu/dispatch.wgsl
#include measures/norms.wgsl
#if BYTES
#include candidates/vectors/bytes.wgsl
#endif

const PANEL = 32u;
const LARGEST_HALF = 32768.0;
const LEAST_NORMAL_HALF = 6.103515625e-5;

struct Sketching {
    // The first point of this dispatch, and the points of the block.
    first: u32,
    len: u32,
    quads: u32,
    width: u32,
    has_own_radii: u32,
    shrink: f32,
    // A sketch lies within `error_base`, `error_slope` times its length, and its halves' residual of the true point.
    error_base: f32,
    error_slope: f32,
    growth: f32,
    // A term gives away `linear` times that error and `quadratic` times its square.
    linear: f32,
    quadratic: f32,
    // The share of a term that pays for the rounding of the filter's sums, and of the term itself.
    rounding_share: f32,
    // Points whose coordinates are multiples of 1 ÷ this have exact products, up to a square of `exact_square`.
    grains_a_unit: f32,
    exact_square: f32,
    // Turns the square of a point's own radius into its reach.
    reach_scale: f32,
}

var<uniform> sketching: Sketching;
var<storage> records: array<vec4u>;
var<storage, read_write> sketch: array<u32>;
#if PRODUCTS
// The centre, and then any rotation's row for each axis of the sketch. Each is as long as a record.
var<storage> projection: array<vec4f>;
#endif

// Past the last coordinate, these are zeros.
fn centred(point: u32, quad: u32) -> vec4f {
    let at = min(quad, sketching.quads - 1u);
    let raw = records[point * sketching.quads + at];
    var values = bitcast<vec4f>(vec4u(raw.xyz, select(raw.w, 0u, at + 1u == sketching.quads)));
    #if PRODUCTS
    values = (values - projection[at]) * sketching.shrink;
    #endif
    return select(vec4f(), values, quad < sketching.quads);
}

// As `Half::near`, but still in the bits of an f32.
fn nearest_halves(values: vec4f) -> vec4u {
    let rounded = (bitcast<vec4u>(values) + vec4u(0x1000u)) & vec4u(0xffffe000u);
    return select(rounded, vec4u(), abs(values) < vec4f(LEAST_NORMAL_HALF));
}

fn packed_halves(rounded: vec4u) -> vec2u {
    let magnitudes = ((rounded & vec4u(0x7fffffffu)) >> vec4u(13u)) - vec4u(112u << 10u);
    let halves = select(magnitudes | ((rounded >> vec4u(16u)) & vec4u(0x8000u)), vec4u(), rounded == vec4u());
    return halves.xz | (halves.yw << vec2u(16u));
}

// What the term needs to know of a point's axes.
struct Sizes {
    // The sums of squares before any rotation, of the stored values, and of what storing them lost.
    unrotated: f32,
    stored: f32,
    residual: f32,
    is_on_grain: bool,
}

fn write_axes(point: u32, panel_start: u32, column: u32) -> Sizes {
    var sizes = Sizes(0.0, 0.0, 0.0, true);
    for (var first = 0u; first < sketching.width; first += 16u) {
        #if ROTATED
        #for q 4
        var values_$q = vec4f();
        #endfor
        sizes.unrotated = 0.0;
        for (var quad = 0u; quad < sketching.quads; quad++) {
            let own = centred(point, quad);
            sizes.unrotated = add_all(sizes.unrotated, own);
            #for q 4
            #for a 4
            values_$q[$a] += dot(projection[(first + 4u * $qu + $au + 1u) * sketching.quads + quad], own);
            #endfor
            #endfor
        }
        #else
        #for q 4
        var values_$q = centred(point, first / 4u + $qu);
        #endfor
        #endif
        #for q 4
        if first + 4u * $qu < sketching.width {
            #if !ROTATED
            sizes.unrotated = add_all(sizes.unrotated, values_$q);
            #endif
            let grains = values_$q * sketching.grains_a_unit;
            sizes.is_on_grain &= all(floor(grains) == grains);
            #if HALVES
            // Clamping lengthens no distance, so it needs no margin.
            let clamped = clamp(values_$q, vec4f(-LARGEST_HALF), vec4f(LARGEST_HALF));
            let rounded = nearest_halves(clamped);
            values_$q = bitcast<vec4f>(rounded);
            sizes.residual = add_all(sizes.residual, clamped - values_$q);
            let at = panel_start + PANEL + first / 2u * PANEL + 8u * column + 2u * $qu;
            let words = packed_halves(rounded);
            sketch[at] = words.x;
            sketch[at + 1u] = words.y;
            #else
            #if BYTES
            let quantised = quantised_from(values_$q);
            values_$q = vec4f(quantised.bytes);
            sizes.residual = add_all(sizes.residual, quantised.residuals);
            sketch[panel_start + (first / 4u + $qu + 1u) * PANEL + column] = packed_bytes(quantised.bytes);
            #else
            #for a 4
            sketch[panel_start + (first + 4u * $qu + $au + 1u) * PANEL + column] = bitcast<u32>(values_$q[$a]);
            #endfor
            #endif
            #endif
            sizes.stored = add_all(sizes.stored, values_$q);
        }
        #endfor
    }
    return sizes;
}

fn term_of(sizes: Sizes) -> f32 {
    #if PRODUCTS
    let half_square = sizes.stored / 2.0;
    if sizes.is_on_grain && sizes.residual == 0.0 && sizes.stored < sketching.exact_square {
        return -half_square;
    }
    let error = (sketching.error_base + sketching.error_slope * sqrt(sizes.unrotated) + sqrt(sizes.residual)) * sketching.growth;
    let moved = (sketching.linear + sketching.quadratic * error) * error;
    return moved + sketching.rounding_share * (half_square + moved) - half_square;
    #else
    return sketching.error_slope * length_at(1.0 + sizes.stored) + sketching.error_base;
    #endif
}

// A filter adds one reach to every query's term. With own radii that is 0, and each term holds its own.
fn own_reach(point: u32) -> f32 {
    if sketching.has_own_radii == 0u {
        return 0.0;
    }
    let radius = bitcast<f32>(records[sketching.len * sketching.quads + point].y);
    return select(radius, radius * radius * sketching.reach_scale, PRODUCTS != 0u);
}

@compute @workgroup_size(GROUP_SIZE)
fn main(invocation: Invocation) {
    let place = sketching.first + thread_number(invocation);
    // The last panel is filled up with copies of the last point.
    if place / PANEL <= (sketching.len - 1u) / PANEL {
        let point = min(place, sketching.len - 1u);
        let panel_start = place / PANEL * (PANEL + PANEL * sketching.width / (1u + HALVES + 3u * BYTES));
        let sizes = write_axes(point, panel_start, place % PANEL);
        let term = term_of(sizes) + own_reach(point);
        #if BYTES
        sketch[panel_start + place % PANEL] = bitcast<u32>(whole(vec4f(term)).x);
        #else
        sketch[panel_start + place % PANEL] = bitcast<u32>(term);
        #endif
    }
    sign_off(invocation);
}
