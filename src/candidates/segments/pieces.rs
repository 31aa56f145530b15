//! The index of segments for long texts, whose many edits would take too many tables and probes.
//!
//! Every text is cut into pieces of one length, and one table lists them all. A match has all but as
//! many of its pieces as it has edits somewhere in the query. So the host looks up each substring of
//! that length, and counts each candidate's pieces. A GPU only verifies those that have enough.

use std::fmt;
use std::ops::Range;

use bytemuck::Zeroable;
use rayon::prelude::*;

use crate::base::algorithm::Algorithm;
use crate::base::column::{self, prefetch};
use crate::base::control::Control;
use crate::base::error::Result;
use crate::base::grouping::fill_buckets;
use crate::base::runtime::Coroutine;
use crate::base::tuning::VerifyKernel;
use crate::candidates::packed::{
    BuildContext, Feeding, Method, MethodBytes, Packed, PackedPair, Search, Signed, Space, Tiles,
};
use crate::candidates::pipeline;
use crate::candidates::sized_space::EditSpace;
use crate::data::packer::{Probe, Segment};
use crate::data::records::{AHEAD, Candidate, Records};
use crate::exec::{Side, Span};
use crate::gpu::compose::Variant;
use crate::measures::common::edit_limit::EditLimit;

/// The threads that share a query's candidates on a GPU.
const TEAM: u32 = 32;
/// An entry is a place, and a word with so many bits for the piece's number below some of its key's.
const NUMBER_BITS: u32 = 20;
/// What a piece takes on the host: its entry and its bucket, and two keyed copies while they are sorted.
const PIECE_BYTES: u64 = 36;

pub fn variant() -> Variant {
    pipeline::variant(VerifyKernel::PerQuery, TEAM)
}

pub struct Pieces {
    /// From 1 to 32 characters.
    pub len: u32,
    /// The threshold of the join, which decides what the table lists.
    pub limit: EditLimit,
    /// Counting the candidates gives up once this is cancelled.
    pub control: Control<'static>,
}

impl Pieces {
    fn key(&self, space: &EditSpace, records: &Records, at: u32, start: u32) -> u32 {
        let mut probe = Probe { segment_count: 1, ..Probe::zeroed() };
        probe.segments[0] = Segment { in_query: start, len: self.len, ..Segment::zeroed() };
        space.comparer.counter.packer().key(records, at, &probe)
    }

    /// The pieces that the table lists of a text. It lists none if edits could damage them all.
    fn listed(&self, space: &EditSpace, len: u32) -> u32 {
        let scale = space.comparer.measure.scale;
        let edits = self.limit.most(scale.of([len, self.limit.partner_lengths(scale, len)[1]]));
        if len / self.len > edits { len / self.len } else { 0 }
    }

    /// Its host tables are the directory, the entries, and the places of the texts that it does not list.
    pub fn index(&self, space: &EditSpace, ids: &[u32]) -> Result<Packed> {
        let records = space.pack(Side::Right, ids)?;
        let counts = column::generate(ids.len(), |at| self.listed(space, records.heads()[at][1]))?;
        let total: usize = counts.iter().map(|&count| count as usize).sum();
        let (mut keyed, buckets) = (column::zeroed::<[u32; 3]>(total)?, total.max(1) as u32);
        let rooms = column::cut(&mut keyed, counts.iter().map(|&count| count as usize));
        rooms.into_par_iter().enumerate().for_each(|(place, room)| {
            for (number, keyed) in (0..).zip(room) {
                let key = self.key(space, &records, place as u32, number * self.len);
                *keyed = [bucket_of(key, buckets), place as u32, key << NUMBER_BITS | number];
            }
        });
        let mut directory = column::zeroed(buckets as usize + 1)?;
        let mut entries: Vec<u32> = column::zeroed(2 * total)?;
        let entry = |[_, place, piece]: [u32; 3]| [place, piece];
        fill_buckets(keyed, &mut directory, 0, entries.as_chunks_mut().0, entry)?;
        let unlisted = (0..).zip(&counts).filter(|(_, count)| **count == 0).map(|(place, _)| place);
        let host_tables = vec![directory, entries, column::collect(unlisted)?];
        Ok(Packed { host_tables, ..Packed::plain(records) })
    }

    pub fn counting<'s>(&'s self, space: &'s EditSpace, packed_pair: PackedPair) -> Counting<'s> {
        Counting { pieces: self, space, packed_pair }
    }
}

/// This takes the high bits of a key, and an entry keeps the low ones.
fn bucket_of(key: u32, buckets: u32) -> u32 {
    ((u64::from(key) * u64::from(buckets)) >> 32) as u32
}

impl fmt::Display for Pieces {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        write!(f, "shared pieces of {} characters for {}", self.len, self.limit)
    }
}

impl<'a> Method<EditSpace<'a>> for Pieces {
    fn algorithm(&self) -> Algorithm {
        Algorithm::Segments
    }

    fn bytes(&self, space: &EditSpace, len: u32) -> MethodBytes {
        let of_text = |len: u32| PIECE_BYTES * u64::from(len / self.len + 1);
        MethodBytes { on_host: space.most_of(Side::Right, len, of_text), ..MethodBytes::default() }
    }

    fn build<'b>(
        &'b self,
        space: &'b EditSpace<'a>,
        ids: &'b [u32],
        _: BuildContext<'b>,
    ) -> Coroutine<'b, Result<Packed>> {
        Box::pin(async move { self.index(space, ids) })
    }

    fn search<'s>(
        &'s self,
        space: &'s EditSpace<'a>,
        packed_pair: PackedPair,
    ) -> Result<Box<dyn Search + 's>> {
        Ok(Box::new(self.counting(space, packed_pair)))
    }
}

pub struct Counting<'s> {
    pieces: &'s Pieces,
    space: &'s EditSpace<'s>,
    packed_pair: PackedPair,
}

impl Counting<'_> {
    /// Those of the lengths that the query can match.
    fn places(&self, query: u32) -> Range<u32> {
        let [left, right] = self.packed_pair.sides();
        let [shortest, longest] = self.space.partner_lengths(left.head(query));
        let first = right.heads().partition_point(|head| head[1] < shortest) as u32;
        let end = right.heads().partition_point(|head| head[1] <= longest) as u32;
        first.max(self.packed_pair.first_candidate(query))..end
    }

    /// The most edits between the query and a text of that length.
    fn most_edits(&self, query: u32, len: u32) -> u32 {
        let [id, own_len, ..] = self.packed_pair.left.records.head(query);
        self.space.limit_of(id).most(self.space.comparer.measure.scale.of([own_len, len]))
    }

    /// Calls `each` with the place of every listed piece in `window` that has the key of one of the
    /// query's substrings, near enough to its own start. Returns the entries that it read.
    pub fn each_shared(&self, query: u32, window: Range<u32>, mut each: impl FnMut(u32)) -> u64 {
        let ([left, right], len) = (self.packed_pair.sides(), self.pieces.len);
        let [directory, entries, _] = &self.packed_pair.right.host_tables[..] else {
            unreachable!("the block is this method's")
        };
        let entries: &[[u32; 2]] = entries.as_chunks().0;
        let substring = |start: u32| {
            let key = self.pieces.key(self.space, left, query, start);
            let bucket = u64::from(bucket_of(key, directory.len() as u32 - 1));
            bucket << 32 | u64::from(key << NUMBER_BITS | start)
        };
        // A text that repeats itself then reads each entry once, and not for every repeat.
        let starts = 0..(left.head(query)[1] + 1).saturating_sub(len);
        let mut substrings: Vec<u64> = starts.map(substring).collect();
        substrings.sort_unstable();

        let shift = self.most_edits(query, right.head(window.end - 1)[1]);
        let (mut done, mut read) = (0, 0);
        let low_bits = |word: u32| word % (1 << NUMBER_BITS);
        for alike in substrings.chunk_by(|a, b| a >> NUMBER_BITS == b >> NUMBER_BITS) {
            done += alike.len();
            let bucket_after = |steps| substrings.get(done + steps).map(|it| (it >> 32) as usize);
            bucket_after(4 * AHEAD).inspect(|&later| prefetch(&directory[later]));
            bucket_after(2 * AHEAD).inspect(|&later| {
                prefetch(entries.as_ptr().wrapping_add(directory[later] as usize))
            });

            let (bucket, first, last) =
                ((alike[0] >> 32) as usize, alike[0] as u32, alike[alike.len() - 1] as u32);
            let near = low_bits(first).saturating_sub(shift)..=low_bits(last) + shift;
            let all = &entries[directory[bucket] as usize..directory[bucket + 1] as usize];
            let from = &all[all.partition_point(|&[place, _]| place < window.start)..];
            for &[place, piece] in from.iter().take_while(|&&[place, _]| place < window.end) {
                if (piece ^ first) >> NUMBER_BITS == 0 && near.contains(&(low_bits(piece) * len)) {
                    each(place);
                }
                read += 1;
            }
        }
        read
    }
}

impl Search for Counting<'_> {
    fn tiles(&self) -> Tiles {
        Tiles::OneQuery
    }

    /// Most queries have no candidate, and are then not looked up again.
    fn spans(&self) -> Vec<Span> {
        let span = |query: u32| {
            let mut found = Vec::new();
            if self.pieces.control.check().is_ok() {
                self.find(query, self.places(query), &mut found);
            }
            let places = found.iter().map(|it| it.place);
            let (first, last) = (places.clone().min().unwrap_or(0), places.max());
            let len = last.map_or(0, |last| last + 1 - first);
            Span { tile: query, first, len, candidates: found.len() as u64 }
        };
        (0..self.packed_pair.left.len).into_par_iter().map(span).collect()
    }

    fn find(&self, query: u32, window: Range<u32>, candidates: &mut Vec<Candidate>) -> u64 {
        let (own, [left, right]) = (self.places(query), self.packed_pair.sides());
        let window = window.start.max(own.start)..window.end.min(own.end);
        if window.is_empty() {
            return 0;
        }
        let mut shared = Vec::new();
        self.each_shared(query, window.clone(), |place| shared.push(place));
        shared.sort_unstable();
        let has_enough = |pieces: &&[u32]| {
            let len = right.head(pieces[0])[1];
            pieces.len() as u32 + self.most_edits(query, len) >= len / self.pieces.len
        };
        candidates
            .extend(shared.chunk_by(u32::eq).filter(has_enough).map(|it| Candidate::at(it[0])));

        let unlisted = &self.packed_pair.right.host_tables[2];
        let [first, end] =
            [window.start, window.end].map(|it| unlisted.partition_point(|&at| at < it));
        let survives = |&place: &u32| {
            let differing = (0..right.shape.signature_columns).map(|column| {
                left.signatures(column)[query as usize] ^ right.signatures(column)[place as usize]
            });
            differing.map(u64::count_ones).sum::<u32>() as i32
                <= self.space.most_differing_bits(left.head(query), [right.head(place)[1]; 2])
        };
        candidates.extend(unlisted[first..end].iter().copied().filter(survives).map(Candidate::at));
        0
    }

    fn feeding(&self) -> Option<Feeding> {
        Some(Feeding { team: TEAM, at_once: TEAM, most_candidates: usize::MAX })
    }

    fn kernel(&self) -> Variant {
        self.space.complete(variant())
    }
}
