//! NumPy's .npy: one or two axes of any float or integer type, in either order and byte order.

use std::io::{BufRead, Read};

use npyz::{DType, Endianness, NpyHeader, Order, TypeChar};
use rayon::prelude::*;

use super::Problem;
use super::vectors::{Contents, Numbers, Values};

const CHUNK_BYTES: usize = 1 << 20;
const TOO_MANY: &str = "the header promises more values than a file can hold";

struct Array<R> {
    reader: R,
    mapped: Option<&'static [u8]>,
    rows: usize,
    columns: usize,
    swapped: bool,
    column_major: bool,
}

/// `size` is that of the whole file, if it is known. Values that need no change stay in `mapped`.
pub fn read(
    mut reader: impl BufRead,
    size: Option<u64>,
    mapped: Option<&'static [u8]>,
) -> Result<Contents, Problem> {
    if reader.fill_buf()?.is_empty() {
        return Err("the file is truncated: it is empty".into());
    }
    if shape_overflows(reader.fill_buf()?) {
        return Err(TOO_MANY.into());
    }
    let header = NpyHeader::from_reader(&mut reader).map_err(|cause| match cause.kind() {
        std::io::ErrorKind::UnexpectedEof => {
            "the file is truncated: it ends inside the .npy header".to_owned()
        }
        _ => format!("not a valid .npy file: {cause}"),
    })?;
    let (rows, columns) = match *header.shape() {
        [rows] => (rows, 1),
        [rows, columns] => (rows, columns),
        ref shape => {
            return Err(
                format!("expected one vector a row, but the array's shape is {shape:?}").into()
            );
        }
    };
    let dtype = header.dtype();
    let unsupported = || {
        format!(
            "cannot read the type {}; save the array as float64, float32 or an integer type",
            dtype.descr()
        )
    };
    let DType::Plain(number) = &dtype else { return Err(unsupported().into()) };
    let promised = rows.saturating_mul(columns).saturating_mul(number.size_field());
    if size.is_some_and(|size| size < promised) {
        return Err(format!("the file is truncated: it is smaller than the {rows} × {columns} values that its header promises").into());
    }
    // The header's length follows its version, in two bytes or in four.
    let data = mapped.and_then(|file| match *file.get(6..12)? {
        [1, _, low, high, ..] => file.get(10 + usize::from(u16::from_le_bytes([low, high]))..),
        [_, _, a, b, c, d] => file.get(12 + u32::from_le_bytes([a, b, c, d]) as usize..),
        _ => None,
    });
    let array = Array {
        mapped: data.and_then(|data| data.get(..promised.try_into().ok()?)),
        reader,
        rows: rows.try_into()?,
        columns: columns.try_into()?,
        swapped: number.endianness() != Endianness::of_machine(),
        column_major: header.order() == Order::Fortran,
    };
    let numbers = match (number.type_char(), number.size_field()) {
        (TypeChar::Float, 2) => Numbers::F16(array.values(u16::from_ne_bytes)?),
        (TypeChar::Float, 4) => Numbers::F32(array.values(f32::from_ne_bytes)?),
        (TypeChar::Float, 8) => Numbers::F64(array.values(f64::from_ne_bytes)?),
        (TypeChar::Int, 1) => Numbers::I8(array.values(i8::from_ne_bytes)?),
        (TypeChar::Int, 2) => Numbers::F32(array.values(|bytes| i16::from_ne_bytes(bytes).into())?),
        (TypeChar::Int, 4) => Numbers::I32(array.values(i32::from_ne_bytes)?),
        (TypeChar::Int, 8) => Numbers::I64(array.values(i64::from_ne_bytes)?),
        (TypeChar::Uint | TypeChar::Bool, 1) => Numbers::U8(array.values(u8::from_ne_bytes)?),
        (TypeChar::Uint, 2) => {
            Numbers::F32(array.values(|bytes| u16::from_ne_bytes(bytes).into())?)
        }
        (TypeChar::Uint, 4) => Numbers::U32(array.values(u32::from_ne_bytes)?),
        (TypeChar::Uint, 8) => Numbers::U64(array.values(u64::from_ne_bytes)?),
        _ => return Err(unsupported().into()),
    };
    Ok(Contents::of(numbers, Some(columns.try_into()?)))
}

/// npyz multiplies the shape out unchecked, so the numbers in the header's tuple are tried first.
fn shape_overflows(start: &[u8]) -> bool {
    let header = String::from_utf8_lossy(&start[..start.len().min(4096)]);
    let tuple =
        header.split_once("shape").and_then(|(_, rest)| rest.split(')').next()).unwrap_or_default();
    let mut lengths =
        tuple.split(|c: char| !c.is_ascii_digit()).filter_map(|digits| digits.parse::<u64>().ok());
    lengths.try_fold(1u64, |product, length| product.checked_mul(length.max(1))).is_none()
}

impl<R: Read> Array<R> {
    /// The values, row after row. Memory grows with the data that arrives, not with the header's word.
    fn values<T: bytemuck::Pod + Send + Sync, const SIZE: usize>(
        mut self,
        decode: impl Fn([u8; SIZE]) -> T,
    ) -> Result<Values<T>, Problem> {
        let (rows, columns) = (self.rows, self.columns);
        let len = rows.checked_mul(columns).ok_or(TOO_MANY)?;
        let is_as_wanted =
            SIZE == size_of::<T>() && (SIZE == 1 || !self.swapped) && !self.column_major;
        if let Some(Ok(values)) = self.mapped.filter(|_| is_as_wanted).map(bytemuck::try_cast_slice)
        {
            return Ok(values.into());
        }
        let (mut values, mut chunk) = (Vec::new(), Vec::with_capacity(CHUNK_BYTES));
        while values.len() < len {
            let wanted = (len - values.len()).min(CHUNK_BYTES / SIZE);
            chunk.clear();
            self.reader.by_ref().take((wanted * SIZE) as u64).read_to_end(&mut chunk)?;
            let (elements, _) = chunk.as_chunks_mut::<SIZE>();
            if elements.len() < wanted {
                let held = values.len() + elements.len();
                return Err(format!("the file is truncated: it holds {held} of the {rows} × {columns} values that its header promises").into());
            }
            if self.swapped {
                elements.iter_mut().for_each(|bytes| bytes.reverse());
            }
            values.try_reserve(wanted)?;
            values.extend(elements.iter().map(|&bytes| decode(bytes)));
        }
        // Only at its end does a packed file show its checksum.
        std::io::copy(&mut self.reader, &mut std::io::sink())?;
        if !self.column_major {
            return Ok(values.into());
        }
        let mut by_rows = Vec::new();
        by_rows.try_reserve_exact(len)?;
        by_rows.par_extend(
            (0..len).into_par_iter().map(|at| values[at % columns * rows + at / columns]),
        );
        Ok(by_rows.into())
    }
}
