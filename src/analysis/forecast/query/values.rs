//! Works out the type of an expression, and whether it gives the same value in every session.

use squawk_syntax::ast::{self, AstNode, BinOp, LitKind};

use super::{Analyser, sources::Meaning};
use crate::{
    analysis::forecast::world::{DataType, Overload, oid},
    sql::{Kind, Node, Tree},
};

/// These keywords look like columns, but are values of the given type. None of them is immutable.
const KEYWORDS: [(&str, u64); 12] = [
    ("current_date", oid::DATE),
    ("current_time", oid::TIMETZ),
    ("current_timestamp", oid::TIMESTAMPTZ),
    ("localtime", oid::TIME),
    ("localtimestamp", oid::TIMESTAMP),
    ("current_user", oid::NAME),
    ("current_role", oid::NAME),
    ("session_user", oid::NAME),
    ("user", oid::NAME),
    ("current_catalog", oid::NAME),
    ("current_schema", oid::NAME),
    ("system_user", oid::TEXT),
];

/// Whether an expression is immutable. The text names the part of it that is not, or may not be.
pub enum Immutability {
    Immutable,
    Mutable(String),
    Unknown(String),
}

/// A call or an operator, with the types of its arguments and the meanings that fit them.
pub(super) struct Resolution {
    pub given: Vec<DataType>,
    pub chosen: Vec<Overload>,
}

impl Analyser<'_> {
    pub fn type_of(&self, value: &Node) -> DataType {
        self.remembered(&self.types, value, || self.work_out_type(value).unwrap_or_default())
    }

    fn work_out_type(&self, value: &Node) -> Option<DataType> {
        let (types, parts) = (&self.world.types, value.expressions());
        let first = || Some(self.type_of(parts.first()?));
        let only_column =
            |query: Node| Some(self.result_columns(&query)?.first()?.data_type.clone());
        match value.kind() {
            Kind::LITERAL => literal_type(value).map(DataType::of),
            Kind::CAST_EXPR => types.written(&value.type_name()?, &self.world.settings),
            Kind::PAREN_EXPR => value.query().map_or_else(first, only_column),
            Kind::COLLATE | Kind::SLICE_EXPR => first(),
            Kind::NAME_REF | Kind::FIELD_EXPR => self.type_of_name(value),
            Kind::INDEX_EXPR => first()
                .filter(|own| own.is_array || types.built_in(own) == "jsonb")
                .map(|own| DataType { is_array: false, ..own }),
            Kind::BETWEEN_EXPR => Some(DataType::of(oid::BOOL)),
            Kind::POSTFIX_EXPR if !value.has(Kind::AT_LOCAL) => Some(DataType::of(oid::BOOL)),
            Kind::PREFIX_EXPR if value.has(Kind::NOT_KW) => Some(DataType::of(oid::BOOL)),
            Kind::PREFIX_EXPR if value.has(Kind::MINUS) => Some(types.base(&first()?).unmodified()),
            Kind::ARRAY_EXPR => {
                let element =
                    value.query().map_or_else(|| Some(self.common_of(&parts)), only_column)?;
                element.is_known().then_some(DataType { is_array: true, ..element })
            }
            Kind::CASE_EXPR => {
                let otherwise =
                    value.child(Kind::ELSE_CLAUSE).and_then(|clause| clause.expression());
                let mut all = vec![
                    otherwise.map_or_else(|| DataType::of(oid::LITERAL), |own| self.type_of(&own)),
                ];
                for branch in value.child(Kind::WHEN_CLAUSE_LIST)?.children() {
                    all.push(self.type_of(&branch.expressions().pop()?));
                }
                Some(types.common(&all))
            }
            Kind::BIN_EXPR => match ast::BinExpr::cast(value.clone())?.op()? {
                BinOp::AtTimeZone(_) => match types.base(&first()?).id {
                    oid::TIMESTAMP => Some(DataType::of(oid::TIMESTAMPTZ)),
                    oid::TIMESTAMPTZ | oid::DATE => Some(DataType::of(oid::TIMESTAMP)),
                    _ => None,
                },
                BinOp::CustomOp(_) => std::iter::successors(Some(value.clone()), next_link)
                    .map(|link| self.result_up_to(&link))
                    .last(),
                BinOp::Caret(_)
                | BinOp::Minus(_)
                | BinOp::Percent(_)
                | BinOp::Plus(_)
                | BinOp::Slash(_)
                | BinOp::Star(_) => self.result_of(value),
                BinOp::OperatorCall(_)
                | BinOp::Escape(_)
                | BinOp::ColonColon(_)
                | BinOp::ColonEq(_)
                | BinOp::FatArrow(_) => None,
                _ => Some(DataType::of(oid::BOOL)),
            },
            Kind::CALL_EXPR => self.type_of_call(value),
            _ => None,
        }
    }

    fn type_of_name(&self, value: &Node) -> Option<DataType> {
        if let Some(id) = keyword_type(value) {
            return Some(DataType::of(id));
        }
        let name = value.column_reference()?;
        match self.meaning(value, &name) {
            Meaning::Column(data_type) => Some(data_type),
            Meaning::Missing if name.schema.is_none() => Some(self.variable(&name.name)?.clone()),
            _ => None,
        }
    }

    pub(super) fn variable(&self, name: &str) -> Option<&DataType> {
        self.world.meter.charge_work(self.variables.len() / 8);
        self.variables.iter().rfind(|own| own.name == name).map(|own| &own.data_type)
    }

    fn type_of_call(&self, call: &Node) -> Option<DataType> {
        let callee = call.first_child()?;
        let arguments = call.arguments();
        match (callee.kind(), callee.sql().to_ascii_lowercase().as_str()) {
            (Kind::EXISTS_FN, _) => Some(DataType::of(oid::BOOL)),
            (Kind::POSITION_FN, _) => Some(DataType::of(oid::INT4)),
            (Kind::EXTRACT_FN, _) => Some(DataType::of(if self.world.version >= 14 {
                oid::NUMERIC
            } else {
                oid::FLOAT8
            })),
            (Kind::TRIM_FN | Kind::SUBSTRING_FN | Kind::OVERLAY_FN, _) => {
                let source = callee.descendants().find(|part| ast::Expr::can_cast(part.kind()))?;
                matches!(self.world.types.category(&self.type_of(&source))?, 'S' | 'X')
                    .then(|| DataType::of(oid::TEXT))
            }
            (_, "coalesce" | "greatest" | "least") => Some(self.common_of(&arguments)),
            (_, "nullif") => {
                let first = self.type_of(arguments.first()?);
                let is_varchar = self.world.types.built_in(&first) == "varchar";
                Some(if is_varchar { DataType::of(oid::TEXT) } else { first })
                    .filter(|own| own.modifiers.is_empty() && own.id != oid::LITERAL)
            }
            _ => self.result_of(call),
        }
    }

    fn common_of(&self, values: &[Node]) -> DataType {
        self.world.types.common(&values.iter().map(|value| self.type_of(value)).collect::<Vec<_>>())
    }

    /// The parser reads `a -> b ->> c` as `a -> (b ->> c)`, and Postgres from the left. This is the
    /// type of such a chain as far as the operator of `link`, with its operand.
    fn result_up_to(&self, link: &Node) -> DataType {
        let operator = link.child(Kind::CUSTOM_OP);
        operator
            .map(|own| {
                self.remembered(&self.types, &own, || self.result_of(link).unwrap_or_default())
            })
            .unwrap_or_default()
    }

    /// Gives the result's type, if all the overloads that fit agree on it.
    fn result_of(&self, value: &Node) -> Option<DataType> {
        let Resolution { given, chosen } = self.resolve(value)?;
        let mut results = chosen.iter().map(|one| self.world.types.result_of(one, &given));
        results.next().filter(|first| results.all(|other| other == *first))
    }

    /// Finds the overloads that a call or an operator may mean. Any other node gives `None`.
    pub(super) fn resolve(&self, value: &Node) -> Option<Resolution> {
        let (routines, types) = (&self.world.routines, &self.world.types);
        let of_function: Vec<Overload>;
        let (all, given): (&[Overload], Vec<DataType>) = if value.kind() == Kind::CALL_EXPR {
            let name = value.called_function()?;
            let list = value
                .child(Kind::ARG_LIST)
                .filter(|_| !value.has(Kind::WITHIN_CLAUSE))?
                .children_of(Kind::ARG);
            let is_in_order =
                list.iter().all(|one| !one.has(Kind::NAMED_ARG) && !one.has(Kind::VARIADIC_KW));
            let typed = |one: &Node| {
                one.expression()
                    .filter(|_| is_in_order)
                    .map(|own| self.type_of(&own))
                    .unwrap_or_default()
            };
            let called = routines.called(&name, list.len(), &self.world.settings);
            of_function = called.iter().map(|routine| routine.as_overload(list.len())).collect();
            (&of_function, list.iter().map(typed).collect())
        } else {
            let sides = value.expressions();
            let is_plain = |side: &Node| {
                side.kind() != Kind::TUPLE_EXPR
                    && ![Kind::ANY_FN, Kind::ALL_FN, Kind::SOME_FN]
                        .iter()
                        .any(|kind| side.has(*kind))
            };
            let all = routines
                .operators
                .get(&symbol_of(value)?)
                .filter(|_| sides.len() == 2 && sides.iter().all(is_plain))?;
            let before = value.parent().filter(|outer| next_link(outer).as_ref() == Some(value));
            let left = before.map_or_else(
                || Some(self.type_of(sides.first()?)),
                |link| Some(self.result_up_to(&link)),
            )?;
            let right = next_link(value)
                .map_or_else(|| sides.last().cloned(), |link| link.first_child())?;
            (all, vec![left, self.type_of(&right)])
        };
        self.world.meter.charge_work(4 * all.len());
        Some(Resolution { chosen: types.choose(all, &given).into_iter().cloned().collect(), given })
    }

    /// Checks an expression for an index, a generated column or a partition key, which must be
    /// immutable.
    pub fn immutability(&self, expression: &Node) -> Immutability {
        let mut doubt = None;
        for part in expression.descendants().filter(|part| ast::Expr::can_cast(part.kind())) {
            let named = || match part.called_function() {
                Some(function) => format!("this use of {function}()"),
                None => crate::output::shorten(&part.sql(), 80).into_owned(),
            };
            match self.is_immutable(&part) {
                Some(true) => {}
                Some(false) => return Immutability::Mutable(named()),
                None => drop(doubt.get_or_insert_with(named)),
            }
        }
        doubt.map_or(Immutability::Immutable, Immutability::Unknown)
    }

    /// Judges this node alone, and not the expressions within it.
    fn is_immutable(&self, part: &Node) -> Option<bool> {
        let types = &self.world.types;
        if let Some(extract) = part.child(Kind::EXTRACT_FN) {
            let source = self.type_of(&extract.expressions().pop()?);
            return source.is_known().then(|| types.base(&source).id != oid::TIMESTAMPTZ);
        } else if part.kind() == Kind::CAST_EXPR {
            let inner = part.expression()?;
            return if inner.without_parentheses().kind() == Kind::LITERAL {
                Some(true)
            } else {
                types.is_cast_immutable(&self.type_of(&inner), &self.type_of(part))
            };
        } else if keyword_type(part).is_some()
            || part.has(Kind::AT_LOCAL)
            || part.query().is_some()
            || part.has(Kind::EXISTS_FN)
        {
            return Some(false);
        }
        let is_use = matches!(part.kind(), Kind::CALL_EXPR | Kind::BIN_EXPR);
        let Some(Resolution { given, chosen }) = is_use.then(|| self.resolve(part)).flatten()
        else {
            return Some(true);
        };
        let of_one = |one: &Overload| {
            // `text || x` is a cast to text, once the planner has put its body in its place.
            let joins_texts =
                one.result.id == oid::TEXT && symbol_of(part).is_some_and(|symbol| symbol == "||");
            let text = DataType::of(oid::TEXT);
            let mut casts =
                given.iter().zip(&one.arguments).map(|(from, to)| match types.category(to) {
                    Some('P') if joins_texts => types.is_cast_immutable(from, &text),
                    _ if !from.is_known() || types.category(to) == Some('P') => Some(true),
                    _ => types.is_cast_immutable(from, to).or(Some(true)),
                });
            Some(
                (joins_texts || one.is_immutable?)
                    && casts.try_fold(true, |all, own| Some(all && own?))?,
            )
        };
        // A name that leads nowhere is reported where the calls are checked.
        let mut answers = chosen.iter().map(of_one);
        let first = answers.next().unwrap_or(Some(true));
        first.filter(|_| answers.all(|other| other == first))
    }
}

/// Gives the rest of a chain of operators such as `||` and `->`.
fn next_link(link: &Node) -> Option<Node> {
    let is_link = |node: &Node| node.kind() == Kind::BIN_EXPR && node.has(Kind::CUSTOM_OP);
    link.last_child().filter(|rest| is_link(link) && is_link(rest))
}

/// Gives the symbol under which an operator is found in `pg_operator`.
pub(super) fn symbol_of(value: &Node) -> Option<String> {
    Some(match ast::BinExpr::cast(value.clone())?.op()? {
        BinOp::CustomOp(own) => own.syntax().sql(),
        BinOp::Neq(_) | BinOp::Neqb(_) => "<>".into(),
        BinOp::Like(_) => "~~".into(),
        BinOp::Ilike(_) => "~~*".into(),
        BinOp::Caret(own)
        | BinOp::Eq(own)
        | BinOp::Gteq(own)
        | BinOp::LAngle(own)
        | BinOp::Lteq(own)
        | BinOp::Minus(own)
        | BinOp::Percent(own)
        | BinOp::Plus(own)
        | BinOp::RAngle(own)
        | BinOp::Slash(own)
        | BinOp::Star(own) => own.text().into(),
        _ => return None,
    })
}

pub(super) fn keyword_type(value: &Node) -> Option<u64> {
    let word = (value.kind() == Kind::NAME_REF && value.parent()?.kind() != Kind::FIELD_EXPR)
        .then(|| value.sql())?;
    KEYWORDS.iter().find(|(keyword, _)| word.eq_ignore_ascii_case(keyword)).map(|(_, id)| *id)
}

fn literal_type(literal: &Node) -> Option<u64> {
    match ast::Literal::cast(literal.clone())?.kind()? {
        LitKind::True(_) | LitKind::False(_) => Some(oid::BOOL),
        LitKind::NumericNumber(_) => Some(oid::NUMERIC),
        LitKind::IntNumber(digits) => match digits.text().parse::<u128>().ok()? {
            0..=0x7fff_ffff => Some(oid::INT4),
            0x8000_0000..=0x7fff_ffff_ffff_ffff => Some(oid::INT8),
            _ => Some(oid::NUMERIC),
        },
        LitKind::String(_)
        | LitKind::EscString(_)
        | LitKind::DollarQuotedString(_)
        | LitKind::UnicodeEscString(_)
        | LitKind::Null(_) => Some(oid::LITERAL),
        _ => None,
    }
}
