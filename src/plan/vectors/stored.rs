//! The part of an index file that holds vectors.

use std::sync::Arc;

use super::index::VectorIndex;
use crate::base::error::Result;
use crate::base::runtime::lock;
use crate::base::stored::{Reader, Writer, damaged};
use crate::candidates::packed::{LayoutCache, Structures};
use crate::candidates::vectors::metric_space::MetricCache;
use crate::data::vectors::frame::Frame;
use crate::data::vectors::items::Vectors;
use crate::data::vectors::values::Values;
use crate::measures::common::condition::{Condition, Repeats};

impl VectorIndex {
    pub fn write<'w>(&'w self, condition: &Condition, writer: &mut Writer<'w>) {
        writer.number(self.vectors.dimensions() as u64);
        let values = self.vectors.plain_table().values;
        writer.number(match values {
            Values::F32(_) => 0,
            Values::F64(_) => 1,
            Values::F16(_) => 2,
            Values::I8(_) => 3,
            Values::U8(_) => 4,
        });
        crate::data::vectors::values::with_slice!(values, values => writer.array(values));

        let transform = condition.transform(Repeats::Impossible);
        let kept = lock(&self.kept.packed).clone().filter(|kept| kept.transform == transform);
        writer.number(kept.is_some().into());
        if let Some(kept) = kept {
            writer.float(kept.reach);
            let (axes, centres): (Vec<u64>, Vec<f64>) =
                kept.frame.axes.iter().map(|&(axis, centre)| (axis as u64, centre)).unzip();
            writer.copy(&axes);
            writer.copy(&centres);
            kept.layouts.structures.write(writer);
        }
    }

    pub fn read(reader: &mut Reader, condition: &Condition, k: Option<usize>) -> Result<Self> {
        let dimensions = reader.small()?;
        let vectors = match reader.number()? {
            0 => Vectors::shared(reader.array::<f32>()?, dimensions),
            1 => Vectors::shared(reader.array::<f64>()?, dimensions),
            2 => Vectors::shared_f16_bits(reader.array::<u16>()?, dimensions),
            3 => Vectors::shared(reader.array::<i8>()?, dimensions),
            4 => Vectors::shared(reader.array::<u8>()?, dimensions),
            _ => Err(damaged("its numbers are of an unknown type")),
        }?;
        let index = Self::new(&vectors, condition, k)?;
        if reader.number()? != 0 {
            let (frame, reach) = read_frame(reader, index.vectors.table().dimensions)?;
            let layouts =
                Arc::new(LayoutCache::of_index(Structures::read(reader, vectors.len() as u32)?));
            let transform = condition.transform(Repeats::Impossible);
            *lock(&index.kept.packed) =
                Some(Arc::new(MetricCache { transform, frame, reach, layouts }));
        }
        Ok(index)
    }
}

/// With its reach. The structures' distances are those of records in it.
fn read_frame(reader: &mut Reader, dimensions: usize) -> Result<(Frame, f64)> {
    let (reach, axes, centres) = (reader.float()?, reader.array::<u64>()?, reader.array::<f64>()?);
    let mut sorted = axes.clone();
    sorted.sort_unstable();
    let is_sound = (1e-71..1e71).contains(&reach)
        && sorted.into_iter().eq(0..dimensions as u64)
        && centres.len() == dimensions
        && centres.iter().all(|centre| centre.fract() == 0.0 && centre.abs() < 1e140);
    if !is_sound {
        return Err(damaged("its frame does not fit its vectors"));
    }
    let axes = axes.into_iter().map(|axis| axis as usize).zip(centres).collect();
    Ok((Frame { scale: Frame::scale_for(reach), axes }, reach))
}
