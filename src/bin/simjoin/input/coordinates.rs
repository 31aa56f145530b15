//! What the names of columns say about the order and the unit of coordinates.

use super::vectors::{Contents, Numbers};
use simjoin::{AnyMeasure, Haversine, Measure};

#[derive(Clone, Copy, Debug, PartialEq)]
enum Axis {
    /// Or the declination.
    Latitude,
    /// Or the right ascension.
    Longitude,
}

struct Words {
    latitudes: &'static [&'static str],
    longitudes: &'static [&'static str],
}

/// An earlier entry overrules a later one, since the `dec` of `lon_dec` means decimal.
const AXIS_WORDS: [Words; 3] = [
    Words {
        latitudes: &["lat", "lats", "glat", "elat", "breite", "breitengrad"],
        longitudes: &["lon", "lons", "lng", "long", "glon", "elon", "länge", "längengrad"],
    },
    Words {
        latitudes: &["dec", "decl", "declination"],
        longitudes: &["ra", "ascension", "rightascension"],
    },
    Words { latitudes: &["de", "delta"], longitudes: &["alpha"] },
];

/// Catalogues glue these to the name of an axis, as in `RAJ2000` and `DEdeg`.
const SUFFIXES: [&str; 8] = ["deg", "rad", "icrs", "fk", "j", "b", "h", "win"];

#[derive(Clone, Copy, Debug, PartialEq)]
enum Unit {
    Degrees,
    Radians,
    Hours,
    Arcminutes,
    Arcseconds,
}

impl Unit {
    fn of(words: &[String]) -> Self {
        let unit = |word: &String| match word.as_str() {
            "rad" | "rads" | "radian" | "radians" => Some(Self::Radians),
            "h" | "hr" | "hrs" | "hour" | "hours" | "hourangle" => Some(Self::Hours),
            "arcmin" => Some(Self::Arcminutes),
            "arcsec" => Some(Self::Arcseconds),
            _ => None,
        };
        words.iter().find_map(unit).unwrap_or(Self::Degrees)
    }

    fn to_degrees(self, angle: f64) -> f64 {
        match self {
            Self::Degrees => angle,
            Self::Radians => {
                // Rounding may have put a pole, or a whole turn, just past its limit.
                let degrees = angle.to_degrees();
                let is_just_past =
                    |limit: &f64| (1.0..1.000_003).contains(&(degrees.abs() / limit));
                [90.0, 360.0]
                    .into_iter()
                    .find(is_just_past)
                    .map_or(degrees, |it| it.copysign(angle))
            }
            Self::Hours => angle * 15.0,
            Self::Arcminutes => angle / 60.0,
            Self::Arcseconds => angle / 3600.0,
        }
    }
}

/// A column's name, taken apart.
struct Name {
    axis: Option<Axis>,
    unit: Unit,
}

impl Name {
    fn of(name: &str) -> Self {
        let words = words_of(name);
        let spelled_out = name.to_lowercase();
        let axis = match (spelled_out.contains("latitud"), spelled_out.contains("longitud")) {
            (true, false) => Some(Axis::Latitude),
            (false, true) => Some(Axis::Longitude),
            _ => AXIS_WORDS.iter().find_map(|known| words.iter().find_map(|it| known.axis(it))),
        };
        Self { axis, unit: Unit::of(&words) }
    }
}

impl Words {
    fn axis(&self, word: &str) -> Option<Axis> {
        let latitude = self.latitudes.contains(&word).then_some(Axis::Latitude);
        latitude.or(self.longitudes.contains(&word).then_some(Axis::Longitude))
    }
}

/// The words of a name in lower case. They end at anything but a letter, at a hump of camel case, and
/// before a catalogue's suffix.
fn words_of(name: &str) -> Vec<String> {
    let letters: Vec<char> = name.chars().collect();
    let is_one_word = |before: &char, after: &char| {
        before.is_alphabetic()
            && after.is_alphabetic()
            && !(before.is_lowercase() && after.is_uppercase())
    };
    let is_axis = |word: &str| AXIS_WORDS.iter().any(|known| known.axis(word).is_some());
    let mut words = Vec::new();
    for run in letters.chunk_by(is_one_word).filter(|run| run[0].is_alphabetic()) {
        let word = run.iter().collect::<String>().to_lowercase();
        let mut stems = SUFFIXES.iter().filter_map(|suffix| word.strip_suffix(suffix));
        match stems.find(|stem| is_axis(stem)) {
            Some(stem) => words.extend([stem.into(), word[stem.len()..].into()]),
            None => words.push(word),
        }
    }
    words
}

/// Under a metric on a sphere, brings named columns into its order, latitude first, and into degrees.
pub fn arrange(contents: &mut Contents, metric: AnyMeasure) -> Result<(), String> {
    if metric.sphere().is_none() || contents.dimensions != Some(2) {
        return Ok(());
    }
    let (first, second) = match &contents.column_names.clone()[..] {
        [first, second] => (first.clone(), second.clone()),
        [both] => {
            contents.rows.warnings.extend(doubt_about_a_list(both));
            return Ok(());
        }
        _ => return Ok(()),
    };
    let names = [Name::of(&first), Name::of(&second)];
    let letters = [&first, &second].map(|name| words_of(name).into_iter().next());
    let letters = letters.each_ref().map(Option::as_deref);
    let is_swapped = match [names[0].axis, names[1].axis] {
        [Some(Axis::Longitude), Some(Axis::Latitude)] => true,
        [Some(Axis::Latitude), Some(Axis::Longitude) | None] | [None, Some(Axis::Longitude)] => {
            false
        }
        // These are the galactic longitude and latitude.
        [None, None] if letters == [Some("l"), Some("b")] => true,
        // On a map, x is the longitude. Other names say nothing.
        [None, None] if !(has_at_an_end(&first, "x") && has_at_an_end(&second, "y")) => false,
        _ => {
            contents.rows.warnings.push(format!(
                "`{first}` is read as the latitude and `{second}` as the longitude, which their names put in doubt; --columns gives the order, latitude first"
            ));
            false
        }
    };
    // Catalogues put the right ascension first, so their names decide. Places keep one order.
    if is_swapped && metric.name() == Haversine::NAME {
        return Err(format!(
            "the columns look swapped: haversine reads latitude, then longitude; say --columns {second},{first}"
        ));
    }
    let units = names.map(|name| name.unit);
    for (name, unit) in [first, second].iter().zip(units) {
        if unit != Unit::Degrees {
            contents.rows.warnings.push(format!(
                "`{name}` is converted from {} to degrees, as its name says; if it holds degrees, rename it",
                format!("{unit:?}").to_lowercase()
            ));
        }
    }
    if is_swapped || units != [Unit::Degrees; 2] {
        let mut angles = contents.numbers.to_floats();
        for place in angles.as_chunks_mut().0 {
            *place = [units[0].to_degrees(place[0]), units[1].to_degrees(place[1])];
            if is_swapped {
                place.reverse();
            }
        }
        contents.numbers = Numbers::F64(angles.into());
    }
    if is_swapped {
        contents.column_names.reverse();
    }
    Ok(())
}

/// Whether the name starts or ends with this word.
fn has_at_an_end(name: &str, word: &str) -> bool {
    let words = words_of(name);
    [words.first(), words.last()].into_iter().flatten().any(|it| it == word)
}

/// A list cannot be put in order by name, and GeoJSON's `coordinates` have the longitude first.
fn doubt_about_a_list(name: &str) -> Option<String> {
    let letters: String = words_of(name).concat();
    let is_doubtful =
        ["lon", "lng", "radec", "coordinates"].iter().any(|it| letters.starts_with(it))
            || Name::of(name).unit != Unit::Degrees;
    is_doubtful.then(|| {
        format!(
            "`{name}` is read as latitude, then longitude, in degrees, which its name puts in doubt; if that is wrong, split it into two named columns"
        )
    })
}

/// Columns meet by their places, which is surely a mistake if their names are the same in another
/// order, or if they name the axes of a sphere in opposite orders.
pub fn check_order(names: &[String], others: &[String]) -> Result<(), String> {
    let in_order =
        [names, others].map(|it| it.iter().map(|name| name.to_lowercase()).collect::<Vec<_>>());
    let mut sorted = in_order.clone();
    sorted.iter_mut().for_each(|names| names.sort());
    let axes = |names: &[String]| -> Option<Vec<Axis>> {
        names.iter().map(|name| Name::of(name).axis).collect()
    };
    if let (Some(&[first, second]), Some(other)) = (axes(names).as_deref(), axes(others))
        && first != second
        && other == [second, first]
    {
        return Err("one side has the latitude first, and the other the longitude; give each its order with --columns and --right-columns".into());
    }
    if in_order[0] != in_order[1] && sorted[0] == sorted[1] {
        return Err(
            "the two sides have the same columns in different orders; name them with --columns"
                .into(),
        );
    }
    Ok(())
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn names_give_their_axis() {
        let longitudes = "RAJ2000 _RAJ2000 RA_ICRS RAdeg ra_deg raMean ALPHA_J2000 GLON lng lon_dec pickup_longitude decimalLongitude start_lng Longitud";
        let latitudes = "DEJ2000 DE_ICRS DEdeg Dec(deg) decMean DELTA_J2000 glat lat_dec decimalLatitude dropoff_lat LAT1";
        for (names, axis) in [
            (longitudes, Some(Axis::Longitude)),
            (latitudes, Some(Axis::Latitude)),
            ("x rad radius plate along decimal rate", None),
        ] {
            names.split(' ').for_each(|name| assert_eq!(Name::of(name).axis, axis, "{name}"));
        }
    }

    #[test]
    fn names_give_their_unit() {
        for (names, unit) in [
            ("lat_rad RArad lon(radians) latRad", Unit::Radians),
            ("RAh ra_hours", Unit::Hours),
            ("lat RAdeg Breitengrad gradient_lat", Unit::Degrees),
        ] {
            for name in names.split(' ') {
                assert_eq!(Name::of(name).unit, unit, "{name}");
            }
        }
    }
}
