//! How far the other end of a connection has proved who it is, and so what it may be told.

use super::{Error, wire::Wire};

/// The type of the message with which the command's tunnel begins. Postgres has none like it.
const TUNNEL_TAG: u8 = b'!';
const MOST_TUNNEL_BYTES: usize = 256;

#[derive(Debug, Clone, PartialEq)]
pub enum Peer {
    /// Its certificate is verified, it is on this machine, or the operator has turned TLS off.
    Trusted,
    /// It could be anyone, so it gets no password that it could use elsewhere.
    Unverified {
        /// The hash of its certificate, to which SCRAM can bind the login (RFC 5929).
        certificate: Option<Vec<u8>>,
        /// Whether it is refused unless it proves itself in that way.
        must_prove: bool,
    },
    /// The command's tunnel, whose first message says which of the others lies behind it.
    Tunnel,
}

/// What an unverified server did that it may not.
#[derive(Debug, Clone, Copy, PartialEq)]
pub enum Unproven {
    AsksForPassword,
    DoesNotBind,
    AsksForNothing,
}

impl Peer {
    /// Reads `trusted`, or `unverified` or `unproven` and the certificate's hash in hex.
    pub(super) async fn behind_tunnel(wire: &mut Wire) -> Result<Self, Error> {
        let unreadable = || Error::protocol("the greeting is not from the command's tunnel");
        let header = wire.header().await?;
        match header.tag {
            b'E' => return Err(Error::Fatal(wire.server_message(header).await?)),
            TUNNEL_TAG if header.length <= MOST_TUNNEL_BYTES => {}
            _ => return Err(unreadable()),
        }
        let text = wire.take(header.length).await?;
        let words = str::from_utf8(&text).ok().and_then(|text| text.split_once(' '));
        let (kind, hash) = words.ok_or_else(unreadable)?;
        let certificate = hex::decode(hash).ok().filter(|hash| !hash.is_empty());
        match kind {
            "trusted" => Ok(Self::Trusted),
            "unverified" => Ok(Self::Unverified { certificate, must_prove: false }),
            "unproven" => Ok(Self::Unverified { certificate, must_prove: true }),
            _ => Err(unreadable()),
        }
    }

    pub(super) fn must_prove(&self) -> bool {
        matches!(self, Self::Unverified { must_prove: true, .. })
    }

    pub(super) fn certificate(&self) -> Option<&[u8]> {
        match self {
            Self::Unverified { certificate, .. } => certificate.as_deref(),
            Self::Trusted | Self::Tunnel => None,
        }
    }
}
