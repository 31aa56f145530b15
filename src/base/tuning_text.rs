//! A tuning as text: `NAME=VALUE`, with commas between.

use std::fmt;
use std::str::FromStr;

use super::error::Error;
use super::tuning::{Filter, Tuning, VerifyKernel};

const FILTERS: [(&str, Filter); 5] = [
    ("per-query", Filter::PerQuery),
    ("differences", Filter::Differences),
    ("products", Filter::Products),
    ("matrices", Filter::Matrices),
    ("bytes", Filter::Bytes),
];

const INTERSECTIONS: [(&str, VerifyKernel); 3] = [
    ("per-query", VerifyKernel::PerQuery),
    ("per-candidate", VerifyKernel::PerCandidate),
    ("path", VerifyKernel::Path),
];

fn named<T: Copy>(names: &[(&str, T)], text: &str) -> Option<T> {
    names.iter().find(|(name, _)| *name == text).map(|&(_, value)| value)
}

fn name_of<T: PartialEq>(names: &[(&str, T)], own: &T) -> String {
    names.iter().filter(|(_, value)| value == own).map(|&(name, _)| name).collect()
}

trait Value: Sized {
    const EXPECTED: &str;

    fn read(text: &str) -> Option<Self>;

    fn write(&self) -> String;
}

macro_rules! value {
    ($type:ty, $expected:literal, $read:expr, $write:expr) => {
        impl Value for $type {
            const EXPECTED: &str = $expected;

            fn read(text: &str) -> Option<Self> {
                let read: fn(&str) -> Option<Self> = $read;
                read(text)
            }

            fn write(&self) -> String {
                let write: fn(&Self) -> String = $write;
                write(self)
            }
        }
    };
}

value!(usize, "a whole number", |text| text.parse().ok(), usize::to_string);
value!(f64, "a number", |text| text.parse().ok(), f64::to_string);
value!(bool, "yes or no", |text| ["no", "yes"].contains(&text).then_some(text == "yes"), |&on| {
    if on { "yes" } else { "no" }.into()
});
value!(
    Filter,
    "per-query, differences, products, matrices or bytes",
    |text| named(&FILTERS, text),
    |own| name_of(&FILTERS, own)
);
value!(
    VerifyKernel,
    "per-query, per-candidate or path",
    |text| named(&INTERSECTIONS, text),
    |own| name_of(&INTERSECTIONS, own)
);

fn read<T: Value>(name: &str, text: &str) -> Result<T, Error> {
    T::read(text).ok_or_else(|| Error::invalid_option(format!("{name} takes {}", T::EXPECTED)))
}

macro_rules! parameters {
    ($($name:literal => $field:ident,)*) => {
        impl fmt::Display for Tuning {
            fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
                let settings = [$(self.$field.map(|value| format!("{}={}", $name, value.write())),)*];
                f.pad(&settings.into_iter().flatten().collect::<Vec<_>>().join(","))
            }
        }

        impl FromStr for Tuning {
            type Err = Error;

            fn from_str(text: &str) -> Result<Self, Error> {
                let mut tuning = Self::new();
                for setting in text.split(',').map(str::trim).filter(|setting| !setting.is_empty()) {
                    match setting.split_once('=').unwrap_or((setting, "")) {
                        $(($name, value) => tuning.$field = Some(read($name, value)?),)*
                        (name, _) => return Err(Error::invalid_option(format!("no parameter is called `{name}`"))),
                    }
                }
                Ok(tuning)
            }
        }
    };
}

parameters! {
    "grid-axes" => grid_axes,
    "reorder-axes" => reorder_axes,
    "sort-cells" => sort_cells,
    "short-circuit" => short_circuit,
    "rotate-axes" => rotate,
    "directory-levels" => directory_levels,
    "directory-fanout" => directory_fanout,
    "filter" => filter,
    "sums-on-gpu" => sums_on_gpu,
    "hybrid-beta" => beta,
    "hybrid-gamma" => gamma,
    "hybrid-rho" => rho,
    "hybrid-threads-per-query" => threads_a_query,
    "hybrid-min-threads" => least_threads,
    "lc-bucket-size" => bucket_size,
    "lc-random-centers" => random_centers,
    "lc-early-stop" => early_stop,
    "lc-route-queries" => routes_queries,
    "sss-alpha" => alpha,
    "sss-max-pivots" => most_pivots,
    "segments-per-key" => key_segments,
    "signature-bits" => signature_bits,
    "verify-kernel" => intersection,
    "verify-threads-per-query" => team_size,
    "verify-max-candidates" => chunk_size,
    "verify-groups-on-cpu" => groups_on_cpu,
}
