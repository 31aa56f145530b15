//! Gathers the rows that a device could not put in order, while it places the others itself.

use crate::base::column;
use crate::base::error::Result;
use crate::candidates::UNSETTLED;
use crate::exec::sink::{Coverage, Demand, Detail, Found, Part, Run, Sink};

/// With more, the host had better do it all.
const MOST_ROWS: usize = 1 << 18;

#[derive(Default)]
pub struct DoubtfulRows {
    runs: Vec<Run>,
    ids: Vec<u32>,
    /// The queries whose candidates do not settle them.
    pub unsettled: Vec<u32>,
    /// Set if there are too many of both.
    pub is_hopeless: bool,
}

impl DoubtfulRows {
    /// Up to `len` rows at a time, whose ids lie end to end.
    pub fn parts(&self, len: usize) -> impl Iterator<Item = Part<'_>> {
        self.runs.chunks(len).map(|runs| Part::of_ids(runs, &self.ids))
    }
}

impl Sink for DoubtfulRows {
    fn demand(&self) -> Demand {
        Demand { coverage: Coverage::WholeRows, detail: Detail::Ids }
    }

    fn commit(&mut self, found: &Found) -> Result<()> {
        for (part, run) in
            found.parts.iter().flat_map(|part| part.runs.iter().map(move |run| (part, run)))
        {
            self.is_hopeless |= self.runs.len() + self.unsettled.len() > MOST_ROWS;
            match run.start {
                _ if self.is_hopeless => break,
                UNSETTLED => self.unsettled.push(run.left_id),
                _ => {
                    self.runs.push(Run { start: self.ids.len() as u32, ..*run });
                    column::grow(&mut self.ids, run.len as usize)?;
                    self.ids.extend(part.ids_of(run));
                }
            }
        }
        Ok(())
    }
}
