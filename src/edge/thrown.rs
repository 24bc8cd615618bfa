//! What the runtime throws, as an I/O error.

use std::io;

use wasm_bindgen::prelude::*;
use worker::js_sys::{Error, Promise};

/// A call that gives a promise can fail at once, or later.
pub async fn settled(promise: Result<Promise, JsValue>) -> io::Result<JsValue> {
    promise.map_err(io_error)?.await.map_err(io_error)
}

pub fn io_error(thrown: JsValue) -> io::Error {
    let message = thrown
        .dyn_ref::<Error>()
        .map(|error| error.message().into())
        .or_else(|| thrown.as_string());
    io::Error::other(message.unwrap_or_else(|| "the runtime gave no reason".into()))
}

#[cfg(test)]
mod tests {
    use wasm_bindgen_test::wasm_bindgen_test;

    use super::*;

    #[wasm_bindgen_test]
    async fn a_failure_gives_its_reason_whenever_it_comes() {
        for (thrown, message) in [
            (Error::new("connection reset").into(), "connection reset"),
            ("plain text".into(), "plain text"),
            (JsValue::UNDEFINED, "the runtime gave no reason"),
        ] {
            for promise in [Ok(Promise::reject(&thrown)), Err(thrown)] {
                assert_eq!(settled(promise).await.unwrap_err().to_string(), message);
            }
        }
    }
}
