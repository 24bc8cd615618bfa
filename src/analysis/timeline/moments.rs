//! Reads the moments that people name: `2h`, `14:00` or `2031-07-04T14:00Z`.
//!
//! This only tells those forms apart. Postgres reads each, in the session's zone.

use serde::Deserialize;

use crate::{
    analysis::workload::Span,
    db::{Error, Reader},
    pasted,
    sql::OwnSql,
};

/// This gives the times, in milliseconds, that the text $2 can mean when it is $1 now.
const MEANINGS: &str = "
    SELECT least(greatest(date_part('epoch', meant) * 1000, 0), 1e14)::int8::float8 AS ms
    FROM to_timestamp($1::float8 / 1000) now, LATERAL ({meant}) each_meaning (meant) ORDER BY 1";
const AGO: &str = "SELECT now - greatest($2::text::interval, -$2::text::interval)";
const INSTANT: &str = "SELECT $2::text::timestamptz";
const TIME_OF_DAY: &str =
    "SELECT (now::date - days || ' ' || $2::text)::timestamptz FROM generate_series(-1, 15) days";

pub struct Moment {
    form: &'static str,
    text: String,
}

pub enum BadMoment {
    Since,
    Until,
    /// `since` was read as this time, which is not before the window's end.
    NotBefore {
        since_ms: u64,
        until_ms: u64,
    },
}

impl Moment {
    /// Gives `None` for a text of no known form, and for one that could mean two things, as `14` and `01/02` can.
    pub fn parse(given: &str) -> Option<Self> {
        let words: Vec<&str> = pasted::unwrapped(given).split_whitespace().collect();
        // Postgres would read UTC+2 as two hours west.
        let text = ["utc+", "utc-", "gmt+", "gmt-"]
            .iter()
            .fold(words.join(" ").to_lowercase(), |text, zone| {
                text.replace(zone, zone.trim_start_matches(char::is_alphabetic))
            });
        let text = ["last ", "past ", "at ", "now-"]
            .iter()
            .fold(&*text, |text, word| text.trim_start_matches(word));
        let digits = text.bytes().take_while(u8::is_ascii_digit).count();
        let (number, rest) = text.split_at_checked(digits)?;
        let is_day = ["yesterday", "today"].iter().any(|day| text.starts_with(day));
        let (form, text) = match (digits, rest.trim_start()) {
            _ if text == "now" => (AGO, "0s".into()),
            _ if is_day || is_date_in_words(text) => (INSTANT, text.into()),
            (4, rest) if rest.starts_with(['-', '/']) => (INSTANT, text.into()),
            (1 | 2, rest) if rest.starts_with(':') => (TIME_OF_DAY, text.into()),
            (1 | 2, rest) if rest.starts_with("am") || rest.starts_with("pm") => {
                (TIME_OF_DAY, format!("{number}:00 {rest}"))
            }
            // A length of time ends in a unit, and `14h30` does not.
            _ if text.ends_with(char::is_alphabetic) && !text.contains([':', '/']) => {
                match text.starts_with('p') {
                    true => (AGO, text.to_uppercase()),
                    false => (AGO, text.into()),
                }
            }
            _ => return None,
        };
        text.contains(|c: char| c.is_ascii_digit() || is_day).then_some(Self { form, text })
    }

    /// Whether the session's zone, or today's date, can decide what it means.
    pub fn depends_on_zone(&self) -> bool {
        let has_offset = self.text.ends_with('z')
            || self.text.split_once(':').is_some_and(|(_, rest)| rest.contains(['+', '-']));
        self.form == TIME_OF_DAY || self.form == INSTANT && !has_offset
    }

    /// A time of day in `since` is the latest before the window's end, and one in `until` is the first after its start.
    /// The window ends now at the latest.
    pub async fn window(
        reader: &mut Reader<'_>,
        since: &Self,
        until: Option<&Self>,
    ) -> Result<Result<Span, BadMoment>, Error> {
        let now_ms = reader.now_ms();
        let Some(starts) = since.meanings(reader, now_ms).await? else {
            return Ok(Err(BadMoment::Since));
        };
        let ends = match until {
            Some(until) => until.meanings(reader, now_ms).await?,
            None => Some(vec![now_ms]),
        };
        let Some(ends) = ends else { return Ok(Err(BadMoment::Until)) };
        let latest_end = ends.last().map_or(now_ms, |end| now_ms.min(*end));
        let from = *starts
            .iter()
            .rfind(|start| **start < latest_end)
            .or(starts.first())
            .unwrap_or(&now_ms);
        let to = ends.iter().find(|end| **end > from).map_or(latest_end, |end| now_ms.min(*end));
        Ok(if from < to {
            Ok(Span { from, to })
        } else {
            Err(BadMoment::NotBefore { since_ms: from, until_ms: to })
        })
    }

    /// Gives `None` if Postgres cannot read it.
    async fn meanings(
        &self,
        reader: &mut Reader<'_>,
        now_ms: u64,
    ) -> Result<Option<Vec<u64>>, Error> {
        #[derive(Deserialize)]
        struct Meaning {
            ms: u64,
        }
        let (sql, now_ms) =
            (OwnSql::from(MEANINGS).filled("{meant}", self.form), now_ms.to_string());
        match reader.records::<Meaning>(sql, &[Some(&now_ms), Some(&self.text)]).await {
            Err(error) if error.sqlstate().is_some_and(|code| code.starts_with("22")) => Ok(None),
            found => Ok(Some(found?.into_iter().map(|meaning| meaning.ms).collect())),
        }
    }
}

/// With its month's name and all four digits of its year, a date has one meaning in any order.
fn is_date_in_words(text: &str) -> bool {
    const MONTHS: [&str; 12] =
        ["jan", "feb", "mar", "apr", "may", "jun", "jul", "aug", "sep", "oct", "nov", "dec"];
    let words = || text.split(|c: char| !c.is_alphanumeric());
    words().any(|word| MONTHS.iter().any(|month| word.starts_with(month)))
        && words().any(|word| word.len() == 4 && word.bytes().all(|byte| byte.is_ascii_digit()))
}
