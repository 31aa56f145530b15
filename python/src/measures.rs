//! Converts between `simjoin.Predicate` and the library's run-time predicate.

use numpy::PyArray1;
use pyo3::prelude::*;
use pyo3::types::{PyDict, PyTuple};
use simjoin::{AnyMeasure, Predicate};

use crate::arrays::Held;
use crate::errors::OrRaise;
use crate::items::Items;

/// Python marks a search for the most similar, which has no threshold, by this one.
const ANY_SIMILARITY: f64 = f64::NEG_INFINITY;

pub fn from_python(predicate: &Bound<'_, PyAny>) -> PyResult<Predicate<AnyMeasure>> {
    let (options, radii) = (predicate.getattr("measure")?, predicate.getattr("radii")?);
    let mut measure: AnyMeasure =
        options.getattr("name")?.extract::<String>()?.parse().or_raise()?;
    if measure.sphere().is_some() {
        let latitude_first: bool = options.getattr("_latitude_first")?.extract()?;
        let radius = options.getattr("_sphere_radius")?.extract()?;
        measure = measure.with_sphere(usize::from(!latitude_first), radius);
    }
    let threshold: f64 = predicate.getattr("threshold")?.extract()?;
    let k: Option<usize> = predicate.getattr("k")?.extract()?;
    let period: Option<Vec<f64>> = predicate.getattr("period")?.extract()?;
    let plain = match (predicate.getattr("is_similarity")?.extract()?, k) {
        (true, Some(k)) if threshold == ANY_SIMILARITY => measure.most_similar(k),
        (true, _) => measure.at_least(threshold),
        (false, _) if radii.is_none() => measure.within(threshold),
        (false, _) => measure.within_each(Held::<f64>::new(&radii)?),
    };
    let boxed = period.into_iter().fold(plain, Predicate::<AnyMeasure>::periodic);
    Ok(k.into_iter().fold(boxed, Predicate::nearest))
}

/// The fields of a `simjoin.Predicate`, with the measure's name and sphere in place of the measure.
pub fn to_python<'py>(
    py: Python<'py>,
    predicate: &Predicate<AnyMeasure>,
) -> PyResult<Bound<'py, PyDict>> {
    let (fields, measure) = (PyDict::new(py), predicate.measure());
    // A threshold of 0 that the measure would refuse stands for none.
    let is_unbounded =
        predicate.is_similarity() && measure.at_least(predicate.threshold()).check().is_err();
    fields.set_item("name", measure.name())?;
    fields.set_item("sphere", measure.sphere())?;
    fields
        .set_item("threshold", if is_unbounded { ANY_SIMILARITY } else { predicate.threshold() })?;
    fields.set_item("is_similarity", predicate.is_similarity())?;
    fields.set_item("k", predicate.k())?;
    fields.set_item("period", predicate.period().map(|it| PyTuple::new(py, it)).transpose()?)?;
    fields.set_item("radii", predicate.radii().map(|it| PyArray1::from_slice(py, it)))?;
    Ok(fields)
}

type Extent = Vec<[f64; 2]>;

#[pyfunction]
pub fn extent(predicate: &Bound<'_, PyAny>, items: &Items) -> PyResult<Extent> {
    let (py, predicate) = (predicate.py(), from_python(predicate)?);
    crate::process::claim()?;
    py.detach(|| predicate.extent(&items.0)).or_raise()
}

/// The bound between the block `left` and each of `right`.
#[pyfunction]
pub fn best_between(
    predicate: &Bound<'_, PyAny>,
    left: Extent,
    right: Vec<Extent>,
) -> PyResult<Vec<Option<f64>>> {
    let predicate = from_python(predicate)?;
    right.iter().map(|right| predicate.best_between(&left, right).or_raise()).collect()
}
