//! The measures, a file each, and their registry. `common/` has what several of them share.

pub mod any;
pub mod common;
mod extent;
mod stored;

pub mod angular;
pub mod chebyshev;
pub mod cosine;
pub mod dice;
pub mod euclidean;
pub mod hamming;
pub mod haversine;
pub mod indel;
pub mod jaccard;
pub mod levenshtein;
pub mod manhattan;
pub mod overlap;
pub mod set_cosine;
pub mod tanimoto;

/// Every measure. Names, index files, the command line and Python all find a measure here.
pub static REGISTRY: &[&common::definition::Definition] = &[
    &euclidean::DEFINITION,
    &manhattan::DEFINITION,
    &chebyshev::DEFINITION,
    &cosine::DEFINITION,
    &haversine::DEFINITION,
    &angular::DEFINITION,
    &levenshtein::DEFINITION,
    &indel::DEFINITION,
    &hamming::DEFINITION,
    &tanimoto::DEFINITION,
    &jaccard::DEFINITION,
    &set_cosine::DEFINITION,
    &dice::DEFINITION,
    &overlap::DEFINITION,
];
