// A workgroup takes one query, and adds its lists up for one stretch of the candidates after another.
// A candidate whose sum is high enough goes into the queue.
//
// The plan starts with a quad for each query: where its probes start, how many they are, the least sum,
// and its spread. A sum is for 2^spread adjacent places. A probe is where a list starts and ends, the
// query's weight, and the end of its readers. A thread is one reader in each GROUP_SIZE, and the readers
// of a list take its postings in turn.

#include data/records.wgsl
#include exec/queue.wgsl

// Two sums of 16 bits each. Thread t looks at the words t, t + GROUP_SIZE and so on.
var<workgroup> sums: array<atomic<u32>, CELLS / 2u>;
// Set while a thread has candidates for which the queue had no room.
var<workgroup> is_blocked: atomic<u32>;
var<workgroup> was_blocked: u32;

struct Reader {
    at: u32,
    end: u32,
    stride: u32,
    factor: u32,
}

var<private> query: u32;
var<private> thread: u32;
var<private> lookup: vec4u;
var<private> readers: u32;
// This thread's first reader keeps its place from one stretch to the next.
var<private> first_reader: Reader;
// The places of the latest stretch, and the end of the window.
var<private> stretch: vec2u;
var<private> end: u32;
// This thread's sums that are high enough, and the places of one of them that are still to be queued.
var<private> high_sums: u32;
var<private> waiting: vec2u;

fn probe_at(number: u32) -> vec4u {
    return pairing[packed.plan + lookup.x + number];
}

// The reader of that number, at its first posting from `place` on.
fn reader_from(number: u32, place: u32) -> Reader {
    var probe = 0u;
    for (var count = lookup.y; count > 1u; count -= count / 2u) {
        probe += select(0u, count / 2u, probe_at(probe + count / 2u - 1u).w <= number);
    }
    let list = probe_at(probe);
    let first = select(probe_at(max(probe, 1u) - 1u).w, 0u, probe == 0u);
    var range = list.xy;
    while range.x < range.y {
        let middle = (range.x + range.y) / 2u;
        range = select(vec2u(range.x, middle), vec2u(middle + 1u, range.y), table_word(middle) >> WEIGHT_BITS < place);
    }
    return Reader(range.x + number - first, list.y, list.w - first, list.z);
}

fn begin(item: Item, lane: u32) {
    query = item.tile;
    thread = lane;
    lookup = pairing[packed.plan + query];
    stretch = vec2u(item.skip);
    end = item.skip + item.take;
    if lookup.y > 0u {
        readers = probe_at(lookup.y - 1u).w;
    }
    for (var word = lane; word < CELLS / 2u; word += GROUP_SIZE) {
        atomicStore(&sums[word], 0u);
    }
    if lane == 0u {
        atomicStore(&is_blocked, 0u);
    }
}

fn add_stretch() {
    for (var number = thread; number < readers; number += GROUP_SIZE) {
        var reader = first_reader;
        if number != thread || reader.stride == 0u {
            reader = reader_from(number, stretch.x);
        }
        for (; reader.at < reader.end; reader.at += reader.stride) {
            let posting = table_word(reader.at);
            if posting >> WEIGHT_BITS >= stretch.y {
                break;
            }
            let cell = ((posting >> WEIGHT_BITS) - stretch.x) >> lookup.w;
            let root = posting % (1u << WEIGHT_BITS) + 1u;
            atomicAdd(&sums[cell / 2u], (((reader.factor * root * root) >> 16u) + 1u) << (cell % 2u * 16u));
        }
        if number == thread {
            first_reader = reader;
        }
    }
}

// A bit for each of this thread's sums that is high enough. It leaves them at zero.
fn take_sums() -> u32 {
    var bits = 0u;
#loop i 16
    {
        let two = atomicExchange(&sums[$iu * GROUP_SIZE + thread], 0u);
        bits |= (u32((two & 0xffffu) >= lookup.z) | (u32(two >> 16u >= lookup.z) << 1u)) << (2u * $iu);
    }
#endfor
    return bits;
}

// All threads call this together.
fn walk() -> bool {
    if thread == 0u {
        was_blocked = atomicExchange(&is_blocked, 0u);
    }
    if workgroupUniformLoad(&was_blocked) == 0u {
        stretch = vec2u(stretch.y, min(stretch.y + (CELLS << lookup.w), end));
        add_stretch();
        workgroupBarrier();
        high_sums = take_sums();
    }
    while (high_sums | waiting.y) != 0u {
        if waiting.y == 0u {
            let bit = firstTrailingBit(high_sums);
            let first = stretch.x + ((2u * (bit / 2u * GROUP_SIZE + thread) + bit % 2u) << lookup.w);
            waiting = vec2u(first, bits_between(first, first, min(first + (1u << lookup.w), stretch.y)));
            high_sums &= high_sums - 1u;
        }
        waiting.y = enqueue_bits(waiting.x, waiting.y, 0u);
        if waiting.y != 0u {
            atomicStore(&is_blocked, 1u);
            break;
        }
    }
    return waiting.y != 0u || stretch.y < end;
}

fn query_id(owner: u32) -> u32 {
    return left[query].x;
}

fn candidate_id(candidate: u32) -> u32 {
    return right[candidate].x;
}

fn judge(owner: u32, candidate: u32, tag: u32) -> u32 {
    return verdict_on(query, candidate);
}
