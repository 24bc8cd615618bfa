//! Writes timestamps in ISO 8601. Infinities and years outside 1 to 9999 keep Postgres's form.

/// `2031-07-04 00:30:00` becomes `2031-07-04T00:30:00`.
pub(super) fn local(text: &str) -> Option<String> {
    let (date, time) = split(text)?;
    Some(joined(date, time))
}

/// `2031-07-04 07:30:00+09` becomes `2031-07-04T07:30:00.000+09:00`, with any microseconds kept.
/// The clock's reading stays as Postgres gave it, so the first of a month is never shown as the
/// last of the month before.
pub(super) fn instant(text: &str) -> Option<String> {
    let (clock, offset) = text.split_at_checked(text.rfind(['+', '-'])?)?;
    let (date, time) = split(clock)?;
    let padding = ".000".get(time.len() - "00:00:00".len()..).unwrap_or_default();
    let start = joined(date, time) + padding;
    match offset.as_bytes() {
        b"+00" => Some(start + "Z"),
        [_, b'0'..=b'9', b'0'..=b'9'] => Some(start + offset + ":00"),
        // Before standard time, a zone's offset can have seconds too.
        [_, _, _, b':', rest @ ..] if rest.iter().all(|byte| matches!(byte, b'0'..=b':')) => {
            Some(start + offset)
        }
        _ => None,
    }
}

pub(crate) fn days_in_month(year: i64, month: i64) -> i64 {
    match month {
        2 => 28 + i64::from(year % 4 == 0 && (year % 100 != 0 || year % 400 == 0)),
        4 | 6 | 9 | 11 => 30,
        _ => 31,
    }
}

fn joined(date: &str, time: &str) -> String {
    String::with_capacity("2031-07-04T07:30:00.000000+09:00".len()) + date + "T" + time
}

fn split(text: &str) -> Option<(&str, &str)> {
    let (date, rest) = text.split_at_checked("2031-07-04".len())?;
    let time = rest.strip_prefix(' ')?;
    let is_iso = date.as_bytes().get(4) == Some(&b'-')
        && time.len() >= 8
        && time.bytes().all(|byte| matches!(byte, b'0'..=b'9' | b':' | b'.'));
    is_iso.then_some((date, time))
}
