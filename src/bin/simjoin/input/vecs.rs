//! .fvecs and .bvecs: each row is its dimension as a little-endian i32, and then its values.

use super::Problem;

/// The values, and the dimension unless there is no row.
pub fn read<T, const SIZE: usize>(
    bytes: &[u8],
    decode: fn([u8; SIZE]) -> T,
) -> Result<(Vec<T>, Option<usize>), Problem> {
    let dimension_of = |row: &[u8]| row.first_chunk().map(|&word| i32::from_le_bytes(word));
    let dimensions = match dimension_of(bytes) {
        None if bytes.is_empty() => return Ok((Vec::new(), None)),
        None => return Err("the file is truncated: it ends inside the first dimension".into()),
        Some(first @ ..=0) => return Err(format!("row 0 has the dimension {first}").into()),
        Some(first) => first,
    };
    let row_bytes = (dimensions as usize).saturating_mul(SIZE).saturating_add(4);
    for (row, bytes) in bytes.chunks(row_bytes).enumerate() {
        if let Some(other) = dimension_of(bytes).filter(|&other| other != dimensions) {
            return Err(format!(
                "row {row} has the dimension {other}, and the first has {dimensions}"
            )
            .into());
        }
        if bytes.len() < row_bytes {
            return Err(format!("the file is truncated: row {row} lacks some of the {dimensions} values that it promises").into());
        }
    }
    let mut values = Vec::new();
    values.try_reserve_exact(bytes.len() / row_bytes * dimensions as usize)?;
    for row in bytes.chunks(row_bytes) {
        values.extend(row[4..].as_chunks().0.iter().map(|&value| decode(value)));
    }
    Ok((values, Some(dimensions as usize)))
}
