//! Spans of time, and the session's zone, in which people read them.

use jiff::{Timestamp, tz::Offset};
use serde::{Deserialize, Serialize};

use crate::db::{Error, Reader};

/// Zones change their offset only on a quarter of an hour. The series reaches back past all that is kept.
const OFFSETS: &str = "
    SELECT current_setting('TimeZone') AS name, json_agg(json_build_array(900 * quarter, seconds) ORDER BY quarter) AS offsets
    FROM (SELECT quarter, seconds, lag(seconds) OVER (ORDER BY quarter) AS before
          FROM generate_series($1::int8 / 900000 - 16 * 96, $1::int8 / 900000 + 1) quarter,
               date_part('timezone', to_timestamp(900 * quarter)) seconds) each_quarter
    WHERE seconds IS DISTINCT FROM before";

/// Both ends are in milliseconds since 1970.
#[derive(Serialize, Deserialize, Default, Clone, Copy, PartialEq, Debug)]
pub struct Span {
    pub from: u64,
    pub to: u64,
}

/// The module has no table of zones, so this holds the offsets that Postgres gives for the last days.
#[derive(Deserialize, Default)]
pub struct Zone {
    pub name: String,
    /// Each offset, in seconds, follows the second since 1970 from which it holds.
    offsets: Vec<(u64, i32)>,
}

impl Span {
    pub fn ms(self) -> u64 {
        self.to.saturating_sub(self.from)
    }

    pub fn overlaps(self, other: Self) -> bool {
        self.from < other.to && other.from < self.to
    }

    /// Gives the time between the two, which is 0 if they touch.
    pub fn distance_to(self, other: Self) -> u64 {
        self.from.saturating_sub(other.to).max(other.from.saturating_sub(self.to))
    }

    pub fn within(self, bounds: Self) -> Self {
        Self { from: self.from.max(bounds.from), to: self.to.min(bounds.to) }
    }
}

impl Zone {
    pub async fn read(reader: &mut Reader<'_>) -> Result<Self, Error> {
        let now_ms = reader.now_ms().to_string();
        Ok(reader.records(OFFSETS, &[Some(&now_ms)]).await?.pop().unwrap_or_default())
    }

    /// Writes a time in ISO 8601, to the second.
    pub fn iso(&self, time_ms: u64) -> String {
        let second = time_ms / 1000;
        let holding =
            self.offsets.iter().rfind(|(from, _)| *from <= second).or(self.offsets.first());
        let offset = holding.and_then(|(_, seconds)| Offset::from_seconds(*seconds).ok());
        let time = Timestamp::from_second(second.cast_signed()).unwrap_or(Timestamp::MAX);
        match offset.filter(|offset| !offset.is_zero()) {
            Some(offset) => time.display_with_offset(offset).to_string(),
            None => time.to_string(),
        }
    }
}
