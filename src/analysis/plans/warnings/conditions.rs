//! The tests that a row must all pass, read from a plan's condition.

use squawk_syntax::{
    SyntaxKind, SyntaxNode,
    ast::{self, AstNode, BinOp, Expr, PrefixOp},
};

use crate::{
    db::plan::{ColumnFacts, TableFacts},
    sql::{
        self,
        deparsed::{self, Column, without_parentheses},
    },
};

const MAX_TESTS: usize = 20;
/// A longer expression is no key for an index.
const MAX_SUBJECT_BYTES: usize = 300;

/// A column, or an expression over the columns of one table.
#[derive(Clone)]
pub struct Subject {
    pub alias: String,
    /// Without the alias.
    pub sql: String,
    pub columns: Vec<String>,
    pub functions: Vec<String>,
    /// The type, if it is nothing but the cast of a column.
    pub cast: Option<String>,
    is_bare_column: bool,
    has_parameter: bool,
}

pub struct Test {
    pub subject: Subject,
    /// With the subject on its left. `IN` stands for a list, and `=` also for `IS NULL`.
    pub operator: String,
    pub value: Value,
    /// As Postgres printed the value. Empty where the test has none.
    pub value_sql: String,
}

#[derive(PartialEq)]
pub enum Value {
    /// As its type prints it.
    Constant(String),
    /// From a placeholder, a subquery or another table.
    Unknown,
    Other,
}

/// Leaves out what is no test of a subject, such as an OR.
pub fn tests(condition: &str) -> Vec<Test> {
    let (mut pending, mut found) = (Vec::from_iter(deparsed::expression(condition)), Vec::new());
    while let Some(part) = pending.pop().filter(|_| found.len() < MAX_TESTS) {
        match without_parentheses(part) {
            Expr::BinExpr(both) if matches!(both.op(), Some(BinOp::And(_))) => {
                pending.extend(both.rhs().into_iter().chain(both.lhs()));
            }
            Expr::BinExpr(either) if matches!(either.op(), Some(BinOp::Or(_))) => {}
            Expr::BinExpr(comparison) => found.extend(Test::in_comparison(&comparison)),
            Expr::PrefixExpr(not) if matches!(not.op(), Some(PrefixOp::Not(_))) => {
                found.extend(not.expr().and_then(|flag| Test::of_flag(flag, "f")));
            }
            flag => found.extend(Test::of_flag(flag, "t")),
        }
    }
    found
}

impl Test {
    /// Whether a B-tree on its subject can serve it.
    pub fn is_indexable(&self) -> bool {
        matches!(self.operator.as_str(), "=" | "IN" | "<" | "<=" | ">" | ">=")
    }

    fn of_flag(flag: Expr, value: &str) -> Option<Self> {
        let (subject, value) = (Subject::of(flag)?, Value::Constant(value.into()));
        Some(Self { subject, operator: "=".into(), value, value_sql: String::new() })
    }

    /// In a join, each side is a subject.
    fn in_comparison(comparison: &ast::BinExpr) -> Vec<Self> {
        let Some((left, right)) = comparison.lhs().zip(comparison.rhs()) else { return Vec::new() };
        let signs = comparison.syntax().children_with_tokens();
        let signs = signs.filter(|part| !Expr::can_cast(part.kind()));
        let operator: String = signs.map(|sign| sign.to_string()).collect();
        let is_list = matches!(&right, Expr::CallExpr(call) if call.any_fn().is_some());
        let (operator, mirrored) = match operator.trim() {
            "=" if is_list => ("IN", None),
            "IS" if matches!(right, Expr::Literal(_)) => ("=", None),
            "=" => ("=", Some("=")),
            "<" => ("<", Some(">")),
            "<=" => ("<=", Some(">=")),
            ">" => (">", Some("<")),
            ">=" => (">=", Some("<=")),
            other => (other, None),
        };
        let mirrored = mirrored.map(|operator| (&right, operator, &left));
        let readings = [(&left, operator, &right)].into_iter().chain(mirrored);
        let read = |(subject, operator, value): (&Expr, &str, &Expr)| {
            let subject = Subject::of(subject.clone())?;
            let is_own = |column: Column| column.alias == subject.alias;
            (!deparsed::columns(value.syntax()).any(is_own)).then(|| Self {
                subject,
                operator: operator.into(),
                value: Value::of(value.clone()),
                value_sql: value.syntax().to_string().trim().into(),
            })
        };
        readings.filter_map(read).collect()
    }
}

impl Value {
    fn of(value: Expr) -> Self {
        if has_parameter(value.syntax()) || deparsed::columns(value.syntax()).next().is_some() {
            return Self::Unknown;
        }
        let bare = match without_parentheses(value) {
            Expr::CastExpr(cast) => cast.expr(),
            bare => Some(bare),
        };
        let Some(Expr::Literal(literal)) = bare else { return Self::Other };
        let text = literal.syntax().to_string();
        match sql::tokens(&text).next().and_then(|token| token.string()) {
            Some(string) => Self::Constant(string.into()),
            None if text.starts_with(|c: char| c.is_ascii_digit()) => Self::Constant(text.clone()),
            None => Self::Other,
        }
    }
}

impl Subject {
    pub fn of(expression: Expr) -> Option<Self> {
        let expression = without_parentheses(expression);
        let node = expression.syntax();
        let whole = Some(sql::span(node)).filter(|span| span.len() <= MAX_SUBJECT_BYTES)?;
        let references: Vec<Column> = deparsed::columns(node).collect();
        let first = references.first()?;
        if references.iter().any(|other| other.alias != first.alias) {
            return None;
        }
        let mut sql = node.to_string();
        for reference in references.iter().rev() {
            let name = reference.node.syntax().last_token()?;
            let (from, to) = (sql::span(reference.node.syntax()).start, name.text_range().start());
            sql.replace_range(from - whole.start..usize::from(to) - whole.start, "");
        }
        let cast = ast::CastExpr::cast(node.clone()).filter(|cast| {
            cast.expr()
                .is_some_and(|inner| without_parentheses(inner).syntax() == first.node.syntax())
        });
        let calls = node.descendants().filter_map(ast::CallExpr::cast);
        let names = calls.filter_map(|call| {
            let name = call.expr()?.syntax().last_token()?;
            sql::plain_name(name.text())
        });
        let mut columns: Vec<String> = references.iter().map(|found| found.name.clone()).collect();
        columns.dedup();
        Some(Self {
            alias: first.alias.clone(),
            sql,
            columns,
            functions: names.collect(),
            cast: cast.and_then(|cast| cast.ty()).map(|to| to.syntax().to_string()),
            is_bare_column: first.node.syntax() == node,
            has_parameter: has_parameter(node),
        })
    }

    /// The one column that it is made from.
    pub fn source<'f>(&self, table: &'f TableFacts) -> Option<&'f ColumnFacts> {
        let [name] = self.columns.as_slice() else { return None };
        table.column(name)
    }

    /// The column that it is, apart from a cast that changes nothing, as on every varchar.
    pub fn column<'f>(&self, table: &'f TableFacts) -> Option<&'f ColumnFacts> {
        self.source(table).filter(|column| match self.cast.as_deref() {
            Some("text") if column.type_name == "character varying" => true,
            Some(to) => to == column.type_name,
            None => self.is_bare_column,
        })
    }

    /// As a key for CREATE INDEX, unless its value may depend on more than the row.
    pub fn key(&self, table: &TableFacts) -> Option<String> {
        if let Some(column) = self.column(table) {
            return Some(column.sql.clone());
        }
        let names_zone = self.sql.contains(" AT TIME ZONE ") || self.sql.contains("timezone(");
        let depends_on_settings = |column: &ColumnFacts| match column.type_name.as_str() {
            "timestamp with time zone" => !names_zone,
            "timestamp without time zone" | "date" => {
                self.sql.contains(")::text") || self.sql.contains("with time zone")
            }
            _ => self.sql.contains(")::date") || self.sql.contains(")::timestamp"),
        };
        let is_unfit = self.has_parameter
            || self.columns.iter().any(|name| table.column(name).is_none_or(depends_on_settings))
            || self.functions.iter().any(|name| table.mutable_functions.contains(name));
        (!is_unfit).then(|| format!("({})", self.sql))
    }
}

fn has_parameter(node: &SyntaxNode) -> bool {
    node.descendants_with_tokens().any(|part| part.kind() == SyntaxKind::POSITIONAL_PARAM)
}
