//! Which segments of a string are keys, and where a match's copies of them can lie.
//! `docs/exactness.md` proves that the probes find every match.

use bytemuck::{Pod, Zeroable};

use crate::base::sampling::scramble;
use crate::packed::lengths::Histogram;
use crate::strings::limit::Limit;

pub const MOST_KEY_SEGMENTS: usize = 3;
/// Of one length. With more, keys get fewer segments.
const MOST_TABLES: u64 = 64;
/// Of one query, shared evenly among the lengths near it. Where a length needs more than its share,
/// the query takes every string of that length. Each work item hashes the probes before its own again.
pub const MOST_PROBES: usize = 1024;
/// A probe costs about as much as so many entries.
const ENTRIES_A_PROBE: usize = 8;
/// A key reads only so much of a segment.
const MOST_HASHED: u32 = 32;

#[derive(Clone, Copy, Pod, Zeroable)]
#[repr(C)]
pub struct Segment {
    pub in_query: u32,
    pub in_candidate: u32,
    pub len: u32,
    /// In a probe's first segment: the quads back to the first probe for that length.
    pub back: u32,
}

/// One lookup, as `strings/probes.wgsl` reads it. With no segment, it takes the whole table.
#[derive(Clone, Copy, Pod, Zeroable)]
#[repr(C)]
pub struct Probe {
    /// The table's number among those of its length; and, once placed, where its directory starts.
    pub table: u32,
    pub buckets: u32,
    pub candidate_len: u32,
    pub segment_count: u32,
    pub segments: [Segment; MOST_KEY_SEGMENTS],
}

impl Probe {
    #[inline(always)]
    pub fn segments(&self) -> &[Segment] {
        &self.segments[..self.segment_count as usize]
    }

    /// `hash_of` gives equal segments equal hashes.
    #[inline(always)]
    pub fn key(&self, hash_of: impl Fn(&Segment) -> u32) -> u32 {
        self.segments()
            .iter()
            .fold(0u32, |key, segment| scramble(key.wrapping_add(hash_of(segment))))
    }
}

#[derive(Clone, Copy)]
pub struct Scheme {
    pub key_segments: usize,
    pub limit: Limit,
    pub has_gaps: bool,
    /// Whether to probe even a length whose strings are so few that it is cheaper to take them all.
    pub always_probes: bool,
}

/// How the strings of one length are cut.
#[derive(Clone, Copy)]
struct Cut {
    len: u32,
    segments: u32,
    whole: u32,
}

impl Cut {
    fn start(self, segment: u32) -> u32 {
        (u64::from(self.len) * u64::from(segment) / u64::from(self.segments)) as u32
    }

    /// Each choice of whole segments.
    fn choices(self) -> Vec<Vec<u32>> {
        (0..self.whole).fold(vec![Vec::new()], |choices, _| {
            let longer = |choice: Vec<u32>| {
                let next = choice.last().map_or(0, |last| last + 1);
                (next..self.segments).map(move |segment| [&choice[..], &[segment]].concat())
            };
            choices.into_iter().flat_map(longer).collect()
        })
    }

    fn probe(self, table: usize, choice: &[u32], shifts: &[i64]) -> Probe {
        let (table, segment_count) = (table as u32, choice.len() as u32);
        let mut probe = Probe { table, candidate_len: self.len, segment_count, ..Probe::zeroed() };
        for ((segment, &number), shift) in probe.segments.iter_mut().zip(choice).zip(shifts) {
            segment.in_candidate = self.start(number);
            segment.in_query = (i64::from(segment.in_candidate) + shift) as u32;
            segment.len = (self.start(number + 1) - segment.in_candidate).min(MOST_HASHED);
        }
        probe
    }
}

impl Scheme {
    fn cut(&self, len: u32) -> Cut {
        let edits = self.limit.most(self.limit.partner_lengths(len)[1]);
        let tables = |whole: u32| {
            (1..=u64::from(whole)).fold(1, |all, at| all * (u64::from(edits) + at) / at)
        };
        let suits = |&whole: &u32| {
            u64::from(edits) < MOST_TABLES && edits + whole <= len && tables(whole) <= MOST_TABLES
        };
        let whole = (1..=self.key_segments as u32).rev().find(suits).unwrap_or(0);
        Cut { len, segments: edits + whole, whole }
    }

    /// The lengths in `histogram` that a match of a string of `len` can have.
    pub fn near<'h>(&self, histogram: &'h Histogram, len: u32) -> &'h Histogram {
        let [shortest, longest] = self.limit.partner_lengths(len);
        let from = &histogram[histogram.partition_point(|&(len, _)| len < shortest)..];
        &from[..from.partition_point(|&(len, _)| len <= longest)]
    }

    /// For each table of the strings of `len`, the probe that gives a string's own key.
    pub fn tables(&self, len: u32) -> Vec<Probe> {
        let cut = self.cut(len);
        let own =
            |(table, choice): (usize, &Vec<u32>)| cut.probe(table, choice, &[0; MOST_KEY_SEGMENTS]);
        cut.choices().iter().enumerate().map(own).collect()
    }

    /// Those of a query of `query_len`, for each length near it. `all` is of the whole right side.
    pub fn probes<'h>(
        &self,
        query_len: u32,
        all: &'h Histogram,
    ) -> impl Iterator<Item = (u32, Vec<Probe>)> + 'h {
        let (scheme, near) = (*self, self.near(all, query_len));
        near.iter().map(move |&(len, count)| {
            let worthwhile =
                if scheme.always_probes { usize::MAX } else { count as usize / ENTRIES_A_PROBE };
            (len, scheme.probes_of_length(query_len, len, worthwhile.min(MOST_PROBES / near.len())))
        })
    }

    fn probes_of_length(&self, query_len: u32, len: u32, most: usize) -> Vec<Probe> {
        let (cut, mut probes) = (self.cut(len), Vec::new());
        let edits = if self.has_gaps { self.limit.most(len.max(query_len)).into() } else { 0 };
        if most == 0 {
            return vec![cut.probe(0, &[], &[])];
        }
        for (table, choice) in cut.choices().iter().enumerate() {
            let mut add = |shifts: &[i64]| probes.push(cut.probe(table, choice, shifts));
            Shifts { cut, choice, query_len }.each(&mut Vec::new(), edits, &mut add);
            if probes.len() > most {
                return vec![cut.probe(0, &[], &[])];
            }
        }
        probes
    }
}

/// The ways in which the whole segments of a `choice` can have moved in a query.
struct Shifts<'s> {
    cut: Cut,
    choice: &'s [u32],
    query_len: u32,
}

impl Shifts<'_> {
    /// From one whole segment to the next, the shift changes by at most the segments between them.
    /// All of the changes together take at most the `edits` that are left.
    fn each(&self, shifts: &mut Vec<i64>, edits: i64, add: &mut dyn FnMut(&[i64])) {
        let (last, done) = (shifts.last().copied().unwrap_or(0), shifts.len());
        let after_last = if done == 0 { 0 } else { self.choice[done - 1] + 1 };
        let Some(&next) = self.choice.get(done) else {
            let change = (i64::from(self.query_len) - i64::from(self.cut.len) - last).abs();
            if done == 0 || change <= edits.min((self.cut.segments - after_last).into()) {
                add(shifts);
            }
            return;
        };
        let most = edits.min((next - after_last).into());
        let [start, end] = [next, next + 1].map(|segment| i64::from(self.cut.start(segment)));
        for shift in (last - most).max(-start)..=(last + most).min(i64::from(self.query_len) - end)
        {
            shifts.push(shift);
            self.each(shifts, edits - (shift - last).abs(), add);
            shifts.pop();
        }
    }
}
