//! Reads and edits the SQL that Postgres has printed, token by token.

use super::key::Key;
use crate::{
    db::catalogue::Setting,
    sql::{self, Identifier, Token, TokenKind, edited, quote_literal, tokens, truncate_name},
};

/// Splits a script into its statements.
pub fn statements(script: &str) -> Vec<String> {
    sql::statements(script).map(|one| one.text.to_owned()).collect()
}

/// Gives a name for something that the script makes and removes again.
pub fn passing_name(of: &str, purpose: &str) -> Identifier {
    let plain = sql::plain_name(of).unwrap_or_default();
    let room = plain.floor_char_boundary(sql::MOST_NAME_BYTES - purpose.len() - 10);
    // Two long names may begin alike.
    let mark = if room < plain.len() { format!("_{:08x}", digest(&plain)) } else { String::new() };
    Identifier::spelling(&truncate_name(format!(
        "{}{mark}_{purpose}",
        plain.get(..room).unwrap_or_default()
    )))
}

fn digest(text: &str) -> u32 {
    use sha2::Digest;
    u32::from_be_bytes(sha2::Sha256::digest(text).first_chunk().copied().unwrap_or_default())
}

/// `change` gets the tokens before a place and those from it on. It gives how many to replace, and with what.
fn replaced(text: &str, change: impl Fn(&[Token], &[Token]) -> Option<(usize, String)>) -> String {
    let all: Vec<Token> = tokens(text).collect();
    let (mut edits, mut at) = (Vec::new(), 0);
    while let Some((before, rest @ [first, ..])) = all.split_at_checked(at) {
        at += match change(before, rest)
            .and_then(|(count, new)| Some((count, rest.get(count - 1)?, new)))
        {
            Some((count, last, new)) => {
                edits.push((first.start..last.end(), new));
                count
            }
            None => 1,
        };
    }
    edited(text, 0..text.len(), edits)
}

fn starts_with(tokens: &[Token], words: &[&str]) -> bool {
    tokens.iter().map(|token| token.text).take(words.len()).eq(words.iter().copied())
}

fn follows(before: &[Token], words: &[&str]) -> bool {
    before.last().is_some_and(|last| last.is_any_keyword(words) || words.contains(&last.text))
}

pub fn with_object_renamed(text: &str, old: &Key, new: &Key) -> String {
    if !text.contains(&*old.name) {
        return text.into();
    }
    let name: Vec<&str> = tokens(&old.name).map(|token| token.text).collect();
    replaced(text, |before, rest| {
        let (first, after) = rest.split_first()?;
        if starts_with(after, &[":", ":", "regclass"]) {
            return Some((1, quote_literal(&with_object_renamed(&first.string()?, old, new))));
        }
        let is_meant =
            &*old.kind != "schema" || starts_with(after, &["."]) || follows(before, &["schema"]);
        (is_meant && starts_with(rest, &name) && !follows(before, &["."]))
            .then(|| (name.len(), new.name.to_string()))
    })
}

/// This suits a text that has only one table's columns, and has them within parentheses or alone.
pub fn with_column_renamed(text: &str, old: &Identifier, new: &Identifier) -> String {
    replaced(text, |before, rest| {
        let (first, after) = rest.split_first()?;
        let is_column = first.text == old.as_str()
            && !follows(before, &[".", ":", "COLLATE", "INDEX", "USING", "CONSTRAINT"])
            && !starts_with(after, &["("])
            && !starts_with(after, &["."]);
        is_column.then(|| (1, new.as_str().into()))
    })
}

pub fn with_label_renamed(text: &str, of: &str, old: &str, new: &str) -> String {
    let cast: Vec<&str> =
        [":", ":"].into_iter().chain(tokens(of).map(|token| token.text)).collect();
    replaced(text, |_, rest| {
        let (first, after) = rest.split_first()?;
        (starts_with(after, &cast) && first.string()? == old).then(|| (1, quote_literal(new)))
    })
}

/// Gives `CREATE INDEX` with another name for the index.
pub fn with_index_name(definition: &str, name: &str) -> String {
    replaced(definition, |before, _| {
        (before.len() <= 3 && follows(before, &["INDEX"])).then(|| (1, name.into()))
    })
}

/// Splits off the clause `keyword (...)` that stands outside all parentheses, and gives what is within it too.
pub fn without_clause<'a>(text: &'a str, keyword: &str) -> (String, &'a str) {
    let (mut depth, mut start, mut previous) = (0_usize, None, None::<Token>);
    for token in tokens(text) {
        match token.kind {
            TokenKind::OpenParen => {
                let opener = previous.filter(|word| depth == 0 && word.is_keyword(keyword));
                start = start.or(opener.map(|word| (word.start, token.end())));
                depth += 1;
            }
            TokenKind::CloseParen => depth = depth.saturating_sub(1),
            _ => {}
        }
        if let Some((start, inner)) = start.filter(|_| depth == 0) {
            let [before, within, after] = [0..start, inner..token.start, token.end()..text.len()]
                .map(|range| text.get(range).unwrap_or_default());
            return (format!("{}{after}", before.trim_end()), within);
        }
        previous = Some(token);
    }
    (text.into(), "")
}

/// Reads the list within `OPTIONS (...)`. A value that is hidden has none.
pub fn foreign_options(list: &str) -> Vec<Setting> {
    let all: Vec<Token> = tokens(list).collect();
    let option = |words: &[Token]| {
        // Postgres doubles any backslash, and then writes an E before the string.
        let value = words.get(1)?.string().map(|text| text.replace("\\\\", "\\"));
        Some(Setting { name: Identifier::of(words.first()?)?.plain(), value })
    };
    all.split(|token| token.text == ",").filter_map(option).collect()
}

pub fn mentions(text: &str, name: &str) -> bool {
    text.contains(name) && tokens(text).any(|token| token.text == name)
}
