//! Undoes one write, in one transaction.

use serde::{Deserialize, de::DeserializeOwned};

use super::{
    entries::{Entries, Moment, differ, list},
    records::Write,
    reversal::{Changed, Reversal, changed_columns},
};
use crate::db::reach::{Follow, Reach, Table, Wanted, Written};
use crate::{
    db::{
        Changes, Error, Page, Rows, WriteTransaction, Writer, decode, own_tables::UNDO,
        session::script_flight,
    },
    pg::{Overflow, Reply, ResultSet, RowLimits},
    sql::{OwnSql, quote_if_needed},
};

const MOST_SHOWN: usize = 5;
const MOST_TRIES: usize = 3;
/// Postgres reports on a script only at its end.
const TIMEOUTS: u32 = 4;

const CLAIM: &str = "
    UPDATE {store} SET about = about || pg_catalog.jsonb_build_object('undone_at', pg_catalog.clock_timestamp())
    WHERE id = {id} AND step = 0 AND NOT about ? 'undone_at' RETURNING id";
const DROP_ROWS: &str = "DELETE FROM {store} WHERE id = {id} AND step > 0";
const FIRST_FEW: &str = "SELECT pg_catalog.left(key, 200) AS key, {more}, (pg_catalog.count(*) OVER ())::pg_catalog.int4 AS total
    FROM ({query}) found {sources} LIMIT 10";
const HOW_IT_DIFFERS: &str =
    "now IS NULL AS is_gone, expected IS NULL AS is_there, ARRAY[{tests}] AS columns";
/// A shift of unique values, as by `position - 1`, can be reversed only in the opposite order.
const ROW_BY_ROW: &str = "SET LOCAL enable_hashjoin = off; SET LOCAL enable_mergejoin = off; SET LOCAL enable_material = off";

pub(crate) enum Undone {
    Reversed(Box<Reversed>),
    /// Nothing was undone.
    Refused(Vec<Conflict>),
    /// The table with this name is gone, or has other columns now.
    Altered(String),
    Before,
}

#[derive(Default)]
pub(crate) struct Reversed {
    /// Triggers kept these rows from coming back as they were.
    pub unlike: Vec<Conflict>,
    /// Triggers wrote to these tables as well.
    pub also_written: Vec<String>,
    pub sample: Changes,
}

/// Some rows of one table that are not as they should be.
pub(crate) struct Conflict {
    pub table: String,
    pub key_columns: Vec<String>,
    pub rows: Vec<(String, ConflictKind)>,
    pub total: usize,
}

pub(crate) enum ConflictKind {
    Differs(Vec<String>),
    Gone,
    /// Another row has the key of one that was deleted.
    There,
    /// The row refers to this key in the table with that name.
    RefersTo {
        table: String,
        key: String,
    },
    /// A foreign key would change rows that the login cannot see.
    Hidden,
}

#[derive(Deserialize, Default)]
#[serde(default)]
struct Finding {
    key: String,
    parent: Option<String>,
    is_gone: bool,
    is_there: bool,
    columns: Vec<bool>,
    total: usize,
}

/// A query for conflicts, with the table of its rows and the one that they may refer to.
type Check<'a> = (OwnSql, &'a Table, Option<&'a Table>);

struct Undo<'a> {
    write: &'a Write,
    entries: Entries,
    reach: &'a Reach,
    tables: Vec<(usize, &'a Table)>,
    is_dry_run: bool,
}

impl Writer<'_> {
    pub(crate) async fn undo(
        &mut self,
        schema: &str,
        write: &Write,
        is_dry_run: bool,
    ) -> Result<Undone, Error> {
        let kept = write
            .about
            .tables
            .iter()
            .enumerate()
            .filter_map(|(number, table)| Some((number, table.as_ref()?)));
        let names: Vec<String> = kept.clone().map(|(_, table)| table.shown()).collect();
        let wanted: Vec<Wanted> =
            names.iter().map(|name| Wanted { name, deletes: true, assigned: Vec::new() }).collect();
        let reach = self
            .begin_read_committed()
            .await?
            .reach(schema, &UNDO, &wanted, Follow::AllKeys)
            .await?;
        let mut tables = Vec::new();
        for (place, (number, was)) in kept.enumerate() {
            match reach
                .target(place)
                .filter(|(_, table)| table.shape() == was.shape && !table.key.is_empty())
            {
                Some((_, table)) => tables.push((number, table)),
                None => return Ok(Undone::Altered(was.shown())),
            }
        }
        let entries = Entries { store: write.table.clone(), id: write.id() };
        let undo = Undo { write, entries, reach: &reach, tables, is_dry_run };
        let (mut tries, mut is_row_by_row) = (1, false);
        loop {
            match undo.attempt(self, is_row_by_row).await {
                Err(error)
                    if !is_row_by_row && matches!(error.sqlstate(), Some("23505" | "23P01")) =>
                {
                    is_row_by_row = true
                }
                Err(error) if tries < MOST_TRIES && error.sqlstate() == Some("40001") => tries += 1,
                done => return done,
            }
        }
    }
}

impl<'a> Undo<'a> {
    async fn attempt(&self, writer: &mut Writer<'_>, is_row_by_row: bool) -> Result<Undone, Error> {
        // A login that cannot lock the rows has Postgres refuse a change to one that has changed meanwhile.
        let locks = self.tables.iter().all(|(_, table)| table.may_lock);
        let begin = if locks {
            "BEGIN ISOLATION LEVEL READ COMMITTED"
        } else {
            "BEGIN ISOLATION LEVEL REPEATABLE READ"
        };
        let mut transaction = writer.begin_with(begin).await?;
        let checks = self.differences(Moment::AfterWrite, locks);
        let mut script =
            vec!["SET LOCAL jit = off".into(), self.entries.sql(CLAIM, &[]), Self::written()];
        script.extend(checks.iter().map(|check| check.0.clone()));
        script.extend(self.tables.iter().map(|of| changed_columns(&self.entries, *of)));
        let mut results =
            succeeded(transaction.each_result(&script, decode::LIMITS).await?)?.skip(1);
        if results.next().is_none_or(|claimed| claimed.rows_seen == 0) {
            return Ok(Undone::Before);
        }
        let before: Written = value_of(results.next())?;
        let conflicts = conflicts_in(&checks, &mut results)?;
        if !conflicts.is_empty() {
            return Ok(Undone::Refused(conflicts));
        }
        let mut changed = Vec::new();
        for (&of, result) in self.tables.iter().zip(results) {
            changed
                .push(Changed { of, columns: marked(of.1, &value_of::<Vec<bool>>(Some(result))?) });
        }

        let steps = self.steps(&changed, is_row_by_row);
        let conflicts = self.reverse(&mut transaction, &steps, is_row_by_row).await?;
        if !conflicts.is_empty() {
            return Ok(Undone::Refused(conflicts));
        }
        let mut reversed = match self.verify(&mut transaction, &before).await? {
            Ok(reversed) => reversed,
            Err(conflicts) => return Ok(Undone::Refused(conflicts)),
        };
        if self.is_dry_run {
            reversed.sample = sample(&mut transaction, &steps).await?;
            transaction.roll_back().await;
        } else {
            transaction.at_commit.push(self.entries.sql(DROP_ROWS, &[]));
            transaction.commit().await?;
        }
        Ok(Undone::Reversed(Box::new(reversed)))
    }

    /// Gives the steps from the last to the first.
    fn steps<'c>(&'c self, changed: &'c [Changed<'c>], is_row_by_row: bool) -> Vec<Reversal<'c>> {
        let steps = self.write.about.parts.chunk_by(|one, next| one.0 == next.0).rev();
        let reversal = |parts: &[(usize, usize, super::Counts)]| {
            let table = |number| changed.iter().find(|table| table.of.0 == number);
            let mut own: Vec<_> = parts
                .iter()
                .filter_map(|&(_, number, counts)| Some((table(number)?, counts)))
                .collect();
            // A child's trigger may look for its parent.
            let is_child = |table: &Changed| {
                self.reach
                    .edges
                    .iter()
                    .any(|edge| edge.child == table.of.1.oid && edge.parent != edge.child)
            };
            own.sort_by_key(|(table, _)| is_child(table));
            Reversal {
                entries: &self.entries,
                step: parts.first().map_or(0, |part| part.0),
                is_row_by_row,
                parts: own,
            }
        };
        steps.map(reversal).collect()
    }

    /// Runs every step in one round trip. A step that meets other rows may fail, so what was found before
    /// the failure counts first.
    async fn reverse(
        &self,
        transaction: &mut WriteTransaction<'_>,
        steps: &[Reversal<'_>],
        is_row_by_row: bool,
    ) -> Result<Vec<Conflict>, Error> {
        if is_row_by_row {
            transaction.own_script::<crate::db::Record>(ROW_BY_ROW).await?;
        }
        let each: Vec<_> = steps
            .iter()
            .filter_map(|step| Some((self.strangers(step), step.statement()?)))
            .collect();
        let script = each
            .iter()
            .flat_map(|(checks, statement)| checks.iter().map(|check| &check.0).chain([statement]));
        let script: Vec<OwnSql> =
            script.cloned().chain(["SET CONSTRAINTS ALL IMMEDIATE".into()]).collect();
        let reply = transaction.each_result(&script, decode::LIMITS).await?;
        let mut results = reply.results.into_iter();
        for (checks, _) in &each {
            let conflicts = conflicts_in(checks, &mut results)?;
            if !conflicts.is_empty() {
                return Ok(conflicts);
            }
            results.next();
        }
        reply.error.map_or(Ok(Vec::new()), |error| Err(Error::rejected(error.without(b"P"))))
    }

    async fn verify(
        &self,
        transaction: &mut WriteTransaction<'_>,
        before: &Written,
    ) -> Result<Result<Reversed, Vec<Conflict>>, Error> {
        let checks = self.differences(Moment::BeforeWrite, false);
        let script: Vec<OwnSql> =
            checks.iter().map(|check| check.0.clone()).chain([Self::written()]).collect();
        let mut results = succeeded(transaction.each_result(&script, decode::LIMITS).await?)?;
        let unlike = conflicts_in(&checks, &mut results)?;
        let written = value_of::<Written>(results.next())?.since(before);
        let own_rows = |table: &Table| {
            let number =
                self.tables.iter().find(|(_, own)| own.oid == table.oid).map(|(number, _)| *number);
            self.write
                .about
                .parts
                .iter()
                .filter(|part| Some(part.1) == number)
                .map(|part| part.2.total())
                .sum::<u64>()
        };
        let reached = self
            .reach
            .edges
            .iter()
            .filter(|edge| edge.acts)
            .filter_map(|edge| self.reach.table(edge.child));
        let hidden = reached.map(|(_, child)| child).filter(|child| {
            (!child.may_read || child.is_filtered)
                && written.rows_in(child).is_none_or(|rows| rows > own_rows(child))
        });
        let hidden: Vec<Conflict> = hidden
            .take(1)
            .map(|child| Conflict::new(child, vec![(String::new(), ConflictKind::Hidden)], 1))
            .collect();
        if !hidden.is_empty() {
            return Ok(Err(hidden));
        }
        if !unlike.is_empty() && !self.reach.tables.iter().any(Table::has_triggers) {
            return Ok(Err(unlike));
        }
        // A row that is deleted and inserted again counts twice.
        let explained =
            |number: usize| self.reach.tables.get(number).map_or(0, |table| 2 * own_rows(table));
        Ok(Ok(Reversed {
            unlike,
            also_written: written.unexplained(&self.reach.tables, explained),
            ..Reversed::default()
        }))
    }

    fn differences(&self, moment: Moment, locks: bool) -> Vec<Check<'a>> {
        let check = |&of: &(usize, &'a Table)| {
            let tests = list(of.1.columns.iter().map(|column| differ(["a", "b"], [&column.name])));
            let sources = self.entries.of_table(
                of,
                ", CAST(expected AS {table}) a, CAST(now AS {table}) b",
                &[],
            );
            let query = self.entries.differences(of, moment, locks);
            let more = OwnSql::from(HOW_IT_DIFFERS).with(&[("{tests}", &tests)]);
            (first_few(&query, &more, &sources), of.1, None)
        };
        self.tables.iter().map(check).collect()
    }

    fn strangers(&self, step: &Reversal) -> Vec<Check<'a>> {
        let checks = self.reach.edges.iter().filter_map(|edge| {
            let [parent, child] =
                [edge.parent, edge.child].map(|oid| self.reach.table(oid).map(|(_, table)| table));
            let child = child.filter(|child| child.may_read)?;
            Some((
                first_few(&step.strangers(edge, child)?, &"parent".into(), &OwnSql::default()),
                child,
                parent,
            ))
        });
        checks.collect()
    }

    fn written() -> OwnSql {
        OwnSql::from("SELECT (").push(Written::sql()).push(") AS value")
    }
}

impl Conflict {
    fn new(table: &Table, rows: Vec<(String, ConflictKind)>, total: usize) -> Self {
        Self { table: table.shown(), key_columns: table.key.clone(), rows, total }
    }
}

impl WriteTransaction<'_> {
    async fn each_result(&mut self, script: &[OwnSql], limits: RowLimits) -> Result<Reply, Error> {
        self.inner
            .session
            .exchange(script_flight(&OwnSql::join(script, ";\n"))?, TIMEOUTS, |_| limits)
            .await
    }
}

/// Shows a few rows of the first table that the undo changes.
async fn sample(
    transaction: &mut WriteTransaction<'_>,
    steps: &[Reversal<'_>],
) -> Result<Changes, Error> {
    let Some((step, &(table, counts))) =
        steps.first().and_then(|step| Some((step, step.parts.first()?)))
    else {
        return Ok(Changes::default());
    };
    let limits = Page { limit: MOST_SHOWN, offset: 0 }
        .limits(&transaction.inner.session.target, Overflow::Drain);
    let results =
        succeeded(transaction.each_result(&step.samples(table, MOST_SHOWN), limits).await?)?;
    let mut sides =
        results.map(|set| Rows::new(Reply { results: vec![set], ..Reply::default() }, &limits));
    Ok(Changes {
        table: table.of.1.shown(),
        key: table.of.1.key.iter().map(|name| quote_if_needed(name)).collect(),
        before: sides.next().filter(|_| counts.inserted + counts.updated > 0),
        after: sides.next().filter(|_| counts.deleted + counts.updated > 0),
        unshown: None,
    })
}

fn first_few(query: &OwnSql, more: &OwnSql, sources: &OwnSql) -> OwnSql {
    OwnSql::from(FIRST_FEW).with(&[("{query}", query), ("{more}", more), ("{sources}", sources)])
}

fn conflicts_in(
    checks: &[Check],
    results: &mut impl Iterator<Item = ResultSet>,
) -> Result<Vec<Conflict>, Error> {
    let mut conflicts = Vec::new();
    for ((_, table, parent), result) in checks.iter().zip(results) {
        let found: Vec<Finding> = rows_of(result)?;
        let total = found.first().map_or(0, |first| first.total);
        let rows = found.into_iter().map(|one| {
            let kind = match one.parent.zip(*parent) {
                Some((key, parent)) => ConflictKind::RefersTo { table: parent.shown(), key },
                None if one.is_gone => ConflictKind::Gone,
                None if one.is_there => ConflictKind::There,
                None => ConflictKind::Differs(
                    marked(table, &one.columns).into_iter().cloned().collect(),
                ),
            };
            (one.key, kind)
        });
        conflicts.extend((total > 0).then(|| Conflict::new(table, rows.collect(), total)));
    }
    Ok(conflicts)
}

fn marked<'a>(table: &'a Table, marks: &[bool]) -> Vec<&'a String> {
    table
        .columns
        .iter()
        .zip(marks)
        .filter(|(_, is_marked)| **is_marked)
        .map(|(column, _)| &column.name)
        .collect()
}

fn succeeded(reply: Reply) -> Result<std::vec::IntoIter<ResultSet>, Error> {
    reply.error.map_or(Ok(reply.results.into_iter()), |error| Err(Error::rejected(error)))
}

fn rows_of<T: DeserializeOwned>(result: ResultSet) -> Result<Vec<T>, Error> {
    decode::of_last(Reply { results: vec![result], ..Reply::default() })
}

fn value_of<T: DeserializeOwned + Default>(result: Option<ResultSet>) -> Result<T, Error> {
    #[derive(Deserialize)]
    struct Row<T> {
        value: T,
    }
    Ok(rows_of::<Row<T>>(result.unwrap_or_default())?
        .pop()
        .map(|row| row.value)
        .unwrap_or_default())
}
