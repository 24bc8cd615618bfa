//! Runs a request's future, and lets it wait for promises and for the clock.
//!
//! `wasm-bindgen-futures` makes two closures and queues a microtask for each wait. Its futures do
//! work here. Ours poll the whole task and leave the waker alone, so they must not be put under
//! `FuturesUnordered`, which polls only what was woken.

use std::{
    cell::Cell,
    future::poll_fn,
    io,
    rc::Rc,
    sync::Arc,
    task::{Context, Poll, Wake, Waker},
    time::Duration,
};

use futures::future::LocalBoxFuture;
use wasm_bindgen::prelude::*;
use worker::js_sys::{Date, Error, Promise};

#[wasm_bindgen(module = "/src/edge/task.mjs")]
extern "C" {
    #[derive(Clone)]
    type Task;
    #[wasm_bindgen(constructor)]
    fn new() -> Task;
    #[wasm_bindgen(method)]
    fn start(this: &Task, poll: &Closure<dyn FnMut() -> bool>) -> Promise;
    #[wasm_bindgen(method, js_name = wake)]
    fn poll_soon(this: &Task);

    // For free functions, wasm-bindgen writes duplicate keys, which `wrangler deploy` warns of.
    #[wasm_bindgen(static_method_of = Task, js_name = hasReached)]
    fn has_reached(due_ms: f64) -> bool;
    #[wasm_bindgen(static_method_of = Task)]
    fn watch(promise: Promise) -> JsValue;
    #[wasm_bindgen(static_method_of = Task, catch, js_name = bytesOf)]
    fn bytes_of(outcome: &JsValue) -> Result<Option<Vec<u8>>, JsValue>;
}

/// The promise is fulfilled when `work` ends, and rejected if it traps.
pub fn spawn(mut work: LocalBoxFuture<'static, ()>) -> Promise {
    let task = Arc::new(Task::new());
    let waker = Waker::from(task.clone());
    // The closure keeps itself alive until the work is done.
    let owner = Rc::new(Cell::new(None));
    let itself = owner.clone();
    let poll = Closure::new(move || {
        let has_ended = work.as_mut().poll(&mut Context::from_waker(&waker)).is_ready();
        if has_ended {
            itself.take();
        }
        has_ended
    });
    let ended = task.start(&poll);
    owner.set(Some(poll));
    ended
}

/// The bytes that a promise gives. Any other value counts as none.
pub async fn settled(promise: Result<Promise, JsValue>) -> io::Result<Vec<u8>> {
    let outcome = Task::watch(promise.map_err(io_error)?);
    let bytes =
        poll_fn(|_| Task::bytes_of(&outcome).transpose().map_or(Poll::Pending, Poll::Ready));
    bytes.await.map_err(io_error)
}

pub async fn sleep(duration: Duration) {
    let due_ms = Date::now() + duration.as_secs_f64() * 1000.0;
    poll_fn(|_| if Task::has_reached(due_ms) { Poll::Ready(()) } else { Poll::Pending }).await;
}

pub fn io_error(thrown: JsValue) -> io::Error {
    let message = thrown
        .dyn_ref::<Error>()
        .map(|error| error.message().into())
        .or_else(|| thrown.as_string());
    io::Error::other(message.unwrap_or_else(|| "the runtime gave no reason".into()))
}

impl Wake for Task {
    fn wake(self: Arc<Self>) {
        self.poll_soon();
    }
}

/// For tests of whatever waits.
#[cfg(test)]
pub async fn in_task(work: impl Future<Output = ()> + 'static) {
    spawn(Box::pin(work)).await.unwrap();
}

#[cfg(test)]
mod tests {
    use futures::future::{Either, select};
    use wasm_bindgen_test::wasm_bindgen_test;
    use worker::js_sys::Uint8Array;

    use super::*;

    async fn ends_first(first_ms: u64, second_ms: u64) -> u64 {
        let pause = |ms| Box::pin(sleep(Duration::from_millis(ms)));
        match select(pause(first_ms), pause(second_ms)).await {
            Either::Left(_) => first_ms,
            Either::Right(_) => second_ms,
        }
    }

    #[wasm_bindgen_test]
    async fn a_promise_gives_its_bytes_or_its_reason() {
        in_task(async {
            let bytes = JsValue::from(Uint8Array::from(&b"abc"[..]));
            assert_eq!(settled(Ok(Promise::resolve(&bytes))).await.unwrap(), b"abc");
            assert_eq!(settled(Ok(Promise::resolve(&JsValue::UNDEFINED))).await.unwrap(), b"");
            for (thrown, message) in [
                (Error::new("connection reset").into(), "connection reset"),
                ("plain text".into(), "plain text"),
                (JsValue::UNDEFINED, "the runtime gave no reason"),
            ] {
                let error = settled(Ok(Promise::reject(&thrown))).await.unwrap_err();
                assert_eq!(error.to_string(), message);
            }
        })
        .await;
    }

    #[wasm_bindgen_test]
    async fn a_deadline_neither_ends_with_an_earlier_one_nor_waits_for_a_later_one() {
        in_task(async {
            assert_eq!(ends_first(20, 1).await, 1);
            assert_eq!(ends_first(600_000, 40).await, 40);
            assert_eq!(ends_first(60_000, 1).await, 1);
            // The second timer is set only when the first, which nobody awaits any more, has rung.
            assert_eq!(ends_first(10, 1).await, 1);
            assert_eq!(ends_first(600_000, 30).await, 30);
        })
        .await;
    }

    #[wasm_bindgen_test]
    async fn tasks_that_take_turns_each_get_their_own_outcomes() {
        let count_up = |first: u8| {
            in_task(async move {
                for byte in first..first + 20 {
                    let bytes = JsValue::from(Uint8Array::from(&[byte][..]));
                    assert_eq!(settled(Ok(Promise::resolve(&bytes))).await.unwrap(), [byte]);
                    sleep(Duration::from_millis((byte % 3).into())).await;
                }
            })
        };
        futures::future::join(count_up(0), count_up(100)).await;
    }

    #[wasm_bindgen_test]
    async fn the_futures_of_other_crates_wake_the_task() {
        in_task(async { assert_eq!(Promise::resolve(&JsValue::from(7)).await.unwrap(), 7) }).await;
    }

    #[wasm_bindgen_test]
    async fn a_task_that_has_ended_is_freed() {
        struct Held(#[expect(dead_code)] Rc<()>);
        let witness = Rc::new(());
        let held = Held(witness.clone());
        // Unlike an async block, this future keeps what it holds until it is dropped.
        let work = poll_fn(move |_| {
            let _ = &held;
            Poll::Ready(())
        });
        spawn(Box::pin(work)).await.unwrap();
        assert_eq!(Rc::strong_count(&witness), 1);
    }
}
