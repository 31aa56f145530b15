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
pub mod inner_product;
pub mod jaccard;
pub mod jaro_winkler;
pub mod levenshtein;
pub mod manhattan;
pub mod osa;
pub mod overlap;
pub mod set_cosine;
pub mod sparse_cosine;
pub mod tanimoto;

/// Every measure. Names, index files, the command line and Python all find a measure here.
pub static REGISTRY: &[&common::definition::Definition] = &[
    &euclidean::DEFINITION,
    &manhattan::DEFINITION,
    &chebyshev::DEFINITION,
    &cosine::DEFINITION,
    &inner_product::DEFINITION,
    &haversine::DEFINITION,
    &angular::DEFINITION,
    &levenshtein::DEFINITION,
    &indel::DEFINITION,
    &osa::DEFINITION,
    &jaro_winkler::DEFINITION,
    &hamming::DEFINITION,
    &tanimoto::DEFINITION,
    &jaccard::DEFINITION,
    &set_cosine::DEFINITION,
    &dice::DEFINITION,
    &overlap::DEFINITION,
    &sparse_cosine::DEFINITION,
];
