//! Measures the two-point correlation function of a clustered catalogue in a periodic box, and
//! sets it beside the theory: `cargo run --release --example correlation`.

use std::f64::consts::{PI, TAU};

use simjoin::{Engine, Euclidean, Vectors};

const BOX: f64 = 500.0;
const HALOS: usize = 20_000;
const GALAXIES: usize = 200_000;
/// Galaxies scatter around their halo by a normal distribution of this width.
const SPREAD: f64 = 2.0;

fn main() -> simjoin::Result<()> {
    let mut random = fastrand::Rng::with_seed(1);
    let halos: Vec<[f64; 3]> = (0..HALOS).map(|_| [(); 3].map(|()| BOX * random.f64())).collect();
    let galaxy = |_| {
        let halo = halos[random.usize(..HALOS)];
        halo.map(|centre| {
            centre + SPREAD * (-2.0 * (1.0 - random.f64()).ln()).sqrt() * (TAU * random.f64()).cos()
        })
    };
    // Some fall outside the box, and the join wraps them.
    let galaxies = Vectors::shared((0..GALAXIES).flat_map(galaxy).collect::<Vec<_>>(), 3)?;

    let edges: Vec<f64> = (0..=12).map(f64::from).collect();
    let join = Engine::new().self_join(&galaxies, Euclidean.within(12.0).periodic([BOX; 3]));
    let totals = join.count_at(&edges).wait()?;

    println!("     r      pairs  measured    theory");
    for (radii, totals) in edges.windows(2).zip(totals.as_slice().windows(2)) {
        let (pairs, middle) = (totals[1] - totals[0], radii[0].midpoint(radii[1]));
        let shell = 4.0 / 3.0 * PI * (radii[1].powi(3) - radii[0].powi(3));
        let if_unclustered = (GALAXIES * (GALAXIES - 1) / 2) as f64 * shell / BOX.powi(3);
        let peak = BOX.powi(3) / HALOS as f64 / (4.0 * PI * SPREAD * SPREAD).powf(1.5);
        let theory = peak * (-(middle / (2.0 * SPREAD)).powi(2)).exp();
        println!(
            "{middle:6.1} {pairs:10} {:9.3} {theory:9.3}",
            pairs as f64 / if_unclustered - 1.0
        );
    }
    Ok(())
}
