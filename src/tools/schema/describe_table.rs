//! `describe_table`: all that it takes to write a query on one table or view.

use serde::{Deserialize, Serialize};

use super::{
    description::{Column, Description, First, ForeignKey, Index, Rule},
    locked,
    resolve::{self, Candidate, Given, NAME_CHARS, TableName},
};
use crate::{
    db::Reader,
    output::{Failure, List, Outcome, Report},
    tools::{Argument, Call, Handler, Tool},
};

pub const TOOL: Tool = Tool {
    name: "describe_table",
    title: "Describe a table",
    description: "Describe a table or view: columns with types, defaults, comments and enum labels; foreign keys in both \
                  directions, indexes, checks, partitioning, row-level security and a view's definition.",
    arguments: &[
        Argument::text("table", 1, NAME_CHARS).required().described("table or schema.table"),
        Argument::text("schema", 1, NAME_CHARS).described("Default: the search path, then any"),
    ],
    handler: Handler::Read(|call, reader| Box::pin(run(call, reader))),
};

/// The shortest that a key, index or constraint can be.
const ITEM_CHARS: usize = 24;
/// No one comment or expression gets more than this part of the budget.
const TEXTS_PER_REPLY: usize = 10;

#[derive(Deserialize)]
struct Arguments<'a> {
    table: &'a str,
    schema: Option<&'a str>,
}

#[derive(Deserialize, Default)]
struct Found {
    candidates: Vec<Candidate>,
    description: Option<Description>,
    is_dropped: Option<bool>,
}

async fn run(call: &Call<'_>, mut reader: Reader<'_>) -> Outcome {
    let Arguments { table, schema } = call.arguments()?;
    let given = Given { table, schema };
    let text_chars = call.output.max_chars / TEXTS_PER_REPLY;
    let sql = resolve::statement(
        include_str!("describe_table_keys.sql"),
        include_str!("describe_table.sql"),
    );
    let params = [
        resolve::parameter(&[&given]),
        call.output.max_chars.to_string(),
        text_chars.to_string(),
        call.output.most_rows(ITEM_CHARS).to_string(),
    ];
    let params = params.each_ref().map(|param| Some(param.as_str()));
    let found: Found = reader.records_around_locks(sql, &params).await?.pop().unwrap_or_default();
    let resolved = given.resolved(&mut reader, 0, &found.candidates).await?;
    let mut description =
        found.description.filter(|_| found.is_dropped == Some(false)).ok_or_else(|| {
            Failure::new(format!("{} was dropped while it was being described.", resolved.table))
        })?;

    let has_cut_text = description.cut_texts(text_chars);
    let has_locked_text = description.sql_texts().any(|text| text == locked::MARK);
    let mut report = report(&resolved.table, &description);
    if has_locked_text {
        report = report.note(locked::MARK_NOTE);
    }
    if has_cut_text {
        report = report.cut_short(
            "Long texts were truncated, and end in …. pg_description and the pg_get_ functions have them whole.",
        );
    }
    if description.columns.iter().any(|column| column.enum_total.is_some()) {
        report = report.cut_short(
            "Enum labels were truncated. SELECT unnest(enum_range(NULL::the_type)) lists all.",
        );
    }
    if description.hidden_columns > 0 {
        report = report.note(format!(
            "Left out: {} of the columns, which this login cannot read. SELECT * will fail, so name the columns.",
            description.hidden_columns
        ));
    }
    call.answer(resolved.note.into_iter().fold(report, Report::note))
}

fn report<'a>(table: &TableName, description: &'a Description) -> Report<'a> {
    let Description { oid, summary, columns, lists, definition, .. } = description;
    let column_list = List::prose("columns", columns, Column::markdown).titled("Columns").to_get_more(move |shown| {
        let next = columns.get(shown).or(columns.last()).map_or(1, |column| column.position);
        format!("The rest: SELECT attname, atttypid::regtype FROM pg_attribute WHERE attrelid = {oid} AND attnum >= {next}")
    });
    let report = Report::default()
        .markdown(summary.markdown(table))
        .field("schema", table.schema.plain())
        .field("name", table.name.plain())
        .fields(summary)
        .list(column_list)
        .list(
            section(
                "foreign_keys",
                &lists.foreign_keys,
                ForeignKey::outgoing_markdown,
                "pg_constraint",
            )
            .titled("Foreign keys"),
        )
        .list(section("indexes", &lists.indexes, Index::markdown, "pg_indexes").titled("Indexes"))
        .list(
            section(
                "unique_constraints",
                &lists.unique_constraints,
                Rule::markdown,
                "pg_constraint",
            )
            .titled("Unique constraints"),
        )
        .list(section("checks", &lists.checks, Rule::markdown, "pg_constraint").titled("Checks"))
        .list(
            section("policies", &lists.policies, Rule::markdown, "pg_policies").titled("Policies"),
        )
        .list(
            section(
                "referenced_by",
                &lists.referenced_by,
                ForeignKey::incoming_markdown,
                "pg_constraint",
            )
            .titled("Referenced by"),
        );
    if definition.total == 0 {
        return report.field("definition", ());
    }
    report.list(
        List::code("definition", "sql", &definition.items)
            .titled("Definition")
            .out_of(definition.total)
            .never_crowded_out()
            .to_get_more(move |_| format!("pg_get_viewdef({oid}) has all of it.")),
    )
}

fn section<'a, T: Serialize>(
    key: &'static str,
    list: &'a First<T>,
    line: fn(&T) -> String,
    catalogue: &'static str,
) -> List<'a> {
    List::prose(key, &list.items, line)
        .out_of(list.total)
        .never_crowded_out()
        .to_get_more(move |_| format!("{catalogue} has the rest."))
}
