//! The runtime in a browser. It has one thread, and a device answers only through the event loop.
//! `native.rs` says what each function is for.

use std::cell::Cell;
use std::pin::pin;
use std::task::{Context, Poll, Waker};
use std::time::Duration;

use futures::Stream;
use futures::channel::oneshot;
use futures::future::{join, join_all};
use wasm_bindgen::prelude::*;

use super::{Coroutine, Workers};
use crate::base::error::{Error, Result};
use crate::base::headroom;

pub const CAN_BLOCK: bool = false;
/// A join lets the event loop turn at least so often, if its batches allow.
const TURN_SECONDS: f64 = 0.02;
/// Browsers stretch a timer to this. A shorter wait is one turn of the event loop.
const LEAST_TIMER: Duration = Duration::from_millis(4);

#[wasm_bindgen]
extern "C" {
    #[wasm_bindgen(js_namespace = performance)]
    fn now() -> f64;
    #[wasm_bindgen(js_name = setTimeout)]
    fn set_timeout(callback: JsValue, milliseconds: f64) -> JsValue;

    type MessageChannel;
    #[wasm_bindgen(constructor)]
    fn new() -> MessageChannel;
    #[wasm_bindgen(method, getter)]
    fn port1(this: &MessageChannel) -> MessagePort;
    #[wasm_bindgen(method, getter)]
    fn port2(this: &MessageChannel) -> MessagePort;

    #[derive(Clone)]
    type MessagePort;
    #[wasm_bindgen(method, setter)]
    fn set_onmessage(this: &MessagePort, callback: JsValue);
    #[wasm_bindgen(method, js_name = postMessage)]
    fn post_message(this: &MessagePort, message: JsValue);
    #[wasm_bindgen(method)]
    fn close(this: &MessagePort);
}

thread_local! {
    /// While a synchronous call is under way, the event loop cannot turn.
    static IS_BLOCKING: Cell<bool> = const { Cell::new(false) };
    static LAST_TURN: Cell<Stopwatch> = const { Cell::new(Stopwatch(0.0)) };
}

/// With no threads to start, rayon runs each loop on this one.
pub fn check_resources() -> Result<()> {
    headroom::check()
}

/// Work that waits for a device fails here.
pub fn block_on<T>(work: impl Future<Output = T>) -> T {
    let mut work = pin!(work);
    loop {
        if let Poll::Ready(output) = poll_blocking(|context| work.as_mut().poll(context)) {
            return output;
        }
    }
}

pub fn poll_blocking<T>(poll: impl FnOnce(&mut Context) -> Poll<T>) -> Poll<T> {
    let was_blocking = IS_BLOCKING.replace(true);
    let polled = poll(&mut Context::from_waker(Waker::noop()));
    IS_BLOCKING.set(was_blocking);
    polled
}

pub async fn finish<T>(_: &Workers, join: Coroutine<'_, T>) -> T {
    join.await
}

pub async fn finish_apart<T>(_: Workers, join: Coroutine<'static, Result<T>>) -> Result<T> {
    join.await
}

pub fn stream_apart<T>(
    poll_next: impl FnMut(&mut Context) -> Poll<Option<Result<T>>> + Send,
) -> impl Stream<Item = Result<T>> + Send {
    futures::stream::poll_fn(poll_next)
}

/// It asks again at each turn of the event loop, and rests between them once the wait is long.
pub async fn wait_on_device(since: Stopwatch, wait: impl FnOnce() -> Result<()>) -> Result<()> {
    if IS_BLOCKING.get() {
        return Err(Error::device_fault("a browser cannot block for it; await the task"));
    }
    wait()?;
    sleep(if since.seconds() < TURN_SECONDS { Duration::ZERO } else { LEAST_TIMER }).await;
    Ok(())
}

pub async fn give_way() {
    if LAST_TURN.get().seconds() > TURN_SECONDS {
        sleep(Duration::ZERO).await;
    }
}

pub async fn sleep(duration: Duration) {
    if !IS_BLOCKING.get() {
        _ = ring_after(duration).await;
        LAST_TURN.set(Stopwatch::start());
    }
}

fn ring_after(duration: Duration) -> oneshot::Receiver<()> {
    let (sender, receiver) = oneshot::channel();
    if duration >= LEAST_TIMER {
        set_timeout(
            Closure::once_into_js(move || _ = sender.send(())),
            1e3 * duration.as_secs_f64(),
        );
        return receiver;
    }
    let channel = MessageChannel::new();
    let port = channel.port1();
    channel.port1().set_onmessage(Closure::once_into_js(move || {
        // An open port would keep Node.js from ending.
        port.close();
        _ = sender.send(());
    }));
    channel.port2().post_message(JsValue::NULL);
    receiver
}

pub async fn concurrently(
    foreground: impl Future<Output = Result<()>>,
    background: Vec<Coroutine<'_, Result<()>>>,
) -> Result<()> {
    let (own, outcomes) = join(foreground, join_all(background)).await;
    outcomes.into_iter().chain([own]).collect()
}

pub async fn among_workers<T>(work: impl Future<Output = T>) -> T {
    work.await
}

/// The chores compile kernels, which a browser does on threads of its own.
pub async fn with_chores<T>(chores: Vec<impl FnOnce()>, work: impl Future<Output = T>) -> T {
    chores.into_iter().for_each(|chore| chore());
    work.await
}

/// Its start, in milliseconds.
#[derive(Clone, Copy)]
pub struct Stopwatch(f64);

impl Stopwatch {
    pub fn start() -> Self {
        Self(now())
    }

    pub fn seconds(self) -> f64 {
        (now() - self.0) / 1e3
    }
}
