//! Finds the world's twin towns and its most crowded regions: `cargo run --release --example towns`.
//!
//! The towns are those of more than 15,000 people in GeoNames (geonames.org, CC BY 4.0).

use std::collections::HashSet;
use std::error::Error;

use simjoin::{Engine, Haversine, Vectors};

const TWIN_KM: f64 = 3.0;
const REGION_KM: f64 = 50.0;

struct Town {
    name: String,
    country: String,
    latitude_and_longitude: [f64; 2],
}

fn main() -> Result<(), Box<dyn Error>> {
    let towns = read_towns()?;
    let coordinates: Vec<f64> = towns.iter().flat_map(|town| town.latitude_and_longitude).collect();
    let points = Vectors::new(&coordinates, 2)?;
    let engine = Engine::new();
    let town = |id: u32| &towns[id as usize];

    let close = engine
        .self_join(&points, Haversine::lat_lon().within(TWIN_KM))
        .distances()
        .pairs()
        .wait()?;
    let mut twins: Vec<_> = close.iter().zip(close.distances().unwrap_or_default()).collect();
    twins.retain(|&((a, b), _)| town(a).country != town(b).country);
    twins.sort_by(|a, b| a.1.total_cmp(b.1));
    println!(
        "{} towns; {} pairs lie within {TWIN_KM} km, {} of them across a border. The closest:",
        towns.len(),
        close.len(),
        twins.len()
    );
    for &((a, b), km) in twins.iter().take(10) {
        let (a, b) = (town(a), town(b));
        println!("  {km:.2} km  {} ({}) and {} ({})", a.name, a.country, b.name, b.country);
    }

    let regions =
        engine.self_join(&points, Haversine::lat_lon().within(REGION_KM)).neighbors().wait()?;
    let mut centres: Vec<_> = regions.iter().collect();
    centres.sort_by_key(|(_, around)| std::cmp::Reverse(around.len()));
    let mut covered = HashSet::new();
    centres.retain(|(_, around)| {
        let is_new = around.iter().all(|id| !covered.contains(id));
        if is_new {
            covered.extend(around.iter().copied());
        }
        is_new
    });
    println!("\nThe most towns within {REGION_KM} km:");
    for &(centre, around) in centres.iter().take(10) {
        println!("  {:4}  around {} ({})", around.len(), town(centre).name, town(centre).country);
    }

    let stats = regions.stats();
    let (pairs, milliseconds) = (regions.ids().len() / 2, stats.seconds() * 1e3);
    println!(
        "\nThat join found {pairs} pairs in {milliseconds:.0} ms ({} on {}).",
        stats.algorithm(),
        stats.device()
    );
    println!("Towns from GeoNames (geonames.org), CC BY 4.0.");
    Ok(())
}

fn read_towns() -> Result<Vec<Town>, Box<dyn Error>> {
    let mut table = csv::Reader::from_reader(&include_bytes!("../data/towns.csv")[..]);
    let read = |row: csv::Result<csv::StringRecord>| {
        let row = row?;
        let latitude_and_longitude = [row[2].parse()?, row[3].parse()?];
        Ok(Town { name: row[0].to_owned(), country: row[1].to_owned(), latitude_and_longitude })
    };
    table.records().map(read).collect()
}
