//! Fits a migration into a reply, in numbered parts if it is long.

use serde_json::{Value, json};
use sha2::{Digest, Sha256};

use super::super::verdict::summary_within;
use crate::{
    analysis::{compare::Comparison, migration::Migration},
    output::{Failure, List, Outcome, Report, markdown},
    toolbox::Call,
};

const MOST_APPLIED_CHARS: usize = 1_000_000;

/// `offset` is the number of parts to pass over.
pub fn answer(
    call: &Call,
    opening: Value,
    migration: &Migration,
    comparison: &Comparison,
    offset: usize,
) -> Outcome {
    let Migration { pieces, is_one_transaction, omissions, possible_renames, .. } = migration;
    let pieces: Vec<&str> = pieces.iter().map(String::as_str).collect();
    // The rest of the budget is for the verdict, the lists and the notes.
    let parts = in_parts(&pieces, call.output.max_chars / 2);
    let Some(part) = parts.get(offset) else {
        return Err(Failure::new(format!(
            "That offset is past the end: the script has {} parts. Leave it out to start again.",
            parts.len()
        )));
    };
    let (summary, heading) = summary_within(&migration.summary, call.output.max_chars / 8);
    let is_equal =
        pieces.is_empty() && comparison.is_complete() && comparison.differences.listed.is_empty();
    let mut report = Report::default()
        .fields(opening)
        .field("verdict", migration.verdict)
        .field("summary", &summary)
        .field("equal", is_equal)
        .field("complete", comparison.is_complete())
        .field("transaction", is_one_transaction)
        .field("statement_count", migration.statement_count)
        .field("part", offset + 1)
        .field("parts", parts.len())
        .field("migration", part)
        .markdown(heading);
    if parts.len() > 1 {
        let checksum = hex::encode(Sha256::digest(parts.concat()).get(..6).unwrap_or_default());
        let next = if offset + 1 < parts.len() {
            format!(" Pass offset: {} for the next.", offset + 1)
        } else {
            String::new()
        };
        let (number, count) = (offset + 1, parts.len());
        report = report
            .field("checksum", &checksum)
            .markdown(format!("Part {number} of {count}. It is not a script by itself."))
            .cut_short(format!("This is part {number} of {count}.{next} Join them in order, with nothing between. All must have the checksum {checksum}."));
    }
    report = report.markdown(match (part.is_empty(), is_equal) {
        (true, true) => "The schemas are equal, so there is nothing to run.".into(),
        (true, false) => "There is nothing to run, but the schemas may still differ. Compare them without `migration`.".into(),
        (false, _) => markdown::code_block("sql", part.strip_suffix('\n').unwrap_or(part)),
    });
    let rest = |_| "The comments at the end of the script list them all.".to_owned();
    report = report
        .list(
            List::strings("possible_renames", possible_renames)
                .titled("Possible renames")
                .never_crowded_out(),
        )
        .list(
            List::table("cannot", &omissions.cannot)
                .titled("Not done")
                .never_crowded_out()
                .to_get_more(rest),
        )
        .list(
            List::table("held_back", &omissions.held_back)
                .titled("Held back")
                .never_crowded_out()
                .to_get_more(rest),
        );
    let notes = [
        (!is_one_transaction)
            .then_some("The script commits in several steps, so it needs transaction: false."),
        (!possible_renames.is_empty()).then_some(
            "To keep the data, pass those that are renames in `renames`, as they are written.",
        ),
        (!omissions.held_back.is_empty())
            .then_some("What is held back is only a comment. With allow_data_loss: true, it runs."),
        (pieces.iter().map(|piece| piece.chars().count()).sum::<usize>() > MOST_APPLIED_CHARS)
            .then_some(
                "The script is too long for one call to apply. Use psql, or pass a `schema`.",
            ),
    ];
    notes.into_iter().flatten().for_each(|note| call.note(note));
    migration.notes.iter().take(10).for_each(|note| call.note(markdown::inline(note)));
    call.answer(report)
}

/// A part ends between two statements, unless one of them is longer than a part. Its size is that in JSON.
fn in_parts(pieces: &[&str], room: usize) -> Vec<String> {
    let size = |text: &str| json!(text).to_string().len() - 2;
    let (mut parts, mut part, mut used) = (Vec::new(), String::new(), 0);
    let mut pending: Vec<&str> = pieces.iter().rev().copied().collect();
    while let Some(piece) = pending.pop() {
        let own = size(piece);
        if own > room {
            let middle = piece.floor_char_boundary(piece.len() / 2);
            let at_line =
                piece.get(..middle).and_then(|half| half.rfind('\n')).map_or(middle, |end| end + 1);
            if let Some((first, second)) = piece.split_at_checked(at_line).filter(|_| at_line > 0) {
                pending.extend([second, first]);
                continue;
            }
        }
        if used + own > room && !part.is_empty() {
            parts.push(std::mem::take(&mut part));
            used = 0;
        }
        part.push_str(piece);
        used += own;
    }
    parts.push(part);
    parts
}
