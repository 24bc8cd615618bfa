//! The claim on a migration's name: who is running it, and how far it has come.

use std::{collections::BTreeSet, time::Duration};

use serde::Deserialize;

use super::{is_work, wording};
use crate::{
    db::{
        self, Horizon, Marker, Param, Record, WriteTransaction, Writer,
        own_tables::{Found, LEDGER, MIGRATION_CLAIMS as CLAIMS},
    },
    output::Failure,
    sql::OwnSql,
    tools::sql::apply_migration::{
        Job, advice, answer,
        ledger::{self, Earlier, Entry, Ledger, Purpose},
    },
};

/// How long a call waits for another that has the claim.
const PATIENCE: Duration = Duration::from_secs(3);
/// A claim that stands still this long, with nothing running, was left by a call that died. If that
/// call is only slow, it finds the claim gone and stops.
const ABANDONED_AFTER: Duration = Duration::from_secs(2);
const INTERVAL: Duration = Duration::from_millis(100);

const ADD: &str =
    "INSERT INTO {table} (name, claimed_by) VALUES ($1, $2) ON CONFLICT DO NOTHING RETURNING name";
const REMOVE: &str = "DELETE FROM {table} WHERE name = $1";
const READ: &str = "SELECT runner, done, done_checksum AS checksum, begun_checksum IS NOT NULL AS has_begun \
                    FROM {table} WHERE name = $1 FOR UPDATE";
const TAKE: &str = "UPDATE {table} SET runner = $2 WHERE name = $1";
const ADVANCE: &str = "UPDATE {table} SET done = $3, done_checksum = $4, begun_checksum = NULL \
                       WHERE name = $1 AND runner = $2 RETURNING name";
const BEGIN_ALONE: &str =
    "UPDATE {table} SET begun_checksum = $3 WHERE name = $1 AND runner = $2 RETURNING name";
const GIVE_UP: &str =
    "UPDATE {table} SET begun_checksum = NULL, runner = NULL WHERE name = $1 AND runner = $2";
/// The row was last written just before the statement was sent. `$2` makes sure that it is this file's statement.
const HORIZON: &str = "SELECT xmin::pg_catalog.text AS xid, claimed_at::pg_catalog.text AS at FROM {table} WHERE name = $1 AND begun_checksum = $2";
const SETTLE_AS_DONE: &str = "UPDATE {table} SET done = done + 1, done_checksum = begun_checksum, begun_checksum = NULL, runner = NULL \
                              WHERE name = $1 AND begun_checksum = $2";
const SETTLE_AS_UNDONE: &str = "UPDATE {table} SET begun_checksum = NULL, runner = NULL WHERE name = $1 AND begun_checksum = $2";
const REMOVE_UNUSED: &str =
    "DELETE FROM {table} WHERE name = $1 AND runner IS NULL AND done = 0 RETURNING name";
const COMMENT: &str =
    "SELECT pg_catalog.obj_description(pg_catalog.to_regclass($1), 'pg_class') AS text";

pub struct Claim<'a> {
    entry: &'a Entry<'a>,
    pub marker: Marker,
    pub progress: Progress,
    is_unlogged: bool,
}

#[derive(Clone, Default, PartialEq)]
pub struct Progress {
    /// How many statements are done.
    pub done: usize,
    pub checksum: String,
}

pub enum Taken<'a> {
    Ours(Claim<'a>),
    Recorded(Earlier),
}

#[derive(Deserialize, PartialEq)]
struct Held {
    runner: Option<String>,
    done: usize,
    checksum: String,
    has_begun: bool,
}

enum Attempt<'a> {
    Taken(Taken<'a>),
    /// `None` if its row could not be read, as while a statement's transaction has it locked.
    Busy(Option<Held>),
    LostInCrash,
}

impl<'a> Claim<'a> {
    /// Fails if the migration is running elsewhere, or is in doubt.
    pub async fn take(job: &'a Job<'a>, writer: &mut Writer<'_>) -> Result<Taken<'a>, Failure> {
        let (marker, started) = (writer.marker()?, writer.reader().now());
        let (mut last_seen, mut still_since, mut abandoned) = (None, started, None);
        loop {
            let attempt = Self::attempt(job, writer, marker, abandoned.as_ref()).await;
            let held = match attempt.map_err(advice::not_started)? {
                Attempt::Taken(taken) => return Ok(taken),
                Attempt::LostInCrash => return Err(wording::lost_in_crash(job)),
                Attempt::Busy(held) => held,
            };
            let runner = held.as_ref().and_then(|held| Marker::from_id(held.runner.as_ref()?));
            let is_running = match runner {
                Some(runner) => writer.progress_of(runner).await?.is_some(),
                None => held.is_none(),
            };
            let now = writer.reader().now();
            if is_running || held != last_seen {
                (last_seen, still_since) = (held, now);
            }
            match last_seen.take_if(|_| now.saturating_sub(still_since) >= ABANDONED_AFTER) {
                Some(held) if held.has_begun => settle(job, writer, &held).await?,
                Some(held) => abandoned = Some(held),
                None if still_since.saturating_sub(started) >= PATIENCE => {
                    return Err(wording::running(job));
                }
                None => writer.pause(INTERVAL).await,
            }
        }
    }

    /// Takes the claim if it is free, or is just as it was when it was found `abandoned`.
    async fn attempt(
        job: &'a Job<'a>,
        writer: &mut Writer<'_>,
        marker: Marker,
        abandoned: Option<&Held>,
    ) -> Result<Attempt<'a>, db::Error> {
        let entry = &job.entry;
        let (mut transaction, (ledger, table)) =
            writer.begin_with_tables(async |it| open(it, entry.schema).await).await?;
        let name = Some(entry.name);
        let read = async {
            let is_new =
                has_rows(&mut transaction, entry, ADD, &[name, Some(entry.applied_by)]).await?;
            let held: Option<Held> =
                transaction.records(CLAIMS.sql(entry.schema, READ), &[name]).await?.pop();
            Ok::<_, db::Error>((is_new, held))
        };
        let (is_new, held) = match read.await {
            Err(error) if error.sqlstate() == Some("55P03") => return Ok(Attempt::Busy(None)),
            read => read?,
        };
        // After the claim, so that a call that has just finished is seen in the ledger.
        if let Some(earlier) = ledger.look_up(&mut transaction, entry).await? {
            return Ok(Attempt::Taken(Taken::Recorded(earlier)));
        }
        let is_free =
            |held: &Held| !held.has_begun && (held.runner.is_none() || abandoned == Some(held));
        let held = match held {
            Some(held) if is_free(&held) => held,
            held => {
                transaction.roll_back().await;
                return Ok(Attempt::Busy(held));
            }
        };
        if is_new
            && table.is_unlogged
            && !remember(&mut transaction, entry, BTreeSet::insert).await?
        {
            return Ok(Attempt::LostInCrash);
        }
        has_rows(&mut transaction, entry, TAKE, &[name, Some(&marker.id())]).await?;
        transaction.commit().await?;
        answer::note_on_ledger(job, &ledger);
        let progress = Progress { done: held.done, checksum: held.checksum };
        Ok(Attempt::Taken(Taken::Ours(Self {
            entry,
            marker,
            progress,
            is_unlogged: table.is_unlogged,
        })))
    }

    /// It counts only if the transaction commits.
    pub async fn advance(
        &self,
        transaction: &mut WriteTransaction<'_>,
        next: &Progress,
    ) -> Result<(), Failure> {
        self.update(transaction, ADVANCE, &[Some(&next.done.to_string()), Some(&next.checksum)])
            .await
    }

    pub async fn begin_alone(
        &self,
        writer: &mut Writer<'_>,
        next: &Progress,
    ) -> Result<(), Failure> {
        let mut transaction = writer.begin_read_committed().await?;
        self.update(&mut transaction, BEGIN_ALONE, &[Some(&next.checksum)]).await?;
        Ok(transaction.commit().await.map_err(db::Error::without_doubt)?)
    }

    pub async fn end_alone(&self, writer: &mut Writer<'_>, next: &Progress) -> Result<(), Failure> {
        let mut transaction = writer.begin_read_committed().await?;
        self.advance(&mut transaction, next).await?;
        Ok(transaction.commit().await?)
    }

    /// A statement in doubt keeps its mark and its runner, by which a retry can see whether it still runs.
    pub async fn give_up(
        &self,
        writer: &mut Writer<'_>,
        is_in_doubt: bool,
    ) -> Result<(), db::Error> {
        if is_in_doubt {
            return Ok(());
        }
        let (mut transaction, name) = (writer.begin_read_committed().await?, Some(self.entry.name));
        has_rows(&mut transaction, self.entry, GIVE_UP, &[name, Some(&self.marker.id())]).await?;
        if has_rows(&mut transaction, self.entry, REMOVE_UNUSED, &[name]).await? {
            self.forget(&mut transaction).await?;
        }
        transaction.commit().await
    }

    /// Moves the migration into the ledger. Gives its version and its entry.
    pub async fn finish(
        &self,
        writer: &mut Writer<'_>,
    ) -> Result<(u64, Option<Earlier>), db::Error> {
        let mut transaction = writer.begin_read_committed().await?;
        let (ledger, _) = open(&mut transaction, self.entry.schema).await?;
        has_rows(&mut transaction, self.entry, REMOVE, &[Some(self.entry.name)]).await?;
        self.forget(&mut transaction).await?;
        let version = ledger::record_done(&mut transaction, self.entry).await?;
        let entry = ledger.look_up(&mut transaction, self.entry).await?;
        transaction.commit().await.map(|()| (version, entry))
    }

    async fn update(
        &self,
        transaction: &mut WriteTransaction<'_>,
        sql: &'static str,
        values: &[Param<'_>],
    ) -> Result<(), Failure> {
        let runner = self.marker.id();
        let params = [&[Some(self.entry.name), Some(runner.as_str())], values].concat();
        match has_rows(transaction, self.entry, sql, &params).await? {
            true => Ok(()),
            false => Err(wording::taken_over()),
        }
    }

    async fn forget(&self, transaction: &mut WriteTransaction<'_>) -> Result<(), db::Error> {
        if self.is_unlogged {
            // Only the table's owner can, and a name that stays does no harm once it is in the ledger.
            let forget = async |it: &mut WriteTransaction<'_>| {
                remember(it, self.entry, |names, name| names.remove(&name)).await.map(drop)
            };
            transaction.attempt(forget).await?;
        }
        Ok(())
    }
}

/// Asks Postgres what became of the statement that a dead call had sent, and frees the claim if it can tell.
async fn settle(job: &Job<'_>, writer: &mut Writer<'_>, held: &Held) -> Result<(), Failure> {
    let entry = &job.entry;
    let index = (0..entry.statement_count).filter(|index| is_work(job, *index)).nth(held.done);
    let step = index.map(|index| job.script.step(index));
    let begun = step.map(|step| step.checksum_after(&held.checksum));
    let params = [Some(entry.name), begun.as_deref()];
    let horizon: Option<Horizon> = writer
        .begin_read_committed()
        .await?
        .records(CLAIMS.sql(entry.schema, HORIZON), &params)
        .await?
        .pop();
    let took_effect = match step.zip(horizon) {
        Some((step, horizon)) => writer.took_effect(&step.statement, &horizon).await?,
        None => None,
    };
    let sql = match took_effect.ok_or_else(|| wording::in_doubt(job, held.done))? {
        true => SETTLE_AS_DONE,
        false => SETTLE_AS_UNDONE,
    };
    let mut transaction = writer.begin_read_committed().await?;
    has_rows(&mut transaction, entry, sql, &params).await?;
    Ok(transaction.commit().await.map_err(db::Error::without_doubt)?)
}

/// For a migration that runs in one transaction, and has its turn. Until that ends, no other call
/// can claim its name.
pub async fn is_unfinished(
    transaction: &mut WriteTransaction<'_>,
    entry: &Entry<'_>,
) -> Result<bool, db::Error> {
    let table = transaction.find_table(entry.schema, &CLAIMS).await?;
    if !table.exists() {
        return Ok(false);
    }
    CLAIMS.check_rights(entry.schema, &table)?;
    if !has_rows(transaction, entry, ADD, &[Some(entry.name), Some(entry.applied_by)]).await? {
        return Ok(true);
    }
    has_rows(transaction, entry, REMOVE, &[Some(entry.name)]).await?;
    Ok(table.is_unlogged && remembered(transaction, entry).await?.contains(entry.name))
}

async fn open(
    transaction: &mut WriteTransaction<'_>,
    schema: &str,
) -> Result<(Ledger, Found), db::Error> {
    let found = transaction.find_table(schema, &LEDGER).await?;
    let ledger = Ledger::open(transaction, schema, found, Purpose::ApplyOutOfTurn).await?;
    let found = transaction.find_table(schema, &CLAIMS).await?;
    if !found.exists() {
        // A migration that began before there was such a table has not guarded its name in it.
        ledger::take_turn(transaction, schema).await?;
    }
    Ok((ledger, transaction.open_table(schema, &CLAIMS, found).await?))
}

async fn has_rows(
    transaction: &mut WriteTransaction<'_>,
    entry: &Entry<'_>,
    sql: &'static str,
    params: &[Param<'_>],
) -> Result<bool, db::Error> {
    Ok(!transaction.records::<Record>(CLAIMS.sql(entry.schema, sql), params).await?.is_empty())
}

/// A crash empties an unlogged table, so its comment, which survives, lists the names that are
/// claimed. `change` adds or removes this one, and says whether that made a difference.
async fn remember(
    transaction: &mut WriteTransaction<'_>,
    entry: &Entry<'_>,
    change: impl FnOnce(&mut BTreeSet<String>, String) -> bool,
) -> Result<bool, db::Error> {
    let lock = CLAIMS.sql(entry.schema, "LOCK TABLE {table} IN SHARE UPDATE EXCLUSIVE MODE");
    transaction.own_script::<Record>(lock).await?;
    let mut names = remembered(transaction, entry).await?;
    let is_changed = change(&mut names, entry.name.into());
    let start: OwnSql = CLAIMS.sql(entry.schema, "COMMENT ON TABLE {table} IS '");
    let comment = names.iter().fold(start, |sql, name| sql.identifier(name).push(" ")).push("'");
    transaction.own_script::<Record>(comment).await.map(|_| is_changed)
}

/// Only what could be a migration's name is kept, so none can end the comment's literal.
async fn remembered(
    transaction: &mut WriteTransaction<'_>,
    entry: &Entry<'_>,
) -> Result<BTreeSet<String>, db::Error> {
    #[derive(Deserialize)]
    struct Comment {
        text: Option<String>,
    }
    let table = CLAIMS.sql(entry.schema, "{table}");
    let comment: Option<Comment> =
        transaction.records(COMMENT, &[Some(table.as_str())]).await?.pop();
    let text = comment.and_then(|comment| comment.text).unwrap_or_default();
    let names = text.split(|c: char| !c.is_ascii_alphanumeric() && c != '_');
    Ok(names.filter(|name| !name.is_empty()).map(String::from).collect())
}
