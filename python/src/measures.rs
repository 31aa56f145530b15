//! From a predicate that Python describes at run time to one of the library's types.

use pyo3::exceptions::PyTypeError;
use pyo3::prelude::*;
use simjoin::{
    Angular, Chebyshev, Cosine, Dice, Euclidean, Hamming, Haversine, Jaccard, Levenshtein,
    Manhattan, Measure, Overlap, Predicate, SetCosine,
};

use crate::arrays::Held;
use crate::items::{Data, Items};

/// The fields of `simjoin.Predicate`, which allows only what its measure has.
pub struct Description {
    pub measure: String,
    latitude_first: bool,
    sphere_radius: f64,
    threshold: f64,
    is_similarity: bool,
    k: Option<usize>,
    period: Option<Vec<f64>>,
    radii: Option<Held<f64>>,
}

impl Description {
    pub fn of(predicate: &Bound<'_, PyAny>) -> PyResult<Self> {
        let (measure, radii) = (predicate.getattr("measure")?, predicate.getattr("radii")?);
        Ok(Self {
            measure: measure.getattr("name")?.extract()?,
            latitude_first: measure.getattr("_latitude_first")?.extract()?,
            sphere_radius: measure.getattr("_sphere_radius")?.extract()?,
            threshold: predicate.getattr("threshold")?.extract()?,
            is_similarity: predicate.getattr("is_similarity")?.extract()?,
            k: predicate.getattr("k")?.extract()?,
            period: predicate.getattr("period")?.extract()?,
            radii: (!radii.is_none()).then(|| Held::new(&radii)).transpose()?,
        })
    }

    pub fn predicate<M: Exposed>(&self) -> Predicate<M> {
        let predicate = M::threshold(self);
        if let Some(k) = self.k { predicate.nearest(k) } else { predicate }
    }

    /// An infinite threshold becomes the greatest, which is how the library says "however far".
    fn whole(&self) -> u32 {
        self.threshold as u32
    }
}

pub trait Exposed: Measure {
    fn threshold(description: &Description) -> Predicate<Self>;
    fn unwrap(items: &Items) -> PyResult<&Self::Items<'static>>;
    fn wrap(items: Self::Items<'static>) -> Items;
}

macro_rules! expose {
    ($($measure:ident on $kind:ident: |$it:ident| $threshold:expr;)*) => {$(
        impl Exposed for $measure {
            fn threshold($it: &Description) -> Predicate<Self> {
                $threshold
            }

            fn unwrap(items: &Items) -> PyResult<&Self::Items<'static>> {
                let Data::$kind(items) = &items.0 else {
                    let message = concat!(stringify!($measure), " compares ", stringify!($kind));
                    return Err(PyTypeError::new_err(message));
                };
                Ok(items)
            }

            fn wrap(items: Self::Items<'static>) -> Items {
                Items(Data::$kind(items))
            }
        }
    )*};
}

macro_rules! within {
    ($measure:expr, $it:ident) => {
        match &$it.radii {
            Some(radii) => $measure.within_each(radii),
            None => $measure.within($it.threshold),
        }
    };
}

macro_rules! in_box {
    ($measure:expr, $it:ident) => {
        match &$it.period {
            Some(lengths) => within!($measure, $it).periodic(lengths),
            None => within!($measure, $it),
        }
    };
}

expose! {
    Euclidean on Vectors: |it| in_box!(Euclidean, it);
    Manhattan on Vectors: |it| in_box!(Manhattan, it);
    Chebyshev on Vectors: |it| in_box!(Chebyshev, it);
    Cosine on Vectors: |it| {
        if it.is_similarity { Cosine.at_least(it.threshold) } else { within!(Cosine, it) }
    };
    Haversine on Vectors: |it| {
        let order = if it.latitude_first { Haversine::lat_lon() } else { Haversine::lon_lat() };
        within!(order.sphere_radius(it.sphere_radius), it)
    };
    Angular on Vectors: |it| {
        let order = if it.latitude_first { Angular::dec_ra() } else { Angular::ra_dec() };
        within!(order, it)
    };
    Levenshtein on Strings: |it| match it.k {
        _ if !it.is_similarity => Levenshtein.within(it.whole()),
        Some(k) if it.threshold == f64::NEG_INFINITY => Levenshtein.most_similar(k),
        _ => Levenshtein.at_least(it.threshold),
    };
    Hamming on Bits: |it| Hamming.within(it.whole());
    Jaccard on Sets: |it| Jaccard.at_least(it.threshold);
    Dice on Sets: |it| Dice.at_least(it.threshold);
    SetCosine on Sets: |it| SetCosine.at_least(it.threshold);
    Overlap on Sets: |it| Overlap.at_least(it.whole());
}

/// Calls a function that is generic over the measure with the one of that name.
macro_rules! for_measure {
    ($name:expr, $function:ident $arguments:tt) => {
        match $name {
            "euclidean" => $function::<simjoin::Euclidean> $arguments,
            "manhattan" => $function::<simjoin::Manhattan> $arguments,
            "chebyshev" => $function::<simjoin::Chebyshev> $arguments,
            "cosine" => $function::<simjoin::Cosine> $arguments,
            "haversine" => $function::<simjoin::Haversine> $arguments,
            "angular" => $function::<simjoin::Angular> $arguments,
            "levenshtein" => $function::<simjoin::Levenshtein> $arguments,
            "hamming" => $function::<simjoin::Hamming> $arguments,
            "jaccard" => $function::<simjoin::Jaccard> $arguments,
            "dice" => $function::<simjoin::Dice> $arguments,
            "set-cosine" => $function::<simjoin::SetCosine> $arguments,
            "overlap" => $function::<simjoin::Overlap> $arguments,
            other => {
                let message = format!("no measure is called {other}");
                Err(pyo3::exceptions::PyValueError::new_err(message))
            }
        }
    };
}

pub(crate) use for_measure;
