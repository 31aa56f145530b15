use fastrand::Rng;

use super::Scheme;
use super::device_build::DeviceBuild;
use super::tables::{self, TableLayout};
use crate::base::runtime::block_on;
use crate::base::stats::Meter;
use crate::candidates::packed::Space;
use crate::candidates::sized_space::SizedSpace;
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
        let Comparison::Edits(measure) = &definition.comparison else { unreachable!() };
        let (of_right, control) = Default::default();
        let comparer = measure.comparer(&JoinInputs {
            left: None,
            right,
            of_right,
            is_indexed: false,
            control,
        });
        let space = SizedSpace::new(comparer.unwrap(), EditLimit::absolute(2), true);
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
