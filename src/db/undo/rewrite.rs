//! Turns one statement into one that makes the same change, gives the same result, and keeps its rows.
//!
//! PostgreSQL 18 can return a row as it was. Before that, an `UPDATE` is joined to its own table, and
//! an upsert's condition passes the row on in a setting. A `MERGE` calls our function from each `WHEN`.

use std::ops::Range;

use super::{
    MOST_BYTES, MOST_ROWS, MergeLimit, Unkept,
    cascades::{Cascades, Task, run_once},
    entries::{Entries, Moment, columns, number},
};
use crate::db::reach::{Reach, Table};
use crate::sql::{Modification, Modifications, OwnSql, Verb, edited, quote_identifier, tokens};

/// Once too much has been kept, this setting stops the statement from printing any more rows.
pub(super) const IS_FULL: &str = "pg_catalog.current_setting('mcp.undo_is_full', true) = 'on'";

/// The first row past a limit is kept too, to show that there was one.
const KEEP: &str = "
    INSERT INTO {store} (id, step, table_no, place, row_key, before, after)
    SELECT {id}, {step}, table_no, place, {row_key}, texts[1], texts[2]
    FROM (SELECT *, pg_catalog.row_number() OVER so_far AS place, pg_catalog.sum(bytes) OVER so_far - bytes AS earlier_bytes
          FROM (SELECT *, coalesce(pg_catalog.octet_length(texts[1]), 0) + coalesce(pg_catalog.octet_length(texts[2]), 0) AS bytes
                FROM ({changes}) each_change(table_no, texts) WHERE texts IS NOT NULL) measured
          WINDOW so_far AS (ROWS UNBOUNDED PRECEDING)) counted
    WHERE CASE WHEN place <= {most_rows} + 1 AND earlier_bytes <= {most_bytes} THEN true ELSE {stop} END
    RETURNING 1";
const STOP: &str = "pg_catalog.set_config('mcp.undo_is_full', 'on', true) IS NULL";
/// It inserts nothing. A `WITH` query that only reads would not be run.
const FOLLOW: &str = "INSERT INTO {store} (id, step) SELECT 0, 0
    WHERE CASE WHEN (SELECT pg_catalog.count(*) FROM mcp_undo_kept) BETWEEN 1 AND {most_rows} THEN NOT {call} END";
const ROW_KEY: &str = " WHEN {number} THEN (SELECT ROW({key})::pg_catalog.text FROM CAST(texts[2] AS {table}) a WHERE texts[2] IS NOT NULL)";

/// A subtransaction has an id of its own, which this row then shares with the rows that the MERGE writes.
const MARK_MERGE: &str = "INSERT INTO {store} (id, step, table_no) VALUES ({id}, {step}, -1)";
const KEEP_INSERTED: &str = "
    INSERT INTO {store} (id, step, table_no, row_key, after)
    SELECT {id}, {step}, {number}, ROW({key})::pg_catalog.text, ROW(t.*)::pg_catalog.text FROM {source} t
    WHERE t.xmin = (SELECT xmin FROM {store} WHERE (id, step, wave, table_no) = ({id}, {step}, 0, -1) AND after IS NULL)
    LIMIT {most_rows} + 1 ON CONFLICT DO NOTHING";

type Edits = Vec<(Range<usize>, String)>;

/// One of a statement's modifications, with what Postgres says about it.
pub(super) struct Known<'a> {
    pub change: &'a Modification<'a>,
    pub table: (usize, &'a Table),
    /// These are the names of the columns that it returns, if anything reads them.
    pub returned: Option<Vec<String>>,
}

/// What runs in the place of one statement.
pub(super) struct Rewritten {
    pub before: Vec<OwnSql>,
    pub sql: String,
    pub after: Vec<OwnSql>,
    pub result: ResultForm,
}

#[derive(Clone, Copy, PartialEq)]
pub(super) enum ResultForm {
    Unchanged,
    /// The result is unchanged, and must count as many rows as were kept for the table with this number.
    OfMerge(usize),
    /// The rows are right, and the command is a `SELECT` in place of this one.
    Rows(Verb),
    /// The one value is the number of rows that this command changed.
    Count(Verb),
}

pub(super) struct Rewriter<'a> {
    pub entries: &'a Entries,
    pub reach: &'a Reach,
    pub step: usize,
    pub text: &'a str,
}

impl Rewriter<'_> {
    pub fn returns_old(&self, change: &Modification) -> bool {
        self.reach.returns_old && !change.shadows_versions(self.text)
    }

    pub fn is_logged_merge(&self, change: &Modification) -> bool {
        change.verb == Verb::Merge && !self.returns_old(change)
    }

    pub fn rewrite(&self, statement: &Modifications, all: &[Known]) -> Result<Rewritten, Unkept> {
        let needs_setting = |one: &Known| {
            !self.returns_old(one.change)
                && (one.change.verb == Verb::Merge || !one.change.assigned.is_empty())
        };
        if !self.reach.may_set && all.iter().any(needs_setting) {
            return Err(Unkept::NoSetConfig);
        }
        match all {
            [only] if self.is_logged_merge(only.change) && only.change.entry.is_none() => {
                self.log_merge(only)
            }
            _ if all.iter().any(|one| self.is_logged_merge(one.change)) => {
                Err(Unkept::Merge(MergeLimit::InsideWith))
            }
            _ => self.wrap(statement, all),
        }
    }

    fn wrap(&self, statement: &Modifications, all: &[Known]) -> Result<Rewritten, Unkept> {
        let changes = all.iter().flat_map(|Known { change, table: (_, table), .. }| {
            let ways =
                [change.may_delete.then_some(true), (!change.assigned.is_empty()).then_some(false)];
            ways.into_iter().flatten().map(|deletes| (table.oid, deletes))
        });
        let cascades = Cascades::of(self.entries, self.reach, self.step, changes.collect());
        let (mut edits, mut added, mut result) = (Edits::new(), Vec::new(), ResultForm::Unchanged);
        let mut query = self.text.get(statement.with_end..).unwrap_or_default().to_owned();
        for (place, one) in all.iter().enumerate() {
            let (name, names) =
                (format!("mcp_undo_{place}"), one.returned.as_deref().unwrap_or_default());
            let aliases: String =
                (0..names.len()).map(|place| format!(", value_{place}")).collect();
            let entry =
                format!("{name} (mcp_undo_texts{aliases}) AS ({}\n)", self.with_texts(one)?);
            let values = names
                .iter()
                .enumerate()
                .map(|(place, name)| format!("value_{place} AS {}", quote_identifier(name)));
            let values = values.collect::<Vec<_>>().join(", ");
            match (&one.change.entry, &one.returned) {
                (Some(place), None) => edits.push((place.clone(), entry)),
                (Some(place), Some(_)) => {
                    let own_name = entry_name(self.text, place);
                    edits.push((
                        place.clone(),
                        format!("{entry}, {own_name} AS (SELECT {values} FROM {name})"),
                    ));
                }
                (None, returned) => {
                    let verb = one.change.verb;
                    result = if returned.is_some() {
                        ResultForm::Rows(verb)
                    } else {
                        ResultForm::Count(verb)
                    };
                    let values = if returned.is_some() { &values } else { "pg_catalog.count(*)" };
                    // The rows are kept first, so that the limit is noticed while the statement still runs.
                    query = format!(
                        "SELECT {values} FROM {name} WHERE (SELECT pg_catalog.count(*) FROM mcp_undo_kept) >= 0"
                    );
                    added.push(entry);
                }
            }
        }
        added.push(format!("mcp_undo_kept AS ({})", self.keep(all, &cascades).as_str()));
        if let Some(call) = cascades.follow(&all.iter().map(|one| one.table.0).collect::<Vec<_>>())
        {
            let follow =
                self.entries.sql(FOLLOW, &[("{call}", &call), ("{most_rows}", &number(MOST_ROWS))]);
            added.push(format!("mcp_undo_followed AS ({})", follow.as_str()));
        }
        let with = match statement.with_end {
            0 => "WITH".into(),
            end => edited(self.text, 0..end, edits) + "\n,",
        };
        let again = cascades
            .updated()
            .map(|of| Task::read_again(self.entries, of, Moment::AfterStep(self.step)));
        Ok(Rewritten {
            before: Vec::new(),
            sql: format!("{with} {}\n{query}", added.join(",\n")),
            after: Vec::from_iter(run_once(self.entries, self.step, &again.collect::<Vec<_>>())),
            result,
        })
    }

    fn keep(&self, all: &[Known], cascades: &Cascades) -> OwnSql {
        // Postgres runs the statement itself first, and then what is left of its WITH, from the end.
        let each = all.iter().enumerate().rev().map(|(place, one)| {
            OwnSql::from("SELECT ")
                .number(one.table.0 as u128)
                .push(", mcp_undo_texts FROM mcp_undo_")
                .number(place as u128)
        });
        let reached = all.iter().filter(|one| cascades.reaches(one.table.1));
        let keys = reached.map(|one| {
            self.entries.of_table(one.table, ROW_KEY, &[("{key}", &columns("a", &one.table.1.key))])
        });
        let row_key =
            keys.fold(OwnSql::from("CASE table_no WHEN -1 THEN NULL"), OwnSql::push).push(" END");
        self.entries.sql(
            KEEP,
            &[
                ("{step}", &number(self.step)),
                ("{changes}", &OwnSql::join(&each.collect::<Vec<_>>(), " UNION ALL ")),
                ("{row_key}", &row_key),
                ("{most_rows}", &number(MOST_ROWS)),
                ("{most_bytes}", &number(MOST_BYTES)),
                ("{stop}", &if self.reach.may_set { STOP } else { "false" }.into()),
            ],
        )
    }

    /// Writes the modification so that its first returned value holds the row before and after.
    fn with_texts(
        &self,
        Known { change, table: (_, table), .. }: &Known,
    ) -> Result<String, Unkept> {
        let row = text_of(change.name);
        let version =
            |name| format!("CASE WHEN {name}.tableoid IS NOT NULL THEN {} END", text_of(name));
        let mut edits = Edits::new();
        let [before, after] = match change.verb {
            Verb::Delete => [row, "NULL".into()],
            Verb::Insert if change.assigned.is_empty() => ["NULL".into(), row],
            _ if self.returns_old(change) => ["old", "new"].map(version),
            Verb::Insert => [self.pass_conflicting_row(change, table, &mut edits), row],
            _ => [self.join_earlier_row(change, table, &mut edits)?, row],
        };
        let texts = format!("CASE WHEN {IS_FULL} THEN NULL ELSE ARRAY[{before}, {after}] END");
        edits.push(match &change.returning {
            Some(returning) => (returning.list_start..returning.list_start, format!(" {texts}, ")),
            None => (change.span.end..change.span.end, format!("\nRETURNING {texts}")),
        });
        Ok(edited(self.text, change.span.clone(), edits))
    }

    /// An upsert tests its condition on the row that it has locked, just before it updates that row.
    fn pass_conflicting_row(
        &self,
        change: &Modification,
        table: &Table,
        edits: &mut Edits,
    ) -> String {
        let (name, condition) = (change.name, change.condition.written_in(self.text));
        let pass = format!(
            "pg_catalog.set_config('mcp.undo_conflict', {}, true) IS NOT NULL",
            text_of(name)
        );
        edits.push((
            change.condition.clause.clone(),
            format!("\nWHERE CASE WHEN {condition} THEN {pass} END\n"),
        ));
        let take = "nullif(pg_catalog.concat(pg_catalog.current_setting('mcp.undo_conflict', true), \
                    pg_catalog.set_config('mcp.undo_conflict', '', true)), '')";
        match table.is_partitioned() {
            true => take.into(),
            // A row that a trigger then skipped would be left in the setting. An inserted row has no xmax.
            false => format!("CASE WHEN NOT {name}.xmax = '0' THEN {take} END"),
        }
    }

    /// The join gives the row as the statement's snapshot has it. If another session has changed it since,
    /// Postgres tests the condition again on the newer row, and that row is then passed on in a setting.
    fn join_earlier_row(
        &self,
        change: &Modification,
        table: &Table,
        edits: &mut Edits,
    ) -> Result<String, Unkept> {
        let name = change.name;
        let (mut values, mut matches) = (String::new(), String::new());
        for (place, column) in table
            .key
            .iter()
            .map(|column| quote_identifier(column))
            .chain(["tableoid".into()])
            .enumerate()
        {
            values += &format!(", o.{column} AS mcp_undo_key_{place}");
            matches += &format!(" AND mcp_undo_key_{place} = {name}.{column}");
        }
        let address =
            format!("pg_catalog.concat(mcp_undo_key_{}, mcp_undo_place, ' ')", table.key.len());
        let pass = format!(
            "pg_catalog.set_config('mcp.undo_newer', {address} || {}, true) IS NOT NULL",
            text_of(name)
        );
        let clause = format!(
            "\n{} (SELECT o.ctid AS mcp_undo_place, ROW(o.*) AS mcp_undo_row{values} FROM {} o) mcp_undo_earlier\n\
             WHERE {}{matches} AND CASE WHEN mcp_undo_place = {name}.ctid THEN true ELSE {pass} END\n",
            if change.has_from { "," } else { "FROM" },
            table.source().as_str(),
            change.condition.written_in(self.text),
        );
        edits.push((change.condition.clause.clone(), clause));
        // A star would take in our columns too, which does no harm only at the end of the list.
        for (returning, star) in
            change.returning.iter().flat_map(|it| it.stars.iter().map(move |star| (it, star)))
        {
            match change.has_from {
                false => edits.push((star.end - 1..star.end, format!(" {name}.*"))),
                true if star.end == returning.clause.end => {}
                true => return Err(Unkept::Statement),
            }
        }
        let newer = "pg_catalog.current_setting('mcp.undo_newer', true)";
        Ok(format!(
            "CASE WHEN {newer} <> '' AND pg_catalog.starts_with({newer}, {address}) \
             THEN pg_catalog.substr({newer}, pg_catalog.length({address}) + 1) ELSE mcp_undo_row::pg_catalog.text END"
        ))
    }

    /// Each `WHEN` locks its row and keeps it. Inserted rows are found afterwards, by their transaction.
    fn log_merge(
        &self,
        &Known { change, table: of @ (table_no, table), .. }: &Known,
    ) -> Result<Rewritten, Unkept> {
        let deleted = Vec::from_iter(change.may_delete.then_some((table.oid, true)));
        let cascades = Cascades::of(self.entries, self.reach, self.step, deleted);
        if cascades.reaches(table) {
            return Err(Unkept::Merge(MergeLimit::CascadesIntoItself));
        }
        let (name, Entries { store, id }, step) = (change.name, self.entries, self.step);
        let key = table.key.iter().map(|column| format!("{name}.{}", quote_identifier(column)));
        let key = key.collect::<Vec<_>>().join(", ");
        let follow = cascades.follow(&[table_no]);
        let edits = change.arms.iter().map(|arm| {
            let lock = match (table.may_lock, arm.deletes) {
                (false, _) => "",
                (true, true) => "FOR UPDATE",
                (true, false) => "FOR NO KEY UPDATE",
            };
            let (source, own_key) = (table.source(), columns("mcp_undo_locked", &table.key));
            format!(
                " AND CASE WHEN {} IS NOT TRUE THEN false WHEN {IS_FULL} THEN true \
                 WHEN NOT EXISTS (SELECT FROM {} mcp_undo_locked WHERE ({}) = ({key}) {lock}) THEN true \
                 WHEN {}({id}, {step}, {table_no}, ROW({key})::pg_catalog.text, {}, {}) THEN {} END ",
                arm.condition.written_in(self.text),
                source.as_str(),
                own_key.as_str(),
                store.as_str(),
                text_of(name),
                arm.deletes,
                follow.as_ref().filter(|_| arm.deletes).map_or("true", OwnSql::as_str),
            )
        });
        let edits = change.arms.iter().map(|arm| arm.condition.clause.clone()).zip(edits).collect();
        let parts = [
            ("{step}", &number(step)),
            ("{key}", &columns("t", &table.key)),
            ("{most_rows}", &number(MOST_ROWS)),
        ];
        let again = cascades
            .updated()
            .chain([of])
            .map(|of| Task::read_again(self.entries, of, Moment::AfterStep(step)));
        let inserted =
            change.may_insert.then(|| Task::once(self.entries.of_table(of, KEEP_INSERTED, &parts)));
        let tasks: Vec<Task> = again.chain(inserted).collect();
        Ok(Rewritten {
            before: vec!["SAVEPOINT mcp_undo_merge".into(), self.entries.sql(MARK_MERGE, &parts)],
            sql: edited(self.text, 0..self.text.len(), edits),
            after: ["RELEASE mcp_undo_merge".into()]
                .into_iter()
                .chain(run_once(self.entries, step, &tasks))
                .collect(),
            result: ResultForm::OfMerge(table_no),
        })
    }
}

/// Writes a statement that has the columns which `change` returns. It is only described, and never run.
pub(super) fn probe(text: &str, statement: &Modifications, change: &Modification) -> String {
    let Some(entry) = &change.entry else { return text.into() };
    let (with, rest) = text.split_at_checked(statement.with_end).unwrap_or_default();
    format!("{with}\n, mcp_undo_rest AS ({rest}\n) TABLE {}", entry_name(text, entry))
}

fn entry_name<'a>(text: &'a str, entry: &Range<usize>) -> &'a str {
    text.get(entry.clone()).and_then(|entry| tokens(entry).next()).map_or("", |name| name.text)
}

fn text_of(row: &str) -> String {
    format!("ROW({row}.*)::pg_catalog.text")
}
