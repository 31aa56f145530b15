//! What it took many distances to build of a right side, in a form that can be saved and loaded.

use std::sync::{Arc, Mutex, Weak};

use rayon::prelude::*;

use super::block::Packed;
use super::space::Space;
use crate::base::error::Result;
use crate::base::runtime::lock;
use crate::base::stored::{Reader, Writer, damaged};
use crate::data::records::Quad;
use crate::exec::Side;

/// A kernel holds the query's distance to each.
pub const MOST_PIVOTS: usize = 256;

/// The parameters of such a build.
#[derive(Clone, Copy, PartialEq)]
pub enum Recipe {
    Clusters { bucket: u32, random_centres: bool },
    Pivots { most: usize, alpha: f64 },
}

/// One block under a recipe.
struct Structure {
    recipe: Recipe,
    items: Vec<u32>,
    /// The centres, or the pivots.
    leaders: Vec<u32>,
    /// The bits of each covering radius, or of each pivot's distances.
    distances: Vec<u32>,
}

impl Structure {
    fn distance_count(recipe: Recipe, items: usize, leaders: usize) -> usize {
        if matches!(recipe, Recipe::Clusters { .. }) { leaders } else { leaders * items }
    }

    fn of(recipe: Recipe, packed: &Packed) -> Self {
        let mut items: Vec<u32> = packed.records.heads().iter().map(|head| head[0]).collect();
        let leaders = items.split_off(packed.len as usize);
        let count = Self::distance_count(recipe, items.len(), leaders.len());
        Self { recipe, items, leaders, distances: packed.table_words()[..count].to_vec() }
    }

    fn is_of(&self, recipe: Recipe, ids: &[u32]) -> bool {
        let sorted = |ids: &[u32]| {
            let mut ids = ids.to_vec();
            ids.par_sort_unstable();
            ids
        };
        self.recipe == recipe && self.items.len() == ids.len() && sorted(&self.items) == sorted(ids)
    }

    fn read(reader: &mut Reader, len: u32) -> Result<Self> {
        let recipe = match reader.number()? {
            0 => {
                Recipe::Clusters { bucket: reader.small()?, random_centres: reader.number()? != 0 }
            }
            1 => Recipe::Pivots { most: reader.small()?, alpha: reader.float()? },
            _ => return Err(damaged("it holds an unknown structure")),
        };
        let (items, leaders, distances): (Vec<u32>, Vec<u32>, Vec<u32>) =
            (reader.array()?, reader.array()?, reader.array()?);
        let has_its_leaders = match recipe {
            Recipe::Clusters { bucket, .. } => {
                items.iter().step_by(bucket as usize + 1).eq(&leaders)
            }
            Recipe::Pivots { most, .. } => leaders.len() <= most.min(MOST_PIVOTS).min(items.len()),
        };
        let is_sound = has_its_leaders
            && distances.len() == Self::distance_count(recipe, items.len(), leaders.len())
            && items.iter().chain(&leaders).all(|&id| id < len)
            && distances.iter().all(|&bits| bits < f32::INFINITY.to_bits());
        is_sound
            .then_some(Self { recipe, items, leaders, distances })
            .ok_or_else(|| damaged("a structure does not fit its items"))
    }

    fn write(&self, writer: &mut Writer) {
        let numbers = match self.recipe {
            Recipe::Clusters { bucket, random_centres } => {
                [0, bucket.into(), random_centres.into()]
            }
            Recipe::Pivots { most, alpha } => [1, most as u64, alpha.to_bits()],
        };
        numbers.into_iter().for_each(|number| writer.number(number));
        [&self.items, &self.leaders, &self.distances]
            .into_iter()
            .for_each(|array| writer.copy(array));
    }
}

#[derive(Default)]
pub struct Structures {
    loaded: Vec<Structure>,
    built: Mutex<Vec<(Recipe, Weak<Packed>)>>,
}

impl Structures {
    /// The block of these `ids`, if a file held it.
    pub(super) fn restore(
        &self,
        recipe: Recipe,
        space: &impl Space,
        ids: &[u32],
    ) -> Option<Result<Packed>> {
        let Structure { items, leaders, distances, .. } =
            self.loaded.iter().find(|structure| structure.is_of(recipe, ids))?;
        let mut table: Vec<Quad> = vec![[0; 4]; distances.len().div_ceil(4)];
        table.as_flattened_mut()[..distances.len()].copy_from_slice(distances);
        let records = space.pack(Side::Right, &[&items[..], leaders].concat());
        Some(records.map(|records| Packed {
            len: items.len() as u32,
            table: table.into(),
            ..Packed::plain(records)
        }))
    }

    pub(super) fn note(&self, recipe: Recipe, packed: &Arc<Packed>) {
        let mut built = lock(&self.built);
        built
            .retain(|(_, known)| known.strong_count() > 0 && known.as_ptr() != Arc::as_ptr(packed));
        built.push((recipe, Arc::downgrade(packed)));
    }

    pub fn write(&self, writer: &mut Writer) {
        let (alive, mut built) = (lock(&self.built).clone(), Vec::<Structure>::new());
        for (recipe, packed) in alive {
            let Some(new) = packed.upgrade().map(|packed| Structure::of(recipe, &packed)) else {
                continue;
            };
            if !self.loaded.iter().chain(&built).any(|known| known.is_of(recipe, &new.items)) {
                built.push(new);
            }
        }
        writer.number((self.loaded.len() + built.len()) as u64);
        self.loaded.iter().chain(&built).for_each(|structure| structure.write(writer));
    }

    /// For a right side of `len` items.
    pub fn read(reader: &mut Reader, len: u32) -> Result<Self> {
        let loaded = (0..reader.number()?).map(|_| Structure::read(reader, len));
        Ok(Self { loaded: loaded.collect::<Result<_>>()?, built: Mutex::default() })
    }
}
