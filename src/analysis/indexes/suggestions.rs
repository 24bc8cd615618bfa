//! Runs the search over all statements, and ranks the indexes that it finds.

use super::{
    advice::Verdict,
    advisor::Advisor,
    index::Index,
    reasons::Reason,
    size,
    tables::{Table, Tables},
};
use crate::db::{Error, Reader, plan::Extension};

pub struct Statement<'a> {
    pub text: &'a str,
    /// How often it runs, which weighs what an index saves. If that is unknown, it counts once.
    pub calls: Option<f64>,
}

pub struct Limits {
    /// No new plan is begun after this time on the reader's clock.
    pub deadline_ms: u64,
    pub most_suggestions: usize,
    /// If this is false, no value of a row gets into a plan, whose costs and conditions could show it.
    pub shows_rows: bool,
}

pub struct Findings {
    /// The index that saves the most over all calls comes first.
    pub suggestions: Vec<Suggestion>,
    /// How many indexes were found, those beyond `most_suggestions` too.
    pub index_count: usize,
    /// There is one for each statement, in order.
    pub verdicts: Vec<Verdict>,
    /// The planner has checked the suggestions only if this is installed and usable.
    pub hypopg: Option<Extension>,
}

pub struct Suggestion {
    pub sql: String,
    /// It serves the statements at these places, counted from 0.
    pub statements: Vec<usize>,
    /// Both costs are summed over those statements.
    pub cost_before: f64,
    /// This is known only if the planner has tried the index.
    pub cost_after: Option<f64>,
    pub estimated_size_bytes: u64,
    pub reasons: Vec<Reason>,
    pub has_expression: bool,
    pub is_partial: bool,
    pub is_table_partitioned: bool,
    pub is_table_analysed: bool,
    /// If so, the table's size may be out of date, and its indexes on expressions unknown.
    pub may_table_be_locked: bool,
}

/// A statement that cannot be planned is skipped. This fails only for what would fail them all.
pub async fn suggest(
    reader: &mut Reader<'_>,
    statements: &[Statement<'_>],
    Limits { deadline_ms, most_suggestions, shows_rows }: Limits,
) -> Result<Findings, Error> {
    let (hypopg, has_locks) = reader.planning_conditions().await?;
    let usable = hypopg.as_ref().filter(|found| found.is_usable);
    let tables = Tables::default();
    let mut advisor =
        Advisor { reader, hypopg: usable, has_locks, deadline_ms, shows_rows, tables };
    let mut verdicts = Vec::new();
    for statement in statements {
        verdicts.push(advisor.consider(statement.text).await?);
    }
    advisor.share_indexes(&mut verdicts).await?;

    let indexes = by_saving(statements, &verdicts);
    let mut suggestions = Vec::new();
    for index in indexes.iter().take(most_suggestions) {
        let Some(table) = advisor.tables.get(index.table_oid) else { continue };
        let size = size::estimate(advisor.reader, table, index, shows_rows).await;
        suggestions.push(Suggestion::new(index, table, size, &verdicts));
    }
    Ok(Findings { suggestions, index_count: indexes.len(), verdicts, hypopg })
}

fn by_saving<'v>(statements: &[Statement], verdicts: &'v [Verdict]) -> Vec<&'v Index> {
    let mut savings: Vec<(&Index, f64)> = Vec::new();
    for (statement, verdict) in statements.iter().zip(verdicts) {
        let Some(advice) = verdict.advice() else { continue };
        let saving = (advice.cost_before + advice.hidden_cost - advice.cost_after.unwrap_or(0.0))
            * statement.calls.unwrap_or(1.0);
        for index in &advice.indexes {
            match savings.iter_mut().find(|(known, _)| *known == index) {
                Some((_, total)) => *total += saving,
                None => savings.push((index, saving)),
            }
        }
    }
    savings.sort_by(|(_, one), (_, other)| other.total_cmp(one));
    savings.into_iter().map(|(index, _)| index).collect()
}

impl Suggestion {
    fn new(index: &Index, table: &Table, estimated_size_bytes: u64, verdicts: &[Verdict]) -> Self {
        let advised =
            verdicts.iter().enumerate().filter_map(|(at, verdict)| Some((at, verdict.advice()?)));
        let (statements, served): (Vec<usize>, Vec<_>) =
            advised.filter(|(_, advice)| advice.indexes.contains(index)).unzip();
        let cost_after = served.iter().map(|advice| advice.cost_after).sum::<Option<f64>>();
        // Each statement has its own copy of the index, with the reasons that hold for it.
        let mut copies = served.iter().flat_map(|advice| &advice.indexes);
        let explained = copies.find(|copy| *copy == index && !copy.reasons.is_empty());
        Self {
            sql: table.creation(&index.target),
            statements,
            cost_before: served.iter().map(|advice| advice.cost_before).sum(),
            cost_after: cost_after.filter(|_| index.method.is_none()),
            estimated_size_bytes,
            reasons: explained.map(|copy| copy.reasons.clone()).unwrap_or_default(),
            has_expression: index.keys.iter().any(|key| !key.is_column),
            is_partial: index.predicate.is_some(),
            is_table_partitioned: table.is_partitioned,
            is_table_analysed: table.is_analysed(),
            may_table_be_locked: table.has_locked_part,
        }
    }
}
