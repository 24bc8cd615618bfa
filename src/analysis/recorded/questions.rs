//! The questions that can be asked about the recorded statements, and their answers.

use std::fmt;

use serde::{Deserialize, Serialize};

use super::source::{Source, Unavailable};
use crate::{db::Reader, pasted};

/// A recorded statement is held to the same length as SQL that a caller passes in.
pub const MAX_TEXT_CHARS: usize = 100_000;

const SLOWEST: &str = include_str!("slowest.sql");

/// Postgres's ids have 64 bits, but a client that rounds one can take it just past that range.
#[derive(Clone, Copy)]
pub struct QueryId(i128);

#[derive(Deserialize)]
pub struct Recorded {
    pub query_id: String,
    /// Postgres has put `$1`, `$2`... in place of the constants. It is cut at `MAX_TEXT_CHARS`.
    pub text: String,
    /// How many characters the text has before it is cut.
    pub length: usize,
}

/// What may explain that no statement has the id that was asked for.
#[derive(Deserialize, Default)]
pub struct Missing {
    /// The id that a client may have rounded to the one given.
    pub unrounded: Option<String>,
    /// How many statements of other roles this login may not see.
    pub hidden: usize,
}

#[derive(Deserialize, Default)]
pub struct Slowest {
    pub statements: Vec<Slow>,
    /// How many statements of other roles this login may not see.
    pub hidden: usize,
}

#[derive(Deserialize, Serialize)]
pub struct Slow {
    pub query_id: String,
    pub query: Option<String>,
    #[serde(flatten)]
    pub figures: Figures,
}

/// A statement's counts and times over all roles. They are text, which keeps every digit.
#[derive(Deserialize, Serialize)]
pub struct Figures {
    calls: String,
    total_ms: String,
    share_percent: Option<String>,
    mean_ms: String,
    min_ms: String,
    max_ms: String,
    rows: String,
    blocks_read: String,
    blocks_spilled: String,
    /// When the counting began. Old versions of the extension do not say.
    pub since: Option<String>,
}

#[derive(Deserialize, Default)]
pub struct Costliest {
    pub statements: Vec<Costly>,
    /// How many statements of other roles this login may not see.
    pub hidden: usize,
}

#[derive(Deserialize)]
pub struct Costly {
    pub text: String,
    pub query_id: Option<String>,
    pub calls: f64,
}

impl Source {
    /// Finds the statement of this database that has the id.
    pub async fn look_up(
        &self,
        reader: &mut Reader<'_>,
        id: QueryId,
    ) -> Result<Result<Recorded, Missing>, Unavailable> {
        #[derive(Deserialize, Default)]
        struct Search {
            found: Option<Recorded>,
            missing: Missing,
        }
        let (id, longest) = (id.to_string(), MAX_TEXT_CHARS.to_string());
        let params = [Some(&*id), Some(&*longest)];
        let search: Search = self.read(reader, include_str!("by_id.sql"), &params).await?;
        Ok(search.found.ok_or(search.missing))
    }

    /// Ranks the statements by `total` time, `mean` time or `calls`, and gives the first twenty.
    pub async fn slowest(
        &self,
        reader: &mut Reader<'_>,
        order_by: &str,
        text_chars: usize,
    ) -> Result<Slowest, Unavailable> {
        self.read(reader, SLOWEST, &[Some(order_by), Some(&text_chars.to_string()), None]).await
    }

    /// Ranks them when the texts cannot be read. An id stands in for each text, and this server's
    /// own statements are listed too, since only their texts give them away.
    pub async fn slowest_without_texts(
        &self,
        reader: &mut Reader<'_>,
        order_by: &str,
        text_chars: usize,
    ) -> Result<Slowest, Unavailable> {
        let text_chars = text_chars.to_string();
        self.read_without_texts(reader, SLOWEST, &[Some(order_by), Some(&text_chars), None]).await
    }

    /// Gives `None` if Postgres has forgotten the statement since it was looked up.
    pub async fn figures(
        &self,
        reader: &mut Reader<'_>,
        statement: &Recorded,
    ) -> Result<Option<Figures>, Unavailable> {
        let params = [None, Some("0"), Some(&*statement.query_id)];
        let mut found: Slowest = self.read(reader, SLOWEST, &params).await?;
        Ok(found.statements.pop().map(|slow| slow.figures))
    }

    /// Finds the statements that took the most time in all, of those that an index could help.
    pub async fn costliest(
        &self,
        reader: &mut Reader<'_>,
        most: usize,
    ) -> Result<Costliest, Unavailable> {
        let (most, longest) = (most.to_string(), MAX_TEXT_CHARS.to_string());
        self.read(reader, include_str!("costliest.sql"), &[Some(&most), Some(&longest)]).await
    }
}

impl QueryId {
    /// Reads an id as people paste it: perhaps in quotes, or with a typographic minus sign.
    pub fn parse(given: &str) -> Option<Self> {
        let id = pasted::unwrapped(given).replace('−', "-").parse::<i128>().ok()?;
        // Some monitors print the same 64 bits without a sign.
        Some(Self(u64::try_from(id).map_or(id, |bits| bits.cast_signed().into())))
    }

    pub fn is(self, id: i64) -> bool {
        self.0 == id.into()
    }
}

impl fmt::Display for QueryId {
    fn fmt(&self, formatter: &mut fmt::Formatter<'_>) -> fmt::Result {
        self.0.fmt(formatter)
    }
}
