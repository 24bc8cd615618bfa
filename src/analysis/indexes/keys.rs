//! Index keys, as a plan's expressions give them.

use squawk_syntax::{
    SyntaxKind, SyntaxNode, SyntaxToken,
    ast::{self, AstNode, Expr},
};

use super::tables::Table;
use crate::sql::{
    self,
    deparsed::{self, Column, without_parentheses},
};

/// With the spaces between them.
const MAX_KEY_TOKENS: usize = 150;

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
    /// The functions, types and keywords in it.
    pub words: Vec<String>,
}

/// The alias and key of a plan's sort key.
pub fn sort_key(text: &str) -> Option<(String, Key)> {
    let (text, modifiers) = direction(text);
    // What is left over is a USING, which no plain index serves.
    let whole = deparsed::expression(text).filter(|read| read.syntax().text() == text)?;
    let (alias, key) = Key::of(whole)?;
    Some((alias, Key { modifiers, ..key }))
}

/// Splits off the words that end a sort key. Postgres prints them only where they differ from the default.
pub fn direction(key: &str) -> (&str, &'static str) {
    let mut endings = [" DESC NULLS LAST", " NULLS FIRST", " DESC"].into_iter();
    endings.find_map(|ending| Some((key.strip_suffix(ending)?, ending))).unwrap_or((key, ""))
}

/// The alias and key of `min(..)` or `max(..)`, which an index answers from one of its ends.
pub fn extreme_key(output: &str, first_alias: &str) -> Option<(String, Key)> {
    let text = output.trim_start_matches("PARTIAL ");
    if !text.starts_with("min(") && !text.starts_with("max(") {
        return None;
    }
    let Expr::CallExpr(call) = deparsed::expression(text)? else { return None };
    let is_of_all_rows = call.filter_clause().is_none();
    match call.arg_list().filter(|_| is_of_all_rows)?.args().next()?.expr()? {
        // In a query of one table, outputs alone lack the alias.
        Expr::NameRef(column) => {
            let qualified = format!("{}.{}", sql::quote_identifier(first_alias), column.syntax());
            Key::of(deparsed::expression(&qualified)?)
        }
        argument => Key::of(argument),
    }
}

/// A key without the parentheses around its expression, whose number depends on who printed it.
pub fn bare(key: &str) -> String {
    let Some(expression) = key.starts_with('(').then(|| deparsed::expression(key)).flatten() else {
        return key.into();
    };
    let rest = key.get(sql::span(expression.syntax()).len()..).unwrap_or_default();
    format!("{}{rest}", without_parentheses(expression).syntax())
}

/// Whether it depends on a value that is known only when the query runs.
pub fn holds_unknown(expression: &Expr) -> bool {
    tokens(expression.syntax()).any(|token| token.kind() == SyntaxKind::POSITIONAL_PARAM)
}

pub fn tokens(node: &SyntaxNode) -> impl Iterator<Item = SyntaxToken> + use<> {
    node.descendants_with_tokens().filter_map(|part| part.into_token())
}

/// As in `'day'::text`, which converts nothing when the index is kept up.
fn is_text_constant(node: &SyntaxNode) -> bool {
    ast::CastExpr::cast(node.clone()).is_some_and(|cast| {
        matches!(cast.expr(), Some(Expr::Literal(_)))
            && cast.ty().is_some_and(|to| {
                matches!(&*to.syntax().to_string(), "text" | "text[]" | "regconfig" | "\"char\"")
            })
    })
}

/// The column as SQL, and the type.
fn cast_of_column(expression: &Expr) -> Option<(String, String)> {
    let Expr::CastExpr(cast) = expression else { return None };
    let column = Column::of(without_parentheses(cast.expr()?).syntax().clone())?;
    Some((column.node.field()?.syntax().to_string(), cast.ty()?.syntax().to_string()))
}

impl Key {
    pub fn of(expression: Expr) -> Option<(String, Self)> {
        if holds_unknown(&expression) { None } else { Self::read(expression) }
    }

    /// `None` unless it refers to exactly one alias, which comes with it.
    pub fn read(expression: Expr) -> Option<(String, Self)> {
        let expression = without_parentheses(expression);
        let node = expression.syntax();
        if tokens(node).nth(MAX_KEY_TOKENS).is_some() {
            return None;
        }
        let references: Vec<Column> = deparsed::columns(node).collect();
        let first = references.first()?;
        if references.iter().any(|reference| reference.alias != first.alias) {
            return None;
        }
        let (mut sql, mut words) = (String::new(), Vec::new());
        for token in tokens(node) {
            let holds_it = |node: &SyntaxNode| node.text_range().contains_range(token.text_range());
            if let Some(column) = references.iter().find(|column| holds_it(column.node.syntax())) {
                let is_name = column.node.syntax().last_token().as_ref() == Some(&token);
                sql.push_str(if is_name { token.text() } else { "" });
                continue;
            }
            sql.push_str(token.text());
            let is_word =
                token.text().starts_with(|c: char| c.is_alphabetic() || matches!(c, '_' | '"'));
            let is_constant =
                |up: SyntaxNode| up.kind() == SyntaxKind::LITERAL || is_text_constant(&up);
            if is_word && !token.parent_ancestors().any(is_constant) {
                words.push(token.text().to_ascii_lowercase());
            }
        }
        let is_column = first.node.syntax() == node;
        if !is_column && !matches!(expression, Expr::CallExpr(_)) {
            sql = format!("({sql})");
        }
        let mut columns: Vec<String> = references.iter().map(|found| found.name.clone()).collect();
        columns.dedup();
        let cast = cast_of_column(&expression);
        Some((first.alias.clone(), Self { sql, modifiers: "", columns, is_column, cast, words }))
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
                Self { sql: column.clone(), is_column: true, cast: None, words: Vec::new(), ..self }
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
            "split_part", "replace", "regexp_replace", "to_tsvector", "setweight", "jsonb",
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
        let is_all =
            |types: &[&str]| columns.clone().all(|column| types.contains(&&*column.type_name));
        // Without a configuration as its first argument, it depends on a setting.
        if self.sql.matches("to_tsvector(").count() != self.sql.matches("::regconfig, ").count() {
            return false;
        }
        let known: &[&str] = if is_all(PLAIN_TYPES) {
            ON_PLAIN_VALUES
        } else if is_all(&["timestamp without time zone"]) {
            // A timestamp's text depends on a setting.
            &[
                "date",
                "date_trunc",
                "extract",
                "from",
                "year",
                "month",
                "day",
                "coalesce",
                "tsrange",
            ]
        } else if is_all(&["timestamp with time zone"]) && self.sql.contains(" AT TIME ZONE '") {
            &["at", "time", "zone", "date"]
        } else if is_all(&["timestamp with time zone"]) {
            &["coalesce", "tstzrange"]
        } else if is_all(&["date"]) {
            &["coalesce", "daterange"]
        } else if columns.all(|column| column.type_name.ends_with("vector")) {
            let is_known = |word: &String| {
                let is_schema = self.sql.contains(&format!("{word}."));
                is_schema || ["vector", "halfvec", "bit", "binary_quantize"].contains(&&**word)
            };
            return self.words.iter().all(is_known);
        } else {
            return false;
        };
        self.words.iter().all(|word| known.contains(&word.as_str()))
    }

    pub fn is_for_patterns(&self) -> bool {
        self.modifiers.ends_with("_ops")
    }
}
