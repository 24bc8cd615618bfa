//! What the tools that run SQL share: their arguments, and rows and notices in a report.

use crate::{
    db::{Effect, Rows},
    output::{List, Report, markdown},
    sql,
    toolbox::{arguments::Argument, call::Call},
};

pub const QUERY: Argument = Argument::text("query", 1, 100_000).required();
pub const LIMIT: Argument = Argument::integer("limit", 1, 10_000, Some(1_000));
pub const OFFSET: Argument = Argument::integer("offset", 0, 1_000_000_000, Some(0));

pub const DRY_RUN: Argument =
    Argument::flag("dry_run", false).described("Run it, report, and roll back");

pub const DRY_RUN_NOTE: &str = "Dry run: everything was rolled back. A rollback does not give back sequence values that were \
                                drawn, or undo what functions did outside the database.";

/// Paging cannot help where not even one row has room.
pub const TOO_WIDE: &str = "Not even one row fits, so select fewer columns.";

pub fn row_list(rows: &Rows) -> List<'_> {
    let list = List::rows("rows", rows.distinct_names(), rows.count(), |index| rows.values(index));
    list.titled("Rows").when_empty("No rows.").counted_as("returned")
}

/// Adds the names and types of the columns.
pub fn with_columns<'a>(report: Report<'a>, rows: &Rows) -> Report<'a> {
    let types: Vec<&str> = rows.types.iter().map(|of| of.name.as_str()).collect();
    let report = report.field("columns", rows.distinct_names()).field("column_types", &types);
    match types.as_slice() {
        [] => report,
        _ => report.markdown(format!("Types: {}", markdown::inline(&types.join(", ")))),
    }
}

pub fn notice_list(effect: &Effect) -> List<'_> {
    let list =
        List::strings("notices", &effect.notices).titled("Notices").out_of(effect.notice_total);
    list.to_get_more(|_| "The others are not kept.".into())
}

/// Points from a result that was cut to the export, if the caller has that and could use it on `query`.
pub fn export_hint(call: &Call, query: &str) -> Option<String> {
    let tool = call.tool("export_query")?;
    let statement = sql::statements(query).next()?;
    ["select", "with", "table", "values", "("]
        .contains(&statement.command().as_str())
        .then(|| format!("{tool} gives all rows of a read-only query, uncut, as a file."))
}
