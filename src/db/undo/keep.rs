//! Runs a caller's script so that it can be undone, or finds out why it cannot be.

use std::collections::BTreeMap;

use serde::Deserialize;

use super::{
    MergeLimit, Obstacle, Unkept,
    entries::Entries,
    rewrite::{Known, ResultForm, Rewriter, Rewritten, probe},
};
use crate::db::reach::{Follow, Reach, Table, Wanted};
use crate::{
    db::{
        Effect, Error, Page, Rows, Script, WriteTransaction, Writer, decode, own_tables::UNDO,
        transaction::Step, write_script::Part,
    },
    pg::{Flight, Overflow, Param, RawValue, ResultSet, RowLimits},
    sql::{Modification, Modifications, OwnSql, Statement, Verb},
};

const ROW_CHANGES: [&str; 5] = ["insert", "update", "delete", "merge", "with"];
/// These change no row themselves, and nothing in how rows are found or printed.
const HARMLESS: [&str; 6] = ["select", "values", "table", "show", "lock", "analyze"];
const HARMLESS_SETTINGS: [&str; 3] = ["statement_timeout", "lock_timeout", "constraints"];
/// Reading this much takes about a second.
const MOST_BYTES_SCANNED: f64 = 512.0 * 1024.0 * 1024.0;

const SIZE: &str = "SELECT coalesce((SELECT pg_catalog.sum(pg_catalog.pg_relation_size(relid)) FROM pg_catalog.pg_partition_tree($1)),
    pg_catalog.pg_relation_size($1))::pg_catalog.float8 AS bytes";
pub(crate) enum Prepared {
    Ready(Box<Keeping>),
    /// The script has only queries.
    NoChange,
    /// Our table must be made first, in a transaction of its own.
    LacksTable,
    Cannot(Unkept),
}

pub(crate) struct Keeping {
    pub(super) entries: Entries,
    pub(super) reach: Reach,
    /// This has an entry for each statement that changes rows, by its index in the script.
    pub(super) steps: BTreeMap<usize, Rewritten>,
    /// This has the number of rows that each logged MERGE changed, by its step and table.
    pub(super) merged: BTreeMap<(usize, usize), u64>,
    /// These of our statements have yet to run.
    pub(super) due: Vec<OwnSql>,
}

impl Writer<'_> {
    pub(crate) async fn make_undo_table(&mut self, schema: &str) -> Result<(), Error> {
        let (transaction, _) = self.begin_with_table(schema, &UNDO).await?;
        transaction.commit().await.map_err(Error::without_doubt)
    }
}

impl WriteTransaction<'_> {
    /// Runs nothing of the script's. After an error, the transaction cannot go on.
    pub(crate) async fn prepare_to_keep(
        &mut self,
        script: &Script<'_>,
        schema: &str,
    ) -> Result<Prepared, Error> {
        let texts: Vec<_> = script.file.steps.iter().map(|step| step.sql()).collect();
        let mut statements = Vec::new();
        for (index, text) in texts.iter().enumerate() {
            match modifications(&Statement { text, start: 0 }) {
                Ok(found) => statements.extend(found.map(|found| (index, &**text, found))),
                Err(why) => return Ok(Prepared::Cannot(why)),
            }
        }
        let wanted = statements.iter().flat_map(|(_, _, found)| &found.all).map(Wanted::of);
        let wanted: Vec<Wanted> = wanted.collect();
        if wanted.is_empty() {
            return Ok(Prepared::NoChange);
        }
        let reach = self.reach(schema, &UNDO, &wanted, Follow::Actions).await?;
        let id = getrandom::u64().map_err(|error| Error::Unexpected(error.to_string()))? >> 1;
        let entries = Entries { store: reach.own_table.sql(schema), id };
        let (mut steps, mut places) = (BTreeMap::new(), 0..);
        for (index, text, statement) in &statements {
            let rewriter = Rewriter { entries: &entries, reach: &reach, step: index + 1, text };
            let mut all = Vec::new();
            for (change, place) in statement.all.iter().zip(&mut places) {
                // Postgres has the better words for a table that does not exist.
                let Some(table) = reach.target(place) else {
                    return Ok(Prepared::Cannot(Unkept::Statement));
                };
                if let Some(obstacle) = obstacle(change, text, table.1) {
                    return Ok(Prepared::Cannot(Unkept::Table(table.1.shown(), obstacle)));
                }
                let is_logged = rewriter.is_logged_merge(change);
                if is_logged && change.may_insert && self.is_too_large_to_scan(table.1).await? {
                    return Ok(Prepared::Cannot(Unkept::Merge(MergeLimit::LargeTable)));
                }
                let is_read = change.entry.is_some() || *index == script.last_index();
                let returned = match change.returning.is_some() && is_read && !is_logged {
                    true => Some(self.column_names(&probe(text, statement, change)).await?),
                    false => None,
                };
                all.push(Known { change, table, returned });
            }
            match rewriter.rewrite(statement, &all) {
                Ok(rewritten) => steps.insert(*index, rewritten),
                Err(why) => return Ok(Prepared::Cannot(why)),
            };
        }
        if let Err(Error::OwnTableDenied { remedy, .. }) =
            UNDO.check_rights(schema, &reach.own_table)
        {
            return Ok(Prepared::Cannot(Unkept::NoTable(remedy)));
        }
        if !UNDO.is_current(&reach.own_table) {
            return Ok(Prepared::LacksTable);
        }
        if texts.len() > 1 {
            self.plan_all(steps.values()).await?;
        }
        Ok(Prepared::Ready(Box::new(Keeping {
            entries,
            reach,
            steps,
            merged: BTreeMap::new(),
            due: Vec::new(),
        })))
    }

    async fn is_too_large_to_scan(&mut self, table: &Table) -> Result<bool, Error> {
        #[derive(Deserialize)]
        struct Size {
            bytes: f64,
        }
        let size: Option<Size> = self.records(SIZE, &[Some(&table.oid.to_string())]).await?.pop();
        Ok(size.is_none_or(|size| size.bytes > MOST_BYTES_SCANNED))
    }

    async fn column_names(&mut self, sql: &str) -> Result<Vec<String>, Error> {
        let reply = self.inner.run(&[Step::Describe(sql)], RowLimits::NONE).await?;
        let names = reply.described.into_iter().map(|column| column.name).collect();
        reply.error.map_or(Ok(names), |error| Err(Error::rejected(error)))
    }

    /// Postgres reads a script's statement only when its turn comes, which is too late to go without undo.
    async fn plan_all(&mut self, steps: impl Iterator<Item = &Rewritten>) -> Result<(), Error> {
        let script: String = steps.map(|step| format!("EXPLAIN {}\n;", step.sql)).collect();
        let mut flight = Flight::default();
        flight.script(self.grant, &script).map_err(Error::Lost)?;
        let reply = self.inner.session.exchange(flight, 1, |_| RowLimits::NONE).await?;
        reply.error.map_or(Ok(()), |error| Err(Error::rejected(error)))
    }

    /// Gives `None` if Postgres could not read the one statement. Nothing has run then, and the transaction
    /// cannot go on.
    pub(crate) async fn run_keeping(
        &mut self,
        keeping: &mut Keeping,
        script: &Script<'_>,
        params: &[Param<'_>],
        page: Page,
    ) -> Result<Option<(Effect, Rows)>, Error> {
        let limits = page.limits(&self.inner.session.target, Overflow::Drain);
        let limits_of = |index: usize| match keeping.steps.get(&index).map(|step| step.result) {
            Some(ResultForm::Count(_)) => decode::LIMITS,
            _ if index == script.last_index() => limits,
            _ => RowLimits::NONE,
        };
        let mut reply = match keeping.steps.get(&0).filter(|_| script.last_index() == 0) {
            Some(only) => {
                self.run_own(&only.before).await?;
                self.run_last_preludes(script).await?;
                let mut reply =
                    self.inner.run(&[Step::RunForCaller(&only.sql, params)], limits_of(0)).await?;
                match reply.error.take() {
                    Some(error) if error.position().is_some() && error.code() != "55P03" => {
                        return Ok(None);
                    }
                    Some(error) => return Err(script.rejection_of_last(error.without(b"P"))),
                    None => keeping.due.clone_from(&only.after),
                }
                reply
            }
            None => {
                let parts =
                    (0..=script.last_index()).flat_map(|index| match keeping.steps.get(&index) {
                        Some(Rewritten { before, sql, after, .. }) => {
                            let all =
                                before.iter().map(Part::Own).chain([Part::Rewritten(index, sql)]);
                            all.chain(after.iter().map(Part::Own)).collect()
                        }
                        None => vec![Part::Step(index)],
                    });
                let parts: Vec<Part> = parts.collect();
                let at = |place: usize| {
                    parts.get(place).and_then(Part::index).map_or(RowLimits::NONE, limits_of)
                };
                let mut reply = self.run_batch(script, &parts, at).await?;
                let mut indexes = parts.iter().map(Part::index);
                reply.results.retain(|_| indexes.next().flatten().is_some());
                reply
            }
        };
        for (index, step) in &keeping.steps {
            let Some(result) = reply.results.get_mut(*index) else { continue };
            restore(result, step.result);
            if let ResultForm::OfMerge(table_no) = step.result {
                keeping.merged.insert((index + 1, table_no), result.tag_count().unwrap_or(0));
            }
        }
        Ok(Some((Effect::of_script(&reply), Rows::new(reply, &limits))))
    }

    async fn run_own(&mut self, statements: &[OwnSql]) -> Result<(), Error> {
        if !statements.is_empty() {
            self.own_script::<crate::db::Record>(OwnSql::join(statements, ";\n")).await?;
        }
        Ok(())
    }
}

/// Gives `None` for a statement that changes no row itself.
fn modifications<'a>(statement: &Statement<'a>) -> Result<Option<Modifications<'a>>, Unkept> {
    let is_query = statement.starts_with_any(&HARMLESS) || statement.text.starts_with('(');
    let sets_harmless = statement.starts_with_any(&["set"])
        && statement.tokens().take(3).any(|token| token.is_any_keyword(&HARMLESS_SETTINGS));
    let mut words = statement.tokens();
    if !statement.starts_with_any(&ROW_CHANGES) {
        let makes_table = is_query && words.any(|token| token.is_keyword("into"));
        return match is_query && !makes_table || sets_harmless {
            true => Ok(None),
            false => Err(Unkept::Command(if makes_table {
                "select into".into()
            } else {
                statement.command()
            })),
        };
    }
    if !words.any(|token| token.is_any_keyword(&["insert", "update", "delete", "merge"])) {
        return Ok(None);
    }
    let found = Modifications::of(statement.text).ok_or(Unkept::Statement)?;
    Ok(Some(found).filter(|found| !found.all.is_empty()))
}

fn obstacle(change: &Modification, text: &str, table: &Table) -> Option<Obstacle> {
    let is_upsert = change.verb == Verb::Insert && !change.assigned.is_empty();
    let reads_anyway = change.verb == Verb::Merge || is_upsert || table.is_read_by(change, text);
    let has_heirs = table.has_heirs && !change.is_only && change.verb != Verb::Insert;
    let is_narrowed = table.reading_narrows && !reads_anyway;
    is_narrowed
        .then_some(Obstacle::Policies)
        .or(table.obstacle())
        .or(has_heirs.then_some(Obstacle::Heirs))
}

/// Makes the result what the statement itself would have given.
fn restore(result: &mut ResultSet, form: ResultForm) {
    let (verb, count) = match form {
        ResultForm::Unchanged | ResultForm::OfMerge(_) => return,
        ResultForm::Rows(verb) => (verb, result.rows_seen as u64),
        ResultForm::Count(verb) => {
            let count = match result.row(0).next() {
                Some(RawValue::Whole(digits)) => {
                    String::from_utf8_lossy(digits).parse().unwrap_or(0)
                }
                _ => 0,
            };
            *result = ResultSet::default();
            (verb, count)
        }
    };
    result.tag = verb.tag(count);
}
