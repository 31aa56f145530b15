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

/// A string that is to meet several others.
pub struct Pattern<'p> {
    text: &'p str,
    /// With its length, if it fits one block.
    places: Option<(Places, u32)>,
}

impl<'p> Pattern<'p> {
    #[inline]
    pub fn new(text: &'p str, len: u32) -> Self {
        let places =
            (1..=64).contains(&len).then(|| (Places::of(text.chars().map(u32::from)), len));
        Self { text, places }
    }

    /// As [`within`].
    #[inline]
    pub fn within(&self, other: &str, most: u32) -> Option<u32> {
        let Some((places, len)) = &self.places else { return within(self.text, other, most) };
        let (mut column, mut top_right) = (Column::FIRST, 0);
        for symbol in other.chars() {
            column.advance(places.get(symbol.into()), 1);
            top_right += 1;
        }
        Some((top_right + column.growth(*len as usize)) as u32).filter(|&distance| distance <= most)
    }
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

/// The rows of a block in which a column's values rise by one, and those in which they fall.
#[derive(Clone, Copy)]
struct Column {
    rises: u64,
    falls: u64,
}

impl Column {
    const FIRST: Self = Self { rises: u64::MAX, falls: 0 };

    /// Moves on to a symbol that the `equal` rows have. Takes the change above the block, and returns
    /// that in its 64th row.
    #[inline(always)]
    fn advance(&mut self, equal: u64, above: i8) -> i8 {
        let (Self { rises, falls }, [rise_above, fall_above]) =
            (*self, [above > 0, above < 0].map(u64::from));
        let diagonal =
            (((equal | fall_above) & rises).wrapping_add(rises) ^ rises) | equal | fall_above;
        let (rising, falling) = (falls | !(diagonal | rises), rises & diagonal);
        let below = (rising >> 63) as i8 - (falling >> 63) as i8;
        let (rising, falling) = (rising << 1 | rise_above, falling << 1 | fall_above);
        *self =
            Self { rises: falling | !(equal | falls | rising), falls: rising & (equal | falls) };
        below
    }

    /// From above the block down to the last of 1 to 64 `rows`.
    fn growth(&self, rows: usize) -> isize {
        let count = |places: u64| (places << (64 - rows)).count_ones() as isize;
        count(self.rises) - count(self.falls)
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
        let (mut deltas_down, mut top_right) = (Column::FIRST, corner);
        for (column, &symbol) in (start..).zip(&columns[start..end]) {
            let above = deltas.get(column).copied().unwrap_or(1);
            let below = deltas_down.advance(places.get(symbol.into()), above);
            if let Some(delta) = deltas.get_mut(column) {
                *delta = below;
            }
            top_right += isize::from(above);
        }
        if bottom == rows.len() {
            return (top_right + deltas_down.growth(block.len())) as usize;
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
