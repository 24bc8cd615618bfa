//! Notes on parameters and literals that Postgres reads otherwise than a caller may think.
//!
//! A value's form raises the doubt, and its type settles it. Where no cast shows the type, Postgres
//! is asked, so only a call with such a value pays for that.

use postgres_types::{Kind, Type};
use squawk_syntax::{
    SyntaxNode,
    ast::{self, AstNode},
};

use super::dates;
use crate::{
    db::{Circumstances, InputTypes, Query},
    output::shorten,
    sql::{self, Input, Place},
    toolbox::call::Call,
};

const MOST_DOUBTS: usize = 1_000;
/// Postgres is asked about this many of a script's statements, since each costs a transaction.
const MOST_STATEMENTS_ASKED: usize = 3;
const MOST_NOTES_OF_A_KIND: usize = 2;

#[derive(Clone, Copy, PartialEq)]
enum Reading {
    Date,
    Bytes,
    Other,
}

struct Doubt<'a> {
    input: Input<'a>,
    /// A note is due if Postgres reads the value in this way.
    feared: Reading,
    /// This is how Postgres reads the value, once that is known.
    actual: Option<Reading>,
}

/// Adds the notes on the values in SQL that has run.
pub async fn on_inputs(call: &Call<'_>, database: &mut impl InputTypes, query: Query<'_>) {
    let circumstances = call.circumstances();
    let doubts = sql::inputs(query.text, query.params)
        .filter_map(|input| Doubt::about(input, &circumstances));
    let mut doubts: Vec<Doubt> = doubts.take(MOST_DOUBTS).collect();
    // SQL that sets its own date order is not read in the order that we know.
    if !doubts.is_empty() && query.text.to_ascii_lowercase().contains("datestyle") {
        doubts.retain(|doubt| doubt.feared != Reading::Date);
    }

    let is_together = |a: &Doubt, b: &Doubt| a.input.statement.start == b.input.statement.start;
    doubts.chunk_by_mut(is_together).for_each(settle_by_casts);
    let by_statement = doubts.chunk_by_mut(is_together);
    let open = by_statement.filter(|doubts| doubts.iter().any(|doubt| doubt.actual.is_none()));
    for doubts in open.take(MOST_STATEMENTS_ASKED) {
        settle(doubts, query.params.len(), database).await;
    }

    for kind in [Reading::Date, Reading::Bytes] {
        let mut notes: Vec<String> = Vec::new();
        let of_kind = doubts.iter().filter(|doubt| doubt.feared == kind);
        for note in of_kind.filter_map(|doubt| doubt.note(&circumstances)) {
            if notes.contains(&note) {
                continue;
            } else if notes.len() == MOST_NOTES_OF_A_KIND {
                notes.push("More values of that form were read in the same way.".into());
                break;
            }
            notes.push(note);
        }
        notes.into_iter().for_each(|note| call.note(note));
    }
}

/// Settles the doubts of one statement by its casts, as in `$1::text::date` or `DATE '...'`.
fn settle_by_casts(doubts: &mut [Doubt]) {
    let tree = doubts.first().and_then(|doubt| sql::parse(doubt.input.statement.text).ok());
    let literals = tree.map(|tree| sql::literals(&tree.syntax_node())).unwrap_or_default();
    for doubt in doubts {
        let around = literals.get(&doubt.input.span.0).into_iter().flat_map(sql::wrappings);
        doubt.actual = around.filter_map(Reading::of_cast).find(|cast| *cast == doubt.feared);
    }
}

/// Postgres gives an untyped literal and a parameter the same type, so it is asked about the
/// statement with parameters in place of the doubtful literals.
async fn settle(doubts: &mut [Doubt<'_>], params: usize, database: &mut impl InputTypes) {
    let mut open: Vec<&mut Doubt> =
        doubts.iter_mut().filter(|doubt| doubt.actual.is_none()).collect();
    let text = open.first().map_or("", |doubt| doubt.input.statement.text);
    let (mut asked, mut copied, mut last_number) = (String::new(), 0, params);
    let mut numbers = Vec::new();
    for Doubt { input, .. } in open.iter().map(|doubt| &**doubt) {
        numbers.push(match input.place {
            Place::Parameter(number) => number,
            Place::Literal => {
                last_number += 1;
                asked +=
                    &format!("{} ${last_number} ", text.get(copied..input.span.0).unwrap_or(""));
                copied = input.span.1;
                last_number
            }
        });
    }
    asked.extend(text.get(copied..));
    let types = database.input_types(&asked).await.unwrap_or_default();
    for (doubt, number) in open.iter_mut().zip(numbers) {
        doubt.actual = types.get(number - 1).and_then(|&oid| Type::from_oid(oid)).map(Reading::of);
    }
}

impl<'a> Doubt<'a> {
    fn about(input: Input<'a>, circumstances: &Circumstances) -> Option<Self> {
        let feared = if circumstances.involves_bytes && input.hex().is_some() {
            Reading::Bytes
        } else {
            dates::ambiguous(&input.value, &circumstances.date_style).map(|_| Reading::Date)?
        };
        Some(Self { actual: None, input, feared })
    }

    fn note(&self, circumstances: &Circumstances) -> Option<String> {
        let is_sure = self.actual.map(|actual| actual == self.feared);
        let place = match self.input.place {
            Place::Parameter(number) => format!(" in ${number}"),
            Place::Literal => String::new(),
        };
        let lead = |text: &str, kind: &str| match is_sure {
            Some(true) => Some(format!("Postgres read \"{text}\"{place}")),
            None => Some(format!("If \"{text}\"{place} is a {kind}, Postgres read it")),
            Some(false) => None,
        };
        if self.feared == Reading::Date {
            let date = dates::ambiguous(&self.input.value, &circumstances.date_style)?;
            return Some(format!(
                "{} as {}, since the date order here is {}. It could also mean {}; write dates as YYYY-MM-DD.",
                lead(date.text, "date")?,
                date.read_as,
                date.order,
                date.or_else
            ));
        }
        // Without a known type, digits alone are far more likely a number.
        let hex = self
            .input
            .hex()
            .filter(|hex| is_sure.is_some() || hex.contains(char::is_alphabetic))?;
        let (size, hex) = (hex.len(), shorten(hex, 64));
        let in_array = if self.input.value.starts_with('{') {
            ", with the backslash doubled in an array"
        } else {
            ""
        };
        Some(format!(
            "{} as the {size} bytes of that text, not as hex. For a bytea as results show it, write `\\x{hex}`{in_array}.",
            lead(&hex, "bytea")?
        ))
    }
}

impl Reading {
    fn of(of: Type) -> Self {
        match (of.kind(), &of) {
            (Kind::Array(inner) | Kind::Range(inner) | Kind::Multirange(inner), _) => {
                Self::of(inner.clone())
            }
            _ => Self::named(of.name()),
        }
    }

    fn of_cast(node: SyntaxNode) -> Option<Self> {
        let to = match ast::CastExpr::cast(node)?.ty()? {
            ast::Type::ArrayType(array) => array.ty()?,
            single => single,
        };
        match to {
            ast::Type::TimestampType(_) => Some(Self::Date),
            ast::Type::PathType(named) => Some(Self::named(&named.path_ref()?.segment()?.text())),
            _ => None,
        }
    }

    fn named(name: &str) -> Self {
        match name {
            "date" | "timestamp" | "timestamptz" | "daterange" | "tsrange" | "tstzrange" => {
                Self::Date
            }
            "bytea" => Self::Bytes,
            _ => Self::Other,
        }
    }
}
