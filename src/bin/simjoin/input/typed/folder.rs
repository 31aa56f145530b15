//! A folder of Parquet files that are the parts of one table, as Dask and Spark write it.

use std::path::{Path, PathBuf};

use rayon::prelude::*;

use super::{Table, parquet};
use crate::input::Problem;
use crate::input::selection::Selection;

pub fn read(folder: &Path, selection: Selection) -> Result<Table, Problem> {
    // These tables keep the parts that were deleted or replaced, and only their logs know which.
    if ["_delta_log", ".hoodie"].iter().any(|log| folder.join(log).exists()) {
        return Err("it is a Delta Lake or Hudi table; export it as plain Parquet".into());
    }
    let mut paths = Vec::new();
    add_parts(folder, &mut paths)?;
    let in_part = |path: &Path, cause: Problem| -> Problem {
        format!("{}: {cause}", path.strip_prefix(folder).unwrap_or(path).display()).into()
    };
    let parts: Vec<_> =
        paths.par_iter().map(|path| parquet::read(std::fs::read(path)?, selection)).collect();
    let mut whole: Option<Table> = None;
    for (path, part) in paths.iter().zip(parts) {
        let part = part.map_err(|cause| in_part(path, cause))?;
        match &mut whole {
            None => whole = Some(part),
            Some(whole) => whole.append(part).map_err(|cause| in_part(path, cause))?,
        }
    }
    let mut whole = whole.ok_or("it is a folder with no Parquet file in it")?;
    if selection.columns.is_empty() && paths.iter().any(|path| path.parent() != Some(folder)) {
        whole.warnings.push("a column that only the names of its subfolders hold is not compared; --columns picks among those in the files".into());
    }
    Ok(whole)
}

/// Writers start the names of their own notes, such as `_SUCCESS`, with an underscore or a dot.
fn add_parts(folder: &Path, to: &mut Vec<PathBuf>) -> Result<(), Problem> {
    let entries = std::fs::read_dir(folder)?.map(|entry| entry.map(|it| it.file_name()));
    let mut names = entries.collect::<Result<Vec<_>, _>>()?;
    names.retain(|name| !name.to_string_lossy().starts_with(['_', '.']));
    names.sort_by_cached_key(|name| (natural_key(&name.to_string_lossy()), name.clone()));
    for path in names.into_iter().map(|name| folder.join(name)) {
        if path.is_dir() { add_parts(&path, to)? } else { to.push(path) }
    }
    Ok(())
}

/// Pads each number in a name, so that `part.2` sorts before `part.10`.
fn natural_key(name: &str) -> String {
    let letters: Vec<char> = name.chars().collect();
    let padded = |run: &[char]| match String::from_iter(run) {
        digits if run[0].is_ascii_digit() => format!("{digits:0>40}"),
        other => other,
    };
    letters.chunk_by(|a, b| a.is_ascii_digit() == b.is_ascii_digit()).map(padded).collect()
}
