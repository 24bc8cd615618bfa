//! `execute_sql` with writes off.

use serde::Deserialize;

use super::{
    export_query,
    result::{self, LIMIT, OFFSET, QUERY, TOO_WIDE},
};
use crate::{
    analysis::suggestions::{Within, with_nearest_names},
    db::{Page, Param, Query, Reader, Rows},
    output::{Failure, Outcome, Report},
    toolbox::{Argument, Call, Handler, Tool, notes},
};

pub const TOOL: Tool = Tool {
    name: "execute_sql",
    title: "Run SQL",
    description: "Run one READ-ONLY statement: SELECT, WITH, VALUES, TABLE, SHOW or EXPLAIN. Values are exact, so int8 \
                  and numeric come as strings. A long result is truncated: aggregate, or page \
                  with ORDER BY and offset.",
    arguments: &[QUERY, Argument::params(), LIMIT, OFFSET],
    handler: Handler::Query(|call, reader| Box::pin(run(call, reader))),
};

#[derive(Deserialize)]
struct Arguments<'a> {
    query: &'a str,
    params: Vec<Param<'a>>,
    limit: usize,
    offset: usize,
}

async fn run(call: &Call<'_>, mut reader: Reader<'_>) -> Outcome {
    let Arguments { query, params, limit, offset } = call.arguments()?;
    let asked = Query { text: query, params: &params };
    let rows = read(&mut reader, asked, Page { limit, offset }).await?;
    answer(call, &mut reader, asked, &rows, Some(offset)).await
}

/// A failure names what a misspelt name may have meant.
pub async fn read(reader: &mut Reader<'_>, query: Query<'_>, page: Page) -> Result<Rows, Failure> {
    let failure = match reader.query(query, page).await {
        Ok(rows) => return Ok(rows),
        Err(error) => Failure::in_sql(error, query.text),
    };
    Err(with_nearest_names(reader, failure, query.text, Within::default()).await)
}

/// `offset` is that of these rows, if the tool has such an argument.
pub async fn answer(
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
    let list = result::row_list(rows).counted_as("row_count").has_more(rows.more);
    let list = list.to_get_more(next_rows);
    let effect = rows.effect();
    let report = result::with_columns(Report::default().list(list), rows);
    let report = report.if_cut(offset.and_then(|_| export_query::pointer(call, query.text)));
    call.answer(report.list(result::notice_list(&effect)).field("read_only", true))
}
