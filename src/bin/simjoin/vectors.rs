//! `simjoin radius`, `simjoin knn` and `simjoin dbscan`.

use std::path::Path;

use simjoin::{AnyMeasure, Cosine, Euclidean, ItemKind, Measure, Predicate};

use crate::arguments::measures::{checked, require};
use crate::arguments::{Dbscan, Nearest, Space, TextForm, VectorJoin};
use crate::failure::{Failure, Outcome};
use crate::input::source::Source;
use crate::input::vectors::Contents;
use crate::input::{Selection, bits, coordinates};
use crate::joining::{Request, Wanted};
use crate::operands::{Files, Operands};

/// Which pairs match.
#[derive(Default)]
struct Reach {
    radius: Option<f64>,
    min_similarity: Option<f64>,
    own_radii: Option<Vec<f64>>,
}

pub fn run(arguments: &VectorJoin, nearest: Option<&Nearest>) -> Outcome {
    let VectorJoin { output, delivery, run, space, min_similarity, .. } = arguments;
    let has_own_radii = arguments.radii.is_some() || arguments.radius_column.is_some();
    output.check(arguments.right.is_some(), nearest.is_some() || has_own_radii)?;
    let usual = if min_similarity.is_some() { Cosine::NAME } else { Euclidean::NAME };
    let metric = space.metric.map_or_else(|| usual.parse(), Ok)?;
    if has_own_radii {
        require(metric, "radius for each query", |it| it.within_each([0.0]))?;
    }
    let is_similarity = min_similarity.is_some() || metric.within(0.0).check().is_err();
    let request = Request {
        wanted: if nearest.is_some_and(|it| it.calibrate_hybrid) {
            Wanted::Calibration
        } else {
            Wanted::Pairs(output)
        },
        delivery,
        run,
        k: nearest.map(|nearest| nearest.k),
        is_similarity,
    };
    let files = Files {
        left: &arguments.left,
        right: arguments.right.as_deref(),
        selections: Selection::of_sides(&arguments.tables, arguments.radius_column.as_deref()),
        form: TextForm::default(),
        measure: metric,
    };
    // Without a threshold, the loosest of those to count at serves.
    let counted = output.count_at.iter().copied().filter(|_| !has_own_radii);
    let (farthest, least) = match is_similarity {
        true => (None, counted.reduce(f64::min)),
        false => (counted.reduce(f64::max).map(|it| it.max(0.0)), None),
    };
    // The flags for tables describe LEFT and RIGHT, but all files of a command share an encoding.
    let of_radii = Selection { encoding: arguments.tables.encoding, ..Selection::default() };
    let reach = Reach {
        radius: arguments.radius.or(farthest),
        min_similarity: min_similarity.or(least),
        own_radii: arguments.radii.as_deref().map(|path| read_radii(path, of_radii)).transpose()?,
    };
    under(space, files, reach, &request)
}

pub fn dbscan(arguments: &Dbscan) -> Outcome {
    let Dbscan { delivery, run, radius, space, .. } = arguments;
    let files = Files {
        left: &arguments.data,
        right: None,
        selections: Selection::of_sides(&arguments.tables, None),
        form: TextForm::default(),
        measure: space.metric.map_or_else(|| Euclidean::NAME.parse(), Ok)?,
    };
    let wanted = Wanted::Clusters(arguments.min_points);
    let request = Request { wanted, delivery, run, k: None, is_similarity: false };
    under(space, files, Reach { radius: Some(*radius), ..Reach::default() }, &request)
}

fn under(space: &Space, files: Files, mut reach: Reach, request: &Request) -> Outcome {
    let metric = files.measure;
    if reach.radius.is_some() {
        require(metric, "--radius", |it| it.within(0.0))?;
    }
    if let Some(least) = reach.min_similarity {
        require(metric, "--min-similarity", |it| it.at_least(1.0))?;
        checked(metric.at_least(least))?;
    }
    if !space.period.is_empty() {
        require(metric, "--period", |it| it.within(0.0).periodic([1.0]))?;
    }
    if space.sphere_radius.is_some() {
        require(metric, "--sphere-radius", |it| it.with_sphere(0, 1.0).within(0.0))?;
    }
    let operands = if metric.item_kind() == ItemKind::Bits {
        Operands::read(files, request.run, &mut |source, selection, _| {
            bits::read(source, selection)
        })?
    } else {
        read_vectors(space, files, &mut reach.own_radii, request)?
    };

    // What no flag says of the space is as an index file has it.
    let saved: Vec<_> = operands.saved_predicates().collect();
    let metric = on_its_sphere(metric, space, &saved)?;
    let period = match &space.period[..] {
        [] => common(saved.iter().map(|it| it.period()), "--period")?.flatten(),
        given => Some(given),
    };
    let predicate = match (reach.min_similarity, reach.own_radii, request.k) {
        (Some(least), ..) => metric.at_least(least),
        (None, Some(radii), _) => metric.within_each(radii),
        (None, None, Some(k)) if request.is_similarity => metric.most_similar(k),
        (None, None, _) => metric.within(reach.radius.unwrap_or(f64::INFINITY)),
    };
    request.join(&operands, period.into_iter().fold(predicate, Predicate::<AnyMeasure>::periodic))
}

/// Gives a metric on a sphere the radius that the flag says, or else the index files.
fn on_its_sphere(
    metric: AnyMeasure,
    space: &Space,
    saved: &[&Predicate<AnyMeasure>],
) -> Outcome<AnyMeasure> {
    let Some((latitude_column, usual)) = metric.sphere() else { return Ok(metric) };
    let spheres = saved.iter().filter_map(|it| it.measure().sphere());
    if spheres.clone().any(|(column, _)| column != latitude_column) {
        let problem = "the index holds longitude first, and the command line reads latitude first";
        return Err(Failure::Error(problem.into()));
    }
    let radius = match space.sphere_radius {
        None => common(spheres.map(|(_, radius)| radius), "--sphere-radius")?.unwrap_or(usual),
        Some(radius) => radius,
    };
    Ok(metric.with_sphere(latitude_column, radius))
}

/// What all index files say, if there are any. `flag` would override them.
fn common<T: PartialEq>(mut saved: impl Iterator<Item = T>, flag: &str) -> Outcome<Option<T>> {
    let first = saved.next();
    match saved.all(|other| Some(other) == first) {
        true => Ok(first),
        false => Err(Failure::Error(format!("the two indexes differ in {flag}; say which to use"))),
    }
}

/// Reads both sides. A column of radii goes to `own_radii`.
fn read_vectors(
    space: &Space,
    files: Files,
    own_radii: &mut Option<Vec<f64>>,
    request: &Request,
) -> Outcome<Operands> {
    let (metric, mut names) = (files.measure, None);
    let usual_dimensions = if metric.sphere().is_some() { 2 } else { space.period.len().max(1) };
    let operands = Operands::read(files, request.run, &mut |mut source, selection, _| {
        let mut contents = Contents::read(&mut source, selection)?;
        coordinates::arrange(&mut contents, metric).map_err(|cause| source.failure(cause))?;
        if selection.columns.is_empty() {
            let other = names.replace(contents.column_names.clone()).unwrap_or_default();
            coordinates::check_order(&contents.column_names, &other)
                .map_err(|cause| source.failure(cause))?;
        }
        *own_radii = contents.radii.take().or(own_radii.take());
        Ok(contents.into_input(usual_dimensions))
    })?;
    // A file of radii has one for each row of LEFT, those that were skipped included.
    let left = operands.rows()[0];
    if let (Some(radii), Some(kept)) = (own_radii, &left.of_items)
        && radii.len() == left.len
    {
        *radii = kept.iter().map(|&row| radii[row as usize]).collect();
    }
    Ok(operands)
}

fn read_radii(path: &Path, selection: Selection) -> Outcome<Vec<f64>> {
    let mut source = Source::open(path)?;
    let contents = Contents::read(&mut source, selection)?;
    if let Some(columns @ 2..) = contents.dimensions {
        return Err(source.failure(format!("radii come in one column, not {columns}")));
    }
    contents.rows.print_warnings();
    let radii = contents.numbers.to_floats();
    match radii.iter().position(|radius| radius.is_nan() || *radius < 0.0) {
        Some(row) => Err(contents
            .rows
            .failure(row as u32, format!("holds {}, and a radius must be 0 or more", radii[row]))),
        None => Ok(radii),
    }
}
