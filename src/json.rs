//! JSON text as a tree, exactly as it was written.
//!
//! With exact numbers on, `serde_json` reads an object whose first key is one of its private names
//! as a number, or as more JSON to parse. So it reads only the leaves here.

use serde::de::{DeserializeOwned, Error as _, IgnoredAny};
use serde_json::{Error, Map, Value};

/// `serde_json`'s own limit, which keeps building and dropping a tree within the stack.
const DEEPEST: usize = 128;
const MAX_REQUEST_DEPTH: usize = 64;
/// A parsed value is some fifty times the size of `0,`, so a limit on bytes is not enough.
const MAX_REQUEST_VALUES: usize = 6_000;

/// Why a caller's JSON is not taken.
#[derive(Debug)]
pub enum Refusal {
    Malformed(Error),
    TooDeep(usize),
    TooManyValues(usize),
    /// An object gives this key two values.
    Contradiction(String),
}

/// As in jsonb, the last of a repeated key counts.
pub fn parse(text: &str) -> Result<Value, Error> {
    Builder::new(text)?.value(0)
}

/// For whatever a caller sends, in a body or in text that is parsed later.
pub fn parse_request(bytes: &[u8]) -> Result<Value, Refusal> {
    check_size(bytes)?;
    let text = str::from_utf8(bytes).map_err(|error| Refusal::Malformed(Error::custom(error)))?;
    let mut builder = Builder::new(text).map_err(Refusal::Malformed)?;
    let value = builder.value(0).map_err(Refusal::Malformed)?;
    builder.contradicted.map_or(Ok(value), |key| Err(Refusal::Contradiction(key)))
}

/// Bounds what parsing would build, before it does.
fn check_size(bytes: &[u8]) -> Result<(), Refusal> {
    let (mut depth, mut values, mut in_string) = (0_usize, 0_usize, false);
    let mut bytes = bytes.iter();
    while let Some(byte) = bytes.next() {
        match (in_string, byte) {
            (_, b'"') => in_string = !in_string,
            (true, b'\\') => drop(bytes.next()),
            (false, b'[' | b'{') => (depth, values) = (depth + 1, values + 1),
            (false, b']' | b'}') => depth = depth.saturating_sub(1),
            (false, b',') => values += 1,
            _ => continue,
        }
        if depth > MAX_REQUEST_DEPTH {
            return Err(Refusal::TooDeep(MAX_REQUEST_DEPTH));
        }
        if values > MAX_REQUEST_VALUES {
            return Err(Refusal::TooManyValues(MAX_REQUEST_VALUES));
        }
    }
    Ok(())
}

/// Walks text that is known to be JSON.
struct Builder<'a> {
    rest: &'a str,
    contradicted: Option<String>,
}

impl<'a> Builder<'a> {
    fn new(text: &'a str) -> Result<Self, Error> {
        serde_json::from_str::<IgnoredAny>(text)?;
        Ok(Self { rest: text, contradicted: None })
    }

    fn value(&mut self, depth: usize) -> Result<Value, Error> {
        if depth > DEEPEST {
            Err(Error::custom("nested too deeply"))
        } else if self.takes('[') {
            let mut items = Vec::new();
            while !self.takes(']') {
                items.push(self.value(depth + 1)?);
            }
            Ok(items.into())
        } else if self.takes('{') {
            let mut fields = Map::new();
            while !self.takes('}') {
                let (key, value): (String, _) = (self.leaf()?, self.value(depth + 1)?);
                if fields.get(&key).is_some_and(|earlier| *earlier != value) {
                    self.contradicted = Some(key.clone());
                }
                fields.insert(key, value);
            }
            Ok(fields.into())
        } else {
            self.leaf()
        }
    }

    /// Passes over separators, and then over `bracket` if that is next.
    fn takes(&mut self, bracket: char) -> bool {
        self.rest = self.rest.trim_start_matches([' ', '\t', '\n', '\r', ',', ':']);
        self.rest.strip_prefix(bracket).map(|after| self.rest = after).is_some()
    }

    fn leaf<T: DeserializeOwned>(&mut self) -> Result<T, Error> {
        let mut leaves = serde_json::Deserializer::from_str(self.rest).into_iter();
        let leaf = leaves.next().unwrap_or_else(|| Err(Error::custom("a value is missing")));
        self.rest = self.rest.get(leaves.byte_offset()..).unwrap_or_default();
        leaf
    }
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn any_json_is_written_back_as_it_came() {
        for text in [
            r#"{"b":{"$serde_json::private::Number":"7"}}"#,
            r#"{"$serde_json::private::Number":"no number","a":[]}"#,
            r#"[{"$serde_json::private::RawValue":"[1,2]"},{}]"#,
            r#"{"z":[1.10,123456789012345678901234567890,true,null],"a":"]\"},:"}"#,
        ] {
            assert_eq!(parse(text).unwrap().to_string(), text);
        }
        assert_eq!(parse(" {\r\n\t\"a\" : [ 1 , 2 ] } ").unwrap().to_string(), r#"{"a":[1,2]}"#);
    }

    #[test]
    fn what_is_not_json_is_refused() {
        for text in ["", "[1,]", "[1 2]", "{\"a\" 1}", "{1:2}", "[1]]", "\"\\ud800\"", "01"] {
            assert!(parse(text).is_err(), "{text}");
        }
        assert!(parse(&("[".repeat(100_000) + &"]".repeat(100_000))).is_err());
    }

    #[test]
    fn a_request_may_repeat_a_key_only_with_the_same_value() {
        assert!(parse_request(br#"{"a":1,"a":1}"#).is_ok());
        let refusal = parse_request(br#"{"b":{"a":true,"a":false}}"#);
        assert!(matches!(refusal, Err(Refusal::Contradiction(key)) if key == "a"));
    }
}
