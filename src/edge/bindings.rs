//! The runtime's objects, declared so that whatever can throw returns an error.
//!
//! The `worker` crate's wrappers of these unwrap, and a panic would fail every request in flight.

use std::{cell::RefCell, collections::BTreeMap, io};

use wasm_bindgen::prelude::*;
use worker::{
    js_sys::{Error, Promise, Uint8Array},
    worker_sys::Socket,
};

#[wasm_bindgen]
extern "C" {
    pub type Hyperdrive;
    #[wasm_bindgen(method, catch)]
    pub fn connect(this: &Hyperdrive) -> Result<Socket, JsValue>;
    #[wasm_bindgen(method, getter)]
    pub fn user(this: &Hyperdrive) -> Option<String>;
    #[wasm_bindgen(method, getter)]
    pub fn password(this: &Hyperdrive) -> Option<String>;
    #[wasm_bindgen(method, getter)]
    pub fn database(this: &Hyperdrive) -> Option<String>;

    pub type Headers;
    #[wasm_bindgen(method)]
    pub fn get(this: &Headers, name: &JsValue) -> Option<String>;

    pub type Readable;
    #[wasm_bindgen(method, catch, js_name = getReader)]
    pub fn get_reader(this: &Readable, options: &JsValue) -> Result<Reader, JsValue>;

    /// Reads into a buffer that it is lent.
    pub type Reader;
    #[wasm_bindgen(method, catch)]
    pub fn read(this: &Reader, into: &Uint8Array) -> Result<Promise, JsValue>;
    #[wasm_bindgen(method, catch, js_name = releaseLock)]
    pub fn release_lock(this: &Reader) -> Result<(), JsValue>;

    pub type ReadResult;
    #[wasm_bindgen(method, getter)]
    pub fn value(this: &ReadResult) -> Option<Uint8Array>;
}

/// One of a fixed set of names. Decoding a string is a call into the runtime, so each is kept.
pub fn constant(name: &str) -> JsValue {
    thread_local!(static NAMES: RefCell<BTreeMap<String, JsValue>> = RefCell::default());
    NAMES.with_borrow_mut(|names| match names.get(name) {
        Some(known) => known.clone(),
        None => names.entry(name.into()).or_insert(name.into()).clone(),
    })
}

/// A plain object with these properties.
pub fn object(properties: &[(&str, JsValue)]) -> JsValue {
    let object = worker::js_sys::Object::new();
    for (name, value) in properties {
        // Setting a property of a new plain object cannot fail.
        let _ = worker::js_sys::Reflect::set(&object, &constant(name), value);
    }
    object.into()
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
    fn whatever_is_thrown_becomes_a_message() {
        assert_eq!(io_error(Error::new("connection reset").into()).to_string(), "connection reset");
        assert_eq!(io_error("plain text".into()).to_string(), "plain text");
        assert_eq!(io_error(JsValue::UNDEFINED).to_string(), "the runtime gave no reason");
    }
}
