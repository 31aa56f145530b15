//! The index of segments for long texts, whose many edits would take too many tables and probes.
//!
//! Every text is cut into pieces of one length, and one table lists the rarest of each text, a few
//! more than it may have edits. A match has all but as many of those as it has edits somewhere in the
//! query. So the host looks up each substring of that length, and counts each candidate's pieces. A GPU
//! only verifies those that have enough.

use std::fmt;
use std::ops::Range;
use std::sync::atomic::AtomicU32;
use std::sync::atomic::Ordering::Relaxed;

use bytemuck::Zeroable;
use rayon::prelude::*;

use crate::base::algorithm::Algorithm;
use crate::base::column::{self, prefetch};
use crate::base::control::Control;
use crate::base::error::Result;
use crate::base::grouping::fill_buckets;
use crate::base::runtime::Coroutine;
use crate::base::sampling::scramble;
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
/// An entry is a place, and a word with so many bits for the piece's start below some of its key's.
const START_BITS: u32 = 20;
/// A text lists so many more pieces than it may have edits, and one for each so many edits. A text
/// that shares fewer with a query is not compared.
const SPARE_PIECES: u32 = 4;
const EDITS_A_SPARE_PIECE: u32 = 128;
/// A key is common if a block has more pieces than this with it, or with one that shares its tally.
const MOST_OF_A_RARE_KEY: u32 = 6;
/// What a piece takes on the host: its entry and its bucket, and two keyed copies while they are sorted.
const PIECE_BYTES: u64 = 36;

pub fn variant() -> Variant {
    pipeline::variant(VerifyKernel::PerQuery, TEAM)
}

pub struct Pieces {
    /// From 1 to 32 characters.
    pub len: u32,
    /// A text has so many bands of equal length. A common key has a bucket for each of them, so that a
    /// lookup reads only the pieces that lie near its own place.
    pub bands: u32,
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

    /// From the start of one piece to that of the next.
    fn stride(&self, space: &EditSpace) -> u32 {
        self.len + space.comparer.measure.segments.map_or(0, |bound| bound.gap)
    }

    /// The pieces that the table lists of a text. It lists none if edits could damage them all.
    fn listed(&self, space: &EditSpace, len: u32) -> u32 {
        let scale = space.comparer.measure.scale;
        let edits = self.limit.most(scale.of([len, self.limit.partner_lengths(scale, len)[1]]));
        let pieces = len / self.stride(space);
        if pieces > edits {
            pieces.min(edits + SPARE_PIECES + edits / EDITS_A_SPARE_PIECE)
        } else {
            0
        }
    }

    /// The band of the place that lies so many half characters into a text of `len`.
    fn band_at(&self, halves: u32, len: u32) -> u32 {
        (halves.min(2 * len) * self.bands / (2 * len).max(1)).min(self.bands - 1)
    }

    /// The bucket and the entry of the `counts` rarest pieces of each record. The commonest few make
    /// most of what a query would read.
    fn rarest(
        &self,
        space: &EditSpace,
        records: &Records,
        counts: &[u32],
    ) -> Result<(Vec<[u32; 3]>, CommonKeys)> {
        let pieces = |place: usize| match counts[place] {
            0 => 0,
            _ => (records.heads()[place][1] / self.stride(space)) as usize,
        };
        let mut all: Vec<[u32; 2]> = column::zeroed((0..records.len).map(pieces).sum())?;
        let tallies: Vec<AtomicU32> = column::zeroed(all.len().max(1).next_multiple_of(32))?;
        let tally = |key: u32| &tallies[bucket_of(key, tallies.len() as u32) as usize];
        let mut of_records = column::cut(&mut all, (0..records.len).map(pieces));
        of_records.par_iter_mut().enumerate().for_each(|(place, own)| {
            for (start, piece) in (0..).step_by(self.stride(space) as usize).zip(own.iter_mut()) {
                *piece = [self.key(space, records, place as u32, start), start];
            }
            own.iter().for_each(|&[key, _]| _ = tally(key).fetch_add(1, Relaxed));
        });
        let is_common = |tally: &AtomicU32| u32::from(tally.load(Relaxed) > MOST_OF_A_RARE_KEY);
        let common = column::generate(tallies.len() / 32, |word| {
            tallies[32 * word..][..32].iter().rev().fold(0, |bits, it| bits << 1 | is_common(it))
        })?;
        let lens = counts.iter().map(|&count| count as usize);
        let mut keyed = column::zeroed::<[u32; 3]>(lens.clone().sum())?;
        let buckets = keyed.len() as u32;
        let rooms = (column::cut(&mut keyed, lens), of_records).into_par_iter();
        rooms.enumerate().for_each(|(place, (room, own))| {
            if room.len() < own.len() {
                let rarity = |&[key, start]: &[u32; 2]| (tally(key).load(Relaxed), start);
                own.select_nth_unstable_by_key(room.len(), rarity);
            }
            for (keyed, &[key, start]) in room.iter_mut().zip(&*own) {
                let band = || self.band_at(2 * start, records.heads()[place][1]);
                let key = if has_key(&common, key) { in_band(key, band()) } else { key };
                *keyed = [bucket_of(key, buckets), place as u32, key << START_BITS | start];
            }
        });
        Ok((keyed, common))
    }

    /// Its host tables are the directory, the entries, the places of the texts that it does not list, and
    /// the common keys.
    pub fn index(&self, space: &EditSpace, ids: &[u32]) -> Result<Packed> {
        let records = space.pack(Side::Right, ids)?;
        let counts = column::generate(ids.len(), |at| self.listed(space, records.heads()[at][1]))?;
        let (keyed, common) = self.rarest(space, &records, &counts)?;
        let mut directory = column::zeroed(keyed.len().max(1) + 1)?;
        let mut entries: Vec<u32> = column::zeroed(2 * keyed.len())?;
        let entry = |[_, place, piece]: [u32; 3]| [place, piece];
        fill_buckets(keyed, &mut directory, 0, entries.as_chunks_mut().0, entry)?;
        let unlisted = (0..).zip(&counts).filter(|(_, count)| **count == 0).map(|(place, _)| place);
        let host_tables = vec![directory, entries, column::collect(unlisted)?, common];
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

/// A bit for each tally, which is set if its keys are common.
type CommonKeys = Vec<u32>;

fn has_key(common: &[u32], key: u32) -> bool {
    let tally = bucket_of(key, 32 * common.len() as u32);
    common[tally as usize / 32] >> (tally % 32) & 1 != 0
}

fn in_band(key: u32, band: u32) -> u32 {
    scramble(key.wrapping_add(band))
}

fn start_of(piece: u32) -> u32 {
    piece % (1 << START_BITS)
}

impl fmt::Display for Pieces {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        let Self { len, bands, limit, .. } = self;
        write!(f, "shared pieces of {len} characters in {bands} bands for {limit}")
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
        let [directory, entries, _, common] = &self.packed_pair.right.host_tables[..] else {
            unreachable!("the block is this method's")
        };
        let entries: &[[u32; 2]] = entries.as_chunks().0;
        // A shift takes edits, and so does the rest of the way to the difference of the lengths. These
        // are the least and greatest start of a piece in a text of `other`, in half characters.
        let own_len = left.head(query)[1];
        let lens @ [shortest, longest] = [window.start, window.end - 1].map(|at| right.head(at)[1]);
        let edits = self.most_edits(query, longest);
        let earliest = |start: u32, other: u32| (2 * start + other).saturating_sub(own_len + edits);
        let latest = |start: u32, other: u32| (2 * start + other + edits).saturating_sub(own_len);

        let starts = 0..(own_len + 1).saturating_sub(len);
        let mut substrings: Vec<u64> = Vec::with_capacity(2 * starts.len());
        for start in starts {
            let mut add = |key: u32| {
                let bucket = u64::from(bucket_of(key, directory.len() as u32 - 1));
                substrings.push(bucket << 32 | u64::from(key << START_BITS | start));
            };
            let key = self.pieces.key(self.space, left, query, start);
            if has_key(common, key) {
                // As shares of a length, both ends only rise or only fall with that length.
                let [a, b] = lens.map(|other| self.pieces.band_at(earliest(start, other), other));
                let [c, d] = lens.map(|other| self.pieces.band_at(latest(start, other), other));
                (a.min(b)..=c.max(d)).for_each(|band| add(in_band(key, band)));
            } else {
                add(key);
            }
        }
        // A text that repeats itself then reads each entry once, and not for every repeat.
        substrings.sort_unstable();

        let (mut done, mut read) = (0, 0);
        for alike in substrings.chunk_by(|a, b| a >> START_BITS == b >> START_BITS) {
            done += alike.len();
            let bucket_after = |steps| substrings.get(done + steps).map(|it| (it >> 32) as usize);
            bucket_after(4 * AHEAD).inspect(|&later| prefetch(&directory[later]));
            bucket_after(2 * AHEAD).inspect(|&later| {
                prefetch(entries.as_ptr().wrapping_add(directory[later] as usize))
            });

            let (bucket, first, last) =
                ((alike[0] >> 32) as usize, alike[0] as u32, alike[alike.len() - 1] as u32);
            let near = earliest(start_of(first), shortest)..=latest(start_of(last), longest);
            let all = &entries[directory[bucket] as usize..directory[bucket + 1] as usize];
            let from = &all[all.partition_point(|&[place, _]| place < window.start)..];
            for &[place, piece] in from.iter().take_while(|&&[place, _]| place < window.end) {
                if ((piece ^ first) >> START_BITS == 0) & near.contains(&(2 * start_of(piece))) {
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
            pieces.len() as u32 + self.most_edits(query, len) >= self.pieces.listed(self.space, len)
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
