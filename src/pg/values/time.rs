//! Timestamps in ISO 8601. Infinities and years outside 1 to 9999 give `None`, and stay as they are.

/// `2031-07-04 00:30:00` becomes `2031-07-04T00:30:00`.
pub(super) fn local(text: &str) -> Option<String> {
    let (date, time) = split(text)?;
    Some(joined(date, time))
}

/// `2031-07-03 22:30:00+00` becomes `2031-07-03T22:30:00.000Z`, with any microseconds kept.
pub(super) fn instant(text: &str) -> Option<String> {
    let (date, time) = split(text.strip_suffix("+00")?)?;
    let padding = ".000".get(time.len() - "00:00:00".len()..).unwrap_or_default();
    Some(joined(date, time) + padding + "Z")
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
