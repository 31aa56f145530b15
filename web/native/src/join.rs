//! A join's options and outputs.

use std::cell::RefCell;
use std::collections::HashMap;
use std::sync::atomic::AtomicU32;
use std::sync::atomic::Ordering::Relaxed;

use js_sys::{Float64Array, Function, Int32Array, Object, Promise, Uint8Array, Uint32Array};
use simjoin::{Cancellation, Groups, Stats, Task};
use wasm_bindgen::prelude::*;
use wasm_bindgen_futures::future_to_promise;

use crate::convert::{OrThrow, Outcome, copied, object};
use crate::items::Keys;

thread_local! {
    /// The library wants a callback that can cross threads, so it gets the number of one of these.
    static CALLBACKS: RefCell<HashMap<u32, Function>> = RefCell::default();
}

struct Callback(u32);

impl Callback {
    fn new(function: Function) -> Self {
        static NEXT: AtomicU32 = AtomicU32::new(0);
        let number = NEXT.fetch_add(1, Relaxed);
        CALLBACKS.with_borrow_mut(|all| all.insert(number, function));
        Self(number)
    }

    /// The package's function throws nothing.
    fn call(&self, fraction: f64) {
        let function = CALLBACKS.with_borrow(|all| all[&self.0].clone());
        _ = function.call1(&JsValue::UNDEFINED, &fraction.into());
    }
}

impl Drop for Callback {
    fn drop(&mut self) {
        CALLBACKS.with_borrow_mut(|all| all.remove(&self.0));
    }
}

#[wasm_bindgen]
pub struct Join {
    join: simjoin::Join<'static>,
    token: Cancellation,
}

fn stats_of(stats: &Stats) -> JsValue {
    let fields = object([
        ("device", stats.device().into()),
        ("algorithm", stats.algorithm().name().into()),
        ("plan", stats.plan().into()),
        ("fallback", stats.fallback().into()),
        ("batches", (stats.batches() as f64).into()),
        ("gpuBatches", (stats.gpu_batches() as f64).into()),
        ("seconds", stats.seconds().into()),
    ]);
    fields.into()
}

fn ids(column: &[u32]) -> JsValue {
    Uint32Array::from(column).into()
}

fn values(column: Option<&[f64]>) -> JsValue {
    column.map(Float64Array::from).into()
}

fn of_groups(groups: Groups) -> Object {
    object([
        ("labels", ids(groups.labels())),
        ("count", groups.count().into()),
        ("stats", stats_of(groups.stats())),
    ])
}

impl Join {
    pub fn new(join: simjoin::Join<'static>) -> Self {
        let token = Cancellation::new();
        Self { join: join.cancel_on(&token), token }
    }

    fn change(&mut self, change: impl FnOnce(simjoin::Join<'static>) -> simjoin::Join<'static>) {
        self.join = change(self.join.clone());
    }

    fn output<T: Send + 'static>(
        &self,
        output: impl FnOnce(simjoin::Join<'static>) -> Task<'static, T>,
        convert: fn(T) -> Object,
    ) -> Promise {
        let task = output(self.join.clone());
        future_to_promise(async move { task.await.or_throw().map(convert).map(Into::into) })
    }
}

#[wasm_bindgen]
impl Join {
    pub fn format(&mut self, distances: bool, unordered: bool) {
        self.change(|join| if distances { join.distances() } else { join });
        self.change(|join| if unordered { join.unordered() } else { join });
    }

    pub fn by(&mut self, keys: &Keys) {
        self.change(|join| join.by(keys.get()));
    }

    #[wasm_bindgen(js_name = bySides)]
    pub fn by_sides(&mut self, left: &Keys, right: &Keys) {
        self.change(|join| join.by_sides(left.get(), right.get()));
    }

    #[wasm_bindgen(js_name = onProgress)]
    pub fn on_progress(&mut self, function: Function) {
        let callback = Callback::new(function);
        self.change(|join| join.on_progress(move |progress| callback.call(progress.fraction())));
    }

    pub fn cancel(&self) {
        self.token.cancel();
    }

    pub fn count(&self) -> Promise {
        self.output(simjoin::Join::count, |it| {
            object([("count", (it.get() as f64).into()), ("stats", stats_of(it.stats()))])
        })
    }

    pub fn counts(&self) -> Promise {
        self.output(simjoin::Join::counts, |it| {
            object([("values", ids(it.as_slice())), ("stats", stats_of(it.stats()))])
        })
    }

    pub fn pairs(&self) -> Promise {
        self.output(simjoin::Join::pairs, |it| {
            object([
                ("left", ids(it.left())),
                ("right", ids(it.right())),
                ("distances", values(it.distances())),
                ("stats", stats_of(it.stats())),
            ])
        })
    }

    pub fn neighbors(&self) -> Promise {
        self.output(simjoin::Join::neighbors, |it| {
            // The ids lie in a memory of 32 bits, so their offsets have no more.
            let offsets = Vec::from_iter(it.offsets().iter().map(|&offset| offset as u32));
            object([
                ("offsets", ids(&offsets)),
                ("ids", ids(it.ids())),
                ("distances", values(it.distances())),
                ("stats", stats_of(it.stats())),
            ])
        })
    }

    pub fn groups(&self) -> Promise {
        self.output(simjoin::Join::groups, of_groups)
    }

    pub fn representatives(&self, order: Option<Uint32Array>) -> Outcome<Promise> {
        let Some(order) = order else {
            return Ok(self.output(simjoin::Join::representatives, of_groups));
        };
        let order = copied!(order);
        Ok(self.output(|join| join.representatives_in_order(&order), of_groups))
    }

    pub fn dbscan(&self, min_points: usize) -> Promise {
        self.output(
            |join| join.dbscan(min_points),
            |it| {
                let labels = Vec::from_iter(it.labels().iter().map(|&label| label as i32));
                let is_core = Vec::from_iter(it.is_core().iter().map(|&is_core| u8::from(is_core)));
                object([
                    ("labels", Int32Array::from(&labels[..]).into()),
                    ("isCore", Uint8Array::from(&is_core[..]).into()),
                    ("count", it.count().into()),
                    ("stats", stats_of(it.stats())),
                ])
            },
        )
    }
}
