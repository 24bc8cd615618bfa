//! The route of a link to an export. It is public: the link is the credential.

mod file_name;
mod outlet;
mod previews;
mod transfer;

use std::rc::Rc;

use http::{HeaderValue, Method, Response, StatusCode, header, request::Parts};

use self::transfer::Transfer;
use super::{Afterwards, Refusal};
use crate::{
    access::{
        Access,
        link::{BadLink, Link, PATH},
    },
    config::Settings,
    db::{Session, Target},
    host::Host,
    output::file::Format,
    toolbox::Toolbox,
    tools::GROUPS,
};

const ON_EVERY_RESPONSE: [(header::HeaderName, &str); 4] = [
    (header::X_CONTENT_TYPE_OPTIONS, "nosniff"),
    (header::REFERRER_POLICY, "no-referrer"),
    (header::HeaderName::from_static("x-robots-tag"), "noindex"),
    // A second run could give other rows, so a download cannot be resumed.
    (header::ACCEPT_RANGES, "none"),
];

/// Why there is no file.
pub(super) struct NoFile {
    pub status: StatusCode,
    pub error: &'static str,
    pub message: String,
}

pub(super) struct Visit<'a> {
    pub host: &'a Rc<dyn Host>,
    pub settings: &'a Settings,
    pub request: &'a Parts,
    pub request_id: &'a str,
}

/// Where exports are off, only a request with a link is told so.
pub(super) fn is_route(path: &str, request: &Parts, settings: &Settings) -> bool {
    path == PATH && (settings.exports.is_some() || parameter(request, "link").is_some())
}

impl Visit<'_> {
    /// `afterwards` gets the rest of the download.
    pub async fn serve(&self, afterwards: &mut Afterwards) -> Response<Option<String>> {
        let outcome = self.download(afterwards).await;
        let mut response = outcome.unwrap_or_else(|refusal| {
            refusal.into_response(&**self.host, self.request, self.request_id)
        });
        for (name, value) in ON_EVERY_RESPONSE {
            response.headers_mut().insert(name, HeaderValue::from_static(value));
        }
        response
    }

    async fn download(
        &self,
        afterwards: &mut Afterwards,
    ) -> Result<Response<Option<String>>, Refusal> {
        let Self { host, settings, request, request_id } = *self;
        let exports = Access::whole(settings).exports().ok_or_else(|| {
            refuse(StatusCode::NOT_FOUND, "exports_off", "This server does not export files.", None)
        })?;
        if !matches!(request.method, Method::GET | Method::HEAD) {
            let message = "Download a link with GET.";
            return Err(refuse(
                StatusCode::METHOD_NOT_ALLOWED,
                "method_not_allowed",
                message,
                None,
            ));
        }
        let secret = parameter(request, "link").unwrap_or_default();
        let Link { access, database, sql, params } =
            Link::open(secret.trim(), exports, settings, host.now_ms()).map_err(bad_link)?;
        let toolbox = Toolbox::new(GROUPS, access, None);
        let access = toolbox.access();
        let caller = Some(access.caller.clone());
        if !toolbox.gives_links() {
            return Err(bad_link(BadLink::Revoked { caller }));
        }
        let format = parameter(request, "format");
        let Some(format) = format.map_or(Some(Format::Csv), |name| Format::named(&name)) else {
            let message = "The format at the end of the link must be csv or jsonl. Correct it, or export again.";
            return Err(refuse(StatusCode::BAD_REQUEST, "bad_link", message, caller));
        };
        let named_database = access.names_databases().then(|| database.name());
        let head = |sql: &str| {
            head(format, file_name::disposition(sql, named_database, format, host.now_ms()))
        };
        if request.method == Method::HEAD {
            return Ok(head(&sql));
        }
        if previews::is_preview(&request.headers) {
            let message = "A preview does not run the query. Open the link to download the file.";
            return Err(refuse(StatusCode::FORBIDDEN, "preview", message, caller));
        }
        if !host.admit(&access.rate_limit_key).await {
            return Err(Refusal::RateLimited { caller: access.caller.clone() });
        }

        let response = head(&sql);
        let transfer = Transfer {
            host: host.clone(),
            request_id: request_id.into(),
            audit: toolbox.audit_download(database, &sql),
            sql,
            params,
            format,
            most_rows: exports.most_rows,
            timeout: exports.timeout,
        };
        // Whoever may export can see any row, so an error may quote one.
        let target = Target { shows_rows: true, ..access.target_for_links(database.connection) };
        let session = Session::to(host.clone(), target);
        transfer.start(session, afterwards).await.map_err(Refusal::ExportFailed)?;
        Ok(response)
    }
}

fn head(format: Format, disposition: String) -> Response<Option<String>> {
    let mut response = Response::new(None);
    let headers = response.headers_mut();
    headers.insert(header::CONTENT_TYPE, HeaderValue::from_static(format.media_type()));
    headers.extend(
        disposition.try_into().map(|value: HeaderValue| (header::CONTENT_DISPOSITION, value)),
    );
    response
}

/// Chat clients add parameters of their own, and a link that is copied from HTML has `&amp;`.
fn parameter(request: &Parts, name: &str) -> Option<String> {
    let pairs = url::form_urlencoded::parse(request.uri.query()?.as_bytes());
    let named = pairs.filter(|(key, _)| key.trim_start_matches("amp;") == name);
    named.last().map(|(_, value)| value.into_owned())
}

fn bad_link(problem: BadLink) -> Refusal {
    match problem {
        BadLink::Altered => {
            let message = "This link was altered or cut short, or is not from this server. Copy all of it, or export again.";
            refuse(StatusCode::BAD_REQUEST, "bad_link", message, None)
        }
        BadLink::Expired => {
            let message = "This link has expired. To get a new one, export again.";
            refuse(StatusCode::GONE, "link_expired", message, None)
        }
        BadLink::Revoked { caller } => {
            let message = "The token or rule behind this link was changed or removed. If you still have access, export again.";
            refuse(StatusCode::FORBIDDEN, "link_revoked", message, caller)
        }
    }
}

fn refuse(
    status: StatusCode,
    error: &'static str,
    message: &str,
    caller: Option<String>,
) -> Refusal {
    Refusal::Link { why: NoFile { status, error, message: message.into() }, caller }
}
