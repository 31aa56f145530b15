//! The definition of the edit distance: the fewest insertions, deletions and substitutions of Unicode
//! scalar values that turn one string into the other.
//!
//! It is computed by Myers' bit-parallel algorithm, 64 rows at a time, and only in the band of
//! diagonals that a path of so many edits can reach.

/// The distance, if it is at most `most`.
pub fn within(a: &str, b: &str, most: u32) -> Option<u32> {
    if a.is_ascii() && b.is_ascii() {
        return of_symbols(a.as_bytes(), b.as_bytes(), most as usize);
    }
    let [a, b]: [Vec<char>; 2] = [a, b].map(|text| text.chars().collect());
    of_symbols(&a, &b, most as usize)
}

fn of_symbols<T: Copy + Eq + Into<u32>>(a: &[T], b: &[T], most: usize) -> Option<u32> {
    let (rows, columns) = if a.len() <= b.len() { (a, b) } else { (b, a) };
    let (gap, most) = (columns.len() - rows.len(), most.min(columns.len()));
    if gap > most {
        return None;
    }
    let lead = rows.iter().zip(columns).take_while(|(a, b)| a == b).count();
    let (rows, columns) = (&rows[lead..], &columns[lead..]);
    let trail = rows.iter().rev().zip(columns.iter().rev()).take_while(|(a, b)| a == b).count();
    let (rows, columns) = (&rows[..rows.len() - trail], &columns[..columns.len() - trail]);
    // A narrow band is tried first, so that the time follows the distance rather than the bound.
    let mut tried = if rows.len() <= 256 { most } else { most.min(gap + 64) };
    loop {
        match banded(rows, columns, tried) {
            distance if distance <= tried => return Some(distance as u32),
            _ if tried == most => return None,
            _ => tried = most.min(gap + 4 * (tried - gap)),
        }
    }
}

/// Where each symbol occurs in up to 64 rows.
struct Places {
    ascii: [u64; 128],
    /// Open addressing; a free slot has no places.
    others: Vec<(u32, u64)>,
}

impl Places {
    const SLOTS: usize = 128;

    #[inline(always)]
    fn of(rows: impl Iterator<Item = u32>) -> Self {
        let mut places = Self { ascii: [0; 128], others: Vec::new() };
        for (row, symbol) in rows.enumerate() {
            if let Some(own) = places.ascii.get_mut(symbol as usize) {
                *own |= 1 << row;
            } else {
                places.others.resize(Self::SLOTS, (0, 0));
                let slot = places.slot(symbol);
                places.others[slot] = (symbol, places.others[slot].1 | 1 << row);
            }
        }
        places
    }

    fn slot(&self, symbol: u32) -> usize {
        let mut slot = (symbol.wrapping_mul(0x9e37_79b9) >> 25) as usize;
        while self.others[slot].1 != 0 && self.others[slot].0 != symbol {
            slot = (slot + 1) % Self::SLOTS;
        }
        slot
    }

    #[inline(always)]
    fn get(&self, symbol: u32) -> u64 {
        match self.ascii.get(symbol as usize) {
            Some(&places) => places,
            None if self.others.is_empty() => 0,
            None => self.others[self.slot(symbol)].1,
        }
    }
}

/// Exact if it is at most `most`. Cells outside the band count as one more than their neighbour,
/// which is never too little. There are no more `rows` than `columns`.
fn banded<T: Copy + Into<u32>>(rows: &[T], columns: &[T], most: usize) -> usize {
    let gap = columns.len() - rows.len();
    let stray = (most - gap) / 2;
    // The deltas along the bottom row of the block before.
    let mut deltas = vec![1i8; if rows.len() > 64 { columns.len() } else { 0 }];
    let mut corner = 0;
    for (top, block) in (0usize..).step_by(64).zip(rows.chunks(64)) {
        let places = Places::of(block.iter().map(|&symbol| symbol.into()));
        let bottom = top + block.len();
        let (start, end) = (top.saturating_sub(stray), columns.len().min(bottom + gap + stray));
        let (mut rises, mut falls, mut top_right) = (u64::MAX, 0, corner);
        for (column, &symbol) in (start..).zip(&columns[start..end]) {
            let above = deltas.get(column).copied().unwrap_or(1);
            let (rise_above, fall_above) = (u64::from(above > 0), u64::from(above < 0));
            let equal = places.get(symbol.into());
            let diagonal =
                (((equal | fall_above) & rises).wrapping_add(rises) ^ rises) | equal | fall_above;
            let (rising, falling) = (falls | !(diagonal | rises), rises & diagonal);
            if let Some(below) = deltas.get_mut(column) {
                *below = (rising >> 63) as i8 - (falling >> 63) as i8;
            }
            let (rising, falling) = (rising << 1 | rise_above, falling << 1 | fall_above);
            (rises, falls) = (falling | !(equal | falls | rising), rising & (equal | falls));
            top_right += isize::from(above);
        }
        if bottom == rows.len() {
            let count = |places: u64| (places << (64 - block.len())).count_ones() as isize;
            return (top_right + count(rises) - count(falls)) as usize;
        }
        let at = |column| {
            corner + 64 + deltas[start..column].iter().map(|&it| isize::from(it)).sum::<isize>()
        };
        // Values never fall along a diagonal.
        if at(bottom + gap) > most as isize {
            return most + 1;
        }
        corner = at(bottom.saturating_sub(stray));
    }
    gap
}
