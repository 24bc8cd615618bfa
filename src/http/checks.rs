//! Checks on a request's origin, form and size.

use http::{HeaderMap, HeaderName, Method, header, request::Parts};

use super::{Body, BodyError, Refusal};
use crate::{access::Access, config::Origins, memory::Hold};

/// These leave room for the longest query, or the longest migration, with every character escaped.
/// Fifty requests of the smaller size fit one isolate, and two of the larger.
const MAX_BODY_BYTES: usize = 640 * 1024;
const MAX_BODY_BYTES_WITH_WRITES: usize = 8 * 1024 * 1024;

const MOST_ORIGIN_CHARS_LOGGED: usize = 200;

/// Most clients send no Origin. Matching it to the Host would let DNS rebinding through.
pub(super) fn origin(headers: &HeaderMap, allowed: &Origins) -> Result<(), Refusal> {
    let Some(origin) = headers.get(header::ORIGIN) else {
        return Ok(());
    };
    let origin = origin.to_str().unwrap_or_default();
    if allowed.allow(origin) {
        return Ok(());
    }
    Err(Refusal::ForbiddenOrigin(origin.chars().take(MOST_ORIGIN_CHARS_LOGGED).collect()))
}

/// Says whether the header `name` lists one of the `wanted` media types.
pub(super) fn names_media_type(headers: &HeaderMap, name: HeaderName, wanted: &[&str]) -> bool {
    let values = headers.get_all(name).iter().filter_map(|value| value.to_str().ok());
    let mut types =
        values.flat_map(|value| value.split(',')).filter_map(|item| item.split(';').next());
    types.any(|found| wanted.iter().any(|wanted| found.trim().eq_ignore_ascii_case(wanted)))
}

pub(super) fn is_json_post(request: &Parts) -> Result<(), Refusal> {
    let names = |name, wanted: &[&str]| names_media_type(&request.headers, name, wanted);
    if request.method != Method::POST {
        Err(Refusal::MethodNotAllowed)
    } else if request.headers.contains_key(header::ACCEPT)
        && !names(header::ACCEPT, &["application/json", "application/*", "*/*"])
    {
        Err(Refusal::NotAcceptable)
    } else if !names(header::CONTENT_TYPE, &["application/json"]) {
        Err(Refusal::UnsupportedMediaType)
    } else {
        Ok(())
    }
}

/// The hold is for what is made of the body, and must be kept until the request is answered.
pub(super) async fn read_body(
    body: impl Body,
    headers: &HeaderMap,
    access: &Access<'_>,
) -> Result<(Vec<u8>, Hold), Refusal> {
    let limit =
        if access.write_grant().is_some() { MAX_BODY_BYTES_WITH_WRITES } else { MAX_BODY_BYTES };
    let declared = headers.get(header::CONTENT_LENGTH).and_then(|length| length.to_str().ok());
    let declared =
        declared.and_then(|length| length.parse().ok()).filter(|length| *length <= limit);
    let mut hold = Hold::default();
    // Reading takes the memory, so a body of known length is covered before it is read.
    hold.cover_body(declared.unwrap_or(0)).map_err(|_| Refusal::NoRoom)?;
    let bytes = read_up_to(body, limit).await?;
    hold.cover_body(bytes.len()).map_err(|_| Refusal::NoRoom)?;
    Ok((bytes, hold))
}

pub(super) async fn read_up_to(body: impl Body, limit: usize) -> Result<Vec<u8>, Refusal> {
    body.read(limit).await.map_err(|error| match error {
        BodyError::TooLarge => Refusal::TooLarge { limit },
        BodyError::Broken => Refusal::BadRequest("The body broke off before its end.".into()),
    })
}
