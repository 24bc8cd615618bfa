//! Statements that stay prepared on a connection which is kept and leads to Postgres itself.
//!
//! Parsing and planning a statement about the catalogue takes Postgres several times as long as
//! running it. A flight marks which of its statements recur, and they are given names as it is sent.

use std::{
    hash::{DefaultHasher, Hash, Hasher},
    ops::Range,
};

use bytes::{BufMut, BytesMut};
use postgres_protocol::message::frontend;

use super::{Error, Flight, ServerMessage};

/// Each costs the backend up to a few megabytes.
const MOST_STATEMENTS: usize = 32;
const NAME_PREFIX: &str = "mcp:prepared:";
/// A message begins with its tag and its length.
const HEADER_BYTES: usize = 5;

/// Where a flight holds the unnamed Parse and Bind of a statement that recurs.
#[derive(Clone)]
pub(super) struct Recurring {
    pub parse: Range<usize>,
    pub bind: Range<usize>,
}

#[derive(Default)]
pub(super) struct Prepared {
    /// These are the digests of the statements, with the one that was used last at the end.
    digests: Vec<u64>,
    /// Postgres skips what follows an error, so these count only once their flight has succeeded.
    unconfirmed: Vec<u64>,
}

impl Prepared {
    /// Gives the flight's messages, with each statement that recurs under its name.
    pub fn rewrite(&mut self, flight: &Flight) -> Result<BytesMut, Error> {
        let part = |range: Range<usize>| flight.bytes.get(range).unwrap_or_default();
        let (mut out, mut copied) = (BytesMut::new(), 0);
        for Recurring { parse, bind } in flight.recurring.iter().cloned() {
            out.put(part(copied..parse.start));
            copied = bind.end;
            let mut hasher = DefaultHasher::new();
            part(parse.clone()).hash(&mut hasher);
            let digest = hasher.finish();
            let name = name_of(digest);
            if let Some(place) = self.digests.iter().position(|known| *known == digest) {
                self.digests.remove(place);
                // Replies are matched to statements by counting, so an empty Parse stands in.
                frontend::parse("", "", [], &mut out)?;
            } else {
                if self.digests.len() >= MOST_STATEMENTS {
                    frontend::close(b'S', &name_of(self.digests.remove(0)), &mut out)?;
                }
                // It may exist already, if a flight failed after its Parse.
                frontend::close(b'S', &name, &mut out)?;
                put_named(part(parse), HEADER_BYTES, &name, &mut out);
                self.unconfirmed.push(digest);
            }
            self.digests.push(digest);
            // The name of the portal comes first, and is empty.
            put_named(part(bind), HEADER_BYTES + 1, &name, &mut out);
        }
        out.put(part(copied..flight.bytes.len()));
        Ok(out)
    }

    pub fn confirm(&mut self) {
        self.unconfirmed.clear();
    }

    pub fn forget_unconfirmed(&mut self) {
        self.digests.retain(|digest| !self.unconfirmed.contains(digest));
        self.unconfirmed.clear();
    }
}

impl ServerMessage {
    /// Whether one of these statements is gone, as after a caller's `DEALLOCATE ALL`.
    pub(crate) fn is_about_lost_statement(&self) -> bool {
        self.code() == "26000" && self.message().contains(NAME_PREFIX)
    }
}

fn name_of(digest: u64) -> String {
    format!("{NAME_PREFIX}{digest:016x}")
}

/// Copies a message, with `name` in place of the empty one at the byte `at`.
fn put_named(message: &[u8], at: usize, name: &str, out: &mut BytesMut) {
    let (head, rest) = message.split_at_checked(at).unwrap_or_default();
    out.put(head.get(..1).unwrap_or_default());
    out.put_u32((message.len() - 1 + name.len()) as u32);
    out.put(head.get(HEADER_BYTES..).unwrap_or_default());
    out.put(name.as_bytes());
    out.put(rest);
}
