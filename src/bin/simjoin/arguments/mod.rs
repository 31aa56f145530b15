//! The commands and their flags.

pub mod measures;
mod shared;
pub mod values;

use std::path::PathBuf;

use clap::builder::Resettable;
use clap::{Arg, ArgGroup, Args, Parser, Subcommand};
use measures::{OF_METRICS, OF_TOKENS, measure_of};
pub use shared::{Decimal, Delimiter, Delivery, Header, OutFormat, Output, Run, Tables, TextForm};
use simjoin::{AnyMeasure, Device, ItemKind};
use values::{count, edits, least_count, period, radius, ratio, share};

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
    #[command(group = ArgGroup::new("threshold").args(["radius", "min_similarity", "radii", "radius_column", "count_at"]).required(true).multiple(true))]
    Radius(Box<VectorJoin>),
    /// Print each vector's K nearest, as CSV
    Knn(Box<Knn>),
    /// Print the pairs of lines that are spelt alike, as CSV
    #[command(group = ArgGroup::new("wanted").args(["max_distance", "min_similarity", "k"]).required(true).multiple(true))]
    #[command(mut_args = without_numbers)]
    Strings(Box<StringJoin>),
    /// Print the pairs of lines that share enough tokens, as CSV
    #[command(group = ArgGroup::new("wanted").args(["min_similarity", "threshold", "k"]).required(true).multiple(true))]
    #[command(mut_args = without_numbers)]
    Sets(Box<SetJoin>),
    /// Print each vector's cluster by DBSCAN, as CSV; -1 is noise
    #[command(mut_args = without_a_right_side)]
    Dbscan(Box<Dbscan>),
    /// List the devices that --device can name
    Devices,
    /// Check a GPU and its driver against the CPU, in a few seconds
    Selftest {
        /// gpu, or part of a name that `simjoin devices` lists
        #[arg(long, default_value = "auto", hide_default_value = true)]
        device: Device,
        /// Also time a few joins on the GPU and on the CPU
        #[arg(long)]
        speed: bool,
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
    /// Print parameters for --algorithm hybrid, to give to --tuning, and no pairs
    #[arg(long, conflicts_with_all = ["summary", "distances", "unordered", "stats", "repeat", "out_format"])]
    pub calibrate_hybrid: bool,
}

#[derive(Args)]
pub struct VectorJoin {
    /// The queries: a table, Parquet, Arrow, JSON Lines, .xlsx, .npy, .npz, .fvecs or .bvecs, or hex lines under a metric on bits; - is standard input
    pub left: PathBuf,
    /// The vectors to search; without it, LEFT is joined with itself
    pub right: Option<PathBuf>,
    /// The greatest distance that matches, as a number or a ratio such as 2/3
    #[arg(long, value_name = "R", value_parser = radius, allow_hyphen_values = true)]
    #[arg(group = "reach")]
    pub radius: Option<f64>,
    /// A radius for each query: a file with one column of numbers
    #[arg(long, group = "reach", value_name = "FILE", conflicts_with = "save_index")]
    pub radii: Option<PathBuf>,
    /// A radius for each query: a column of LEFT
    #[arg(long, group = "reach", value_name = "A", conflicts_with = "save_index")]
    pub radius_column: Option<String>,
    /// The least similarity that matches: a cosine from -1 to 1, or that of another --metric
    #[arg(long, group = "reach", value_name = "S", value_parser = ratio, allow_hyphen_values = true)]
    pub min_similarity: Option<f64>,
    #[command(flatten)]
    pub space: Space,
    #[command(flatten, next_help_heading = "Tables")]
    pub tables: Tables,
    #[command(flatten, next_help_heading = "Output")]
    pub output: Output,
    #[command(flatten)]
    pub delivery: Delivery,
    #[command(flatten, next_help_heading = "Engine")]
    pub run: Run,
}

#[derive(Args)]
pub struct Space {
    /// How distance is measured [default: euclidean; cosine under --min-similarity]
    #[arg(long, value_name = "M", value_parser = measure_of(OF_METRICS))]
    pub metric: Option<AnyMeasure>,
    /// A periodic box: a length for each axis, or 0 to leave it open
    #[arg(long, value_name = "L,L,..", value_delimiter = ',', value_parser = period, allow_hyphen_values = true)]
    pub period: Vec<f64>,
    /// For haversine, in the unit of the distances [default: the Earth's 6371.0088 km]
    #[arg(long, value_name = "R", value_parser = radius)]
    pub sphere_radius: Option<f64>,
}

#[derive(Args)]
pub struct Dbscan {
    /// The vectors, in any format that `radius` reads
    pub data: PathBuf,
    /// The greatest distance between neighbours
    #[arg(long, value_name = "R", value_parser = radius, allow_hyphen_values = true)]
    pub radius: f64,
    /// The least count of a core point's neighbours, itself included
    #[arg(long, value_name = "M", value_parser = least_count, allow_hyphen_values = true)]
    pub min_points: usize,
    #[command(flatten)]
    pub space: Space,
    #[command(flatten, next_help_heading = "Tables")]
    pub tables: Tables,
    #[command(flatten, next_help_heading = "Output")]
    pub delivery: Delivery,
    #[command(flatten, next_help_heading = "Engine")]
    pub run: Run,
}

/// Hides the flags for RIGHT, and refuses them.
fn without_a_right_side(flag: Arg) -> Arg {
    match flag.get_id().as_str().starts_with("right_") {
        true => flag.requires(Resettable::Reset).conflicts_with("data").hide(true),
        false => flag,
    }
}

/// Hides the flag for numbers in a table, and refuses it.
fn without_numbers(flag: Arg) -> Arg {
    if flag.get_id() == "decimal" { flag.conflicts_with("left").hide(true) } else { flag }
}

#[derive(Args)]
pub struct StringJoin {
    /// The queries: one string a line, or in the --columns of a table in any format; - is standard input
    pub left: PathBuf,
    /// The strings to search; without it, LEFT is joined with itself
    pub right: Option<PathBuf>,
    /// The most edits that match
    #[arg(long, value_name = "D", value_parser = edits, allow_hyphen_values = true)]
    #[arg(conflicts_with = "min_similarity")]
    pub max_distance: Option<u32>,
    /// The least similarity that matches, as a number or a ratio such as 2/3
    #[arg(long, value_name = "S", value_parser = share, allow_hyphen_values = true)]
    pub min_similarity: Option<f64>,
    /// Only each query's K best; by distance, unless there is a --min-similarity or the measure has none
    #[arg(short, value_name = "K", value_parser = count, allow_hyphen_values = true)]
    pub k: Option<usize>,
    /// How strings are compared
    #[arg(long, default_value = "levenshtein", value_parser = measure_of(&[ItemKind::Strings]))]
    pub measure: AnyMeasure,
    #[command(flatten)]
    pub form: TextForm,
    #[command(flatten, next_help_heading = "Tables")]
    pub tables: Tables,
    #[command(flatten, next_help_heading = "Output")]
    pub output: Output,
    #[command(flatten)]
    pub delivery: Delivery,
    #[command(flatten, next_help_heading = "Engine")]
    pub run: Run,
}

#[derive(Args)]
pub struct SetJoin {
    /// The queries: one set a line, as tokens between white space, or in the --columns of a table in any format
    pub left: PathBuf,
    /// The sets to search; without it, LEFT is joined with itself
    pub right: Option<PathBuf>,
    /// The least similarity that matches, as a number or a ratio such as 2/3; for overlap, a count
    #[arg(long, value_name = "S", allow_hyphen_values = true)]
    pub min_similarity: Option<String>,
    /// Another name for --min-similarity
    #[arg(long, value_name = "T", allow_hyphen_values = true, conflicts_with = "min_similarity")]
    pub threshold: Option<String>,
    /// Only each query's K best, of those that share a token with it
    #[arg(short, value_name = "K", value_parser = count, allow_hyphen_values = true)]
    pub k: Option<usize>,
    /// How similarity is measured
    #[arg(long, default_value = "jaccard", value_parser = measure_of(OF_TOKENS))]
    pub measure: AnyMeasure,
    /// A line's tokens are its runs of Q characters, spaces included
    #[arg(long, value_name = "Q", value_parser = clap::value_parser!(u32).range(1..))]
    pub qgrams: Option<u32>,
    #[command(flatten)]
    pub form: TextForm,
    #[command(flatten, next_help_heading = "Tables")]
    pub tables: Tables,
    #[command(flatten, next_help_heading = "Output")]
    pub output: Output,
    #[command(flatten)]
    pub delivery: Delivery,
    #[command(flatten, next_help_heading = "Engine")]
    pub run: Run,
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
