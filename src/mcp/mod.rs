//! JSON-RPC and the MCP revisions. It is handed the tools, and knows none of them.

mod apps;
mod elicitation;
mod message;
mod methods;
mod prompts;
mod revision;
mod unfinished;

use http::{HeaderMap, StatusCode};
use rmcp::model::ErrorData;
use serde_json::Value;

use self::message::Request;
pub use self::message::{Payload, Response};
use crate::{
    db::Session,
    host::Host,
    memory::{Hold, NoRoom},
    toolbox::Toolbox,
};

/// Serves one HTTP request. Nothing outlasts it, so there is no session id.
pub struct Server<'a> {
    pub host: &'a dyn Host,
    pub toolbox: &'a Toolbox<'a>,
    pub session: &'a mut Session,
    pub headers: &'a HeaderMap,
    pub request_id: &'a str,
}

/// The body's messages, or the error as the request's revision has it.
pub(crate) fn read_payload(body: &[u8], headers: &HeaderMap) -> Result<Payload, Response> {
    Payload::parse(body).map_err(|response| match revision::omits_null_id(headers, &Value::Null) {
        true => response.without_null_id(),
        false => response,
    })
}

impl Server<'_> {
    pub async fn respond(&mut self, payload: Payload) -> Response {
        let messages = match payload {
            Payload::One(message) => return self.respond_to(message).await,
            Payload::Batch(messages) => messages,
        };
        if let Err(error) = revision::check_batch(self.headers, &messages) {
            return Response::error(StatusCode::BAD_REQUEST, &Value::Null, &error)
                .without_null_id();
        }
        let (mut bodies, mut hold) = (Vec::<String>::new(), Hold::default());
        for message in messages {
            let response = match hold.cover_reply(bodies.iter().map(String::len).sum()) {
                Ok(()) => self.respond_to(message).await,
                Err(NoRoom) => refuse_for_lack_of_room(message),
            };
            bodies.extend(response.body);
        }
        if bodies.is_empty() {
            Response::accepted()
        } else {
            Response::ok(["[", &bodies.join(","), "]"].concat())
        }
    }

    async fn respond_to(&mut self, message: Value) -> Response {
        let omits_null_id = revision::omits_null_id(self.headers, &message);
        let request = match Request::read(message) {
            Ok(Some(request)) => request,
            Ok(None) => return Response::accepted(),
            Err(response) if omits_null_id => return response.without_null_id(),
            Err(response) => return response,
        };
        let id = request.id.clone();
        let era = match revision::era_of(self.headers, &request) {
            Ok(era) => era,
            Err(error) => return Response::error(StatusCode::BAD_REQUEST, &id, &error),
        };
        let result: Result<String, ErrorData> = self.dispatch(request, era).await;
        match result {
            Ok(result) => Response::result(&id, &result),
            Err(error) => Response::error(era.status_for(&error), &id, &error),
        }
    }
}

fn refuse_for_lack_of_room(message: Value) -> Response {
    const BUSY: &str = "The server is busy with other large replies, so this part of the batch was \
                        not run. Send it again shortly.";
    match Request::read(message) {
        Ok(Some(request)) => {
            Response::error(StatusCode::OK, &request.id, &ErrorData::internal_error(BUSY, None))
        }
        Ok(None) => Response::accepted(),
        Err(response) => response,
    }
}
