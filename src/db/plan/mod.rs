//! Plans of a caller's statement, which is run only if it is a query and that is asked for.
//!
//! A query must first parse as a subquery, as in any read. It is then explained bare, since the
//! subquery would add a node and its cost to the plan. Our option list comes first, and after an
//! option list Postgres accepts no ANALYZE.

mod actual;
mod catalog;
mod generic;
mod init_plans;
mod label;
mod node;
mod tree;
mod type_guesses;
mod write_types;

pub use actual::{Actual, Buffers};
pub use catalog::{Extension, Scanned, ScannedTables};
pub(crate) use generic::fill_placeholders;
pub use node::Node;
pub use tree::Plan;
pub(crate) use write_types::OfWrite;

use super::{
    Error, Query, Reader, called_code::Use, caller_sql::Embedded, circumstances::Question,
    envelope::Envelope, transaction::Step,
};
use crate::{
    pg::{Overflow, RawValue, Reply, ResultSet, RowLimits},
    sql::{self, OwnSql, Statement},
};

/// This holds the JSON plan of a query over about 8,000 partitions.
const MAX_PLAN_BYTES: usize = 6 * 1024 * 1024;
/// This holds about as many nodes, with what a run adds to each.
const MAX_MEASURED_PLAN_BYTES: usize = 16 * 1024 * 1024;

/// Gives one row for each definition, in order.
const CREATE_INDEXES: &str = "
    SELECT (SELECT indexname FROM {schema}.hypopg_create_index(definition) LIMIT 1)
    FROM pg_catalog.json_array_elements_text($1) AS definition";

/// Indexes that the planner is to believe in.
#[derive(Clone, Copy)]
pub struct Hypothetical<'a> {
    pub hypopg: &'a Extension,
    /// Each is one CREATE INDEX statement.
    pub definitions: &'a [&'a str],
}

pub struct Explanation {
    pub plan: Plan,
    /// What the plan calls each hypothetical index.
    pub index_names: Vec<String>,
    /// These are the first lines of Postgres's text, if that was asked for and none is too long to
    /// show.
    pub lines: Vec<String>,
    pub line_count: usize,
}

#[derive(Clone, Copy, PartialEq)]
pub enum ExplainMode {
    /// Gives the plan's nodes and no text. It is for plans that no caller sees.
    Tree,
    /// Gives a `Tree` without ordered index scans, so that each order that the query needs is a sort.
    SortedTree,
    /// Gives a `Tree` without the scans whose immutable conditions contradict each other.
    WithoutContradictions,
    /// Gives Postgres's own text of the plan too.
    TreeAndText,
    /// Gives `TreeAndText` without the JIT compiler's work, for a query whose run took too long.
    Uncompiled,
    /// Runs the query. It is run only once, so there is no text.
    MeasuredTree,
    /// Gives `TreeAndText` of an INSERT, UPDATE, DELETE or MERGE, still in a read-only transaction.
    OfWrite,
}

impl Reader<'_> {
    pub async fn explain(
        &mut self,
        query: Query<'_>,
        hypothetical: Option<Hypothetical<'_>>,
        mode: ExplainMode,
    ) -> Result<Explanation, Error> {
        let statement = sql::without_explain(query.trimmed()?);
        let as_json = match mode {
            ExplainMode::MeasuredTree => "EXPLAIN (ANALYZE, BUFFERS, VERBOSE, FORMAT JSON) ",
            _ => "EXPLAIN (VERBOSE, FORMAT JSON) ",
        };
        let as_json = Embedded::after(as_json, statement);
        let as_text = Embedded::after("EXPLAIN (FORMAT TEXT) ", statement);
        let creation = hypothetical.map(Hypothetical::creation);
        let definitions = [creation.as_ref().map(|(_, definitions)| definitions.as_str())];

        let mut steps: Vec<Step> =
            creation.iter().map(|(sql, _)| Step::Run(sql.as_str(), &definitions)).collect();
        steps.push(Step::Run(&as_json.sql, query.params));
        let has_text = matches!(
            mode,
            ExplainMode::TreeAndText | ExplainMode::Uncompiled | ExplainMode::OfWrite
        );
        steps.extend(has_text.then_some(Step::Run(&as_text.sql, query.params)));
        let is_internal = matches!(
            mode,
            ExplainMode::Tree | ExplainMode::SortedTree | ExplainMode::WithoutContradictions
        );
        let question = (!is_internal).then(|| Question::about(query));
        let how = if mode == ExplainMode::MeasuredTree { Use::Run } else { Use::Plan };
        let mut envelope =
            self.envelope_for_plans(query.text, how, hypothetical).await?.asking(question);
        if is_internal || mode == ExplainMode::Uncompiled {
            // Postgres prepares code for a costly plan even if it is not run, and takes seconds over a large one.
            envelope = envelope.with("SET LOCAL jit = off");
        }
        let envelope = match mode {
            ExplainMode::SortedTree => envelope.with("SET LOCAL enable_indexscan = off"),
            ExplainMode::WithoutContradictions => {
                envelope.with("SET LOCAL constraint_exclusion = on")
            }
            _ => envelope,
        };
        let limits = self.limits_for_plans(mode);
        let reply = match mode {
            ExplainMode::OfWrite if !statement.may_change_rows() => return Err(Error::NotAQuery),
            ExplainMode::OfWrite => self.run(envelope, &steps, limits).await?,
            _ => self.run_if_query(envelope, statement, steps, limits).await?,
        };
        if let Some(error) = reply.error {
            return Err(match reply.results.len().checked_sub(creation.iter().len()) {
                Some(0) => as_json.rejection(error),
                _ => Error::rejected(error),
            });
        }

        let mut results = reply.results.into_iter();
        let names = creation.and_then(|_| results.next()).unwrap_or_default();
        let (json, text) = (results.next().unwrap_or_default(), results.next().unwrap_or_default());
        let plan = match json.row(0).next() {
            Some(RawValue::Whole(json)) => Plan::read(&String::from_utf8_lossy(json), false),
            Some(RawValue::Cut { head, .. }) => Plan::read(&String::from_utf8_lossy(head), true),
            _ => return Err(Error::Unexpected("EXPLAIN gave no plan".into())),
        };
        // A statement that starts with WITH may be a SELECT INTO, which is not a change of rows.
        let changes_rows = plan.nodes.iter().any(|node| node.kind == "ModifyTable");
        if mode == ExplainMode::OfWrite && statement.starts_with_any(&["with"]) && !changes_rows {
            return Err(Error::NotAQuery);
        }
        Ok(Explanation {
            plan,
            index_names: first_column(&names),
            lines: if fits(&text, limits.bytes) { first_column(&text) } else { Vec::new() },
            line_count: text.rows_seen,
        })
    }

    /// Fails if hypopg refuses any of the indexes.
    pub async fn check_indexes(&mut self, hypothetical: Hypothetical<'_>) -> Result<(), Error> {
        let (sql, definitions) = hypothetical.creation();
        let params = [Some(definitions.as_str())];
        let envelope = self.envelope_for_plans("", Use::Plan, Some(hypothetical)).await?;
        let steps = [Step::Run(sql.as_str(), &params)];
        let reply = self.run(envelope, &steps, RowLimits::NONE).await?;
        reply.error.map_or(Ok(()), |error| Err(Error::rejected(error)))
    }

    /// hypopg's indexes belong to the connection, which under a pooler had other users before us.
    /// The epilogue removes ours.
    async fn envelope_for_plans(
        &mut self,
        text: &str,
        how: Use,
        hypothetical: Option<Hypothetical<'_>>,
    ) -> Result<Envelope, Error> {
        let envelope = self.envelope_for(text, how).await?;
        let Some(Hypothetical { hypopg, definitions }) = hypothetical else {
            // Postgres accepts a dotted setting whether or not its extension exists.
            return Ok(envelope.with("SET LOCAL hypopg.enabled = off"));
        };
        // An index's expressions are evaluated as it is made.
        for definition in definitions {
            self.pass_gate(definition, Use::Plan).await?;
        }
        let reset = OwnSql::in_schema("SELECT {schema}.hypopg_reset()", &hypopg.schema);
        Ok(envelope.with(reset).with("SET LOCAL hypopg.enabled = on"))
    }

    fn limits_for_plans(&self, mode: ExplainMode) -> RowLimits {
        let plan_bytes = if mode == ExplainMode::MeasuredTree {
            MAX_MEASURED_PLAN_BYTES
        } else {
            MAX_PLAN_BYTES
        };
        RowLimits {
            skip: 0,
            // No line of a plan is shorter than this.
            rows: self.session.target.max_output_chars / 8 + 100,
            bytes: self.session.target.max_output_chars * 6,
            value_bytes: plan_bytes,
            cut_value_bytes: plan_bytes,
            overflow: Overflow::Drain,
        }
    }

    /// Runs `steps` only if `statement` is a query. Their own error is left in the reply.
    async fn run_if_query(
        &mut self,
        envelope: Envelope,
        statement: Statement<'_>,
        steps: Vec<Step<'_>>,
        limits: RowLimits,
    ) -> Result<Reply, Error> {
        if !statement.is_balanced() {
            return Err(self.why_no_query(envelope, statement).await);
        }
        let check = Embedded::as_subquery("", statement, "");
        let steps = [&[Step::Parse(&check.sql)], steps.as_slice()].concat();
        let mut reply = self.run(envelope.clone(), &steps, limits).await?;
        let failed_check = reply.parsed == 0;
        match reply.error.take_if(|_| failed_check) {
            None => Ok(reply),
            // These may be the doing of our text around the caller's.
            Some(error) if matches!(error.code(), "42601" | "0A000") => {
                Err(self.why_no_query(envelope, statement).await)
            }
            Some(error) => Err(check.rejection(error)),
        }
    }
}

impl Hypothetical<'_> {
    /// Gives the statement that creates the indexes, and its one parameter.
    fn creation(self) -> (OwnSql, String) {
        let sql = OwnSql::in_schema(CREATE_INDEXES, &self.hypopg.schema);
        (sql, serde_json::json!(self.definitions).to_string())
    }
}

fn first_column(set: &ResultSet) -> Vec<String> {
    let text = |index| match set.row(index).next() {
        Some(RawValue::Whole(bytes) | RawValue::Cut { head: bytes, .. }) => {
            String::from_utf8_lossy(bytes).into_owned()
        }
        _ => String::new(),
    };
    (0..set.rows_kept()).map(text).collect()
}

fn fits(lines: &ResultSet, most_bytes: usize) -> bool {
    let mut values = (0..lines.rows_kept()).flat_map(|index| lines.row(index));
    values.all(|line| matches!(line, RawValue::Whole(bytes) if bytes.len() <= most_bytes))
}
