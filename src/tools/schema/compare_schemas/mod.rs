//! `compare_schemas`: how the schemas of two databases differ.

mod caveats;
mod display;

use futures::future::try_join;
use serde::Deserialize;
use serde_json::json;

use super::locked::MARK_NOTE;
use crate::{
    analysis::compare::{
        pairing::{self, Pair},
        source::Source,
        walk::{Found, walk},
    },
    db::catalogue::Printed,
    output::{Failure, List, Outcome, Report, markdown},
    toolbox::{Argument, Call, Handler, Side, Tool},
};

pub const TOOL: Tool = Tool {
    name: "compare_schemas",
    title: "Compare schemas",
    description: "What only one of two databases has, or differs, with both definitions.",
    arguments: &[
        Argument::text("schema", 1, 200),
        Argument::integer("offset", 0, 10_000_000, None),
    ],
    handler: Handler::ReadPair(|call, from, to| Box::pin(run(call, from, to))),
};

#[derive(Deserialize)]
struct Arguments<'a> {
    schema: Option<&'a str>,
    offset: Option<usize>,
}

async fn run(call: &Call<'_>, from: Side<'_>, to: Side<'_>) -> Outcome {
    let Arguments { schema, offset } = call.arguments()?;
    let (offset, names) = (offset.unwrap_or(0), [from.name, to.name]);
    let asked = schema.map(unquoted);
    let (mut from, mut to) = try_join(
        Source::open(from.name, from.reader, asked.as_deref()),
        Source::open(to.name, to.reader, asked.as_deref()),
    )
    .await?;
    let schema = asked.map(|asked| schema_meant(&asked, &from, &to)).transpose()?;
    let schema = schema.as_deref();

    let oldest = from.server.version.min(to.server.version);
    let (mut here, mut there) =
        try_join(from.objects(schema, oldest), to.objects(schema, oldest)).await?;
    let pairs = pairing::pairs(&mut here, &mut there);
    let suspects = pairing::suspects(&pairs);
    let found = walk([&mut from, &mut to], &suspects, offset, call.output.max_chars).await?;
    if found.differences.is_empty() && found.skipped > 0 {
        return Err(Failure::new(format!(
            "That offset is past the end: there are {} differences. Leave it out to start again.",
            found.skipped
        )));
    }

    let notes = [caveats::on_gaps(&pairs, names), caveats::on_versions(&from, &to)];
    notes.into_iter().flatten().for_each(|note| call.note(note));
    if let Some(schema) = schema {
        call.note(format!(
            "Only schema {} was compared, and nothing that is in no schema, such as extensions.",
            markdown::code(schema)
        ));
    }
    if from.name() == to.name() {
        call.note("`from` and `to` name the same database.");
    }
    answer(call, names, &pairs, &found)
}

fn answer(call: &Call, names: [&str; 2], pairs: &[Pair], found: &Found) -> Outcome {
    let Found { differences, skipped, has_more, has_cut_text, met_new_lock } = found;
    let is_complete = !met_new_lock && pairs.iter().all(|pair| pair.gaps() == [None, None]);
    let (uncompared, uncompared_total) = caveats::uncompared(pairs, names);
    let list = List::prose("differences", differences, move |one| one.markdown(names))
        .titled("Differences")
        .counted_as("difference_count")
        .has_more(*has_more)
        .to_get_more(move |shown| {
            format!("Pass offset: {} for the next, or a `schema`.", skipped + shown)
        })
        .when_empty(match is_complete {
            true => "None: the schemas are equal.",
            false => {
                "None in what could be compared. That is not all, so the schemas may still differ."
            }
        });
    let [from, to] = names;
    let mut report = Report::default()
        .field("from", from)
        .field("to", to)
        .field("equal", is_complete && differences.is_empty())
        .field("complete", is_complete)
        .markdown(format!(
            "Databases: {} (-) and {} (+)",
            markdown::inline(from),
            markdown::inline(to)
        ))
        .list(list)
        .list(
            List::table("not_compared", &uncompared)
                .titled("Not compared")
                .out_of(uncompared_total)
                .never_crowded_out()
                .to_get_more(|_| "Pass a `schema` for fewer.".into()),
        );
    if *has_cut_text {
        report = report.cut_short(
            "Long texts are cut down to where they start to differ, with … for the rest.",
        );
    }
    if *met_new_lock {
        call.note(
            "Not compared: texts that another session locked during this call. Repeat it later.",
        );
    }
    let mut texts = differences.iter().flat_map(|one| one.from.iter().chain(&one.to));
    if texts.any(|text| text.contains(Printed::LOCKED)) {
        call.note(MARK_NOTE);
    }
    call.answer(report)
}

fn unquoted(name: &str) -> String {
    let name = name.trim_matches(|c: char| c.is_whitespace() || c == '\u{feff}');
    crate::sql::unquote(name).unwrap_or_else(|| name.to_owned())
}

/// The one that is spelled so in either database, or else the only one in another case.
fn schema_meant(asked: &str, from: &Source, to: &Source) -> Result<String, Failure> {
    let alike = || from.server.schemas.iter().chain(&to.server.schemas);
    let sole = alike().next().filter(|first| alike().all(|other| other == *first));
    alike().find(|name| *name == asked).or(sole).cloned().ok_or_else(|| {
        Failure::new(format!(
            "Neither database has a schema {}. Check its spelling and case, or leave `schema` out to compare all.",
            json!(asked)
        ))
    })
}
