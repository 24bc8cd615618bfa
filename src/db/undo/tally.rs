//! Checks, once a script has run, that what was kept is enough to reverse it.

use serde::Deserialize;

use super::{
    MOST_BYTES, MOST_ROWS, Unkept,
    cascades::{Task, run_once},
    entries::Moment,
    keep::Keeping,
    records::{About, Counts, KeptTable, Viewer},
    rewrite::IS_FULL,
};
use crate::{
    db::{Error, WriteTransaction, reach::Written},
    sql::OwnSql,
};

const TALLY: &str = "
    SELECT {is_full} IS TRUE AS is_full, ({written}) AS written, EXISTS ({expired}) AS has_expired,
           (SELECT coalesce(pg_catalog.json_agg(one), '[]') FROM (
                SELECT step, table_no,
                       pg_catalog.count(*) FILTER (WHERE before IS NULL AND after IS NOT NULL) AS inserted,
                       pg_catalog.count(*) FILTER (WHERE before IS NOT NULL AND after IS NOT NULL) AS updated,
                       pg_catalog.count(*) FILTER (WHERE before IS NOT NULL AND after IS NULL) AS deleted,
                       pg_catalog.sum(coalesce(pg_catalog.octet_length(before), 0) + coalesce(pg_catalog.octet_length(after), 0)) AS bytes,
                       pg_catalog.bool_or(after = '') IS TRUE AS has_lost_row,
                       pg_catalog.min(after) FILTER (WHERE table_no < 0) AS failure
                FROM {store} WHERE id = {id} GROUP BY 1, 2 ORDER BY 1, 2) one) AS parts";
const DISCARD: &str = "DELETE FROM {store} WHERE id = {id}";

/// Who makes a write, and what is shown of it later.
pub(crate) struct Author<'a> {
    pub viewer: Viewer<'a>,
    pub caller: &'a str,
    /// This tells callers apart, where two may share a name.
    pub owner: &'a str,
    pub masked_sql: String,
}

pub(crate) struct Kept {
    /// This is `None` if no row changed.
    pub id: Option<u64>,
    /// Triggers or functions wrote to these tables. It is `None` if there are triggers, and no counts.
    pub uncovered: Option<Vec<String>>,
    /// Whether earlier writes are due to be forgotten.
    pub has_expired: bool,
}

#[derive(Deserialize, Default)]
struct Tally {
    is_full: bool,
    has_expired: bool,
    written: Written,
    parts: Vec<TalliedPart>,
}

#[derive(Deserialize)]
struct TalliedPart {
    step: usize,
    table_no: isize,
    #[serde(flatten)]
    counts: Counts,
    bytes: usize,
    has_lost_row: bool,
    failure: Option<String>,
}

impl WriteTransaction<'_> {
    /// Lets deferred triggers fire, and checks that every row was kept. What it decides is stored with
    /// the commit.
    pub(crate) async fn finish_keeping(
        &mut self,
        keeping: Keeping,
        author: Author<'_>,
    ) -> Result<Result<Kept, Unkept>, Error> {
        let Keeping { entries, reach, steps, .. } = &keeping;
        let tables = || reach.tables.iter().enumerate();
        let may_change_again = tables().any(|(_, table)| {
            table.has_later_triggers() || table.has_triggers() && steps.len() > 1
        });
        let again = tables().filter(|(_, table)| may_change_again && table.obstacle().is_none());
        let again: Vec<Task> =
            again.map(|of| Task::read_again(entries, of, Moment::AfterWrite)).collect();
        let mut script = keeping.due.clone();
        script.push("SET CONSTRAINTS ALL IMMEDIATE".into());
        script.extend(run_once(entries, 1, &again));
        script.push(entries.sql(
            TALLY,
            &[
                ("{is_full}", &IS_FULL.into()),
                ("{written}", &Written::sql()),
                ("{expired}", &author.viewer.any_expired(&entries.store)),
            ],
        ));
        let mut tally: Tally =
            self.own_script(OwnSql::join(&script, ";\n")).await?.pop().unwrap_or_default();
        let written = std::mem::take(&mut tally.written).since(&reach.written);
        if let Some(why) = keeping.gap(&tally, &written) {
            self.at_commit.push(entries.sql(DISCARD, &[]));
            return Ok(Err(why));
        }

        let rows_of = |number: usize| {
            let own = tally.parts.iter().filter(|part| part.table_no == number as isize);
            own.map(|part| part.counts.total()).sum::<u64>()
        };
        let has_triggers = tables().any(|(_, table)| table.has_triggers());
        // A row counts once for each key that updates it.
        let ways_to = |number: usize| {
            reach
                .edges
                .iter()
                .filter(|edge| reach.table(edge.child).is_some_and(|it| it.0 == number))
                .count()
        };
        let uncovered = written
            .unexplained(&reach.tables, |number| rows_of(number) * ways_to(number).max(1) as u64);
        let uncovered = (written.0.is_some() || !has_triggers).then_some(uncovered);
        let parts = tally.parts.iter().filter_map(|part| {
            Some((part.step, usize::try_from(part.table_no).ok()?, part.counts))
        });
        let about = About {
            caller: author.caller.into(),
            owner: author.owner.into(),
            sql: author.masked_sql,
            tables: tables()
                .map(|(number, table)| (rows_of(number) > 0).then(|| KeptTable::of(table)))
                .collect(),
            parts: parts.collect(),
            uncovered: uncovered.clone().unwrap_or_default(),
        };
        let has_rows = !about.parts.is_empty();
        self.at_commit.push(if has_rows {
            about.insert(entries)
        } else {
            entries.sql(DISCARD, &[])
        });
        Ok(Ok(Kept {
            id: has_rows.then_some(entries.id),
            uncovered,
            has_expired: tally.has_expired,
        }))
    }
}

impl Keeping {
    /// Says why what was kept is not enough to reverse the write, if it is not.
    fn gap(&self, Tally { is_full, parts, .. }: &Tally, written: &Written) -> Option<Unkept> {
        let failure = parts.iter().find_map(|part| part.failure.as_deref());
        let kept = || parts.iter().filter(|part| part.table_no >= 0);
        let rows = |part: &TalliedPart| part.counts.total();
        if *is_full
            || failure == Some("limit")
            || kept().map(rows).sum::<u64>() > MOST_ROWS as u64
            || kept().map(|part| part.bytes as u64).sum::<u64>() > MOST_BYTES as u64
        {
            return Some(Unkept::OverLimit);
        }
        let is_miscounted = |(&(step, table_no), &count): (&(usize, usize), &u64)| {
            kept()
                .filter(|part| (part.step, part.table_no) == (step, table_no as isize))
                .map(rows)
                .sum::<u64>()
                != count
        };
        if parts.iter().any(|part| part.has_lost_row) || self.merged.iter().any(is_miscounted) {
            return Some(Unkept::LostRows);
        }
        let children = self.reach.edges.iter().filter_map(|edge| self.reach.table(edge.child));
        let mut changed = children.filter(|(number, child)| {
            let own: u64 = kept().filter(|part| part.table_no == *number as isize).map(rows).sum();
            written.rows_in(child).is_none_or(|rows| rows > own)
        });
        let blocked = changed.find_map(|(_, child)| {
            Some(Unkept::Cascade(child.shown(), child.obstacle_to_cascade()?))
        });
        blocked.or(failure.map(|code| Unkept::Failed(code.into())))
    }
}
