//! `profile_table`: what each column of one table holds, from statistics or else from a sample.

mod profile;

use serde::Deserialize;

use self::profile::{Profile, Source, Values};
use super::wording::{unknown, why_unread};
use crate::{
    analysis::{
        profile::{
            figures::Figures,
            sample::{self, Sample},
            statistics,
        },
        relation::{self, Column, Extent, Kind, Relation},
        table_names::{self, Candidates, Given, NAME_CHARS},
    },
    db::Reader,
    output::{Failure, List, Outcome, Report, markdown},
    toolbox::{Argument, Call, Handler, Tool, table_names::resolve},
};

pub const TOOL: Tool = Tool {
    name: "profile_table",
    title: "Profile a table",
    description: "See what a table or view holds before you filter on it: each column's NULLs, distinct count, \
                  range, common values as spelt, and JSON keys.",
    arguments: &[
        Argument::text("table", 1, NAME_CHARS).required().described("table or schema.table"),
        Argument::text("schema", 1, NAME_CHARS),
        Argument::texts("columns", MOST_COLUMNS).described("Default: the first 100"),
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

#[derive(Deserialize, Default)]
struct Found {
    candidates: Candidates,
    relation: Option<Relation>,
    counted_rows: f64,
    is_stale: bool,
}

async fn run(call: &Call<'_>, mut reader: Reader<'_>) -> Outcome {
    let Arguments { table, schema, columns } = call.arguments()?;
    let given = Given { table, schema };
    let sql = relation::statement(
        "chosen AS (SELECT oid FROM subject),\n",
        include_str!("../../../analysis/profile/table.sql"),
    );
    let names = table_names::parameter(&[&given]);
    let Found { candidates, relation, counted_rows, is_stale } =
        reader.records_around_locks(sql, &[Some(&names)]).await?.pop().unwrap_or_default();
    let resolved = resolve(call, &mut reader, &given, candidates.meaning(0)).await?;
    let relation =
        relation.ok_or_else(|| Failure::new(format!("{} was dropped.", resolved.table)))?;
    resolved.note.into_iter().for_each(|note| call.note(note));

    let asked = asked_for(&relation, &columns)?;
    let chosen = || asked.iter().copied().take(MOST_COLUMNS);
    let open: Vec<&Column> = chosen().filter(|column| !relation.is_secret(column)).collect();
    // Statistics would not say which of a column's values belong to a secret's label.
    let unlabelled: Vec<&Column> =
        open.iter().copied().filter(|column| relation.labels_of(column).is_empty()).collect();
    let mut known = statistics::read(&mut reader, &relation, &unlabelled, counted_rows).await?;

    let is_small = relation.pages.is_some() && relation.page_sample().is_none();
    let lacks_figures = |column: &&Column| {
        let is_partial = |figures: &Figures| {
            is_small && column.shows_values() && !column.is_array && figures.misses_one_of_few()
        };
        is_stale || column.kind == Kind::Document || of(&known, column).is_none_or(is_partial)
    };
    let lacking: Vec<&Column> =
        open.iter().copied().filter(lacks_figures).filter(|column| column.can_be_named()).collect();
    let mut sample = None;
    if !lacking.is_empty() {
        match sample::read(&mut reader, &relation, &lacking).await? {
            Ok(drawn) => sample = Some(drawn),
            Err(unread) => {
                call.note(format!(
                    "No rows could be read: {}.",
                    markdown::inline(&why_unread(&unread))
                ));
            }
        }
    }
    if is_stale && !known.is_empty() {
        call.note("The table's statistics look out of date. ANALYZE renews them.");
    }
    known.retain(|figures| {
        sample.is_none() || lacking.iter().all(|column| column.number != figures.number)
    });

    let profile = |column| {
        let sampled = sample.as_ref().and_then(|sample| {
            Some(Values::new(
                column,
                of(&sample.columns, column)?,
                Source::Sample,
                !sample.is_whole,
            ))
        });
        let values = sampled
            .or_else(|| Some(Values::new(column, of(&known, column)?, Source::PgStats, true)));
        Profile::new(column, relation.is_secret(column), values)
    };
    let profiles: Vec<Profile> = chosen().map(profile).collect();
    if profiles.iter().any(|profile| profile.secret) {
        call.note("The values of a column whose name marks it as a secret are not shown.");
    }
    if relation.hidden_columns > 0 {
        call.note(format!(
            "Left out: {} of the columns, which this login cannot read.",
            relation.hidden_columns
        ));
    }
    let basis = Basis {
        counted_rows: (!known.is_empty()).then_some(counted_rows),
        sample: sample.as_ref(),
    };
    call.answer(report(&relation, &basis, &profiles, &asked))
}

fn of<'a>(all: &'a [Figures], column: &Column) -> Option<&'a Figures> {
    all.iter().find(|figures| figures.number == column.number)
}

/// In the table's order. No `names` means all.
fn asked_for<'a>(relation: &'a Relation, names: &[&str]) -> Result<Vec<&'a Column>, Failure> {
    let all = || relation.columns.iter();
    let find = |name: &&str| {
        let exact =
            all().find(|column| column.name.plain() == *name || column.name.to_string() == *name);
        let loose = || {
            all().find(|column| column.name.plain().to_lowercase() == name.trim().to_lowercase())
        };
        exact.or_else(loose).map(|column| column.number).ok_or_else(|| {
            let (table, quoted) = (relation.table(), serde_json::json!(name));
            let missing = format!("{table} has no column {quoted} that this login can read.");
            unknown(missing, name, all().map(|column| column.name.plain()))
        })
    };
    let numbers = names.iter().map(find).collect::<Result<Vec<_>, _>>()?;
    Ok(all().filter(|column| names.is_empty() || numbers.contains(&column.number)).collect())
}

/// Where the figures come from.
struct Basis<'a> {
    /// If any are from statistics.
    counted_rows: Option<f64>,
    sample: Option<&'a Sample>,
}

impl Basis<'_> {
    fn source(&self) -> Option<Source> {
        self.counted_rows.map(|_| Source::PgStats).or(self.sample.map(|_| Source::Sample))
    }

    fn rows(&self) -> Option<f64> {
        self.counted_rows.or_else(|| self.sample?.table_rows)
    }

    fn is_exact(&self) -> bool {
        self.counted_rows.is_none() && self.sample.is_some_and(|sample| sample.is_whole)
    }

    fn text(&self) -> String {
        let drawn = self.sample.map(|Sample { extent, rows, is_whole, .. }| match extent {
            _ if *is_whole => format!("all {rows} rows"),
            Extent::First { .. } => format!("the first {rows} rows, which may not be typical"),
            Extent::Whole | Extent::Pages { .. } => format!("{rows} rows"),
        });
        let size = self.rows().map_or(String::new(), |rows| format!("About {rows:.0} rows. "));
        match (self.counted_rows, drawn) {
            (Some(_), None) => format!("{size}Figures are estimates, from pg_stats."),
            (Some(_), Some(drawn)) => format!(
                "{size}Figures are estimates, from pg_stats. Those marked as sampled are from a sample of {drawn}."
            ),
            (None, Some(_)) if self.rows() == Some(0.0) => {
                "A sample found no rows: to this login, it is empty.".into()
            }
            (None, Some(drawn)) if self.is_exact() => {
                format!("Figures are exact, from a sample of {drawn}.")
            }
            (None, Some(drawn)) => {
                format!("{size}Figures are estimates, from a sample of {drawn}.")
            }
            (None, None) => "There are no figures.".into(),
        }
    }
}

fn report<'a>(
    relation: &Relation,
    basis: &Basis,
    profiles: &'a [Profile],
    asked: &'a [&Column],
) -> Report<'a> {
    let source = basis.source();
    let list = List::prose("columns", profiles, move |profile| profile.markdown(source))
        .titled("Columns")
        .out_of(asked.len())
        .to_get_more(move |shown| {
            let next = asked.get(shown).map(|column| markdown::code(&column.name.to_string()));
            format!("Name the others in `columns`. The next is {}.", next.unwrap_or_default())
        });
    Report::default()
        .markdown(format!("# {}", markdown::inline(&relation.table().to_string())))
        .markdown(basis.text())
        .field("table", relation.table())
        .field("source", source)
        .field("estimated", !basis.is_exact())
        .field("rows", basis.rows().map(|rows| rows.round() as u64))
        .field("sampled_rows", basis.sample.map(|sample| sample.rows as u64))
        .list(list)
}
