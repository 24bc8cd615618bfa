//! The `http` crate's response as the runtime's.

use std::{io, pin::pin};

use futures::{StreamExt, future::select, stream::LocalBoxStream};
use http::Response;
use wasm_bindgen::prelude::*;
use worker::{
    Result,
    js_sys::{Promise, Uint8Array},
    web_sys::{self, ReadableStream},
};

use super::{headers, thrown::settled};

pub type Chunks = LocalBoxStream<'static, io::Result<Vec<u8>>>;

#[wasm_bindgen(module = "/src/edge/response.mjs")]
extern "C" {
    type ByteWriter;
    #[wasm_bindgen(constructor, catch)]
    fn new() -> Result<ByteWriter, JsValue>;
    #[wasm_bindgen(method)]
    fn body(this: &ByteWriter) -> ReadableStream;
    #[wasm_bindgen(method, catch)]
    fn write(this: &ByteWriter, bytes: &[u8]) -> Result<Promise, JsValue>;
    #[wasm_bindgen(method)]
    fn finish(this: &ByteWriter);
    #[wasm_bindgen(method, js_name = failUnlessFinished)]
    fn fail_unless_finished(this: &ByteWriter, reason: &str);
}

/// Holds a streamed body. The runtime is not given that, since it may abandon it without dropping
/// it, and the body may hold a connection.
pub struct Feeder {
    chunks: Chunks,
    client: ByteWriter,
}

/// `stream` takes the place of the response's own body.
pub fn to_runtime(
    response: Response<Option<String>>,
    stream: Option<Chunks>,
) -> Result<(web_sys::Response, Option<Feeder>)> {
    // `worker::Response` panics on a status that the runtime refuses, or that allows no body.
    let init = web_sys::ResponseInit::new();
    init.set_status(response.status().as_u16());
    init.set_headers(&headers::to_runtime(response.headers())?.0);

    let Some(chunks) = stream else {
        // As bytes, which spares decoding them to a JavaScript string and encoding that again.
        let body = response.body().as_ref().map(|text| Uint8Array::from(text.as_bytes()));
        let body = body.as_deref();
        return Ok((web_sys::Response::new_with_opt_buffer_source_and_init(body, &init)?, None));
    };
    let client = ByteWriter::new()?;
    let body = client.body();
    let response = web_sys::Response::new_with_opt_readable_stream_and_init(Some(&body), &init)?;
    Ok((response, Some(Feeder { chunks, client })))
}

impl Feeder {
    /// Stays one chunk ahead of the client.
    pub async fn feed_until(mut self, hung_up: impl Future<Output = ()>) {
        let (chunks, client) = (&mut self.chunks, &self.client);
        let feed = async {
            while let Some(chunk) = chunks.next().await {
                let sent = async { settled(client.write(&chunk?)).await };
                if let Err(error) = sent.await {
                    return client.fail_unless_finished(&error.to_string());
                }
            }
            client.finish();
        };
        select(pin!(feed), pin!(hung_up)).await;
    }
}

impl Drop for Feeder {
    fn drop(&mut self) {
        self.client.fail_unless_finished("the client hung up");
    }
}

#[cfg(test)]
mod tests {
    use std::{cell::Cell, rc::Rc};

    use futures::{
        future::{join, pending},
        stream,
    };
    use wasm_bindgen_test::wasm_bindgen_test;
    use worker::js_sys::{Promise, eval};

    use super::*;

    fn streaming(chunks: Chunks) -> (web_sys::Response, Feeder) {
        let head = Response::builder().status(201).header("x-kind", "csv");
        let (response, feeder) =
            to_runtime(head.body(Some("unused".into())).unwrap(), Some(chunks)).unwrap();
        (response, feeder.unwrap())
    }

    /// Counts the chunks that were taken.
    fn endless(taken: &Rc<Cell<u32>>) -> Chunks {
        let taken = taken.clone();
        Box::pin(stream::repeat_with(move || {
            taken.set(taken.get() + 1);
            Ok(b"row\n".to_vec())
        }))
    }

    #[wasm_bindgen_test]
    async fn a_stream_becomes_the_body() {
        let chunks = stream::iter(["a,", "", "é"].map(|text| Ok(text.into())));
        let (response, feeder) = streaming(Box::pin(chunks));
        assert_eq!(response.status(), 201);
        assert_eq!(response.headers().get("x-kind").unwrap().unwrap(), "csv");
        let (text, ()) = join(settled(response.text()), feeder.feed_until(pending())).await;
        assert_eq!(text.unwrap(), "a,é");
    }

    #[wasm_bindgen_test]
    async fn a_stream_that_fails_does_not_pass_for_a_whole_body() {
        let chunks = stream::iter([Ok("a,".into()), Err(io::Error::other("connection lost"))]);
        let (response, feeder) = streaming(Box::pin(chunks.chain(stream::pending())));
        let (text, ()) = join(settled(response.text()), feeder.feed_until(pending())).await;
        assert_eq!(text.unwrap_err().to_string(), "connection lost");
    }

    #[wasm_bindgen_test]
    async fn a_stream_waits_for_its_reader_and_is_dropped_on_a_hang_up() {
        let taken = Rc::default();
        let (_unread, feeder) = streaming(endless(&taken));
        let next_turn = Promise::from(eval("new Promise((r) => setImmediate(r))").unwrap());
        feeder.feed_until(async { drop(next_turn.await) }).await;
        assert_eq!((taken.get(), Rc::strong_count(&taken)), (1, 1));
    }

    #[wasm_bindgen_test]
    async fn a_stream_is_dropped_when_its_reader_cancels() {
        let taken = Rc::default();
        let (response, feeder) = streaming(endless(&taken));
        response.body().unwrap().cancel().await.unwrap();
        feeder.feed_until(pending()).await;
        assert_eq!(Rc::strong_count(&taken), 1);
    }

    #[wasm_bindgen_test]
    fn a_response_that_the_runtime_refuses_is_an_error() {
        let response = Response::builder().status(204).body(Some("body".into())).unwrap();
        assert!(to_runtime(response, None).is_err());
    }
}
