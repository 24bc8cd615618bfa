//! What a column's name suggests about its values.

use std::ops::RangeInclusive;

/// A part of a date or a time, from the largest to the smallest.
#[derive(Clone, Copy, PartialEq, PartialOrd)]
pub enum Unit {
    Year,
    Quarter,
    Month,
    Week,
    Day,
    Weekday,
    Hour,
    Minute,
}

const UNITS: [(Unit, &str); 8] = [
    (Unit::Year, "year yr y yyyy isoyear fy"),
    (Unit::Quarter, "quarter qtr q"),
    (Unit::Month, "month mon mo mth m mm ym yyyymm yearmonth"),
    (Unit::Week, "week wk w isoweek yearweek yyyyww"),
    (Unit::Day, "day date d dd dom doy ymd yyyymmdd"),
    (Unit::Weekday, "dow isodow weekday"),
    (Unit::Hour, "hour hr h hh"),
    (Unit::Minute, "minute"),
];
/// With one of these words, as in `orders_per_day`, a name says what was measured and not when.
const MEASURING: &str = "per avg average mean median sum total count n this last prev previous";
const IDENTIFYING: &str = "id key code no number zip zipcode postcode rank rn ordinality";
const SHARES: &str = "share pct percent percentage ratio rate fraction";
/// Postgres gives these names to an expression that has no alias.
const UNNAMED: &str = "extract date_part to_char";

/// A name's words in lower case. `staffId` and `Staff ID` have the same ones as `staff_id`.
pub struct Words(Vec<String>);

impl Words {
    pub fn of(name: &str) -> Self {
        let mut spaced = String::new();
        let mut follows_lower_case = false;
        for character in name.chars() {
            spaced.extend((follows_lower_case && character.is_uppercase()).then_some(' '));
            spaced.extend(character.to_lowercase());
            follows_lower_case = character.is_lowercase();
        }
        let words = spaced.split(|character: char| !character.is_alphabetic());
        Self(words.filter(|word| !word.is_empty()).map(String::from).collect())
    }

    /// Gives the smallest unit that is named, as in `year_month`.
    pub fn unit(&self) -> Option<Unit> {
        if self.has_any(MEASURING) {
            return None;
        }
        if self.has_any("day") && self.has_any("week") {
            return Some(Unit::Weekday);
        }
        UNITS.iter().rev().find(|(_, words)| self.has_any(words)).map(|(unit, _)| *unit)
    }

    pub fn is_identifier(&self) -> bool {
        !self.has_any(MEASURING) && self.0.last().is_some_and(|word| is_one_of(IDENTIFYING, word))
    }

    pub fn is_share(&self) -> bool {
        self.has_any(SHARES)
    }

    /// A fiscal year's months are not those of the calendar's year with the same number.
    pub fn is_fiscal(&self) -> bool {
        self.has_any("fiscal fy financial")
    }

    pub fn is_unnamed(&self) -> bool {
        is_one_of(UNNAMED, &self.0.join("_"))
    }

    fn has_any(&self, words: &str) -> bool {
        self.0.iter().any(|word| is_one_of(words, word))
    }
}

impl Unit {
    /// These also cover a count from some start, such as a cohort's months.
    pub fn values(self) -> RangeInclusive<f64> {
        match self {
            Self::Year | Self::Quarter | Self::Month | Self::Week => 0.0..=120.0,
            Self::Day => 0.0..=366.0,
            Self::Weekday => 0.0..=7.0,
            Self::Hour | Self::Minute => 0.0..=72.0,
        }
    }
}

fn is_one_of(words: &str, word: &str) -> bool {
    words.split(' ').any(|one| one == word)
}
