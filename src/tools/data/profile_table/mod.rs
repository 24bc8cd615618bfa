//! `profile_table`: what each column of one table holds, from statistics or else from a sample.

mod entry;

use serde::Deserialize;

use self::entry::Entry;
use super::wording::{unknown, why_unread};
use crate::{
    analysis::{
        profile::{self, Lookup, Profile, Sample},
        relation::{Column, Extent, Relation},
        table_names::{Given, NAME_CHARS},
    },
    db::Reader,
    output::{Failure, List, Outcome, Report, markdown},
    toolbox::{Argument, Call, Handler, Tool, table_names::resolve},
};

pub const TOOL: Tool = Tool {
    name: "profile_table",
    title: "Profile a table",
    description: "Before you filter, see each column's NULLs, distinct count, range, common values and JSON keys.",
    arguments: &[
        Argument::text("table", 1, NAME_CHARS).required(),
        Argument::text("schema", 1, NAME_CHARS),
        Argument::texts("columns", MOST_COLUMNS),
    ],
    handler: Handler::Read(|call, reader| Box::pin(run(call, reader))),
};

const MOST_COLUMNS: usize = 100;

#[derive(Deserialize)]
struct Arguments<'a> {
    table: &'a str,
    schema: Option<&'a str>,
    columns: Vec<&'a str>,
}

async fn run(call: &Call<'_>, mut reader: Reader<'_>) -> Outcome {
    let Arguments { table, schema, columns } = call.arguments()?;
    let given = Given { table, schema };
    let Lookup { candidates, table } = profile::look_up(&mut reader, given).await?;
    let resolved = resolve(call, &mut reader, &given, candidates.meaning(0)).await?;
    let table = table.ok_or_else(|| Failure::new(format!("{} was dropped.", resolved.table)))?;
    resolved.note.into_iter().for_each(|note| call.note(note));

    let relation = &table.relation;
    let asked = asked_for(relation, &columns)?;
    let chosen = asked.get(..MOST_COLUMNS).unwrap_or(&asked);
    let profile = profile::profile(&mut reader, &table, chosen).await?;
    if let Some(unread) = &profile.unread {
        call.note(format!("No rows could be read: {}.", markdown::inline(&why_unread(unread))));
    }
    if profile.has_stale_statistics {
        call.note("The table's statistics look out of date. ANALYZE renews them.");
    }
    if profile.columns.iter().any(|column| column.is_secret) {
        call.note("The values of a column whose name marks it as a secret are not shown.");
    }
    if relation.hidden_columns > 0 {
        call.note(format!(
            "Left out: {} of the columns, which this login cannot read.",
            relation.hidden_columns
        ));
    }
    let entries: Vec<Entry> = profile.columns.iter().map(|own| Entry::new(&profile, own)).collect();
    call.answer(report(relation, &profile, &entries, &asked))
}

/// Gives the columns that have these `names`, in the table's order. No names mean all the columns.
fn asked_for<'a>(relation: &'a Relation, names: &[&str]) -> Result<Vec<&'a Column>, Failure> {
    let all = || relation.columns.iter();
    let find = |name: &&str| {
        relation.column_named(name).map(|column| column.number).ok_or_else(|| {
            let (table, quoted) = (relation.table(), serde_json::json!(name));
            let missing = format!("{table} has no column {quoted} that this login can read.");
            unknown(missing, name, all().map(|column| column.name.plain()))
        })
    };
    let numbers = names.iter().map(find).collect::<Result<Vec<_>, _>>()?;
    Ok(all().filter(|column| names.is_empty() || numbers.contains(&column.number)).collect())
}

fn report<'a>(
    relation: &Relation,
    profile: &Profile,
    entries: &'a [Entry],
    asked: &'a [&Column],
) -> Report<'a> {
    let source = profile.usual_source();
    let is_exact = source.is_some_and(|source| profile.is_exact(source));
    let list = List::prose("columns", entries, move |entry| entry.markdown(source))
        .titled("Columns")
        .out_of(asked.len())
        .to_get_more(move |shown| {
            let next = asked.get(shown).map(|column| markdown::code(&column.name.to_string()));
            format!("Name the others in `columns`. The next is {}.", next.unwrap_or_default())
        });
    Report::default()
        .markdown(format!("# {}", markdown::inline(&relation.table().to_string())))
        .markdown(basis(profile, is_exact))
        .field("table", relation.table())
        .field("source", source)
        .field("estimated", !is_exact)
        .field("rows", profile.rows().map(|rows| rows.round() as u64))
        .field("sampled_rows", profile.sample.map(|sample| sample.rows as u64))
        .list(list)
}

/// Says where the figures come from.
fn basis(profile: &Profile, is_exact: bool) -> String {
    let drawn = profile.sample.map(|Sample { extent, rows, is_whole, .. }| match extent {
        _ if is_whole => format!("all {rows} rows"),
        Extent::First { .. } => format!("the first {rows} rows, which may not be typical"),
        Extent::Whole | Extent::Pages { .. } => format!("{rows} rows"),
    });
    let size = profile.rows().map_or(String::new(), |rows| format!("About {rows:.0} rows. "));
    match (profile.counted_rows, drawn) {
        (Some(_), None) => format!("{size}Figures are estimates, from pg_stats."),
        (Some(_), Some(drawn)) => format!(
            "{size}Figures are estimates, from pg_stats. Those marked as sampled are from a sample of {drawn}."
        ),
        (None, Some(_)) if profile.rows() == Some(0.0) => {
            "A sample found no rows: to this login, it is empty.".into()
        }
        (None, Some(drawn)) if is_exact => format!("Figures are exact, from a sample of {drawn}."),
        (None, Some(drawn)) => format!("{size}Figures are estimates, from a sample of {drawn}."),
        (None, None) => "There are no figures.".into(),
    }
}
