use std::sync::Arc;

use fastrand::Rng;

use super::Scheme;
use super::device_build::DeviceBuild;
use super::pieces::Pieces;
use super::tables::{self, TableLayout};
use crate::base::runtime::block_on;
use crate::base::stats::Meter;
use crate::candidates::packed::{PackedPair, Space};
use crate::candidates::sized_space::{EditSpace, SizedSpace};
use crate::data::bits::Bits;
use crate::data::items::AnyItems;
use crate::data::strings::Strings;
use crate::exec::Side;
use crate::gpu::adapters::{Request, open};
use crate::gpu::memory::Allocator;
use crate::measures::common::comparer::JoinInputs;
use crate::measures::common::definition::{Comparison, Definition};
use crate::measures::common::edit_limit::EditLimit;
use crate::measures::{hamming, levenshtein};

/// Some lengths are too short for a key, some cross a chunk, and some have a single string.
fn texts(random: &mut Rng) -> AnyItems<'static> {
    let text = |row: usize| {
        let len = if row < 20 { 50 + row } else { [0, 2, 7, 8, 40][row % 5] };
        (0..len).map(|_| random.char('a'..='t')).collect()
    };
    Strings::shared((0..1500).map(text).collect::<Vec<String>>()).unwrap().into()
}

fn self_join(
    definition: &'static Definition,
    right: AnyItems<'static>,
    limit: EditLimit,
) -> EditSpace<'static> {
    let Comparison::Edits(measure) = &definition.comparison else { unreachable!() };
    let (of_right, control) = Default::default();
    let inputs = JoinInputs { left: None, right, of_right, is_indexed: false, control };
    SizedSpace::new(measure.comparer(&inputs).unwrap(), limit, true)
}

/// A query has a lookup for each character. While it reads fewer entries than that, the time is linear.
#[test]
fn common_words_add_few_entries_to_the_lookups_of_a_long_text() {
    const LEN: usize = 2000;
    let mut random = Rng::with_seed(2);
    let word = |_| (0..random.usize(4..14)).map(|_| random.lowercase()).chain([' ']).collect();
    let words: Vec<String> = (0..20_000).map(word).collect();
    let text = |_| {
        let by_zipf = |_| &*words[(10.0 * 2000f64.powf(random.f64())) as usize - 10];
        (0..LEN / 5).map(by_zipf).collect::<String>()[..LEN].to_owned()
    };
    let texts = Strings::shared((0..1000).map(text).collect::<Vec<_>>()).unwrap();
    let space = self_join(&levenshtein::DEFINITION, texts.into(), EditLimit::relative(1, 10));
    let entries_a_query = |bands: u32, len: u32| {
        let pieces = Pieces { len: 8, bands, limit: space.limit, control: Default::default() };
        let right = Arc::new(pieces.index(&space, &Vec::from_iter(0..len)).unwrap());
        let packed_pair = PackedPair { left: right.clone(), right, later_only: false };
        let search = pieces.counting(&space, packed_pair);
        (0..10).map(|query| search.each_shared(query, 0..len, |_| {})).sum::<u64>() / 10
    };
    let [few, many] = [100, 1000].map(|len| entries_a_query(9, len));
    assert!(few < 2 * LEN as u64 && many < 2 * few, "{few}, and then {many}");
    let added_in_one_band = entries_a_query(1, 1000) - entries_a_query(1, 100);
    assert!(2 * (many - few) < added_in_one_band, "{few}, {many} and {added_in_one_band}");
}

#[test]
fn a_device_builds_the_hosts_tables_in_chunks_of_any_size() {
    let (gpu, meter, mut random) =
        (open(&Request::default()).unwrap(), Meter::default(), Rng::with_seed(1));
    let allocator = Allocator::new(&gpu, &meter);
    let hashes: Vec<u64> = (0..1500).map(|_| random.u64(..)).collect();
    let cases: [(&'static Definition, AnyItems); 2] = [
        (&levenshtein::DEFINITION, texts(&mut random)),
        (&hamming::DEFINITION, Bits::shared(hashes, 1).unwrap().into()),
    ];
    for (definition, right) in cases {
        let space = self_join(definition, right, EditLimit::absolute(2));
        let measure = space.comparer.measure;
        let scheme = Scheme {
            key_segments: 2,
            limit: space.limit,
            scale: measure.scale,
            bound: measure.segments.unwrap(),
            entries_a_probe: None,
            profile: Default::default(),
        };
        let ids = space.order(Side::Right, (0..1500).collect()).unwrap();
        let records = space.pack(Side::Right, &ids).unwrap();
        let on_host = tables::build(space.comparer.counter.packer(), &scheme, &records).unwrap();
        // Padding stays as it was, and the host's is zero.
        let blank = [records.quads(), &vec![[0; 4]; on_host.len()]].concat();
        let expected = [records.quads(), &on_host].concat();
        for entries in [700, 4000, 1 << 20] {
            let block = allocator.filled(blank.as_flattened()).unwrap();
            let layout = TableLayout::of(&scheme, &records);
            let build = DeviceBuild { space: &space, records: &records, layout, block: &block };
            block_on(build.in_chunks_of(entries, allocator)).unwrap();
            let built = block_on(allocator.fetch(&block, 4 * expected.len() as u64)).unwrap();
            assert!(built == expected.as_flattened(), "{}, {entries}", definition.name);
        }
    }
}
