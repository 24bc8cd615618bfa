//! `execute_sql` with writes off.

use serde::Deserialize;

use crate::{
    db::{Page, Param, Query, Reader},
    output::Outcome,
    toolbox::{
        Argument, Call, Handler, Tool,
        running::{self, LIMIT, OFFSET, QUERY},
    },
};

pub const TOOL: Tool = Tool {
    name: "execute_sql",
    title: "Run SQL",
    description: "Run one READ-ONLY statement: a query, SHOW or EXPLAIN. int8 and numeric come as strings. \
                  Page with ORDER BY and offset.",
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
    let rows = running::read(&mut reader, asked, Page { limit, offset }).await?;
    running::answer_read(call, &mut reader, asked, &rows, Some(offset)).await
}
