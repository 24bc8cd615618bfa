//! Asks Postgres whether an index may hold an expression.
//!
//! CREATE INDEX takes only an immutable expression, and a name does not tell whether it is one:
//! `date_trunc` is immutable on a timestamp and not on a timestamptz, and casts and operators have no
//! name at all. A reader cannot try CREATE INDEX. But the planner makes the same test before it drops
//! a scan whose conditions contradict each other. So we plan a scan that requires the expression to be
//! both NULL and not NULL, and see whether it is dropped. The scan is of made-up rows that have the
//! table's types, so it needs no privilege on the table and takes no lock on it.

use std::collections::{BTreeSet, HashSet};

use super::keys::{ColumnTypes, Key};
use crate::{
    db::{
        Error, Query, Reader,
        plan::{ExplainMode, Node},
    },
    sql::{OWN_MARK, quote_identifier},
};

/// This many questions are put in one plan. Any others get a no.
const MAX_QUESTIONS: usize = 100;
/// If Postgres refuses that plan, this many are asked again, each in a plan of its own.
const MAX_ASKED_ALONE: usize = 12;

/// What the expression would be in an index.
#[derive(Clone, Copy, PartialEq, Eq, Hash)]
pub enum Purpose {
    /// The key of a B-tree must also be of a type that has an order.
    BTreeKey,
    /// The key of another kind of index, or a predicate, need only be immutable.
    Other,
}

/// Asks whether an index may hold one expression.
#[derive(Clone, PartialEq, Eq, Hash)]
pub struct Question {
    expression: String,
    /// These are the columns that it uses, each as a name and a type in SQL.
    columns: BTreeSet<String>,
    purpose: Purpose,
    is_for_patterns: bool,
}

impl Question {
    /// Gives `None` where the answer is no without asking: for a placeholder or a system column.
    pub fn about(key: &Key, table: &impl ColumnTypes, purpose: Purpose) -> Option<Self> {
        let define =
            |name: &String| Some(format!("{} {}", quote_identifier(name), table.type_of(name)?));
        let columns = key.columns.iter().map(define).collect::<Option<_>>()?;
        let (expression, is_for_patterns) = (key.expression.clone(), key.is_for_patterns());
        (!key.has_placeholder).then_some(Self { expression, columns, purpose, is_for_patterns })
    }

    /// The planner turns the subquery's output into a NULL of the expression's type, which it prints.
    fn subquery(&self) -> String {
        let expression = &self.expression;
        let columns = self.columns.iter().map(String::as_str).collect::<Vec<_>>().join(", ");
        // `IS NULL` on the expression itself would mean something else if its value is a row.
        let scalar = format!("pg_catalog.num_nulls({expression})");
        // Postgres refuses to sort a type that has no default operator class for a B-tree.
        let order = if self.purpose == Purpose::BTreeKey { " ORDER BY 1" } else { "" };
        format!(
            "(SELECT CASE WHEN false THEN {expression} END \
              FROM pg_catalog.json_to_recordset(NULL) AS made_up ({columns}) \
              WHERE {scalar} IS NULL AND {scalar} IS NOT NULL{order})"
        )
    }

    fn is_granted_by(&self, subquery: &[Node]) -> bool {
        let output = subquery.first().and_then(|top| top.outputs.first());
        let typed =
            output.and_then(|output| output.strip_prefix("NULL::")?.split(" COLLATE").next());
        let suits_type = match typed.unwrap_or_default().trim_matches('"') {
            // An anonymous row can be sorted, but not stored.
            "" | "record" => false,
            "text" | "character varying" => true,
            _ => !self.is_for_patterns,
        };
        suits_type && subquery.iter().all(|node| node.kind != "Function Scan")
    }
}

/// Gives those of the questions to which Postgres says yes. It usually takes one plan.
pub async fn ask_postgres(
    reader: &mut Reader<'_>,
    questions: impl IntoIterator<Item = Question>,
) -> Result<HashSet<Question>, Error> {
    let mut seen = HashSet::new();
    let distinct = questions.into_iter().filter(|question| seen.insert(question.clone()));
    let questions: Vec<Question> = distinct.take(MAX_QUESTIONS).collect();
    if questions.is_empty() {
        return Ok(HashSet::new());
    }
    if let Some(granted) = ask_together(reader, &questions).await? {
        return Ok(granted);
    }
    let mut granted = HashSet::new();
    if questions.len() > 1 {
        for alone in questions.chunks(1).take(MAX_ASKED_ALONE) {
            granted.extend(ask_together(reader, alone).await?.unwrap_or_default());
        }
    }
    Ok(granted)
}

/// Gives `None` if any expression is refused outright, as when this login may not name its function.
async fn ask_together(
    reader: &mut Reader<'_>,
    questions: &[Question],
) -> Result<Option<HashSet<Question>>, Error> {
    let subqueries: Vec<String> = questions.iter().map(Question::subquery).collect();
    let text = format!("SELECT {OWN_MARK} {}", subqueries.join(", "));
    let query = Query { text: &text, params: &[] };
    let plan = match reader.explain(query, None, ExplainMode::WithoutContradictions).await {
        Ok(explanation) => explanation.plan,
        // Asking one by one would only meet the same timeout again.
        Err(error) if error.sqlstate() == Some("57014") => return Ok(Some(HashSet::new())),
        Err(Error::Rejected(_) | Error::NotAQuery | Error::NoRead(_)) => return Ok(None),
        Err(error) => return Err(error),
    };
    let answers: Vec<&Node> = plan.nodes.iter().filter(|node| node.is_init_plan()).collect();
    let answered = questions.iter().zip(&answers);
    let granted = answered
        .filter(|(question, answer)| question.is_granted_by(plan.subtree(answer)))
        .map(|(question, _)| question.clone());
    Ok((answers.len() == questions.len()).then(|| granted.collect()))
}
