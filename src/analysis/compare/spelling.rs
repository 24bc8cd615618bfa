//! Tells whether two texts that Postgres printed differ in more than their spelling.

use crate::sql::{Identifier, Token, tokens};

/// `versions` are those of the servers that printed them.
pub fn mean_the_same(texts: [&str; 2], versions: [u32; 2]) -> bool {
    let ([one, other], [first, second]) = (texts.map(without_list_casts), versions);
    let (older, newer) = if first <= second { (one, other) } else { (other, one) };
    let straddle = |version| first.min(second) < version && version <= first.max(second);
    let (mut older, mut newer, mut previous) = (older.as_slice(), newer.as_slice(), "");
    loop {
        (older, newer) = match (older, newer) {
            ([], []) => return true,
            // From 16 on, a query on one table names its columns without that table.
            ([table, dot, rest @ ..], [column, ..])
                if straddle(16)
                    && dot.text == "."
                    && Identifier::of(table).is_some()
                    && is_column(previous, rest)
                    && !starts_alike(older, newer, 3)
                    && rest.first().is_some_and(|name| name.text == column.text) =>
            {
                (rest, newer)
            }
            ([one, older @ ..], [other, newer @ ..]) if one.text == other.text => {
                previous = one.text;
                (older, newer)
            }
            // From 14 on, a procedure's arguments all have a mode.
            (_, [mode, rest @ ..])
                if straddle(14) && mode.text == "IN" && matches!(previous, "(" | ",") =>
            {
                (older, rest)
            }
            _ => return false,
        };
    }
}

/// Tells a column after its table from a function, type, table or collation after its schema.
fn is_column(previous: &str, rest: &[Token]) -> bool {
    !matches!(previous, ":" | "::" | "." | "FROM" | "JOIN" | "ONLY" | "COLLATE")
        && rest.get(1).is_none_or(|next| next.text != "(")
}

fn starts_alike(one: &[Token], other: &[Token], length: usize) -> bool {
    one.iter()
        .take(length)
        .map(|token| token.text)
        .eq(other.iter().take(length).map(|token| token.text))
}

/// Postgres prints `varchar IN (...)` with a cast on the list and, once that is restored from a
/// dump, with a cast on each item. This drops both.
fn without_list_casts(text: &str) -> Vec<Token<'_>> {
    let (mut kept, mut is_in_list) = (Vec::<Token>::new(), false);
    for token in tokens(text) {
        let ends_with = |end: &[&str]| {
            kept.len().checked_sub(end.len()).filter(|&start| {
                kept.iter().skip(start).map(|token| token.text).eq(end.iter().copied())
            })
        };
        let cut = match token.text {
            "[" => {
                is_in_list |=
                    ["ANY", "ALL"].iter().any(|word| ends_with(&[word, "(", "ARRAY"]).is_some());
                None
            }
            "," | "]" if is_in_list => ends_with(&[":", ":", "text"]),
            ")" if is_in_list && kept.last().is_some_and(|last| last.text == "]") => {
                is_in_list = false;
                ends_with(&[":", ":", "text", "[", "]"])
            }
            _ => None,
        };
        kept.truncate(cut.unwrap_or(kept.len()));
        kept.push(token);
    }
    kept
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn only_what_a_newer_server_leaves_out_is_overlooked() {
        let same = |older, newer| {
            let found = mean_the_same([older, newer], [15, 18]);
            assert_eq!(mean_the_same([newer, older], [18, 15]), found);
            assert!(!mean_the_same([older, newer], [16, 18]), "{older}");
            found
        };
        assert!(same("SELECT t.a, t.t FROM public.t", "SELECT a, t FROM public.t"));
        assert!(!same("SELECT a.id FROM s.a, s.b", "SELECT b.id FROM s.a, s.b"));
        assert!(!same("SELECT public.lower(t.a) FROM s.t", "SELECT lower(a) FROM s.t"));
        assert!(!same("SELECT t.a::public.text FROM s.t", "SELECT a::text FROM s.t"));
        assert!(!same("SELECT 1 FROM public.pg_class", "SELECT 1 FROM pg_class"));
        assert!(!same("AS $$ SELECT t.a FROM t $$", "AS $$ SELECT a FROM t $$"));
    }
}
