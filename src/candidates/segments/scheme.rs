//! Which segments of a string are keys, and where a match's copies of them can lie.
//! `docs/exactness.md` proves that the probes find every match.

use std::ops::Range;
use std::sync::Arc;

use bytemuck::Zeroable;

use super::profile::Profile;
use crate::data::packer::{MOST_KEY_SEGMENTS, Probe};
use crate::data::sizes::{self, Histogram};
use crate::measures::common::edit_limit::{EditLimit, Scale};
use crate::measures::common::edits::SegmentBound;

/// The most tables of one length. With more, keys get fewer segments.
const MOST_TABLES: u64 = 64;
/// The most probes of one query, shared evenly among the lengths near it. Where a length needs more
/// than its share, the query takes every string of that length. The limit is there because each work
/// item hashes the probes before its own again.
pub const MOST_PROBES: usize = 1024;
/// A key reads only so much of a segment.
const MOST_HASHED: u32 = 32;
/// A key starts up to so many places before the first that tells strings apart, since a sample blurs
/// that border. It starts no earlier, because the last of 32 characters change few bits of a hash.
const MOST_LEAD: u32 = 4;

#[derive(Clone)]
pub struct Scheme {
    pub key_segments: usize,
    pub limit: EditLimit,
    pub scale: Scale,
    pub bound: SegmentBound,
    /// A length with fewer strings than this for each probe is taken whole. Without it, all are probed.
    pub entries_a_probe: Option<usize>,
    pub profile: Arc<Profile>,
}

/// How the strings of one length are cut.
struct Cut {
    len: u32,
    segments: u32,
    whole: u32,
    /// The places at the end of each segment but the last that its key leaves out.
    gap: u32,
    /// Each segment's first place that tells strings apart. There are none if keys have no segment.
    first_telling: Vec<u32>,
}

impl Cut {
    /// Gives each segment an equal share of the telling places; or of all, if those are too few.
    fn new(len: u32, segments: u32, whole: u32, scheme: &Scheme) -> Self {
        let (telling, gap) = (scheme.profile.telling(len), scheme.bound.gap);
        let count = |ranges: &[Range<u32>]| ranges.iter().map(|it| it.len() as u64).sum::<u64>();
        let (all, least) = (0..len, u64::from(segments) * u64::from(1 + gap));
        let ranges = if count(&telling) < least { std::slice::from_ref(&all) } else { &telling };
        let first_telling = |segment: u32| {
            let before = count(ranges) * u64::from(segment) / u64::from(segments);
            ranges.iter().cloned().flatten().nth(before as usize).expect("each segment has a place")
        };
        let keyed = if whole > 0 { segments } else { 0 };
        Self { len, segments, whole, gap, first_telling: (0..keyed).map(first_telling).collect() }
    }

    fn start(&self, segment: u32) -> u32 {
        let inner = self.first_telling.get(segment as usize).copied().unwrap_or(self.len);
        if segment == 0 { 0 } else { inner }
    }

    /// Each choice of whole segments.
    fn choices(&self) -> Vec<Vec<u32>> {
        (0..self.whole).fold(vec![Vec::new()], |choices, _| {
            let longer = |choice: Vec<u32>| {
                let next = choice.last().map_or(0, |last| last + 1);
                (next..self.segments).map(move |segment| [&choice[..], &[segment]].concat())
            };
            choices.into_iter().flat_map(longer).collect()
        })
    }

    fn probe(&self, table: usize, choice: &[u32], shifts: &[i64]) -> Probe {
        let (table, segment_count) = (table as u32, choice.len() as u32);
        let mut probe = Probe { table, candidate_len: self.len, segment_count, ..Probe::zeroed() };
        for ((segment, &number), shift) in probe.segments.iter_mut().zip(choice).zip(shifts) {
            let gap = if number + 1 < self.segments { self.gap } else { 0 };
            let own = self.start(number)..self.start(number + 1) - gap;
            let telling = self.first_telling[number as usize];
            let lead = own.end.saturating_sub(MOST_HASHED).max(telling.saturating_sub(MOST_LEAD));
            segment.in_candidate = lead.clamp(own.start, telling);
            segment.len = (own.end - segment.in_candidate).min(MOST_HASHED);
            segment.in_query = (i64::from(segment.in_candidate) + shift) as u32;
        }
        probe
    }
}

impl Scheme {
    fn cut(&self, len: u32) -> Cut {
        let longest = self.limit.partner_lengths(self.scale, len)[1];
        let edits = self.limit.most(self.scale.of([len, longest]));
        let tables = |whole: u32| {
            (1..=u64::from(whole)).fold(1, |all, at| all * (u64::from(edits) + at) / at)
        };
        let suits = |&whole: &u32| {
            u64::from(edits) < MOST_TABLES
                && (edits + whole) * (1 + self.bound.gap) <= len
                && tables(whole) <= MOST_TABLES
        };
        let whole = (1..=self.key_segments as u32).rev().find(suits).unwrap_or(0);
        Cut::new(len, edits + whole, whole, self)
    }

    /// Whether strings of `len` have few enough edits to be told apart by their segments.
    pub fn has_keys(&self, len: u32) -> bool {
        self.cut(len).whole > 0
    }

    /// The lengths in `histogram` that a match of a string of `len` can have.
    pub fn near<'h>(&self, histogram: &'h Histogram, len: u32) -> &'h Histogram {
        sizes::within(histogram, self.limit.partner_lengths(self.scale, len))
    }

    /// For each table of the strings of `len`, the probe that gives a string's own key.
    pub fn tables(&self, len: u32) -> Vec<Probe> {
        let cut = self.cut(len);
        let own =
            |(table, choice): (usize, &Vec<u32>)| cut.probe(table, choice, &[0; MOST_KEY_SEGMENTS]);
        cut.choices().iter().enumerate().map(own).collect()
    }

    /// The probes of a query of `query_len`, for each length near it. `all` counts the whole right side.
    pub fn probes<'h>(
        &self,
        query_len: u32,
        all: &'h Histogram,
    ) -> impl Iterator<Item = (u32, Vec<Probe>)> + 'h {
        let (scheme, near) = (self.clone(), self.near(all, query_len));
        near.iter().map(move |&(len, count)| {
            let worthwhile =
                scheme.entries_a_probe.map_or(usize::MAX, |entries| count as usize / entries);
            (len, scheme.probes_of_length(query_len, len, worthwhile.min(MOST_PROBES / near.len())))
        })
    }

    fn probes_of_length(&self, query_len: u32, len: u32, most: usize) -> Vec<Probe> {
        let (cut, mut probes) = (self.cut(len), Vec::new());
        let edits = self.limit.most(self.scale.of([len, query_len]));
        let shift = i64::from(edits * self.bound.shift_per_edit);
        if most == 0 {
            return vec![cut.probe(0, &[], &[])];
        }
        for (table, choice) in cut.choices().iter().enumerate() {
            let mut add = |shifts: &[i64]| probes.push(cut.probe(table, choice, shifts));
            ShiftRange { cut: &cut, choice, query_len }.each(&mut Vec::new(), shift, &mut add);
            if probes.len() > most {
                return vec![cut.probe(0, &[], &[])];
            }
        }
        probes
    }
}

/// The ways in which the whole segments of a `choice` can have moved in a query.
struct ShiftRange<'s> {
    cut: &'s Cut,
    choice: &'s [u32],
    query_len: u32,
}

impl ShiftRange<'_> {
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
