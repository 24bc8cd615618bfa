//! What the caller is told when all went well.

use super::{
    Job,
    ledger::{self, Earlier, Ledger},
    rehearsal::{Rehearsal, Timed},
};
use crate::{
    db::Effect,
    output::{List, Outcome, Report, markdown},
    tools::sql::result::{DRY_RUN_NOTE, notice_list},
};

pub enum Done {
    Applied { version: u64, effect: Effect },
    Rehearsed(Rehearsal),
    Already(Earlier),
}

pub fn give(job: &Job, done: &Done) -> Outcome {
    let (name, count) = (markdown::code(job.entry.name), job.entry.statement_count);
    let version = match done {
        Done::Applied { version, .. } => Some(*version),
        Done::Already(earlier) => earlier.version.parse().ok(),
        Done::Rehearsed(_) => None,
    };
    let report = Report::default()
        .field("applied", matches!(done, Done::Applied { .. }))
        .field("already_applied", matches!(done, Done::Already(_)))
        .field("name", job.entry.name)
        .field("version", version)
        .field("statement_count", count)
        .field("checksum", &job.entry.checksum)
        .field("schema", job.entry.schema);
    job.call.answer(match done {
        Done::Applied { version, effect } => report
            .markdown(format!("## Migration applied\n\n{name} is version {version}. Statements: {count}."))
            .list(notice_list(effect)),
        Done::Already(Earlier { version, applied_at, .. }) => report
            .markdown(format!("## Migration already applied\n\n{name} is version {version}."))
            .list(List::strings("notices", &[]))
            .note(format!(
                "Nothing was run: the same name and SQL were applied at {applied_at}. To run it again on purpose, \
                 send it under a new name."
            )),
        Done::Rehearsed(rehearsal) => {
            let summary = format!("## Migration not applied\n\n{name} ran without error. Statements: {count}.");
            with_rehearsal(report.markdown(summary), rehearsal).note(DRY_RUN_NOTE)
        }
    })
}

pub fn notes_on_entry(job: &Job, ledger: Ledger, namesake: Option<&Earlier>) {
    if let Some(Earlier { version, checksum, .. }) = namesake {
        let how = match checksum {
            Some(_) => "with other SQL",
            None => "and no checksum to tell whether its SQL was the same",
        };
        job.call.note(format!(
            "Version {version} has the same name, {how}. This counts as a new migration."
        ));
    }
    if !ledger.has_checksums && !job.arguments.dry_run {
        job.call.note(format!(
            "This login cannot alter the ledger, so the entry has no checksum or caller, and a retry would run again. \
             The ledger's owner can add them: {}",
            markdown::code(&ledger::how_to_upgrade(job.entry.schema))
        ));
    }
}

fn with_rehearsal<'a>(report: Report<'a>, rehearsal: &'a Rehearsal) -> Report<'a> {
    let Rehearsal { effect, locks, statements } = rehearsal;
    let in_parts = |_| "Try the script in parts to see the rest.".to_owned();
    let slowest = statements.iter().max_by(|a, b| a.ms.total_cmp(&b.ms));
    let slowest = slowest.map_or(String::new(), |Timed { number, line, ms, .. }| {
        format!(" The slowest of them is statement {number}, at line {line}, with {ms} ms.")
    });
    let locks = List::table("locks", locks)
        .titled("Strong locks")
        .when_empty("It locks no existing table against writes.")
        .to_get_more(in_parts);
    let timed = List::prose("statements", statements, describe)
        .titled("Statements")
        .out_of(effect.statements)
        .never_crowded_out()
        .to_get_more(move |shown| in_parts(shown) + &slowest);
    report.list(locks).list(timed).list(notice_list(effect).never_crowded_out())
}

fn describe(timed: &Timed) -> String {
    let Timed { number, line, command, ms, locks, rewrites, unlisted } = timed;
    let mut text = format!("{number}. {}, line {line}: {ms} ms.", markdown::inline(command));
    for lock in locks {
        text += &format!(" Takes {} on {}.", lock.mode, markdown::inline(&lock.relation));
    }
    for table in rewrites {
        text += &format!(" Rewrites {}.", markdown::inline(table));
    }
    text + &unlisted.map_or(String::new(), |count| format!(" And {count} more."))
}
