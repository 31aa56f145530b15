//! The kinds of items, and the packed form in which both engines read them.

pub mod bit_order;
pub mod bits;
pub mod copies;
pub mod items;
pub mod keys;
pub mod packer;
pub mod records;
pub mod rows;
pub mod sets;
pub mod sizes;
pub mod sparse;
pub mod strings;
pub mod text_form;
pub mod vectors;
