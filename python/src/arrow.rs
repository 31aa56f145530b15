//! Columns that arrive by Arrow's PyCapsule interface, from pyarrow, Polars or any other producer.

use std::ops::Range;
use std::sync::Arc;

use arrow_array::cast::AsArray;
use arrow_array::ffi::{FFI_ArrowArray, FFI_ArrowSchema, from_ffi};
use arrow_array::ffi_stream::ArrayStreamReader;
use arrow_array::{
    AnyDictionaryArray, Array, ArrayReader, ArrayRef, BinaryArray, LargeBinaryArray, ListLikeArray,
    OffsetSizeTrait, UInt8Array, UInt64Array, make_array, new_empty_array,
};
use arrow_schema::{ArrowError, DataType, Field};
use arrow_select::concat::concat;
use arrow_select::take::{TakeOptions, take};
use numpy::ndarray::ArrayView1;
use numpy::{PyArray1, PyArrayMethods};
use pyo3::exceptions::{PyTypeError, PyValueError};
use pyo3::prelude::*;
use pyo3::types::PyCapsule;

use crate::memory;

const CHECKED: Option<TakeOptions> = Some(TakeOptions { check_bounds: true });

/// The chunks of one column, which share the producer's memory. A table is a column of structs.
#[pyclass(frozen, module = "simjoin._native")]
pub struct ArrowColumn {
    field: Field,
    chunks: Vec<ArrayRef>,
}

impl ArrowColumn {
    /// Decodes a dictionary, so that no reader of a column has to know of that encoding.
    fn new(field: Field, chunks: Vec<ArrayRef>) -> PyResult<Self> {
        let DataType::Dictionary(_, value_type) = field.data_type().clone() else {
            return Ok(Self { field, chunks });
        };
        let decode = |chunk: &ArrayRef| {
            let dictionary = chunk.as_any_dictionary();
            check_for_decoding(dictionary)?;
            take(dictionary.values(), dictionary.keys(), CHECKED).map_err(unreadable)
        };
        let decoded = chunks.iter().map(decode).collect::<PyResult<_>>()?;
        Self::new(field.with_data_type(*value_type), decoded)
    }

    pub fn chunks(&self) -> &[ArrayRef] {
        &self.chunks
    }

    /// The column as one array. Only a column of several chunks is copied.
    fn whole(&self) -> PyResult<ArrayRef> {
        let filled: Vec<&dyn Array> =
            self.chunks.iter().map(AsRef::as_ref).filter(|chunk| !chunk.is_empty()).collect();
        if filled.is_empty() {
            return Ok(new_empty_array(self.field.data_type()));
        }
        if filled.len() > 1 {
            memory::check_for::<u8>(filled.iter().map(|&chunk| copied_bytes(chunk)).sum())?;
        }
        concat(&filled).map_err(unreadable)
    }

    fn is_not(&self, wanted: &str) -> PyErr {
        PyTypeError::new_err(format!("the column holds {}, not {wanted}", self.type_name()))
    }
}

#[pymethods]
impl ArrowColumn {
    /// Takes the two capsules that `__arrow_c_array__` returns.
    #[staticmethod]
    fn of_array(schema: &Bound<'_, PyCapsule>, array: &Bound<'_, PyCapsule>) -> PyResult<Self> {
        let schema = schema.pointer_checked(Some(c"arrow_schema"))?.cast::<FFI_ArrowSchema>();
        let array = array.pointer_checked(Some(c"arrow_array"))?.cast::<FFI_ArrowArray>();
        // SAFETY: the PyCapsule interface gives those names only to these structs of the C data
        // interface, and both capsules outlive this call. It lets a consumer move the array out.
        let (schema, array) =
            unsafe { (schema.as_ref(), FFI_ArrowArray::from_raw(array.as_ptr())) };
        if array.is_released() {
            return Err(PyValueError::new_err("the Arrow array has been read already"));
        }
        let field = Field::try_from(schema).map_err(unreadable)?;
        // SAFETY: the producer made the schema to describe this very array.
        let data = unsafe { from_ffi(array, schema) }.map_err(unreadable)?;
        Self::new(field, vec![make_array(data)])
    }

    /// Takes the capsule that `__arrow_c_stream__` returns, and reads it to its end.
    #[staticmethod]
    fn of_stream(py: Python<'_>, stream: &Bound<'_, PyCapsule>) -> PyResult<Self> {
        let stream = stream.pointer_checked(Some(c"arrow_array_stream"))?;
        // SAFETY: the PyCapsule interface gives that name only to a stream of the C stream
        // interface, and lets a consumer move it out.
        let reader = unsafe { ArrayStreamReader::from_raw(stream.cast().as_ptr()) };
        let reader = reader.map_err(unreadable)?;
        let field = Field::clone(reader.field());
        // A producer may fill its stream on threads of its own, which may need the GIL.
        let chunks = py.detach(|| reader.collect::<Result<_, _>>()).map_err(unreadable)?;
        Self::new(field, chunks)
    }

    fn __len__(&self) -> usize {
        self.chunks.iter().map(Array::len).sum()
    }

    #[getter]
    fn name(&self) -> &str {
        self.field.name()
    }

    #[getter]
    fn type_name(&self) -> String {
        self.field.data_type().to_string().to_lowercase()
    }

    /// Says which of the methods below can read the column.
    #[getter]
    fn kind(&self) -> &'static str {
        use DataType::*;
        match self.field.data_type() {
            Utf8 | LargeUtf8 | Utf8View => "texts",
            Binary | LargeBinary | BinaryView | FixedSizeBinary(_) => "bytes",
            List(_) | LargeList(_) | ListView(_) | LargeListView(_) | FixedSizeList(..) => "lists",
            Struct(_) => "table",
            other if *other == Boolean || other.is_integer() || other.is_floating() => "numbers",
            _ => "other",
        }
    }

    /// The length that the type gives every row, which a column of no rows has too.
    #[getter]
    fn fixed_length(&self) -> Option<i32> {
        match self.field.data_type() {
            DataType::FixedSizeList(_, length) | DataType::FixedSizeBinary(length) => Some(*length),
            _ => None,
        }
    }

    fn metadata(&self, key: &str) -> Option<&str> {
        self.field.metadata().get(key).map(String::as_str)
    }

    /// The rows that are null, in rising order.
    fn null_rows<'py>(&self, py: Python<'py>) -> PyResult<Bound<'py, PyArray1<usize>>> {
        let (mut rows, mut first_row) = (Vec::new(), 0);
        for chunk in &self.chunks {
            memory::grow(&mut rows, chunk.logical_null_count())?;
            if let Some(validity) = chunk.logical_nulls() {
                rows.extend((!validity.inner()).set_indices().map(|row| first_row + row));
            }
            first_row += chunk.len();
        }
        Ok(PyArray1::from_vec(py, rows))
    }

    /// A flat array of the column's own type of number. What a null row holds there is arbitrary.
    fn numbers<'py>(&self, py: Python<'py>) -> PyResult<Bound<'py, PyAny>> {
        if self.kind() != "numbers" {
            return Err(self.is_not("numbers"));
        }
        let whole = py.detach(|| self.whole())?;
        if let Some(booleans) = whole.as_boolean_opt() {
            let mut values = memory::with_room_for(booleans.len())?;
            values.extend(booleans.values());
            return Ok(PyArray1::from_vec(py, values).into_any());
        }
        let data = whole.to_data();
        let width = data.data_type().primitive_width().ok_or_else(|| self.is_not("numbers"))?;
        let bytes = &data.buffers()[0][data.offset() * width..][..data.len() * width];
        let owner = Bound::new(py, Self { field: self.field.clone(), chunks: vec![whole] })?;
        // SAFETY: the NumPy array keeps `owner` alive, which holds these bytes and never moves them.
        let lent =
            unsafe { PyArray1::borrow_from_array(&ArrayView1::from(bytes), owner.into_any()) };
        lent.readwrite().make_nonwriteable();
        // NumPy's names for the types of number are Arrow's, in lower case.
        lent.call_method1("view", (self.type_name(),))
    }

    /// The values of a column of lists or of bytes, end to end, and how many each row has.
    /// A null row has none.
    fn flatten<'py>(&self, py: Python<'py>) -> PyResult<(Self, Bound<'py, PyArray1<i64>>)> {
        use DataType::*;
        let field = match self.field.data_type() {
            List(it) | LargeList(it) | ListView(it) | LargeListView(it) | FixedSizeList(it, _) => {
                Field::clone(it)
            }
            _ if self.kind() == "bytes" => Field::new("byte", UInt8, false),
            _ => return Err(self.is_not("lists")),
        };
        let mut lengths = memory::with_room_for(self.__len__())?;
        let flatten = |chunk: &ArrayRef| match chunk.data_type() {
            List(_) => list_values(chunk.as_list::<i32>(), &mut lengths),
            LargeList(_) => list_values(chunk.as_list::<i64>(), &mut lengths),
            ListView(_) => list_values(chunk.as_list_view::<i32>(), &mut lengths),
            LargeListView(_) => list_values(chunk.as_list_view::<i64>(), &mut lengths),
            FixedSizeList(..) => list_values(chunk.as_fixed_size_list(), &mut lengths),
            _ => byte_values(chunk, &mut lengths),
        };
        let chunks = py.detach(|| self.chunks.iter().map(flatten).collect::<PyResult<_>>())?;
        Ok((Self::new(field, chunks)?, PyArray1::from_vec(py, lengths)))
    }

    /// The columns of a table. A null row of the table is null in each of them.
    fn columns(&self) -> PyResult<Vec<Self>> {
        let DataType::Struct(fields) = self.field.data_type() else {
            return Err(self.is_not("a table"));
        };
        let batches: Vec<_> = self.chunks.iter().map(|it| it.as_struct().flatten().1).collect();
        let column = |(at, field): (usize, &Arc<Field>)| {
            Self::new(Field::clone(field), batches.iter().map(|it| it[at].clone()).collect())
        };
        fields.iter().enumerate().map(column).collect()
    }
}

/// What a copy of all of `array` takes.
fn copied_bytes(array: &dyn Array) -> usize {
    array.to_data().get_slice_memory_size().unwrap_or_else(|_| array.get_buffer_memory_size())
}

/// Arrow's kernels allocate infallibly, and one long value that is taken often makes a huge result.
fn check_for_taking(values: &ArrayRef, places: impl Iterator<Item = usize>) -> PyResult<()> {
    fn length<O: OffsetSizeTrait>(offsets: &[O], at: usize) -> usize {
        offsets.get(at..at.saturating_add(2)).map_or(0, |ends| (ends[1] - ends[0]).as_usize())
    }
    let usual_bytes = copied_bytes(values).div_ceil(values.len().max(1));
    let bytes_of = |at| match values.data_type() {
        DataType::Utf8 => 4 + length(values.as_string::<i32>().offsets(), at),
        DataType::LargeUtf8 => 8 + length(values.as_string::<i64>().offsets(), at),
        DataType::Binary => 4 + length(values.as_binary::<i32>().offsets(), at),
        DataType::LargeBinary => 8 + length(values.as_binary::<i64>().offsets(), at),
        // Views share their text.
        DataType::Utf8View | DataType::BinaryView => 16,
        _ => usual_bytes,
    };
    memory::check_for::<u8>(places.map(bytes_of).fold(0, usize::saturating_add))
}

fn check_for_decoding(dictionary: &dyn AnyDictionaryArray) -> PyResult<()> {
    // The keys are widened here, and again by the kernel.
    memory::check_for::<usize>(dictionary.len())?;
    // Only a column of nulls has no values, and `normalized_keys` refuses that.
    if dictionary.values().is_empty() {
        return Ok(());
    }
    let keys = dictionary.normalized_keys();
    check_for_taking(dictionary.values(), keys.iter().copied())
}

/// Copies the values only if the rows do not lie end to end already.
fn list_values(lists: &impl ListLikeArray, lengths: &mut Vec<i64>) -> PyResult<ArrayRef> {
    let span = |row| if lists.is_valid(row) { lists.element_range(row) } else { 0..0 };
    let spans = (0..lists.len()).map(span);
    lengths.extend(spans.clone().map(|span| span.len() as i64));

    let filled = spans.filter(|span| !span.is_empty());
    let start = filled.clone().next().map_or(0, |span| span.start);
    let follow = |end: usize, span: Range<usize>| (span.start == end).then_some(span.end);
    match filled.clone().try_fold(start, follow) {
        Some(end) if end <= lists.values().len() => Ok(lists.values().slice(start, end - start)),
        _ => {
            let mut places = memory::with_room_for(filled.clone().map(|span| span.len()).sum())?;
            places.extend(filled.flatten().map(|at| at as u64));
            check_for_taking(lists.values(), places.iter().map(|&at| at as usize))?;
            take(lists.values(), &UInt64Array::from(places), CHECKED).map_err(unreadable)
        }
    }
}

fn byte_values(chunk: &ArrayRef, lengths: &mut Vec<i64>) -> PyResult<ArrayRef> {
    let mut values = Vec::new();
    visit_bytes(chunk, |row| {
        let row = row.unwrap_or_default();
        lengths.push(row.len() as i64);
        memory::grow(&mut values, row.len())?;
        values.extend_from_slice(row);
        Ok(())
    })?;
    Ok(Arc::new(UInt8Array::from(values)))
}

/// Shows `visit` each row of texts or of bytes, or `None` for a null. The bytes are `chunk`'s own.
///
/// Texts come as bytes because producers do not check UTF-8, and the check of arrow-rs would read
/// all the text that lies before a slice too.
pub fn visit_bytes(
    chunk: &ArrayRef,
    visit: impl FnMut(Option<&[u8]>) -> PyResult<()>,
) -> PyResult<()> {
    let bytes: ArrayRef = match chunk.data_type() {
        DataType::Utf8 => Arc::new(BinaryArray::from(chunk.as_string().clone())),
        DataType::LargeUtf8 => Arc::new(LargeBinaryArray::from(chunk.as_string().clone())),
        DataType::Utf8View => Arc::new(chunk.as_string_view().clone().to_binary_view()),
        _ => chunk.clone(),
    };
    bytes.to_data().validate_full().map_err(unreadable)?;
    match bytes.data_type() {
        DataType::Binary => bytes.as_binary::<i32>().iter().try_for_each(visit),
        DataType::LargeBinary => bytes.as_binary::<i64>().iter().try_for_each(visit),
        DataType::BinaryView => bytes.as_binary_view().iter().try_for_each(visit),
        DataType::FixedSizeBinary(_) => bytes.as_fixed_size_binary().iter().try_for_each(visit),
        other => Err(PyTypeError::new_err(format!("the column holds {other}, not texts or bytes"))),
    }
}

fn unreadable(cause: ArrowError) -> PyErr {
    PyValueError::new_err(format!("the Arrow column cannot be read: {cause}"))
}
