//! Checks all the arguments of a call against those that its tool declares.

use serde_json::{Map, Value};

use super::{
    loose_values::same_name,
    parameter::{Kind, Parameter},
    unknown,
};

/// Built-in tools take a caller's SQL in one of these arguments.
pub const SQL_ARGUMENTS: [&str; 3] = ["query", "sql", "queries"];

pub struct Checked {
    /// Every declared argument is here, in its proper form or at its default.
    pub values: Value,
    /// These tell the caller what was ignored.
    pub notes: Vec<String>,
}

/// Any doubt refuses the call if its tool can write. A tool that only reads says what it ignored.
pub fn check(
    declared: &[Parameter],
    mut given: Map<String, Value>,
    writes: bool,
) -> Result<Checked, String> {
    let (mut values, mut notes) = (Map::new(), Vec::new());
    for argument in declared {
        let name = argument.name;
        let mut spellings: Vec<String> =
            given.keys().filter(|key| same_name(key, name)).cloned().collect();
        spellings.sort_by_key(|key| key != name);
        let mut readings =
            spellings.iter().map(|key| (key, argument.read(given.shift_remove(key))));
        let (used, first) = readings.next().unzip();
        let first = first.transpose()?.flatten();
        let is_missing = first.is_none() && argument.is_required;
        let value = first.unwrap_or_else(|| argument.default());

        let differs = |other: &Result<Option<Value>, String>| {
            !other
                .as_ref()
                .is_ok_and(|other| *other.as_ref().unwrap_or(&argument.default()) == value)
        };
        let rivals: Vec<&String> =
            readings.filter(|(_, other)| differs(other)).map(|(key, _)| key).collect();
        if let Some((used, rival)) = used.zip(rivals.first()) {
            let (used, rival) = (unknown::quoted(used), unknown::quoted(rival));
            let clash =
                format!("{used} and {rival} both stand for the argument `{name}`, and differ.");
            if writes || is_missing {
                return Err(format!("Refused, and nothing was run: {clash} Send it once."));
            }
            notes.push(format!("{clash} The first was used."));
        } else if is_missing {
            return Err(missing(argument, &given));
        }
        values.insert(name.to_owned(), value);
    }
    if writes {
        refuse_safeguards(declared, &given)?;
    }
    notes.extend(unknown::note(&given));
    Ok(Checked { values: values.into(), notes })
}

/// Fails if a tool that can write would otherwise ignore what may be a safeguard.
pub fn refuse_safeguards(
    declared: &[Parameter],
    ignored: &Map<String, Value>,
) -> Result<(), String> {
    unknown::refusal(declared, ignored).map_or(Ok(()), Err)
}

fn missing(Parameter { name, kind, .. }: &Parameter, others: &Map<String, Value>) -> String {
    let others: Vec<String> = others.keys().take(5).map(|key| unknown::quoted(key)).collect();
    match (kind, others.as_slice()) {
        (Kind::OneOf { options, .. }, _) => {
            format!("The argument `{name}` is required, and must be one of {}.", options.join(", "))
        }
        (_, []) => format!("The argument `{name}` is required."),
        _ => format!("The argument `{name}` is required; this call has {}.", others.join(", ")),
    }
}

/// Gives the SQL among checked arguments. A list of statements is joined into one script.
pub fn sql_in(arguments: &Value) -> Option<String> {
    match SQL_ARGUMENTS.iter().find_map(|name| arguments.get(name))? {
        Value::Array(texts) => {
            texts.iter().filter_map(Value::as_str).map(String::from).reduce(|a, b| a + ";\n" + &b)
        }
        text => text.as_str().map(String::from),
    }
}
