//! An argument of a database function: its JSON type, and its value in Postgres's text form.

use std::{collections::HashMap, rc::Rc};

use serde::Deserialize;
use serde_json::{Value, json};

use super::loose_values::{MAX_LIST_ITEMS, items, pick, scalar_text};

#[derive(Deserialize, PartialEq)]
pub struct SqlArgument {
    pub name: String,
    pub is_variadic: bool,
    pub default_sql: Option<String>,
    sql_type: String,
    /// This is the type that remains when every domain and array is unwrapped.
    base_type: String,
    is_array: bool,
    delimiter: char,
    /// Oids differ between databases, so this is cleared once `choices` has been filled from it.
    enum_oid: Option<u32>,
    /// All arguments of one enum type share this list of its labels.
    #[serde(skip)]
    choices: Rc<[String]>,
    lists_choices: bool,
}

impl SqlArgument {
    /// A listed label costs context in every chat, so a larger enum is checked but not listed.
    pub const MOST_CHOICES_LISTED: usize = 100;

    pub fn take_choices(&mut self, enums: &HashMap<String, Rc<[String]>>) {
        let labels = self.enum_oid.take().and_then(|oid| enums.get(&oid.to_string()));
        self.choices = labels.cloned().unwrap_or_default();
    }

    pub(super) fn schema(&self) -> Value {
        let mut item = serde_json::Map::from_iter([("type".into(), self.json_type().into())]);
        let has_choices = self.lists_choices && !self.choices.is_empty();
        item.extend(has_choices.then(|| ("enum".into(), json!(*self.choices))));
        // The SQL type is named wherever the JSON type does not say enough.
        let is_special =
            matches!(self.json_type(), "string" | "object") && !self.is_text() && !has_choices;
        item.extend(is_special.then(|| ("description".into(), self.sql_type.as_str().into())));
        if self.is_array { json!({ "type": "array", "items": item }) } else { item.into() }
    }

    /// Whether the empty string is a value of this type.
    pub(super) fn takes_blank(&self) -> bool {
        self.is_text() && !self.is_array
    }

    /// Postgres parses the text, and says what is wrong with it.
    pub(super) fn check(&self, value: Value) -> Result<Value, String> {
        let is_literal =
            value.as_str().is_some_and(|text| text.starts_with('{') && text.ends_with('}'));
        if !self.is_array {
            return self.item(&value).map(Value::from);
        } else if is_literal {
            return Ok(value);
        }
        self.array(&items(value, MAX_LIST_ITEMS)?).map(Value::from)
    }

    fn array(&self, items: &[Value]) -> Result<String, String> {
        let texts = items.iter().map(|item| match item {
            Value::Null => Ok("NULL".into()),
            Value::Array(inner) if self.json_type() != "object" => self.array(inner),
            _ => Ok(crate::sql::quote_array_item(&self.item(item)?)),
        });
        let texts: Vec<String> = texts.collect::<Result<_, String>>()?;
        Ok(format!("{{{}}}", texts.join(&self.delimiter.to_string())))
    }

    fn item(&self, value: &Value) -> Result<String, String> {
        let text = match scalar_text(value) {
            Some(text) => text,
            None if self.json_type() == "object" => value.to_string(),
            None => return Err(format!("one value, of type {}", self.sql_type)),
        };
        if !self.choices.is_empty() {
            let first = self
                .choices
                .iter()
                .take(Self::MOST_CHOICES_LISTED)
                .map(|choice| json!(choice).to_string());
            let more = match self.choices.len().saturating_sub(Self::MOST_CHOICES_LISTED) {
                0 => String::new(),
                more => format!(", or of {more} more labels"),
            };
            let needed = || format!("one of {}{more}", first.collect::<Vec<_>>().join(", "));
            return pick(&self.choices, &text).map(String::from).ok_or_else(needed);
        }
        // Some clients write every number with a fraction.
        let whole = text.strip_suffix(".0").filter(|_| self.json_type() == "integer");
        Ok(whole.map(String::from).unwrap_or(text))
    }

    fn json_type(&self) -> &'static str {
        match self.base_type.as_str() {
            _ if !self.choices.is_empty() => "string",
            "int2" | "int4" | "int8" => "integer",
            "float4" | "float8" | "numeric" => "number",
            "bool" => "boolean",
            "json" | "jsonb" => "object",
            _ => "string",
        }
    }

    fn is_text(&self) -> bool {
        matches!(self.base_type.as_str(), "text" | "varchar" | "bpchar" | "name" | "citext")
    }
}
