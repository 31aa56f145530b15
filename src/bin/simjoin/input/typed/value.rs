//! One value of an Arrow array, whichever of Arrow's many types that has.

use arrow_array::cast::AsArray;
use arrow_array::temporal_conversions::{as_date, as_datetime, as_time};
use arrow_array::types::*;
use arrow_array::{Array, ArrayRef};
use arrow_schema::{DataType, TimeUnit};

#[derive(Clone)]
pub enum Value<'v> {
    Null,
    /// A boolean is 0 or 1 in one byte, as in NumPy.
    Integer {
        value: i128,
        bytes: u8,
    },
    /// Or an f16, which this holds exactly.
    F32(f32),
    F64(f64),
    /// Its exact digits.
    Decimal(String),
    Text(&'v str),
    Bytes(&'v [u8]),
    /// A date, a time or both, as ISO 8601 writes them.
    Moment(String),
    /// Of a type that is neither a number nor a text.
    Other(&'v DataType),
}

impl Value<'_> {
    pub fn is_missing(&self) -> bool {
        match self {
            Self::Null => true,
            Self::F32(number) => number.is_nan(),
            Self::F64(number) => number.is_nan(),
            _ => false,
        }
    }

    /// Whether it is bytes that are no printable text. Some writers store text as plain bytes.
    pub fn is_binary(&self) -> bool {
        let is_printable = |text: &str| !text.contains(char::is_control);
        matches!(self, Self::Bytes(bytes) if !str::from_utf8(bytes).is_ok_and(is_printable))
    }

    /// The value as a text or a token; or what it is, if it can be neither.
    pub fn text(self) -> Result<String, String> {
        Ok(match self {
            Self::Null => String::new(),
            Self::Integer { value, .. } => value.to_string(),
            Self::F32(number) => number.to_string(),
            Self::F64(number) => number.to_string(),
            Self::Decimal(text) | Self::Moment(text) => text,
            Self::Text(text) => text.into(),
            Self::Bytes(bytes) => {
                str::from_utf8(bytes).map_err(|_| "bytes that are not UTF-8")?.into()
            }
            Self::Other(kind) => return Err(format!("neither numbers nor text, but {kind}")),
        })
    }

    /// As `text`, but bytes are in hexadecimal, and 16 of them are grouped as a UUID is.
    pub fn digits(self) -> Result<String, String> {
        let Self::Bytes(bytes) = self else { return self.text() };
        let mut digits: String = bytes.iter().map(|byte| format!("{byte:02x}")).collect();
        if bytes.len() == 16 {
            [20, 16, 12, 8].into_iter().for_each(|at| digits.insert(at, '-'));
        }
        Ok(digits)
    }
}

/// An array whose type has been looked at once, so that reading a value need not do it again.
pub struct Values {
    array: ArrayRef,
    read: Read,
    /// For a dictionary, the place in `array` of each value that is not null.
    keys: Option<Vec<Option<usize>>>,
}

type Read = for<'a> fn(&'a dyn Array, usize) -> Value<'a>;

impl Values {
    pub fn new(array: &ArrayRef) -> Self {
        let Some(dictionary) = array.as_any_dictionary_opt() else {
            return Self { array: array.clone(), read: reader(array.data_type()), keys: None };
        };
        let entries = dictionary.values();
        // A dictionary with no entries has only nulls, and no keys to normalise.
        let keys = match entries.is_empty() {
            true => vec![None; array.len()],
            false => (0..)
                .zip(dictionary.normalized_keys())
                .map(|(at, key)| dictionary.keys().is_valid(at).then_some(key))
                .collect(),
        };
        Self { array: entries.clone(), read: reader(entries.data_type()), keys: Some(keys) }
    }

    pub fn data_type(&self) -> &DataType {
        self.array.data_type()
    }

    #[inline]
    pub fn get(&self, at: usize) -> Value<'_> {
        match self.keys.as_ref().map_or(Some(at), |keys| keys[at]) {
            Some(at) if self.array.is_valid(at) => (self.read)(&*self.array, at),
            _ => Value::Null,
        }
    }
}

fn reader(kind: &DataType) -> Read {
    use DataType::*;
    use TimeUnit::*;
    match kind {
        Null => |_, _| Value::Null,
        Boolean => {
            |array, at| Value::Integer { value: array.as_boolean().value(at).into(), bytes: 1 }
        }
        Int8 => integer::<Int8Type>,
        Int16 => integer::<Int16Type>,
        Int32 => integer::<Int32Type>,
        Int64 => integer::<Int64Type>,
        UInt8 => integer::<UInt8Type>,
        UInt16 => integer::<UInt16Type>,
        UInt32 => integer::<UInt32Type>,
        UInt64 => integer::<UInt64Type>,
        Float16 => |array, at| Value::F32(array.as_primitive::<Float16Type>().value(at).into()),
        Float32 => |array, at| Value::F32(array.as_primitive::<Float32Type>().value(at)),
        Float64 => |array, at| Value::F64(array.as_primitive::<Float64Type>().value(at)),
        Decimal32(..) => decimal::<Decimal32Type>,
        Decimal64(..) => decimal::<Decimal64Type>,
        Decimal128(..) => decimal::<Decimal128Type>,
        Decimal256(..) => decimal::<Decimal256Type>,
        Utf8 => |array, at| Value::Text(array.as_string::<i32>().value(at)),
        LargeUtf8 => |array, at| Value::Text(array.as_string::<i64>().value(at)),
        Utf8View => |array, at| Value::Text(array.as_string_view().value(at)),
        Binary => |array, at| Value::Bytes(array.as_binary::<i32>().value(at)),
        LargeBinary => |array, at| Value::Bytes(array.as_binary::<i64>().value(at)),
        BinaryView => |array, at| Value::Bytes(array.as_binary_view().value(at)),
        FixedSizeBinary(_) => |array, at| Value::Bytes(array.as_fixed_size_binary().value(at)),
        Date32 => moment::<Date32Type>,
        Date64 => moment::<Date64Type>,
        Time32(Second) => moment::<Time32SecondType>,
        Time32(Millisecond) => moment::<Time32MillisecondType>,
        Time64(Microsecond) => moment::<Time64MicrosecondType>,
        Time64(Nanosecond) => moment::<Time64NanosecondType>,
        Timestamp(Second, _) => moment::<TimestampSecondType>,
        Timestamp(Millisecond, _) => moment::<TimestampMillisecondType>,
        Timestamp(Microsecond, _) => moment::<TimestampMicrosecondType>,
        Timestamp(Nanosecond, _) => moment::<TimestampNanosecondType>,
        _ => |array, _| Value::Other(array.data_type()),
    }
}

fn integer<T: ArrowPrimitiveType<Native: Into<i128>>>(array: &dyn Array, at: usize) -> Value<'_> {
    let value = array.as_primitive::<T>().value(at).into();
    Value::Integer { value, bytes: size_of::<T::Native>() as u8 }
}

fn decimal<T: DecimalType>(array: &dyn Array, at: usize) -> Value<'_> {
    Value::Decimal(array.as_primitive::<T>().value_as_string(at))
}

/// A timestamp with a time zone is stored in UTC, and is written so.
fn moment<T: ArrowTemporalType<Native: Into<i64>>>(array: &dyn Array, at: usize) -> Value<'_> {
    let ticks = array.as_primitive::<T>().value(at).into();
    let text = match array.data_type() {
        DataType::Timestamp(_, zone) => {
            let zone = if zone.is_some() { "Z" } else { "" };
            as_datetime::<T>(ticks).map(|it| format!("{}T{}{zone}", it.date(), it.time()))
        }
        DataType::Date32 | DataType::Date64 => as_date::<T>(ticks).map(|it| it.to_string()),
        _ => as_time::<T>(ticks).map(|it| it.to_string()),
    };
    Value::Moment(text.unwrap_or_else(|| ticks.to_string()))
}
