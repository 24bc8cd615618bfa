//! Between the runtime's requests and responses and the `http` crate's.

use bytes::BytesMut;
use http::{HeaderValue, Request, Response};
use serde_json::json;
use wasm_bindgen::{JsCast, JsValue};
use worker::{
    js_sys::{JSON, Uint8Array},
    wasm_bindgen_futures::JsFuture,
    web_sys,
};

use super::{
    bindings::{Headers, constant},
    socket::ByteReader,
};
use crate::http::{Body, BodyError};

/// Cloudflare adds many headers of its own, and each costs a copy into our memory.
const HEADERS_READ: [&str; 7] = [
    "authorization",
    "origin",
    "accept",
    "content-type",
    "mcp-protocol-version",
    "mcp-method",
    "mcp-name",
];

pub fn request(raw: web_sys::Request) -> Request<web_sys::Request> {
    let (method, url, headers) =
        (raw.method(), raw.url(), raw.headers().unchecked_into::<Headers>());
    let mut request = Request::new(raw);
    // What the `http` crate cannot hold matches no route, and is refused as such.
    *request.method_mut() = method.parse().unwrap_or(http::Method::TRACE);
    *request.uri_mut() = url.parse().unwrap_or_else(|_| http::Uri::from_static("/unreadable"));
    for name in HEADERS_READ {
        if let Some(value) = headers.get(&constant(name)) {
            request
                .headers_mut()
                .insert(name, value.try_into().unwrap_or(HeaderValue::from_static("?")));
        }
    }
    request
}

pub fn response(response: Response<Option<String>>) -> Result<web_sys::Response, JsValue> {
    let (parts, body) = response.into_parts();
    let headers = parts
        .headers
        .iter()
        .map(|(name, value)| (name.as_str(), value.to_str().unwrap_or_default()));
    // One text to decode, in place of two for each header.
    let init = json!({ "status": parts.status.as_u16(), "headers": headers.collect::<serde_json::Value>() });
    let init: web_sys::ResponseInit = JSON::parse(&init.to_string())?.unchecked_into();
    // As bytes, which spares decoding them to a JavaScript string and encoding that again.
    let body = body.map(|body| Uint8Array::from(body.as_bytes()));
    web_sys::Response::new_with_opt_buffer_source_and_init(body.as_deref(), &init)
}

impl Body for web_sys::Request {
    async fn read(self, limit: usize) -> Result<Vec<u8>, BodyError> {
        let declared = self.headers().unchecked_into::<Headers>().get(&constant("content-length"));
        let bytes = match declared.and_then(|length| length.parse::<u64>().ok()) {
            Some(length) if length > limit as u64 => return Err(BodyError::TooLarge),
            // The runtime holds a body to its declared length.
            Some(_) => read_whole(&self).await,
            None => read_past(&self, limit).await,
        };
        let bytes = bytes.map_err(|_| BodyError::Broken)?;
        if bytes.len() > limit { Err(BodyError::TooLarge) } else { Ok(bytes) }
    }
}

async fn read_whole(request: &web_sys::Request) -> Result<Vec<u8>, JsValue> {
    Ok(Uint8Array::new(&JsFuture::from(request.array_buffer()?).await?).to_vec())
}

/// Stops at the end of the body, or soon after `limit`.
async fn read_past(request: &web_sys::Request, limit: usize) -> Result<Vec<u8>, JsValue> {
    let mut bytes = BytesMut::new();
    if let Some(stream) = request.body() {
        let mut reader = ByteReader::new(stream)?;
        while bytes.len() <= limit && reader.read(&mut bytes).await? > 0 {}
    }
    Ok(bytes.into())
}

#[cfg(test)]
mod tests {
    use wasm_bindgen_test::wasm_bindgen_test;

    use super::{super::bindings::object, *};

    fn post(body: &str) -> web_sys::Request {
        let init = web_sys::RequestInit::new();
        init.set_method("POST");
        init.set_body(&body.into());
        init.set_headers(&object(&[("Authorization", "Bearer t".into())]));
        web_sys::Request::new_with_str_and_init("http://localhost/mcp?groups=sql", &init).unwrap()
    }

    #[wasm_bindgen_test]
    fn a_request_keeps_its_method_query_and_token() {
        let request = request(post(""));
        assert_eq!(
            (request.method().as_str(), request.uri().query()),
            ("POST", Some("groups=sql"))
        );
        assert_eq!(request.headers()["authorization"], "Bearer t");
    }

    #[wasm_bindgen_test]
    async fn a_body_is_read_up_to_its_limit_and_no_further() {
        assert!(matches!(post("héllo").read(6).await, Ok(bytes) if bytes == "héllo".as_bytes()));
        assert!(matches!(post("héllo").read(5).await, Err(BodyError::TooLarge)));
    }
}
