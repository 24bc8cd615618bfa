//! Arguments that a tool does not have. One that was meant to hold a write back must not be ignored.

use serde_json::{Map, Value, json};

use super::parameter::{Kind, Parameter};
use crate::output::{markdown, shorten};

const MOST_NAMED: usize = 5;
/// A longer name or value cannot be a misspelling of one of our arguments.
const LONGEST_COMPARED: usize = 40;

/// People use these words for a run that keeps nothing, whether or not the tool has such a run.
const REHEARSALS: &str = "dryrun dry preview simulate simulation pretend whatif noop rollback commit \
                          nocommit readonly safe test trial check validate verify plan explain confirm";
const ROW_LIMITS: &str = "maxaffectedrows maxrows max limit rows";
const TIME_LIMITS: &str = "maxlockms lock locks timeout deadline ms";
const OUTSIDE_TRANSACTION: &str = "transaction tx txn autocommit atomic concurrently";
const FLAG_VALUES: &str = "true false yes no y n t f on off";

/// Says why a tool that can write must run nothing, if one of `unknown` could be a safeguard.
pub fn refusal(declared: &[Parameter], unknown: &Map<String, Value>) -> Option<String> {
    let (name, value) = unknown.iter().find(|(name, value)| match value {
        Value::Null => false,
        // Some clients add ids of their own, which may be all digits.
        Value::String(_) if words(name).last().is_some_and(|word| word == "id") => false,
        _ => names_ours(declared, name) || is_number(value) || holds_safeguard(declared, value),
    })?;
    let all: Vec<String> = declared.iter().map(|argument| format!("`{}`", argument.name)).collect();
    let guess = nearest(declared, name, value).map(|name| format!(" Did you mean `{name}`?"));
    Some(format!(
        "Refused, and nothing was run: this tool can write, and has no argument {}, which may have been \
         meant as a safeguard.{} Its arguments are {}.",
        quoted(name),
        guess.unwrap_or_default(),
        all.join(", ")
    ))
}

pub fn note(unknown: &Map<String, Value>) -> Option<String> {
    let names: Vec<String> = unknown.keys().take(MOST_NAMED).map(|name| quoted(name)).collect();
    let more = if unknown.len() > MOST_NAMED { " and more" } else { "" };
    let names = markdown::inline(&format!("{}{more}.", names.join(", ")));
    (!unknown.is_empty()).then(|| format!("Ignored, as this tool has no such argument: {names}"))
}

pub fn quoted(name: &str) -> String {
    json!(shorten(name, LONGEST_COMPARED)).to_string()
}

/// Looks at any depth, as in `"options": {"dryRun": true}`. A request's nesting is bounded.
fn holds_safeguard(declared: &[Parameter], value: &Value) -> bool {
    match value {
        Value::String(text) => {
            let letters = words(text).concat();
            is_one_of(FLAG_VALUES, &letters)
                || is_one_of(REHEARSALS, letters.trim_end_matches("only"))
                || ["dryrun", "readonly", "maxrows", "affectedrows", "maxlock"]
                    .iter()
                    .any(|ours| letters.contains(ours))
                || is_misspelt("transaction", text)
        }
        Value::Array(items) => items.iter().any(|item| holds_safeguard(declared, item)),
        Value::Object(fields) => fields
            .iter()
            .any(|(name, value)| names_ours(declared, name) || holds_safeguard(declared, value)),
        other => other.is_boolean(),
    }
}

fn names_ours(declared: &[Parameter], name: &str) -> bool {
    declared.iter().any(|argument| is_misspelt(argument.name, name))
        || [REHEARSALS, ROW_LIMITS, TIME_LIMITS, OUTSIDE_TRANSACTION]
            .iter()
            .any(|list| has_word(list, name))
}

/// Finds the argument that is spelled alike, or else the safeguard that `name` seems to mean.
fn nearest<'a>(declared: &[Parameter<'a>], name: &str, value: &Value) -> Option<&'a str> {
    let named = |ours: &str| declared.iter().find(|argument| argument.name == ours);
    let by_meaning = if has_word(OUTSIDE_TRANSACTION, name) {
        named("transaction")
    } else if has_word(TIME_LIMITS, name) {
        named("max_lock_ms")
    } else if has_word(REHEARSALS, name) || !(is_number(value) || has_word(ROW_LIMITS, name)) {
        declared
            .iter()
            .find(|argument| matches!(argument.kind, Kind::Flag { default: Some(false) }))
    } else {
        named("max_affected_rows").or(named("dry_run"))
    };
    let by_spelling = declared.iter().find(|argument| is_misspelt(argument.name, name));
    by_spelling.or(by_meaning).map(|argument| argument.name)
}

fn has_word(list: &str, name: &str) -> bool {
    let words = words(name);
    is_one_of(list, &words.concat()) || words.iter().any(|word| is_one_of(list, word))
}

/// A long word may have a letter wrong.
fn is_one_of(list: &str, word: &str) -> bool {
    let mut list = list.split_whitespace();
    list.any(|ours| strsim::osa_distance(ours, word) <= usize::from(ours.len() >= 6))
}

fn is_misspelt(ours: &str, given: &str) -> bool {
    let (ours, given) = (words(ours).concat(), words(given).concat());
    let starts_alike = ours.get(..5).is_some_and(|start| given.starts_with(start));
    starts_alike || strsim::osa_distance(&ours, &given) <= ours.len() / 4
}

/// Splits `max_rows`, `--max-rows` or `maxRows` into lower-case words. A long text gives none.
fn words(text: &str) -> Vec<String> {
    let (mut spaced, mut previous) = (String::new(), ' ');
    for c in text.trim().chars().filter(|_| text.len() <= LONGEST_COMPARED) {
        if c.is_uppercase() && previous.is_lowercase() {
            spaced.push(' ');
        }
        spaced.push(if c.is_alphanumeric() { c.to_ascii_lowercase() } else { ' ' });
        previous = c;
    }
    spaced.split_whitespace().map(String::from).collect()
}

fn is_number(value: &Value) -> bool {
    value.is_number() || value.as_str().is_some_and(|text| text.trim().parse::<f64>().is_ok())
}
