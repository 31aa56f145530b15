// How the differences along the axes add up: Euclidean, unless MANHATTAN or CHEBYSHEV. No root is taken.

// Adds one difference to each of four sums.
fn add_each(sums: vec4f, differences: vec4f) -> vec4f {
    #if MANHATTAN
    return sums + abs(differences);
    #else
    #if CHEBYSHEV
    return max(sums, abs(differences));
    #else
    return fma(differences, differences, sums);
    #endif
    #endif
}

// Adds four differences to one sum.
fn add_all(sum: f32, differences: vec4f) -> f32 {
    // FXC would work on all four sums below for most of its time, before it dropped three.
    #if FXC !MANHATTAN !CHEBYSHEV
    return sum + dot(differences, differences);
    #else
    #if FXC
    let sizes = abs(differences);
    return select(sum + dot(sizes, vec4f(1.0)), max(sum, max(max(sizes.x, sizes.y), max(sizes.z, sizes.w))), CHEBYSHEV != 0u);
    #else
    var sums = vec4f(sum);
    #for i 4
    sums = add_each(sums, vec4f(differences[$i]));
    #endfor
    return sums.x;
    #endif
    #endif
}

// The sum for a distance of `length`.
fn sum_at(length: f32) -> f32 {
    return add_each(vec4f(), vec4f(length)).x;
}

fn length_at(sum: f32) -> f32 {
    return select(sqrt(sum), sum, MANHATTAN + CHEBYSHEV != 0u);
}
