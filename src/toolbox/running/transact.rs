//! The transaction of a write: what it keeps for an undo, its limit on rows, and its end.

use std::time::Duration;

use super::{
    request::{COMMITS_BY_ITSELF, Ran, WriteRequest},
    row_limit::RowLimit,
    undo::{self, Undoing},
};
use crate::{
    db::{
        self, Changes, Intent, Script, WriteTransaction, Writer,
        undo::{Keeping, Prepared, Unkept},
    },
    output::Failure,
    toolbox::call::Call,
};

pub struct Transaction<'a> {
    pub call: &'a Call<'a>,
    pub script: &'a Script<'a>,
    pub request: &'a WriteRequest<'a>,
    /// This puts an error in the tool's own terms.
    pub explain: &'a dyn Fn(db::Error) -> Failure,
}

/// How one try ended. After any end but `Ran`, nothing of the caller's has run.
enum End {
    Ran(Box<Ran>),
    NeedsNoTransaction,
    LacksUndoTable,
    CannotKeep(Unkept),
}

impl Transaction<'_> {
    /// Gives `None`, with nothing done, if the statement must run outside a transaction and may do so.
    pub async fn run(&self, writer: &mut Writer<'_>) -> Result<Option<Ran>, Failure> {
        let Self { call, request, .. } = self;
        // This stays `None` as long as the write's rows are to be kept.
        let mut settled = match request.undo {
            _ if request.dry_run || !request.offers_undo => Some(Undoing::NotOffered),
            Some(false) => Some(Undoing::Unwanted),
            _ if call.settings.undo_hours == 0 => Some(Undoing::Off),
            _ => None,
        };
        let mut has_made_table = false;
        let ran = loop {
            settled = match Box::pin(self.attempt(writer.begin().await?, settled.take())).await? {
                End::Ran(ran) => break ran,
                End::NeedsNoTransaction => return Ok(None),
                End::CannotKeep(why) => Some(Undoing::Cannot(why)),
                End::LacksUndoTable if has_made_table => {
                    Some(Undoing::Cannot(Unkept::Failed("42P01".into())))
                }
                End::LacksUndoTable => match writer.make_undo_table(&call.settings.schema).await {
                    Ok(()) => None,
                    Err(error) => Some(Undoing::Cannot(Unkept::Failed(refusal_code(error)?))),
                },
            };
            has_made_table = true;
        };
        if let Undoing::Kept(kept) = &ran.undoing {
            if kept.has_expired {
                // The write is committed, and the next one tries again.
                undo::forget_expired(call, writer).await.ok();
            } else if kept.id.is_some() {
                undo::forget_after(
                    call,
                    writer,
                    Duration::from_secs(u64::from(call.settings.undo_hours) * 3600 + 1),
                );
            }
        }
        Ok(Some(*ran))
    }

    async fn attempt(
        &self,
        mut transaction: WriteTransaction<'_>,
        settled: Option<Undoing>,
    ) -> Result<End, Failure> {
        let Self { call, script, request, explain } = *self;
        let failed = |error| explain(error).of_rolled_back("The call");
        let mut undoing = match settled {
            Some(undoing) => Err(undoing),
            None => match transaction.prepare_to_keep(script, &call.settings.schema).await {
                Ok(Prepared::Ready(keeping)) => Ok(keeping),
                Ok(Prepared::NoChange) => Err(Undoing::OnlyQueries { has_written: false }),
                Ok(Prepared::Cannot(why)) => Err(Undoing::Cannot(why)),
                Ok(Prepared::LacksTable) => return Ok(End::LacksUndoTable),
                // If the fault is the caller's, the statement as it was sent shows it in their own text.
                Err(error) => {
                    return refusal_code(error)
                        .map(|code| End::CannotKeep(Unkept::Failed(code)))
                        .map_err(failed);
                }
            },
        };
        // Where the statement may be at fault, Postgres should say so first.
        if let Err(known) = &undoing
            && !matches!(known, Undoing::Cannot(Unkept::Statement | Unkept::Failed(_)))
        {
            self.insist(known)?;
        }
        let first = &script.step(0).statement;
        if !request.transaction {
            if transaction.commits_by_itself(first).await? {
                call.note(COMMITS_BY_ITSELF);
                return Ok(End::NeedsNoTransaction);
            }
            transaction.wait_out(script.statements().iter()).await?;
        }
        let limit = match request.max_affected_rows {
            Some(most) => Some(RowLimit::start(&mut transaction, most).await?),
            None => None,
        };
        let all: Vec<usize> = (0..script.statements().len()).collect();
        let intent = if request.dry_run { Intent::Rehearse } else { Intent::Commit };
        transaction.protect_sequences(script, &all, intent).await?;
        let ran = match self.statements(&mut transaction, undoing.as_deref_mut().ok()).await {
            Ok(Some(ran)) => ran,
            Ok(None) => return Ok(End::CannotKeep(Unkept::Statement)),
            Err(error) if !request.transaction && error.asks_for_no_transaction(first) => {
                return Ok(End::NeedsNoTransaction);
            }
            Err(error) => return Err(failed(error)),
        };
        self.end(transaction, ran, undoing, limit).await.map(|ran| End::Ran(Box::new(ran)))
    }

    async fn statements(
        &self,
        transaction: &mut WriteTransaction<'_>,
        keeping: Option<&mut Keeping>,
    ) -> Result<Option<Ran>, db::Error> {
        let (script, params, page) = (self.script, &self.request.params, self.request.page());
        let of = |(effect, rows)| Ran {
            effect,
            rows,
            changes: Changes::default(),
            undoing: Undoing::default(),
        };
        Ok(Some(match keeping {
            Some(keeping) => {
                return Ok(transaction.run_keeping(keeping, script, params, page).await?.map(of));
            }
            None if self.request.dry_run => {
                let (effect, rows, changes) =
                    transaction.run_previewed(script, params, page).await?;
                Ran { changes, ..of((effect, rows)) }
            }
            None if script.statements().len() == 1 => {
                Ran::of_statement(transaction.run_statement(script, params, page).await?)
            }
            None => of(transaction.run_for_rows(script, page).await?),
        }))
    }

    async fn end(
        &self,
        mut transaction: WriteTransaction<'_>,
        ran: Ran,
        undoing: Result<Box<Keeping>, Undoing>,
        limit: Option<RowLimit>,
    ) -> Result<Ran, Failure> {
        let Self { call, script, request, .. } = *self;
        let rolled_back = |error| Failure::from(error).of_rolled_back("The call");
        let mut undoing = match undoing {
            Ok(keeping) => {
                let kept =
                    transaction.finish_keeping(*keeping, undo::author(call, request.query)).await;
                kept.map_err(rolled_back)?.map_or_else(Undoing::Cannot, Undoing::Kept)
            }
            Err(undoing) => undoing,
        };
        let has_only_queries = matches!(undoing, Undoing::OnlyQueries { .. });
        if request.dry_run || limit.is_some() || has_only_queries && request.undo == Some(true) {
            transaction.run_deferred().await.map_err(rolled_back)?;
        }
        if has_only_queries {
            undoing = Undoing::OnlyQueries { has_written: transaction.has_written };
        }
        let breach = match limit {
            Some(limit) => limit
                .breach(&mut transaction, script, ran.effect.affected_rows.unwrap_or(0))
                .await
                .map_err(rolled_back)?,
            None => None,
        };
        if let Some(failure) = breach.or(self.insist(&undoing).err()) {
            transaction.roll_back().await;
            return Err(failure);
        }
        if request.dry_run {
            transaction.roll_back().await;
            return Ok(ran);
        }
        let committed = transaction.commit_and_report().await.map_err(rolled_back)?;
        if committed.had_temporary_objects {
            call.note("Temporary objects were dropped when this call ended, so later calls do not see them.");
        }
        let undoing = match undoing {
            Undoing::OnlyQueries { .. } => {
                Undoing::OnlyQueries { has_written: committed.has_written }
            }
            // There is nothing to undo, and so nothing to explain.
            Undoing::Off | Undoing::Unwanted | Undoing::Cannot(_) if !committed.has_written => {
                Undoing::OnlyQueries { has_written: false }
            }
            other => other,
        };
        Ok(Ran { undoing, ..ran })
    }

    fn insist(&self, undoing: &Undoing) -> Result<(), Failure> {
        match undoing.gap().filter(|_| self.request.undo == Some(true)) {
            Some(why) => Err(Failure::new(format!(
                "The call was rolled back, since `undo` is true and this could not be undone: {why}"
            ))
            .advise("Leave out `undo` to run it all the same.")),
            None => Ok(()),
        }
    }
}

/// Gives the SQLSTATE with which Postgres refused a statement of ours. Any other error, such as a wait that
/// the write would meet too, stays one.
fn refusal_code(error: db::Error) -> Result<String, db::Error> {
    match &error {
        db::Error::Rejected(refusal) if !matches!(refusal.code(), "55P03" | "57014" | "40P01") => {
            Ok(refusal.code().into())
        }
        db::Error::OwnTableDenied { .. } => Ok("42501".into()),
        _ => Err(error),
    }
}
