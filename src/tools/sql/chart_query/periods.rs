//! Reads times and periods in the forms that queries give them: as dates, as numbers such as 203103,
//! and as `to_char` text such as `Mar 2031`.

use jiff::{
    SignedDuration,
    civil::{Date, DateTime, ISOWeekDate, Time, Weekday},
};
use serde::Serialize;

use super::names::Unit;

const MONTHS: &str =
    "january february march april may june july august september october november december";
const WEEKDAYS: &str = "monday tuesday wednesday thursday friday saturday sunday";
const LONGEST_TEXT: usize = 40;

#[derive(Serialize, Clone, Copy, PartialEq, PartialOrd)]
#[serde(rename_all = "snake_case")]
pub enum Period {
    Year,
    Quarter,
    Month,
    Week,
    Day,
    Hour,
    Minute,
}

pub struct Timeline {
    /// Where each row's period starts. A row without a start has no place on an axis.
    pub starts: Vec<Option<DateTime>>,
    /// This is `None` if the times are moments that start no period.
    pub period: Option<Period>,
    pub source: Source,
}

#[derive(Clone, Copy, PartialEq)]
pub enum Source {
    /// The values are the starts.
    Values,
    /// The values are instants that start their periods in UTC, and not in the zone shown.
    Utc,
    /// The starts were worked out from numbers or text.
    Spelling,
}

/// A run of digits or of letters.
#[derive(Clone, Copy)]
enum Token {
    Year(i16),
    Small(i8),
    Month(i8),
    QuarterSign,
    WeekSign,
}

impl Timeline {
    /// Reads dates and timestamps as Postgres prints them. `unit` is what the column's name suggests.
    pub fn of_times(texts: &[Option<&str>], unit: Option<Unit>) -> Self {
        let read = |clock: fn(&str) -> Option<DateTime>, source| {
            let starts: Vec<_> = texts.iter().map(|text| clock((*text)?)).collect();
            Self { period: period_of(&starts, unit), starts, source }
        };
        let local = read(|text| Some(clock_and_offset(text)?.0), Source::Values);
        if local.has_whole_days() {
            return local;
        }
        let in_utc = |text: &str| {
            let (clock, offset) = clock_and_offset(text)?;
            clock.checked_sub(offset).ok()
        };
        Some(read(in_utc, Source::Utc)).filter(Self::has_whole_days).unwrap_or(local)
    }

    /// Gives `None` unless every text spells a period, in a way that can be read in only one order.
    pub fn of_spellings(texts: &[Option<impl AsRef<str>>], unit: Option<Unit>) -> Option<Self> {
        let mut finest = None;
        let mut starts = Vec::new();
        for text in texts {
            let Some(text) = text else {
                starts.push(None);
                continue;
            };
            let (start, period) = spelled(&tokens(text.as_ref())?, unit)?;
            if finest.replace(period).is_some_and(|earlier| earlier != period) {
                return None;
            }
            starts.push(Some(start));
        }
        let period = match finest? {
            Period::Day | Period::Hour => period_of(&starts, unit),
            period => Some(period),
        };
        Some(Self { starts, period, source: Source::Spelling })
    }

    pub fn has_whole_days(&self) -> bool {
        self.period.is_some_and(|period| period <= Period::Day)
    }
}

/// Gives the number of each label in its year or week, and the length of that cycle, if all are
/// English names of months or all of weekdays.
pub fn places_in_cycle(texts: &[Option<&str>]) -> Option<(Vec<i8>, i8)> {
    [(MONTHS, 12), (WEEKDAYS, 7)].into_iter().find_map(|(names, length)| {
        let places = texts.iter().map(|text| number_among(names, (*text)?.trim()));
        Some((places.collect::<Option<_>>()?, length))
    })
}

fn number_among(names: &str, word: &str) -> Option<i8> {
    let is_meant = |name: &str| {
        word.len() >= 3 && name.get(..word.len()).is_some_and(|one| one.eq_ignore_ascii_case(word))
    };
    names.split(' ').zip(1..).find_map(|(name, number)| is_meant(name).then_some(number))
}

/// Like the view, this places only the years 1 to 9999.
fn clock_and_offset(text: &str) -> Option<(DateTime, SignedDuration)> {
    let sign = text.rfind(['+', '-']).filter(|&at| at > "2031-03-01".len());
    let (clock, offset) = text.split_at_checked(sign.unwrap_or(text.len()))?;
    let mut seconds = 0;
    for (part, size) in
        offset.get(1..).into_iter().flat_map(|all| all.split(':')).zip([3600, 60, 1])
    {
        seconds += i64::from(part.parse::<u8>().ok()?) * size;
    }
    let seconds = if offset.starts_with('-') { -seconds } else { seconds };
    Some((clock.parse().ok()?, SignedDuration::from_secs(seconds)))
}

/// Gives the longest period that all the times start. Two times can do so by chance, so it takes
/// three or the column's name to show a week or a quarter.
fn period_of(starts: &[Option<DateTime>], unit: Option<Unit>) -> Option<Period> {
    let mut times: Vec<DateTime> = starts.iter().flatten().copied().collect();
    times.sort();
    times.dedup();
    let first = times.first()?;
    let all = |test: &dyn Fn(&DateTime) -> bool| times.iter().all(test);
    let is_shown = |meant, least| unit.map_or(times.len() >= least, |unit| unit == meant);
    let starts_months = |length| all(&|time| time.day() == 1 && (time.month() - 1) % length == 0);
    if !all(&|time| time.second() == 0 && time.subsec_nanosecond() == 0) {
        return None;
    }
    Some(if !all(&|time| time.minute() == 0) {
        Period::Minute
    } else if !all(&|time| time.hour() == 0) || unit == Some(Unit::Hour) {
        Period::Hour
    } else if starts_months(12) && is_shown(Unit::Year, 2) {
        Period::Year
    } else if starts_months(3) && is_shown(Unit::Quarter, 3) {
        Period::Quarter
    } else if starts_months(1) && (times.len() >= 3 || is_shown(Unit::Month, 2)) {
        Period::Month
    } else if all(&|time| time.weekday() == first.weekday()) && is_shown(Unit::Week, 3) {
        Period::Week
    } else {
        Period::Day
    })
}

fn tokens(text: &str) -> Option<Vec<Token>> {
    let bytes = Some(text.as_bytes()).filter(|_| text.len() <= LONGEST_TEXT)?;
    let kind = |byte: &u8| (byte.is_ascii_digit(), byte.is_ascii_alphabetic());
    let mut tokens = Vec::new();
    for run in bytes.chunk_by(|one, next| kind(one) == kind(next)) {
        let word = str::from_utf8(run).ok()?;
        match (kind(run.first()?), word) {
            ((true, _), _) if word.len() <= 2 => tokens.push(Token::Small(word.parse().ok()?)),
            ((true, _), _) => {
                let (year, rest) = word.split_at_checked(4)?;
                tokens.push(Token::Year(
                    year.parse().ok().filter(|year| (1800..2200).contains(year))?,
                ));
                for pair in rest.as_bytes().chunks(2) {
                    tokens.push(Token::Small(str::from_utf8(pair).ok()?.parse().ok()?));
                }
            }
            (_, "Q" | "q") => tokens.push(Token::QuarterSign),
            (_, "W" | "w") => tokens.push(Token::WeekSign),
            (_, "T") => {}
            ((_, true), _) => tokens.push(Token::Month(number_among(MONTHS, word)?)),
            _ if word.chars().all(|sign| " -/.,:_".contains(sign)) => {}
            _ => return None,
        }
    }
    Some(tokens)
}

fn spelled(tokens: &[Token], unit: Option<Unit>) -> Option<(DateTime, Period)> {
    use Token::{Month, QuarterSign, Small, WeekSign, Year};
    let day = |year, month, day, period| Some((Date::new(year, month, day).ok()?.into(), period));
    let quarter =
        |year, quarter: i8| day(year, quarter.checked_mul(3)?.checked_sub(2)?, 1, Period::Quarter);
    let week = |year, week| {
        Some((ISOWeekDate::new(year, week, Weekday::Monday).ok()?.date().into(), Period::Week))
    };
    match *tokens {
        [Year(year)] => day(year, 1, 1, Period::Year),
        [Year(year), QuarterSign, Small(n)] | [QuarterSign, Small(n), Year(year)] => {
            quarter(year, n)
        }
        [Year(year), WeekSign, Small(n)] | [WeekSign, Small(n), Year(year)] => week(year, n),
        [Year(year), Small(n)] | [Small(n), Year(year)] => match unit {
            Some(Unit::Quarter) => quarter(year, n),
            Some(Unit::Week) => week(year, n),
            // A school year is written as 2010-11.
            Some(Unit::Year) => None,
            _ => day(year, n, 1, Period::Month),
        },
        [Year(year), Month(month)] | [Month(month), Year(year)] => {
            day(year, month, 1, Period::Month)
        }
        [Year(year), Small(month) | Month(month), Small(n)]
        | [Small(n), Month(month), Year(year)]
        | [Month(month), Small(n), Year(year)] => day(year, month, n, Period::Day),
        [Year(year), Small(month), Small(n), Small(hour), ref rest @ ..] => {
            let (minute, second) = match *rest {
                [] => (0, 0),
                [Small(minute)] => (minute, 0),
                [Small(minute), Small(second)] => (minute, second),
                _ => return None,
            };
            let time = Time::new(hour, minute, second, 0).ok()?;
            Some((Date::new(year, month, n).ok()?.to_datetime(time), Period::Hour))
        }
        _ => None,
    }
}
