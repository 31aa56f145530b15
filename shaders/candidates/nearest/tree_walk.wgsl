// Each thread walks the tree for one query, nearer child first. `tree_boxes.wgsl` gives its layout.
// Queries come in the tree's order, so neighbouring threads take much the same way.

#include candidates/nearest/emit.wgsl
// Ties take two more copies of the walk, which FXC has no time for. The host then redoes those rows.
#if !HELD !FXC
#include candidates/nearest/tree_ties.wgsl
#endif

// A query that has read this many quads is left to the host, so that no dispatch runs for long.
const MOST_STEPS = 1u << 19u;
// Threads scan their leaves together. One that has reached a leaf waits for this many moves of the others.
const MOVES = 4u;

var<storage> nodes: array<vec4u>;

// No point of a node comes before this entry.
fn best_in(node: u32) -> Entry {
    var sum = 0.0;
    var low = vec4u();
    #if QUADS
    #for q QUADS
    low = nodes[2u * node * QUADS + $qu];
    let high_$q = coordinates(nodes[(2u * node + 1u) * QUADS + $qu], $qu);
    sum = add_all(sum, query[$q] - min(max(query[$q], coordinates(low, $qu)), high_$q));
    #endfor
    #else
    for (var quad = 0u; quad < blocks.quads; quad++) {
        low = nodes[2u * node * blocks.quads + quad];
        let high = coordinates(nodes[(2u * node + 1u) * blocks.quads + quad], quad);
        sum = add_all(sum, query_quad(quad) - min(max(query_quad(quad), coordinates(low, quad)), high));
    }
    #endif
    return Entry(select(sum, 3e38, low.w == NOBODY), low.w);
}

// Neighbouring threads take different points of a leaf, and each insertion holds up all of them. So
// a thread first marks the points that may enter its list, and then all insert their own together.
fn scan_leaf(start: u32) {
    var marks = 0u;
    for (var point = loop_start(); point < LEAF; point++) {
        marks |= u32(sum_to(min(start + point, blocks.right_len - 1u)) <= worst.sum) << point;
    }
    marks &= (1u << min(LEAF, blocks.right_len - start)) - 1u;
    for (; marks != 0u; marks &= marks - 1u) {
        #if !HELD !FXC
        take(start + firstTrailingBit(marks));
        #else
        compare(start + firstTrailingBit(marks));
        #endif
    }
}

fn leaf_count() -> u32 {
    return 1u << (firstLeadingBit(2u * ((blocks.right_len - 1u) / LEAF) + 1u));
}

#if ON_CURVE
var<private> own_leaf: u32;

// Boxes along a curve overlap, so only the key leads straight to a leaf beside the query.
fn find_own_leaf() {
    let key = key_on(nearest.curve, left[query_at * quads()], left[query_at * quads() + min(1u, quads() - 1u)]);
    let last = (blocks.right_len - 1u) / LEAF;
    for (var stride = leaf_count() / 2u; stride > 0u; stride /= 2u) {
        let leaf = min(own_leaf + stride, last);
        own_leaf = select(own_leaf, leaf, is_lower_key(nodes[4u * leaf_count() * QUADS + leaf], key));
    }
}
#endif

// Returns whether it got to the end.
fn walk() -> bool {
    let leaves = leaf_count();
    var node = 1u;
    // A bit for each level above the node, set where the sibling is still to be looked at.
    var trail = 0u;
    #if ON_CURVE
    node = leaves + own_leaf;
    trail = leaves - 1u;
    #endif
    var is_wanted = true;
    var steps = loop_start();
    while steps < MOST_STEPS {
        for (var turn = loop_start(); turn < MOVES && select(trail != 0u, node < leaves, is_wanted); turn++) {
            // Going down and going over to a sibling are one move, so threads do not wait for each
            // other's kind. A sibling is judged by its children's boxes, or by its own if a leaf.
            steps += 2u * quads();
            let up = select(firstTrailingBit(trail), 0u, is_wanted);
            node = (node >> up) ^ u32(!is_wanted);
            trail = (trail >> up) ^ u32(!is_wanted);
            let is_leaf = node >= leaves;
            let pair = select(2u * node, node, is_leaf);
            let first = best_in(pair);
            let second = best_in(pair + u32(!is_leaf));
            let wants_first = is_before(first, worst);
            let wants_second = is_before(second, worst);
            is_wanted = wants_first | wants_second;
            node = pair + u32(!is_leaf & is_before(second, first));
            trail = select(2u * trail + u32(wants_first & wants_second), trail, is_leaf);
        }
        if is_wanted && node >= leaves {
            scan_leaf((node - leaves) * LEAF);
            steps += LEAF * quads();
            is_wanted = false;
        }
        #if !HELD !FXC
        if ties > most_ties {
            return false;
        }
        #endif
        if !is_wanted && trail == 0u {
            return true;
        }
    }
    return false;
}

@compute @workgroup_size(GROUP_SIZE)
fn main(invocation: Invocation) {
    begin_query(item_of(invocation), invocation.lane);
    var gave_up = false;
    if has_query {
        start_list(group_number(invocation) * nearest.slots_an_item + invocation.lane, thresholds.possible);
        #if ON_CURVE
        find_own_leaf();
        #endif
        gave_up = !walk();
    }
    #if !HELD !FXC
    emit_with_ties(invocation, gave_up);
    #else
    emit(invocation, gave_up);
    #endif
}
