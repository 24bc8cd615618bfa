//! `get_schema`: the views that a tenant can read, as the catalogue has them now.

use serde::Deserialize;

use crate::{
    db::{Record, TenantReader, catalogue::with_fragments},
    output::{List, Outcome, Report, markdown},
    toolbox::{Argument, Call, Handler, Tool},
};

pub const TOOL: Tool = Tool {
    name: "get_schema",
    title: "Describe your data",
    description: "List the views that {prefix}query_data can read, with their columns, types and descriptions. \
                  Start here.",
    arguments: &[Argument::text("search", 1, 200)
        .described("Only views with this text in their own or a column's name or description")],
    handler: Handler::TenantRead(|call, reader| Box::pin(run(call, reader))),
};

/// The shortest that a row of either list can be.
const ROW_CHARS: usize = 10;

#[derive(Deserialize)]
struct Arguments<'a> {
    search: Option<&'a str>,
}

#[derive(Deserialize, Default)]
struct Listing {
    views: Vec<Record>,
    view_total: usize,
    columns: Vec<Record>,
    column_total: usize,
}

async fn run(call: &Call<'_>, mut reader: TenantReader<'_>) -> Outcome {
    let Arguments { search } = call.arguments()?;
    let schema = reader.scope.schema.as_str();
    let limit = call.output.most_rows(ROW_CHARS).to_string();
    let params = [Some(schema), search.map(str::trim), Some(&limit)];
    let listing: Listing = reader
        .records(with_fragments(include_str!("get_schema.sql")), &params)
        .await?
        .pop()
        .unwrap_or_default();

    let narrow = |_| "Pass a view's name as search.".to_owned();
    let views = List::table("views", &listing.views)
        .titled("Views")
        .when_empty(match search {
            Some(_) => {
                "No view, column or description contains that text. Try a shorter search, or none."
            }
            None => "No views.",
        })
        .out_of(listing.view_total)
        .to_get_more(narrow);
    let columns = List::table("columns", &listing.columns)
        .titled("Columns")
        .out_of(listing.column_total)
        .to_get_more(narrow);
    let heading = format!("Schema {}, which a query need not name.", markdown::code(schema));
    call.answer(
        Report::default().field("schema", schema).markdown(heading).list(views).list(columns),
    )
}
