//! Splits a text into lines, whether they end in LF, CRLF or CR.

/// Gives the number of the line that holds the byte `at`. Lines are numbered from 1.
pub(crate) fn line_number(text: &str, at: usize) -> usize {
    line_breaks(text.get(..at).unwrap_or(text)) + 1
}

pub(super) fn line_breaks(text: &str) -> usize {
    text.matches(['\n', '\r']).count() - text.matches("\r\n").count()
}

/// Lists each line from the byte `from` on, as the byte where it starts and its text without the
/// ending.
pub(super) fn lines(text: &str, from: usize) -> impl Iterator<Item = (usize, &str)> {
    let mut next = from;
    std::iter::from_fn(move || {
        let rest = text.get(next..).filter(|rest| !rest.is_empty())?;
        let (line, ending) =
            rest.split_at_checked(rest.find(['\n', '\r']).unwrap_or(rest.len()))?;
        let start = next;
        next += line.len() + if ending.starts_with("\r\n") { 2 } else { 1 };
        Some((start, line))
    })
}

pub(super) fn rest_of_line(text: &str, from: usize) -> &str {
    lines(text, from).next().map_or("", |(_, line)| line)
}
