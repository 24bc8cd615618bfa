//! `compare_schemas`: how the schemas of two databases differ.

mod caveats;
mod display;
mod folding;

use serde::Deserialize;
use serde_json::json;

use self::caveats::UncomparedRow;
use super::locked::MARK_NOTE;
use crate::{
    analysis::compare::{self, Comparison, Database, Differences, MOST_OBJECTS, Obstacle, Request},
    db::catalogue::Printed,
    output::{Failure, List, Outcome, Report, markdown},
    toolbox::{Argument, Call, Handler, Side, Tool},
};

pub const TOOL: Tool = Tool {
    name: "compare_schemas",
    title: "Compare schemas",
    description: "How the schemas of two databases differ.",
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
    let (schema, names) = (schema.map(unquoted), [from.name, to.name]);
    let databases = [from, to].map(|Side { name, reader }| Database { name, reader });
    let request = Request {
        schema: schema.as_deref(),
        offset: offset.unwrap_or(0),
        max_chars: call.output.max_chars
            * if call.is_markdown_alone() { folding::BUDGETS_READ } else { 1 },
        text_chars: call.output.max_chars / 3,
    };
    let comparison = compare::compare(databases, request).await;
    let comparison = comparison.map_err(|obstacle| refusal(obstacle, schema.as_deref()))?;
    let Comparison { schema, servers, differences: found, gaps } = &comparison;
    if found.listed.is_empty() && found.skipped > 0 {
        return Err(Failure::new(format!(
            "That offset is past the end: there are {} differences. Leave it out to start again.",
            found.skipped
        )));
    }

    let notes = [caveats::on_gaps(gaps.counts, names), caveats::on_versions(servers, names)];
    notes.into_iter().flatten().for_each(|note| call.note(note));
    if let Some(schema) = schema {
        call.note(format!(
            "Only schema {} was compared, and nothing that is in no schema, such as extensions.",
            markdown::code(schema)
        ));
    }
    if names.first() == names.last() {
        call.note("`from` and `to` name the same database.");
    }
    answer(call, names, &comparison)
}

fn answer(call: &Call, names: [&str; 2], comparison: &Comparison) -> Outcome {
    let Differences { listed: differences, skipped, has_more, has_cut_text, met_new_lock } =
        &comparison.differences;
    let is_complete = comparison.is_complete();
    let uncompared: Vec<UncomparedRow> = comparison.gaps.named.iter().map(Into::into).collect();
    let next =
        move |shown| format!("Pass offset: {} for the next, or a `schema`.", skipped + shown);
    // The rest of the budget is for the summary, the notes and what was not compared.
    let room = call.output.max_chars / 2;
    let folded = call.is_markdown_alone().then(|| folding::fold(differences, names, room));
    let list = match &folded {
        Some(folded) => List::prose("entries", &folded.entries, String::clone)
            .headed(format!("Differences ({})", folded.count))
            .to_get_more(|_| "Pass a `schema`.".into()),
        None => List::prose("differences", differences, move |one| display::describe(one, names))
            .titled("Differences")
            .counted_as("difference_count")
            .has_more(*has_more)
            .to_get_more(next),
    };
    let summary = folded.as_ref().and_then(|folded| folded.summary.as_ref()).map(|summary| {
        let which = if *has_more || *skipped > 0 { "The next " } else { "" };
        format!("{which}{} differences: {summary}.", differences.len())
    });
    let list = list.when_empty(match is_complete {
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
        .markdown(summary.unwrap_or_default())
        .list(list)
        .list(
            List::table("not_compared", &uncompared)
                .titled("Not compared")
                .out_of(comparison.gaps.named_total)
                .never_crowded_out()
                .to_get_more(|_| "Pass a `schema` for fewer.".into()),
        );
    if let Some(folded) = &folded {
        if *has_more || folded.count < differences.len() {
            let shown = folded.count;
            report = report.cut_short(format!(
                "Output truncated: showing {shown} differences. {}",
                next(shown)
            ));
        }
        if folded.has_unnamed {
            call.note("Like differences are folded. With response_format json, each is listed.");
        }
    }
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
    if differences.iter().flat_map(|one| one.texts()).any(|text| text.contains(Printed::LOCKED)) {
        call.note(MARK_NOTE);
    }
    call.answer(report)
}

fn unquoted(name: &str) -> String {
    let name = name.trim_matches(|c: char| c.is_whitespace() || c == '\u{feff}');
    crate::sql::unquote(name).unwrap_or_else(|| name.to_owned())
}

fn refusal(obstacle: Obstacle, schema: Option<&str>) -> Failure {
    match obstacle {
        Obstacle::UnknownSchema => Failure::new(format!(
            "Neither database has a schema {}. Check its spelling and case, or leave `schema` out to compare all.",
            json!(schema)
        )),
        Obstacle::TooManyObjects { database, count } => Failure::new(format!(
            "This is about {count} objects, and at most {MOST_OBJECTS} can be compared at once. \
             Pass a smaller `schema`."
        ))
        .in_database(Some(&database)),
        Obstacle::Failed(failure) => failure,
    }
}
