//! Reads text that Postgres refuses to convert to UTF-8.

use std::borrow::Cow;

use encoding_rs::Encoding;

use super::LIMITS;
use crate::{
    db::{
        Error, Session,
        envelope::Envelope,
        transaction::{Step, run_and_roll_back},
    },
    pg::{Param, RawValue, Reply},
    sql::OwnSql,
};

/// How the bytes of a result stand for text.
#[derive(Clone, Copy)]
pub(super) enum Charset {
    Utf8,
    Legacy(&'static Encoding),
    /// Only its ASCII can be read.
    Unknown,
}

/// Runs `sql` with a result in the database's own encoding. By way of a cursor, the query and its
/// parameters still arrive as UTF-8.
pub(super) async fn run_unconverted(
    session: &mut Session,
    envelope: Envelope,
    sql: &OwnSql,
    params: &[Param<'_>],
) -> Result<(Reply, Charset), Error> {
    let declare = OwnSql::from("DECLARE unconverted NO SCROLL CURSOR FOR\n").push(sql.clone());
    let steps = [
        Step::Run("SHOW server_encoding", &[]),
        Step::Run(declare.as_str(), params),
        Step::Run("SET LOCAL client_encoding = 'SQL_ASCII'", &[]),
        Step::Run("FETCH ALL FROM unconverted", &[]),
    ];
    let envelope = envelope.with("SET LOCAL cursor_tuple_fraction = 1");
    let reply = run_and_roll_back(session, envelope, &steps, LIMITS).await?;
    let charset = match reply.results.first().and_then(|shown| shown.row(0).next()) {
        Some(RawValue::Whole(name)) => Charset::named(name),
        _ => Charset::Unknown,
    };
    Ok((reply, charset))
}

impl Charset {
    /// Of the other encodings, most have an equivalent for every byte, and never get here.
    fn named(name: &[u8]) -> Self {
        let label = match name {
            // SQL_ASCII holds whatever its clients sent, and ours send UTF-8.
            b"UTF8" | b"SQL_ASCII" => return Self::Utf8,
            [b'W', b'I', b'N', page @ ..] => [b"windows-", page].concat(),
            b"EUC_CN" => b"gb2312".to_vec(),
            _ => name.iter().map(|&byte| if byte == b'_' { b'-' } else { byte }).collect(),
        };
        Encoding::for_label(&label).map_or(Self::Unknown, Self::Legacy)
    }

    /// U+FFFD takes the place of bytes that stand for nothing.
    pub fn decode(self, bytes: &[u8]) -> Cow<'_, str> {
        const MARK: char = char::REPLACEMENT_CHARACTER;
        match self {
            Self::Utf8 => String::from_utf8_lossy(bytes),
            Self::Legacy(encoding) => {
                let (text, _) = encoding.decode_without_bom_handling(bytes);
                // The library fills the gaps of a Windows code page with control characters.
                text.chars()
                    .map(|c| if matches!(c, '\u{80}'..='\u{9f}') { MARK } else { c })
                    .collect()
            }
            Self::Unknown => {
                bytes.iter().map(|&byte| if byte.is_ascii() { byte.into() } else { MARK }).collect()
            }
        }
    }
}
