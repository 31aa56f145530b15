//! The private module under the JavaScript package, which checks types and frees these objects.

mod convert;
mod items;
mod join;

use js_sys::Object;
use simjoin::{AnyMeasure, EngineBuilder, Predicate};
use wasm_bindgen::prelude::*;

use convert::{OrThrow, Outcome, object};
use items::Items;
use join::Join;

#[wasm_bindgen]
extern "C" {
    /// The fields of the package's `Predicate`.
    #[wasm_bindgen(typescript_type = "object")]
    pub type PredicateFields;

    #[wasm_bindgen(method, getter)]
    fn measure(this: &PredicateFields) -> String;
    #[wasm_bindgen(method, getter)]
    fn threshold(this: &PredicateFields) -> f64;
    #[wasm_bindgen(method, getter, js_name = isSimilarity)]
    fn is_similarity(this: &PredicateFields) -> bool;
    #[wasm_bindgen(method, getter)]
    fn k(this: &PredicateFields) -> Option<usize>;
    #[wasm_bindgen(method, getter)]
    fn period(this: &PredicateFields) -> Option<Vec<f64>>;
    #[wasm_bindgen(method, getter, js_name = latitudeColumn)]
    fn latitude_column(this: &PredicateFields) -> Option<usize>;

    #[wasm_bindgen(js_namespace = console, js_name = error)]
    fn log_error(message: &str);
}

impl PredicateFields {
    fn predicate(&self) -> Outcome<Predicate<AnyMeasure>> {
        let mut measure: AnyMeasure = self.measure().parse().or_throw()?;
        if let Some(((_, radius), column)) = measure.sphere().zip(self.latitude_column()) {
            measure = measure.with_sphere(column, radius);
        }
        let plain = match (self.is_similarity(), self.threshold(), self.k()) {
            (true, f64::NEG_INFINITY, Some(k)) => measure.most_similar(k),
            (true, least, _) => measure.at_least(least),
            (false, most, _) => measure.within(most),
        };
        let boxed = self.period().into_iter().fold(plain, Predicate::<AnyMeasure>::periodic);
        Ok(self.k().into_iter().fold(boxed, Predicate::nearest))
    }
}

/// A panic only traps here, so without this its message would be lost.
#[wasm_bindgen(start)]
fn log_panics() {
    std::panic::set_hook(Box::new(|panic| log_error(&format!("simjoin: {panic}"))));
}

#[wasm_bindgen]
pub struct Engine(simjoin::Engine);

#[wasm_bindgen]
impl Engine {
    pub async fn open(
        device: String,
        device_budget: Option<f64>,
        host_limit: Option<f64>,
    ) -> Outcome<Engine> {
        let builder = simjoin::Engine::builder().device(device.parse().or_throw()?);
        let builder = device_budget
            .map(|bytes| bytes as u64)
            .into_iter()
            .fold(builder, EngineBuilder::device_budget);
        let builder = host_limit
            .map(|bytes| bytes as u64)
            .into_iter()
            .fold(builder, EngineBuilder::host_limit);
        builder.build_async().await.or_throw().map(Self)
    }

    pub fn join(&self, left: &Items, right: &Items, predicate: &PredicateFields) -> Outcome<Join> {
        Ok(Join::new(self.0.join(left.get(), right.get(), predicate.predicate()?)))
    }

    #[wasm_bindgen(js_name = selfJoin)]
    pub fn self_join(&self, items: &Items, predicate: &PredicateFields) -> Outcome<Join> {
        Ok(Join::new(self.0.self_join(items.get(), predicate.predicate()?)))
    }
}

#[wasm_bindgen]
pub async fn selftest() -> Outcome<Object> {
    let report = simjoin::Engine::builder().selftest_async().await.or_throw()?;
    Ok(object([("passed", report.passed().into()), ("report", report.to_string().into())]))
}
