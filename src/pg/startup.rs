//! From an open stream to a session that is ready for a query.

use bytes::BytesMut;
use fallible_iterator::FallibleIterator;
use postgres_protocol::{
    authentication::{md5_hash, sasl::SCRAM_SHA_256},
    message::{backend::Message, frontend},
};

use super::{
    Connection, Error, Flight, Stream,
    scram::{self, Scram},
    wire::Wire,
};
use crate::{config::Login, identity::SERVER_NAME};

/// Asks whether the server speaks TLS. If so, the caller must start it next.
pub async fn request_tls(stream: &mut dyn Stream) -> Result<bool, Error> {
    let mut buffer = BytesMut::new();
    frontend::ssl_request(&mut buffer);
    stream.write(&buffer.split()).await?;
    stream.read(&mut buffer).await?;
    // Anything after the one byte could have been put there by a third party.
    match &*buffer {
        b"S" => Ok(true),
        b"N" => Ok(false),
        b"" => Err(Error::Closed),
        _ => Err(Error::protocol("the answer to a request for TLS is not from Postgres")),
    }
}

/// If there is a password to send, `early` is taken and sent behind it, which saves a round trip.
/// A server reads it only once the login has succeeded.
pub async fn start(
    stream: Box<dyn Stream>,
    login: &Login,
    early: &mut Option<Flight>,
) -> Result<Connection, Error> {
    let mut wire = Wire::new(stream);
    let mut out = BytesMut::new();
    // Only what every pooler accepts. All else is set inside each transaction.
    let parameters = [
        ("user", login.user.as_str()),
        ("database", login.database.as_str()),
        ("client_encoding", "UTF8"),
        ("application_name", SERVER_NAME),
    ];
    let options = login.options.as_deref().map(|options| ("options", options));
    frontend::startup_message(parameters.into_iter().chain(options), &mut out)?;

    let mut scram = None;
    let mut replies_owed = 0;
    loop {
        if !out.is_empty() {
            wire.write(&std::mem::take(&mut out)).await?;
        }
        let header = wire.header().await?;
        match header.tag {
            b'R' => {
                authenticate(wire.message(header).await?, login, &mut scram, &mut out)?;
                let is_last_answer =
                    !out.is_empty() && !matches!(scram, Some(Scram::Started { .. }));
                if let Some(flight) = early.take_if(|_| is_last_answer) {
                    out.extend_from_slice(&flight.bytes);
                    replies_owed = flight.replies;
                }
            }
            b'E' => return Err(Error::Fatal(wire.server_message(header).await?)),
            b'S' | b'K' | b'N' => wire.skip(header.length).await?,
            b'Z' if scram.is_none() => {
                wire.skip(header.length).await?;
                return Ok(Connection::new(wire, replies_owed));
            }
            _ => return Err(Error::protocol("the greeting is not from Postgres")),
        }
    }
}

/// Puts the answer to one authentication request in `out`. `scram` holds an unfinished exchange.
fn authenticate(
    request: Message,
    login: &Login,
    scram: &mut Option<Scram>,
    out: &mut BytesMut,
) -> Result<(), Error> {
    let password = || match login.password.expose() {
        "" => Err(Error::PasswordNeeded),
        password => Ok(password),
    };
    match (request, scram.take()) {
        (Message::AuthenticationOk, None) => {}
        (Message::AuthenticationCleartextPassword, None) => {
            frontend::password_message(password()?.as_bytes(), out)?
        }
        (Message::AuthenticationMd5Password(body), None) => {
            let hash = md5_hash(login.user.as_bytes(), password()?.as_bytes(), body.salt());
            frontend::password_message(hash.as_bytes(), out)?;
        }
        (Message::AuthenticationSasl(body), None) => {
            if !body.mechanisms().any(|name| Ok(name == SCRAM_SHA_256))? {
                return Err(Error::UnsupportedAuthentication);
            }
            password()?;
            let (started, message) = Scram::start()?;
            *scram = Some(started);
            frontend::sasl_initial_response(SCRAM_SHA_256, message.as_bytes(), out)?;
        }
        (Message::AuthenticationSaslContinue(body), Some(started)) => {
            let (proved, message) = started.prove(password()?, body.data())?;
            *scram = Some(proved);
            frontend::sasl_response(message.as_bytes(), out)?;
        }
        (Message::AuthenticationSaslFinal(body), Some(proved)) => proved.verify(body.data())?,
        (_, Some(_)) => return Err(scram::unproved()),
        (_, None) => return Err(Error::UnsupportedAuthentication),
    }
    Ok(())
}
