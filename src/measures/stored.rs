//! The stored form of a predicate. `docs/index-files.md` specifies it.

use std::sync::Arc;

use super::any::AnyMeasure;
use super::common::rule::Rule;
use super::common::threshold::Threshold;
use crate::base::error::Result;
use crate::base::stored::{Reader, Writer, damaged};
use crate::data::items::ItemKind;

/// From this version of the index file on, a threshold of 0 on sets stands for none.
const VERSION_WITH_BEST_SETS: u32 = 3;

impl Rule {
    /// Writes all but the measure's name and k, which come earlier in a file.
    pub fn write<'w>(&'w self, writer: &mut Writer<'w>) {
        let (kind, value) = match self.threshold {
            Threshold::Within(distance) => (0, distance),
            Threshold::AtLeast(least) => (1, least),
            Threshold::AnySimilarity => (2, 0.0),
        };
        match self.definition.items {
            ItemKind::Sets => {
                if self.threshold == Threshold::AnySimilarity {
                    writer.require_version(VERSION_WITH_BEST_SETS);
                }
                writer.float(value);
            }
            ItemKind::Strings | ItemKind::Bits | ItemKind::SparseVectors => {
                writer.number(kind);
                writer.float(value.min(u32::MAX.into()));
            }
            ItemKind::Vectors => {
                writer.number(kind);
                writer.float(value);
                if let Some(sphere) = self.sphere {
                    writer.number(sphere.latitude_axis as u64);
                    writer.float(sphere.radius);
                }
                for array in [&self.period, &self.own_radii] {
                    writer.number(array.is_some().into());
                    writer.array(array.as_deref().unwrap_or_default());
                }
            }
        }
    }

    pub fn read(reader: &mut Reader, mut measure: AnyMeasure, k: Option<usize>) -> Result<Self> {
        let kind = match measure.item_kind() {
            ItemKind::Sets => 1,
            ItemKind::Vectors | ItemKind::Strings | ItemKind::Bits | ItemKind::SparseVectors => {
                reader.number()?
            }
        };
        let zero_is_none =
            measure.item_kind() == ItemKind::Sets && reader.version() >= VERSION_WITH_BEST_SETS;
        let threshold = match (kind, reader.float()?) {
            (1, 0.0) if zero_is_none => Threshold::AnySimilarity,
            (0, distance) => Threshold::Within(distance),
            (1, least) => Threshold::AtLeast(least),
            (2, _) => Threshold::AnySimilarity,
            _ => return Err(damaged("its threshold is of an unknown kind")),
        };
        if measure.sphere().is_some() {
            measure = measure.with_sphere(reader.small()?, reader.float()?);
        }
        let mut rule = Self { k, ..measure.under(threshold).rule };
        if measure.item_kind() == ItemKind::Vectors {
            let mut optional = || {
                let (is_there, array) = (reader.number()? != 0, reader.array::<f64>()?);
                Result::Ok(is_there.then(|| Arc::from(array)))
            };
            rule.period = optional()?;
            rule = optional()?.into_iter().fold(rule, Self::with_own_radii);
        }
        rule.check().map(|()| rule)
    }
}
