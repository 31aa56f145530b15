//! Finds towns of one country whose names are nearly the same, by their sets of three-letter runs.
//! That also finds names whose words come in another order, which an edit distance would miss.
//!
//! cargo run --release --example similar_names

use std::error::Error;

use simjoin::{Engine, Jaccard, Sets};

const TOWNS: &str = include_str!("../data/towns.csv");

fn main() -> Result<(), Box<dyn Error>> {
    let towns: Vec<_> =
        csv::Reader::from_reader(TOWNS.as_bytes()).records().collect::<Result<_, _>>()?;
    // The spaces give the first and the last letters as many runs as those between words have.
    let padded: Vec<_> = towns
        .iter()
        .map(|town| format!(" {} ", town[0].to_lowercase().replace('-', " ")))
        .collect();

    let join = Engine::new().self_join(&Sets::qgrams(&padded, 3)?, Jaccard.at_least(0.75));
    let pairs = join.distances().pairs().wait()?;

    let mut alike: Vec<_> = (pairs.iter().zip(pairs.distances().unwrap_or_default()))
        .map(|((left, right), &similarity)| {
            (similarity, &towns[left as usize], &towns[right as usize])
        })
        .filter(|(_, left, right)| left[0] != right[0] && left[1] == right[1])
        .collect();
    alike.sort_by(|a, b| b.0.total_cmp(&a.0));
    println!("{} pairs of names among {} towns; the closest:", alike.len(), towns.len());
    for (similarity, left, right) in alike.iter().take(20) {
        println!("{similarity:.2}  {} and {} ({})", &left[0], &right[0], &left[1]);
    }
    Ok(())
}
