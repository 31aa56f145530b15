//! The ranks of the right side's tokens, rarest first. They start at 1, and a token that the right
//! side lacks gets 0.

use std::borrow::Cow;
use std::sync::Arc;
use std::sync::atomic::AtomicU32;
use std::sync::atomic::Ordering::Relaxed;

use rayon::prelude::*;

use super::items::{Sets, mixed_tokens};
use super::ranking::RankedSets;
use super::vocabulary::Vocabulary;
use crate::base::column;
use crate::base::error::{Error, ErrorKind, Result};
use crate::base::grouping::group_by;
use crate::base::sampling::scramble;

/// Tokens that one thread takes at a time.
const SHARE: usize = 1 << 15;
/// Up to here, the counters of every thread together are cheap whatever the input's size.
const FEW_TOKENS: usize = 1 << 12;
/// With more different tokens than this, the threads divide the counters and not the input.
const MOST_OWN_COUNTERS: usize = 1 << 20;
/// The tokens that are dealt to their counters' threads at a time.
const CHUNK: usize = 1 << 22;
/// Counters are dealt out in runs of this many, because the common tokens tend to have low numbers.
const COUNTERS_A_RUN: usize = 64;
const COUNTER_GROUPS: usize = 64;
/// Tokens that occur less often than this are ranked by a counting sort.
const COMMON: usize = 1 << 9;

/// Gives the tokens that occur small numbers, in memory that follows their count.
enum Numbering {
    /// The tokens are small already, and lie below this.
    Direct(usize),
    /// Each token is scrambled and sorted, and `starts` tells where those with the same leading bits start.
    Sorted { scrambled: Vec<u32>, starts: Vec<u32>, shift: u32 },
}

impl Numbering {
    fn of(tokens: &[u32]) -> Result<Self> {
        let greatest = tokens
            .par_chunks(SHARE)
            .filter_map(|some| some.iter().copied().max())
            .max()
            .unwrap_or(0);
        if (greatest as usize) < tokens.len().max(FEW_TOKENS) {
            return Ok(Self::Direct(greatest as usize + 1));
        }
        let distinct = |some: &[u32]| {
            let mut scrambled = column::collect(some.iter().copied().map(scramble))?;
            scrambled.sort_unstable();
            scrambled.dedup();
            scrambled.shrink_to_fit();
            Ok(scrambled)
        };
        let shares = tokens.par_chunks(16 * SHARE).map(distinct).collect::<Result<Vec<_>>>()?;
        let mut scrambled = column::with_room(shares.iter().map(Vec::len).sum())?;
        shares.into_iter().for_each(|share| scrambled.extend(share));
        scrambled.par_sort_unstable();
        scrambled.dedup();
        scrambled.shrink_to_fit();
        let shift = 32 - scrambled.len().max(2).ilog2();
        let mut starts = column::zeroed((1 << (32 - shift)) + 1)?;
        scrambled.iter().for_each(|&token| starts[(token >> shift) as usize + 1] += 1);
        (1..starts.len()).for_each(|at| starts[at] += starts[at - 1]);
        Ok(Self::Sorted { scrambled, starts, shift })
    }

    fn len(&self) -> usize {
        match self {
            Self::Direct(len) => *len,
            Self::Sorted { scrambled, .. } => scrambled.len(),
        }
    }

    #[inline(always)]
    fn number(&self, token: u32) -> Option<usize> {
        match self {
            Self::Direct(len) => Some(token as usize).filter(|number| number < len),
            Self::Sorted { scrambled, starts, shift } => {
                let token = scramble(token);
                let [start, end] =
                    [0, 1].map(|next| starts[(token >> shift) as usize + next] as usize);
                scrambled[start..end].binary_search(&token).ok().map(|at| start + at)
            }
        }
    }
}

/// How often each number occurs among `tokens`, as far as 32 bits can say.
fn count(tokens: &[u32], numbering: &Numbering) -> Result<Vec<u32>> {
    if numbering.len() > MOST_OWN_COUNTERS {
        return count_in_groups(tokens, numbering);
    }
    // Each thread's counters cost as much as so many tokens.
    let share =
        tokens.len().div_ceil(rayon::current_num_threads()).max(SHARE).max(2 * numbering.len());
    let count = |some: &[u32]| {
        let mut counts = column::filled(0u32, numbering.len())?;
        for number in some.iter().filter_map(|&token| numbering.number(token)) {
            counts[number] = counts[number].saturating_add(1);
        }
        Ok(counts)
    };
    let counts = tokens.par_chunks(share).map(count).collect::<Result<Vec<_>>>()?;
    column::generate(numbering.len(), |number| {
        counts.iter().fold(0u32, |sum, counts| sum.saturating_add(counts[number]))
    })
}

/// One thread at a time has each counter, so none needs a locked addition.
fn count_in_groups(tokens: &[u32], numbering: &Numbering) -> Result<Vec<u32>> {
    let counts: Vec<AtomicU32> = column::zeroed(numbering.len())?;
    for chunk in tokens.chunks(CHUNK) {
        let number = |at: usize| numbering.number(chunk[at]).expect("it was numbered") as u32;
        let group_of = |number: u32| number as usize / COUNTERS_A_RUN % COUNTER_GROUPS;
        let numbers = match numbering {
            Numbering::Direct(_) => Cow::Borrowed(chunk),
            Numbering::Sorted { .. } => column::generate(chunk.len(), number)?.into(),
        };
        let (mut grouped, lens) = group_by(&numbers, COUNTER_GROUPS, group_of)?;
        column::cut(&mut grouped, lens).into_par_iter().for_each(|numbers| {
            for count in numbers.iter().map(|&number| &counts[number as usize]) {
                count.store(count.load(Relaxed).saturating_add(1), Relaxed);
            }
        });
    }
    Ok(counts.into_iter().map(AtomicU32::into_inner).collect())
}

/// The ranks that have been given out.
#[derive(Clone, Copy)]
struct Given {
    /// The tokens that occur once have the ranks up to this one.
    last_unique: u32,
    last: u32,
}

/// Replaces each count above 0 by its rank. Equal counts are ranked in the order of their numbers.
fn rank_counts(counts: &mut [u32]) -> Result<Given> {
    let share = counts.len().div_ceil(4 * rayon::current_num_threads()).max(SHARE);
    let tally = |(at, counts): (usize, &[u32])| {
        let (mut histogram, mut common) = (vec![0usize; COMMON], Vec::new());
        for (number, &count) in (at * share..).zip(counts) {
            if let Some(rare) = histogram.get_mut(count as usize) {
                *rare += 1;
            } else {
                column::grow(&mut common, 1)?;
                common.push(u64::from(count) << 32 | number as u64);
            }
        }
        Ok((histogram, common))
    };
    let (mut histograms, common): (Vec<_>, Vec<_>) =
        counts.par_chunks(share).enumerate().map(tally).collect::<Result<_>>()?;
    let mut common = column::collect(common.into_iter().flatten())?;
    common.par_sort_unstable();

    let last_unique: usize = histograms.iter().map(|histogram| histogram[1]).sum();
    // Each bin becomes the rank before that of its first token.
    let mut last_rare = 0;
    for count in 1..COMMON {
        for histogram in &mut histograms {
            last_rare += std::mem::replace(&mut histogram[count], last_rare);
        }
    }
    let last = last_rare + common.len();
    if last >= 1 << 31 {
        let message = "the right side has 2^31 different tokens or more";
        return Err(Error::new(ErrorKind::InvalidInput, message));
    }
    counts.par_chunks_mut(share).zip(histograms).for_each(|(counts, mut ranks)| {
        for count in counts.iter_mut().filter(|count| (1..COMMON as u32).contains(count)) {
            ranks[*count as usize] += 1;
            *count = ranks[*count as usize] as u32;
        }
    });
    (last_rare as u32 + 1..).zip(common).for_each(|(rank, key)| counts[key as u32 as usize] = rank);
    Ok(Given { last_unique: last_unique as u32, last: last as u32 })
}

pub struct Ranks {
    numbering: Numbering,
    /// The rank of each number.
    ranks: Vec<u32>,
    given: Given,
    vocabulary: Option<Arc<Vocabulary>>,
}

impl Ranks {
    pub fn of(sets: &Sets) -> Result<Self> {
        let numbering = match sets.vocabulary() {
            Some(vocabulary) => Numbering::Direct(vocabulary.len()),
            None => Numbering::of(sets.tokens())?,
        };
        let mut ranks = count(sets.tokens(), &numbering)?;
        let given = rank_counts(&mut ranks)?;
        Ok(Self { numbering, ranks, given, vocabulary: sets.vocabulary().cloned() })
    }

    #[inline(always)]
    fn rank(&self, token: u32) -> u32 {
        self.numbering.number(token).map_or(0, |number| self.ranks[number])
    }

    /// Ranks the sets that were counted, for joins with no other. A token that occurs once among them
    /// is then in no overlap.
    pub fn apply_for_self_join(&self, sets: &Sets) -> Result<RankedSets> {
        self.apply_to_own_tokens(sets, self.given.last_unique)
    }

    fn apply_to_own_tokens(&self, sets: &Sets, last_lacking: u32) -> Result<RankedSets> {
        let shareable = last_lacking + 1..self.given.last + 1;
        match self.numbering {
            Numbering::Direct(_) => RankedSets::new(sets, shareable, |token| {
                self.ranks.get(token as usize).copied().unwrap_or(0)
            }),
            Numbering::Sorted { .. } => RankedSets::new(sets, shareable, |it| self.rank(it)),
        }
    }

    pub fn apply(&self, sets: &Sets) -> Result<RankedSets> {
        match (sets.vocabulary(), &self.vocabulary) {
            (Some(own), Some(right)) if !Arc::ptr_eq(own, right) => {
                let ranks = right.translate(own, |token| self.rank(token))?;
                RankedSets::new(sets, 1..self.given.last + 1, |token| ranks[token as usize])
            }
            (Some(_), None) | (None, Some(_))
                if self.given.last > 0 && !sets.tokens().is_empty() =>
            {
                Err(mixed_tokens())
            }
            _ => self.apply_to_own_tokens(sets, 0),
        }
    }
}

#[cfg(test)]
mod tests {
    use super::*;

    /// The sizes take each way of sorting under the larger vocabulary.
    #[test]
    fn sets_of_any_size_hold_their_different_ranks_in_order() {
        let mut random = fastrand::Rng::with_seed(2);
        for tokens in [50, 200_000] {
            let set =
                |len| (0..len).map(|_| (random.f64().powi(4) * f64::from(tokens)) as u32).collect();
            let rows: Vec<Vec<u32>> = [0, 1, 9, 160, 161, 300_000, 3000, 20].map(set).into();
            let sets = Sets::new(&rows).unwrap();
            let ranks = Ranks::of(&sets).unwrap();
            for ranked in [ranks.apply(&sets).unwrap(), ranks.apply_for_self_join(&sets).unwrap()] {
                for (id, row) in (0..).zip(&rows) {
                    let all: std::collections::BTreeSet<_> =
                        row.iter().map(|&it| ranks.rank(it)).collect();
                    assert!(all.range(ranked.last_lacking + 1..).eq(ranked.get(id)));
                    assert_eq!(ranked.sizes.of(id) as usize, all.len());
                }
            }
        }
    }

    #[test]
    fn a_self_join_only_counts_the_tokens_that_occur_once() {
        let sets =
            Sets::new(&[vec![9, 1, 2, 3], vec![], vec![4, 4, 1, 5], vec![6, 7, 8, 1]]).unwrap();
        let ranked = Ranks::of(&sets).unwrap().apply_for_self_join(&sets).unwrap();
        let expected: [&[u32]; 4] = [&[3, 9], &[0], &[1, 8, 9], &[3, 9]];
        assert_eq!([0, 1, 2, 3].map(|id| ranked.content(id)), expected);
        assert_eq!([0, 1, 2, 3].map(|id| ranked.sizes.of(id)), [4, 0, 3, 4]);
        assert_eq!(ranked.shareable, 4);
    }

    #[test]
    fn ranks_follow_the_counts_and_then_the_numbers() {
        let mut random = fastrand::Rng::with_seed(1);
        for len in [3 * SHARE, MOST_OWN_COUNTERS + 1] {
            let skewed = |_| (random.f64().powi(8) * len as f64) as u32;
            let tokens: Vec<u32> = (0..200_000).map(skewed).collect();
            let mut counts = vec![0; len];
            tokens.iter().for_each(|&token| counts[token as usize] += 1);
            let mut ranks = count(&tokens, &Numbering::Direct(len)).unwrap();
            assert!(ranks == counts && counts[1] >= COMMON as u32);

            let mut order: Vec<usize> = (0..len).filter(|&number| counts[number] > 0).collect();
            order.sort_by_key(|&number| counts[number]);
            let mut expected = vec![0; len];
            order.iter().zip(1..).for_each(|(&number, rank)| expected[number] = rank);
            let Given { last_unique, last } = rank_counts(&mut ranks).unwrap();
            assert!(ranks == expected);
            assert_eq!(last_unique as usize, counts.iter().filter(|&&count| count == 1).count());
            assert_eq!(last as usize, order.len());
        }
    }
}
