//! `query_data`: a tenant's own SQL, over that tenant's rows.

use serde::Deserialize;

use super::validator;
use crate::{
    analysis::suggestions::{Within, with_nearest_names},
    db::{Param, Preview, Query, TenantReader},
    output::{Failure, List, Outcome, Report},
    toolbox::{Argument, Call, Handler, Tool, notes},
};

pub const TOOL: Tool = Tool {
    name: "query_data",
    title: "Query your data",
    description: "Run one read-only PostgreSQL SELECT over the views that {prefix}get_schema lists. They hold only \
                  your organization's rows. Counts up to 5,000 rows and returns the first 200, so aggregate in SQL. \
                  Values are exact: int8 and numeric come as strings.",
    arguments: &[Argument::text("query", 0, 100_000).required(), Argument::params()],
    handler: Handler::TenantQuery(|call, reader| Box::pin(run(call, reader))),
};

const MOST_SHOWN: usize = 200;
const MOST_COUNTED: usize = 5_000;

#[derive(Deserialize)]
struct Arguments<'a> {
    query: &'a str,
    params: Vec<Param<'a>>,
}

async fn run(call: &Call<'_>, mut reader: TenantReader<'_>) -> Outcome {
    let Arguments { query, params } = call.arguments()?;
    let scope = reader.scope;
    validator::check(query, &scope.schema).map_err(Failure::new)?;
    let asked = Query { text: query, params: &params };
    match reader.preview(asked, MOST_SHOWN, MOST_COUNTED).await {
        Ok(preview) => {
            notes::on_inputs(call, &mut reader, asked).await;
            notes::on_rows(call, &preview.rows);
            call.answer(report(&preview))
        }
        Err(error) => {
            let within = Within { schema: Some(&scope.schema), role: Some(&scope.role) };
            let failure = Failure::in_sql(error, query);
            Err(with_nearest_names(&mut reader.catalog(), failure, query, within).await)
        }
    }
}

fn report(Preview { rows, count }: &Preview) -> Report<'_> {
    let is_capped = *count > MOST_COUNTED;
    let columns = rows.distinct_names();
    let list =
        List::rows("preview_rows", columns.clone(), rows.count(), |index| rows.values(index));
    let list = if is_capped { list.has_more(true) } else { list.out_of(*count) };
    let list = list.titled("Rows").when_empty("No rows.").to_get_more(|shown| {
        let cap = match shown {
            0 => return "Not even one row fits, so select fewer columns.".into(),
            MOST_SHOWN => format!("A reply holds at most {MOST_SHOWN} rows."),
            _ => "Fewer or shorter columns leave room for more rows.".into(),
        };
        format!("{cap} Filter or aggregate, or page with ORDER BY and OFFSET.")
    });
    let report = Report::default()
        .field("columns", columns)
        .field("row_count", MOST_COUNTED.min(*count))
        .field("row_count_capped", is_capped)
        .list(list);
    if is_capped {
        return report
            .note(format!("Counting stopped at {MOST_COUNTED} rows. count(*) gives the total."));
    }
    report
}
