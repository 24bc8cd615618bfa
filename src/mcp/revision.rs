//! Which revision of MCP a request speaks, and what that revision demands of it.

use base64::{Engine, prelude::BASE64_STANDARD};
use http::{HeaderMap, StatusCode};
use rmcp::model::{ErrorCode, ErrorData, ProtocolVersion};
use serde_json::{Value, json};

use super::message::Request;
use crate::output::shorten;

pub(super) const MODERN: ProtocolVersion = ProtocolVersion::V_2026_07_28;
/// Newest first. The last was never published, but early SDKs offer it.
pub(super) const LEGACY: [&str; 5] =
    ["2025-11-25", "2025-06-18", "2025-03-26", "2024-11-05", "2024-10-07"];

const VERSION_HEADER: &str = "MCP-Protocol-Version";
const VERSION_KEY: &str = "io.modelcontextprotocol/protocolVersion";
pub(super) const CAPABILITIES_KEY: &str = "io.modelcontextprotocol/clientCapabilities";

#[derive(Clone, Copy, PartialEq)]
pub(super) enum Era {
    /// Opens with `initialize`.
    Legacy,
    /// Every request names its revision, in `_meta` and in headers.
    Modern,
}

impl Era {
    pub fn status_for(self, error: &ErrorData) -> StatusCode {
        if self == Self::Modern && error.code == ErrorCode::METHOD_NOT_FOUND {
            StatusCode::NOT_FOUND
        } else {
            StatusCode::OK
        }
    }
}

pub(super) fn era_of(headers: &HeaderMap, request: &Request) -> Result<Era, ErrorData> {
    let meta = |key| request.params.get("_meta")?.get(key);
    let in_header = header(headers, VERSION_HEADER);
    if meta(VERSION_KEY).is_none() && in_header.is_none_or(|version| LEGACY.contains(&version)) {
        return Ok(Era::Legacy);
    }
    let has_capabilities = meta(CAPABILITIES_KEY).is_some_and(Value::is_object);
    let Some(version) = meta(VERSION_KEY).and_then(Value::as_str).filter(|_| has_capabilities)
    else {
        let message = format!(
            "params._meta needs {VERSION_KEY} and {CAPABILITIES_KEY}, unless {VERSION_HEADER} is absent or one of {}.",
            LEGACY.join(", ")
        );
        return Err(ErrorData::invalid_params(message, None));
    };

    expect_header(VERSION_HEADER, in_header, version)?;
    expect_header("Mcp-Method", header(headers, "Mcp-Method"), &request.method)?;
    let name = match request.method.as_str() {
        "tools/call" | "prompts/get" => request.text_param("name"),
        "resources/read" => request.text_param("uri"),
        _ => None,
    };
    if let Some(name) = name {
        expect_header("Mcp-Name", header(headers, "Mcp-Name").and_then(decoded).as_deref(), name)?;
    }
    if version != MODERN.as_str() {
        let data = json!({ "supported": [MODERN], "requested": shorten(version, 100) });
        let message = "This protocol version is not supported. Versions up to 2025-11-25 work through initialize.";
        return Err(ErrorData::new(ErrorCode::UNSUPPORTED_PROTOCOL_VERSION, message, Some(data)));
    }
    Ok(Era::Modern)
}

/// Later legacy revisions dropped batches too, but clients that send them there expect an answer.
pub(super) fn check_batch(headers: &HeaderMap, messages: &[Value]) -> Result<(), ErrorData> {
    let names_version = |message: &Value| {
        message.pointer("/params/_meta").is_some_and(|meta| meta.get(VERSION_KEY).is_some())
    };
    if header(headers, VERSION_HEADER).is_none_or(|version| LEGACY.contains(&version))
        && !messages.iter().any(names_version)
    {
        return Ok(());
    }
    Err(ErrorData::invalid_request(
        "This protocol version has no batches. Send one message per request.",
        None,
    ))
}

/// Revisions are dates, so they compare as text.
pub(super) fn omits_null_id(headers: &HeaderMap, message: &Value) -> bool {
    let params = message.get("params");
    let in_body = params.and_then(|params| {
        params.get("_meta").and_then(|meta| meta.get(VERSION_KEY)).or(params.get("protocolVersion"))
    });
    let version = header(headers, VERSION_HEADER).or(in_body.and_then(Value::as_str));
    version.is_some_and(|version| version >= "2025-11-25")
}

fn header<'a>(headers: &'a HeaderMap, name: &str) -> Option<&'a str> {
    headers.get(name).map(|value| value.to_str().unwrap_or_default().trim())
}

fn expect_header(name: &str, found: Option<&str>, in_body: &str) -> Result<(), ErrorData> {
    if found == Some(in_body) {
        return Ok(());
    }
    Err(ErrorData::header_mismatch(
        format!("The {name} header is missing, or differs from the body."),
        None,
    ))
}

/// A header carries text that is not plain ASCII as `=?base64?...?=`.
fn decoded(value: &str) -> Option<String> {
    match value.strip_prefix("=?base64?").and_then(|rest| rest.strip_suffix("?=")) {
        Some(encoded) => String::from_utf8(BASE64_STANDARD.decode(encoded).ok()?).ok(),
        None => Some(value.to_owned()),
    }
}
