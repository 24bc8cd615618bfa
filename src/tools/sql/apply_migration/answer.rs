//! What the caller is told when all went well.

use super::{
    Job,
    ledger::{Earlier, Ledger},
    rehearsal::{Rehearsal, Timed},
};
use crate::{
    db::Effect,
    output::{Failure, List, Outcome, Report, markdown},
    toolbox::running::{DRY_RUN_NOTE, notice_list},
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

/// The answer to a call whose name is in the ledger. A name is applied once.
pub fn to_repeat(job: &Job, earlier: Earlier) -> Result<Done, Failure> {
    let how = match &earlier.checksum {
        Some(checksum) if *checksum == job.entry.checksum => return Ok(Done::Already(earlier)),
        Some(_) => "with other SQL. Even white space within a statement counts",
        None => "without a checksum, so its SQL cannot be compared",
    };
    Err(Failure::new(format!(
        "Refused, and nothing was run: the name {} was applied at {} as version {}, {how}.",
        job.entry.name, earlier.applied_at, earlier.version
    ))
    .advise("If this is a retry, there is nothing more to do. If it is a new change, choose a new name."))
}

pub fn note_on_ledger(job: &Job, ledger: &Ledger) {
    if !ledger.has_checksums && !job.arguments.dry_run {
        job.call.note(format!(
            "This login cannot alter the ledger, so the entry has no checksum or caller. The ledger's owner can add them: {}",
            markdown::code(ledger.upgrade.as_str())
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
