//! Which devices an engine takes, and their opening.

use std::str::FromStr;
use std::sync::Arc;

use crate::base::error::{Error, ErrorKind, Result};
use crate::gpu::Gpu;
use crate::gpu::adapter::AdapterKind;
use crate::gpu::adapters::{self, Request};

/// Where an engine runs its joins.
#[derive(Clone, Debug, Default, PartialEq, Eq)]
#[non_exhaustive]
pub enum Device {
    /// A hardware GPU for joins that earn it, and the CPU for the rest. The CPU also takes over if the
    /// GPU fails or proves slower, and works beside one that is about as fast.
    ///
    /// The environment variable `SIMJOIN_DEVICE` replaces this choice, and no other.
    #[default]
    Auto,
    /// The CPU engine.
    Cpu,
    /// The best adapter, a software one included. It never falls back.
    Gpu,
    /// The best adapter whose name contains this text, in any case. It never falls back.
    Named(String),
    /// The adapter at this place in [`adapters`](crate::adapters), from 0. It never falls back.
    Numbered(usize),
    /// As [`Several`](Self::Several), of every hardware GPU; with none, of every software adapter.
    All,
    /// These GPUs together, each with a budget of its own. They may differ in speed and limits, and
    /// one that is named twice is opened twice. If one fails, the others finish its work.
    ///
    /// ```
    /// use simjoin::{Device, Engine, Euclidean, Vectors};
    ///
    /// let engine = Engine::builder().device(Device::Several(vec![Device::Gpu; 2])).build()?;
    /// let count = engine.self_join(&Vectors::new(&[0.5; 99], 1)?, Euclidean.within(1.0)).count().wait()?;
    /// assert_eq!(count.stats().device_loads().len(), 2);
    /// # Ok::<(), simjoin::Error>(())
    /// ```
    Several(Vec<Device>),
}

/// Reads `auto`, `cpu`, `gpu`, `all`, a number as in `gpu:1`, and several with `+` between them. It takes
/// anything else as part of an adapter's name.
impl FromStr for Device {
    type Err = Error;

    fn from_str(text: &str) -> Result<Self> {
        let invalid = |what| Error::invalid_option(format!("`{text}` lacks {what}"));
        Ok(match text.trim().to_lowercase().as_str() {
            "auto" | "" => Self::Auto,
            "cpu" => Self::Cpu,
            "gpu" => Self::Gpu,
            "all" => Self::All,
            _ if text.split('+').any(|part| part.trim().is_empty()) => {
                return Err(invalid("a device beside a +"));
            }
            _ if text.contains('+') => {
                Self::Several(text.split('+').map(str::parse).collect::<Result<_>>()?)
            }
            other => match other.strip_prefix("gpu:").map(str::parse) {
                Some(number) => Self::Numbered(number.map_err(|_| invalid("a number"))?),
                None => Self::Named(text.trim().to_owned()),
            },
        })
    }
}

impl Device {
    pub(super) fn open(&self, request: &Request) -> Result<Vec<Arc<Gpu>>> {
        let requests = self.requests(request)?;
        if requests.is_empty() || (requests.len() > 1 && request.given.is_some()) {
            let message =
                "an engine takes one device or more, and only one if that is the caller's own";
            return Err(Error::invalid_option(message));
        }
        let open =
            |(number, request)| adapters::open(&request).map(|gpu| Arc::new(gpu.numbered(number)));
        requests.into_iter().enumerate().map(open).collect()
    }

    fn requests(&self, request: &Request) -> Result<Vec<Request>> {
        let numbered = |number| Request { number: Some(number), ..request.clone() };
        Ok(match self {
            Self::Cpu => {
                let message = "this needs a GPU, and the engine is set to the CPU";
                return Err(Error::new(ErrorKind::NoDevice, message));
            }
            Self::Named(name) => vec![Request { name: Some(name.clone()), ..request.clone() }],
            Self::Numbered(number) => vec![numbered(*number)],
            Self::All if request.given.is_none() => {
                // A second back end lists the same hardware again.
                let all = adapters::adapters();
                let sort = |at: usize| (all[at].backend(), all[at].kind() == AdapterKind::Software);
                (0..all.len().max(1))
                    .filter(|&at| at == 0 || sort(at) == sort(0))
                    .map(numbered)
                    .collect()
            }
            Self::Several(devices)
                if devices.iter().any(|it| matches!(it, Self::Auto | Self::Cpu)) =>
            {
                return Err(Error::invalid_option("only GPUs can be among several devices"));
            }
            Self::Several(devices) => devices
                .iter()
                .map(|device| device.requests(request))
                .collect::<Result<Vec<_>>>()?
                .concat(),
            Self::Auto | Self::Gpu | Self::All => vec![request.clone()],
        })
    }
}
