//! Whether a statement means the same when it runs on one range of its table's key after another.

use std::collections::BTreeSet;

use serde::Deserialize;

use super::batch::Batched;
use crate::{
    db::{
        Error, Param, Script, WriteTransaction,
        catalogue::with_fragments,
        own_tables::JOBS,
        reach::{Follow, Obstacle, Reach, Wanted},
        transaction::Step,
    },
    pg::RowLimits,
    sql::{
        self, Kind, Modification, Modifications, Node, Tree, Verb, array_of, qualified,
        quote_identifier,
    },
};

pub(crate) enum Unbatchable {
    NoSingleChange,
    Returning,
    Table(String, Obstacle),
    SetsKey(String),
    /// It reads this table, which earlier batches would have changed.
    ReadsChanged(String),
    ReadingFunction(String),
    /// A subquery would give each batch another answer, because of this.
    Unsteady(String),
    WholeConstraint(String),
    Params {
        needed: usize,
    },
}

#[derive(Deserialize, Default)]
struct Hazards {
    reads_changed: Option<String>,
    reading_function: Option<String>,
    volatile_function: Option<String>,
    whole_constraint: Option<String>,
    rows: Option<f64>,
}

impl WriteTransaction<'_> {
    /// Runs nothing of the statement.
    pub(crate) async fn prepare_batches<'a>(
        &mut self,
        schema: &str,
        script: &'a Script<'a>,
        params: &'a [Param<'a>],
    ) -> Result<Result<Batched<'a>, Unbatchable>, Error> {
        let [statement] = script.statements() else { return Ok(Err(Unbatchable::NoSingleChange)) };
        let reply = self.inner.run(&[Step::Describe(statement.text)], RowLimits::NONE).await?;
        if let Some(error) = reply.error {
            return Err(script.rejection_of_last(error));
        }
        if reply.parameter_types.len() != params.len() {
            return Ok(Err(Unbatchable::Params { needed: reply.parameter_types.len() }));
        }
        let Some(mut found) = Modifications::of(statement.text) else {
            return Ok(Err(Unbatchable::NoSingleChange));
        };
        let is_plain = |change: &mut Modification| {
            change.entry.is_none() && matches!(change.verb, Verb::Update | Verb::Delete)
        };
        let Some(change) = found.all.pop_if(is_plain).filter(|_| found.all.is_empty()) else {
            return Ok(Err(Unbatchable::NoSingleChange));
        };
        if change.returning.is_some() {
            return Ok(Err(Unbatchable::Returning));
        }
        let reach = self.reach(schema, &JOBS, &[Wanted::of(&change)], Follow::Actions).await?;
        let Some((_, table)) = reach.target(0) else { return Ok(Err(Unbatchable::NoSingleChange)) };
        let is_narrowed = table.reading_narrows && !table.is_read_by(&change, statement.text);
        let is_in_the_way =
            |obstacle: &Obstacle| !matches!(obstacle, Obstacle::BoundReader | Obstacle::Unreadable);
        let obstacle =
            table.obstacles().find(is_in_the_way).or(is_narrowed.then_some(Obstacle::Policies));
        if let Some(obstacle) = obstacle {
            return Ok(Err(Unbatchable::Table(table.shown(), obstacle)));
        }
        let may_change = |name: &&String| {
            change.assigned.contains(*name)
                || change.verb == Verb::Update
                    && table.columns.iter().any(|one| one.is_generated && one.name == **name)
        };
        if let Some(column) = table.key.iter().find(may_change) {
            return Ok(Err(Unbatchable::SetsKey(column.clone())));
        }
        let hazards = self.hazards(&found.root, &change, &reach).await?;
        let samples = statement.tokens().any(|token| token.is_keyword("tablesample"));
        let hazard = (hazards.reads_changed.map(Unbatchable::ReadsChanged))
            .or(hazards.reading_function.map(Unbatchable::ReadingFunction))
            .or(samples.then(|| Unbatchable::Unsteady("TABLESAMPLE".into())))
            .or(hazards.volatile_function.map(|name| Unbatchable::Unsteady(name + "()")))
            .or(hazards.whole_constraint.map(Unbatchable::WholeConstraint));
        if let Some(hazard) = hazard {
            return Ok(Err(hazard));
        }
        Ok(Ok(Batched {
            script,
            params,
            with_end: found.with_end,
            source: if change.is_only { table.source() } else { table.sql() },
            key: table.key.clone(),
            may_move_rows: change.verb == Verb::Update && table.has_triggers(),
            estimated_rows: hazards.rows,
            change,
        }))
    }

    async fn hazards(
        &mut self,
        root: &Node,
        change: &Modification<'_>,
        reach: &Reach,
    ) -> Result<Hazards, Error> {
        let mut others = sql::relations(root);
        let own = sql::Name::at_start_of(change.table);
        others.iter().position(|name| Some(name) == own.as_ref()).map(|place| others.remove(place));
        let written = |name: &sql::Name| match &name.schema {
            Some(schema) => qualified(schema, &name.name),
            None => quote_identifier(&name.name),
        };
        let calls = |node: &Node| {
            let text = node.text().to_string();
            sql::dotted_names(&text)
                .filter(|(_, is_call)| *is_call)
                .map(|(name, _)| name.name)
                .collect::<Vec<_>>()
        };
        let is_source = |node: &Node| {
            matches!(
                node.kind(),
                Kind::SELECT | Kind::FROM_CLAUSE | Kind::USING_CLAUSE | Kind::WITH_CLAUSE
            )
        };
        let outermost = root.descendants().filter(|node| {
            is_source(node) && !node.ancestors().skip(1).any(|above| is_source(&above))
        });
        let in_sources: BTreeSet<String> = outermost.flat_map(|node| calls(&node)).collect();
        let params = [
            reach.target(0).map_or(0, |(_, table)| table.oid).to_string(),
            array_of(reach.tables.iter().map(|table| table.oid)),
            array_of(others.iter().map(written).collect::<BTreeSet<_>>()),
            array_of(BTreeSet::from_iter(calls(root.node()))),
            array_of(&in_sources),
            array_of(&change.assigned),
        ];
        let params = params.each_ref().map(|param| Some(param.as_str()));
        Ok(self
            .records(with_fragments(include_str!("hazards.sql")), &params)
            .await?
            .pop()
            .unwrap_or_default())
    }
}
