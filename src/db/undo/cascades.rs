//! SQL that keeps the rows which foreign keys are about to change, and that reads rows again once
//! they and triggers have acted. Our function runs it, so that no failure of it fails the write.

use super::{
    MOST_ROWS,
    entries::{Entries, Moment, column, columns, differ, list, number},
};
use crate::db::reach::{Edge, Reach, Table};
use crate::sql::OwnSql;

/// `$1` is the wave of the parents. A row that a second key reaches keeps its first `before`.
const FOLLOW: &str = "
    INSERT INTO {store} AS kept (id, step, wave, table_no, row_key, before, after)
    SELECT {id}, {step}, $1 + 1, {number}, ROW({key})::pg_catalog.text, ROW(c.*)::pg_catalog.text, {after}
    FROM {store} u, CAST(u.before AS {parent}) b, CAST(u.after AS {parent}) a, {source} c
    WHERE (u.id, u.step, u.wave, u.table_no) = ({id}, {step}, $1, {parent_number}) AND u.before IS NOT NULL
      AND {is_due} AND ({refers}) = ({referred})
    LIMIT {most} + 1 FOR {lock} OF c
    ON CONFLICT (id, step, table_no, row_key) WHERE row_key IS NOT NULL
    DO UPDATE SET wave = excluded.wave, after = {merged} WHERE kept.after IS DISTINCT FROM {merged}";
const MERGED: &str = "(SELECT ROW({values})::pg_catalog.text FROM CAST(kept.after AS {table}) c, CAST(excluded.after AS {table}) e
                       WHERE kept.after IS NOT NULL)";
/// An empty text marks a row that is no longer under its key.
const READ_AGAIN: &str = "
    UPDATE {store} kept
    SET after = coalesce((SELECT ROW(t.*)::pg_catalog.text FROM CAST(kept.after AS {table}) a, {source} t WHERE ({own_key}) = ({kept_key})), '')
    WHERE ctid = ANY (ARRAY(SELECT entry FROM ({differences}) d WHERE expected IS NOT NULL))";
const CALL: &str = "{store}({id}, {step}, ARRAY[{pending}], ARRAY[{parents}], ARRAY[{children}], ARRAY[{statements}])";

/// A statement for our function. It runs when `parent` has gained rows, and adds rows to `child`.
pub(super) struct Task {
    parent: usize,
    child: Option<usize>,
    sql: OwnSql,
}

pub(super) struct Cascades<'a> {
    pub entries: &'a Entries,
    pub reach: &'a Reach,
    /// These are the keys that can act after this step, and whose tables' rows can be kept.
    pub edges: Vec<&'a Edge>,
    pub step: usize,
}

impl<'a> Cascades<'a> {
    /// Each of `changes` is a table's oid, with whether its rows are deleted or else updated.
    pub fn of(
        entries: &'a Entries,
        reach: &'a Reach,
        step: usize,
        mut changes: Vec<(u32, bool)>,
    ) -> Self {
        let can_keep = |edge: &&Edge| {
            reach.table(edge.child).is_some_and(|(_, child)| child.obstacle_to_cascade().is_none())
        };
        let (mut unused, mut edges): (Vec<&Edge>, Vec<&Edge>) =
            (reach.edges.iter().filter(can_keep).collect(), Vec::new());
        while let Some(change) = changes.pop() {
            for edge in unused.extract_if(.., |edge| (edge.parent, edge.is_after_delete) == change)
            {
                changes.push((edge.child, edge.deletes()));
                edges.push(edge);
            }
        }
        Self { entries, reach, edges, step }
    }

    pub fn reaches(&self, table: &Table) -> bool {
        self.edges.iter().any(|edge| edge.child == table.oid)
    }

    /// Writes the call that follows every key from the tables with these numbers, if there is any.
    pub fn follow(&self, from: &[usize]) -> Option<OwnSql> {
        let tasks = self.edges.iter().filter_map(|edge| self.task_for(edge));
        call(self.entries, self.step, from, &tasks.collect::<Vec<_>>())
    }

    /// Gives the tables whose rows a key updates. What becomes of those rows is only predicted.
    pub fn updated(&self) -> impl Iterator<Item = (usize, &'a Table)> {
        let is_updated = |table: &Table| {
            self.edges.iter().any(|edge| edge.child == table.oid && !edge.deletes())
        };
        self.reach.tables.iter().enumerate().filter(move |(_, table)| is_updated(table))
    }

    fn task_for(&self, edge: &Edge) -> Option<Task> {
        let (parent_no, parent) = self.reach.table(edge.parent)?;
        let of @ (child_no, child) = self.reach.table(edge.child)?;
        let (refers, referred) =
            (edge.pairs.iter().map(|pair| &pair.0), edge.pairs.iter().map(|pair| &pair.1));
        let values = |changed: &dyn Fn(&(String, String)) -> OwnSql| {
            list(child.columns.iter().map(|own| {
                let pair = edge.pairs.iter().find(|pair| pair.0 == own.name);
                pair.map_or_else(|| column("c", &own.name), changed)
            }))
        };
        // Only the key's own columns need be right, since the row is read again by them.
        let predicted = values(&|(own, theirs)| {
            if edge.action == 'c' { column("a", theirs) } else { column("c", own) }
        });
        let [after, merged] = match edge.deletes() {
            true => ["NULL".into(), "NULL".into()],
            false => [
                OwnSql::from("ROW(").push(predicted).push(")::pg_catalog.text"),
                match edge.action {
                    'c' => self.entries.of_table(
                        of,
                        MERGED,
                        &[("{values}", &values(&|(own, _)| column("e", own)))],
                    ),
                    _ => "kept.after".into(),
                },
            ],
        };
        let is_due = match edge.is_after_delete {
            true => "u.after IS NULL".into(),
            false => {
                OwnSql::from("u.after IS NOT NULL AND ").push(differ(["a", "b"], referred.clone()))
            }
        };
        // A row that is a parent in turn must gain no child meanwhile.
        let is_parent = edge.deletes()
            || self.edges.iter().any(|next| next.parent == child.oid && !next.is_after_delete);
        let sql = self.entries.of_table(
            of,
            FOLLOW,
            &[
                ("{step}", &number(self.step)),
                ("{parent}", &parent.sql()),
                ("{parent_number}", &number(parent_no)),
                ("{key}", &columns("c", &child.key)),
                ("{refers}", &columns("c", refers)),
                ("{referred}", &columns("b", referred)),
                ("{after}", &after),
                ("{merged}", &merged),
                ("{is_due}", &is_due),
                ("{most}", &number(MOST_ROWS)),
                ("{lock}", &if is_parent { "UPDATE" } else { "NO KEY UPDATE" }.into()),
            ],
        );
        Some(Task { parent: parent_no, child: Some(child_no), sql })
    }
}

impl Edge {
    fn deletes(&self) -> bool {
        self.is_after_delete && self.action == 'c'
    }
}

impl Task {
    /// Runs once, whatever has gained rows.
    pub fn once(sql: OwnSql) -> Self {
        Self { parent: 0, child: None, sql }
    }

    /// Brings the `after` of a table's rows up to date.
    pub fn read_again(entries: &Entries, of: (usize, &Table), moment: Moment) -> Self {
        let (own, kept) = (columns("t", &of.1.key), columns("a", &of.1.key));
        let differences = entries.differences(of, moment, false);
        Self::once(entries.of_table(
            of,
            READ_AGAIN,
            &[("{own_key}", &own), ("{kept_key}", &kept), ("{differences}", &differences)],
        ))
    }
}

/// Writes a statement that runs tasks which were made by `Task::once`, if there are any.
pub(super) fn run_once(entries: &Entries, step: usize, tasks: &[Task]) -> Option<OwnSql> {
    call(entries, step, &[0], tasks).map(|call| OwnSql::from("SELECT ").push(call))
}

fn call(entries: &Entries, step: usize, pending: &[usize], tasks: &[Task]) -> Option<OwnSql> {
    let children = tasks.iter().map(|task| task.child.map_or("-1".into(), number));
    let parts = [
        ("{step}", &number(step)),
        ("{pending}", &list(pending.iter().copied().map(number))),
        ("{parents}", &list(tasks.iter().map(|task| number(task.parent)))),
        ("{children}", &list(children)),
        ("{statements}", &list(tasks.iter().map(|task| OwnSql::literal(task.sql.as_str())))),
    ];
    (!tasks.is_empty()).then(|| entries.sql(CALL, &parts))
}
