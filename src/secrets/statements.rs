//! Masks the secrets in SQL, and leaves the rest as it is. The text may have been cut anywhere. If it
//! was valid SQL, it still is.

use std::borrow::Cow;

use super::{WITHHELD, masked_text, places};
use crate::sql::{self, Token, TokenKind};

/// SQL within strings is followed this deep. What lies deeper is withheld whole.
const MOST_DEPTH: usize = 4;
/// This ends the rows that follow `COPY … FROM stdin`.
const END_OF_ROWS: &str = "\n\\.";

/// Masks a statement that someone ran. A constant is withheld if its place or its shape marks it as
/// a secret.
pub fn masked_sql(text: &str) -> String {
    Masker { reads_places: true, depth: 0 }.sql(text)
}

/// Masks a definition, in which `token <> 'none'` is a rule and not a secret. Only a constant's
/// shape counts.
pub fn masked_strings(text: &str) -> String {
    Masker { reads_places: false, depth: 0 }.sql(text)
}

#[derive(Clone, Copy)]
struct Masker {
    reads_places: bool,
    depth: usize,
}

impl Masker {
    fn sql(self, text: &str) -> String {
        let mut out = String::with_capacity(text.len());
        let mut rest = text;
        if !self.reads_places {
            rest = self.write(text, sql::tokens(text).map(|token| (token, false)), &mut out);
        }
        while let statement @ [_, ..] = first_statement(rest).as_slice() {
            let secrets = places::secret_constants(statement);
            rest = self.write(rest, statement.iter().copied().zip(secrets), &mut out);
            // The end of the previous rows, or a command of psql, may come before the word COPY.
            let copy = statement.iter().position(|token| token.is_keyword("copy"));
            if let Some(copy) = copy.and_then(|start| statement.get(start..))
                && copy.iter().any(|token| token.is_keyword("stdin"))
            {
                rest = write_rows(rest, places::copies_secret(copy), &mut out);
            }
        }
        self.write_comments(rest, &mut out);
        out
    }

    /// Writes the tokens with their secrets masked, and gives the text that follows the last one.
    fn write<'a>(
        self,
        text: &'a str,
        tokens: impl Iterator<Item = (Token<'a>, bool)>,
        out: &mut String,
    ) -> &'a str {
        let (mut end, mut is_body) = (0, false);
        for (token, is_secret) in tokens {
            self.write_comments(text.get(end..token.start).unwrap_or_default(), out);
            match token.kind {
                _ if is_secret => out.extend(["'", WITHHELD, "'"]),
                TokenKind::Literal { .. } => out.push_str(&self.literal(token.text, is_body)),
                TokenKind::BlockComment { .. } => self.write_comments(token.text, out),
                TokenKind::QuotedIdent { .. } => out.push_str(&masked_text(token.text)),
                _ => out.push_str(token.text),
            }
            (end, is_body) = (token.end(), token.is_any_keyword(&["do", "as", "plpgsql"]));
        }
        text.get(end..).unwrap_or_default()
    }

    fn literal(self, text: &str, is_body: bool) -> Cow<'_, str> {
        let tag = text.strip_prefix('$').and_then(|rest| text.get(..rest.find('$')? + 2));
        let Some(opening) = tag.or_else(|| text.get(..=text.find('\'')?)) else {
            return text.into();
        };
        let (quote, rest) = (tag.unwrap_or("'"), text.get(opening.len()..).unwrap_or_default());
        let (written, closing) =
            rest.strip_suffix(quote).map_or((rest, ""), |inside| (inside, quote));
        let inside = match tag {
            Some(_) => written.into(),
            None if opening == "'" => written.replace("''", "'"),
            None => written.replace("\\'", "''").replace("''", "'"),
        };
        match self.within(&inside, is_body) {
            masked if masked == inside => text.into(),
            masked if tag.is_some() => [opening, &masked, closing].concat().into(),
            masked => [opening, &masked.replace('\'', "''"), closing].concat().into(),
        }
    }

    /// Masks the inside of a string or a comment, which can hold a connection string, a URL, JSON
    /// or more SQL.
    fn within(self, inside: &str, is_body: bool) -> String {
        let text = if is_body { inside.into() } else { masked_text(inside) };
        if !is_body && !text.contains(['\'', '$']) {
            text.into_owned()
        } else if self.depth < MOST_DEPTH {
            Self { depth: self.depth + 1, ..self }.sql(&text)
        } else {
            WITHHELD.into()
        }
    }

    fn write_comments(self, mut between_tokens: &str, out: &mut String) {
        while let Some(token) = squawk_lexer::tokenize(between_tokens).next()
            && let Some((text, rest)) = between_tokens.split_at_checked(token.len.max(1) as usize)
        {
            let is_closed = matches!(token.kind, TokenKind::BlockComment { terminated: true });
            let end = text.len() - if is_closed { "*/".len() } else { 0 };
            let is_comment = text.starts_with("--") || text.starts_with("/*");
            match (text.get(..2), text.get(2..end), text.get(end..)) {
                (Some(opening), Some(inside), Some(closing)) if is_comment => {
                    out.extend([opening, &self.within(inside, false), closing]);
                }
                _ => out.push_str(text),
            }
            between_tokens = rest;
        }
        out.push_str(between_tokens);
    }
}

fn first_statement(text: &str) -> Vec<Token<'_>> {
    let mut tokens = Vec::new();
    for token in sql::tokens(text) {
        tokens.push(token);
        if token.kind == TokenKind::Semi {
            break;
        }
    }
    tokens
}

/// Writes the rows of a `COPY`, and gives what follows them. They are not SQL, so a quote in them
/// opens no string.
fn write_rows<'a>(text: &'a str, are_secret: bool, out: &mut String) -> &'a str {
    let end = text.find(END_OF_ROWS).unwrap_or(text.len());
    let (rows, rest) = text.split_at_checked(end).unwrap_or((text, ""));
    if are_secret && !rows.trim().is_empty() {
        out.extend(["\n", WITHHELD]);
    } else {
        out.push_str(&masked_text(rows));
    }
    rest
}

#[cfg(test)]
mod tests {
    use super::*;

    /// In each of these statements, `zz` and `99` are secrets, and nothing else is.
    const NAMED_FIRST: &[&str] = &[
        "ALTER ROLE a PASSWORD 'zz' VALID UNTIL 'then'",
        "CREATE USER a password /* é */ 'zz'\n'zz' LOGIN",
        "CREATE USER a IDENTIFIED BY 'zz'",
        "OPTIONS (user 'a', \"password\" 'zz', api_key 'zz', port '1')",
        "UPDATE u SET passwd = 'zz', \"accessToken\" = lower('zz'), name = 'a' WHERE id = 1",
        "UPDATE u SET pwd = CASE WHEN a AND b THEN 'zz' ELSE 'zz' END, n = 'a'",
        "UPDATE u SET (name, secret) = ROW('a', 'zz') WHERE (id, token) IN ((1, 'zz'), (2, 'zz'))",
        "WITH v (name, password) AS (VALUES ('a', 'zz')) SELECT 'b'",
        "INSERT INTO u (id, password, name) VALUES (1, 'zz', 'a'), (f(2, 3), md5('zz'), 'b') RETURNING 'c'",
        "INSERT INTO s.u AS x (a, pin) OVERRIDING USER VALUE VALUES (ARRAY['a', 'b'], 99) ON CONFLICT (a) DO UPDATE SET pin = 99",
        "INSERT INTO u (id, password) SELECT 1, 'zz' UNION SELECT 2, 'zz'",
        "INSERT INTO u VALUES (1, 'zz'), (2, 'zz') RETURNING 'a'",
        "INSERT INTO u SELECT 1, 'zz' FROM t WHERE a = 'b'",
        "MERGE INTO u USING t ON a = 'b' WHEN NOT MATCHED THEN INSERT (name, token) VALUES ('a', 'zz')",
        "INSERT INTO api_keys (owner, key) VALUES ('a', 'zz')",
        "SELECT set_config('app.jwt_secret', 'zz', false), json_build_object('pwd', 'zz', 'a', 'b')",
        "SELECT FROM u WHERE lower(token::text) LIKE 'zz' OR otp IN (99, 99) OR pw IS DISTINCT FROM 'zz' OR n = 1",
        "SELECT f(password => 'zz', a := 'b', token := 'zz'), vault.create_secret('zz'), crypt('zz', hash)",
        "ALTER DATABASE d SET app.api_key TO 'zz'; SET a = 'b'",
        "CREATE TABLE t (password varchar(60) NOT NULL DEFAULT 'zz', a text DEFAULT 'b')",
        "DO $$ DECLARE secret text := 'zz'; BEGIN INSERT INTO u (a, pwd) VALUES ('b', 'zz'); END $$",
        "SELECT 1 -- ALTER ROLE a PASSWORD 'zz'\n, 'a'",
    ];
    const NAMED_LATER: &[&str] = &[
        "UPDATE u SET pw = v.pw FROM (VALUES (1, 'zz', 'a')) AS v (id, pw, name) WHERE n = 'a'",
        "UPDATE u SET a = v.a FROM (VALUES (1, 'zz'), (2, 'zz'",
        "SELECT * FROM unnest('zz') v (token) WHERE n = 'a'",
        "INSERT INTO u (id, name, password) VALUES (1, 'zz')",
        "UPDATE settings SET value = 'zz' WHERE name = 'smtp_password'",
        "SELECT 'zz' AS token, 'a' FROM u WHERE 'zz' = u.api_key AND data ->> 'secret' = 'zz' AND n = 'a'",
    ];

    fn marked(text: &str) -> String {
        masked_sql(text).replace(WITHHELD, "#")
    }

    #[test]
    fn a_constant_goes_if_its_place_marks_it() {
        for text in [NAMED_FIRST, NAMED_LATER].concat() {
            assert_eq!(marked(text), text.replace("zz", "#").replace("99", "'#'"));
        }
    }

    #[test]
    fn a_cut_reveals_no_secret_whose_name_came_before_it() {
        for text in NAMED_FIRST {
            for start in (0..text.len()).filter_map(|end| text.get(..end)) {
                assert!(!marked(start).contains("zz"), "{start}");
            }
        }
    }

    #[test]
    fn every_kind_of_string_and_comment_is_read() {
        for (text, expected) in [
            ("ALTER ROLE a PASSWORD E'x\\'y'\n'z' LOGIN", "ALTER ROLE a PASSWORD '#'\n'#' LOGIN"),
            ("ALTER ROLE a PASSWORD $p$x$p$", "ALTER ROLE a PASSWORD '#'"),
            ("ALTER ROLE a PASSWORD U&'x", "ALTER ROLE a PASSWORD '#'"),
            ("UPDATE u SET password = \"x\"", "UPDATE u SET password = '#'"),
            (
                "CONNECTION 'host=h Password = x db=d' ENABLE",
                "CONNECTION 'host=h Password = # db=d' ENABLE",
            ),
            (
                "CONNECTION 'password=''x y'' db=d' ENABLE",
                "CONNECTION 'password=''#'' db=d' ENABLE",
            ),
            ("CONNECTION E'password=\\'x y\\'' ENABLE", "CONNECTION E'password=''#''' ENABLE"),
            ("SELECT 'postgres://me:x@y@h/db', 1", "SELECT 'postgres://me:#@h/db', 1"),
            ("SELECT $j${\"password\": \"x y\"}$j$, 1", "SELECT $j${\"password\": \"#\"}$j$, 1"),
            ("DO $$ EXECUTE 'PASSWORD ''x'''; END $$", "DO $$ EXECUTE 'PASSWORD ''#'''; END $$"),
            ("DO $$ ALTER ROLE a PASSWORD 'x", "DO $$ ALTER ROLE a PASSWORD '#'"),
            (
                "/* password=x */ 1 -- password: x\n, 2 /* pwd=x",
                "/* password=# */ 1 -- password: #\n, 2 /* pwd=#",
            ),
            (
                "COPY u (a, pwd) FROM stdin;\nO'Neil\tx\n\\.\nCOPY t (a) FROM stdin;\nO'Neil\n\\.\nSET token = 'x'",
                "COPY u (a, pwd) FROM stdin;\n#\n\\.\nCOPY t (a) FROM stdin;\nO'Neil\n\\.\nSET token = '#'",
            ),
        ] {
            assert_eq!(marked(text), expected);
        }
    }

    #[test]
    fn what_holds_no_secret_stays() {
        for text in [
            "SELECT password, 'a' FROM t WHERE password = $1 AND n = 'b' AND a.password = b.password",
            "SELECT 'https://h:80/' AS password_hint, 'forgot password', 'it''s a password reset'",
            "SELECT FROM t WHERE length(password) = 8 AND token <> '' AND input_tokens = 5 ORDER BY 1",
            "SELECT FROM t WHERE token = $1::varchar(10) AND \"t\".\"token\" = \"u\".\"id\"",
            "INSERT INTO settings (name, value) VALUES ('theme', 'dark')",
            "UPDATE u SET password_changed_at = '2031-01-01', token_type = 'a'",
            "SET SESSION AUTHORIZATION 'ann'",
            "DO $$ UPDATE t SET password = $1; token := new_one(); $$",
            "\u{feff} SELECT '', $$$$ /* é",
        ] {
            assert_eq!(masked_sql(text), text);
        }
    }

    #[test]
    #[cfg(not(target_arch = "wasm32"))]
    fn any_mixture_of_tokens_is_left_alone_or_marked() {
        let all = [NAMED_FIRST, NAMED_LATER].concat();
        let pieces: Vec<&str> = all.iter().flat_map(|text| text.split(' ')).collect();
        let mut random = fastrand::Rng::with_seed(1);
        for _ in 0..2_000 {
            let mixed: Vec<&str> =
                (0..random.usize(..12)).map(|_| pieces[random.usize(..pieces.len())]).collect();
            let text = mixed.join(["", " "][random.usize(..2)]);
            let masked = masked_sql(&text);
            assert!(masked == text || masked.contains(WITHHELD), "{text} became {masked}");
        }
    }
}
