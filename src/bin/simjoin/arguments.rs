//! The commands and their flags.

use std::path::PathBuf;

use clap::{ArgGroup, Args, Parser, Subcommand, ValueEnum};
use simjoin::{Algorithm, Device, Engine, Tuning};

use crate::failure::{Failure, Outcome};

/// Exact similarity joins on any GPU.
#[derive(Parser)]
#[command(name = "simjoin", version)]
struct Arguments {
    #[command(subcommand)]
    command: Command,
}

#[derive(Subcommand)]
pub enum Command {
    /// Print all pairs of vectors within a radius, as CSV
    #[command(group = ArgGroup::new("threshold").args(["radius", "min_similarity"]).required(true))]
    Radius(Box<VectorJoin>),
    /// Print each vector's K nearest, as CSV
    Knn(Box<Knn>),
    /// Print the pairs of lines that few edits turn into each other, as CSV
    #[command(group = ArgGroup::new("wanted").args(["max_distance", "min_similarity", "k"]).required(true).multiple(true))]
    Strings(Box<StringJoin>),
    /// Print the pairs of lines that share enough tokens, as CSV
    Sets(Box<SetJoin>),
    /// List the devices that --device can name
    Devices,
    /// Check a GPU and its driver against the CPU, in a few seconds
    Selftest {
        /// gpu, or part of a name that `simjoin devices` lists
        #[arg(long, default_value = "auto", hide_default_value = true)]
        device: Device,
    },
}

#[derive(Args)]
pub struct Knn {
    #[command(flatten)]
    pub nearest: Nearest,
    #[command(flatten)]
    pub join: VectorJoin,
}

#[derive(Args)]
pub struct Nearest {
    /// The most neighbours of each query
    #[arg(short, value_name = "K", value_parser = count, allow_hyphen_values = true)]
    pub k: usize,
    /// Print parameters for --algorithm hybrid, to give to --tune, and no pairs
    #[arg(long)]
    pub calibrate: bool,
}

#[derive(Args)]
pub struct VectorJoin {
    /// The queries: a .npy array or a CSV table, one vector a row; or, under hamming, hex lines
    pub left: PathBuf,
    /// The vectors to search; without it, LEFT is joined with itself
    pub right: Option<PathBuf>,
    /// The greatest distance that matches, as a number or a ratio such as 2/3
    #[arg(long, value_name = "R", value_parser = radius, allow_hyphen_values = true)]
    #[arg(conflicts_with = "min_similarity")]
    pub radius: Option<f64>,
    /// The least cosine similarity that matches, from -1 to 1
    #[arg(long, value_name = "S", value_parser = similarity, allow_hyphen_values = true)]
    pub min_similarity: Option<f64>,
    /// How distance is measured [default: euclidean; cosine under --min-similarity]
    #[arg(long, value_name = "M")]
    pub metric: Option<Metric>,
    #[command(flatten, next_help_heading = "Tables")]
    pub tables: Tables,
    #[command(flatten, next_help_heading = "Output")]
    pub output: Output,
    #[command(flatten, next_help_heading = "Engine")]
    pub run: Run,
}

#[derive(Args)]
pub struct StringJoin {
    /// The queries: UTF-8, one string a line
    pub left: PathBuf,
    /// The strings to search; without it, LEFT is joined with itself
    pub right: Option<PathBuf>,
    /// The most edits that match
    #[arg(long, value_name = "D", value_parser = edits, allow_hyphen_values = true)]
    #[arg(conflicts_with = "min_similarity")]
    pub max_distance: Option<u32>,
    /// The least value of 1 - distance / longer length that matches, as a number or a ratio such as 2/3
    #[arg(long, value_name = "S", value_parser = share, allow_hyphen_values = true)]
    pub min_similarity: Option<f64>,
    /// Only each query's K best; by distance, unless there is a --min-similarity
    #[arg(short, value_name = "K", value_parser = count, allow_hyphen_values = true)]
    pub k: Option<usize>,
    #[command(flatten, next_help_heading = "Output")]
    pub output: Output,
    #[command(flatten, next_help_heading = "Engine")]
    pub run: Run,
}

#[derive(Args)]
pub struct SetJoin {
    /// The queries: UTF-8, one set a line, as tokens between white space
    pub left: PathBuf,
    /// The sets to search; without it, LEFT is joined with itself
    pub right: Option<PathBuf>,
    /// The least similarity that matches, as a number or a ratio such as 2/3; for overlap, a count
    #[arg(long, value_name = "T", allow_hyphen_values = true)]
    pub threshold: String,
    /// Only each query's K best
    #[arg(short, value_name = "K", value_parser = count, allow_hyphen_values = true)]
    pub k: Option<usize>,
    /// How similarity is measured
    #[arg(long, default_value = "jaccard")]
    pub measure: SetMeasure,
    /// A line's tokens are its runs of Q characters, spaces included
    #[arg(long, value_name = "Q", value_parser = clap::value_parser!(u32).range(1..))]
    pub qgrams: Option<u32>,
    #[command(flatten, next_help_heading = "Output")]
    pub output: Output,
    #[command(flatten, next_help_heading = "Engine")]
    pub run: Run,
}

#[derive(Clone, Copy, ValueEnum)]
pub enum SetMeasure {
    Jaccard,
    Cosine,
    Dice,
    Overlap,
}

#[derive(Clone, Copy, PartialEq, ValueEnum)]
pub enum Metric {
    Euclidean,
    Manhattan,
    Chebyshev,
    Cosine,
    Hamming,
}

#[derive(Clone, Copy, PartialEq, ValueEnum)]
pub enum Header {
    Yes,
    No,
}

#[derive(Args)]
pub struct Tables {
    /// The columns that hold coordinates, by name [default: all but the id column]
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
    /// Whether the first row names the columns [default: yes if it holds no number]
    #[arg(long)]
    pub header: Option<Header>,
}

impl Tables {
    pub fn are_given(&self) -> bool {
        !(self.columns.is_empty() && self.right_columns.is_empty())
            || self.id_column.is_some()
            || self.right_id_column.is_some()
            || self.header.is_some()
    }
}

#[derive(Args)]
pub struct Output {
    /// Print only the number of pairs
    #[arg(long, conflicts_with = "distances")]
    pub count: bool,
    /// Add each pair's distance, or its similarity
    #[arg(long)]
    pub distances: bool,
    /// Stream pairs in any order, in bounded memory
    #[arg(long)]
    pub unordered: bool,
    /// Write to FILE, which appears whole or not at all
    #[arg(long, value_name = "FILE")]
    pub out: Option<PathBuf>,
    /// End standard error with one line of statistics, as JSON
    #[arg(long)]
    pub stats: bool,
}

#[derive(Args)]
pub struct Run {
    /// auto, cpu, gpu, or part of a name that `simjoin devices` lists
    #[arg(long, default_value = "auto")]
    device: Device,
    /// An algorithm to force, such as nested-loop, grid, lc or ppjoin; the manual lists them
    #[arg(long, value_name = "NAME", default_value = "auto")]
    pub algorithm: Algorithm,
    /// Parameters to force, such as grid-axes=3,sort-cells=no; the manual lists them
    #[arg(long, value_name = "NAME=VALUE,..")]
    pub tune: Option<Tuning>,
    /// The device budget, such as 64MiB
    #[arg(long, value_name = "SIZE", value_parser = size)]
    memory: Option<u64>,
    /// The largest result to collect [default: half of the available memory]
    #[arg(long, value_name = "SIZE", value_parser = size)]
    max_result: Option<u64>,
    /// Use no optional GPU feature
    #[arg(long)]
    no_optional_features: bool,
    /// Join once untimed, then N times into memory, and report the median time
    #[arg(long, value_name = "N", value_parser = clap::value_parser!(u32).range(1..))]
    pub repeat: Option<u32>,
}

impl Run {
    pub fn engine(&self) -> Outcome<Engine> {
        let mut builder = Engine::builder().device(self.device.clone());
        if let Some(bytes) = self.memory {
            builder = builder.device_budget(bytes);
        }
        if let Some(bytes) = self.max_result {
            builder = builder.host_limit(bytes);
        }
        if self.no_optional_features {
            builder = builder.no_optional_features();
        }
        Ok(builder.build()?)
    }
}

pub fn parse() -> Outcome<Command> {
    use clap::error::ErrorKind::{
        DisplayHelp, DisplayHelpOnMissingArgumentOrSubcommand, DisplayVersion,
    };
    Arguments::try_parse().map(|arguments| arguments.command).map_err(|error| {
        if matches!(
            error.kind(),
            DisplayHelp | DisplayVersion | DisplayHelpOnMissingArgumentOrSubcommand
        ) {
            error.exit();
        }
        let text = error.to_string();
        let is_cause = |part: &&str| !part.starts_with("Usage:") && !part.starts_with("For more");
        let cause: Vec<_> =
            text.trim_start_matches("error: ").split("\n\n").filter(is_cause).collect();
        Failure::Usage(format!("{} (see --help)", cause.join("; ").trim()))
    })
}

fn ratio(text: &str) -> Result<f64, String> {
    let number = |text: &str| {
        text.trim().parse::<f64>().map_err(|_| "expected a number, or a ratio such as 2/3")
    };
    Ok(match text.split_once('/') {
        Some((_, denominator)) if number(denominator)? == 0.0 => {
            return Err("a ratio cannot divide by 0".into());
        }
        Some((numerator, denominator)) => number(numerator)? / number(denominator)?,
        None => number(text)?,
    })
}

fn radius(text: &str) -> Result<f64, String> {
    let radius = Some(ratio(text)?).filter(|&radius| radius >= 0.0);
    radius.ok_or("the radius must be 0 or more; it cannot be negative or NaN".into())
}

fn count(text: &str) -> Result<usize, String> {
    text.parse().ok().filter(|&k| k > 0).ok_or("k must be a whole number, 1 or more".into())
}

fn similarity(text: &str) -> Result<f64, String> {
    let similarity = Some(ratio(text)?).filter(|similarity| (-1.0..=1.0).contains(similarity));
    similarity.ok_or("a cosine similarity lies from -1 to 1".into())
}

fn edits(text: &str) -> Result<u32, String> {
    let edits =
        text.parse::<u128>().map_err(|_| "a number of edits is a whole number, 0 or more")?;
    Ok(edits.try_into().unwrap_or(u32::MAX))
}

pub fn share(text: &str) -> Result<f64, String> {
    match ratio(text)? {
        0.0 => {
            Err("every pair has a similarity of at least 0, so the threshold must lie above 0"
                .into())
        }
        share if share > 0.0 && share <= 1.0 => Ok(share),
        _ => Err("a least similarity lies above 0 and up to 1".into()),
    }
}

fn size(text: &str) -> Result<u64, String> {
    let (number, unit) =
        text.split_at(text.find(|c: char| c.is_alphabetic()).unwrap_or(text.len()));
    let unit = unit.to_lowercase();
    let bytes_in_unit = match ["k", "m", "g", "t"]
        .iter()
        .zip(1..)
        .find_map(|(prefix, power)| Some((unit.strip_prefix(prefix)?, power)))
    {
        Some(("ib" | "", power)) => Some(1024f64.powi(power)),
        Some(("b", power)) => Some(1000f64.powi(power)),
        _ => matches!(unit.as_str(), "" | "b").then_some(1.0),
    };
    let bytes =
        number.trim().parse::<f64>().ok().zip(bytes_in_unit).map(|(number, unit)| number * unit);
    bytes
        .filter(|&bytes| bytes >= 0.0)
        .map(|bytes| bytes as u64)
        .ok_or("expected a size such as 64MiB or 8GB".into())
}
