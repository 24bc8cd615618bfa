//! From an HTTP request to a response. Each check here comes before the database is touched.

mod approve;
mod checks;
mod discovery;
mod export;
mod pages;
mod refusal;
mod refusal_page;
mod request_id;
mod sign_in;

use std::rc::Rc;

use futures::{
    FutureExt,
    future::{LocalBoxFuture, join_all},
};
use http::{HeaderValue, Method, Request, Response, StatusCode, header, request::Parts};
use serde_json::json;

use self::refusal::Refusal;
use crate::{
    access,
    config::lower_case_list,
    db::Session,
    host::Host,
    identity::SERVER_NAME,
    mcp,
    toolbox::{self, Toolbox},
    tools::GROUPS,
};

/// A request's body, which is read only after the caller has been let in.
pub trait Body {
    fn read(self, limit: usize) -> impl Future<Output = Result<Vec<u8>, BodyError>>;
}

pub enum BodyError {
    TooLarge,
    Broken,
}

pub struct Served {
    pub response: Response<Option<String>>,
    /// Writes the rest of a streamed body, ends the transaction and closes the connection. The
    /// response does not wait for it.
    pub afterwards: Option<LocalBoxFuture<'static, ()>>,
}

/// The pieces of work that go on once the response has left.
type Afterwards = Vec<LocalBoxFuture<'static, ()>>;

pub const REQUEST_ID: header::HeaderName = header::HeaderName::from_static("x-request-id");

const ON_EVERY_RESPONSE: [(header::HeaderName, &str); 6] = [
    // Access rests on the token and the Origin check, never on cookies.
    (header::ACCESS_CONTROL_ALLOW_ORIGIN, "*"),
    (header::ACCESS_CONTROL_ALLOW_METHODS, "POST, GET, OPTIONS"),
    (
        header::ACCESS_CONTROL_ALLOW_HEADERS,
        "Content-Type, Authorization, Mcp-Session-Id, MCP-Protocol-Version, Mcp-Method, Mcp-Name",
    ),
    (header::ACCESS_CONTROL_EXPOSE_HEADERS, "X-Request-Id, WWW-Authenticate, Retry-After"),
    (header::ACCESS_CONTROL_MAX_AGE, "86400"),
    (header::CACHE_CONTROL, "no-store"),
];

pub async fn serve(host: Rc<dyn Host>, request: Request<impl Body>) -> Served {
    let request_id = request_id::next();
    let mut afterwards = Vec::new();
    let (parts, body) = request.into_parts();
    let mut response = match route(&host, &parts, body, &request_id, &mut afterwards).await {
        Ok(response) => response,
        Err(refusal) => refusal.into_response(&*host, &parts, &request_id),
    };

    let headers = response.headers_mut();
    headers.extend(ON_EVERY_RESPONSE.map(|(name, value)| (name, HeaderValue::from_static(value))));
    if let Ok(id) = request_id.try_into() {
        headers.insert(REQUEST_ID, id);
    }
    let afterwards = (!afterwards.is_empty()).then(|| join_all(afterwards).map(drop).boxed_local());
    Served { response, afterwards }
}

async fn route(
    host: &Rc<dyn Host>,
    request: &Parts,
    body: impl Body,
    request_id: &str,
    afterwards: &mut Afterwards,
) -> Result<Response<Option<String>>, Refusal> {
    if request.method == Method::OPTIONS {
        return Ok(response(StatusCode::NO_CONTENT, None));
    }
    let path = request.uri.path().trim_end_matches('/');
    if path == "/health" {
        return Ok(response(
            StatusCode::OK,
            Some(json!({ "status": "ok", "server": SERVER_NAME }).to_string()),
        ));
    }

    let settings = host.settings()?;
    toolbox::check_groups(GROUPS, &settings)?;
    afterwards.extend(access::sign_in::note_tokens(host, &settings));
    // The metadata is public, and is read by clients in browsers that the Origin check does not know yet.
    if let Some(metadata) = discovery::metadata(path, request, &settings) {
        return Ok(response(StatusCode::OK, Some(metadata.to_string())));
    }
    if let Some((redirects, route)) = settings.sign_in.as_ref().zip(sign_in::Route::at(path)) {
        let (host, settings) = (&**host, &*settings);
        let visit = sign_in::Visit { host, settings, redirects, request, request_id };
        return Box::pin(visit.serve(route, body)).await;
    }
    if export::is_route(path, request, &settings) {
        let visit = export::Visit { host, settings: &settings, request, request_id };
        return Ok(Box::pin(visit.serve(afterwards)).await);
    }
    if approve::is_route(path, &settings) {
        let visit = approve::Visit { host, settings: &settings, request, request_id };
        return Box::pin(visit.serve(body, afterwards)).await;
    }
    checks::origin(&request.headers, &settings.origins)?;
    let access = access::authenticate(&request.headers, &settings, &**host).await;
    let access = access.map_err(|denial| {
        Refusal::Denied(denial, discovery::challenge(path, request, &settings))
    })?;
    if !matches!(path, "" | "/mcp") {
        return Err(Refusal::NotFound);
    }
    checks::is_json_post(request)?;
    let gives_links = access.exports().is_some() || access.approval_key().is_some();
    let origin = gives_links.then(|| discovery::origin(request)).flatten();
    let mut toolbox = narrow(Toolbox::new(GROUPS, access, origin), request.uri.query())?;
    let access = toolbox.access();

    let (body, _hold) = checks::read_body(body, &request.headers, access).await?;
    let payload = match mcp::read_payload(&body, &request.headers) {
        Ok(payload) => payload,
        Err(mcp::Response { status, body }) => return Ok(response(status, body)),
    };
    drop(body);
    for _ in 0..payload.tool_calls() {
        if !host.admit(&access.rate_limit_key).await {
            return Err(Refusal::RateLimited { caller: access.caller.clone() });
        }
    }
    toolbox.gather(host, payload.wanted_tools()).await;

    let mut session = Session::new(host.clone());
    let mut server = mcp::Server {
        host: &**host,
        toolbox: &toolbox,
        session: &mut session,
        headers: &request.headers,
        request_id,
    };
    let mcp::Response { status, body } = server.respond(payload).await;
    afterwards.extend(session.needs_closing().then(|| session.close().boxed_local()));
    Ok(response(status, body))
}

/// Applies `?groups=`.
fn narrow<'a>(toolbox: Toolbox<'a>, query: Option<&str>) -> Result<Toolbox<'a>, Refusal> {
    let pairs = url::form_urlencoded::parse(query.unwrap_or_default().as_bytes());
    let names: Vec<String> = pairs
        .filter(|(key, _)| key == "groups")
        .flat_map(|(_, list)| lower_case_list(&list))
        .collect();
    if names.is_empty() {
        return Ok(toolbox);
    }
    toolbox
        .narrowed_to(&names)
        .map_err(|problem| Refusal::BadRequest(format!("?groups= {problem}.")))
}

fn response(status: StatusCode, json: Option<String>) -> Response<Option<String>> {
    let mut response = Response::new(json);
    *response.status_mut() = status;
    if response.body().is_some() {
        response
            .headers_mut()
            .insert(header::CONTENT_TYPE, HeaderValue::from_static("application/json"));
    }
    response
}

impl Body for Vec<u8> {
    async fn read(self, limit: usize) -> Result<Vec<u8>, BodyError> {
        if self.len() > limit { Err(BodyError::TooLarge) } else { Ok(self) }
    }
}
