//! A dry run's look at the rows that its last statement changes.
//!
//! Each way to get them is only planned, until Postgres accepts one, so the statement runs once.

use serde::Deserialize;

use super::{Effect, Error, Page, Rows, Script, WriteTransaction, decode, transaction::Step};
use crate::{
    pg::{Overflow, Param, RawValue, Reply, ResultSet, RowLimits},
    sql::{Before, Change, PREVIEW_PREFIX, RowChange},
};

const MOST_SHOWN: usize = 5;
/// Beside each of the caller's rows travel four copies of the table's.
const ROOM: usize = 8;

/// The same row has the same place in both.
#[derive(Default)]
pub(crate) struct Changes {
    /// As the statement names it.
    pub table: String,
    /// These are the columns of its primary key, quoted where they need it.
    pub key: Vec<String>,
    pub before: Option<Rows>,
    pub after: Option<Rows>,
    pub unshown: Option<Unshown>,
}

#[derive(Clone, Copy)]
pub(crate) enum Unshown {
    /// Row-level security applies.
    Policies,
    /// Postgres would not return the rows, or the statement is too much for our parser.
    All,
    Earlier,
}

#[derive(Deserialize)]
struct Target {
    name: String,
    kind: char,
    key: Vec<String>,
    /// Then a key may be repeated in a table that inherits.
    has_heirs: bool,
    has_policies: bool,
    returns_old: bool,
}

struct Planned {
    sql: String,
    has_before: bool,
    key: Vec<String>,
}

impl WriteTransaction<'_> {
    pub(crate) async fn run_previewed(
        &mut self,
        script: &Script<'_>,
        params: &[Param<'_>],
        page: Page,
    ) -> Result<(Effect, Rows, Changes), Error> {
        let mut all = match script.statements().len() - 1 {
            0 => Reply::default(),
            earlier => self.run_steps(script, 0..earlier).await?,
        };
        let limits = page.limits(&self.inner.session.target, Overflow::Drain);
        let statement = &script.last.statement;
        let is_plain = script.last.sql() == statement.text;
        let change = RowChange::of(statement).filter(|_| is_plain);
        let page = match change.as_ref().is_some_and(RowChange::returns_rows) {
            true => page,
            false => Page { limit: MOST_SHOWN, offset: 0 },
        };
        let planned = match &change {
            Some(change) => self.plan(change, params, page).await?.map(|it| (it, change)),
            None => Err(Unshown::All),
        };
        let changes = match planned {
            Ok((planned, change)) => {
                self.run_last_preludes(script).await?;
                let wide = RowLimits {
                    skip: page.offset,
                    rows: page.limit,
                    bytes: limits.bytes * ROOM,
                    ..limits
                };
                let mut reply =
                    self.inner.run(&[Step::RunForCaller(&planned.sql, params)], wide).await?;
                if let Some(error) = reply.error.take() {
                    return Err(script.rejection_of_last(error.without(b"P")));
                }
                let (own, changes) =
                    split(&reply.results.pop().unwrap_or_default(), change, &planned);
                all.extend(Reply { results: vec![own], ..reply });
                changes
            }
            Err(why) => {
                all.extend(self.run_last(script, params, limits).await?);
                let is_change =
                    change.is_some() || statement.starts_with_any(&["insert", "update", "delete"]);
                Changes { unshown: is_change.then_some(why), ..Changes::default() }
            }
        };
        Ok((Effect::of_script(&all), Rows::new(all, &limits), changes))
    }

    async fn plan(
        &mut self,
        change: &RowChange<'_>,
        params: &[Param<'_>],
        page: Page,
    ) -> Result<Result<Planned, Unshown>, Error> {
        let mut target: Option<Target> = None;
        let look_up = async |it: &mut Self| {
            target =
                it.records(include_str!("preview_target.sql"), &[Some(change.table)]).await?.pop();
            Ok(())
        };
        self.attempt(look_up).await?;
        let Some(target) = target else { return Ok(Err(Unshown::All)) };
        if target.has_policies {
            return Ok(Err(Unshown::Policies));
        }
        let address = ["ctid".to_owned()];
        for before in target.ways(change, &address) {
            let sql = change.query(before, page.offset + page.limit);
            let explain = async |it: &mut Self| {
                let steps = [Step::RunForCaller(&format!("EXPLAIN {sql}"), params)];
                it.inner
                    .run(&steps, RowLimits::NONE)
                    .await?
                    .error
                    .map_or(Ok(()), |error| Err(Error::rejected(error)))
            };
            if self.attempt(explain).await? {
                let has_before = !matches!(before, Before::Nowhere);
                return Ok(Ok(Planned { sql, has_before, key: target.key.clone() }));
            }
        }
        Ok(Err(Unshown::All))
    }
}

impl Target {
    /// The best first.
    fn ways<'a>(&'a self, change: &RowChange, address: &'a [String]) -> Vec<Before<'a>> {
        let has_key = !self.key.is_empty() && !self.has_heirs;
        let key = match change.change {
            Change::Insert => return vec![Before::Nowhere],
            Change::Delete => return vec![Before::Returned],
            _ if has_key => Some(self.key.as_slice()),
            Change::Update if matches!(self.kind, 'r' | 'p') => Some(address),
            Change::Update | Change::Upsert => None,
        };
        let old = (self.returns_old && !change.shadows_old).then_some(Before::Old);
        let snapshot = key.map(|key| Before::Snapshot { table: &self.name, key });
        old.into_iter().chain(snapshot).chain([Before::Nowhere]).collect()
    }
}

/// Into the result that the statement itself would have given, and the rows that it changed.
fn split(set: &ResultSet, change: &RowChange, planned: &Planned) -> (ResultSet, Changes) {
    let name = |index: usize| set.columns.get(index).map_or("", |column| &column.name);
    let last = set.columns.len().saturating_sub(1);
    let first = (0..last).find(|&index| name(index).strip_prefix(PREVIEW_PREFIX) == Some("after"));
    let first = first.map_or(last, |after| after + 1);
    let count = match set.row(0).nth(last) {
        Some(RawValue::Whole(digits)) => String::from_utf8_lossy(digits).parse().unwrap_or(0),
        _ => set.rows_seen,
    };

    let theirs: Vec<usize> =
        (0..first).filter(|&index| !name(index).starts_with(PREVIEW_PREFIX)).collect();
    let mut own = set.part(&theirs, if change.returns_rows() { usize::MAX } else { 0 });
    own.rows_seen = if change.returns_rows() { count } else { 0 };
    own.tag = change.verb.tag(count as u64);

    let has_after = change.change != Change::Delete;
    let middle = match (planned.has_before, has_after) {
        (true, true) => first.midpoint(last),
        (true, false) => last,
        (false, _) => first,
    };
    let side = |columns: std::ops::Range<usize>| {
        let results = vec![set.part(&columns.collect::<Vec<_>>(), MOST_SHOWN)];
        Rows::new(Reply { results, ..Reply::default() }, &decode::LIMITS)
    };
    let lacks_before = !planned.has_before && change.change != Change::Insert;
    let changes = Changes {
        table: change.table.into(),
        key: planned.key.clone(),
        before: planned.has_before.then(|| side(first..middle)),
        after: has_after.then(|| side(middle..last)),
        unshown: lacks_before.then_some(Unshown::Earlier),
    };
    (own, changes)
}
