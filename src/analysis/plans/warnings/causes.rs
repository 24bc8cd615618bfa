//! Why the planner got a row count wrong. The statistics only point to a cause, so it is "likely".

use std::collections::BTreeSet;

use super::{
    facts::{ColumnFacts, TableFacts},
    scan::Scan,
    thresholds::FAR,
    warning::{Cause, Problem, Warning},
};
use crate::{
    analysis::conditions::{Key, Test},
    db::plan::Node,
};

/// By default, autovacuum analyses a table again once this share of its rows has changed.
const MUCH_CHANGE: f64 = 0.1;
const EXPRESSION_STATISTICS_SINCE: u32 = 140_000;
const MAX_STATISTICS_COLUMNS: usize = 8;
const MAX_STATISTICS_TARGET: u32 = 10_000;

/// A row count that the planner got far wrong.
pub struct Miss<'a, 'p> {
    pub scan: &'a Scan<'p, 'a>,
    pub node: &'p Node,
    /// The estimate was made from the statistics of these keys.
    pub keys: Vec<&'a Key>,
    pub expected: f64,
    pub actual: f64,
}

/// A cause, and the statements that would remove it.
type Diagnosis = (Cause, Vec<String>);

impl<'p> Miss<'_, 'p> {
    pub fn explained(&self) -> Warning<'p> {
        let Self { scan, node, expected, actual, .. } = *self;
        let known = scan.facts.and_then(|facts| {
            self.staleness(facts, facts.counted_rows * MUCH_CHANGE)
                .or_else(|| self.expression(facts))
                .or_else(|| self.correlation(facts))
                // A few changes do it too, if they are the very rows that are asked for.
                .or_else(|| self.staleness(facts, (expected - actual).abs() / 2.0))
                .or_else(|| self.skew(facts))
        });
        let (cause, sql) = known.unwrap_or_else(|| (Cause::Unknown, vec![scan.analyze()]));
        let problem = Problem::Misestimate { table: scan.table_name(), expected, actual, cause };
        Warning::new(node, problem).trying(sql)
    }

    fn staleness(&self, facts: &TableFacts, enough: f64) -> Option<Diagnosis> {
        // The counters lag, and a crash resets them.
        let growth = self.scan.table.rows - facts.counted_rows;
        let changed = facts.changed_rows.max(if growth >= facts.counted_rows * MUCH_CHANGE {
            growth
        } else {
            0.0
        });
        let relation = facts.name.clone();
        let cause = match self.scan.table.is_analysed {
            false => Cause::NeverAnalysed { relation },
            true if changed >= enough.max(1.0) => Cause::Stale { relation, changed_rows: changed },
            true => return None,
        };
        Some((cause, vec![self.scan.analyze()]))
    }

    fn expression(&self, facts: &TableFacts) -> Option<Diagnosis> {
        let expression = self.keys.iter().find(|key| {
            !key.is_column_of(facts) && key.columns.iter().all(|name| facts.column(name).is_some())
        })?;
        let sql = match self.scan.index_key(expression) {
            None => Vec::new(),
            // An index on the expression has statistics too, which serves on PostgreSQL 13.
            Some(key) => {
                let index =
                    Some(self.scan.index_on([key.clone()])).filter(|sql| !sql.is_empty())?;
                match facts.server_version >= EXPRESSION_STATISTICS_SINCE {
                    true => self.statistics_on(facts, &key)?,
                    false => index,
                }
            }
        };
        Some((Cause::Expression(expression.expression.clone()), sql))
    }

    fn correlation(&self, facts: &TableFacts) -> Option<Diagnosis> {
        let columns = self.columns(facts);
        let names: BTreeSet<String> = columns.iter().map(|column| column.name.clone()).collect();
        if names.len() < 2
            || facts.extended_statistics.values().any(|known| known.is_superset(&names))
        {
            return None;
        }
        let list: Vec<String> = columns.iter().map(|column| column.sql.clone()).collect();
        let sql = self.statistics_on(facts, &list.join(", "))?;
        Some((Cause::CorrelatedColumns(list), sql))
    }

    fn skew(&self, facts: &TableFacts) -> Option<Diagnosis> {
        let columns = self.columns(facts);
        let [column] = columns.as_slice() else { return None };
        let (name, statistics) = (&column.sql, column.statistics.as_ref()?);
        let test = self.scan.tests().find(|test| test.key.columns == [column.name.as_str()]);
        let is_listed = |value: &String| statistics.shares.contains_key(value);
        let cause = match test.filter(|_| self.node.relation.is_some()) {
            Some(test) if test.has_unknown_operand() => {
                let commonest_share = statistics.commonest_share;
                let cause = Cause::UnknownValue { column: name.clone(), commonest_share };
                return test.fixes_key().then(|| (cause, Vec::new()));
            }
            // The value's share was counted, so it must have changed since.
            Some(test) if test.fixes_key() && test.constant.as_ref().is_some_and(is_listed) => {
                return None;
            }
            Some(test) if matches!(test.test, Test::Equal | Test::Among) => {
                Cause::TooFewCommonValues { column: name.clone() }
            }
            _ => Cause::SampleTooSmall { column: name.clone() },
        };
        let target = (column.statistics_target * FAR as u32).clamp(1_000, MAX_STATISTICS_TARGET);
        let raise = format!(
            "ALTER TABLE {} ALTER COLUMN {name} SET STATISTICS {target};",
            self.scan.table.table
        );
        (target > column.statistics_target).then(|| (cause, vec![raise, self.scan.analyze()]))
    }

    fn columns<'f>(&self, facts: &'f TableFacts) -> Vec<&'f ColumnFacts> {
        let mut seen = BTreeSet::new();
        let columns = self.keys.iter().filter_map(|key| facts.bare_column(key));
        columns.filter(|column| seen.insert(&column.name)).take(MAX_STATISTICS_COLUMNS).collect()
    }

    /// The statistics go on the partition itself, since the planner reads none of its parent for a
    /// scan.
    /// Gives `None` if this advice has already been taken.
    fn statistics_on(&self, facts: &TableFacts, keys: &str) -> Option<Vec<String>> {
        let words =
            format!("stats {} {keys}", self.scan.lead.relation.as_deref().unwrap_or_default());
        let words = words.split(|c: char| !c.is_alphanumeric()).filter(|word| !word.is_empty());
        let name = crate::sql::truncate_name(words.collect::<Vec<_>>().join("_").to_lowercase());
        let TableFacts { schema, name: table, .. } = facts;
        let create = format!("CREATE STATISTICS {schema}.{name} ON {keys} FROM {table};");
        (!facts.extended_statistics.contains_key(&name))
            .then(|| vec![create, format!("ANALYZE {table};")])
    }
}
