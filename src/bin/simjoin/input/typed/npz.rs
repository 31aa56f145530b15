//! NumPy's .npz, as a table with a column for each array. A matrix is a column of lists.

use std::sync::Arc;

use arrow_array::{ArrayRef, Float16Array, PrimitiveArray, StringArray, types};
use npyz::{DType, NpyFile, TypeChar};

use super::Table;
use super::column::{Chunk, Spans};
use crate::input::packing::Archive;
use crate::input::selection::{Selection, listing};
use crate::input::vectors::Numbers;
use crate::input::{Problem, npy};

pub fn read(bytes: &[u8], mut selection: Selection) -> Result<Table, Problem> {
    let mut archive = Archive::open(bytes)?;
    let files = archive.names.clone();
    let names: Vec<String> =
        files.iter().map(|file| file.strip_suffix(".npy").unwrap_or(file).into()).collect();
    if ["format", "shape", "data"].iter().all(|part| names.iter().any(|name| name == part)) {
        return Err("it holds one of SciPy's sparse matrices; save a dense array".into());
    }
    // As with .npy, the other side's names of columns do not apply to a lone array.
    if names.len() == 1 && !selection.is_own {
        selection = Selection { columns: &[], id_column: None, ..selection };
    }
    // Arrays that are saved together, such as points and labels, are seldom the axes of one space.
    if selection.columns.is_empty() && names.len() > 1 + selection.names().count() {
        let names = listing(&names);
        return Err(format!("it holds several arrays; pick among {names} with --columns").into());
    }
    Table::select(&names, &[], selection, |places| {
        let chunks = |&at: &usize| match chunk_of(&archive.read(&files[at])?) {
            Ok(chunk) => Ok(vec![chunk]),
            Err(cause) => Err(format!("the array `{}`: {cause}", names[at]).into()),
        };
        places.iter().map(chunks).collect()
    })
}

fn chunk_of(file: &[u8]) -> Result<Chunk, Problem> {
    let contents = match npy::read(file, Some(file.len() as u64), None) {
        Ok(contents) => contents,
        Err(cause) => return texts(file).ok_or(cause),
    };
    let width = contents.dimensions.unwrap_or(1);
    let rows = contents.numbers.len().checked_div(width).ok_or("its rows have no dimension")?;
    let spans = if width == 1 { Spans::Single } else { Spans::Fixed(width) };
    fn array<T: types::ArrowPrimitiveType>(values: Vec<T::Native>) -> ArrayRef {
        Arc::new(PrimitiveArray::<T>::new(values.into(), None))
    }
    let values: ArrayRef = match contents.numbers {
        Numbers::F16(bits) => {
            Arc::new(Float16Array::from_iter_values(bits.iter().copied().map(half::f16::from_bits)))
        }
        Numbers::F32(values) => array::<types::Float32Type>(values.into()),
        Numbers::F64(values) => array::<types::Float64Type>(values.into()),
        Numbers::I8(values) => array::<types::Int8Type>(values.into()),
        Numbers::U8(values) => array::<types::UInt8Type>(values.into()),
        Numbers::I32(values) => array::<types::Int32Type>(values.into()),
        Numbers::U32(values) => array::<types::UInt32Type>(values.into()),
        Numbers::I64(values) => array::<types::Int64Type>(values.into()),
        Numbers::U64(values) => array::<types::UInt64Type>(values.into()),
    };
    Ok(Chunk::new(&values, spans, rows))
}

/// `None` unless the file is an array of strings with one axis.
fn texts(file: &[u8]) -> Option<Chunk> {
    let array = NpyFile::new(file).ok()?;
    let DType::Plain(kind) = array.dtype() else { return None };
    let is_text = matches!(kind.type_char(), TypeChar::UnicodeStr | TypeChar::ByteStr);
    // The sizes are checked first, since the decoder allocates what the header promises.
    let &[rows] = array.shape() else { return None };
    if !is_text || rows.max(1).checked_mul(kind.size_field().max(1))? > file.len() as u64 {
        return None;
    }
    let texts: ArrayRef = Arc::new(StringArray::from(array.into_vec::<String>().ok()?));
    Some(Chunk::new(&texts, Spans::Single, rows as usize))
}
