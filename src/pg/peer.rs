//! Tracks how far the server has proved its identity, which decides what it may be sent.

use super::{Error, wire::Wire};
use crate::config::Secret;

/// The local command does TLS in a tunnel, whose first message has this type. Postgres has no
/// message like it.
const TUNNEL_TAG: u8 = b'!';
/// This has room for the longest password that Postgres takes.
const MOST_TUNNEL_BYTES: usize = 66_000;

#[derive(Debug, Clone, PartialEq)]
pub enum Peer {
    /// The server's certificate is verified, or it is on this machine, or the operator has turned
    /// TLS off.
    Trusted,
    /// The server could be anyone, so it gets no password that it could use elsewhere.
    Unverified {
        /// The hash of the server's certificate, to which SCRAM can bind the login (RFC 5929).
        certificate: Option<Vec<u8>>,
        /// Whether the server is refused unless it proves itself by that binding.
        must_prove: bool,
    },
    /// The local command's tunnel. Its first message says whether the server behind it is trusted.
    Tunnel,
}

/// The reason for which an unverified server is refused.
#[derive(Debug, Clone, Copy, PartialEq)]
pub enum Unproven {
    AsksForPassword,
    DoesNotBind,
    AsksForNothing,
}

impl Peer {
    /// Reads the tunnel's first message. That is the word `trusted`, `unverified` or `unproven`,
    /// followed by the certificate's hash in hex if there is one. Last may come a password for this
    /// connection alone, which the command got from `--password-command`.
    pub(super) async fn behind_tunnel(wire: &mut Wire) -> Result<(Self, Option<Secret>), Error> {
        let unreadable = || Error::protocol("the greeting is not from the command's tunnel");
        let header = wire.header().await?;
        match header.tag {
            b'E' => return Err(Error::Fatal(wire.server_message(header).await?)),
            TUNNEL_TAG if header.length <= MOST_TUNNEL_BYTES => {}
            _ => return Err(unreadable()),
        }
        let text = wire.take(header.length).await?;
        let mut words = str::from_utf8(&text).unwrap_or_default().splitn(3, ' ');
        let (kind, hash) = words.next().zip(words.next()).ok_or_else(unreadable)?;
        let certificate = hex::decode(hash).ok().filter(|hash| !hash.is_empty());
        let peer = match kind {
            "trusted" => Self::Trusted,
            "unverified" => Self::Unverified { certificate, must_prove: false },
            "unproven" => Self::Unverified { certificate, must_prove: true },
            _ => return Err(unreadable()),
        };
        Ok((peer, words.next().map(Secret::from)))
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
