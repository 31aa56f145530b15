//! Two packed blocks on the CPU: find a query's candidates, compare them, and keep each match once.

use super::{Meeting, Search, Space, job};
use crate::driver::{CpuSearch, Keep, Ledger, RunBuffer, WorkItem};
use crate::sinks::{Detail, Run};

pub struct HostSearch<'s, S> {
    pub space: &'s S,
    pub meeting: Meeting,
    pub search: Box<dyn Search + 's>,
    pub keep: Keep,
}

impl<S: Space> CpuSearch for HostSearch<'_, S> {
    fn ledger(&self) -> Ledger {
        job::ledger(self.space, &self.meeting.left, &*self.search, self.search.spans())
    }

    fn search(&self, items: &[WorkItem], detail: Detail, out: &mut RunBuffer) {
        let ([left, right], mut found) = (self.meeting.sides(), Vec::new());
        out.ids.clear();
        for item in items {
            for query in self.search.tiles().queries_of(item.tile, &self.meeting.left) {
                found.clear();
                out.evaluations +=
                    self.search.find(query, item.skip..item.skip + item.take, &mut found);
                let left_id = left.head(query)[0];
                let (first_left_out, left_out) = self.keep.left_out(left_id);
                if left_out > 0 {
                    found.retain(|it| {
                        right.head(it.place)[0].wrapping_sub(first_left_out) >= left_out
                    });
                }
                if found.is_empty() {
                    continue;
                }
                out.evaluations += found.len() as u64;
                out.rechecks += self.space.retain_matches(&self.meeting, query, &mut found);
                self.search.retain_once(query, &mut found);
                out.matches += found.len();
                if !found.is_empty() && detail > Detail::Total {
                    out.runs.push(Run {
                        left_id,
                        start: out.ids.len() as u32,
                        len: found.len() as u32,
                    });
                }
                if detail >= Detail::Ids {
                    out.ids.extend(found.iter().map(|it| right.head(it.place)[0]));
                }
            }
        }
    }
}
