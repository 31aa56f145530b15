//! Signatures of text. A feature is "has this character at least so many times", and a signature
//! has the bit of each of its string's features.
//!
//! An edit adds at most one feature and takes at most one away. That bounds the differing bits however
//! features share bits or are left out, so a sample may choose the bits that tell strings apart best.

/// Characters whose codes are equal modulo this count as one.
const KINDS: usize = 256;
const MOST_OCCURRENCES: usize = 1024;
/// The share of strings up to which a bit takes on more features.
const FULLEST: f64 = 0.6;
const NO_BIT: u16 = u16::MAX;

pub struct Features {
    /// The width of a signature, in columns of 64 bits.
    pub columns: usize,
    /// Where each kind's features start in `bits`, and where they end. The last of each has no bit.
    ranges: [[u32; 2]; KINDS],
    bits: Vec<u16>,
}

/// Each kind's next feature. Between two strings, it is as [`Features::cursors`] made it.
pub struct NextFeatures([u32; KINDS]);

impl Features {
    /// `sample` holds the codes of some strings.
    pub fn fit(sample: &[Vec<u32>]) -> Self {
        let mut lens: Vec<usize> = sample.iter().map(Vec::len).collect();
        lens.sort_unstable();
        let columns = match lens.get(lens.len() / 2) {
            None | Some(..=16) => 1,
            Some(..=48) => 2,
            Some(_) => 4,
        };
        // Two occurrences of every kind get a bit, whether or not the sample has them.
        let mut holders = vec![vec![0u32; 2]; KINDS];
        for codes in sample {
            let mut counts = [0; KINDS];
            for kind in codes.iter().map(|&code| code as usize % KINDS) {
                if counts[kind] == holders[kind].len() && counts[kind] < MOST_OCCURRENCES {
                    holders[kind].push(0);
                }
                holders[kind].get_mut(counts[kind]).into_iter().for_each(|count| *count += 1);
                counts[kind] += 1;
            }
        }
        let (mut ranges, mut shares) = ([[0; 2]; KINDS], Vec::new());
        for (range, holders) in ranges.iter_mut().zip(holders) {
            let start = shares.len() as u32;
            shares.extend(
                holders
                    .iter()
                    .map(|&count| (f64::from(count) + 0.05) / (sample.len() as f64 + 0.1)),
            );
            *range = [start, shares.len() as u32];
            shares.push(1.0);
        }
        Self { columns, ranges, bits: assign(&shares, 64 * columns) }
    }

    pub fn cursors(&self) -> NextFeatures {
        NextFeatures(self.ranges.map(|[start, _]| start))
    }

    #[inline(always)]
    pub fn sign(
        &self,
        codes: &[u32],
        NextFeatures(cursors): &mut NextFeatures,
        signature: &mut [u64],
    ) {
        // The last word takes the features that have no bit.
        let mut words = [0u64; 5];
        let mut first = 0;
        for kind in codes.iter().map(|&code| code as usize % KINDS) {
            let bit = self.bits[cursors[kind] as usize];
            cursors[kind] = self.ranges[kind][1].min(cursors[kind] + 1);
            if self.columns == 1 {
                first |= u64::from(bit != NO_BIT) << (bit % 64);
            } else {
                words[usize::from(bit / 64).min(4)] |= 1 << (bit % 64);
            }
        }
        words[0] |= first;
        signature.iter_mut().zip(words).for_each(|(to, word)| *to = word);
        for kind in codes.iter().map(|&code| code as usize % KINDS) {
            cursors[kind] = self.ranges[kind][0];
        }
    }
}

/// The features that about half of the strings have come first, and each takes the emptiest bit.
fn assign(shares: &[f64], width: usize) -> Vec<u16> {
    let mut order: Vec<usize> =
        (0..shares.len()).filter(|&feature| shares[feature] < 0.95).collect();
    order.sort_by(|&a, &b| (shares[a] - 0.5).abs().total_cmp(&(shares[b] - 0.5).abs()));
    let (mut loads, mut bits) = (vec![0.0f64; width], vec![NO_BIT; shares.len()]);
    for feature in order {
        let emptiest =
            (1..width).fold(0, |best, bit| if loads[bit] < loads[best] { bit } else { best });
        if loads[emptiest] == 0.0 || loads[emptiest] + shares[feature] <= FULLEST {
            loads[emptiest] += shares[feature];
            bits[feature] = emptiest as u16;
        }
    }
    bits
}
