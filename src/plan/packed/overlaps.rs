//! A join on sets before it is planned, and the index that such joins reuse.

use std::sync::Arc;

use foldhash::HashSet;
use rayon::prelude::*;

use super::Sets;
use super::limit::{Kind, Limit, Threshold};
use super::pipeline::Pipeline;
use super::prefixes::Prefixes;
use super::ranking::{RankedSets, Ranks};
use super::space::SetSpace;
use crate::base::algorithm::Algorithm;
use crate::base::control::Control;
use crate::base::error::{Error, ErrorKind, Result};
use crate::base::stored::{Reader, Writer};
use crate::base::tuning::{Filter, Wishes};
use crate::driver::{Copies, Outline, Query, Side, Survey, Workload};
use crate::gpu::Gpu;
use crate::packed::signatures::Signed;
use crate::packed::{
    MOST_STEPS, Meeting, Method, Packed, PackedSurvey, Sample, Shelf, Site, Space, Stage,
};

const PIPELINES: [Algorithm; 3] = [Algorithm::AllPairs, Algorithm::PpJoin, Algorithm::GroupJoin];
/// About the share of the entries that are left as candidates under each of those.
const PASSING: [f64; 3] = [0.9, 0.5, 0.5];
const SIGNATURE_BITS: [usize; 4] = [64, 128, 256, 512];

/// The right side, ranked, and what joins have built on it.
struct Prepared {
    ranks: Ranks,
    sets: Arc<RankedSets>,
    shelf: Arc<Shelf>,
}

impl Prepared {
    fn of(sets: &Sets, shelf: Shelf) -> Result<Arc<Self>> {
        let ranks = Ranks::of(sets)?;
        Ok(Arc::new(Self { sets: Arc::new(ranks.apply(sets)?), ranks, shelf: Arc::new(shelf) }))
    }
}

#[derive(Clone)]
pub struct SetIndex {
    pub sets: Sets<'static>,
    prepared: Arc<Prepared>,
}

impl SetIndex {
    pub fn new(sets: &Sets) -> Result<Self> {
        Ok(Self {
            sets: sets.to_shared()?,
            prepared: Prepared::of(sets, Shelf::of_index(Default::default()))?,
        })
    }

    pub fn write<'w>(&'w self, writer: &mut Writer<'w>) {
        self.sets.write(writer);
    }

    pub fn read(reader: &mut Reader) -> Result<Self> {
        Self::new(&Sets::read(reader)?)
    }

    pub fn query<'a>(
        &self,
        left: Option<&Sets<'a>>,
        threshold: Threshold,
        k: Option<usize>,
    ) -> SetQuery<'a> {
        SetQuery {
            prepared: Some(self.prepared.clone()),
            ..SetQuery::new(left, &self.sets, threshold, k)
        }
    }
}

pub struct SetQuery<'a> {
    /// `None` in a self-join.
    left: Option<Sets<'a>>,
    right: Sets<'a>,
    threshold: Threshold,
    /// In a search for the nearest.
    k: Option<usize>,
    prepared: Option<Arc<Prepared>>,
}

impl<'a> SetQuery<'a> {
    pub fn new(
        left: Option<&Sets<'a>>,
        right: &Sets<'a>,
        threshold: Threshold,
        k: Option<usize>,
    ) -> Self {
        Self { left: left.cloned(), right: right.clone(), threshold, k, prepared: None }
    }

    fn check(&self, wishes: &Wishes) -> Result<()> {
        let is_for_sets = [Algorithm::Auto, Algorithm::Signatures, Algorithm::Prefixes]
            .iter()
            .chain(&PIPELINES)
            .any(|&it| it == wishes.algorithm);
        let message = match wishes.tuning.signature_bits {
            _ if self.k == Some(0) => "k must be 1 or more, not 0".into(),
            _ if !is_for_sets => format!(
                "`{}` does not join sets; `signatures`, `prefixes`, `allpairs`, `ppjoin` and `groupjoin` do",
                wishes.algorithm
            ),
            _ if wishes.tuning.filter.is_some_and(|filter| filter != Filter::PerQuery) => {
                "the tile filters are for vectors".into()
            }
            Some(bits) if !SIGNATURE_BITS.contains(&bits) => {
                format!("a signature has 64, 128, 256 or 512 bits, not {bits}")
            }
            _ => return Ok(()),
        };
        Err(Error::new(ErrorKind::InvalidOption, message))
    }
}

impl Copies for &SetQuery<'_> {
    fn len(&self) -> u32 {
        self.right.len() as u32
    }

    /// A set that is too small for the threshold does not match its own copy.
    fn content(&self, id: u32) -> Option<&[u8]> {
        let (set, Threshold(kind, least)) = (self.right.set(id), self.threshold);
        let is_large_enough = match kind {
            Kind::Overlap => set.iter().collect::<HashSet<_>>().len() as f64 >= least,
            _ => !set.is_empty(),
        };
        is_large_enough.then(|| bytemuck::cast_slice(set))
    }

    fn only(&self, ids: &[u32]) -> Result<Box<dyn Query + '_>> {
        let sets = Sets::new(&ids.iter().map(|&id| self.right.set(id)).collect::<Vec<_>>())?;
        Ok(Box::new(SetQuery::new(None, &sets, self.threshold, None)))
    }
}

impl Query for SetQuery<'_> {
    fn outline(&self) -> Outline {
        let (is_self_join, is_directed) = (self.left.is_none(), self.k.is_some());
        Outline { is_self_join, is_directed, bound: self.threshold.bound() }
    }

    fn copies(&self, _: &Control) -> Result<Box<dyn Copies + '_>> {
        Ok(Box::new(self))
    }

    fn survey(
        &self,
        wishes: &Wishes,
        _: Option<&Arc<Gpu>>,
        control: &Control,
    ) -> Result<Box<dyn Survey + '_>> {
        self.check(wishes)?;
        let limit = Limit::of(self.threshold)?;
        let right = self
            .prepared
            .clone()
            .map_or_else(|| Prepared::of(&self.right, Shelf::default()), Ok)?;
        control.check()?;
        let left = match &self.left {
            Some(left) => Arc::new(right.ranks.apply(left)?),
            None => right.sets.clone(),
        };
        let (sides, last_rank) = ([left, right.sets.clone()], right.ranks.last);
        let space = SetSpace {
            sides,
            last_rank,
            limit,
            signature_columns: 1,
            sized_up_to: u32::MAX,
            own_limits: None,
        };
        let sample = Sample::new(&space, self.k.is_none() && self.left.is_none())?;
        let mut survey = PackedSurvey::new(right.shelf.clone());
        for stage in stages(&space, &sample, wishes, control)? {
            match self.k {
                Some(k) => survey.add_nearest(vec![stage], k),
                None => survey.add(stage),
            }
        }
        Ok(Box::new(survey))
    }
}

/// Each way that the caller allows, with its work on the sample.
fn stages(
    space: &SetSpace,
    sample: &Sample,
    wishes: &Wishes,
    control: &Control,
) -> Result<Vec<Stage<'static, SetSpace>>> {
    let usual_size = sample.ids[0]
        .get(sample.ids[0].len() / 2)
        .map_or(0, |&id| space.sides[0].sizes[id as usize]);
    let steps = 16.0 + f64::from(usual_size) / 2.0;
    let is_wanted = |&bits: &usize| {
        let is_useful = wishes
            .tuning
            .signature_bits
            .map_or(bits == 64 || bits <= 16 * usual_size as usize, |it| it == bits);
        is_useful && wishes.allow(Algorithm::Signatures)
    };
    let scan = |bits: usize| {
        let space = SetSpace { signature_columns: bits / 64, ..space.clone() };
        Ok(sample.scan(&space, &sample.meeting(&space)?, steps))
    };
    let (scans, prefixes) = rayon::join(
        || SIGNATURE_BITS.into_par_iter().filter(is_wanted).map(scan).collect::<Result<Vec<_>>>(),
        || prefix_work(space, sample, steps, control),
    );
    let (mut stages, work) = (scans?, prefixes?);
    let largest =
        [Side::Left, Side::Right].map(|side| space.histogram(side).last().map_or(0, |it| it.0));
    // A thread opens all of a query's probes, however its work is split.
    let is_bounded = largest[0].max(largest[1]) <= MOST_STEPS;
    if wishes.algorithm == Algorithm::Prefixes || (wishes.allow(Algorithm::Prefixes) && is_bounded)
    {
        stages.push(Stage { space: space.clone(), method: Arc::new(Prefixes(space.limit)), work });
    }
    for (algorithm, passing) in PIPELINES.into_iter().zip(PASSING) {
        let method = Arc::new(Pipeline::new(algorithm, space.limit, &wishes.tuning, usual_size)?);
        let survivors = (passing * work.candidates).max(work.matches.unwrap_or(0.0));
        // Its groups cost a sort, and only data with many copies repays that.
        let sorted_items = work.sorted_items
            + if algorithm == Algorithm::GroupJoin { 4.0 * sample.sizes[1] } else { 0.0 };
        let work = Workload { survivors, steps: survivors * steps, sorted_items, ..work };
        if wishes.allow(algorithm) {
            stages.push(Stage {
                space: SetSpace { signature_columns: 0, ..space.clone() },
                method,
                work,
            });
        }
    }
    Ok(stages)
}

fn prefix_work(
    space: &SetSpace,
    sample: &Sample,
    steps: f64,
    control: &Control,
) -> Result<Workload> {
    let method = Prefixes(space.limit);
    let right = Arc::new(method.build(space, &sample.ids[1], Site { device: None, control })?);
    let left = Arc::new(Packed::plain(space.pack(Side::Left, &sample.ids[0])?));
    let meeting = Meeting { left, right, later_only: false };
    let search = method.search(space, meeting.clone());
    let [survivors, matches] = sample.outcome(space, &meeting, (&*search, u32::MAX));
    let entries: u64 = search.spans().iter().map(|span| span.candidates).sum();
    let tokens = |side| -> f64 {
        let prefix = |&(size, count): &(u32, u32)| {
            f64::from(count) * f64::from(space.limit.prefix_len(size, 0))
        };
        space.histogram(side).iter().map(prefix).sum()
    };
    // A query that meets only larger sets has a shorter prefix, and a token's list is the longer the later it comes.
    let (fewer_probes, fewer_entries) = if sample.is_halved { (0.65, 0.5) } else { (1.0, 1.0) };
    Ok(Workload {
        copied_items: sample.sizes[1] + if sample.is_halved { 0.0 } else { sample.sizes[0] },
        item_words: space.record_bytes(space.len(Side::Right)) as f64
            / 4.0
            / sample.sizes[1].max(1.0),
        sorted_items: tokens(Side::Right),
        lookups: fewer_probes * tokens(Side::Left),
        candidates: fewer_entries * sample.scaled(entries as f64, sample.ids[0].len()),
        compared_words: 16.0,
        survivors,
        steps: survivors * steps,
        matches: Some(matches),
        ..Workload::default()
    })
}
