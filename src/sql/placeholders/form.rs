//! What a placeholder must become, where a bare `$1` is not SQL or would mislead the planner.

use std::ops::Range;

use squawk_syntax::{
    SyntaxKind, SyntaxNode,
    ast::{self, AstNode, BinOp},
};

use crate::sql::{self, span};

/// For an unknown LIMIT, the planner would assume a tenth of all rows.
const TYPICAL_LIMIT: &str = "50";

/// What takes the place of a placeholder and of some text around it.
#[derive(Default)]
pub struct Form {
    /// In bytes, where that is more than the placeholder.
    pub replaced: Option<Range<usize>>,
    pub opening: &'static str,
    /// `None` leaves the placeholder itself out.
    pub closing: Option<String>,
    /// Placeholders with the same name here become one. An expression in GROUP BY must match its
    /// twin in the select list, to which pg_stat_statements gives other numbers.
    pub shared_as: Option<&'static str>,
}

impl Form {
    pub fn kept() -> Self {
        Self { closing: Some(String::new()), ..Self::default() }
    }

    /// `None` for a placeholder that can stay as it is.
    pub fn of(placeholder: &SyntaxNode) -> Option<Self> {
        if let Some(typed) = Self::of_typed_literal(placeholder) {
            return Some(typed);
        }
        let constant = |opening| Self { opening, ..Self::default() };
        let unit = Self { shared_as: Some("unit"), ..Self::kept() };
        let value = sql::wrappings(placeholder).last()?;
        let user = value.parent()?;
        match user.kind() {
            SyntaxKind::EXTRACT_FIELD_LITERAL => {
                let extract = ast::ExtractFn::cast(user.parent()?)?;
                let replaced = Some(
                    span(extract.syntax()).start..extract.from_token()?.text_range().end().into(),
                );
                Some(Self { replaced, opening: "date_part(", closing: Some(",".into()), ..unit })
            }
            SyntaxKind::LIMIT_CLAUSE | SyntaxKind::FETCH_CLAUSE => Some(constant(TYPICAL_LIMIT)),
            SyntaxKind::OFFSET_CLAUSE => Some(constant("0")),
            SyntaxKind::ARG if user.prev_sibling().is_none() => {
                let function = ast::CallExpr::cast(user.parent()?.parent()?)?.expr()?;
                let name = function.syntax().descendants().filter_map(ast::NameRef::cast).last()?;
                matches!(name.text().as_str(), "date_trunc" | "date_part").then_some(unit)
            }
            _ => {
                let operation = ast::BinExpr::cast(user)?;
                let right = operation.rhs()?;
                let is_cast =
                    sql::wrappings(placeholder).any(|up| up.kind() == SyntaxKind::CAST_EXPR);
                match operation.op()? {
                    BinOp::AtTimeZone(_) => (*right.syntax() == value).then_some(unit),
                    // In `$1 IS NULL OR a = $1`, the case that an index can help is the one with a value.
                    BinOp::Is(_) | BinOp::IsNot(_) if !is_cast => {
                        (right.syntax().first_token()?.kind() == SyntaxKind::NULL_KW)
                            .then(|| constant("0"))
                    }
                    _ => None,
                }
            }
        }
    }

    /// `interval $1 day` becomes `($1::interval day)`.
    fn of_typed_literal(placeholder: &SyntaxNode) -> Option<Self> {
        let cast = ast::CastExpr::cast(placeholder.parent()?)?;
        let name = placeholder.prev_sibling().and_then(ast::Type::cast)?;
        let fields = cast.interval_qualifier().map(|fields| format!(" {}", fields.syntax()));
        Some(Self {
            replaced: Some(span(cast.syntax())),
            opening: "(",
            closing: Some(format!("::{}{})", name.syntax(), fields.unwrap_or_default())),
            shared_as: None,
        })
    }
}
