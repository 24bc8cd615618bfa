//! Decides what a placeholder must become, where a bare `$1` is not SQL or would mislead the
//! planner.

use std::ops::Range;

use squawk_syntax::{
    SyntaxKind, SyntaxNode,
    ast::{self, AstNode, BinOp},
};

use crate::sql::{self, Tree, span};

/// This stands in for an unknown `LIMIT`, for which the planner would assume a tenth of all rows.
const TYPICAL_LIMIT: &str = "50";

/// These functions take any type, and so give none to a placeholder.
#[rustfmt::skip]
const TAKE_ANYTHING: &[&str] = &[
    "array_agg", "concat", "concat_ws", "count", "format", "json_agg", "json_build_array", "json_build_object",
    "json_object_agg", "jsonb_agg", "jsonb_build_array", "jsonb_build_object", "jsonb_object_agg", "to_json", "to_jsonb",
];

/// What takes the place of a placeholder and of some text around it.
#[derive(Default)]
pub struct Replacement {
    /// These bytes are replaced, if that is more than the placeholder itself.
    pub replaced: Option<Range<usize>>,
    pub opening: &'static str,
    /// This text follows the placeholder. `None` leaves the placeholder itself out.
    pub closing: Option<String>,
    /// This text is added at a later byte.
    pub later: Option<(usize, &'static str)>,
}

/// What a placeholder's place says of its type, where Postgres cannot tell.
#[derive(Clone, Copy, Default, PartialEq)]
pub enum Hint {
    #[default]
    None,
    /// This type will do.
    Type(&'static str),
    Array,
    /// Postgres takes the placeholder for text, and may then find fault with a use of it far away.
    Loose,
}

impl Replacement {
    pub fn kept() -> Self {
        Self { closing: Some(String::new()), ..Self::default() }
    }

    /// Gives `None` for a placeholder that can stay as it is.
    pub fn of(placeholder: &SyntaxNode) -> Option<Self> {
        if let Some(typed) = Self::of_typed_literal(placeholder) {
            return Some(typed);
        }
        let constant = |opening| Self { opening, ..Self::default() };
        let value = sql::wrappings(placeholder).last()?;
        let user = value.parent()?;
        match user.kind() {
            SyntaxKind::EXTRACT_FIELD_LITERAL => {
                let extract = ast::ExtractFn::cast(user.parent()?)?;
                let Range { start, end } = span(extract.syntax());
                Some(Self {
                    replaced: Some(start..extract.from_token()?.text_range().end().into()),
                    opening: "date_part(",
                    closing: Some(",".into()),
                    later: Some((end, "::numeric ")),
                })
            }
            SyntaxKind::LIMIT_CLAUSE | SyntaxKind::FETCH_CLAUSE => Some(constant(TYPICAL_LIMIT)),
            SyntaxKind::OFFSET_CLAUSE => Some(constant("0")),
            // The grammar wants constants in these places.
            SyntaxKind::JSON_PATH_CLAUSE => Some(constant("'$'")),
            SyntaxKind::JSON_TABLE => value.prev_sibling().map(|_| constant("'$'")),
            SyntaxKind::JSON_BEHAVIOR_DEFAULT => Some(constant("NULL")),
            SyntaxKind::ARG => (user.prev_sibling().is_some()
                && function_of(&value)? == "normalize")
                .then(|| constant("NFC")),
            _ => {
                let operation = ast::BinExpr::cast(user)?;
                let is_cast =
                    sql::wrappings(placeholder).any(|up| up.kind() == SyntaxKind::CAST_EXPR);
                // In `$1 IS NULL OR a = $1`, the case that an index can help is the one with a value.
                let is_null_test = matches!(operation.op()?, BinOp::Is(_) | BinOp::IsNot(_))
                    && operation.rhs()?.syntax().first_token()?.kind() == SyntaxKind::NULL_KW;
                (is_null_test && !is_cast).then(|| constant("0"))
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
            later: None,
        })
    }
}

impl Hint {
    pub fn of(placeholder: &SyntaxNode) -> Option<Self> {
        let user = placeholder.parent()?;
        let is_first = |node: &SyntaxNode| node.prev_sibling().is_none();
        let is_summed = |value: &SyntaxNode| {
            function_of(value).is_some_and(|name| matches!(&*name, "sum" | "avg"))
        };
        let is_loose = match user.kind() {
            SyntaxKind::ARG => match &*function_of(placeholder)? {
                name if TAKE_ANYTHING.contains(&name) => return Some(Self::Type("text")),
                "sum" | "avg" => return Some(Self::Type("int")),
                "unnest" | "cardinality" | "array_length" | "array_position"
                | "array_to_string"
                    if is_first(&user) =>
                {
                    return Some(Self::Array);
                }
                name => matches!(name, "coalesce" | "nullif" | "greatest" | "least"),
            },
            // Here the placeholder is the result of a WHEN.
            SyntaxKind::WHEN_CLAUSE if placeholder.next_sibling().is_none() => {
                let case = ast::CaseExpr::cast(user.parent()?.parent()?)?;
                let otherwise = case.else_clause().and_then(|clause| clause.expr());
                if is_summed(case.syntax())
                    && otherwise.is_none_or(|last| matches!(last, ast::Expr::Literal(_)))
                {
                    return Some(Self::Type("int"));
                }
                is_first(&user)
            }
            // Nothing uses the results of the statement itself.
            SyntaxKind::TARGET => user.ancestors().nth(5).is_some(),
            // The first row of VALUES, or the first item of an array, settles the others.
            SyntaxKind::ROW => is_first(&user),
            SyntaxKind::ARRAY_EXPR => is_first(placeholder),
            _ => false,
        };
        is_loose.then_some(Self::Loose)
    }
}

/// Names the function that has `value` as an argument.
fn function_of(value: &SyntaxNode) -> Option<String> {
    let argument = value.parent().filter(|up| up.kind() == SyntaxKind::ARG)?;
    Some(argument.parent()?.parent()?.called_function()?.name)
}
