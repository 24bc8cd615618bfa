//! `list_tables`: what the login can read, with partitions folded into their parent.

mod beside_tables;
mod digest;
mod search;

use serde::{Deserialize, Serialize};

use self::{
    beside_tables::{Comments, Function},
    digest::Digest,
};
use super::locked;
use crate::{
    db::{
        Reader,
        catalogue::{Printed, RelationKind, with_fragments},
    },
    output::{List, Outcome, Report, markdown, shorten},
    toolbox::{Argument, Call, Handler, Tool},
};

pub const TOOL: Tool = Tool {
    name: "list_tables",
    title: "List tables",
    description: "Start here: tables and views, with sizes and columns. In a large database use search, \
                  which finds functions too.",
    arguments: &[
        Argument::text("search", 1, 200).described("Words in names or comments"),
        Argument::texts("schemas", 100),
        Argument::flag("include_columns", true),
    ],
    handler: Handler::Read(|call, reader| Box::pin(run(call, reader))),
};

/// No row about a table, or about a column, is shorter than these.
const TABLE_CHARS: usize = 32;
const COLUMN_CHARS: usize = 24;
const COMMENT_CHARS: usize = 200;
/// A note names at most this many tables.
const MOST_NAMED: usize = 5;

#[derive(Deserialize)]
struct Arguments<'a> {
    search: Option<&'a str>,
    schemas: Vec<&'a str>,
    include_columns: bool,
}

#[derive(Deserialize, Default)]
struct Listing {
    tables: Vec<Table>,
    columns: Vec<Column>,
    /// This is set if there are so many tables that only a few are in `tables`.
    names: Option<Vec<(String, String, RelationKind)>>,
    table_total: usize,
    comments: Comments,
    functions: Vec<Function>,
    function_total: usize,
    unreadable: usize,
    extension_tables: usize,
    extension_schemas: Vec<String>,
    unknown_schemas: Vec<String>,
    /// The schema and name of each table that was dropped during the query.
    dropped: Vec<(String, String)>,
}

#[derive(Deserialize, Serialize)]
struct Table {
    schema: String,
    name: String,
    kind: RelationKind,
    estimated_rows: Option<String>,
    total_size: String,
    #[serde(skip_serializing)]
    is_size_estimated: bool,
    comment: Option<String>,
    #[serde(skip_serializing_if = "Option::is_none")]
    partitions: Option<usize>,
    /// How many tables inherit from it, directly or not.
    #[serde(skip_serializing_if = "Option::is_none")]
    children: Option<usize>,
    /// How many other tables have a foreign key to it. Only an overview has this.
    #[serde(skip_serializing_if = "Option::is_none")]
    referring_tables: Option<usize>,
    #[serde(skip_serializing_if = "Option::is_none")]
    matched: Option<Vec<String>>,
}

#[derive(Deserialize, Serialize)]
struct Column {
    schema: String,
    table: String,
    name: String,
    /// The type as `information_schema` spells it.
    r#type: String,
    full_type: String,
    nullable: bool,
    default: Option<String>,
}

async fn run(call: &Call<'_>, mut reader: Reader<'_>) -> Outcome {
    let arguments: Arguments = call.arguments()?;
    let most_columns =
        if arguments.include_columns { call.output.most_rows(COLUMN_CHARS) } else { 0 };
    let schemas = serde_json::json!(arguments.schemas).to_string();
    let table_limit = call.output.most_rows(TABLE_CHARS).to_string();
    let column_limit = (most_columns + usize::from(arguments.include_columns)).to_string();
    let search = arguments.search.map(str::trim);
    let words = search.map(search::words).unwrap_or_default();
    let forms = search::parameter(&words);
    let limits = digest::limits(search.is_some(), arguments.include_columns, call.output.max_chars);
    let limits =
        limits.map(|most| most.filter(|_| call.is_markdown_alone()).map(|most| most.to_string()));
    let params = [Some(&*schemas), search, Some(&table_limit), Some(&column_limit), Some(&forms)];
    let params = [params.as_slice(), &limits.each_ref().map(Option::as_deref)].concat();
    let sql = with_fragments(concat!(
        include_str!("tables.sql"),
        include_str!("beside_tables.sql"),
        include_str!("answer.sql"),
    ));
    let mut listing: Listing =
        reader.records_around_locks(sql, &params).await?.pop().unwrap_or_default();
    listing.forget_dropped();
    listing.cut_comments();
    let has_cut_comment = listing.comments.cut(call.output.max_chars);

    let digest = call.is_markdown_alone().then(|| Digest::of(&mut listing, search.is_some()));
    let (is_wide, total) = (listing.names.is_some(), listing.table_total);
    let narrowing = |_| "Narrow the listing with search or schemas.".into();
    let (title, others) = match search {
        _ if !is_wide => ("Tables", String::new()),
        None => (
            "The largest, and those that most tables refer to",
            format!("All {total} tables and views"),
        ),
        Some(_) => (
            "Best matches",
            format!("Other matches ({})", total.saturating_sub(listing.tables.len())),
        ),
    };
    let tables = List::table("tables", &listing.tables).titled(title).counted_as("table_count");
    let tables = match is_wide {
        true => tables,
        false => tables.when_empty(nothing_found(call, &arguments, &listing)).out_of(total),
    };
    let columns = match &digest {
        Some(digest) => digest.columns().has_more(listing.columns.len() > most_columns),
        None => (List::table("columns", &listing.columns).superseded_in_markdown("type"))
            .titled("Columns")
            .limited_to(most_columns),
    };
    let for_one = call.pointing(
        "Narrow the listing with search.",
        "describe_table",
        "Or call {} for one table.",
    );
    let advice = for_one.clone();
    let columns = columns.to_get_more(move |_| advice.clone());
    let names = digest.as_ref().map(|digest| digest.names(others).to_get_more(narrowing));
    let functions =
        search.map(|_| beside_tables::functions(call, &listing.functions, listing.function_total));
    let tables = tables.to_get_more(narrowing);
    let lists = [Some(tables), listing.comments.on_schemas(), functions, Some(columns), names];
    let mut report = lists
        .into_iter()
        .flatten()
        .fold(listing.comments.on_database(), Report::list)
        .field("table_total", listing.table_total);
    if let Some(unnamed @ 1..) = digest.as_ref().map(|digest| digest.unnamed) {
        report =
            report.cut_short(format!("Truncated: {unnamed} more are not named. {}", narrowing(0)));
    }
    if is_wide && arguments.include_columns {
        let which = if search.is_some() { "The columns of the other matches" } else { "Columns" };
        report = report.note(format!("{which} are left out, since there are so many. {for_one}"));
    }
    if has_cut_comment {
        report = report.cut_short("Long comments were truncated, and end in …. obj_description and shobj_description have them whole.");
    }
    if words.len() > search::MOST_WORDS {
        report =
            report.note(format!("Only the first {} words were looked for.", search::MOST_WORDS));
    }
    if listing.tables.iter().any(|table| table.children.is_some()) {
        report = report.note("The rows and size of a table with children include theirs.");
    }
    let notes = left_out(&listing, &arguments).into_iter().chain(listing.notes_on_locks());
    call.answer(notes.fold(report, Report::note))
}

impl Listing {
    fn forget_dropped(&mut self) {
        for (schema, name) in &self.dropped {
            self.tables.retain(|table| (&table.schema, &table.name) != (schema, name));
            self.columns.retain(|column| (&column.schema, &column.table) != (schema, name));
        }
        self.table_total = self.table_total.saturating_sub(self.dropped.len());
    }

    fn cut_comments(&mut self) {
        let of_tables = self.tables.iter_mut().map(|table| &mut table.comment);
        let of_functions = self.functions.iter_mut().map(|function| &mut function.comment);
        for comment in of_tables.chain(of_functions).flatten() {
            if comment.chars().count() > COMMENT_CHARS {
                *comment = comment.chars().take(COMMENT_CHARS - 3).chain("...".chars()).collect();
            }
        }
    }

    fn notes_on_locks(&self) -> Vec<String> {
        let estimated = self.tables.iter().filter(|table| table.is_size_estimated);
        let names: Vec<String> =
            estimated.map(|table| format!("{}.{}", table.schema, table.name)).collect();
        let mut notes = Vec::new();
        if !names.is_empty() {
            let which = if names.len() > MOST_NAMED {
                format!("{} tables", names.len())
            } else {
                markdown::inline(&names.join(", "))
            };
            notes.push(format!(
                "total_size is an estimate for {which}: what another session may have locked counts as of its last \
                 VACUUM or ANALYZE."
            ));
        }
        if self.columns.iter().any(|column| column.default.as_deref() == Some(Printed::LOCKED)) {
            notes.push(locked::MARK_NOTE.into());
        }
        notes
    }
}

fn nothing_found(call: &Call, arguments: &Arguments, listing: &Listing) -> String {
    if listing.extension_tables > 0 {
        "No tables but those of extensions.".into()
    } else if !listing.functions.is_empty() {
        "No tables.".into()
    } else if arguments.search.is_some() {
        "No table, column, function or comment that this login can read contains that text. Try a shorter search, or none.".into()
    } else if arguments.schemas.is_empty()
        && listing.unreadable == 0
        && let Some(tool) = call.tool("init_schema")
    {
        format!("No tables. {tool} creates this server's own.")
    } else {
        "No tables.".into()
    }
}

fn left_out(listing: &Listing, arguments: &Arguments) -> Vec<String> {
    let names = |names: &[String]| {
        let names: Vec<_> = names.iter().map(|name| shorten(name, 63)).collect();
        markdown::inline(&names.join(", "))
    };
    let mut notes = Vec::new();
    if !listing.unknown_schemas.is_empty() {
        notes.push(format!(
            "No such schema: {}. Leave out schemas to see all.",
            names(&listing.unknown_schemas)
        ));
    }
    // These are never searched, so after a search their number would read as that of hidden matches.
    if listing.unreadable > 0 && arguments.search.is_none() {
        notes.push(format!(
            "Left out: {} that this login cannot read. GRANT SELECT, with USAGE on the schema, shows them.",
            listing.unreadable
        ));
    }
    if listing.extension_tables > 0 {
        notes.push(format!(
            "Left out: {} that belong to extensions. To list them, pass schemas: {}.",
            listing.extension_tables,
            names(&listing.extension_schemas)
        ));
    }
    notes
}
