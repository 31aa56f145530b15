//! Validated inputs of any kind, and their keys.

use js_sys::{Array, Float32Array, Float64Array, JsString, Uint8Array, Uint32Array};
use simjoin::{AnyItems, Bits, Sets, SparseVectors, Strings, TextForm, Vectors};
use wasm_bindgen::prelude::*;

use crate::convert::{OrThrow, Outcome, copied, with_room_for};

/// What a text takes beyond its characters, each of which takes up to three bytes.
const TEXT_BYTES: usize = 32;

#[wasm_bindgen]
extern "C" {
    /// The fields of the package's `TextOptions`.
    #[wasm_bindgen(typescript_type = "object")]
    pub type TextOptions;

    #[wasm_bindgen(method, getter, js_name = stripPunctuation)]
    fn strips_punctuation(this: &TextOptions) -> Option<bool>;
    #[wasm_bindgen(method, getter, js_name = sortTokens)]
    fn sorts_tokens(this: &TextOptions) -> Option<bool>;
}

impl TextOptions {
    fn form(&self) -> TextForm {
        let form = TextForm::new();
        let form =
            if self.strips_punctuation() == Some(true) { form.strip_punctuation() } else { form };
        if self.sorts_tokens() == Some(true) { form.sort_tokens() } else { form }
    }
}

/// What is no string is missing.
fn read_texts(texts: &Array) -> Outcome<Vec<Option<String>>> {
    let bytes_of =
        |text: JsValue| 3 * text.dyn_ref().map_or(0, JsString::length) as usize + TEXT_BYTES;
    // Each text is allocated by itself, so first see that all of them fit.
    std::hint::black_box(with_room_for::<u8>(
        texts.iter().map(bytes_of).fold(0, usize::saturating_add),
    )?);
    Ok(texts.iter().map(|text| text.as_string()).collect())
}

fn or_empty(texts: Vec<Option<String>>) -> Vec<String> {
    texts.into_iter().map(Option::unwrap_or_default).collect()
}

fn widened(offsets: &Uint32Array) -> Outcome<Vec<u64>> {
    let mut wide = with_room_for(offsets.length() as usize)?;
    wide.extend(copied!(offsets).into_iter().map(u64::from));
    Ok(wide)
}

#[wasm_bindgen]
pub struct Items(AnyItems<'static>);

impl Items {
    fn of(items: simjoin::Result<impl Into<AnyItems<'static>>>) -> Outcome<Self> {
        items.or_throw().map(|items| Self(items.into()))
    }

    pub fn get(&self) -> &AnyItems<'static> {
        &self.0
    }
}

#[wasm_bindgen]
impl Items {
    pub fn floats(values: &Float32Array, dimensions: usize) -> Outcome<Items> {
        Self::of(Vectors::shared(copied!(values), dimensions))
    }

    pub fn doubles(values: &Float64Array, dimensions: usize) -> Outcome<Items> {
        Self::of(Vectors::shared(copied!(values), dimensions))
    }

    pub fn bits(bytes: &Uint8Array, bytes_per_row: usize) -> Outcome<Items> {
        Self::of(Bits::shared(copied!(bytes), bytes_per_row))
    }

    pub fn strings(texts: &Array, options: &TextOptions) -> Outcome<Items> {
        let texts = read_texts(texts)?;
        let missing: Vec<u32> =
            (0..).zip(&texts).filter(|(_, text)| text.is_none()).map(|(row, _)| row).collect();
        let strings = Strings::shared(or_empty(texts)).and_then(|it| it.with_missing(missing));
        Self::of(strings.and_then(|strings| strings.in_form(options.form())))
    }

    pub fn sets(tokens: &Uint32Array, offsets: &Uint32Array) -> Outcome<Items> {
        Self::of(Sets::shared_offsets(copied!(tokens), widened(offsets)?))
    }

    /// Words, unless there is a `q`.
    pub fn tokenized(texts: &Array, q: Option<usize>, options: &TextOptions) -> Outcome<Items> {
        let texts = or_empty(read_texts(texts)?);
        Self::of(match q {
            Some(q) => Sets::qgrams_in_form(&texts, q, options.form()),
            None => Sets::words_in_form(&texts, options.form()),
        })
    }

    pub fn sparse(
        offsets: &Uint32Array,
        columns: &Uint32Array,
        weights: &Float64Array,
        dimensions: usize,
    ) -> Outcome<Items> {
        Self::of(SparseVectors::from_csr(
            &widened(offsets)?,
            &copied!(columns),
            &copied!(weights),
            dimensions,
        ))
    }

    pub fn tfidf(self) -> Outcome<Items> {
        let AnyItems::Sets(sets) = &self.0 else {
            return Err(js_sys::TypeError::new("tfidf takes Sets").into());
        };
        Self::of(SparseVectors::tfidf(sets))
    }
}

#[wasm_bindgen]
pub struct Keys(simjoin::Keys);

impl Keys {
    pub fn get(&self) -> &simjoin::Keys {
        &self.0
    }
}

#[wasm_bindgen]
impl Keys {
    /// Whole numbers, or NaN for a key that is missing.
    pub fn integers(keys: &Float64Array) -> Outcome<Keys> {
        let mut integers = with_room_for(keys.length() as usize)?;
        integers.extend(
            copied!(keys).into_iter().map(|key: f64| (!key.is_nan()).then_some(key as i64)),
        );
        simjoin::Keys::new(&integers).or_throw().map(Self)
    }

    pub fn texts(keys: &Array) -> Outcome<Keys> {
        simjoin::Keys::new(&read_texts(keys)?).or_throw().map(Self)
    }
}
