//! The next step when the database cannot be reached.

use crate::{
    config::{Route, Settings},
    pg,
};

pub fn for_connection(cause: Option<&pg::Error>, settings: &Settings) -> String {
    let place = match settings.endpoint.route {
        Route::Hyperdrive => "the Hyperdrive configuration",
        Route::Direct { .. } => "the database URL",
    };
    let code = match cause {
        Some(pg::Error::Fatal(error)) => error.code(),
        _ => "",
    };
    match (cause, code) {
        (Some(pg::Error::TlsNotOffered), _) => {
            format!("Turn TLS on in the database or, on a network that you trust, put sslmode=disable in {place}.")
        }
        (Some(pg::Error::TlsHandshake(_)), _) => "A Worker trusts only public certificate authorities, and checks the host name. \
             It cannot trust a private CA; Hyperdrive can, so connect through a Hyperdrive binding."
            .into(),
        (Some(pg::Error::PasswordNeeded), _) | (_, "28P01") => {
            format!("Check the user and password in {place}. In a URL, escape @ / ? # % in the password by percent-encoding.")
        }
        (Some(pg::Error::UnsupportedAuthentication), _) | (_, "28000") => {
            format!("Check the user in {place}, that it may log in, and its line in pg_hba.conf.")
        }
        (_, "3D000") => format!("Check the database name in {place}."),
        (_, "53300") => "The database has no free connection. Try again shortly, and check max_connections and the pool's size.".into(),
        (_, "57P03") => "The database is starting or stopping. Try again shortly.".into(),
        _ => format!("Check that the database is running and reachable, and the host, port, user and password in {place}."),
    }
}
