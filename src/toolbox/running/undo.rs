//! What a write's reply says about undoing it.

use std::time::Duration;

use futures::FutureExt;
use serde_json::json;

use crate::{
    db::{
        Obstacle, Writer,
        undo::{Author, Kept, MOST_BYTES, MOST_ROWS, MergeLimit, Unkept, Viewer},
    },
    output::{Failure, Report, markdown},
    secrets::masked_start,
    toolbox::call::Call,
};

const MOST_SQL_CHARS: usize = 1_000;
const MOST_NAMED: usize = 10;

/// What became of a write's undo.
#[derive(Default)]
pub enum Undoing {
    /// The reply says nothing about it.
    #[default]
    NotOffered,
    Unwanted,
    Off,
    /// The script has only queries, which may still have written through a function.
    OnlyQueries {
        has_written: bool,
    },
    Kept(Kept),
    Cannot(Unkept),
}

pub fn id_of(write: u64) -> String {
    format!("{write:016x}")
}

pub fn viewer<'a>(call: &'a Call) -> Viewer<'a> {
    Viewer {
        schema: &call.settings.schema,
        owner: call.owner_unless_operator(),
        hours: call.settings.undo_hours,
    }
}

pub(super) fn author<'a>(call: &'a Call, sql: &str) -> Author<'a> {
    Author {
        viewer: viewer(call),
        caller: call.caller(),
        owner: call.owner(),
        masked_sql: masked_start(sql, MOST_SQL_CHARS),
    }
}

/// Deletes what has expired, and has the clock come back when more does.
pub async fn forget_expired(call: &Call<'_>, writer: &mut Writer<'_>) -> Result<(), Failure> {
    let mut transaction = writer.begin_read_committed().await?;
    let seconds = transaction.forget_expired_writes(viewer(call)).await?;
    transaction.commit().await.map_err(crate::db::Error::without_doubt)?;
    if let Some(seconds) = seconds {
        forget_after(call, writer, Duration::from_secs(seconds as u64 + 1));
    }
    Ok(())
}

/// Listing the writes is what forgets the expired ones.
pub(super) fn forget_after(call: &Call, writer: &mut Writer<'_>, time: Duration) {
    let later = call.later(format!("forget {}", call.login_mark()), time, "undo_write", json!({}));
    if call.has_clock() {
        writer.afterwards(later.map(drop).boxed_local());
    }
}

impl Undoing {
    /// Says why the write cannot be undone, unless it can or has changed nothing.
    pub fn gap(&self) -> Option<String> {
        match self {
            Self::NotOffered | Self::Kept(_) | Self::OnlyQueries { has_written: false } => None,
            Self::Unwanted => Some("`undo` is false.".into()),
            Self::Off => Some("UNDO_HOURS is 0 on this server.".into()),
            Self::OnlyQueries { has_written: true } => {
                Some("what a query writes through a function is not kept.".into())
            }
            Self::Cannot(why) => Some(explain(why)),
        }
    }

    pub fn add_to<'a>(&self, call: &Call, report: Report<'a>) -> Report<'a> {
        let kept = match self {
            Self::NotOffered => return report,
            Self::Kept(kept) => Some(kept),
            _ => None,
        };
        let id = kept.and_then(|kept| kept.id).map(id_of);
        let mut report = report.field("undo_id", &id);
        if let Some(id) = id {
            let sentence = format!(
                "{{}} reverses it for {} hours, with the id {id}.",
                call.settings.undo_hours
            );
            report = report.markdown(call.naming("undo_write", &sentence).unwrap_or_default());
        }
        let uncovered = kept.and_then(|kept| match &kept.uncovered {
            Some(tables) => not_covered(tables),
            None => Some("An undo would not cover what triggers wrote. With track_counts off, Postgres does not say where that was.".into()),
        });
        let gap = self.gap().map(|why| format!("This cannot be undone: {why}"));
        gap.into_iter().chain(uncovered).fold(report, Report::note)
    }
}

pub fn not_covered(tables: &[String]) -> Option<String> {
    (!tables.is_empty()).then(|| {
        format!("Triggers or functions also wrote to {}. An undo does not cover that, but only the rows that the SQL itself and its foreign keys changed.", names(tables))
    })
}

pub fn names(all: &[String]) -> String {
    let named = all
        .iter()
        .take(MOST_NAMED)
        .map(|name| markdown::inline(name))
        .collect::<Vec<_>>()
        .join(", ");
    match all.len().saturating_sub(MOST_NAMED) {
        0 => named,
        more => format!("{named} and {more} more"),
    }
}

fn explain(why: &Unkept) -> String {
    match why {
        Unkept::Command(command) => {
            let word: String = command.chars().filter(|c| c.is_ascii_alphabetic() || *c == ' ').take(20).collect();
            format!("only INSERT, UPDATE, DELETE and MERGE are kept, and this has {}.", word.to_uppercase())
        }
        Unkept::Statement => "the statement is too long or too unusual for this server to keep its rows.".into(),
        Unkept::Table(table, obstacle) => format!("{} {}.", markdown::inline(table), in_the_way(*obstacle)),
        Unkept::Cascade(table, obstacle) => {
            format!("a foreign key changed rows of {}, which {}.", markdown::inline(table), in_the_way(*obstacle))
        }
        Unkept::OverLimit => format!("it is over the limit of {MOST_ROWS} rows or {} MB for one write.", MOST_BYTES >> 20),
        Unkept::LostRows => "some of its rows were no longer under their keys when they were read again, as after a trigger or, \
             before PostgreSQL 18, a MERGE that changes keys.".into(),
        Unkept::Merge(limit) => format!("before PostgreSQL 18, a MERGE is not kept if it {}.", match limit {
            MergeLimit::InsideWith => "shares its statement with another change, or is inside a WITH",
            MergeLimit::LargeTable => "may insert into a table of over 512 MB. INSERT ... ON CONFLICT is kept",
            MergeLimit::CascadesIntoItself => "deletes from a table that cascades into itself",
        }),
        Unkept::NoSetConfig => "before PostgreSQL 18, keeping an update needs the right to execute set_config.".into(),
        Unkept::NoTable(remedy) => {
            format!("this login cannot make its table of kept rows. An operator can allow it with {}", markdown::code(remedy))
        }
        Unkept::Failed(code) => format!("keeping its rows failed, with SQLSTATE {}.", markdown::inline(code)),
    }
}

/// Ends a sentence that starts with the table.
pub fn in_the_way(obstacle: Obstacle) -> &'static str {
    match obstacle {
        Obstacle::NoKey => "has no primary key, and no unique key that cannot be NULL",
        Obstacle::NoPlainTable => "is a view or a foreign table, and so has no key",
        Obstacle::Rules => "has rules",
        Obstacle::Heirs => "has tables that inherit from it",
        Obstacle::Unreadable => "is a table that this login cannot read in full",
        Obstacle::Unlockable => {
            "is a table whose rows this login cannot lock, for lack of the right to UPDATE it"
        }
        Obstacle::Policies => "has row-level security that limits what this login reads",
        Obstacle::BoundReader => {
            "has row-level security, which a member of pg_read_all_data could get round by reading a copy"
        }
        Obstacle::Ours => "is one of this server's own tables",
    }
}
