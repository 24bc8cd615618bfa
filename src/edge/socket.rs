//! A Workers TCP socket as a `Stream`.

use std::io;

use bytes::BytesMut;
use futures::future::LocalBoxFuture;
use wasm_bindgen::{JsCast, JsValue, closure::Closure};
use worker::{
    js_sys::{Promise, Uint8Array},
    wasm_bindgen_futures::JsFuture,
    web_sys::{ReadableStream, WritableStreamDefaultWriter},
    worker_sys,
};

use super::bindings::{ReadResult, Readable, Reader, constant, io_error, object};
use crate::pg::Stream;

/// Most requests and replies are small, and large buffers make the garbage collector run often.
const FIRST_BUFFER_BYTES: u32 = 4 * 1024;
const LARGE_BUFFER_BYTES: u32 = 128 * 1024;

/// Reads a byte stream through one buffer, so that a long stream leaves no garbage behind.
pub struct ByteReader {
    reader: Reader,
    buffer: Option<Uint8Array>,
}

impl ByteReader {
    pub fn new(stream: ReadableStream) -> Result<Self, JsValue> {
        let reader = stream
            .unchecked_into::<Readable>()
            .get_reader(&object(&[("mode", constant("byob"))]))?;
        Ok(Self { reader, buffer: None })
    }

    pub async fn read(&mut self, into: &mut BytesMut) -> Result<usize, JsValue> {
        let buffer =
            self.buffer.take().unwrap_or_else(|| Uint8Array::new_with_length(FIRST_BUFFER_BYTES));
        let result: ReadResult = JsFuture::from(self.reader.read(&buffer)?).await?.unchecked_into();
        let Some(bytes) = result.value().filter(|bytes| bytes.length() > 0) else {
            return Ok(0);
        };
        let (start, length) = (into.len(), bytes.length() as usize);
        into.resize(start + length, 0);
        bytes.copy_to(into.split_at_mut(start).1);
        // The read took our buffer, and `bytes` is a view of the same memory.
        let memory = bytes.buffer();
        let is_outgrown =
            length == FIRST_BUFFER_BYTES as usize && memory.byte_length() == FIRST_BUFFER_BYTES;
        self.buffer = Some(if is_outgrown {
            Uint8Array::new_with_length(LARGE_BUFFER_BYTES)
        } else {
            Uint8Array::new(&memory)
        });
        Ok(length)
    }
}

pub struct Socket {
    /// `None` once TLS has taken it over.
    raw: Option<worker_sys::Socket>,
    reader: ByteReader,
    writer: WritableStreamDefaultWriter,
}

impl Socket {
    /// The socket need not be open yet: writes wait for that, and reads report a failure.
    pub fn new(raw: Result<worker_sys::Socket, JsValue>) -> io::Result<Self> {
        let with_streams = |raw: worker_sys::Socket| {
            let (reader, writer) =
                (ByteReader::new(raw.readable()?)?, raw.writable()?.get_writer()?);
            Ok(Self { raw: Some(raw), reader, writer })
        };
        raw.and_then(with_streams).map_err(io_error)
    }
}

impl Stream for Socket {
    fn read<'a>(&'a mut self, into: &'a mut BytesMut) -> LocalBoxFuture<'a, io::Result<usize>> {
        Box::pin(async { self.reader.read(into).await.map_err(io_error) })
    }

    fn write<'a>(&'a mut self, bytes: &'a [u8]) -> LocalBoxFuture<'a, io::Result<()>> {
        let written = JsFuture::from(self.writer.write_with_chunk(&Uint8Array::from(bytes)));
        Box::pin(async { written.await.map(drop).map_err(io_error) })
    }

    fn start_tls(mut self: Box<Self>) -> LocalBoxFuture<'static, io::Result<Box<dyn Stream>>> {
        self.writer.release_lock();
        let secure = self
            .reader
            .reader
            .release_lock()
            .and_then(|()| self.raw.take().ok_or(JsValue::UNDEFINED)?.start_tls());
        Box::pin(async {
            let opened = secure.clone().and_then(|raw| raw.opened()).map_err(io_error)?;
            let socket = Self::new(secure)?;
            JsFuture::from(opened).await.map_err(io_error)?;
            Ok(Box::new(socket) as _)
        })
    }
}

impl Drop for Socket {
    fn drop(&mut self) {
        if let Some(raw) = &self.raw {
            ignore(raw.close());
        }
    }
}

/// Reads and writes report a broken socket. Left alone, this promise would log it as uncaught.
fn ignore(promise: Result<Promise, JsValue>) {
    thread_local!(static NOTHING: Closure<dyn FnMut(JsValue)> = Closure::new(drop::<JsValue>));
    if let Ok(promise) = promise {
        drop(NOTHING.with(|nothing| promise.catch(nothing)));
    }
}

#[cfg(test)]
mod tests {
    use wasm_bindgen_test::wasm_bindgen_test;
    use worker::web_sys::Response;

    use super::*;

    #[wasm_bindgen_test]
    async fn a_stream_longer_than_the_buffer_arrives_whole() {
        let text: String = (0..50_000).map(|n| format!("{n},")).collect();
        let stream = Response::new_with_opt_str(Some(&text)).unwrap().body().unwrap();
        let (mut reader, mut bytes) = (ByteReader::new(stream).unwrap(), BytesMut::new());
        while reader.read(&mut bytes).await.unwrap() > 0 {}
        assert_eq!(bytes, text.as_bytes());
    }
}
