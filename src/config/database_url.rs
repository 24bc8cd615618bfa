//! Reads a database's URL: where the database is, and how to log in to it.

use url::Host;

use super::{
    Schemas, Secret, is_loopback,
    url_parameters::{Parameters, decoded},
};

#[derive(Debug, Clone)]
pub struct Endpoint {
    pub route: Route,
    pub login: Login,
    /// The URL can choose a search path and a time zone, which replace the login's own.
    pub schemas: Option<Schemas>,
    pub time_zone: Option<String>,
}

impl Endpoint {
    pub(super) fn through_hyperdrive(login: Login) -> Self {
        Self { route: Route::Hyperdrive, login, schemas: None, time_zone: None }
    }
}

#[derive(Debug, Clone, PartialEq)]
pub enum Route {
    /// Connects through the Hyperdrive binding's own socket, which takes no TLS.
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
    /// The local command listens on loopback, and does the TLS from there to the database.
    Tunnel,
}

#[derive(Debug, Clone, Default)]
pub struct Login {
    pub user: String,
    pub password: Secret,
    pub database: String,
    /// The URL's `options`, which some providers use to route the connection.
    pub options: Option<String>,
}

const SHAPE: &str = "must look like postgres://user:password@host:5432/database. Escape any of \
                     @ / ? # % in the password by percent-encoding, as %40 %2F %3F %23 %25";

/// Reads a URL as psql does, which a parser of web addresses does not. An error repeats no value:
/// any part of a badly escaped URL may be a piece of the password.
pub(super) fn parse(text: &str, allows_writes: bool) -> Result<Endpoint, String> {
    let written = Written::split(text.trim_matches(['"', '\''])).ok_or(SHAPE)?;
    let parameters = Parameters::read(written.query).ok_or(SHAPE)?;
    parameters.check(allows_writes)?;
    let part = |name: &str, in_url: &str| {
        parameters.given(name).map(String::from).or_else(|| decoded(in_url)).ok_or(SHAPE)
    };

    let host = host(&part("host", written.host)?)?;
    let port = match part("port", written.port)?.as_str() {
        "" => 5432,
        port => port.parse().map_err(|_| SHAPE)?,
    };
    let user = Some(part("user", written.user)?).filter(|user| !user.is_empty()).ok_or(SHAPE)?;
    let database = part("dbname", written.database)?;
    Ok(Endpoint {
        route: Route::Direct { tls: tls(&parameters, &host)?, host, port },
        login: Login {
            password: part("password", written.password)?.as_str().into(),
            database: if database.is_empty() { user.clone() } else { database },
            user,
            options: parameters.get("options").map(String::from),
        },
        schemas: parameters.schemas()?,
        time_zone: parameters.time_zone()?,
    })
}

/// The parts of a URL, still percent-encoded. A part that is absent is empty.
struct Written<'a> {
    user: &'a str,
    password: &'a str,
    host: &'a str,
    port: &'a str,
    database: &'a str,
    query: &'a str,
}

impl<'a> Written<'a> {
    fn split(url: &'a str) -> Option<Self> {
        let cut = |text: &'a str, mark| text.split_once(mark).unwrap_or((text, ""));
        let (scheme, rest) = url.split_once("://")?;
        let scheme = cut(scheme, '+').0.to_ascii_lowercase();
        let is_ours = matches!(scheme.trim_start_matches("jdbc:"), "postgres" | "postgresql");
        let (rest, query) = cut(rest, '?');
        let (authority, database) = cut(rest, '/');
        let (login, place) = authority.rsplit_once('@').unwrap_or(("", authority));
        let (user, password) = cut(login, ':');
        let (host, port) = match place.rsplit_once(':') {
            Some(both) if !place.ends_with(']') => both,
            _ => (place, ""),
        };
        // An @ after the host means that the password ended early and the "host" is a piece of it.
        (is_ours && !database.contains('@')).then_some(Self {
            user,
            password,
            host,
            port,
            database,
            query,
        })
    }
}

/// An IPv6 address is given in brackets, as the runtime wants it.
fn host(text: &str) -> Result<String, &'static str> {
    if text.contains(',') {
        return Err("has a list of hosts, which is not supported. Give one");
    } else if text.starts_with('/') {
        return Err("has a Unix socket as its `host`, which a Worker cannot reach");
    }
    let host = Host::parse(text).or_else(|_| Host::parse(&format!("[{text}]")));
    host.map(|host| host.to_string()).map_err(|_| SHAPE)
}

/// A Worker always verifies the certificate, so `require` is as strict as `verify-full`.
fn tls(parameters: &Parameters, host: &str) -> Result<Tls, &'static str> {
    let mode = parameters.get("sslmode").or_else(|| parameters.get("ssl"));
    let needs_proof = parameters.get("channel_binding") == Some("require");
    match mode.map(str::to_lowercase).as_deref() {
        None if is_loopback(host) => Ok(Tls::Off),
        Some("tunnel") if is_loopback(host) => Ok(Tls::Tunnel),
        Some("disable" | "false" | "0") => Ok(Tls::Off),
        Some("allow" | "prefer") => Ok(if needs_proof { Tls::Required } else { Tls::IfOffered }),
        None | Some("require" | "verify-ca" | "verify-full" | "true" | "1") => Ok(Tls::Required),
        Some(_) => Err("has an unknown sslmode; use disable, prefer, require or verify-full"),
    }
}

#[cfg(test)]
mod tests {
    use super::*;

    fn parse(text: &str) -> Result<Endpoint, String> {
        super::parse(text, false)
    }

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
        for password in ["p@s/s#1%", "12/34", "a?b", "x@y?z"] {
            let url = format!("postgres://me:{password}@db.example/app");
            assert_eq!(parse(&url).err().as_deref(), Some(SHAPE), "{password}");
        }
        let login = parse("postgres://me:a@b:c#@db.example/app").unwrap().login;
        assert_eq!(login.password.expose(), "a@b:c#");
    }

    #[test]
    fn tls_is_required_unless_the_url_or_loopback_says_otherwise() {
        for (rest, expected) in [
            ("db.example/app", Tls::Required),
            ("db.example/app?sslmode=disable", Tls::Off),
            ("db.example/app?sslmode=prefer", Tls::IfOffered),
            ("db.example/app?sslmode=prefer&channel_binding=require", Tls::Required),
            ("localhost/app?host=db.example", Tls::Required),
            ("db.example/app?host=::1", Tls::Off),
            ("localhost/app", Tls::Off),
            ("[::1]:6543/app", Tls::Off),
            ("127.0.0.1/app?sslmode=Require", Tls::Required),
            ("127.0.0.1/app?ssl=true", Tls::Required),
        ] {
            let route = parse(&format!("postgres://me@{rest}")).unwrap().route;
            assert!(matches!(route, Route::Direct { tls, .. } if tls == expected), "{rest}");
        }
        assert!(parse("postgres://me@localhost/app?sslmode=requre").is_err());
        assert!(parse("postgres://me@db.example/app?sslmode=tunnel").is_err());
    }
}
