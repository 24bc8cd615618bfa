//! Logs in over an open stream, and gives a connection that is ready for a query.

use bytes::BytesMut;
use fallible_iterator::FallibleIterator;
use postgres_protocol::{
    authentication::{
        md5_hash,
        sasl::{SCRAM_SHA_256, SCRAM_SHA_256_PLUS},
    },
    message::{
        backend::{AuthenticationSaslBody, Message},
        frontend,
    },
};

use super::{
    Connection, Error, Flight, Peer, Stream, Unproven,
    scram::{self, Binding, Scram},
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

/// Logs in to a server that is trusted.
pub async fn start(
    stream: Box<dyn Stream>,
    login: &Login,
    early: &mut Option<Flight>,
) -> Result<Connection, Error> {
    start_with(Peer::Trusted, stream, login, early).await
}

/// Logs in, and sends the server only what `peer` allows. If there is a password to send, the
/// flight in `early` is taken and sent right behind it, which saves a round trip. A server reads
/// that flight only once the login has succeeded.
pub async fn start_with(
    mut peer: Peer,
    stream: Box<dyn Stream>,
    login: &Login,
    early: &mut Option<Flight>,
) -> Result<Connection, Error> {
    let mut wire = Wire::new(stream);
    let mut out = BytesMut::new();
    // These are the only parameters that every pooler accepts. All else is set inside each
    // transaction.
    let parameters = [
        ("user", login.user.as_str()),
        ("database", login.database.as_str()),
        ("client_encoding", "UTF8"),
        ("application_name", SERVER_NAME),
    ];
    let options = login.options.as_deref().map(|options| ("options", options));
    frontend::startup_message(parameters.into_iter().chain(options), &mut out)?;

    wire.write(&out.split()).await?;
    let mut fresh_password = None;
    if peer == Peer::Tunnel {
        (peer, fresh_password) = Peer::behind_tunnel(&mut wire).await?;
    }
    let fresh_login = fresh_password.map(|password| Login { password, ..login.clone() });
    let login = fresh_login.as_ref().unwrap_or(login);

    let mut stage = Stage::Unasked;
    let mut replies_owed = 0;
    let mut process_id = None;
    loop {
        let header = wire.header().await?;
        match header.tag {
            b'R' => {
                stage = stage.after(wire.message(header).await?, login, &peer, &mut out)?;
                if out.is_empty() {
                    continue;
                }
                if let Some(flight) = early.take_if(|_| stage.may_send_early(&peer)) {
                    out.extend_from_slice(&flight.bytes);
                    replies_owed = flight.replies;
                }
                wire.write(&out.split()).await?;
            }
            b'E' => return Err(Error::Fatal(wire.server_message(header).await?)),
            b'K' if header.length >= size_of::<i32>() => {
                process_id = Some(i32::from_be_bytes(wire.peek().await?));
                wire.skip(header.length).await?;
            }
            b'S' | b'K' | b'N' => wire.skip(header.length).await?,
            b'Z' if matches!(stage, Stage::Accepted) => {
                wire.skip(header.length).await?;
                return Ok(Connection::new(wire, process_id, replies_owed));
            }
            _ => return Err(Error::protocol("the greeting is not from Postgres")),
        }
    }
}

/// How far the login has come. A server may ask for the password only once, so it cannot follow
/// SCRAM with a weaker method.
enum Stage {
    Unasked,
    InScram(Box<Scram>),
    Answered,
    Accepted,
}

impl Stage {
    /// Puts the answer to one authentication request in `out`.
    fn after(
        self,
        request: Message,
        login: &Login,
        peer: &Peer,
        out: &mut BytesMut,
    ) -> Result<Self, Error> {
        let password = || match login.password.expose() {
            "" => Err(Error::PasswordNeeded),
            password => Ok(password),
        };
        // An md5 hash is quick to crack, and can be passed on to the real server.
        let bare_password = || match peer {
            Peer::Trusted => password(),
            _ => Err(Error::Unproven(Unproven::AsksForPassword)),
        };
        Ok(match (self, request) {
            (Self::Unasked, Message::AuthenticationOk) if peer.must_prove() => {
                return Err(Error::Unproven(Unproven::AsksForNothing));
            }
            (Self::Unasked | Self::Answered, Message::AuthenticationOk) => Self::Accepted,
            (Self::Unasked, Message::AuthenticationCleartextPassword) => {
                frontend::password_message(bare_password()?.as_bytes(), out)?;
                Self::Answered
            }
            (Self::Unasked, Message::AuthenticationMd5Password(body)) => {
                let hash =
                    md5_hash(login.user.as_bytes(), bare_password()?.as_bytes(), body.salt());
                frontend::password_message(hash.as_bytes(), out)?;
                Self::Answered
            }
            (Self::Unasked, Message::AuthenticationSasl(offer)) => {
                let (mechanism, binding) = choose(&offer, peer)?;
                password()?;
                let (started, message) = Scram::start(binding)?;
                frontend::sasl_initial_response(mechanism, message.as_bytes(), out)?;
                Self::InScram(started.into())
            }
            (Self::InScram(started), Message::AuthenticationSaslContinue(body)) => {
                let (proved, message) = started.prove(password()?, body.data())?;
                frontend::sasl_response(message.as_bytes(), out)?;
                Self::InScram(proved.into())
            }
            (Self::InScram(proved), Message::AuthenticationSaslFinal(body)) => {
                proved.verify(body.data())?;
                Self::Answered
            }
            (Self::InScram(_), _) => return Err(scram::unproved()),
            (Self::Unasked, _) => return Err(Error::UnsupportedAuthentication),
            _ => return Err(Error::protocol("the server asked for the password twice")),
        })
    }

    /// A server that has yet to prove itself gets no SQL, unless it has proved itself before with
    /// the same certificate.
    fn may_send_early(&self, peer: &Peer) -> bool {
        match self {
            Self::InScram(scram) if peer.must_prove() => scram.knows_server(),
            Self::InScram(scram) => matches!(**scram, Scram::Proved { .. }),
            _ => true,
        }
    }
}

fn choose(offer: &AuthenticationSaslBody, peer: &Peer) -> Result<(&'static str, Binding), Error> {
    let offers = |wanted: &str| offer.mechanisms().any(|name| Ok(name == wanted));
    match peer.certificate() {
        Some(hash) if offers(SCRAM_SHA_256_PLUS)? => {
            Ok((SCRAM_SHA_256_PLUS, Binding::To(hash.into())))
        }
        _ if peer.must_prove() => Err(Error::Unproven(Unproven::DoesNotBind)),
        _ if !offers(SCRAM_SHA_256)? => Err(Error::UnsupportedAuthentication),
        Some(_) => Ok((SCRAM_SHA_256, Binding::NotOffered)),
        None => Ok((SCRAM_SHA_256, Binding::Impossible)),
    }
}
