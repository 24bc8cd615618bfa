//! Opens a connection to the configured endpoint.

use std::time::Duration;

use serde_json::json;

use super::Error;
use crate::{
    config::{self, Login, Route, Tls, is_loopback},
    host::{Host, within},
    pg::{self, Connection, Flight, Peer},
};

const CONNECT_TIMEOUT: Duration = Duration::from_secs(10);

pub(super) async fn connect(
    host: &dyn Host,
    to: &config::Connection,
    early: &mut Option<Flight>,
) -> Result<Connection, Error> {
    let opened = within(host, CONNECT_TIMEOUT, open(host, to, early)).await;
    opened.ok_or(Error::ConnectTimeout(CONNECT_TIMEOUT))?.map_err(Error::Connect)
}

/// The URL's schemas are set as the session starts, so that they also hold outside a transaction.
/// Some poolers refuse that. The login's own path may then do, which each transaction checks.
async fn open(
    host: &dyn Host,
    to: &config::Connection,
    early: &mut Option<Flight>,
) -> Result<Connection, pg::Error> {
    let login = &to.endpoint.login;
    let Some(schemas) = to.endpoint.schemas.as_ref().filter(|chosen| !chosen.is_refused.get())
    else {
        return log_in(host, to, login, early).await;
    };
    let options = login.options.iter().cloned().chain([schemas.option()]).collect::<Vec<_>>();
    let with_schemas = Login { options: Some(options.join(" ")), ..login.clone() };
    let had_early = early.is_some();
    match log_in(host, to, &with_schemas, early).await {
        Err(pg::Error::Fatal(error)) if error.code() == "08P01" && early.is_some() == had_early => {
            let connection = log_in(host, to, login, early).await?;
            schemas.is_refused.set(true);
            Ok(connection)
        }
        opened => opened,
    }
}

async fn log_in(
    host: &dyn Host,
    to: &config::Connection,
    login: &Login,
    early: &mut Option<Flight>,
) -> Result<Connection, pg::Error> {
    let config::Connection { setting, endpoint, .. } = to;
    let Route::Direct { host: name, port, tls } = &endpoint.route else {
        return pg::start(host.connect_through(setting).await?, login, early).await;
    };
    let mut stream =
        host.connect(name, *port, matches!(tls, Tls::IfOffered | Tls::Required)).await?;
    let peer = match tls {
        Tls::Off => Peer::Trusted,
        Tls::Tunnel => Peer::Tunnel,
        _ if pg::request_tls(&mut *stream).await? => {
            stream = stream.start_tls().await.map_err(pg::Error::TlsHandshake)?;
            Peer::Trusted
        }
        Tls::Required => return Err(pg::Error::TlsNotOffered),
        Tls::IfOffered => {
            let warning = format!(
                "The database offers no TLS, and sslmode in {setting} allows going on without."
            );
            host.log(Box::new(
                move || json!({ "event": "unencrypted_connection", "message": warning }),
            ));
            match is_loopback(name) {
                true => Peer::Trusted,
                false => Peer::Unverified { certificate: None, must_prove: false },
            }
        }
    };
    pg::start_with(peer, stream, login, early).await
}
