//! `chart_query`: a query's rows, and how its view is to draw them.
//!
//! `field` says what each column holds, `choice` gives the columns their parts, and `chart` picks the
//! kind. The view only draws what `view_data` tells it to.

mod amounts;
mod chart;
mod choice;
mod columns;
mod field;
mod measures;
mod names;
mod omissions;
mod periods;
mod view_data;

use serde::Deserialize;

use self::{
    chart::{Chart, Kind},
    choice::Wishes,
    columns::Columns,
    omissions::{Omission, omissions},
    view_data::Layout,
};
use crate::{
    analysis::table_names::NAME_CHARS,
    db::{Page, Param, Query, Reader, Rows},
    output::{List, Outcome, Report, file},
    toolbox::{
        Argument, Call, Handler, Tool, notes,
        running::{self, QUERY, read},
    },
};

pub const TOOL: Tool = Tool {
    name: "chart_query",
    title: "Chart a query",
    description: "Show the user a chart of a query. By default x is a time or label, and y the numbers.",
    arguments: &[
        QUERY,
        Argument::params().described(""),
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
    let columns = Columns::of(&rows);
    let chart = Chart::choose(&columns, &wishes)?;
    notes::on_inputs(call, &mut reader, asked).await;
    notes::on_rows(call, &rows);

    // The view shows the notes so far. Those that follow are advice, which only the model can take.
    let omitted = chart.plot.as_ref().map(omissions).unwrap_or_default();
    let sent = show(call, &chart, &columns, &rows, &omitted);
    chart.advice.iter().filter(|_| rows.count() > 0).for_each(|advice| call.note(advice));
    for Omission { fact, advice } in &omitted {
        call.note(format!("{fact} {advice}").trim_end());
    }
    if let Some(plot) =
        chart.plot.as_ref().filter(|plot| plot.has_repeats() && chart.kind != Kind::Scatter)
    {
        call.note(format!(
            "Some rows have the same {}. Each is drawn, and none are added up.",
            *plot.x
        ));
    }

    let advice = match sent {
        Some(sent) if sent == rows.count() && !rows.more => format!("The chart has all {sent}."),
        Some(sent) => format!("The chart has only the first {sent}, so aggregate or filter."),
        None => "Aggregate or filter.".into(),
    };
    let mut list = running::row_list(&rows).to_get_more(|_| advice.clone());
    if rows.count() > MOST_ROWS_IN_TEXT {
        list = list.limited_to(MOST_ROWS_IN_TEXT).out_of(rows.count());
    }
    call.answer(report(&chart, &rows, list))
}

/// Gives the number of rows that the view is sent.
fn show(
    call: &Call,
    chart: &Chart,
    columns: &Columns,
    rows: &Rows,
    omitted: &[Omission],
) -> Option<usize> {
    let layout = Layout::of(chart, columns);
    let facts: Vec<&str> = omitted.iter().map(|one| one.fact.as_str()).collect();
    let data = || {
        report(chart, rows, layout.rows(rows))
            .field("layout", &layout.json)
            .field("omissions", &facts)
    };
    let csv = |count| file::csv_of(rows, count);
    // The file comes with the rows if that costs none of them. Otherwise the view asks for it.
    let with_file = call.show(|| data().field("csv", csv(rows.count())));
    let sent = with_file.filter(|&sent| sent == rows.count()).or_else(|| call.show(data))?;
    if call.is_for_file() {
        call.show(|| Report::default().field("csv", csv(sent)));
    }
    Some(sent)
}

fn report<'a>(chart: &Chart, rows: &Rows, list: List<'a>) -> Report<'a> {
    let list = if rows.more { list.has_more(true) } else { list };
    let report = Report::default()
        .field("chart", chart.summary())
        .markdown(chart.to_string())
        .list(list)
        .field("total_rows", (!rows.more).then(|| rows.count()));
    running::with_columns(report, rows)
}
