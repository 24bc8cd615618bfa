//! Keeps a `setval` from outliving the rollback of its transaction.
//!
//! Postgres never undoes one, so a dry run of a dump would make the application's next insert
//! fail. But `ALTER SEQUENCE` gives a sequence a new file, which a rollback does discard. So such a
//! statement, which changes nothing else, goes just before the `setval` as a shield.
//!
//! A shield needs the sequence's owner, and holds up `nextval` until the transaction ends. Where a
//! real run cannot have one or would need one on every sequence, it notes where the sequences
//! stand, and puts them back if it fails.

use serde::Deserialize;

use super::{
    Error, Script, Session, WriteTransaction, decode,
    envelope::Envelope,
    transaction::{Step, run_and_roll_back},
};
use crate::{
    pg::ServerMessage,
    sql::{NamedSequence, OwnSql, Setval},
};

/// As `shield.sql` raises it.
const NOT_OWNED: &str = "MC001";
/// These call no function that the script has just defined.
const DEFINING: [&str; 7] = ["create", "alter", "drop", "comment", "grant", "revoke", "set"];

#[derive(Clone, Copy, PartialEq)]
pub(crate) enum Intent {
    Commit,
    Rehearse,
}

/// `None` is any sequence.
type Wanted = Option<Vec<NamedSequence>>;

#[derive(Deserialize)]
struct Positions {
    positions: Option<String>,
}

impl WriteTransaction<'_> {
    /// Must come before the script's statements at the indexes `steps` are run.
    pub(crate) async fn protect_sequences(
        &mut self,
        script: &Script<'_>,
        steps: &[usize],
        intent: Intent,
    ) -> Result<(), Error> {
        let moves = self.sequence_moves(script, steps).await?;
        for (step, wanted) in &moves {
            // Little can fail after the last statement, so it does not make the application wait.
            if intent == Intent::Rehearse || wanted.is_some() && steps.last() != Some(step) {
                self.shields.insert(*step, shield(wanted, intent));
            }
        }
        if intent == Intent::Commit && !moves.is_empty() {
            let all: Option<Vec<_>> = moves.into_iter().map(|(_, wanted)| wanted).collect();
            let wanted = serde_json::json!(all.map(|all| all.concat())).to_string();
            let sql = on_positions(
                "SELECT pg_catalog.json_agg(position)::text AS positions FROM position",
            );
            let found: Option<Positions> = self.records(sql, &[Some(&wanted)]).await?.pop();
            self.inner.session.sequences_before = found.and_then(|found| found.positions);
        }
        Ok(())
    }

    /// Each statement that may set a sequence, up to the first that could set any.
    async fn sequence_moves(
        &mut self,
        script: &Script<'_>,
        steps: &[usize],
    ) -> Result<Vec<(usize, Wanted)>, Error> {
        let statement = |step: &usize| script.step(*step).statement;
        let has_function = self.inner.session.circumstances.borrow().has_setval_function;
        if has_function && self.reaches_setval(steps.iter().map(statement)).await? {
            return Ok(steps.iter().take(1).map(|step| (*step, None)).collect());
        }
        let (mut moves, mut is_defined) = (Vec::new(), false);
        for step in steps {
            let may_call = is_defined && !statement(step).starts_with_any(&DEFINING);
            match Setval::in_statement(&statement(step)) {
                Some(Setval::Defined) => is_defined = true,
                Some(Setval::Of(named)) if !may_call => moves.push((*step, Some(named))),
                None if !may_call => {}
                _ => {
                    moves.push((*step, None));
                    break;
                }
            }
        }
        Ok(moves)
    }
}

impl Session {
    /// Must follow each call that writes. Puts back the sequences that its rolled-back transaction
    /// left behind where they were, even if the client has gone.
    pub(crate) async fn put_sequences_back(&mut self) -> Result<(), Error> {
        let Some(before) = self.sequences_before.take() else { return Ok(()) };
        let (sql, params) = (on_positions(include_str!("put_back.sql")), [Some(before.as_str())]);
        let envelope = Envelope::new("BEGIN", &self.target);
        let ignored = std::mem::replace(&mut self.ignores_hang_up, true);
        let steps = [Step::Run(sql.as_str(), &params)];
        let reply = Box::pin(run_and_roll_back(self, envelope, &steps, decode::LIMITS)).await;
        self.ignores_hang_up = ignored;
        decode::last_set(reply?).map(drop)
    }
}

/// What an error means, if it is a shield's refusal of a dry run.
pub(super) fn refusal(error: &ServerMessage) -> Option<Error> {
    (error.code() == NOT_OWNED)
        .then(|| Error::SequenceNotOwned { sequence: error.message_in_full().into() })
}

fn shield(wanted: &Wanted, intent: Intent) -> OwnSql {
    OwnSql::from(include_str!("shield.sql"))
        .filled("{must_own}", if intent == Intent::Rehearse { "true" } else { "false" })
        .filled("{sequences}", include_str!("wanted.sql"))
        .filled("{wanted}", OwnSql::text(&serde_json::json!(wanted).to_string()))
}

/// `query` can read `position`, which has the sequences that `$1` names.
fn on_positions(query: &'static str) -> OwnSql {
    OwnSql::from(include_str!("positions.sql"))
        .push(query)
        .filled("{sequences}", include_str!("wanted.sql"))
        .filled("{wanted}", "$1::text")
}
