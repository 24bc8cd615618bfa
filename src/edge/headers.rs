//! Between the runtime's headers and the `http` crate's.
//!
//! The `worker` crate's conversions panic on a value that is not plain text.

use http::{HeaderMap, HeaderName, HeaderValue, header::MaxSizeReached};
use worker::Headers;

pub fn from_runtime(headers: &Headers) -> Result<HeaderMap, MaxSizeReached> {
    let mut map = HeaderMap::new();
    for (name, value) in headers {
        if let Ok(name) = HeaderName::try_from(name) {
            let value = HeaderValue::from_bytes(value.as_bytes());
            // An unreadable Origin must not pass for none.
            map.try_append(name, value.unwrap_or(HeaderValue::from_static("?")))?;
        }
    }
    Ok(map)
}

pub fn to_runtime(map: &HeaderMap) -> worker::Result<Headers> {
    let headers = Headers::new();
    for (name, value) in map {
        headers.append(name.as_str(), &String::from_utf8_lossy(value.as_bytes()))?;
    }
    Ok(headers)
}
