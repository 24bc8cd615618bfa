//! Where the database is, and who we are to it.

use percent_encoding::percent_decode_str;
use url::{Position, Url};

use super::{Secret, is_loopback};

#[derive(Debug, Clone)]
pub struct Endpoint {
    pub route: Route,
    pub login: Login,
}

#[derive(Debug, Clone, PartialEq)]
pub enum Route {
    /// The binding's own socket, which takes no TLS.
    Hyperdrive,
    Direct {
        host: String,
        port: u16,
        tls: Tls,
    },
}

#[derive(Debug, Clone, Copy, PartialEq)]
pub enum Tls {
    Off,
    IfOffered,
    Required,
}

#[derive(Debug, Clone, Default)]
pub struct Login {
    pub user: String,
    pub password: Secret,
    pub database: String,
    /// The URL's `options`, which some hosts route by.
    pub options: Option<String>,
}

const SHAPE: &str = "must look like postgres://user:password@host:5432/database. Escape any of \
                     @ / ? # % in the password by percent-encoding, as %40 %2F %3F %23 %25";

/// Errors are fixed text: any part of a badly escaped URL may be a piece of the password.
pub(super) fn parse(text: &str) -> Result<Endpoint, &'static str> {
    let url = Url::parse(text.trim_matches(['"', '\''])).map_err(|_| SHAPE)?;
    // An @ after the host means that the password ended early and the "host" is a piece of it.
    let misread = url[Position::BeforePath..].contains(['@', '#']);
    if misread || !matches!(url.scheme(), "postgres" | "postgresql") {
        return Err(SHAPE);
    }
    let host = url.host_str().ok_or(SHAPE)?.to_owned();
    let parameter = |name: &str| {
        let mut pairs = url.query_pairs();
        pairs.find(|(key, _)| key.eq_ignore_ascii_case(name)).map(|(_, value)| value.into_owned())
    };
    let part = |name: &str, in_url: &str| match parameter(name) {
        Some(value) => Ok(value),
        None => percent_decode_str(in_url).decode_utf8().map(String::from).map_err(|_| SHAPE),
    };

    let user = part("user", url.username())?;
    if user.is_empty() {
        return Err(SHAPE);
    }
    let database = part("dbname", url.path().trim_start_matches('/'))?;
    let tls = tls(parameter("sslmode").or_else(|| parameter("ssl")), &host)?;
    Ok(Endpoint {
        route: Route::Direct { host, port: url.port().unwrap_or(5432), tls },
        login: Login {
            password: part("password", url.password().unwrap_or_default())?.as_str().into(),
            database: if database.is_empty() { user.clone() } else { database },
            user,
            options: parameter("options"),
        },
    })
}

/// A Worker always verifies the certificate, so `require` is as strict as `verify-full`.
fn tls(mode: Option<String>, host: &str) -> Result<Tls, &'static str> {
    match mode.map(|mode| mode.to_lowercase()).as_deref() {
        None if is_loopback(host) => Ok(Tls::Off),
        Some("disable" | "false") => Ok(Tls::Off),
        Some("allow" | "prefer") => Ok(Tls::IfOffered),
        None | Some("require" | "verify-ca" | "verify-full" | "true") => Ok(Tls::Required),
        Some(_) => Err("has an unknown sslmode; use disable, prefer, require or verify-full"),
    }
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn escaped_parts_are_decoded() {
        let login = parse("postgresql://a%20b:p%40s%2Fs%231%25@db.example/my%20db").unwrap().login;
        assert_eq!(
            (&*login.user, login.password.expose(), &*login.database),
            ("a b", "p@s/s#1%", "my db")
        );
        assert!(!format!("{login:?}").contains("p@s"));
    }

    #[test]
    fn an_unescaped_password_is_never_taken_for_a_host() {
        for password in ["p@s/s#1%", "12/34", "a?b", "x@y?z", "a#b", "5#"] {
            let url = format!("postgres://me:{password}@db.example/app");
            assert_eq!(parse(&url).err(), Some(SHAPE), "{password}");
        }
        let login = parse("postgres://me:a@b:c@db.example/app").unwrap().login;
        assert_eq!(login.password.expose(), "a@b:c");
    }

    #[test]
    fn tls_is_required_unless_the_url_or_loopback_says_otherwise() {
        for (rest, expected) in [
            ("db.example/app", Tls::Required),
            ("db.example/app?sslmode=disable", Tls::Off),
            ("db.example/app?sslmode=prefer", Tls::IfOffered),
            ("localhost/app", Tls::Off),
            ("[::1]:6543/app", Tls::Off),
            ("127.0.0.1/app?sslmode=Require", Tls::Required),
            ("127.0.0.1/app?ssl=true", Tls::Required),
        ] {
            let route = parse(&format!("postgres://me@{rest}")).unwrap().route;
            assert!(matches!(route, Route::Direct { tls, .. } if tls == expected), "{rest}");
        }
        assert!(parse("postgres://me@localhost/app?sslmode=requre").is_err());
    }
}
