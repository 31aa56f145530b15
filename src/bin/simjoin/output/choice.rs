//! Chooses a result's format, from `--out-format` or else from the file's name.

use std::io::IsTerminal;
use std::path::Path;

use crate::arguments::{Delivery, OutFormat};
use crate::failure::{Failure, Outcome};
use crate::report;

/// Extensions that promise a format other than CSV, and that do not choose one.
const OTHER_FORMATS: [&str; 30] = [
    "arrow", "arrows", "avro", "db", "dta", "duckdb", "feather", "fits", "geojson", "h5", "hdf5",
    "html", "ipc", "json", "jsonl", "mat", "ndjson", "ods", "orc", "parq", "pickle", "pkl", "pq",
    "rds", "sqlite", "tab", "tsv", "xls", "xlsx", "xml",
];

#[derive(Clone, Copy, PartialEq)]
pub enum Packing {
    Plain,
    Gzip,
}

pub struct Choice {
    pub format: OutFormat,
    pub packing: Packing,
}

impl Choice {
    pub fn of(delivery: &Delivery) -> Outcome<Self> {
        let path = delivery.out.as_deref().unwrap_or(Path::new("-"));
        let extension_of =
            |path: &Path| path.extension().unwrap_or_default().to_string_lossy().to_lowercase();
        let (packing, extension) = match extension_of(path) {
            last if last == "gz" => (Packing::Gzip, extension_of(&path.with_extension(""))),
            last => (Packing::Plain, last),
        };
        let format = delivery.out_format.unwrap_or(match extension.as_str() {
            "npy" => OutFormat::Npy,
            "parquet" => OutFormat::Parquet,
            _ => OutFormat::Csv,
        });
        let is_binary = matches!(format, OutFormat::Npy | OutFormat::Parquet);
        if ["zst", "bz2", "xz", "zip", "npz"].contains(&extension.as_str())
            || (is_binary && packing == Packing::Gzip)
        {
            return Err(Failure::Usage(
                "--out packs only CSV and the other text formats, and only as .gz".into(),
            ));
        }
        if is_binary && path == Path::new("-") && std::io::stdout().is_terminal() {
            return Err(Failure::Usage(
                "this --out-format is binary; name a file with --out, or use a pipe".into(),
            ));
        }
        if delivery.out_format.is_none() && OTHER_FORMATS.contains(&extension.as_str()) {
            report::warn(
                path,
                "it gets CSV, whatever its name says; --out-format chooses among csv, tsv, jsonl, parquet and npy",
            );
        }
        Ok(Self { format, packing })
    }
}
