//! Finds the equal items of an input, because a mass of copies has quadratically many pairs.
//! Clustering joins one item of each kind, a count one of each mass, and a search for the k best only
//! the first few.

use std::hash::{BuildHasher, Hash};
use std::sync::atomic::AtomicU32;
use std::sync::atomic::Ordering::Relaxed;

use foldhash::quality::FixedState;
use rayon::prelude::*;

use crate::base::column;
use crate::base::error::Result;
use crate::base::sampling::scramble;

/// A sample of 4√n items holds about this many equal pairs if the input has one for each item.
const SAMPLED_PAIRS: usize = 16;
/// A kind with so many items is a mass. A smaller one has few enough pairs to visit.
const LEAST_MASS: u32 = 256;

pub struct Distinct {
    /// The lowest id of each kind of item, ascending.
    pub ids: Vec<u32>,
    /// For each item, the place of its kind in those.
    pub places: Vec<u32>,
}

impl Distinct {
    /// Sorts `len` items into kinds by their content. An item without any is a kind of its own.
    /// Returns `None` if the copies are too few to matter.
    pub fn of<C: Hash + Eq>(
        len: u32,
        content_of: impl Fn(u32) -> Option<C> + Sync,
    ) -> Result<Option<Self>> {
        Self::if_pairs_reach(2, len, content_of)
    }

    /// The same, if a sample shows so many equal pairs for each item.
    fn if_pairs_reach<C: Hash + Eq>(
        pairs_an_item: usize,
        len: u32,
        content_of: impl Fn(u32) -> Option<C> + Sync,
    ) -> Result<Option<Self>> {
        let entry = |id: u32| {
            let hash = |content| (FixedState::default().hash_one(content) >> 32) as u32;
            u64::from(content_of(id).map_or(scramble(id), hash)) << 32 | u64::from(id)
        };
        let is_alike = |a: &u64, b: &u64| a >> 32 == b >> 32;

        let mut drawn: Vec<u32> = (0..4 * len.isqrt()).map(|at| scramble(at) % len).collect();
        drawn.sort_unstable();
        drawn.dedup();
        let mut sample: Vec<u64> = drawn.into_par_iter().with_min_len(256).map(entry).collect();
        sample.sort_unstable();
        let pairs = sample.chunk_by(is_alike).map(|alike| alike.len() * (alike.len() - 1) / 2);
        if pairs.sum::<usize>() < SAMPLED_PAIRS * pairs_an_item {
            return Ok(None);
        }

        let mut entries = column::generate(len as usize, |id| entry(id as u32))?;
        entries.par_sort_unstable();
        let firsts: Vec<AtomicU32> = column::zeroed(len as usize)?;
        entries.par_chunk_by(is_alike).for_each_init(Vec::new, |kinds, alike| {
            kinds.clear();
            for id in alike.iter().map(|&entry| entry as u32) {
                let content = content_of(id);
                let known =
                    kinds.iter().find(|&&first| content.is_some() && content_of(first) == content);
                let first = known.copied().unwrap_or(id);
                kinds.extend((first == id).then_some(id));
                firsts[id as usize].store(first, Relaxed);
            }
        });
        let mut places: Vec<u32> = firsts.into_iter().map(AtomicU32::into_inner).collect();
        let mut ids = Vec::new();
        for id in 0..places.len() {
            if places[id] as usize == id {
                places[id] = ids.len() as u32;
                column::grow(&mut ids, 1)?;
                ids.push(id as u32);
            } else {
                places[id] = places[places[id] as usize];
            }
        }
        Ok(Some(Self { ids, places }))
    }

    /// The ids of the first `most` items of each kind, ascending.
    pub fn first_of_each(&self, most: usize) -> Result<Vec<u32>> {
        let mut taken: Vec<u32> = column::zeroed(self.ids.len())?;
        let mut ids = column::generate(self.places.len(), |id| id as u32)?;
        ids.retain(|&id| {
            let taken = &mut taken[self.places[id as usize] as usize];
            *taken += 1;
            *taken as usize <= most
        });
        Ok(ids)
    }

    /// The number of items of each kind.
    pub fn weights(&self) -> Result<Vec<u32>> {
        let mut weights: Vec<u32> = column::zeroed(self.ids.len())?;
        self.places.iter().for_each(|&place| weights[place as usize] += 1);
        Ok(weights)
    }
}

/// An input in which one item stands for each mass of copies.
pub struct Masses {
    /// The first item of each mass, and then all items that are in none.
    pub ids: Vec<u32>,
    /// For each item, the place in those of itself or of its mass.
    pub places: Vec<u32>,
    /// The items of each mass.
    pub weights: Vec<u32>,
}

impl Masses {
    /// Returns `None` if the masses are too small to matter.
    pub fn of<C: Hash + Eq>(
        len: u32,
        content_of: impl Fn(u32) -> Option<C> + Sync,
    ) -> Result<Option<Self>> {
        let distinct = Distinct::if_pairs_reach(LEAST_MASS as usize / 2, len, content_of)?;
        let Some(distinct) = distinct else { return Ok(None) };
        let (sizes, Distinct { ids: firsts, mut places }) = (distinct.weights()?, distinct);
        let masses = column::collect((0..sizes.len()).filter(|&kind| sizes[kind] >= LEAST_MASS))?;
        let mut ids = column::collect(masses.iter().map(|&kind| firsts[kind]))?;
        for (id, place) in (0..).zip(&mut places) {
            *place = match masses.binary_search(&(*place as usize)) {
                Ok(mass) => mass as u32,
                Err(_) => {
                    column::grow(&mut ids, 1)?;
                    ids.push(id);
                    ids.len() as u32 - 1
                }
            };
        }
        let weights = column::collect(masses.iter().map(|&kind| sizes[kind]))?;
        Ok((!masses.is_empty()).then_some(Self { ids, places, weights }))
    }
}
