//! When the CPU is tried against a GPU, and who then goes on. A price can be wrong, so only a
//! measurement on the join's own batches takes work from the GPU.

/// The laps of a race, with the turns between them, take about as long as so many of the shortest.
const LAPS_A_RACE: f64 = 6.0;
/// Both engines go on together only if that is so much faster than either alone.
const LEAST_GAIN: f64 = 1.15;

/// What the planner expects a join to take on one engine, in seconds.
#[derive(Clone, Copy, Debug, Default)]
pub struct Price {
    /// All but the batches: compiling, packing and building.
    pub fixed: f64,
    pub searching: f64,
}

impl Price {
    pub fn seconds(self) -> f64 {
        self.fixed + self.searching
    }
}

/// The CPU as a GPU's rival, and the planner's terms for a race.
#[derive(Clone, Copy)]
pub struct Rival {
    pub price: Price,
    /// The GPU has to have kept the host waiting for so long before its pace means anything.
    pub patience_seconds: f64,
    pub least_lap_seconds: f64,
    /// An engine that takes more than so many times as long as the other is not worth trying.
    pub most_ratio: f64,
}

#[derive(Clone, Copy, Debug, PartialEq)]
pub enum Engines {
    Gpu,
    Cpu,
    Both,
}

/// How a sweep has fared on the GPU so far.
#[derive(Clone, Copy)]
pub struct Standing {
    /// The time for which the host had nothing to do but wait.
    pub waited_seconds: f64,
    pub fraction_done: f64,
    /// The sweep's candidates, over those that the whole join was priced by.
    pub share_of_join: f64,
}

impl Rival {
    /// How long each lap should take, if a race is worth it.
    pub fn lap_seconds(self, standing: Standing) -> Option<f64> {
        let Standing { waited_seconds, fraction_done, share_of_join } = standing;
        let gpu_needs = waited_seconds * (1.0 - fraction_done) / fraction_done;
        let cpu_needs = self.price.searching * share_of_join * (1.0 - fraction_done);
        let is_worth_it = waited_seconds >= self.patience_seconds
            && gpu_needs >= LAPS_A_RACE * self.least_lap_seconds + 2.0 * self.price.fixed
            && cpu_needs < self.most_ratio * gpu_needs;
        // A long join can afford longer laps, which tell more.
        is_worth_it.then(|| (0.02 * gpu_needs.min(cpu_needs)).clamp(self.least_lap_seconds, 0.5))
    }

    /// Whether the slower engine could add enough to be worth a lap together.
    pub fn is_comparable(self, Paces { gpu, cpu, .. }: Paces) -> bool {
        gpu.min(cpu) * self.most_ratio >= gpu.max(cpu)
    }
}

/// The share of the work that each did in a second.
#[derive(Clone, Copy)]
pub struct Paces {
    pub gpu: f64,
    pub cpu: f64,
    /// This is less than the sum where the two share cores, memory or power, or hold each other up.
    pub both: f64,
}

impl Paces {
    pub fn winner(self) -> Engines {
        if self.both > LEAST_GAIN * self.gpu.max(self.cpu) {
            Engines::Both
        } else if self.cpu > self.gpu {
            Engines::Cpu
        } else {
            Engines::Gpu
        }
    }
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn the_cpu_is_tried_only_where_a_long_wait_could_repay_it() {
        let is_tried = |waited_seconds, fraction_done, fixed, searching| {
            let standing = Standing { waited_seconds, fraction_done, share_of_join: 1.0 };
            let price = Price { fixed, searching };
            let rival =
                Rival { price, patience_seconds: 0.1, least_lap_seconds: 0.08, most_ratio: 3.0 };
            rival.lap_seconds(standing).is_some()
        };
        assert!(is_tried(0.2, 0.01, 0.1, 1.0), "the GPU is far slower");
        assert!(is_tried(0.2, 0.1, 0.1, 4.0), "the two are comparable");
        assert!(is_tried(0.2, 0.0, 0.1, 1e6), "the GPU has not moved");
        assert!(!is_tried(0.2, 0.1, 0.1, 40.0), "the CPU is far slower");
        assert!(!is_tried(0.01, 0.001, 0.1, 1.0), "the GPU has hardly begun");
        assert!(!is_tried(2.0, 0.9, 0.1, 1.0), "the sweep is nearly done");
        assert!(!is_tried(0.2, 0.1, 5.0, 0.1), "the CPU's index would take too long");
    }

    #[test]
    fn both_engines_go_on_only_if_that_beats_either() {
        let winner = |gpu, cpu, both| Paces { gpu, cpu, both }.winner();
        assert_eq!(winner(1.0, 0.8, 1.7), Engines::Both);
        assert_eq!(winner(1.0, 0.8, 1.05), Engines::Gpu);
        assert_eq!(winner(0.5, 1.0, 0.75), Engines::Cpu);
        assert_eq!(winner(0.01, 1.0, 0.0), Engines::Cpu);
    }
}
