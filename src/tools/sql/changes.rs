//! The rows that a dry run changed, before and after.

use crate::{
    db::{Changes, Reader, Rows, Unshown},
    output::{List, Report},
};

pub async fn resolve_types(reader: &mut Reader<'_>, changes: &mut Changes) {
    for rows in changes.before.iter_mut().chain(&mut changes.after) {
        reader.resolve_types(rows).await;
    }
}

pub fn with_changes<'a>(report: Report<'a>, changes: &'a Changes) -> Report<'a> {
    let sides =
        [("before", "Sample before", &changes.before), ("after", "Sample after", &changes.after)];
    let report = sides.into_iter().fold(report, |report, (key, title, rows)| match rows {
        Some(rows) => report.list(sample(key, rows).titled(title)),
        None => report,
    });
    match changes.unshown {
        None => report,
        Some(Unshown::Policies) => report.note(
            "The changed rows are not shown: under row-level security, to read them could change what the statement does.",
        ),
        Some(Unshown::All) => report.note(
            "The changed rows are not shown. That takes the right to read every column, a table without rules, and a \
             statement of ordinary size.",
        ),
        Some(Unshown::Earlier) => report.note(
            "The rows as they were are not shown: before PostgreSQL 18 that takes a table, and for ON CONFLICT its primary key.",
        ),
    }
}

fn sample<'a>(key: &'static str, rows: &'a Rows) -> List<'a> {
    List::rows(key, rows.distinct_names(), rows.count(), |index| rows.values(index))
        .never_crowded_out()
        .to_get_more(|_| "RETURNING can pick columns.".into())
}
