//! A Workers TCP socket as a `Stream`.
//!
//! The `worker` crate's socket unwraps what the runtime throws, and a panic would fail every
//! request in flight.

use std::io;

use bytes::BytesMut;
use futures::future::LocalBoxFuture;
use wasm_bindgen::prelude::*;
use worker::{js_sys::Promise, web_sys::ReadableStream};

use super::task::{io_error, settled};
use crate::pg::Stream;

#[wasm_bindgen(module = "/src/edge/socket.mjs")]
extern "C" {
    pub type ByteReader;
    #[wasm_bindgen(constructor, catch)]
    pub fn new(stream: ReadableStream) -> Result<ByteReader, JsValue>;
    #[wasm_bindgen(method, catch)]
    pub fn read(this: &ByteReader) -> Result<Promise, JsValue>;

    type Socket;
    #[wasm_bindgen(static_method_of = Socket, catch)]
    fn through(hyperdrive: &JsValue) -> Result<Socket, JsValue>;
    #[wasm_bindgen(static_method_of = Socket, catch)]
    fn to(hostname: &str, port: u16, may_start_tls: bool) -> Result<Socket, JsValue>;
    #[wasm_bindgen(method, catch)]
    fn read(this: &Socket) -> Result<Promise, JsValue>;
    #[wasm_bindgen(method, catch)]
    fn write(this: &Socket, bytes: &[u8]) -> Result<Promise, JsValue>;
    #[wasm_bindgen(method, catch, js_name = startTls)]
    fn start_tls(this: &Socket) -> Result<Promise, JsValue>;
    #[wasm_bindgen(method, catch)]
    fn close(this: &Socket) -> Result<(), JsValue>;
}

pub struct Tcp(Socket);

impl Tcp {
    pub fn through(hyperdrive: &JsValue) -> io::Result<Self> {
        Socket::through(hyperdrive).map(Self).map_err(io_error)
    }

    pub fn to(hostname: &str, port: u16, may_start_tls: bool) -> io::Result<Self> {
        Socket::to(hostname, port, may_start_tls).map(Self).map_err(io_error)
    }
}

impl Stream for Tcp {
    fn read<'a>(&'a mut self, into: &'a mut BytesMut) -> LocalBoxFuture<'a, io::Result<usize>> {
        Box::pin(async {
            let bytes = settled(self.0.read()).await?;
            into.extend_from_slice(&bytes);
            Ok(bytes.len())
        })
    }

    fn write<'a>(&'a mut self, bytes: &'a [u8]) -> LocalBoxFuture<'a, io::Result<()>> {
        Box::pin(async { settled(self.0.write(bytes)).await.map(drop) })
    }

    fn start_tls(self: Box<Self>) -> LocalBoxFuture<'static, io::Result<Box<dyn Stream>>> {
        Box::pin(async { settled(self.0.start_tls()).await.map(|_| self as _) })
    }
}

impl Drop for Tcp {
    fn drop(&mut self) {
        // There is nothing more to do with a socket that will not close.
        let _ = self.0.close();
    }
}

#[cfg(test)]
mod tests {
    use wasm_bindgen_test::wasm_bindgen_test;
    use worker::web_sys::Response;

    use super::{super::task::in_task, *};

    #[wasm_bindgen_test]
    async fn a_stream_longer_than_the_buffer_arrives_whole() {
        in_task(async {
            let text: String = (0..50_000).map(|n| format!("{n},")).collect();
            let stream = Response::new_with_opt_str(Some(&text)).unwrap().body().unwrap();
            let (reader, mut bytes) = (ByteReader::new(stream).unwrap(), Vec::new());
            while let piece @ [_, ..] = &*settled(reader.read()).await.unwrap() {
                bytes.extend_from_slice(piece);
            }
            assert_eq!(bytes, text.as_bytes());
        })
        .await;
    }
}
