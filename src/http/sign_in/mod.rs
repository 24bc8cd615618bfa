//! The routes of the built-in sign-in. They are public, and reach no database.

mod answers;
mod consent;
mod page;
mod stop;

use std::io;

use http::{HeaderName, Method, Response, StatusCode, request::Parts};
use serde_json::{Value, json};

use super::{
    Body, checks, discovery,
    pages::{self, Fields, Lock, Step, Visitor},
    refusal::Refusal,
};
use crate::{
    access::sign_in::{Library, Reply, Store},
    config::{Redirects, Settings},
    host::Host,
};

const MOST_BODY_BYTES: usize = 64 * 1024;

/// `src/edge/oauth.mjs` tells the library the same paths.
#[derive(Clone, Copy, PartialEq)]
pub(super) enum Route {
    Consent,
    Metadata,
    Register,
    Token,
}

pub(super) struct Visit<'a> {
    pub host: &'a dyn Host,
    pub settings: &'a Settings,
    pub redirects: &'a Redirects,
    pub request: &'a Parts,
    pub request_id: &'a str,
}

impl Route {
    pub fn at(path: &str) -> Option<Self> {
        match path {
            page::PATH => Some(Self::Consent),
            "/.well-known/oauth-authorization-server" => Some(Self::Metadata),
            "/oauth/register" => Some(Self::Register),
            "/oauth/token" => Some(Self::Token),
            _ => None,
        }
    }
}

/// Only programs post to these routes, and some HTTP libraries ask for HTML by default.
pub(super) fn is_from_client(request: &Parts) -> bool {
    let route = Route::at(request.uri.path().trim_end_matches('/'));
    request.method == Method::POST && matches!(route, Some(Route::Register | Route::Token))
}

impl Visit<'_> {
    pub async fn serve(
        &self,
        route: Route,
        body: impl Body,
    ) -> Result<Response<Option<String>>, Refusal> {
        let key = format!("sign-in:{}", self.visitor().network);
        if route != Route::Metadata && !self.host.admit(&key).await {
            return Err(Refusal::RateLimited { caller: key });
        }
        let body = checks::read_up_to(body, MOST_BODY_BYTES).await?;
        let body = String::from_utf8_lossy(&body);
        if route == Route::Consent {
            return Ok(consent::serve(self, &body).await);
        }
        if route != Route::Metadata
            && pages::is_wanted(self.request)
            && !is_from_client(self.request)
        {
            return Err(Refusal::MethodNotAllowed);
        }
        if route == Route::Register && self.request.method == Method::POST {
            self.check_registration(&body)?;
            if Step::begin(&self.visitor()).await.map_err(Refusal::sign_in_failed)?.is_none() {
                let seconds_left = Step::seconds_left(&self.visitor());
                return Err(Refusal::TooManySignIns { caller: key, seconds_left });
            }
        }
        let reply = match route {
            Route::Token => self.exchange(&body).await,
            _ => self.library().answer(&body).await,
        };
        Ok(self.relay(reply.map_err(Refusal::sign_in_failed)?))
    }

    async fn exchange(&self, body: &str) -> io::Result<Reply> {
        let form = Fields::parse(body).with_usual_resource(&self.origin());
        // A client that was sent its answer twice may redeem both at once.
        let _lock = match form.first("code_verifier") {
            Some(verifier) => Some(Lock::take(self.host, &format!("verifier:{verifier}")).await),
            None => None,
        };
        let resent_key = form.first("code").map(answers::resent_key);
        self.library().exchange(&form.encoded(), resent_key, answers::KEPT_SECONDS).await
    }

    /// A client that could never be sent a code is told now, and takes no room in the store.
    fn check_registration(&self, body: &str) -> Result<(), Refusal> {
        let client: Value = serde_json::from_str(body).unwrap_or_default();
        let is_allowed = |uri: &Value| uri.as_str().is_some_and(|uri| self.redirects.allow(uri));
        match client.get("redirect_uris").and_then(Value::as_array) {
            Some(uris) if !uris.iter().any(is_allowed) => Err(Refusal::ForbiddenRedirect),
            _ => Ok(()),
        }
    }

    fn relay(&self, reply: Reply) -> Response<Option<String>> {
        let mut response = Response::new(reply.body);
        *response.status_mut() = reply.status.try_into().unwrap_or(StatusCode::BAD_GATEWAY);
        response.headers_mut().extend(reply.headers.into_iter().filter_map(|(name, value)| {
            Some((HeaderName::try_from(name).ok()?, value.try_into().ok()?))
        }));
        if let Some(problem) = reply.problem {
            self.log_refusal(response.status(), None, &problem);
        }
        response
    }

    fn library(&self) -> Library<'_> {
        Library { host: self.host, settings: self.settings }
    }

    fn store(&self) -> Store<'_> {
        Store(self.host)
    }

    fn origin(&self) -> String {
        discovery::origin(self.request).unwrap_or_default()
    }

    fn visitor(&self) -> Visitor<'_> {
        Visitor::of(self.host, self.settings, self.request)
    }

    fn log_refusal(&self, status: StatusCode, caller: Option<&str>, cause: &str) {
        let (id, status) = (self.request_id, status.as_u16());
        let line = json!({ "event": "refused", "id": id, "status": status, "error": "sign_in", "caller": caller, "cause": cause });
        self.host.log(Box::new(|| line));
    }
}
