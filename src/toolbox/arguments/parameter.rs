//! The declaration of one argument: its schema, its default and the check of its value.

use serde_json::{Map, Value, json};

use super::{
    loose_values::{MAX_LIST_ITEMS, check_param, check_text, items, pick, same_name, scalar_text},
    sql_argument::SqlArgument,
};

pub const RESPONSE_FORMAT: Argument = Argument::choice("response_format", &["markdown", "json"]);

/// An argument of a built-in tool, whose texts are all constants.
pub type Argument = Parameter<'static>;

#[derive(Clone, Copy)]
pub struct Parameter<'a> {
    pub(crate) name: &'a str,
    pub(super) is_required: bool,
    /// The argument is offered only to callers who have this group of tools.
    pub(in crate::toolbox) group: Option<&'a str>,
    description: &'a str,
    pub(super) kind: Kind<'a>,
}

#[derive(Clone, Copy)]
pub(super) enum Kind<'a> {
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
        default: Option<bool>,
    },
    /// The first option is the default.
    Choice(&'static [&'static str]),
    /// The options are known only at run time.
    OneOf {
        options: &'a [String],
        has_default: bool,
    },
    Texts {
        most: usize,
    },
    /// The values for `$1`, `$2` and so on become texts and nulls.
    Params,
    /// The value for a database function becomes a text for Postgres to parse, or null.
    OfFunction(&'a SqlArgument),
}

impl<'a> Parameter<'a> {
    /// The text has `min` to `max` characters. If it is optional, a blank text counts as absent.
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
        Self::new(name, Kind::Flag { default: Some(default) })
    }

    /// The flag is null if it is absent, which means neither true nor false.
    pub const fn open_flag(name: &'a str) -> Self {
        Self::new(name, Kind::Flag { default: None })
    }

    pub const fn choice(name: &'a str, options: &'static [&'static str]) -> Self {
        Self::new(name, Kind::Choice(options))
    }

    pub(in crate::toolbox) fn one_of(name: &'a str, options: &'a [String]) -> Self {
        Self::new(name, Kind::OneOf { options, has_default: false })
    }

    pub(crate) fn of_function(argument: &'a SqlArgument) -> Self {
        Self {
            is_required: argument.default_sql.is_none(),
            ..Self::new(&argument.name, Kind::OfFunction(argument))
        }
    }

    pub(in crate::toolbox) fn first_by_default(mut self) -> Self {
        if let Kind::OneOf { has_default, .. } = &mut self.kind {
            *has_default = true;
        }
        self
    }

    /// The list is empty if the argument is absent.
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
            // No model comes near such a limit, and one that did would be told.
            Kind::Integer { min, max: 1_000_000.., .. } => {
                json!({ "type": "integer", "minimum": min })
            }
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

    pub(super) fn default(&self) -> Value {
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

    /// Gives `None` if the value counts as absent.
    pub(super) fn read(&self, given: Option<Value>) -> Result<Option<Value>, String> {
        let takes_blank = match self.kind {
            // A required argument has no default that null could stand for, so it is SQL's NULL.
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

    /// Gives the value in its one proper form, or says what it must be instead.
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

pub fn schema(parameters: &[Parameter]) -> Map<String, Value> {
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
