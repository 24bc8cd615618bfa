//! Runs one read, and answers with a page of its rows.

use super::reply::{self, TOO_WIDE};
use crate::{
    analysis::suggestions::{Within, with_nearest_names},
    db::{Page, Query, Reader, Rows},
    output::{Failure, Outcome, Report},
    toolbox::{call::Call, notes},
};

/// Runs a query. If a name in it is misspelt, the failure says what may have been meant.
pub async fn read(reader: &mut Reader<'_>, query: Query<'_>, page: Page) -> Result<Rows, Failure> {
    let failure = match reader.query(query, page).await {
        Ok(rows) => return Ok(rows),
        Err(error) => Failure::in_sql(error, query.text),
    };
    Err(with_nearest_names(reader, failure, query.text, Within::default()).await)
}

/// `offset` is where these rows start, or `None` if the tool has no such argument.
pub async fn answer_read(
    call: &Call<'_>,
    reader: &mut Reader<'_>,
    query: Query<'_>,
    rows: &Rows,
    offset: Option<usize>,
) -> Outcome {
    notes::on_inputs(call, reader, query).await;
    notes::on_rows(call, rows);

    let next_rows = |shown| match (shown, offset) {
        (0, _) => TOO_WIDE.into(),
        (_, None) => "Narrow the call to get the rest.".into(),
        (_, Some(offset)) => format!(
            "Repeat the call with offset={} for the next rows (pages line up only with ORDER BY), or filter or aggregate.",
            offset + shown
        ),
    };
    let list = reply::row_list(rows).counted_as("row_count").has_more(rows.more);
    let list = list.to_get_more(next_rows);
    let effect = rows.effect();
    let report = reply::with_columns(Report::default().list(list), rows);
    let report = report.if_cut(offset.and_then(|_| reply::export_hint(call, query.text)));
    call.answer(report.list(reply::notice_list(&effect)).field("read_only", true))
}
