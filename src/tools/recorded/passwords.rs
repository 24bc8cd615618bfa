//! Masks what seems to be a password in other people's SQL, and leaves the rest as it is.

use std::ops::Range;

use crate::sql::{self, Token, TokenKind};

const MASK: &str = "[withheld]";

/// The text may have been cut anywhere. If it was valid SQL, it still is.
pub fn masked(text: &str) -> String {
    let (mut out, mut end) = (String::with_capacity(text.len()), 0);
    let mut place = Place::Elsewhere;
    for token in sql::tokens(text) {
        push_comments(text.get(end..token.start).unwrap_or_default(), &mut out);
        end = token.end();
        let is_literal = matches!(token.kind, TokenKind::Literal { .. });
        if is_literal && place != Place::Elsewhere {
            out.extend(["'", MASK, "'"]);
        } else if is_literal || matches!(token.kind, TokenKind::BlockComment { .. }) {
            push_quoted(token.text, closing_of(&token), &mut out);
        } else {
            out.push_str(token.text);
        }
        place = place.after(&token);
    }
    push_comments(text.get(end..).unwrap_or_default(), &mut out);
    out
}

/// Where a token stands, in `PASSWORD 'x'` or `password = crypt('x', salt)`.
#[derive(Clone, Copy, PartialEq)]
enum Place {
    Elsewhere,
    AfterWord,
    Value { depth: usize },
}

impl Place {
    fn after(self, token: &Token) -> Self {
        let ends_value = ["and", "or", "where", "from", "then", "valid", "limit", "order", "group"];
        match (self, token.kind) {
            (Self::Value { depth }, TokenKind::OpenParen) => Self::Value { depth: depth + 1 },
            (Self::Value { depth: depth @ 1.. }, TokenKind::CloseParen) => {
                Self::Value { depth: depth - 1 }
            }
            (Self::Value { depth: 1.. }, _) => self,
            (_, TokenKind::Ident | TokenKind::QuotedIdent { .. }) if is_password(token.text) => {
                Self::AfterWord
            }
            (Self::AfterWord, TokenKind::Eq) => Self::Value { depth: 0 },
            // `:=`, a cast, or a string that goes on in the next line.
            (Self::AfterWord, TokenKind::Colon | TokenKind::Literal { .. }) => self,
            (_, TokenKind::Comma | TokenKind::Semi | TokenKind::CloseParen) => Self::Elsewhere,
            (Self::Value { .. }, _) if !token.is_any_keyword(&ends_value) => self,
            _ => Self::Elsewhere,
        }
    }
}

fn is_password(name: &str) -> bool {
    name.trim_end_matches('"').to_ascii_lowercase().ends_with("password")
}

/// What ends a literal, unless it was cut.
fn closing_of<'a>(token: &Token<'a>) -> &'a str {
    let tag = token.text.strip_prefix('$').and_then(|rest| token.text.get(..rest.find('$')? + 2));
    Some(tag.unwrap_or("'")).filter(|closing| token.text.ends_with(closing)).unwrap_or_default()
}

fn push_comments(between_tokens: &str, out: &mut String) {
    let last = between_tokens.trim_end();
    let closing = last.strip_suffix("*/").unwrap_or(last).len();
    push_quoted(between_tokens, between_tokens.get(closing..).unwrap_or_default(), out);
}

/// A string or comment can hold a connection string, a URL, JSON or more SQL.
fn push_quoted(quoted: &str, closing: &str, out: &mut String) {
    let inside = quoted.strip_suffix(closing).unwrap_or(quoted);
    let lower = inside.to_ascii_lowercase();
    let mut starts: Vec<_> =
        lower.match_indices("password").chain(lower.match_indices("://")).collect();
    starts.sort_unstable();
    let mut end = 0;
    for (at, start) in starts {
        let from = at + start.len();
        let Some(rest) = inside.get(from..).filter(|_| at >= end) else { continue };
        let secret = if start == "://" { in_url(rest) } else { after_word(rest, closing) };
        if let Some(secret) = secret {
            out.extend([inside.get(end..from + secret.start).unwrap_or_default(), MASK]);
            end = from + secret.end;
        }
    }
    out.extend([inside.get(end..).unwrap_or_default(), closing]);
}

fn in_url(rest: &str) -> Option<Range<usize>> {
    let url = rest.split("://").next()?.split(char::is_whitespace).next()?;
    let (user, _) = url.split_once(':').filter(|(user, _)| !user.contains('/'))?;
    Some(user.len() + 1..url.rfind('@').filter(|&at| at > user.len())?)
}

/// Where the value's end is in doubt, all that follows is taken for it.
fn after_word(rest: &str, closing: &str) -> Option<Range<usize>> {
    let after_name = rest.trim_start_matches(['"', '\\']).trim_start();
    let value = after_name.trim_start_matches(['=', ':', '>']).trim_start();
    let start = rest.len() - value.len();
    let is_parameter =
        value.strip_prefix('$').is_some_and(|number| number.starts_with(char::is_numeric));
    let unprefixed = value.trim_start_matches(['e', 'E', 'u', 'U', '&']);
    let is_quoted = unprefixed.starts_with(['\'', '"', '\\']) || value.starts_with('$');
    if value.is_empty() || !is_quoted && value.len() == after_name.len() {
        return None;
    }
    if closing.starts_with('$') {
        // The body of a function, where quotes are not doubled.
        // An empty string is rather the doubled quote of one within another.
        let is_string = |token: &Token| token.string().is_some_and(|text| !text.is_empty());
        let string = || sql::tokens(value).next().filter(is_string);
        if is_parameter {
            return None;
        } else if let Some(string) = string().filter(|string| !string.text.contains('\\'))
            && !value.get(string.end()..)?.trim_start().starts_with('\'')
            && value.starts_with('\'')
        {
            return Some(start + 1..start + string.end() - 1);
        }
    }
    let word = value.split(char::is_whitespace).next()?;
    let is_in_doubt = is_quoted || word.contains(['\\', '(', '\'']);
    Some(start..if is_in_doubt { rest.len() } else { start + word.len() })
}

#[cfg(test)]
mod tests {
    use super::masked;

    #[test]
    fn masks_the_password_and_keeps_the_rest() {
        for (text, expected) in [
            (
                "ALTER ROLE a PASSWORD 'x' VALID UNTIL 'then'",
                "ALTER ROLE a PASSWORD '#' VALID UNTIL 'then'",
            ),
            (
                "CREATE USER a password /* é */ E'x\\'y'\n'z' LOGIN",
                "CREATE USER a password /* é */ '#'\n'#' LOGIN",
            ),
            ("ALTER ROLE a PASSWORD $p$x$p$", "ALTER ROLE a PASSWORD '#'"),
            ("ALTER ROLE a PASSWORD U&'x", "ALTER ROLE a PASSWORD '#'"),
            (
                "OPTIONS (user 'a', \"password\" 'x', port '1')",
                "OPTIONS (user 'a', \"password\" '#', port '1')",
            ),
            (
                "SET new_password = crypt('x', salt), n = 1",
                "SET new_password = crypt('#', salt), n = 1",
            ),
            ("f(password => 'x', a := 'b')", "f(password => '#', a := 'b')"),
            ("WHERE password = 1234 AND id = 5", "WHERE password = '#' AND id = 5"),
            (
                "CONNECTION 'host=h Password = x db=d' ENABLE",
                "CONNECTION 'host=h Password = # db=d' ENABLE",
            ),
            ("CONNECTION 'password=''x y'' db=d' ENABLE", "CONNECTION 'password=#' ENABLE"),
            ("CONNECTION 'password=x\\ y' ENABLE", "CONNECTION 'password=#' ENABLE"),
            ("SELECT 'postgres://me:x@y@h/db', 1", "SELECT 'postgres://me:#@h/db', 1"),
            ("SELECT '{\"password\": \"x y\"}', 1", "SELECT '{\"password\": #', 1"),
            (
                "DO $$ ALTER ROLE a PASSWORD 'x y'; END $$",
                "DO $$ ALTER ROLE a PASSWORD '#'; END $$",
            ),
            ("DO $$ EXECUTE 'PASSWORD ''x'''; END $$", "DO $$ EXECUTE 'PASSWORD #$$"),
            ("DO $$ ALTER ROLE a PASSWORD 'x", "DO $$ ALTER ROLE a PASSWORD #"),
            (
                "SELECT /* password=x */ 1 -- password: x\n, 2",
                "SELECT /* password=# */ 1 -- password: #\n, 2",
            ),
        ] {
            assert_eq!(masked(text).replace("[withheld]", "#"), expected);
        }
    }

    #[test]
    fn leaves_alone_what_holds_none() {
        for text in [
            "SELECT password, 'a' FROM t WHERE password = $1 AND n = 'b' AND a.password = b.password",
            "SELECT 'https://h:80/' AS password_hint, 'forgot password', 'password reset'",
            "DO $$ UPDATE t SET password = $1 $$",
            "\u{feff} SELECT '', $$$$ /* é",
        ] {
            assert_eq!(masked(text), text);
        }
    }
}
