// Copies the sketches of a mutual batch's queries into their sorted order, a word for each thread.

#include candidates/bags/bags.wgsl

const PANEL = 32u;

var<storage> reaches: array<u32>;
var<storage> left_sketch: array<u32>;
var<storage, read_write> sorted_sketch: array<u32>;

@compute @workgroup_size(GROUP_SIZE)
fn main(invocation: Invocation) {
    let queries = rung.end_query - rung.first_query;
    let panel = thread_number(invocation) / rung.panel_words;
    let word = thread_number(invocation) % rung.panel_words;
    if panel * PANEL < queries {
        // After its terms, a panel has so many words of each point in turn.
        let words_a_point = select(1u, WORDS_A_POINT, word >= PANEL);
        let column = select(word, word - PANEL, word >= PANEL) / words_a_point % PANEL;
        let place = reaches[rung.sorted_places + min(panel * PANEL + column, queries - 1u)];
        let own_word = word - column * words_a_point + place % PANEL * words_a_point;
        sorted_sketch[thread_number(invocation)] = left_sketch[place / PANEL * rung.panel_words + own_word];
    }
    sign_off(invocation);
}
