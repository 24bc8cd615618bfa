//! The runtime's request as the `http` crate's.
//!
//! `worker::Request` takes a method that it does not know for GET, and `worker::HttpRequest`
//! panics on a URL or a header that the `http` crate cannot hold.

use http::{HeaderMap, Method, Request, Uri, header};
use worker::{Headers, js_sys::Uint8Array, web_sys};

use super::{headers, socket::read_past, thrown::settled};
use crate::http::{Body, BodyError};

pub struct UnreadBody {
    request: web_sys::Request,
    declared_length: Option<u64>,
}

/// What the `http` crate cannot hold matches no route, and is refused as such.
pub fn from_runtime(request: web_sys::Request) -> Request<UnreadBody> {
    let (mut parts, ()) = Request::new(()).into_parts();
    let unreadable = || Uri::from_static("/unreadable");
    parts.method = request.method().parse().unwrap_or(Method::TRACE);
    (parts.uri, parts.headers) = match headers::from_runtime(&Headers(request.headers())) {
        Ok(headers) => (request.url().try_into().unwrap_or_else(|_| unreadable()), headers),
        Err(_) => (unreadable(), HeaderMap::new()),
    };
    let length = parts.headers.get(header::CONTENT_LENGTH);
    let declared_length = length.and_then(|length| length.to_str().ok()?.parse().ok());
    Request::from_parts(parts, UnreadBody { request, declared_length })
}

impl Body for UnreadBody {
    async fn read(self, limit: usize) -> Result<Vec<u8>, BodyError> {
        let bytes = match self.declared_length {
            Some(length) if length > limit as u64 => return Err(BodyError::TooLarge),
            // The runtime holds a body to its declared length.
            Some(_) => {
                let buffer = settled(self.request.array_buffer()).await;
                buffer.map(|buffer| Uint8Array::new(&buffer).to_vec())
            }
            None => read_past(self.request.body(), limit).await,
        };
        let bytes = bytes.map_err(|_| BodyError::Broken)?;
        if bytes.len() > limit { Err(BodyError::TooLarge) } else { Ok(bytes) }
    }
}

#[cfg(test)]
mod tests {
    use wasm_bindgen_test::wasm_bindgen_test;
    use worker::js_sys::eval;

    use super::*;

    fn request(arguments: &str) -> Request<UnreadBody> {
        from_runtime(eval(&format!("new Request({arguments})")).unwrap().into())
    }

    #[wasm_bindgen_test]
    fn a_request_keeps_its_method_url_and_every_header() {
        let request = request(
            r#"'http://localhost/mcp?groups=sql', {
                method: 'PURGE', headers: {Cookie: 'a=b', Origin: '', 'X-Any': 'é'}}"#,
        );
        assert_eq!(request.method(), "PURGE");
        assert_eq!(request.uri(), "http://localhost/mcp?groups=sql");
        let headers: Vec<_> =
            request.headers().iter().map(|(name, value)| (name.as_str(), value.as_ref())).collect();
        assert_eq!(headers, [("cookie", &b"a=b"[..]), ("origin", b""), ("x-any", "é".as_bytes())]);
    }

    #[wasm_bindgen_test]
    fn what_cannot_be_held_is_not_taken_for_something_else() {
        let odd = request(r"'http://localhost/mcp', {headers: {Origin: 'http://localhost\x01'}}");
        assert_eq!(odd.headers()["origin"], "?");
        assert_eq!(request("'http://localhost/mcp?' + 'x'.repeat(70000)").uri(), "/unreadable");
        let crowded =
            "'http://localhost/mcp', {headers: Array.from({length: 40000}, (_, n) => [n, ''])}";
        assert_eq!(request(crowded).uri(), "/unreadable");
    }

    #[wasm_bindgen_test]
    async fn a_body_is_read_up_to_its_limit_and_no_further() {
        for headers in ["{}", "{'Content-Length': 6}"] {
            let post = format!(
                "'http://localhost', {{method: 'POST', body: 'héllo', headers: {headers}}}"
            );
            let read = async |limit| request(&post).into_body().read(limit).await;
            assert!(matches!(read(6).await, Ok(bytes) if bytes == "héllo".as_bytes()));
            assert!(matches!(read(5).await, Err(BodyError::TooLarge)));
        }
    }
}
