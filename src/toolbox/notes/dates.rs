//! Dates such as 04.07.2031, which Postgres reads in the order that DateStyle gives.

use std::fmt;

use crate::values::days_in_month;

const MONTHS: [&str; 12] = [
    "January",
    "February",
    "March",
    "April",
    "May",
    "June",
    "July",
    "August",
    "September",
    "October",
    "November",
    "December",
];

/// A value with more words than a date, a time and a zone have is taken for prose.
const MOST_WORDS: usize = 5;

/// Each date order comes with the places of its year, month and day.
const ORDERS: [(&str, [usize; 3]); 3] =
    [("MDY", [2, 0, 1]), ("DMY", [2, 1, 0]), ("YMD", [0, 1, 2])];

pub struct AmbiguousDate<'a> {
    pub text: &'a str,
    pub order: &'static str,
    pub read_as: Date,
    pub or_else: Date,
}

#[derive(Clone, Copy, PartialEq)]
pub struct Date {
    year: i64,
    month: i64,
    day: i64,
}

/// Finds the first ambiguous date in a value, which may be a timestamp, an array or a range.
pub fn ambiguous<'a>(value: &'a str, date_style: &str) -> Option<AmbiguousDate<'a>> {
    let value = value.trim();
    let is_list = value.starts_with(['{', '[', '(']);
    if !is_list && value.split_whitespace().nth(MOST_WORDS).is_some() {
        return None;
    }
    let (order, places) = ORDERS.into_iter().find(|(name, _)| date_style.ends_with(name))?;
    let words = value.split(|c: char| c.is_whitespace() || "{}[]()\",T".contains(c));
    std::iter::once(value).chain(words).find_map(|text| {
        let fields = fields(text)?;
        let read_as = Date::of(fields, places)?;
        let mut others = ORDERS.iter().filter_map(|(_, places)| Date::of(fields, *places));
        Some(AmbiguousDate { text, order, read_as, or_else: others.find(|date| *date != read_as)? })
    })
}

/// Splits a text into three numbers, of which the first could be a day or a month.
fn fields(text: &str) -> Option<[&str; 3]> {
    let mut parts = text.split(['.', '/', '-', ' ']);
    let fields = [parts.next()?, parts.next()?, parts.next()?];
    let is_number = |field: &&str| field.bytes().all(|byte| byte.is_ascii_digit());
    let fits = matches!(fields.map(str::len), [1 | 2, 1 | 2, 1 | 2 | 4]);
    (fits && fields.iter().all(is_number) && parts.next().is_none()).then_some(fields)
}

impl Date {
    fn of(fields: [&str; 3], places: [usize; 3]) -> Option<Self> {
        let [year, month, day] = places.map(|place| fields.get(place).copied().unwrap_or_default());
        let century = match (year.len(), year.parse::<i64>().ok()?) {
            (4, _) => 0,
            (_, ..70) => 2000,
            _ => 1900,
        };
        let (year, month) = (century + year.parse::<i64>().ok()?, month.parse().ok()?);
        let day = day.parse().ok()?;
        ((1..=12).contains(&month) && (1..=days_in_month(year, month)).contains(&day))
            .then_some(Self { year, month, day })
    }
}

/// A date is written as `7 April 2031 (2031-04-07)`.
impl fmt::Display for Date {
    fn fmt(&self, out: &mut fmt::Formatter) -> fmt::Result {
        let Self { year, month, day } = *self;
        let name = MONTHS.get(month as usize - 1).unwrap_or(&"");
        write!(out, "{day} {name} {year} ({year:04}-{month:02}-{day:02})")
    }
}
