//! `simjoin radius`, `simjoin knn` and `simjoin dbscan`.

use std::path::Path;

use simjoin::{
    Angular, Chebyshev, Cosine, Euclidean, Hamming, Haversine, Manhattan, Measure, Predicate,
    Vectors,
};

use crate::arguments::{Dbscan, Metric, Nearest, Space, TextForm, VectorJoin};
use crate::failure::{Failure, Outcome};
use crate::input::source::Source;
use crate::input::vectors::Contents;
use crate::input::{Selection, bits, coordinates};
use crate::joining::{Request, Wanted};
use crate::operands::{Files, Operands};

/// Which pairs match.
#[derive(Clone, Default)]
struct Reach {
    radius: f64,
    min_similarity: Option<f64>,
    own_radii: Option<Vec<f64>>,
}

pub fn run(arguments: &VectorJoin, nearest: Option<&Nearest>) -> Outcome {
    let VectorJoin { output, delivery, run, min_similarity, .. } = arguments;
    let has_own_radii = arguments.radii.is_some() || arguments.radius_column.is_some();
    output.check(arguments.right.is_some(), nearest.is_some() || has_own_radii)?;
    let request = Request {
        wanted: if nearest.is_some_and(|it| it.calibrate_hybrid) {
            Wanted::Calibration
        } else {
            Wanted::Pairs(output)
        },
        delivery,
        run,
        k: nearest.map(|nearest| nearest.k),
        is_similarity: min_similarity.is_some(),
    };
    let files = Files {
        left: &arguments.left,
        right: arguments.right.as_deref(),
        selections: Selection::of_sides(&arguments.tables, arguments.radius_column.as_deref()),
        form: TextForm::default(),
    };
    let counted = output.count_at.iter().copied().reduce(f64::max).filter(|_| !has_own_radii);
    // The flags for tables describe LEFT and RIGHT, but all files of a command share an encoding.
    let of_radii = Selection { encoding: arguments.tables.encoding, ..Selection::default() };
    let reach = Reach {
        radius: arguments.radius.or(counted.map(|it| it.max(0.0))).unwrap_or(f64::INFINITY),
        min_similarity: *min_similarity,
        own_radii: arguments.radii.as_deref().map(|path| read_radii(path, of_radii)).transpose()?,
    };
    under(&arguments.space, files, reach, &request)
}

pub fn dbscan(arguments: &Dbscan) -> Outcome {
    let Dbscan { delivery, run, radius, .. } = arguments;
    let wanted = Wanted::Clusters(arguments.min_points);
    let selections = Selection::of_sides(&arguments.tables, None);
    let files = Files { left: &arguments.data, right: None, selections, form: TextForm::default() };
    let request = Request { wanted, delivery, run, k: None, is_similarity: false };
    under(&arguments.space, files, Reach { radius: *radius, ..Reach::default() }, &request)
}

fn under(space: &Space, files: Files, reach: Reach, request: &Request) -> Outcome {
    let usage = |message: &str| Err(Failure::Usage(message.into()));
    let metric = match (space.metric, reach.min_similarity) {
        (metric, None) => metric.unwrap_or(Metric::Euclidean),
        (None | Some(Metric::Cosine), Some(_)) => Metric::Cosine,
        _ => return usage("only --metric cosine has a --min-similarity"),
    };
    if !space.period.is_empty()
        && ![Metric::Euclidean, Metric::Manhattan, Metric::Chebyshev].contains(&metric)
    {
        return usage("only --metric euclidean, manhattan and chebyshev have a --period");
    }
    if space.sphere_radius.is_some() && metric != Metric::Haversine {
        return usage("only --metric haversine has a --sphere-radius");
    }
    let on_sphere = matches!(metric, Metric::Haversine | Metric::Angular);
    let reading = Reading {
        files,
        reach,
        request,
        metric,
        usual_dimensions: if on_sphere { 2 } else { space.period.len().max(1) },
    };
    macro_rules! reaching {
        ($measure:expr, $reach:expr) => {
            $reach.own_radii.map_or($measure.within($reach.radius), |it| $measure.within_each(it))
        };
    }
    // What no flag says of the space is as an index file has it.
    macro_rules! boxed {
        ($norm:ident) => {
            reading.join(|reach, saved: &[&Predicate<$norm>]| {
                let period = match &space.period[..] {
                    [] => common(saved.iter().map(|it| it.period()), "--period")?.flatten(),
                    given => Some(given),
                };
                Ok(period.into_iter().fold(reaching!($norm, reach), Predicate::<$norm>::periodic))
            })
        };
    }
    let other_order = || {
        Failure::Error(
            "the index holds longitude first, and the command line reads latitude first".into(),
        )
    };
    match (metric, reading.reach.min_similarity) {
        (_, Some(least)) => reading.join(|_, _| Ok(Cosine.at_least(least))),
        (Metric::Euclidean, _) => boxed!(Euclidean),
        (Metric::Manhattan, _) => boxed!(Manhattan),
        (Metric::Chebyshev, _) => boxed!(Chebyshev),
        (Metric::Cosine, _) => reading.join(|reach, _| Ok(reaching!(Cosine, reach))),
        (Metric::Haversine, _) => reading.join(|reach, saved: &[&Predicate<Haversine>]| {
            let (usual, measures) = (Haversine::lat_lon(), saved.iter().map(|it| it.measure()));
            if measures.clone().any(|it| it.sphere_radius(Haversine::EARTH_RADIUS_KM) != usual) {
                return Err(other_order());
            }
            let measure = match space.sphere_radius {
                None => common(measures, "--sphere-radius")?.unwrap_or(usual),
                Some(radius) => usual.sphere_radius(radius),
            };
            Ok(reaching!(measure, reach))
        }),
        (Metric::Angular, _) => reading.join(|reach, saved: &[&Predicate<Angular>]| {
            if saved.iter().any(|saved| saved.measure() != Angular::dec_ra()) {
                return Err(other_order());
            }
            Ok(reaching!(Angular::dec_ra(), reach))
        }),
        (Metric::Hamming, _) => {
            let Reading { files, reach, .. } = reading;
            if reach.own_radii.is_some() || files.selections[0].radius_column.is_some() {
                return usage("--metric hamming takes one --radius for all");
            }
            let operands = Operands::read(files, request.run, &mut |source, selection, _| {
                bits::read(source, selection)
            })?;
            request.join(&operands, Hamming.within(reach.radius as u32))
        }
    }
}

/// What all index files say, if there are any. `flag` would override them.
fn common<T: PartialEq>(mut saved: impl Iterator<Item = T>, flag: &str) -> Outcome<Option<T>> {
    let first = saved.next();
    match saved.all(|other| Some(other) == first) {
        true => Ok(first),
        false => Err(Failure::Error(format!("the two indexes differ in {flag}; say which to use"))),
    }
}

struct Reading<'r> {
    files: Files<'r>,
    reach: Reach,
    request: &'r Request<'r>,
    metric: Metric,
    usual_dimensions: usize,
}

impl Reading<'_> {
    fn join<M>(
        self,
        predicate: impl FnOnce(Reach, &[&Predicate<M>]) -> Outcome<Predicate<M>>,
    ) -> Outcome
    where
        M: Measure<Items<'static> = Vectors<'static>>,
    {
        let Self { files, mut reach, request, metric, usual_dimensions } = self;
        let mut names = None;
        let operands = Operands::read(files, request.run, &mut |mut source, selection, _| {
            let mut contents = Contents::read(&mut source, selection)?;
            coordinates::arrange(&mut contents, metric).map_err(|cause| source.failure(cause))?;
            if selection.columns.is_empty() {
                let other = names.replace(contents.column_names.clone()).unwrap_or_default();
                coordinates::check_order(&contents.column_names, &other)
                    .map_err(|cause| source.failure(cause))?;
            }
            reach.own_radii = contents.radii.take().or(reach.own_radii.take());
            Ok(contents.into_input(usual_dimensions))
        })?;
        // A file of radii has one for each row of LEFT, those that were skipped included.
        let left = operands.rows()[0];
        if let (Some(radii), Some(kept)) = (&mut reach.own_radii, &left.of_items)
            && radii.len() == left.len
        {
            *radii = kept.iter().map(|&row| radii[row as usize]).collect();
        }
        request.join(&operands, predicate(reach, &operands.saved_predicates().collect::<Vec<_>>())?)
    }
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
