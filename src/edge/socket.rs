//! A Workers TCP socket as a `Stream`.
//!
//! `worker::Socket` unwraps what `startTls` throws, is not closed when dropped, and makes a reader
//! and a buffer for each read, which piles up garbage under a long result.

use std::io;

use bytes::BytesMut;
use futures::future::LocalBoxFuture;
use wasm_bindgen::prelude::*;
use worker::{
    js_sys::{Promise, Uint8Array},
    web_sys::ReadableStream,
};

use super::thrown::{io_error, settled};
use crate::pg::Stream;

#[wasm_bindgen(module = "/src/edge/socket.mjs")]
extern "C" {
    type ByteReader;
    #[wasm_bindgen(constructor, catch)]
    fn new(stream: ReadableStream) -> Result<ByteReader, JsValue>;
    #[wasm_bindgen(method, catch)]
    fn read(this: &ByteReader) -> Result<Promise, JsValue>;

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
            let bytes = piece(self.0.read()).await?;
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

/// Reads a body to its end, or to soon after `limit`.
pub async fn read_past(stream: Option<ReadableStream>, limit: usize) -> io::Result<Vec<u8>> {
    let mut bytes = Vec::new();
    if let Some(stream) = stream {
        let reader = ByteReader::new(stream).map_err(io_error)?;
        while bytes.len() <= limit
            && let piece @ [_, ..] = &*piece(reader.read()).await?
        {
            bytes.extend_from_slice(piece);
        }
    }
    Ok(bytes)
}

/// Empty at the end of the stream.
async fn piece(read: Result<Promise, JsValue>) -> io::Result<Vec<u8>> {
    Ok(settled(read).await?.dyn_ref().map(Uint8Array::to_vec).unwrap_or_default())
}

#[cfg(test)]
mod tests {
    use wasm_bindgen_test::wasm_bindgen_test;
    use worker::{js_sys::eval, web_sys::Response};

    use super::*;

    #[wasm_bindgen_test]
    async fn a_stream_longer_than_the_buffer_arrives_whole() {
        let text: String = (0..50_000).map(|n| format!("{n},")).collect();
        let stream = Response::new_with_opt_str(Some(&text)).unwrap().body();
        assert_eq!(read_past(stream, usize::MAX).await.unwrap(), text.as_bytes());
    }

    #[wasm_bindgen_test]
    async fn dropping_a_socket_ends_its_wait() {
        let silent = "({ connect: () => ({
            readable: new ReadableStream({ type: 'bytes' }),
            writable: new WritableStream(),
            close: () => new Promise(() => {}),
        }) })";
        let socket = Tcp::through(&eval(silent).unwrap()).unwrap();
        let read = socket.0.read();
        drop(socket);
        assert_eq!(settled(read).await.unwrap_err().to_string(), "the socket was closed");
    }
}
