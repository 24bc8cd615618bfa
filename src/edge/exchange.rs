//! Between the runtime's requests and responses and the `http` crate's.

use std::{cell::RefCell, io};

use http::{HeaderMap, HeaderName, HeaderValue, Request, Response, header};
use wasm_bindgen::prelude::*;
use worker::{
    js_sys::{Array, Promise},
    web_sys::{self, Headers, ReadableStream},
    worker_sys::Context,
};

use super::{
    socket::ByteReader,
    task::{io_error, settled},
};
use crate::http::{Body, BodyError, REQUEST_ID};

/// Cloudflare adds many headers of its own, and each costs a copy into our memory.
static HEADERS_READ: [HeaderName; 8] = [
    header::AUTHORIZATION,
    header::ORIGIN,
    header::ACCEPT,
    header::CONTENT_TYPE,
    header::CONTENT_LENGTH,
    HeaderName::from_static("mcp-protocol-version"),
    HeaderName::from_static("mcp-method"),
    HeaderName::from_static("mcp-name"),
];

#[wasm_bindgen(module = "/src/edge/exchange.mjs")]
extern "C" {
    pub type Exchange;
    #[wasm_bindgen(constructor)]
    pub fn new(request: web_sys::Request) -> Exchange;
    #[wasm_bindgen(method, js_name = responseOf)]
    pub fn response_of(this: &Exchange, context: Context, work: Promise) -> Promise;

    #[wasm_bindgen(method)]
    fn head(this: &Exchange, header_names: &Array) -> String;
    #[wasm_bindgen(method, catch, js_name = wholeBody)]
    fn whole_body(this: &Exchange) -> Result<Promise, JsValue>;
    #[wasm_bindgen(method, js_name = bodyStream)]
    fn body_stream(this: &Exchange) -> Option<ReadableStream>;
    #[wasm_bindgen(method)]
    fn respond(this: &Exchange, status: u16, headers: &JsValue, id: &str, body: Option<&[u8]>);
}

pub struct UnreadBody<'a> {
    exchange: &'a Exchange,
    declared_length: Option<u64>,
}

impl Exchange {
    pub fn request(&self) -> Request<UnreadBody<'_>> {
        thread_local!(static NAMES: Array = HEADERS_READ.iter().map(|name| JsValue::from(name.as_str())).collect());
        let head = NAMES.with(|names| self.head(names));
        let mut lines = head.as_bytes().split(|&byte| byte == b'\n');
        let mut next_line = || lines.next().unwrap_or_default();

        let (mut parts, ()) = Request::new(()).into_parts();
        // What the `http` crate cannot hold matches no route, and is refused as such.
        parts.method = next_line().try_into().unwrap_or(http::Method::TRACE);
        parts.uri =
            next_line().try_into().unwrap_or_else(|_| http::Uri::from_static("/unreadable"));
        parts.headers = HeaderMap::with_capacity(HEADERS_READ.len());
        for name in &HEADERS_READ {
            if let Some(value) = next_line().strip_prefix(b":") {
                let value = value.try_into().unwrap_or(HeaderValue::from_static("?"));
                parts.headers.append(name.clone(), value);
            }
        }
        let length = parts.headers.get(header::CONTENT_LENGTH);
        let declared_length = length.and_then(|length| length.to_str().ok()?.parse().ok());
        Request::from_parts(parts, UnreadBody { exchange: self, declared_length })
    }

    pub fn send(&self, response: Response<Option<String>>) {
        // Apart from the id, a response mostly has the headers of the one before.
        thread_local!(static LAST: RefCell<(Vec<(HeaderName, HeaderValue)>, JsValue)> = RefCell::default());
        let id = response.headers().get(REQUEST_ID).and_then(|id| id.to_str().ok());
        let others = response.headers().iter().filter(|(name, _)| **name != REQUEST_ID);
        let others: Vec<_> = others.map(|(name, value)| (name.clone(), value.clone())).collect();
        LAST.with_borrow_mut(|(pairs, headers)| {
            if *pairs != others {
                *headers = runtime_headers(&others).unwrap_or_default();
                *pairs = others;
            }
            // As bytes, which spares decoding them to a JavaScript string and encoding that again.
            let body = response.body().as_deref().map(str::as_bytes);
            self.respond(response.status().as_u16(), headers, id.unwrap_or_default(), body);
        });
    }
}

impl Body for UnreadBody<'_> {
    async fn read(self, limit: usize) -> Result<Vec<u8>, BodyError> {
        let bytes = match self.declared_length {
            Some(length) if length > limit as u64 => return Err(BodyError::TooLarge),
            // The runtime holds a body to its declared length.
            Some(_) => settled(self.exchange.whole_body()).await,
            None => read_past(self.exchange.body_stream(), limit).await,
        };
        let bytes = bytes.map_err(|_| BodyError::Broken)?;
        if bytes.len() > limit { Err(BodyError::TooLarge) } else { Ok(bytes) }
    }
}

/// Stops at the end of the body, or soon after `limit`.
async fn read_past(stream: Option<ReadableStream>, limit: usize) -> io::Result<Vec<u8>> {
    let mut bytes = Vec::new();
    if let Some(stream) = stream {
        let reader = ByteReader::new(stream).map_err(io_error)?;
        while bytes.len() <= limit
            && let piece @ [_, ..] = &*settled(reader.read()).await?
        {
            bytes.extend_from_slice(piece);
        }
    }
    Ok(bytes)
}

fn runtime_headers(pairs: &[(HeaderName, HeaderValue)]) -> Result<JsValue, JsValue> {
    let headers = Headers::new()?;
    for (name, value) in pairs {
        headers.append(name.as_str(), value.to_str().unwrap_or_default())?;
    }
    Ok(headers.into())
}

#[cfg(test)]
mod tests {
    use wasm_bindgen_test::wasm_bindgen_test;
    use worker::js_sys::{JSON, eval};

    use super::{super::task::in_task, *};

    fn post(body: &str) -> Exchange {
        let init = web_sys::RequestInit::new();
        init.set_method("POST");
        init.set_body(&body.into());
        init.set_headers(&JSON::parse(r#"{"Authorization": "Bearer t", "Origin": ""}"#).unwrap());
        let url = "http://localhost/mcp?groups=sql";
        Exchange::new(web_sys::Request::new_with_str_and_init(url, &init).unwrap())
    }

    async fn sent(response: http::response::Builder) -> web_sys::Response {
        let exchange = post("");
        let context = eval("({ waitUntil() {} })").unwrap().unchecked_into();
        exchange.send(response.body(None).unwrap());
        exchange.response_of(context, Promise::resolve(&JsValue::NULL)).await.unwrap().into()
    }

    #[wasm_bindgen_test]
    fn a_request_keeps_its_method_query_and_headers() {
        let exchange = post("");
        let request = exchange.request();
        assert_eq!(
            (request.method().as_str(), request.uri().query()),
            ("POST", Some("groups=sql"))
        );
        assert_eq!(request.headers()["authorization"], "Bearer t");
        assert_eq!(request.headers()["origin"], "");
        assert_eq!(request.headers().get("mcp-name"), None);
    }

    #[wasm_bindgen_test]
    async fn a_body_is_read_up_to_its_limit_and_no_further() {
        in_task(async {
            let read = async |limit| post("héllo").request().into_body().read(limit).await;
            assert!(matches!(read(6).await, Ok(bytes) if bytes == "héllo".as_bytes()));
            assert!(matches!(read(5).await, Err(BodyError::TooLarge)));
        })
        .await;
    }

    #[wasm_bindgen_test]
    async fn a_response_has_no_header_of_an_earlier_or_a_later_one() {
        let with = |id: &str| Response::builder().header(REQUEST_ID, id).header("allow", "POST");
        let responses = [
            sent(with("a").header("retry-after", "60")).await,
            sent(with("b")).await,
            sent(with("c")).await,
            sent(with("d").header("retry-after", "10")).await,
        ];
        let values = |name| responses.each_ref().map(|r| r.headers().get(name).unwrap());
        assert_eq!(values("x-request-id"), ["a", "b", "c", "d"].map(|id| Some(id.into())));
        assert_eq!(values("retry-after"), [Some("60".into()), None, None, Some("10".into())]);
    }
}
