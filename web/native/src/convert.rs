//! Errors, arrays and records, on their way between the library and JavaScript.

use js_sys::{Error, Object, Reflect};
use wasm_bindgen::prelude::*;

pub type Outcome<T> = Result<T, JsValue>;

/// An `Error` that has the `kind` of one of the library's, and the `row` at fault if one is.
fn error(kind: simjoin::ErrorKind, message: &str, row: Option<usize>) -> JsValue {
    let fields = object([("kind", format!("{kind:?}").into()), ("row", row.into())]);
    Object::assign(&Object::from(Error::new(message)), &fields).into()
}

pub trait OrThrow<T> {
    fn or_throw(self) -> Outcome<T>;
}

impl<T> OrThrow<T> for simjoin::Result<T> {
    fn or_throw(self) -> Outcome<T> {
        self.map_err(|cause| error(cause.kind(), &cause.to_string(), cause.row()))
    }
}

/// An empty list with room for `len` elements. An allocation that failed would trap.
pub fn with_room_for<T>(len: usize) -> Outcome<Vec<T>> {
    let mut list = Vec::new();
    let message = "out of memory: the input does not fit the memory of WebAssembly";
    list.try_reserve_exact(len)
        .map_err(|_| error(simjoin::ErrorKind::ResultTooLarge, message, None))?;
    Ok(list)
}

/// Copies a typed array into the module's memory.
macro_rules! copied {
    ($array:expr) => {{
        let len = $array.length() as usize;
        let mut values = $crate::convert::with_room_for(len)?;
        values.resize(len, Default::default());
        $array.copy_to(&mut values);
        values
    }};
}
pub(crate) use copied;

pub fn object<const N: usize>(fields: [(&str, JsValue); N]) -> Object {
    let object = Object::new();
    for (name, value) in fields {
        Reflect::set(&object, &name.into(), &value).expect("a new object takes any field");
    }
    object
}
