//! The hash tables of a block: every directory, and then every entry.
//!
//! A directory has the number of each bucket's first entry, and of the entry after the last. An entry
//! is a string's place and its folded signature. A bucket's entries are in the order of their places.

use std::ops::Range;

use rayon::prelude::*;

use super::scheme::Scheme;
use crate::base::column;
use crate::base::error::Result;
use crate::base::grouping::fill_buckets;
use crate::data::packer::{Probe, SequencePacker};
use crate::data::records::{Quad, Records};

/// Kernels read eight entries at a time.
const PADDING_QUADS: usize = 4;

pub fn most_bytes(items: u64, lengths: u64, tables: u64) -> u64 {
    tables * (10 * items + 8 * lengths) + 16 * (PADDING_QUADS as u64 + 2)
}

/// Each length among `heads`, which are in order, and how often it occurs.
pub fn histogram_of(mut heads: &[Quad]) -> Vec<(u32, u32)> {
    let mut histogram = Vec::new();
    while let Some(&[_, len, ..]) = heads.first() {
        let count = heads.partition_point(|head| head[1] == len);
        histogram.push((len, count as u32));
        heads = &heads[count..];
    }
    histogram
}

/// The tables of one length.
pub struct LengthTables {
    first_place: u32,
    count: u32,
    tables: Vec<Probe>,
    first_word: u32,
    first_entry: u32,
}

impl LengthTables {
    fn buckets(&self) -> u32 {
        self.count.div_ceil(2)
    }

    /// Points a probe at its table.
    pub fn place(&self, probe: Probe) -> Probe {
        Probe {
            table: self.first_word + probe.table * (self.buckets() + 1),
            buckets: self.buckets(),
            ..probe
        }
    }
}

/// One table of one length.
pub struct Table {
    /// The probe that gives a string's own key, placed.
    pub own: Probe,
    /// Those of the strings that it lists.
    pub places: Range<u32>,
    first_entry: u32,
}

impl Table {
    pub fn directory(&self) -> Range<u32> {
        self.own.table..self.own.table + self.own.buckets + 1
    }

    pub fn entries(&self) -> Range<u32> {
        self.first_entry..self.first_entry + self.places.len() as u32
    }
}

pub struct TableLayout {
    pub histogram: Vec<(u32, u32)>,
    /// The tables of each of those lengths.
    pub classes: Vec<LengthTables>,
    /// The quad at which the entries start.
    pub entries_at: usize,
    pub entries: usize,
}

impl TableLayout {
    pub fn of(scheme: &Scheme, records: &Records) -> Self {
        let histogram = histogram_of(records.heads());
        let (mut first_place, mut first_word, mut first_entry) = (0, 0, 0);
        let class = |&(len, count): &(u32, u32)| {
            let class = LengthTables {
                first_place,
                count,
                tables: scheme.tables(len),
                first_word,
                first_entry,
            };
            first_place += count;
            first_word += class.tables.len() as u32 * (class.buckets() + 1);
            first_entry += class.tables.len() as u32 * count;
            class
        };
        let classes = histogram.iter().map(class).collect();
        Self {
            histogram,
            classes,
            entries_at: first_word.div_ceil(4) as usize,
            entries: first_entry as usize,
        }
    }

    pub fn quads(&self) -> usize {
        self.entries_at + self.entries.div_ceil(2) + PADDING_QUADS
    }

    /// In the order of their directories, which is that of their entries too.
    pub fn tables(&self) -> Vec<Table> {
        let tables = self.classes.iter().flat_map(|class| {
            class.tables.iter().map(|&own| Table {
                own: class.place(own),
                places: class.first_place..class.first_place + class.count,
                first_entry: class.first_entry + own.table * class.count,
            })
        });
        tables.collect()
    }
}

pub fn build(packer: &dyn SequencePacker, scheme: &Scheme, records: &Records) -> Result<Vec<Quad>> {
    let layout = TableLayout::of(scheme, records);
    let (mut quads, tables) = (column::zeroed::<Quad>(layout.quads())?, layout.tables());
    let (directories, entries) = quads.split_at_mut(layout.entries_at);
    let directories =
        column::cut(directories.as_flattened_mut(), tables.iter().map(|it| it.directory().len()));
    let entries =
        column::cut(bytemuck::cast_slice_mut(entries), tables.iter().map(|it| it.places.len()));
    let build = |((table, directory), entries): ((Table, &mut [u32]), &mut [[u32; 2]])| {
        let keyed = column::generate(table.places.len(), |number| {
            let place = table.places.start + number as u32;
            let bucket = packer.key(records, place, &table.own) % table.own.buckets;
            [bucket, place, records.head(place)[3]]
        })?;
        fill_buckets(keyed, directory, table.first_entry, entries, |[_, place, signature]| {
            [place, signature]
        })
    };
    // Large tables are built one at a time, each on all cores, which bounds their scratch.
    let all = tables.into_iter().zip(directories).zip(entries);
    let (large, small): (Vec<_>, Vec<_>) = all.partition(|(_, entries)| entries.len() > 1 << 19);
    small.into_par_iter().with_max_len(1).try_for_each(build)?;
    large.into_iter().try_for_each(build)?;
    Ok(quads)
}
