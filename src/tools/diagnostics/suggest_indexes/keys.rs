//! Index keys, and the comparisons in a plan's conditions that they could serve.

use super::tables::Table;
use crate::sql::{
    self, Token, TokenKind,
    deparsed::{MAX_TOKENS, column_references, outermost, unparenthesised},
};

/// Levels of AND and OR that are looked into.
const MAX_DEPTH: usize = 4;
const MAX_KEY_TOKENS: usize = 100;

/// A column or an expression over one table.
#[derive(Clone, PartialEq)]
pub struct Key {
    /// As CREATE INDEX takes it.
    pub sql: String,
    /// An operator class or a direction, with a space in front.
    pub modifiers: &'static str,
    pub columns: Vec<String>,
    pub is_column: bool,
    /// For a key that only casts a column: that column as SQL, and the type.
    pub cast: Option<(String, String)>,
}

#[derive(Clone, Copy, PartialEq)]
pub enum Test {
    Equal,
    /// Equal to any of a list.
    Among,
    Range,
    /// Needs another kind of index than a B-tree.
    Search,
    /// Has an expression that holds a placeholder, or a pattern that is one.
    Unknowable,
}

pub struct Comparison {
    pub alias: String,
    pub key: Key,
    pub test: Test,
    /// The alias on the other side, in a join.
    pub partner: Option<String>,
    /// Within an OR, the number of its alternative.
    pub alternative: Option<usize>,
}

pub fn comparisons(condition: &str) -> Vec<Comparison> {
    let tokens: Vec<Token> = sql::tokens(condition).take(MAX_TOKENS).collect();
    let mut found = Vec::new();
    collect(&tokens, None, MAX_DEPTH, &mut found);
    found
}

/// The alias and key of a plan's sort key.
pub fn sort_key(text: &str) -> Option<(String, Key)> {
    let (text, modifiers) = direction(text);
    let tokens: Vec<Token> = sql::tokens(text).take(MAX_KEY_TOKENS + 1).collect();
    if tokens.iter().any(|token| token.text == "USING") {
        return None;
    }
    let (alias, key) = Key::of(&tokens)?;
    Some((alias, Key { modifiers, ..key }))
}

/// Splits off the words that end a sort key. Postgres prints them only where they differ from the default.
pub fn direction(key: &str) -> (&str, &'static str) {
    let mut endings = [" DESC NULLS LAST", " NULLS FIRST", " DESC"].into_iter();
    endings.find_map(|ending| Some((key.strip_suffix(ending)?, ending))).unwrap_or((key, ""))
}

/// The alias and key of `min(..)` or `max(..)`, which an index answers from one of its ends.
pub fn extreme_key(output: &str, first_alias: &str) -> Option<(String, Key)> {
    let call = output.trim_start_matches("PARTIAL ");
    let argument = call.strip_prefix("min").or(call.strip_prefix("max"))?;
    // In a query of one table, outputs alone lack the alias.
    let argument = match argument.strip_prefix('(') {
        Some(rest) if sql::tokens(rest).nth(2).is_none() => {
            format!("({}.{rest}", sql::quote_identifier(first_alias))
        }
        _ => argument.to_owned(),
    };
    let tokens: Vec<Token> = sql::tokens(&argument).take(MAX_KEY_TOKENS + 1).collect();
    Key::of(&tokens).filter(|_| outermost(&tokens).next().is_none())
}

fn collect(
    tokens: &[Token],
    alternative: Option<usize>,
    depth: usize,
    found: &mut Vec<Comparison>,
) {
    let tokens = unparenthesised(tokens);
    let joints = outermost(tokens).filter(|(_, token)| matches!(token.text, "AND" | "OR"));
    let joints: Vec<(usize, &Token)> = joints.collect();
    let Some((_, joint)) = joints.first() else {
        return compare(tokens, alternative, found);
    };
    let Some(depth) = depth.checked_sub(1) else { return };
    let mut start = 0;
    for (number, end) in joints.iter().map(|&(at, _)| at).chain([tokens.len()]).enumerate() {
        let alternative = alternative.or((joint.text == "OR").then_some(number));
        collect(tokens.get(start..end).unwrap_or_default(), alternative, depth, found);
        start = end + 1;
    }
}

fn compare(tokens: &[Token], alternative: Option<usize>, found: &mut Vec<Comparison>) {
    let (left, operator, right) = split(tokens);
    let is_list = right.first().is_some_and(|first| first.text == "ANY");
    let pattern = right.first().filter(|first| matches!(first.kind, TokenKind::Literal { .. }));
    let (test, modifiers) = match operator.as_str() {
        "=" if is_list => (Test::Among, ""),
        "=" | "" => (Test::Equal, ""),
        "<" | "<=" | ">" | ">=" => (Test::Range, ""),
        "~~" => match pattern.map(|literal| literal.text.chars().nth(1)) {
            Some(Some('%' | '_')) => (Test::Search, ""),
            Some(_) => (Test::Range, " text_pattern_ops"),
            None => (Test::Unknowable, ""),
        },
        "~~*" | "~" | "~*" | "@>" | "<@" | "&&" | "@@" | "?" | "?|" | "?&" => (Test::Search, ""),
        _ => return,
    };
    let can_swap = !is_list && !operator.starts_with('~');
    for (side, other) in [(left, right), (right, left)].into_iter().take(1 + usize::from(can_swap))
    {
        let Some((alias, key)) = Key::read(side) else { continue };
        let partners = column_references(other);
        if partners.iter().all(|partner| partner.alias != alias) {
            found.push(Comparison {
                alias,
                key: Key { modifiers, ..key },
                test: if holds_unknown(side) { Test::Unknowable } else { test },
                partner: partners.into_iter().next().map(|partner| partner.alias),
                alternative,
            });
        }
    }
}

/// Around the operator, which is empty for a test of one value: `a IS NULL`, `NOT a`, `a`.
fn split<'t, 'a>(tokens: &'t [Token<'a>]) -> (&'t [Token<'a>], String, &'t [Token<'a>]) {
    let is_sign = |token: &Token| token.text.chars().all(|c| "+-*/<>=~!@#%^&|?".contains(c));
    if let Some((at, _)) = outermost(tokens).find(|(_, token)| is_sign(token)) {
        let (left, rest) = tokens.split_at(at);
        let (signs, right) = rest.split_at(rest.iter().take_while(|token| is_sign(token)).count());
        return (left, signs.iter().map(|sign| sign.text).collect(), right);
    }
    let tested = match tokens {
        [value @ .., is, what]
            if is.text == "IS" && matches!(what.text, "NULL" | "TRUE" | "FALSE") =>
        {
            value
        }
        [not, column @ ..] if not.text == "NOT" && column.len() == 3 => column,
        [_, _, _] => tokens,
        _ => &[],
    };
    (tested, String::new(), &[])
}

/// Whether it depends on a value that is known only when the query runs.
fn holds_unknown(tokens: &[Token]) -> bool {
    tokens.iter().any(|token| {
        matches!(token.kind, TokenKind::PositionalParam { .. })
            || matches!(token.text, "InitPlan" | "SubPlan")
    })
}

impl Key {
    fn of(tokens: &[Token]) -> Option<(String, Self)> {
        Self::read(tokens).filter(|_| !holds_unknown(tokens))
    }

    /// `None` unless it refers to exactly one alias, which comes with it.
    fn read(tokens: &[Token]) -> Option<(String, Self)> {
        let tokens = unparenthesised(unparenthesised(tokens));
        if tokens.len() > MAX_KEY_TOKENS {
            return None;
        }
        let references = column_references(tokens);
        let alias = references.first()?.alias.clone();
        if references.iter().any(|reference| reference.alias != alias) {
            return None;
        }
        let is_qualifier = |at| references.iter().any(|found| at == found.at || at == found.at + 1);
        let text = |from: usize| {
            let (mut text, mut end) = (String::new(), usize::MAX);
            for (at, token) in tokens.iter().enumerate().skip(from) {
                text.extend((token.start > end).then_some(' '));
                text.push_str(if is_qualifier(at) { "" } else { token.text });
                end = token.end();
            }
            text
        };
        let is_column = tokens.len() == 3;
        let is_call = outermost(tokens).map(|(at, _)| at).eq([0]);
        let cast = match tokens {
            [open, _, _, column, close, colon, ..]
                if [open.text, close.text, colon.text] == ["(", ")", ":"] =>
            {
                Some((column.text.to_owned(), text(7)))
            }
            _ => None,
        };
        let sql = if is_column || is_call { text(0) } else { format!("({})", text(0)) };
        let mut columns: Vec<String> =
            references.iter().map(|found| found.column.clone()).collect();
        columns.dedup();
        Some((alias, Self { sql, modifiers: "", columns, is_column, cast }))
    }

    /// Without a cast that changes nothing, such as Postgres puts on every varchar. `None` if it
    /// names a system column.
    pub fn in_table(self, table: &Table) -> Option<Self> {
        let columns: Vec<_> =
            self.columns.iter().map(|name| table.column(name)).collect::<Option<_>>()?;
        let stored = columns.first()?.type_name.as_str();
        Some(match &self.cast {
            Some((column, to))
                if to == stored || (to == "text" && stored == "character varying") =>
            {
                Self { sql: column.clone(), is_column: true, cast: None, ..self }
            }
            _ => self,
        })
    }

    /// Whether CREATE INDEX is sure to accept it, judged without hypopg. An expression must be
    /// immutable, so only well-known ones pass.
    pub fn is_surely_valid(&self, table: &Table) -> bool {
        #[rustfmt::skip]
        const ON_PLAIN_VALUES: &[&str] = &[
            "lower", "upper", "btrim", "ltrim", "rtrim", "trim", "both", "from", "md5", "\"left\"", "\"right\"",
            "substr", "substring", "\"substring\"", "for", "reverse", "length", "abs", "coalesce",
            "text", "character", "varying", "integer", "bigint", "numeric", "boolean", "uuid",
        ];
        #[rustfmt::skip]
        const PLAIN_TYPES: &[&str] = &[
            "text", "character varying", "character", "smallint", "integer", "bigint", "numeric", "uuid", "json", "jsonb",
        ];
        let mut columns = self.columns.iter().filter_map(|name| table.column(name));
        if self.is_column {
            return columns.all(|column| {
                column.is_orderable
                    && (!self.is_for_patterns()
                        || matches!(&*column.type_name, "text" | "character varying"))
            });
        }
        let words = if columns.clone().all(|column| PLAIN_TYPES.contains(&&*column.type_name)) {
            ON_PLAIN_VALUES
        } else if columns.all(|column| column.type_name == "timestamp without time zone") {
            &["date", "date_trunc", "text"]
        } else {
            return false;
        };
        let tokens: Vec<Token> = sql::tokens(&self.sql).collect();
        let is_known = |(at, token): (usize, &Token)| {
            let is_call = tokens.get(at + 1).is_some_and(|next| next.kind == TokenKind::OpenParen);
            let is_cast =
                at.checked_sub(1).and_then(|at| tokens.get(at)).is_some_and(|t| t.text == ":");
            let is_name = matches!(token.kind, TokenKind::Ident | TokenKind::QuotedIdent { .. });
            // A timestamp's text depends on a setting.
            let prints_time = words != ON_PLAIN_VALUES && self.sql.contains(")::text");
            let is_column = !is_call && !is_cast && !token.text.starts_with(char::is_uppercase);
            !prints_time
                && (!is_name
                    || is_column
                    || words.iter().any(|word| word.eq_ignore_ascii_case(token.text)))
        };
        tokens.iter().enumerate().all(is_known)
    }

    pub fn is_for_patterns(&self) -> bool {
        self.modifiers.ends_with("_ops")
    }
}
