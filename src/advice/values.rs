//! The next step when Postgres cannot take a value, or cannot send one.

use super::Situation;
use crate::pg::ServerMessage;

pub fn for_value(error: &ServerMessage, situation: &Situation) -> Option<String> {
    let source_file = error.field(b'F').unwrap_or_default();
    Some(match error.code() {
        "08P01" => "Check that params has one value for each of $1, $2 and so on. \
                    An array is one value, written as \"{1,2}\"."
            .into(),
        "42P18" => "Give the parameter a type with a cast, as in $1::text.".into(),
        "22P02" if source_file == "arrayfuncs.c" => {
            "Postgres writes an array in braces, not in JSON's brackets: {1,2} or {\"a b\",\"c\"}.".into()
        }
        "22007" | "22008" if error.routine() == Some("DateTimeParseError") && source_file == "datetime.c" => {
            "Unless a format is given, write a date as YYYY-MM-DD, which every DateStyle reads alike.".into()
        }
        "22021" | "22P05" => {
            let (cause, step) = for_encoding(&situation.circumstances.encoding)?;
            let sends_sql = ["execute_sql", "query_data"].iter().any(|tool| (situation.listed)(tool).is_some());
            cause + if sends_sql { &step } else { "" }
        }
        _ => return None,
    })
}

/// Gives the cause of an encoding error, and a next step for a caller who can send SQL. A UTF8
/// database gets neither: there the bad bytes are the caller's own, and Postgres's message shows
/// them.
fn for_encoding(encoding: &str) -> Option<(String, String)> {
    match encoding {
        "" | "UTF8" => None,
        "SQL_ASCII" => Some((
            "This database's encoding is SQL_ASCII, which stores any bytes, and this text is not valid UTF-8.".into(),
            " Select convert_to(the_column, 'SQL_ASCII') for its bytes or, if it is Latin-1, \
             convert_from(convert(convert_to(the_column, 'SQL_ASCII'), 'LATIN1', 'UTF8'), 'UTF8')."
                .into(),
        )),
        other => Some((
            format!(
                "This database's encoding is {other}, and a character does not convert between that and UTF-8. \
                 If it is in what you sent, leave it out."
            ),
            format!(" If it is stored, select convert_to(the_column, '{other}') for its bytes."),
        )),
    }
}
