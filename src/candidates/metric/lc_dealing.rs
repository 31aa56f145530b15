//! A List of Clusters on several devices, by the two strategies of Barrientos et al.
//!
//! The clusters are dealt out in turn. Any of them in their order are again such a list, so in one
//! stage each device searches its own for every query. In two stages, the devices first share the
//! queries and compare them with all centres, which stops each search at the first ball that contains
//! it. A query then goes only where it has clusters left, with a bit for each.

use rayon::prelude::*;

use super::lc::{ListOfClusters, route_words};
use super::measurer::Measurer;
use super::space::MetricSpace;
use crate::base::error::Result;
use crate::base::runtime::{self, Coroutine};
use crate::candidates::packed::{BuildContext, Dealer, Packed, PackedPair};
use crate::exec::Side;

impl<S: MetricSpace> Dealer<S> for ListOfClusters {
    fn deal(&self, space: &S, whole: &Packed, count: usize) -> Result<Vec<Packed>> {
        let (ids, size) = (whole.ids(), self.size as usize);
        let radii: &[f32] = bytemuck::cast_slice(&whole.table_words()[..ids.len().div_ceil(size)]);
        let part = |first: usize| {
            let order: Vec<u32> =
                ids.chunks(size).skip(first).step_by(count).flatten().copied().collect();
            self.packed(
                space,
                order,
                &radii[first..].iter().step_by(count).copied().collect::<Vec<_>>(),
            )
        };
        (0..count.min(radii.len())).map(part).collect()
    }

    fn routes_queries(&self) -> bool {
        self.routes_queries
    }

    fn route<'r>(
        &'r self,
        space: &'r S,
        packed_pair: &'r PackedPair,
        count: usize,
        contexts: &'r [BuildContext],
    ) -> Coroutine<'r, Result<Vec<Packed>>> {
        Box::pin(self.routed_queries(space, packed_pair, count, contexts))
    }
}

impl ListOfClusters {
    async fn routed_queries(
        &self,
        space: &impl MetricSpace,
        packed_pair: &PackedPair,
        count: usize,
        contexts: &[BuildContext<'_>],
    ) -> Result<Vec<Packed>> {
        let (queries, whole, slack) = (packed_pair.left.len, &packed_pair.right, space.slack());
        let centres: Vec<u32> =
            whole.records.heads()[whole.len as usize..].iter().map(|head| head[0]).collect();
        let radii: &[f32] = bytemuck::cast_slice(&whole.table_words()[..centres.len()]);
        let words = route_words(centres.len().div_ceil(count) as u32);
        let mark = |query: u32, distances: &[f32], bits: &mut [u32]| {
            let reach = space.reach(packed_pair, query);
            for (cluster, (&distance, &radius)) in distances.iter().zip(radii).enumerate() {
                let (part, own) = (cluster % count, cluster / count);
                bits[part * words + own / 32] |=
                    u32::from(distance <= slack.beyond(radius, reach)) << (own % 32);
                if self.early_stop && radius > slack.beyond(distance, reach) {
                    break;
                }
            }
        };

        let (centres, row) = (space.pack(Side::Right, &centres)?, count * words);
        let (mut bits, share) =
            (vec![0; queries as usize * row], (queries as usize).div_ceil(contexts.len()));
        let mut on_devices: Vec<Coroutine<Result<()>>> = Vec::new();
        for (number, (bits, &context)) in bits.chunks_mut(share * row).zip(contexts).enumerate() {
            let (first, mark) = ((number * share) as u32, &mark);
            let sides = [&packed_pair.left.records, &centres];
            on_devices.push(Box::pin(async move {
                let measurer = Measurer::new(space, sides, context).await?;
                let (places, step) =
                    (Vec::from_iter(0..measurer.len()), measurer.whole_rows_at_once());
                for (start, bits) in (first..).step_by(step).zip(bits.chunks_mut(step * row)) {
                    let from = Vec::from_iter((start..).take(bits.len() / row));
                    let distances = measurer.rows(&from, &places).await?;
                    (from, distances.par_chunks(places.len()), bits.par_chunks_mut(row))
                        .into_par_iter()
                        .for_each(|(query, distances, bits)| mark(query, distances, bits));
                }
                Ok(())
            }));
        }
        runtime::concurrently(async { Ok(()) }, on_devices).await?;

        let queries_of = |part: usize| {
            let own = bits
                .chunks(row)
                .map(|bits| &bits[part * words..][..words])
                .zip(packed_pair.left.records.heads());
            let (routes, ids): (Vec<&[u32]>, Vec<u32>) = own
                .filter(|(bits, _)| bits.iter().any(|&word| word != 0))
                .map(|(bits, head)| (bits, head[0]))
                .unzip();
            let mut routes = routes.concat();
            routes.resize(routes.len().next_multiple_of(4), 0);
            Ok(Packed {
                routes: (words as u32, routes),
                ..Packed::plain(space.pack(Side::Left, &ids)?)
            })
        };
        (0..count).map(queries_of).collect()
    }
}
