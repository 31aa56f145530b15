//! The columns that `--keep` carries from an input into the result.

use std::borrow::Cow;
use std::sync::Arc;

use arrow_array::{Array, ArrayRef, LargeStringArray};
use arrow_schema::DataType;

use super::typed::column::Chunk;
use super::typed::value::Value;

pub struct Kept {
    pub name: String,
    /// One for each row, with the type that the file gave it.
    pub cells: ArrayRef,
}

impl Kept {
    pub fn of_texts<'t>(name: &str, texts: impl Iterator<Item = &'t str>) -> Self {
        Self { name: name.into(), cells: Arc::new(LargeStringArray::from_iter_values(texts)) }
    }
}

/// Typed cells, for a format of text.
pub struct TypedCells {
    pub array: ArrayRef,
    chunk: Chunk,
}

impl TypedCells {
    pub fn new(array: ArrayRef) -> Self {
        Self { chunk: Chunk::of_array(&array, None), array }
    }

    /// The type of its values, if they have no text.
    pub fn unprintable_type(&self) -> Option<&DataType> {
        let kind = self.chunk.value_type();
        Some(kind).filter(|kind| {
            kind.is_nested() || matches!(kind, DataType::Duration(_) | DataType::Interval(_))
        })
    }

    pub fn json(&self, at: usize) -> serde_json::Value {
        let mut values = self.chunk.cell(at).map(|value| self.json_of(value));
        match self.chunk.has_lists() && self.array.is_valid(at) {
            true => values.collect(),
            false => values.next().unwrap_or_default(),
        }
    }

    /// A null is empty, and a list is as in JSON.
    pub fn text(&self, at: usize) -> Cow<'_, str> {
        let only = self.chunk.cell(at).next().filter(|_| !self.chunk.has_lists());
        match only {
            Some(Value::Text(text)) => text.into(),
            // These keep NaN and the infinities, which JSON lacks.
            Some(Value::F32(number)) => format!("{number:?}").into(),
            Some(Value::F64(number)) => format!("{number:?}").into(),
            _ => match self.json(at) {
                serde_json::Value::Null => "".into(),
                serde_json::Value::String(text) => text.into(),
                other => other.to_string().into(),
            },
        }
    }

    pub fn holds_numbers(&self) -> bool {
        self.chunk.value_type().is_numeric()
    }

    fn json_of(&self, value: Value) -> serde_json::Value {
        match value {
            Value::Null => serde_json::Value::Null,
            Value::Integer { value, .. } if *self.chunk.value_type() == DataType::Boolean => {
                (value != 0).into()
            }
            Value::Integer { value, .. } => serde_json::Number::from_i128(value).into(),
            // By way of its own shortest digits, which those of an f64 would lengthen.
            Value::F32(number) => number.to_string().parse::<f64>().ok().into(),
            Value::F64(number) => number.into(),
            binary if binary.is_binary() => binary.digits().ok().into(),
            other => other.text().ok().into(),
        }
    }
}
