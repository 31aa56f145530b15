//! Clusters the world's towns with DBSCAN, and draws them on a map:
//! `cargo run --release --example conurbations [map.png]`.
//!
//! The towns are those of more than 15,000 people in GeoNames (geonames.org, CC BY 4.0).

use std::error::Error;
use std::fs::File;

use simjoin::{Clusters, Engine, Haversine, Vectors};

const RADIUS_KM: f64 = 40.0;
const LEAST_TOWNS: usize = 10;
const PIXELS_A_DEGREE: usize = 5;
const WIDTH: usize = 360 * PIXELS_A_DEGREE;
const HEIGHT: usize = 180 * PIXELS_A_DEGREE;
const GREY: [u8; 3] = [205; 3];
const COLOURS: [[u8; 3]; 7] = [
    [0, 114, 178],
    [213, 94, 0],
    [0, 158, 115],
    [204, 60, 140],
    [230, 159, 0],
    [86, 180, 233],
    [90, 40, 150],
];

fn main() -> Result<(), Box<dyn Error>> {
    let mut table = csv::Reader::from_reader(&include_bytes!("../data/towns.csv")[..]);
    let towns: Vec<(String, String, f64, f64)> = table.deserialize().collect::<Result<_, _>>()?;
    let places: Vec<[f64; 2]> = towns.iter().map(|town| [town.2, town.3]).collect();

    let points = Vectors::new(places.as_flattened(), 2)?;
    let join = Engine::new().self_join(&points, Haversine::lat_lon().within(RADIUS_KM));
    let clusters = join.dbscan(LEAST_TOWNS).wait()?;

    let mut members = vec![Vec::new(); clusters.count()];
    for (town, &label) in
        towns.iter().zip(clusters.labels()).filter(|(_, label)| **label != Clusters::NOISE)
    {
        members[label as usize].push(town);
    }
    members.sort_by_key(|towns| std::cmp::Reverse(towns.len()));
    println!("{} conurbations. The largest:", clusters.count());
    for towns in members.iter().take(8) {
        let (name, country, ..) = towns[towns.len() / 2];
        println!("  {:5} towns, among them {name} ({country})", towns.len());
    }

    let path = std::env::args().nth(1).unwrap_or("conurbations.png".into());
    draw(&places, clusters.labels(), File::create(&path)?)?;
    println!("Drew {path}. Towns from GeoNames (geonames.org), CC BY 4.0.");
    Ok(())
}

fn draw(places: &[[f64; 2]], labels: &[i64], file: File) -> Result<(), png::EncodingError> {
    let (mut pixels, mut dots) =
        (vec![[255; 3]; WIDTH * HEIGHT], Vec::from_iter(places.iter().zip(labels)));
    // Noise goes underneath.
    dots.sort_by_key(|&(_, label)| label);
    for ([latitude, longitude], &label) in dots {
        let colour = usize::try_from(label).map_or(GREY, |number| COLOURS[number % COLOURS.len()]);
        let [x, y] = [longitude + 180.0, 90.0 - latitude]
            .map(|degrees| (degrees * PIXELS_A_DEGREE as f64) as usize);
        for row in [y, y + 1] {
            pixels[row.min(HEIGHT - 1) * WIDTH + x.min(WIDTH - 2)..][..2].fill(colour);
        }
    }
    let mut encoder = png::Encoder::new(file, WIDTH as u32, HEIGHT as u32);
    encoder.set_color(png::ColorType::Rgb);
    encoder.write_header()?.write_image_data(pixels.as_flattened())
}
