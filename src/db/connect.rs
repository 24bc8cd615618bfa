//! Opens a connection to the configured endpoint.

use std::time::Duration;

use serde_json::json;

use super::Error;
use crate::{
    config::{self, Route, Tls},
    host::{Host, within},
    pg::{self, Connection, Flight},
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

async fn open(
    host: &dyn Host,
    to: &config::Connection,
    early: &mut Option<Flight>,
) -> Result<Connection, pg::Error> {
    let config::Connection { setting, endpoint, .. } = to;
    let mut stream = match endpoint.route {
        Route::Hyperdrive => host.connect_through(setting).await?,
        Route::Direct { .. } => host.connect(&endpoint.route).await?,
    };
    if let Route::Direct { tls, .. } = endpoint.route
        && tls != Tls::Off
    {
        if pg::request_tls(&mut *stream).await? {
            stream = stream.start_tls().await.map_err(pg::Error::TlsHandshake)?;
        } else if tls == Tls::Required {
            return Err(pg::Error::TlsNotOffered);
        } else {
            let warning = format!(
                "The database offers no TLS, and sslmode in {setting} allows going on without."
            );
            host.log(Box::new(
                move || json!({ "event": "unencrypted_connection", "message": warning }),
            ));
        }
    }
    pg::start(stream, &endpoint.login, early).await
}
