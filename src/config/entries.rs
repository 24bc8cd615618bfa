//! Settings that are lists of tables, in `wrangler.toml` or as JSON text.
//!
//! An error names the entry and the key. It never quotes a value, which may be a secret that was
//! put there by mistake.

use serde_json::{Map, Value};

use super::{BadSetting, Source};

pub(super) struct Entry {
    setting: &'static str,
    /// The entry's position in the list, counted from 1.
    number: usize,
    fields: Map<String, Value>,
}

impl Source<'_> {
    /// Reads a list, or gives `None` if it is not set. A key that is not one of `keys` is refused,
    /// since a misspelt restriction must not be silently ignored.
    pub(super) fn entries(
        &self,
        setting: &'static str,
        keys: &[&str],
    ) -> Result<Option<Vec<Entry>>, BadSetting> {
        let mut items = Vec::new();
        for part in self.parts(setting)? {
            let text = self.list_text(&part).unwrap_or_default();
            items.extend(list(&text).map_err(|problem| match part == setting {
                true => BadSetting::new(setting, problem),
                false => BadSetting::new(setting, format!("goes on in {part}, which {problem}")),
            })?);
        }
        if items.is_empty() {
            return Ok(None);
        }
        let entry = |(item, number)| {
            let Value::Object(fields) = item else {
                return Err(BadSetting::new(setting, format!("entry {number} must be a table")));
            };
            let entry = Entry { setting, number, fields };
            match entry.fields.keys().find(|key| !keys.contains(&key.as_str())) {
                Some(key) => {
                    Err(entry.bad(shown(key), &format!("is not one of {}", keys.join(", "))))
                }
                None => Ok(entry),
            }
        };
        items.into_iter().zip(1..).map(entry).collect::<Result<_, _>>().map(Some)
    }

    /// Gives the names of the variables that hold a list. A variable holds 5 KB on Cloudflare, so a
    /// list can continue in `NAME_2`, `NAME_3` and so on.
    fn parts(&self, setting: &'static str) -> Result<Vec<String>, BadSetting> {
        let number =
            |name: &String| name.strip_prefix(setting)?.strip_prefix('_')?.parse::<u32>().ok();
        // A secret that holds a database's URL may happen to have such a name.
        let is_list = |name: &&String| self.list_text(name).is_some_and(|text| !is_url(&text));
        let names = self.0.names();
        let numbered = names.iter().filter(|name| number(name).is_some()).filter(is_list).count();
        let later = (2..numbered + 2).map(|number| format!("{setting}_{number}"));
        let parts: Vec<String> = [setting.to_owned()].into_iter().chain(later).collect();
        match parts.iter().find(|part| self.list_text(part).is_none()) {
            None => Ok(parts),
            Some(_) if numbered == 0 => Ok(Vec::new()),
            Some(gap) => Err(BadSetting::new(
                setting,
                format!("goes on in variables that are numbered from 2, and {gap} is not set"),
            )),
        }
    }

    fn list_text(&self, name: &str) -> Option<String> {
        let text = self.0.json(name)?;
        let text = text.trim_start_matches('\u{feff}').trim().trim_matches('\'');
        (!text.is_empty()).then(|| text.to_owned())
    }
}

fn is_url(text: &str) -> bool {
    text.trim_start_matches('"').starts_with("postgres")
}

fn list(text: &str) -> Result<Vec<Value>, String> {
    match crate::json::parse_request(text.as_bytes()) {
        Ok(Value::Array(items)) if !items.is_empty() => Ok(items),
        Ok(lone @ Value::Object(_)) => Ok(vec![lone]),
        Err(crate::json::Refusal::Malformed(error)) => {
            Err(format!("is not JSON, at line {} column {}", error.line(), error.column()))
        }
        _ => Err("must be a list of one or more tables, each with a key at most once".into()),
    }
}

impl Entry {
    pub fn bad(&self, key: &str, problem: &str) -> BadSetting {
        BadSetting::new(self.setting, format!("entry {}, key `{key}`, {problem}", self.number))
    }

    pub fn text(&self, key: &str) -> Result<Option<&str>, BadSetting> {
        let text = self.fields.get(key).map(|value| value.as_str().map(str::trim));
        text.map(|text| text.ok_or_else(|| self.bad(key, "must be text"))).transpose()
    }

    /// Reads a list of texts. A single text counts as a list of one.
    pub fn texts(&self, key: &str) -> Result<Option<Vec<&str>>, BadSetting> {
        let texts = self.fields.get(key).map(|value| {
            let items = value.as_array().map_or(std::slice::from_ref(value), Vec::as_slice);
            items.iter().map(|item| item.as_str().map(str::trim)).collect::<Option<_>>()
        });
        texts.map(|texts| texts.ok_or_else(|| self.bad(key, "must be a list of texts"))).transpose()
    }

    pub fn flag(&self, key: &str) -> Result<Option<bool>, BadSetting> {
        let flag = self.fields.get(key).map(|value| {
            value.as_bool().or_else(|| value.as_str()?.trim().to_lowercase().parse().ok())
        });
        flag.map(|flag| flag.ok_or_else(|| self.bad(key, "must be true or false"))).transpose()
    }

    /// Reads a table from texts to texts, which is empty if the key is absent.
    pub fn table(&self, key: &str) -> Result<Vec<(&str, &str)>, BadSetting> {
        let Some(value) = self.fields.get(key) else { return Ok(Vec::new()) };
        let pairs = value.as_object().and_then(|fields| {
            fields.iter().map(|(name, text)| Some((name.trim(), text.as_str()?.trim()))).collect()
        });
        pairs.ok_or_else(|| self.bad(key, "must be a table of texts"))
    }

    pub fn required_text(&self, key: &str) -> Result<&str, BadSetting> {
        self.text(key)?.filter(|text| !text.is_empty()).ok_or_else(|| self.bad(key, "is missing"))
    }
}

/// Whether the text could be the name of a database, a binding or a secret, and so is not a URL.
pub(super) fn is_name(text: &str) -> bool {
    (1..=63).contains(&text.len())
        && text.chars().all(|c| c.is_alphanumeric() || matches!(c, '_' | '-' | '.'))
}

pub(super) fn shown(text: &str) -> &str {
    if is_name(text) { text } else { "(not a name)" }
}
