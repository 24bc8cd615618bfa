//! The record of answers, by which each form is answered once.
//!
//! A crash empties the table where it is unlogged, and a restore can replace it. So a form names the
//! table's row `start`, and counts only while that same row is there.

use serde::Deserialize;

use super::seal::Ticket;
use crate::db::{self, Record, WriteTransaction, Writer, own_tables::APPROVALS};

/// A form names this as its record if there was no table yet.
const NONE_YET: &str = "none";

const MEND_START: &str = "INSERT INTO {table} (id, answer) VALUES ('start', 'emptied') ON CONFLICT DO NOTHING;
    SELECT pg_catalog.concat(tableoid, '-', (extract(epoch FROM answered_at) * 1000000)::bigint) AS name,
           answer = 'made' AS is_first
    FROM {table} WHERE id = 'start'";
const ADD: &str = "INSERT INTO {table} (id, answer, answered_by) VALUES ($1, $2, $3) ON CONFLICT DO NOTHING RETURNING id";
const WAS_ACCEPTED: &str = "SELECT FROM {table} WHERE id = $1 AND answer = 'accepted'";
/// A form lasts minutes. The margin is for clocks that differ.
pub const FORGET_OLD: &str = "DELETE FROM {table} WHERE id IN (
    SELECT id FROM {table} WHERE answered_at < pg_catalog.now() - interval '1 day' AND id <> 'start' FOR UPDATE SKIP LOCKED)";

pub enum Recorded {
    First,
    AcceptedBefore,
    DeclinedBefore,
    /// The table was emptied or replaced after the form was made.
    Unknown,
}

#[derive(Deserialize, Default)]
struct Start {
    name: String,
    is_first: bool,
}

/// Names the record for a new form. It fails if an answer could not be kept, so that nobody is asked in vain.
pub async fn current(writer: &mut Writer<'_>, schema: &str) -> Result<String, db::Error> {
    let mut transaction = writer.begin_read_committed().await?;
    let found = transaction.find_table(schema, &APPROVALS).await?;
    APPROVALS.check_rights(schema, &found)?;
    if !found.exists() {
        return Ok(NONE_YET.into());
    }
    let start = start(&mut transaction, schema).await?;
    transaction.commit().await.map(|()| start.name)
}

/// Commits the answer by itself, so that no rollback of the write can undo it.
pub async fn add(
    writer: &mut Writer<'_>,
    schema: &str,
    ticket: &Ticket,
    (is_accepted, caller): (bool, &str),
) -> Result<Recorded, db::Error> {
    let (mut transaction, _) = writer.begin_with_table(schema, &APPROVALS).await?;
    let start = start(&mut transaction, schema).await?;
    if ticket.record != start.name && !(ticket.record == NONE_YET && start.is_first) {
        return Ok(Recorded::Unknown);
    }
    let (id, answer) =
        (Some(ticket.id.as_str()), if is_accepted { "accepted" } else { "declined" });
    let added: Vec<Record> =
        transaction.records(APPROVALS.sql(schema, ADD), &[id, Some(answer), Some(caller)]).await?;
    if added.is_empty() {
        let accepted: Vec<Record> =
            transaction.records(APPROVALS.sql(schema, WAS_ACCEPTED), &[id]).await?;
        return Ok(if accepted.is_empty() {
            Recorded::DeclinedBefore
        } else {
            Recorded::AcceptedBefore
        });
    }
    transaction.own_script::<Record>(APPROVALS.sql(schema, FORGET_OLD)).await?;
    transaction.commit().await.map(|()| Recorded::First)
}

async fn start(transaction: &mut WriteTransaction<'_>, schema: &str) -> Result<Start, db::Error> {
    Ok(transaction.own_script(APPROVALS.sql(schema, MEND_START)).await?.pop().unwrap_or_default())
}
