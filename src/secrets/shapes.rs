//! Finds the secrets within any text: in a URL, after their name, or in a form that only a secret
//! has.

use std::{borrow::Cow, ops::Range};

use super::{
    WITHHELD,
    names::{self, any_of, is_in, marks, marks_number},
};
use crate::sql::OwnSql;

/// Well-known keys, signed tokens, hashes of passwords and the addresses of webhooks begin with
/// these.
const PREFIXES: &str = "eyJ sk- sk_live_ sk_test_ rk_live_ rk_test_ whsec_ sb_secret_ sbp_ ghp_ gho_ ghs_ ghu_ \
    ghr_ github_pat_ glpat- xoxb- xoxp- xapp- AKIA AIza ya29. SG. npm_ hf_ shpat_ $2a$ $2b$ $2y$ $argon2 \
    $scrypt$ $pbkdf2 $6$ $5$ pbkdf2_sha SCRAM-SHA-256$ hooks.slack.com/services/ discord.com/api/webhooks/";
/// At least this many characters follow a prefix, or else it is part of an ordinary word.
const SHORTEST_KEY: usize = 16;
/// These names mark a secret only in the query of a URL or in a connection string.
const PARAMETERS: &str = "key sig signature x-amz-signature x-goog-signature accountkey";
/// These words come before the credential in an Authorization header.
const SCHEMES: &str = "bearer basic";
const PRIVATE_KEY: &str = "PRIVATE KEY-----";
const LONGEST_NAME: usize = 80;

/// Withholds the secrets in `text`, which may have been cut anywhere.
pub fn masked_text(text: &str) -> Cow<'_, str> {
    let (mut out, mut copied) = (String::new(), 0);
    for (at, _) in text.char_indices() {
        let Some((before, rest)) = text.split_at_checked(at).filter(|_| at >= copied) else {
            continue;
        };
        if let Some(secret) = secret_in(before, rest).filter(|secret| !secret.is_empty()) {
            out.extend([text.get(copied..at + secret.start).unwrap_or_default(), WITHHELD]);
            copied = at + secret.end;
        }
    }
    match copied {
        0 => text.into(),
        _ => (out + text.get(copied..).unwrap_or_default()).into(),
    }
}

/// Writes a SQL condition that `text` holds a secret, for values that should not leave the
/// database.
pub fn is_within_in_sql(text: impl Into<OwnSql>) -> OwnSql {
    OwnSql::from(
        "({text} ~* '://[^/]*@|{schemes} |({name}|{parameters})[a-z_\" ]*[=:]|{private_key}' \
         OR {text} ~ '(?<![[:alnum:]]){prefixes}[^ ]{{shortest}}')",
    )
    .filled("{schemes}", any_of(SCHEMES))
    .filled("{name}", names::pattern())
    .filled("{parameters}", any_of(PARAMETERS))
    .filled("{private_key}", PRIVATE_KEY)
    .filled("{prefixes}", any_of(PREFIXES).filled("$", "[$]"))
    .filled("{shortest}", OwnSql::default().number(SHORTEST_KEY as u128))
    .filled("{text}", text)
}

/// Finds the bytes of `rest` that hold a secret, if the start of `rest` announces one.
fn secret_in(before: &str, rest: &str) -> Option<Range<usize>> {
    if rest.starts_with("://") {
        in_url(before, rest)
    } else if rest.starts_with(['=', ':', '>']) {
        after_name(before, rest)
    } else if before.ends_with(char::is_alphanumeric) {
        None
    } else if rest.starts_with(PRIVATE_KEY) {
        Some(PRIVATE_KEY.len()..rest.len())
    } else if let Some(start) = after_scheme(rest) {
        key_length(rest.get(start..)?, false).map(|length| start..start + length)
    } else {
        // Most words are too short, and are spared the look at each prefix.
        rest.bytes().take(SHORTEST_KEY).all(|byte| byte.is_ascii_graphic()).then_some(())?;
        let prefix = PREFIXES.split(' ').find(|prefix| rest.starts_with(prefix))?;
        let length = key_length(rest.get(prefix.len()..)?, prefix.starts_with('$'))?;
        Some(0..prefix.len() + length)
    }
}

fn after_scheme(text: &str) -> Option<usize> {
    SCHEMES.split(' ').find_map(|scheme| {
        let (word, rest) = text.split_at_checked(scheme.len())?;
        (word.eq_ignore_ascii_case(scheme) && rest.starts_with(' ')).then_some(scheme.len() + 1)
    })
}

/// Measures the key that `text` starts with. A key has a digit or a capital early on, which tells
/// it from words that are joined by dashes.
fn key_length(text: &str, has_commas: bool) -> Option<usize> {
    let is_part =
        |c: char| c.is_ascii_alphanumeric() || "_-./+=$:".contains(c) || has_commas && c == ',';
    let start = text.get(..SHORTEST_KEY).filter(|start| start.chars().all(is_part))?;
    let is_random = start.contains(|c: char| c.is_ascii_digit() || c.is_ascii_uppercase());
    is_random.then(|| text.find(|c| !is_part(c)).unwrap_or(text.len()))
}

/// Finds the password in a URL. People leave `@` and `/` in a password unescaped, so it runs to the
/// last `@`.
fn in_url(before: &str, rest: &str) -> Option<Range<usize>> {
    let start = "://".len();
    let all = rest.get(start..)?;
    let url = all.split("://").next()?.split(|c: char| c.is_whitespace() || c == '"').next()?;
    let (user, after) = url.split_at_checked(url.find([':', '@', '/', '['])?)?;
    let Some(after) = after.strip_prefix(':') else {
        // A key can stand in the place of the user.
        let is_key = after.starts_with('@') && key_length(user, false).is_some();
        return is_key.then_some(start..start + user.len());
    };
    let has_port = is_number(after.split(['/', '?', ',', ';', '\'', ')']).next()?);
    let is_web = before.ends_with("http") || before.ends_with("https");
    let length = match after.split(['?', ';']).next()?.rfind('@').or(after.rfind('@')) {
        Some(_) if has_port && (is_web || after.contains(['?', ';'])) => return None,
        Some(length) => length,
        // The text was cut within the password.
        None if !has_port && url.len() == all.len() => after.len(),
        None => return None,
    };
    let start = start + user.len() + 1;
    Some(start..start + length)
}

/// Finds the value after a secret's name, as in `password=x`, `"password": "x"` and `<password>x`.
fn after_name(before: &str, rest: &str) -> Option<Range<usize>> {
    let unquoted = before.trim_end().trim_end_matches(['"', '\'', '\\']);
    let is_quoted = unquoted.len() < before.trim_end().len();
    let front = unquoted.trim_end_matches(|c: char| c.is_alphanumeric() || "_-.".contains(c));
    let name = unquoted.get(front.len()..).filter(|name| name.len() <= LONGEST_NAME)?;
    let is_parameter = front.ends_with(['?', '&', ';']) && rest.starts_with('=');
    let is_secret = marks(name) || is_parameter && is_in(PARAMETERS, name);
    if !is_secret || rest.starts_with("::") || rest.starts_with('>') && !front.ends_with('<') {
        return None;
    }
    let signs = if rest.starts_with("=>") || rest.starts_with(":=") { 2 } else { 1 };
    let value = rest.get(signs..)?.trim_start();
    let start = rest.len() - value.len();
    if value.starts_with(['"', '\'']) {
        return Some(start + 1..start + quoted_length(value));
    }
    let ends: &[char] = match front.chars().next_back() {
        _ if rest.starts_with('>') => &['<'],
        _ if is_quoted => &[',', '}', ']', '\n'],
        Some('?' | '&') => &['&', ' ', '\n', '"'],
        Some(';') => &[';', '\n', '"'],
        _ if rest.starts_with(':') || after_scheme(value).is_some() => &['\n'],
        _ => &[' ', '\n', '\t'],
    };
    let bare = value.split(ends).next()?.trim_end();
    let is_amount = is_number(bare) && !marks_number(name);
    if is_amount || is_in("null true false", bare) || bare == WITHHELD {
        return None;
    }
    // Where the value's end is in doubt, all that follows is taken for it.
    let is_in_doubt = value.starts_with(['{', '[']) || bare.contains(['\\', '(', '\'']);
    Some(start..if is_in_doubt { rest.len() } else { start + bare.len() })
}

/// Measures a quoted value up to its closing quote, or else to the end of the text.
fn quoted_length(quoted: &str) -> usize {
    let mut bytes = quoted.bytes().enumerate().peekable();
    let quote = bytes.next().map(|(_, quote)| quote);
    while let Some((at, byte)) = bytes.next() {
        let goes_on =
            |&(_, next): &(usize, u8)| Some(next) == quote || next.is_ascii_alphanumeric();
        if byte == b'\\' {
            bytes.next();
        } else if Some(byte) == quote && bytes.next_if(goes_on).is_none() {
            return at;
        }
    }
    quoted.len()
}

fn is_number(text: &str) -> bool {
    text.bytes().all(|byte| byte.is_ascii_digit())
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn a_secret_goes_and_the_rest_stays() {
        for (text, expected) in [
            ("postgres://me:x@y/z@h/db", "postgres://me:%@h/db"),
            ("postgres://me:a?b@h/db", "postgres://me:%@h/db"),
            ("postgres://me:x@h/db?user=a@b.c", "postgres://me:%@h/db?user=a@b.c"),
            ("redis://:x@h:6379 and amqp://a:b@h", "redis://:%@h:6379 and amqp://a:%@h"),
            ("mysql://me:cut-sho", "mysql://me:%"),
            ("https://0123456789abcdef01@logs.example/1", "https://%@logs.example/1"),
            ("jdbc:pg://h:5/d?password=x&ssl=true", "jdbc:pg://h:5/d?password=%&ssl=true"),
            ("https://h/f?v=1&sig=x&se=2", "https://h/f?v=1&sig=%&se=2"),
            ("host=h Password = a;b db=d", "host=h Password = % db=d"),
            (r"password='x\' y' db=d", "password='%' db=d"),
            (r"password=x\ y", "password=%"),
            ("Server=h;Pwd=x y;Port=1", "Server=h;Pwd=%;Port=1"),
            (
                r#"{"apiKey" : "x y", "pin": 12, "a": "b"}"#,
                r#"{"apiKey" : "%", "pin": %, "a": "b"}"#,
            ),
            (r#"{"credentials": {"a": "x", "b": "y"}}"#, r#"{"credentials": %"#),
            (r#""{\"token\": \"x,y\"}""#, r#""{\"token\": %"#),
            (r#""secret"=>"x", "a"=>"b""#, r#""secret"=>"%", "a"=>"b""#),
            ("<password>x y</password>", "<password>%</password>"),
            ("Authorization: Basic eA==\nAccept: */*", "Authorization: %\nAccept: */*"),
            ("sent Bearer 0123456789abcdefg, once", "sent Bearer %, once"),
            ("é eyJhbGciOiJIUzI1NiJ9.e30.c2ln é", "é % é"),
            ("{whsec_0123456789abcdefg,b}", "{%,b}"),
            ("$argon2id$v=19$m=65536,t=3,p=4$c2FsdA$aGFzaA", "%"),
            ("-----BEGIN A PRIVATE KEY-----\nx", "-----BEGIN A PRIVATE KEY-----%"),
        ] {
            assert_eq!(masked_text(text).replace(WITHHELD, "%"), expected);
        }
    }

    #[test]
    fn look_alikes_stay() {
        for text in [
            "https://h:80/@ann?to=a@b.c",
            "postgres://me@h:5432/db",
            "http://[::1]:80/",
            "postgres://h:5432",
            "mailto:ann@example.com",
            "reset my password",
            r#"{"topic": "password", "input_tokens": 12, "token": null, "secret": "", "key": "a"}"#,
            "the bearer of basic responsibilities",
            "task-0123456789abcdefg sk-a-long-name-of-a-product",
            "token_type=access, 12:30, a => b",
        ] {
            assert_eq!(masked_text(text), text);
        }
    }
}
