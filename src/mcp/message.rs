//! JSON-RPC messages in and out.

use http::StatusCode;
use rmcp::model::ErrorData;
use serde_json::{Map, Value, json};

use crate::{
    json::{self, Refusal},
    output::shorten,
    toolbox::Wanted,
};

const MAX_BATCH: usize = 20;

pub enum Payload {
    One(Value),
    Batch(Vec<Value>),
}

pub(super) struct Request {
    pub id: Value,
    pub method: String,
    pub params: Map<String, Value>,
}

pub struct Response {
    pub status: StatusCode,
    /// JSON.
    pub body: Option<String>,
}

impl Payload {
    pub fn parse(body: &[u8]) -> Result<Self, Response> {
        let refuse = |error| Response::error(StatusCode::BAD_REQUEST, &Value::Null, &error);
        let invalid = |message: String| refuse(ErrorData::invalid_request(message, None));
        let body = body.strip_prefix("\u{feff}".as_bytes()).unwrap_or(body);
        match json::parse_request(body) {
            Ok(Value::Array(batch)) if (1..=MAX_BATCH).contains(&batch.len()) => {
                Ok(Self::Batch(batch))
            }
            Ok(Value::Array(_)) => {
                Err(invalid(format!("A batch must hold 1 to {MAX_BATCH} messages.")))
            }
            Ok(message) => Ok(Self::One(message)),
            Err(Refusal::TooDeep(most)) => {
                Err(invalid(format!("The JSON is nested more than {most} levels deep.")))
            }
            Err(Refusal::TooManyValues(most)) => Err(invalid(format!(
                "The JSON holds more than {most} values. Pass a long list as one text parameter."
            ))),
            Err(Refusal::Contradiction(key)) => Err(invalid(format!(
                "An object gives the key {} two different values, so nothing was run.",
                json!(shorten(&key, 100))
            ))),
            Err(Refusal::Malformed(error)) => Err(refuse(ErrorData::parse_error(
                format!("The body is not JSON in UTF-8: {error}."),
                None,
            ))),
        }
    }

    pub fn tool_calls(&self) -> usize {
        self.with_method("tools/call").count()
    }

    pub(crate) fn wanted_tools(&self) -> Wanted<'_> {
        let calls = self.with_method("tools/call").filter_map(|message| {
            let params = message.get("params")?;
            Some((
                params.get("name")?.as_str()?,
                params.get("arguments").and_then(Value::as_object),
            ))
        });
        Wanted { all: self.with_method("tools/list").next().is_some(), calls: calls.collect() }
    }

    fn with_method(&self, name: &str) -> impl Iterator<Item = &Value> {
        let messages = match self {
            Self::One(message) => std::slice::from_ref(message),
            Self::Batch(messages) => messages,
        };
        messages
            .iter()
            .filter(move |message| message.get("method").is_some_and(|method| method == name))
    }
}

impl Request {
    /// `None` for a notification or a response, which get no answer.
    pub fn read(message: Value) -> Result<Option<Self>, Response> {
        let mut fields = match message {
            Value::Object(fields) => fields,
            _ => Map::new(),
        };
        let id = fields.remove("id");
        let usable_id = id.clone().filter(|id| id.is_string() || id.is_number());
        let invalid = |message: &'static str| {
            let id = usable_id.as_ref().unwrap_or(&Value::Null);
            Err(Response::error(
                StatusCode::BAD_REQUEST,
                id,
                &ErrorData::invalid_request(message, None),
            ))
        };
        if fields.get("jsonrpc").is_none_or(|version| version != "2.0") {
            return invalid("A message must be an object with \"jsonrpc\": \"2.0\".");
        }
        let method = match fields.remove("method") {
            Some(Value::String(method)) => method,
            None if fields.contains_key("result") || fields.contains_key("error") => {
                return Ok(None);
            }
            _ => return invalid("A request needs a method, as a string."),
        };
        let params = match fields.remove("params") {
            Some(Value::Object(params)) => params,
            None | Some(Value::Null) => Map::new(),
            Some(_) => return invalid("params must be an object."),
        };
        match (id, &usable_id) {
            (None, _) => Ok(None),
            (Some(id), Some(_)) => Ok(Some(Self { id, method, params })),
            (Some(_), None) => invalid("id must be a string or a number."),
        }
    }

    pub fn text_param(&self, name: &str) -> Option<&str> {
        self.params.get(name)?.as_str()
    }
}

impl Response {
    pub(super) fn accepted() -> Self {
        Self { status: StatusCode::ACCEPTED, body: None }
    }

    pub(super) fn ok(body: String) -> Self {
        Self { status: StatusCode::OK, body: Some(body) }
    }

    /// `result` is JSON.
    pub(super) fn result(id: &Value, result: &str) -> Self {
        Self::ok(
            [r#"{"jsonrpc":"2.0","id":"#, &id.to_string(), r#","result":"#, result, "}"].concat(),
        )
    }

    /// From revision 2025-11-25, an error that answers no id has none, in place of a null one.
    pub(crate) fn without_null_id(self) -> Self {
        const START: &str = r#"{"jsonrpc":"2.0","#;
        let rest = self
            .body
            .as_ref()
            .and_then(|body| body.strip_prefix(START)?.strip_prefix(r#""id":null,"#));
        match rest {
            Some(rest) => Self { body: Some([START, rest].concat()), ..self },
            None => self,
        }
    }

    pub(super) fn error(status: StatusCode, id: &Value, error: &ErrorData) -> Self {
        Self {
            status,
            body: Some(json!({ "jsonrpc": "2.0", "id": id, "error": error }).to_string()),
        }
    }
}
