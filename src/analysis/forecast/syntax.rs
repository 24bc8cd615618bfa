//! Reads the parts that a statement must have, and says why a statement is followed no further.

use crate::sql::{Kind, MOST_NAME_BYTES, Name, Node, Tree, span};

/// The reason why the forecast cannot follow a statement to its end.
pub enum Stop {
    /// The statement names something that does not exist, such as `relation orders`.
    Missing(String),
    /// Postgres would refuse the statement, for this reason.
    Fails(String),
    /// The statement's effect cannot be predicted, for this reason.
    Unknown(String),
}

impl Stop {
    pub fn unmodelled() -> Self {
        Self::Unknown("The review has no model of this form of statement.".into())
    }
}

/// A part that is not where we expect it means a form of statement that we do not know.
pub trait Required: Tree {
    fn required(&self, kind: Kind) -> Result<Node, Stop> {
        self.child(kind).ok_or_else(Stop::unmodelled)
    }

    fn required_expression(&self) -> Result<Node, Stop> {
        self.expression().ok_or_else(Stop::unmodelled)
    }

    fn required_path(&self) -> Result<Name, Stop> {
        self.path().ok_or_else(Stop::unmodelled)
    }
}

impl Required for Node {}

/// The statement's text, with `CONCURRENTLY` after the first of `keywords` that it has.
pub fn with_concurrently(statement: &Node, keywords: &[Kind]) -> Option<String> {
    let mut tokens = statement.descendants_with_tokens();
    let keyword = tokens.find(|token| keywords.contains(&token.kind()))?;
    let at = usize::from(keyword.text_range().end()) - span(statement).start;
    let text = statement.sql();
    let (before, after) = text.split_at_checked(at)?;
    Some(format!("{before} CONCURRENTLY{after}"))
}

/// The name that Postgres gives to what a statement leaves unnamed, such as `orders_total_check1`.
pub fn default_name(
    table: &str,
    columns: &[String],
    label: &str,
    is_taken: impl Fn(&str) -> bool,
) -> String {
    let columns = columns.join("_");
    let numbered = |number: usize| {
        let label = if number == 0 { label.to_owned() } else { format!("{label}{number}") };
        let room = MOST_NAME_BYTES - label.len() - 1 - usize::from(!columns.is_empty());
        let (mut first, mut second) = (table.len(), columns.len().min(MOST_NAME_BYTES));
        while first + second > room {
            *(if first > second { &mut first } else { &mut second }) -= 1;
        }
        let parts = [(table, first), (&columns, second), (&label, label.len())];
        let parts = parts.map(|(part, most)| part.get(..part.floor_char_boundary(most)));
        parts.into_iter().flatten().filter(|part| !part.is_empty()).collect::<Vec<_>>().join("_")
    };
    // Doubling first, so that a thousand namesakes do not cost a million tries.
    let (mut taken, mut free) = (0, 0);
    while is_taken(&numbered(free)) {
        (taken, free) = (free, if free < 16 { free + 1 } else { free * 2 });
    }
    while free - taken > 1 {
        let middle = usize::midpoint(taken, free);
        *(if is_taken(&numbered(middle)) { &mut taken } else { &mut free }) = middle;
    }
    numbered(free)
}
