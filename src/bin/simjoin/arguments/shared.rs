//! The flags that the commands share.

use std::path::{Path, PathBuf};
use std::sync::OnceLock;

use clap::{Args, ValueEnum};
use encoding_rs::Encoding;
use simjoin::{Algorithm, Device, Engine, Join, PowerPreference, Tuning};

use super::values::{encoding, ratio, size};
use crate::failure::{Failure, Outcome};

/// Nearly every join of files this large earns a GPU.
const LEAST_BYTES_FOR_A_GPU: u64 = 64 << 20;

#[derive(Clone, Copy, PartialEq, ValueEnum)]
pub enum Header {
    Yes,
    No,
}

#[derive(Clone, Copy, Debug, PartialEq, ValueEnum)]
pub enum Delimiter {
    #[value(alias = ",")]
    Comma,
    #[value(alias = ";")]
    Semicolon,
    #[value(aliases = ["\t", "\\t"])]
    Tab,
    #[value(alias = " ")]
    Space,
    #[value(alias = "|")]
    Bar,
    None,
}

#[derive(Clone, Copy, Debug, PartialEq, ValueEnum)]
pub enum Decimal {
    #[value(alias = ".")]
    Point,
    #[value(alias = ",")]
    Comma,
}

#[derive(Clone, Copy, PartialEq, ValueEnum)]
pub enum OutFormat {
    Csv,
    Tsv,
    #[value(alias = "ndjson")]
    Jsonl,
    Parquet,
    Npy,
}

#[derive(Args)]
pub struct Tables {
    /// The columns to compare, by name; under --header no, by number from 1
    #[arg(long, value_name = "A,B", value_delimiter = ',')]
    pub columns: Vec<String>,
    /// The column to print in place of row numbers
    #[arg(long, value_name = "A")]
    pub id_column: Option<String>,
    /// As --columns, for RIGHT where it differs
    #[arg(long, value_name = "A,B", value_delimiter = ',', requires = "right")]
    pub right_columns: Vec<String>,
    /// As --id-column, for RIGHT where it differs
    #[arg(long, value_name = "A", requires = "right")]
    pub right_id_column: Option<String>,
    /// Let only rows match that are equal in these columns; an empty cell matches nothing
    #[arg(long, value_name = "A,B", value_delimiter = ',')]
    pub by: Vec<String>,
    /// As --by, for RIGHT where it differs
    #[arg(long, value_name = "A,B", value_delimiter = ',', requires_all = ["right", "by"])]
    pub right_by: Vec<String>,
    /// Add these columns to the result, from each side that has them; or all columns
    #[arg(long, value_name = "A,B|all", value_delimiter = ',')]
    pub keep: Vec<String>,
    /// Whether a row names the columns [default: yes if one above the numbers holds none]
    #[arg(long)]
    pub header: Option<Header>,
    /// What parts the cells [default: what fits the first rows]
    #[arg(long)]
    pub delimiter: Option<Delimiter>,
    /// The decimal mark [default: the one that the numbers show]
    #[arg(long, value_name = "MARK")]
    pub decimal: Option<Decimal>,
    /// The encoding of text files, such as windows-1252 or shift_jis [default: UTF-8, or what a byte-order mark says]
    #[arg(long, value_name = "LABEL", value_parser = encoding)]
    pub encoding: Option<&'static Encoding>,
    /// The cells that stand for a missing value, such as NA or -999
    #[arg(long, value_name = "TEXT,..", value_delimiter = ',', allow_hyphen_values = true)]
    pub missing: Vec<String>,
    /// Let a row with a missing value keep its number and match nothing, in place of an error
    #[arg(long)]
    pub skip_missing: bool,
}

#[derive(Args, Clone, Copy, Default)]
pub struct TextForm {
    /// Compare texts as they are, and not in Unicode's composed form, NFC
    #[arg(long)]
    pub no_normalize: bool,
    /// Compare texts with their case folded
    #[arg(long)]
    pub ignore_case: bool,
    /// Compare texts with a space for each run of punctuation, symbols and white space
    #[arg(long)]
    pub strip_punctuation: bool,
    /// Compare texts with their words sorted
    #[arg(long)]
    pub sort_tokens: bool,
    #[arg(skip)]
    pub qgrams: Option<u32>,
}

impl TextForm {
    /// The part that the library applies, and keeps in an index.
    pub fn of_words(self) -> simjoin::TextForm {
        let form = simjoin::TextForm::new();
        let form = if self.strip_punctuation { form.strip_punctuation() } else { form };
        if self.sort_tokens { form.sort_tokens() } else { form }
    }
}

#[derive(Args)]
pub struct Output {
    /// Print only the number of pairs
    #[arg(long, group = "summary", conflicts_with = "keep")]
    pub count: bool,
    /// Print the number of pairs within each of these distances, or at least at each similarity
    #[arg(long, group = "summary", value_name = "R,R,..", value_delimiter = ',', value_parser = ratio, allow_hyphen_values = true, conflicts_with = "keep")]
    pub count_at: Vec<f64>,
    /// Print each row with the lowest row that a chain of matches links it to
    #[arg(long, group = "summary")]
    pub groups: bool,
    /// Print each row with its representative: the first kept row that it matches, or itself if it is kept
    #[arg(long, group = "summary")]
    pub representatives: bool,
    /// Save an index of LEFT, to give in place of a later RIGHT or LEFT, and print nothing
    #[arg(long, group = "summary", value_name = "FILE", conflicts_with_all = ["right", "out", "out_format", "stats", "keep"])]
    pub save_index: Option<PathBuf>,
    /// Add each pair's distance, or its similarity
    #[arg(long, conflicts_with = "summary")]
    pub distances: bool,
    /// Add a row for each row of LEFT that has no match
    #[arg(long, conflicts_with = "summary")]
    pub unmatched: bool,
    /// Stream pairs in any order, in bounded memory
    #[arg(long)]
    pub unordered: bool,
}

impl Output {
    pub fn streams(&self) -> bool {
        self.unordered
            && !self.count
            && !self.groups
            && !self.representatives
            && self.count_at.is_empty()
    }

    pub fn check(&self, has_right: bool, is_directed: bool) -> Outcome {
        if (self.groups || self.representatives) && (has_right || is_directed) {
            let flag = if self.groups { "--groups" } else { "--representatives" };
            return Err(Failure::Usage(format!(
                "{flag} takes one input and one threshold, with no RIGHT and no -k"
            )));
        }
        if self.save_index.as_deref() == Some(Path::new("-")) {
            return Err(Failure::Usage("--save-index needs a file's name, not -".into()));
        }
        Ok(())
    }
}

#[derive(Args)]
pub struct Delivery {
    /// Write to FILE, which appears whole or not at all; as .parquet, .npy or .gz if it is called so
    #[arg(long, value_name = "FILE")]
    pub out: Option<PathBuf>,
    /// The format of the result [default: parquet or npy if FILE is called so, and else csv]
    #[arg(long, value_name = "NAME")]
    pub out_format: Option<OutFormat>,
    /// End standard error with one line of statistics, as JSON
    #[arg(long)]
    pub stats: bool,
}

#[derive(Args)]
pub struct Run {
    /// auto, cpu, gpu, all, gpu:N or part of a name that `simjoin devices` lists; or several with + between
    #[arg(long, default_value = "auto")]
    device: Device,
    /// An algorithm to force, such as nested-loop, grid, lc or ppjoin; the manual lists them
    #[arg(long, value_name = "NAME", default_value = "auto")]
    algorithm: Algorithm,
    /// Parameters to force, such as grid-axes=3,sort-cells=no; the manual lists them
    #[arg(long, value_name = "NAME=VALUE,..")]
    tuning: Option<Tuning>,
    /// The device budget, such as 64MiB
    #[arg(long, value_name = "SIZE", value_parser = size)]
    memory: Option<u64>,
    /// The largest result to collect [default: half of the available memory]
    #[arg(long, value_name = "SIZE", value_parser = size)]
    max_result: Option<u64>,
    /// Use no optional GPU feature
    #[arg(long)]
    no_optional_features: bool,
    /// Open the GPU with WebGPU's default limits
    #[arg(long)]
    webgpu_limits: bool,
    /// Where there are several GPUs, prefer an integrated one
    #[arg(long)]
    low_power: bool,
    /// Keep compiled kernels in this folder, for later runs
    #[arg(long, value_name = "FOLDER")]
    kernel_cache: Option<PathBuf>,
    /// Join once untimed, then N times into memory, and report the median time
    #[arg(long, value_name = "N", value_parser = clap::value_parser!(u32).range(1..))]
    pub repeat: Option<u32>,
    #[arg(skip)]
    engine: OnceLock<simjoin::Result<Engine>>,
}

impl Run {
    pub fn tuned<'a>(&self, join: Join<'a>) -> Join<'a> {
        join.algorithm(self.algorithm).tuning(self.tuning.clone().unwrap_or_default())
    }

    /// Runs `command` while the GPU opens, which takes as long as reading a large input. An automatic
    /// device is opened only if `left` and `right` are large.
    pub fn while_opening(
        &self,
        left: &Path,
        right: Option<&Path>,
        command: impl FnOnce() -> Outcome,
    ) -> Outcome {
        let files = [left].into_iter().chain(right).filter_map(|path| path.metadata().ok());
        let is_large = files.map(|file| file.len()).sum::<u64>() >= LEAST_BYTES_FOR_A_GPU;
        let open = || match self.engine() {
            // The engine keeps a failure, and the join then reports it or runs on the CPU.
            Ok(engine) if is_large => _ = simjoin::interop::device_of(&engine),
            _ => {}
        };
        std::thread::scope(|scope| {
            _ = std::thread::Builder::new().spawn_scoped(scope, open);
            command()
        })
    }

    /// The same one each time.
    pub fn engine(&self) -> Outcome<Engine> {
        Ok(self.engine.get_or_init(|| self.build()).clone()?)
    }

    fn build(&self) -> simjoin::Result<Engine> {
        let mut builder = Engine::builder()
            .device(self.device.clone())
            .optional_features(!self.no_optional_features)
            .webgpu_limits(self.webgpu_limits);
        if let Some(bytes) = self.memory {
            builder = builder.device_budget(bytes);
        }
        if let Some(bytes) = self.max_result {
            builder = builder.host_limit(bytes);
        }
        if self.low_power {
            builder = builder.power_preference(PowerPreference::LowPower);
        }
        if let Some(folder) = &self.kernel_cache {
            builder = builder.kernel_cache(folder);
        }
        builder.build()
    }
}
