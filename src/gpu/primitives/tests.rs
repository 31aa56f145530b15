use super::radix_sort::RadixSort;
use super::scan::PrefixSum;
use crate::base::runtime::block_on;
use crate::base::stats::Meter;
use crate::gpu::adapters::{Request, open};
use crate::gpu::memory::Allocator;
use crate::gpu::transfer::Upload;

/// Around a thread's share, a workgroup's tile, and the point where a scan's spans double.
const SIZES: [u32; 13] = [1, 3, 4, 5, 127, 511, 512, 513, 1023, 1024, 1025, 33_000, 524_289];

fn scrambled(len: u32, bits: u32) -> Vec<u32> {
    (1..=len)
        .map(|at| {
            at.wrapping_mul(0x9e37_79b9).rotate_left(13).wrapping_mul(0x85eb_ca6b) >> (32 - bits)
        })
        .collect()
}

#[test]
fn scan_equals_a_running_sum() {
    let gpu = open(&Request::default()).unwrap();
    let meter = Meter::default();
    let allocator = Allocator::new(&gpu, &meter);
    for len in SIZES {
        let values = scrambled(len, 10);
        let upload = Upload { len: len as usize, record_words: 1, staged_len: 1000 };
        let buffer =
            block_on(allocator.upload(upload, |at, room| room.copy_from_slice(&values[at])))
                .unwrap();
        let scan = PrefixSum::new(allocator, len).unwrap();
        block_on(allocator.run("a scan", |recorder| scan.record(recorder, &buffer))).unwrap();
        let expected: Vec<_> = values
            .iter()
            .scan(0, |sum, value| Some(std::mem::replace(sum, *sum + value)))
            .collect();
        assert!(
            block_on(allocator.fetch(&buffer, len.into())).unwrap() == expected,
            "{len} values"
        );
    }
}

#[test]
fn radix_sort_equals_a_stable_sort() {
    let gpu = open(&Request::default()).unwrap();
    let meter = Meter::default();
    let allocator = Allocator::new(&gpu, &meter);
    for (len, bits) in
        SIZES.into_iter().zip([1, 32, 4, 5, 12].into_iter().cycle()).chain([(5000, 32)])
    {
        let keys = scrambled(len, bits);
        let mut order: Vec<u32> = (0..len).collect();
        let sort = RadixSort::new(allocator, len, bits).unwrap();
        sort.input().keys.write(&keys);
        sort.input().values.write(&order);
        block_on(allocator.run("a sort", |recorder| sort.record(recorder))).unwrap();
        order.sort_by_key(|&at| keys[at as usize]);
        let sorted: Vec<_> = order.iter().map(|&at| keys[at as usize]).collect();
        assert!(
            block_on(allocator.fetch(&sort.output().values, len.into())).unwrap() == order,
            "{len} values"
        );
        assert!(
            block_on(allocator.fetch(&sort.output().keys, len.into())).unwrap() == sorted,
            "{len} keys"
        );
    }
}
