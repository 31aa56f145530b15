// Reads signatures, and counts the bits in which they differ. A signature is SIGNATURE_COLUMNS × 64 bits.

#include data/records.wgsl

alias Signature = array<vec2u, SIGNATURE_COLUMNS>;
// Those of an even place and of the next.
alias TwoSignatures = array<vec4u, SIGNATURE_COLUMNS>;

// The quads of one column of signatures.
fn column_len(stride: u32) -> u32 {
    return (stride + 31u) / 32u * 16u;
}

fn signature_of(query: u32) -> Signature {
    var signature: Signature;
    #for c SIGNATURE_COLUMNS
    let two_$c = left[packed.left_signatures + $cu * column_len(packed.left_stride) + query / 2u];
    signature[$c] = select(two_$c.xy, two_$c.zw, query % 2u == 1u);
    #endfor
    return signature;
}

// Of the candidates at `2 * quad` and after it.
fn two_signatures(quad: u32) -> TwoSignatures {
    var two: TwoSignatures;
    #for c SIGNATURE_COLUMNS
    two[$c] = right[packed.right_signatures + $cu * column_len(packed.right_stride) + quad];
    #endfor
    return two;
}

// Adds the differing bits of each of two candidates to `start`. A population count takes as long as
// four other instructions, so a full adder first turns each later column into one word of twos.
fn plus_differing(start: vec2u, own: Signature, two: TwoSignatures) -> vec2u {
    var sums = start;
    var ones: vec2u;
    #for c SIGNATURE_COLUMNS
    {
        let differing = two[$c] ^ own[$c].xyxy;
        #if $c
        sums += 2u * countOneBits((differing.xz & differing.yw) | (ones & (differing.xz ^ differing.yw)));
        ones ^= differing.xz ^ differing.yw;
        #else
        sums += countOneBits(differing.yw);
        ones = differing.xz;
        #endif
    }
    #endfor
    return sums + countOneBits(ones);
}

// A quad of the query's tail, for the measure.
fn query_quad(start: u32, number: u32) -> vec4u {
    return left[start + number];
}

// The rest is what the queue needs of a scan. The tile's queries lie from this place on.
var<private> first_query: u32;

fn query_id(number: u32) -> u32 {
    return left[first_query + number].x;
}

fn candidate_id(candidate: u32) -> u32 {
    return right[candidate].x;
}

fn judge(number: u32, candidate: u32, tag: u32) -> u32 {
    return verdict_on(first_query + number, candidate);
}
