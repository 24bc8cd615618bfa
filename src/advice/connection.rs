//! The next step when the database cannot be reached.

use super::Situation;
use crate::{
    config::{Route, Tls},
    pg,
};

pub fn for_connection(cause: Option<&pg::Error>, situation: &Situation) -> String {
    let place = match situation.connection.map(|connection| &connection.endpoint.route) {
        Some(Route::Hyperdrive) => "the Hyperdrive configuration",
        _ => "the database URL",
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
        (Some(pg::Error::Unproven(how)), _) => for_unproven(*how, situation),
        (Some(pg::Error::PasswordNeeded), _) | (_, "28P01") => {
            format!("Check the user and password in {place}. In a URL, escape @ / ? # % in the password by percent-encoding.")
        }
        (Some(pg::Error::UnsupportedAuthentication), _) | (_, "28000") => {
            format!("Check the user in {place}, that it may log in, and its line in pg_hba.conf.")
        }
        (_, "3D000") => format!("Check the database name in {place}."),
        (_, "53300") => "The database has no free connection. Try again shortly, and check max_connections and the pool's size.".into(),
        // PgBouncer has this one code for all its errors.
        (_, "08P01") => format!(
            "That is a pooler's message. If its pool is busy, try again shortly. If not, check that the database is \
             running, and the host, port, user and password in {place}."
        ),
        (_, "57P03") => "The database is starting or stopping. Try again shortly.".into(),
        _ => format!("Check that the database is running and reachable, and the host, port, user and password in {place}."),
    }
}

fn for_unproven(how: pg::Unproven, situation: &Situation) -> String {
    let route = situation.connection.map(|connection| &connection.endpoint.route);
    // Only the local command can be given a certificate authority.
    let proof = match route {
        Some(Route::Direct { tls: Tls::Tunnel, .. }) => {
            "Add sslrootcert=FILE to the database URL, with the provider's CA file, and also \
             sslmode=verify-ca if the certificate is for another name."
        }
        _ => "Turn TLS on in the database, or give the login a SCRAM password.",
    };
    let without_proof = if how == pg::Unproven::AsksForPassword { "disable" } else { "require" };
    format!("{proof} On a network that you trust, sslmode={without_proof} does without that proof.")
}
