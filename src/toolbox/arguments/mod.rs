//! A tool's arguments: one declaration gives both the input schema and the checks.
//!
//! Schemas stay flat, with one type for each property, since several clients reject anything
//! else. The checks take the looser forms that models really send.

mod sql_argument;
mod unknown;

use serde_json::{Map, Value, json};

pub(crate) use self::sql_argument::SqlArgument;
use crate::json::{self, Refusal};

/// Above any real list, and far below the 65,535 parameters that Postgres takes.
const MAX_LIST_ITEMS: usize = 5_000;

pub(crate) const RESPONSE_FORMAT: Argument =
    Argument::choice("response_format", &["markdown", "json"]);

/// Of a tool that is a constant.
pub type Argument = Parameter<'static>;

#[derive(Clone, Copy)]
pub struct Parameter<'a> {
    pub(crate) name: &'a str,
    pub(crate) is_required: bool,
    /// It is offered only to callers who have this group of tools.
    pub(crate) group: Option<&'a str>,
    description: &'a str,
    kind: Kind<'a>,
}

#[derive(Clone, Copy)]
enum Kind<'a> {
    Text {
        min: usize,
        max: usize,
    },
    Integer {
        min: i64,
        max: i64,
        default: Option<i64>,
    },
    Number {
        min: f64,
        max: f64,
        default: Option<f64>,
    },
    PositiveNumber {
        default: f64,
    },
    Flag {
        default: bool,
    },
    /// The first option is the default.
    Choice(&'static [&'static str]),
    /// Names that are known only at run time.
    OneOf {
        options: &'a [String],
        has_default: bool,
    },
    Texts {
        most: usize,
    },
    /// Values for `$1`, `$2`..., as texts and nulls.
    Params,
    /// As a text for Postgres, or null.
    OfFunction(&'a SqlArgument),
}

impl<'a> Parameter<'a> {
    /// Of `min` to `max` characters. If it is optional, blank counts as absent.
    pub const fn text(name: &'a str, min: usize, max: usize) -> Self {
        Self::new(name, Kind::Text { min, max })
    }

    pub const fn integer(name: &'a str, min: i64, max: i64, default: Option<i64>) -> Self {
        Self::new(name, Kind::Integer { min, max, default })
    }

    pub const fn number(name: &'a str, min: f64, max: f64, default: Option<f64>) -> Self {
        Self::new(name, Kind::Number { min, max, default })
    }

    pub const fn positive_number(name: &'a str, default: f64) -> Self {
        Self::new(name, Kind::PositiveNumber { default })
    }

    pub const fn flag(name: &'a str, default: bool) -> Self {
        Self::new(name, Kind::Flag { default })
    }

    pub const fn choice(name: &'a str, options: &'static [&'static str]) -> Self {
        Self::new(name, Kind::Choice(options))
    }

    pub(crate) fn one_of(name: &'a str, options: &'a [String]) -> Self {
        Self::new(name, Kind::OneOf { options, has_default: false })
    }

    pub(crate) fn of_function(argument: &'a SqlArgument) -> Self {
        Self {
            is_required: argument.default_sql.is_none(),
            ..Self::new(&argument.name, Kind::OfFunction(argument))
        }
    }

    pub(crate) fn first_by_default(mut self) -> Self {
        if let Kind::OneOf { has_default, .. } = &mut self.kind {
            *has_default = true;
        }
        self
    }

    /// A list of texts, which is empty when absent.
    pub const fn texts(name: &'a str, most: usize) -> Self {
        Self::new(name, Kind::Texts { most })
    }

    pub const fn params() -> Self {
        Self::new("params", Kind::Params).described("Values for $1, $2..., of any type")
    }

    pub const fn required(self) -> Self {
        Self { is_required: true, ..self }
    }

    pub const fn optional(self) -> Self {
        Self { is_required: false, ..self }
    }

    pub const fn for_group(self, group: &'a str) -> Self {
        Self { group: Some(group), ..self }
    }

    pub const fn described(self, description: &'a str) -> Self {
        Self { description, ..self }
    }

    const fn new(name: &'a str, kind: Kind<'a>) -> Self {
        Self { name, is_required: false, group: None, description: "", kind }
    }

    fn schema(&self) -> Value {
        let mut schema = match self.kind {
            Kind::Text { .. } => json!({ "type": "string" }),
            Kind::Integer { min, max, .. } => {
                json!({ "type": "integer", "minimum": min, "maximum": max })
            }
            Kind::Number { min, max, .. } => {
                json!({ "type": "number", "minimum": min, "maximum": max })
            }
            Kind::PositiveNumber { .. } => json!({ "type": "number" }),
            Kind::Flag { .. } => json!({ "type": "boolean" }),
            Kind::Choice(options) => json!({ "type": "string", "enum": options }),
            Kind::OfFunction(argument) => argument.schema(),
            Kind::OneOf { options, .. } => json!({ "type": "string", "enum": options }),
            Kind::Texts { .. } | Kind::Params => {
                json!({ "type": "array", "items": { "type": "string" } })
            }
        };
        if let Some(fields) = schema.as_object_mut() {
            let default = Some(self.default())
                .filter(|value| !self.is_required && !value.is_null() && !value.is_array());
            fields.extend(default.map(|value| ("default".into(), value)));
            if !self.description.is_empty() {
                fields.insert("description".into(), self.description.into());
            }
        }
        schema
    }

    fn default(&self) -> Value {
        match self.kind {
            Kind::Text { .. } | Kind::OfFunction(_) => Value::Null,
            Kind::Integer { default, .. } => default.into(),
            Kind::Number { default, .. } => default.into(),
            Kind::PositiveNumber { default } => default.into(),
            Kind::Flag { default } => default.into(),
            Kind::Choice(options) => options.first().copied().into(),
            Kind::OneOf { options, has_default } => {
                options.first().filter(|_| has_default).cloned().into()
            }
            Kind::Texts { .. } | Kind::Params => json!([]),
        }
    }

    /// `None` if it counts as absent.
    fn read(&self, given: Option<Value>) -> Result<Option<Value>, String> {
        let takes_blank = match self.kind {
            // It has no default to stand for, so it is SQL's NULL.
            Kind::OfFunction(_) if self.is_required && given == Some(Value::Null) => {
                return Ok(given);
            }
            Kind::OfFunction(argument) => argument.takes_blank(),
            _ => false,
        };
        let is_blank = |value: &Value| {
            !self.is_required
                && !takes_blank
                && value.as_str().is_some_and(|text| text.trim().is_empty())
        };
        let given = given.filter(|value| !value.is_null() && !is_blank(value));
        let checked = given.map(|value| self.check(value)).transpose();
        checked.map_err(|needed| format!("The argument `{}` must be {needed}.", self.name))
    }

    /// The value in its one proper form, or what it must be instead.
    fn check(&self, value: Value) -> Result<Value, String> {
        let word = || scalar_text(&value).map(|text| text.trim().to_lowercase());
        let number = || word()?.parse::<f64>().ok().filter(|number| number.is_finite());
        match self.kind {
            Kind::Text { min, max } => check_text(value, min, max),
            Kind::Integer { min, max, .. } => number()
                .filter(|number| {
                    number.fract() == 0.0 && (min as f64..=max as f64).contains(number)
                })
                .map(|number| (number as i64).into())
                .ok_or_else(|| format!("a whole number from {min} to {max}")),
            Kind::Number { min, max, .. } => number()
                .filter(|number| (min..=max).contains(number))
                .map(Value::from)
                .ok_or_else(|| format!("a number from {min} to {max}")),
            Kind::PositiveNumber { .. } => number()
                .filter(|&number| number > 0.0)
                .map(Value::from)
                .ok_or_else(|| "a number above 0".into()),
            Kind::Flag { .. } => word()
                .and_then(|word| word.parse::<bool>().ok())
                .map(Value::from)
                .ok_or_else(|| "true or false".into()),
            Kind::Choice(options) => word()
                .and_then(|word| options.iter().find(|option| same_name(option, &word)))
                .map(|&option| option.into())
                .ok_or_else(|| format!("one of {}", options.join(", "))),
            Kind::OneOf { options, .. } => scalar_text(&value)
                .and_then(|text| pick(options, &text).map(Value::from))
                .ok_or_else(|| format!("one of {}", options.join(", "))),
            Kind::OfFunction(argument) => argument.check(value),
            Kind::Texts { most } => {
                items(value, most)?.into_iter().map(|item| check_text(item, 1, 100_000)).collect()
            }
            Kind::Params => items(value, MAX_LIST_ITEMS)?.into_iter().map(check_param).collect(),
        }
    }
}

pub(crate) fn schema(parameters: &[Parameter]) -> Map<String, Value> {
    let properties = parameters.iter().map(|one| (one.name.to_owned(), one.schema()));
    let required: Vec<&str> =
        parameters.iter().filter(|one| one.is_required).map(|one| one.name).collect();
    let mut schema = Map::new();
    schema.insert("type".into(), json!("object"));
    schema.insert("properties".into(), properties.collect());
    if !required.is_empty() {
        schema.insert("required".into(), json!(required));
    }
    schema
}

pub(crate) struct Checked {
    /// The declared arguments, each in its proper form or at its default.
    pub values: Value,
    /// On what was ignored.
    pub notes: Vec<String>,
}

/// A tool that can write is refused whatever leaves it in doubt. One that reads says what it ignored.
pub(crate) fn check(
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
pub(crate) fn refuse_safeguards(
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

/// The option that is spelled so, or else the only one that differs in nothing but letter case.
fn pick<'o>(options: &'o [String], text: &str) -> Option<&'o str> {
    let mut alike =
        options.iter().filter(|option| option.to_lowercase() == text.trim().to_lowercase());
    let sole = alike.next().filter(|_| alike.next().is_none());
    options.iter().find(|option| *option == text).or(sole).map(String::as_str)
}

/// Equal apart from letter case and what separates words.
pub(crate) fn same_name(one: &str, other: &str) -> bool {
    fn letters(name: &str) -> impl Iterator<Item = char> {
        name.chars().filter(|c| !matches!(c, '_' | '-' | ' ')).map(|c| c.to_ascii_lowercase())
    }
    letters(one).eq(letters(other))
}

fn scalar_text(value: &Value) -> Option<String> {
    match value {
        Value::String(text) => Some(text.clone()),
        Value::Number(_) | Value::Bool(_) => Some(value.to_string()),
        Value::Null | Value::Array(_) | Value::Object(_) => None,
    }
}

fn check_text(value: Value, min: usize, max: usize) -> Result<Value, String> {
    let text = match value {
        Value::String(text) => text,
        other => scalar_text(&other).ok_or("text")?,
    };
    if text.contains('\0') {
        return Err(
            "free of NUL characters, which Postgres cannot take (was it saved as UTF-16?)".into()
        );
    }
    match text.chars().count() {
        length if (min..=max).contains(&length) => Ok(text.into()),
        length => Err(format!("text of {min} to {max} characters, not {length}")),
    }
}

fn check_param(value: Value) -> Result<Value, String> {
    match value {
        Value::Null | Value::String(_) => Ok(value),
        Value::Array(_) => {
            Err("a flat list: a list inside it could mean a Postgres array or JSON, \
                                so write that value as text, \"{1,2}\" or \"[1,2]\""
                .into())
        }
        // Numbers keep every digit that the client sent.
        Value::Number(_) | Value::Bool(_) | Value::Object(_) => Ok(value.to_string().into()),
    }
}

/// Also takes a list that was sent as JSON text, and a lone item.
fn items(value: Value, most: usize) -> Result<Vec<Value>, String> {
    let value = match value {
        Value::String(text) if text.trim_start().starts_with('[') => {
            json::parse_request(text.as_bytes()).map_err(|refusal| match refusal {
                Refusal::TooDeep(levels) => format!("nested at most {levels} levels deep"),
                Refusal::TooManyValues(values) => {
                    format!("a list of at most {most} items, and {values} JSON values in all")
                }
                Refusal::Contradiction(_) => "free of objects that give one key two values".into(),
                Refusal::Malformed(_) => "a list".to_owned(),
            })?
        }
        other => other,
    };
    match value {
        Value::Array(items) if items.len() > most => Err(format!("a list of at most {most} items")),
        Value::Array(items) => Ok(items),
        Value::Object(_) => Err("a list".into()),
        lone => Ok(vec![lone]),
    }
}
