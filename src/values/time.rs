//! Timestamps in ISO 8601. Infinities and years outside 1 to 9999 keep Postgres's form.

const DAY: i64 = 86_400;

/// `2031-07-04 00:30:00` becomes `2031-07-04T00:30:00`.
pub(super) fn local(text: &str) -> Option<String> {
    let (date, time) = split(text)?;
    Some(joined(date, time))
}

/// `2031-07-04 07:30:00+09` becomes `2031-07-03T22:30:00.000Z`, with any microseconds kept.
pub(super) fn instant(text: &str) -> Option<String> {
    if text.ends_with("+00") {
        return from_utc(text);
    }
    let utc = in_utc(text)?;
    from_utc(&utc).or(Some(utc))
}

fn from_utc(text: &str) -> Option<String> {
    let (date, time) = split(text.strip_suffix("+00")?)?;
    let padding = ".000".get(time.len() - "00:00:00".len()..).unwrap_or_default();
    Some(joined(date, time) + padding + "Z")
}

/// What Postgres would print for the same instant in UTC. Date libraries end at the year 9999,
/// and Postgres at 294276.
fn in_utc(text: &str) -> Option<String> {
    let (text, is_bc) = text.strip_suffix(" BC").map_or((text, false), |text| (text, true));
    let (date, time) = text.split_once(' ')?;
    let (time, offset) = time.split_at_checked(time.find(['+', '-'])?)?;
    let (time, fraction) = time.split_at_checked(time.find('.').unwrap_or(time.len()))?;
    let [year, month, day] = numbers(date, '-')?;
    let seconds = |text| numbers(text, ':').map(|[h, m, s]| h * 3600 + m * 60 + s);
    let east = seconds(offset.get(1..)?)? * if offset.starts_with('-') { -1 } else { 1 };
    let second = seconds(time)? - east;

    let mut date = (if is_bc { 1 - year } else { year }, month, day);
    // An offset is less than a week.
    let days = Some(second.div_euclid(DAY)).filter(|days| days.abs() <= 7)?;
    for _ in 0..days.abs() {
        date = if days > 0 { day_after(date) } else { day_before(date) };
    }
    let ((year, month, day), second) = (date, second.rem_euclid(DAY));
    let (year, era) = if year > 0 { (year, "") } else { (1 - year, " BC") };
    let (hour, minute, second) = (second / 3600, second / 60 % 60, second % 60);
    Some(format!(
        "{year:04}-{month:02}-{day:02} {hour:02}:{minute:02}:{second:02}{fraction}+00{era}"
    ))
}

/// Those that are missing at the end are 0.
fn numbers(text: &str, separator: char) -> Option<[i64; 3]> {
    let mut parts = text.split(separator).map(|part| part.parse::<u32>().ok().map(i64::from));
    let mut next = || parts.next().unwrap_or(Some(0));
    Some([next()?, next()?, next()?])
}

fn day_after((year, month, day): (i64, i64, i64)) -> (i64, i64, i64) {
    match (day < days_in_month(year, month), month) {
        (true, _) => (year, month, day + 1),
        (false, 12) => (year + 1, 1, 1),
        (false, _) => (year, month + 1, 1),
    }
}

fn day_before((year, month, day): (i64, i64, i64)) -> (i64, i64, i64) {
    match (day, month) {
        (1, 1) => (year - 1, 12, 31),
        (1, _) => (year, month - 1, days_in_month(year, month - 1)),
        _ => (year, month, day - 1),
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
    String::with_capacity("2031-07-03T22:30:00.000000Z".len()) + date + "T" + time
}

fn split(text: &str) -> Option<(&str, &str)> {
    let (date, rest) = text.split_at_checked("2031-07-04".len())?;
    let time = rest.strip_prefix(' ')?;
    let is_iso = date.as_bytes().get(4) == Some(&b'-')
        && time.len() >= 8
        && time.bytes().all(|byte| matches!(byte, b'0'..=b'9' | b':' | b'.'));
    is_iso.then_some((date, time))
}
