//! The hybrid's search for its parameters, on a sample of the queries.

use super::options::Join;
use super::task::Task;
use crate::base::algorithm::Algorithm;
use crate::base::error::Result;
use crate::base::stats::QuerySplit;
use crate::base::tuning::{DeviceNeed, Tuning};

const BETAS: [f64; 4] = [0.0, 0.025, 0.1, 0.5];
const GAMMAS: [f64; 2] = [0.0, 0.8];
/// One query in this many is tried.
const STRIDE: u32 = 32;
/// The CPU gets this much of each trial, so that its time a query is known.
const TRIAL_RHO: f64 = 0.1;

impl<'a> Join<'a> {
    /// Finds parameters for [`Algorithm::Hybrid`]. It times some values of β and γ on one query in
    /// 32, and sets ρ so that the CPU and the GPU would end together. The result adds them to this
    /// join's tuning, and suits later joins on similar data; as text, it can be kept between runs.
    ///
    /// The task fails unless the join is for the [nearest](crate::Predicate::nearest), on a GPU.
    ///
    /// ```
    /// use simjoin::{Algorithm, Device, Engine, Euclidean, Vectors};
    ///
    /// let coordinates: Vec<f32> = (0..2000u16).map(|at| f32::from(at).sin()).collect();
    /// let (engine, points) = (Engine::builder().device(Device::Gpu).build()?, Vectors::new(&coordinates, 2)?);
    /// let join = engine.self_join(&points, Euclidean.nearest(3)).algorithm(Algorithm::Hybrid);
    /// let tuning = join.clone().calibrate_hybrid().wait()?;
    /// assert_eq!(join.tuning(tuning).count().wait()?.get(), 3000);
    /// # Ok::<(), simjoin::Error>(())
    /// ```
    pub fn calibrate_hybrid(self) -> Task<'a, Tuning> {
        self.task(|join| join.algorithm(Algorithm::Hybrid).calibrate())
    }

    async fn calibrate(mut self) -> Result<Tuning> {
        (self.overrides.devices, self.control.on_progress) = (DeviceNeed::Gpus, None);
        let trial = |beta, gamma| {
            let tuning = self.overrides.tuning.clone().hybrid_beta(beta).hybrid_gamma(gamma);
            let sampled = Tuning { query_stride: Some(STRIDE), ..tuning.clone() };
            let count = self.clone().tuning(sampled.hybrid_rho(TRIAL_RHO)).count();
            async { count.finish().await.map(|count| (count.stats().split, tuning)) }
        };
        // The first run compiles the kernels.
        _ = trial(BETAS[1], GAMMAS[0]).await?;
        let mut trials: Vec<(QuerySplit, Tuning)> = Vec::new();
        for beta in BETAS {
            for gamma in GAMMAS {
                trials.push(trial(beta, gamma).await?);
            }
        }
        let seconds = |it: &QuerySplit| it.gpu_seconds.max(it.cpu_seconds) + it.redone_seconds;
        trials.sort_by(|a, b| seconds(&a.0).total_cmp(&seconds(&b.0)));
        let (split, tuning) = trials.swap_remove(0);
        let gpu = split.gpu_seconds / split.gpu_queries.max(1) as f64;
        let cpu = split.cpu_seconds / split.cpu_queries.max(1) as f64;
        Ok(tuning.hybrid_rho((gpu / (gpu + cpu).max(f64::MIN_POSITIVE) * 1000.0).round() / 1000.0))
    }
}
