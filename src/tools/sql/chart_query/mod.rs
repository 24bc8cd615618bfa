//! `chart_query`: a query's rows, and how its view is to draw them.

mod choice;

use serde::Deserialize;

use self::choice::{Chart, Wishes};
use crate::{
    analysis::table_names::NAME_CHARS,
    db::{Page, Param, Query, Reader, Rows},
    output::{List, Outcome, Report},
    toolbox::{
        Argument, Call, Handler, Tool, notes,
        running::{self, QUERY, read},
    },
};

pub const TOOL: Tool = Tool {
    name: "chart_query",
    title: "Chart a query",
    description: "Run a read-only query and show the user a chart. It needs a time, label or number column for x, and \
                  numbers for y. Types choose the defaults.",
    arguments: &[
        QUERY,
        Argument::params(),
        Argument::choice("kind", &["auto", "line", "bar", "scatter"]),
        Argument::text("x", 1, NAME_CHARS),
        Argument::texts("y", choice::MOST_SERIES),
        Argument::text("series", 1, NAME_CHARS).described("Column that splits the rows"),
        Argument::text("title", 1, 200),
    ],
    handler: Handler::Query(|call, reader| Box::pin(run(call, reader))),
};

const MOST_ROWS: usize = 5_000;
const MOST_ROWS_IN_TEXT: usize = 1_000;

#[derive(Deserialize)]
struct Arguments<'a> {
    query: &'a str,
    params: Vec<Param<'a>>,
}

async fn run(call: &Call<'_>, mut reader: Reader<'_>) -> Outcome {
    let Arguments { query, params } = call.arguments()?;
    let wishes: Wishes = call.arguments()?;
    let asked = Query { text: query, params: &params };
    let rows = read(&mut reader, asked, Page { limit: MOST_ROWS, offset: 0 }).await?;
    let chart = Chart::choose(&rows, &wishes)?;
    notes::on_inputs(call, &mut reader, asked).await;
    notes::on_rows(call, &rows);
    chart.notes.iter().for_each(|note| call.note(note));

    let drawn = call.show(|| report(&chart, &rows, running::row_list(&rows).positional()));
    let advice = match drawn {
        Some(drawn) if drawn == rows.count() && !rows.more => {
            format!("The chart has all {drawn}.")
        }
        Some(drawn) => format!("The chart has only the first {drawn}, so aggregate or filter."),
        None => "Aggregate or filter.".into(),
    };
    let mut list = running::row_list(&rows).to_get_more(|_| advice.clone());
    if rows.count() > MOST_ROWS_IN_TEXT {
        list = list.limited_to(MOST_ROWS_IN_TEXT).out_of(rows.count());
    }
    call.answer(report(&chart, &rows, list))
}

fn report<'a>(chart: &Chart, rows: &Rows, list: List<'a>) -> Report<'a> {
    let list = if rows.more { list.has_more(true) } else { list };
    let report = Report::default()
        .field("chart", chart)
        .markdown(chart.to_string())
        .list(list)
        .field("total_rows", (!rows.more).then(|| rows.count()));
    running::with_columns(report, rows)
}
