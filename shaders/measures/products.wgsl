// Products of integers that are wider than a word, with the low word first.

fn product(a: u32, b: u32) -> vec2u {
    let parts = vec4u(a & 0xffffu, a & 0xffffu, a >> 16u, a >> 16u) * vec4u(b & 0xffffu, b >> 16u, b & 0xffffu, b >> 16u);
    let middle = (parts.x >> 16u) + (parts.y & 0xffffu) + (parts.z & 0xffffu);
    return vec2u(a * b, parts.w + (parts.y >> 16u) + (parts.z >> 16u) + (middle >> 16u));
}

// `sum` plus `word`, which cannot overflow where `sum` is a product of two words plus one more.
fn plus(sum: vec2u, word: u32) -> vec2u {
    return vec2u(sum.x + word, sum.y + u32(sum.x + word < word));
}

fn wide_product(a: vec2u, b: vec2u) -> vec4u {
    let lowest = product(a.x, b.x);
    let first_row = plus(product(a.y, b.x), lowest.y);
    let second_row = plus(product(a.x, b.y), first_row.x);
    return vec4u(lowest.x, second_row.x, plus(plus(product(a.y, b.y), first_row.y), second_row.y));
}
