//! Looks misspelt town names up in an index, which is built once and then loaded from a file:
//! `cargo run --release --example find_town -- Kopenhagen "San Fransisco"`.
//!
//! The towns are those of more than 15,000 people in GeoNames (geonames.org, CC BY 4.0).

use std::error::Error;
use std::path::Path;

use simjoin::{Engine, Levenshtein, Strings};

fn main() -> Result<(), Box<dyn Error>> {
    let (engine, path) = (Engine::new(), std::env::current_exe()?.with_extension("sjx"));
    if !path.exists() {
        build(&engine, &path)?;
    }
    let index = engine.load_index::<Levenshtein>(&path).wait()?;

    let typed: Vec<String> = std::env::args().skip(1).collect();
    let best = index.join(&Strings::new(&typed)?).neighbors().wait()?;
    for (typed, (_, ids)) in typed.iter().zip(best.iter()) {
        let names: Vec<&str> = ids.iter().filter_map(|&id| index.items().get(id)).collect();
        println!(
            "{typed}: {}",
            if names.is_empty() { "nothing like it".into() } else { names.join(", ") }
        );
    }
    Ok(())
}

fn build(engine: &Engine, path: &Path) -> Result<(), Box<dyn Error>> {
    let mut table = csv::Reader::from_reader(&include_bytes!("../data/towns.csv")[..]);
    let mut names =
        table.records().map(|row| Ok(row?[0].to_owned())).collect::<csv::Result<Vec<_>>>()?;
    names.sort();
    names.dedup();
    engine.index(&Strings::new(&names)?, Levenshtein.within(3).nearest(3)).wait()?.save(path)?;
    println!("Saved {} names in {}.", names.len(), path.display());
    Ok(())
}
