//! Masks the secrets within JSON, so that the result is still JSON.

use serde_json::Value;

use super::{WITHHELD, is_content, is_label, marks, marks_number, masked_text};

/// Gives the masked document, or `None` if it holds no secret.
pub fn masked_json(json: &str) -> Option<String> {
    // The parser refuses deep nesting, which bounds the recursion below.
    match serde_json::from_str(json) {
        Ok(mut document) => mask(&mut document).then(|| document.to_string()),
        Err(_) => (masked_text(json) != json).then(|| Value::from(WITHHELD).to_string()),
    }
}

/// Masks the secrets in `value`, and says whether it found any.
fn mask(value: &mut Value) -> bool {
    let mut has_secret = false;
    match value {
        Value::String(text) => {
            let masked = masked_text(text).into_owned();
            has_secret = masked != *text;
            *text = masked;
        }
        Value::Array(items) => items.iter_mut().for_each(|item| has_secret |= mask(item)),
        Value::Object(fields) => {
            let is_labelled = fields
                .iter()
                .any(|(key, label)| is_label(key) && label.as_str().is_some_and(marks));
            for (key, field) in fields {
                let is_secret = match field {
                    Value::Null | Value::Bool(_) => false,
                    Value::Number(_) => marks_number(key),
                    _ => marks(key) || is_labelled && is_content(key),
                };
                if is_secret {
                    *field = WITHHELD.into();
                }
                has_secret |= is_secret || mask(field);
            }
        }
        Value::Null | Value::Bool(_) | Value::Number(_) => {}
    }
    has_secret
}
