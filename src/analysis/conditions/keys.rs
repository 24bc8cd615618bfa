//! The columns and expressions that a plan tests or sorts by, as keys for an index.

use squawk_syntax::{
    SyntaxKind, SyntaxNode, SyntaxToken,
    ast::{AstNode, Expr},
};

use crate::sql::{
    self,
    deparsed::{self, Column, without_parentheses},
};

/// A longer expression is no key for an index. The spaces between tokens count too.
const MAX_KEY_TOKENS: usize = 150;

/// The modifier of a key that is searched by its prefix, as in `LIKE 'x%'`.
pub(super) const FOR_PATTERNS: &str = " text_pattern_ops";

/// A column, or an expression over the columns of one table.
#[derive(Clone, PartialEq)]
pub struct Key {
    /// The text has neither the table's alias nor parentheses around it.
    pub expression: String,
    /// The same text, with the parentheses that CREATE INDEX requires.
    pub sql: String,
    /// An operator class or a direction follows the key in CREATE INDEX. It starts with a space.
    pub modifiers: &'static str,
    pub columns: Vec<String>,
    pub is_column: bool,
    /// Whether it depends on a value that is known only when the query runs.
    pub has_placeholder: bool,
    cast: Option<Cast>,
}

/// A key that does nothing but cast one column.
#[derive(Clone, PartialEq)]
struct Cast {
    column_sql: String,
    to: String,
}

/// A table that knows the types of its columns.
pub trait ColumnTypes {
    /// Gives the type as SQL, or for a domain its base type. A system column has none.
    fn type_of(&self, column: &str) -> Option<&str>;
}

impl Key {
    /// Reads a group key of a plan, and gives it with its table's alias.
    pub fn of_group(text: &str) -> Option<(String, Self)> {
        Self::read(deparsed::expression(text)?)
    }

    /// Reads a sort key of a plan, and gives it with its table's alias.
    pub fn of_sort(text: &str) -> Option<(String, Self)> {
        let (text, modifiers) = direction(text);
        // Any text that is left over is a USING, which no plain index serves.
        let whole = deparsed::expression(text).filter(|read| read.syntax().text() == text)?;
        let (alias, key) = Self::without_placeholder(whole)?;
        Some((alias, key.with_modifiers(modifiers)))
    }

    /// Reads the argument of `min(..)` or `max(..)`, which an index answers from one of its ends.
    pub fn of_min_or_max(output: &str, first_alias: &str) -> Option<(String, Self)> {
        let text = output.trim_start_matches("PARTIAL ");
        if !text.starts_with("min(") && !text.starts_with("max(") {
            return None;
        }
        let Expr::CallExpr(call) = deparsed::expression(text)? else { return None };
        let is_of_all_rows = call.filter_clause().is_none();
        match call.arg_list().filter(|_| is_of_all_rows)?.args().next()?.expr()? {
            // In a query of one table, Postgres prints outputs without the alias.
            Expr::NameRef(column) => {
                let qualified =
                    format!("{}.{}", sql::quote_identifier(first_alias), column.syntax());
                Self::without_placeholder(deparsed::expression(&qualified)?)
            }
            argument => Self::without_placeholder(argument),
        }
    }

    /// If the key only casts a column, gives the type that it casts to.
    pub fn cast_to(&self) -> Option<&str> {
        self.cast.as_ref().map(|cast| cast.to.as_str())
    }

    /// Whether it is a column, apart from a cast that changes nothing, such as Postgres puts on
    /// every varchar.
    pub fn is_column_of(&self, table: &impl ColumnTypes) -> bool {
        let stored = self.columns.first().and_then(|name| table.type_of(name));
        stored.is_some_and(|stored| match self.cast_to() {
            Some(to) => to == stored || (to == "text" && stored == "character varying"),
            None => self.is_column,
        })
    }

    /// Drops a cast that changes nothing. Gives `None` if the key names a system column.
    pub fn in_table(self, table: &impl ColumnTypes) -> Option<Self> {
        if self.columns.iter().any(|name| table.type_of(name).is_none()) {
            return None;
        }
        Some(match self.cast.clone().filter(|_| self.is_column_of(table)) {
            Some(Cast { column_sql: sql, .. }) => {
                Self { expression: sql.clone(), sql, is_column: true, cast: None, ..self }
            }
            None => self,
        })
    }

    pub fn with_modifiers(self, modifiers: &'static str) -> Self {
        Self { modifiers, ..self }
    }

    pub fn is_for_patterns(&self) -> bool {
        self.modifiers == FOR_PATTERNS
    }

    pub(super) fn without_placeholder(expression: Expr) -> Option<(String, Self)> {
        Self::read(expression).filter(|(_, key)| !key.has_placeholder)
    }

    /// Gives the key with its table's alias, or `None` unless it refers to exactly one alias.
    pub(super) fn read(expression: Expr) -> Option<(String, Self)> {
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
        let is_kept = |token: &SyntaxToken| {
            let mut columns = references.iter().map(|column| column.node.syntax());
            let around = columns.find(|it| it.text_range().contains_range(token.text_range()));
            around.is_none_or(|column| column.last_token().as_ref() == Some(token))
        };
        let text: String = tokens(node).filter(is_kept).map(|token| token.to_string()).collect();
        let is_column = first.node.syntax() == node;
        let needs_parentheses = !is_column && !matches!(expression, Expr::CallExpr(_));
        let mut columns: Vec<String> = references.iter().map(|found| found.name.clone()).collect();
        columns.dedup();
        let key = Self {
            sql: if needs_parentheses { format!("({text})") } else { text.clone() },
            expression: text,
            modifiers: "",
            columns,
            is_column,
            has_placeholder: has_placeholder(&expression),
            cast: Cast::of(&expression),
        };
        Some((first.alias.clone(), key))
    }
}

impl Cast {
    fn of(expression: &Expr) -> Option<Self> {
        let Expr::CastExpr(cast) = expression else { return None };
        let column = Column::of(without_parentheses(cast.expr()?).syntax().clone())?;
        let column_sql = column.node.field()?.syntax().to_string();
        Some(Self { column_sql, to: cast.ty()?.syntax().to_string() })
    }
}

/// Splits off the words that end a sort key. Postgres prints them only if they are not the default.
pub fn direction(key: &str) -> (&str, &'static str) {
    let mut endings = [" DESC NULLS LAST", " NULLS FIRST", " DESC"].into_iter();
    endings.find_map(|ending| Some((key.strip_suffix(ending)?, ending))).unwrap_or((key, ""))
}

/// Drops the parentheses around a key's expression, whose number depends on who printed it.
pub fn bare(key: &str) -> String {
    let Some(expression) = key.starts_with('(').then(|| deparsed::expression(key)).flatten() else {
        return key.into();
    };
    let rest = key.get(sql::span(expression.syntax()).len()..).unwrap_or_default();
    format!("{}{rest}", without_parentheses(expression).syntax())
}

/// Whether two keys, as CREATE INDEX spells them, hold the same value. Their directions may differ.
pub fn is_same_key(one: &str, other: &str) -> bool {
    bare(direction(one).0) == bare(direction(other).0)
}

/// The value of a subquery counts as a placeholder too, since the planner knows neither.
pub(super) fn has_placeholder(expression: &Expr) -> bool {
    tokens(expression.syntax()).any(|token| token.kind() == SyntaxKind::POSITIONAL_PARAM)
}

pub(super) fn tokens(node: &SyntaxNode) -> impl Iterator<Item = SyntaxToken> + use<> {
    node.descendants_with_tokens().filter_map(|part| part.into_token())
}
