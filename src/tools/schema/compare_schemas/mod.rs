//! `compare_schemas`: how the schemas of two databases differ.

mod caveats;
mod display;
mod folding;
mod histories;
mod script;

use serde::Deserialize;
use serde_json::{Value, json};

use self::{caveats::UncomparedRow, histories::Histories};
use super::locked::MARK_NOTE;
use crate::{
    analysis::{
        compare::{Comparison, Database, Differences, MOST_OBJECTS, Obstacle, Request, Survey},
        migration,
    },
    db::catalogue::Printed,
    output::{Failure, List, Outcome, Report, markdown},
    toolbox::{Argument, Call, Handler, Side, Tool},
};

pub const TOOL: Tool = Tool {
    name: "compare_schemas",
    title: "Compare schemas",
    description: "How two databases' schemas differ. `migration` writes the SQL from `from` to `to`.",
    arguments: &[
        Argument::text("schema", 1, 200),
        Argument::integer("offset", 0, 10_000_000, None),
        Argument::open_flag("migration"),
        Argument::open_flag("allow_data_loss"),
        Argument::texts("renames", 1_000),
    ],
    handler: Handler::ReadPair(|call, from, to| Box::pin(run(call, from, to))),
};

#[derive(Deserialize)]
struct Arguments<'a> {
    schema: Option<&'a str>,
    offset: Option<usize>,
    migration: Option<bool>,
    allow_data_loss: Option<bool>,
    renames: Vec<String>,
}

async fn run(call: &Call<'_>, from: Side<'_>, to: Side<'_>) -> Outcome {
    let Arguments { schema, offset, migration, allow_data_loss, renames } = call.arguments()?;
    let (wants_script, offset) = (migration == Some(true), offset.unwrap_or(0));
    if !wants_script && (allow_data_loss == Some(true) || !renames.is_empty()) {
        return Err(Failure::new(
            "`allow_data_loss` and `renames` are for a script. Pass migration: true too.",
        ));
    }
    let (schema, names) = (schema.map(unquoted), [from.name, to.name]);
    let databases = [from, to].map(|Side { name, reader }| Database { name, reader });
    let survey = Survey::of(databases, schema.as_deref()).await;
    let mut survey = survey.map_err(|obstacle| refusal(obstacle, schema.as_deref()))?;
    let histories = Histories::of(&mut survey).await?;
    let script = match wants_script {
        true => {
            let allows_data_loss = allow_data_loss == Some(true);
            let request = migration::Request {
                renames: &renames,
                allows_data_loss,
                runners_tables: histories.tables_of_first(),
            };
            Some(migration::migration(&mut survey, request).await?)
        }
        false => None,
    };
    let request = match &script {
        // Only a script with nothing in it leaves open whether the schemas are equal.
        Some(script) => Request {
            offset: 0,
            max_chars: 0,
            text_chars: 0,
            reads_texts: script.pieces.is_empty(),
        },
        None => Request {
            offset,
            max_chars: call.output.max_chars
                * if call.is_markdown_alone() { folding::BUDGETS_READ } else { 1 },
            text_chars: call.output.max_chars / 3,
            reads_texts: true,
        },
    };
    let comparison = survey.compare(request).await?;
    let (Comparison { differences: found, gaps }, schema, servers) =
        (&comparison, &survey.schema, survey.servers());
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
    for (name, _) in names.iter().zip(servers).filter(|(_, server)| server.is_file()) {
        call.note(format!(
            "{} is a file, so owners and grants are compared only where it states them.",
            markdown::inline(name)
        ));
    }
    let opening = histories.opening(call, names);
    match &script {
        Some(script) => script::answer(call, opening, script, &comparison, offset),
        None => answer(call, opening, names, &comparison),
    }
}

fn answer(call: &Call, opening: Value, names: [&str; 2], comparison: &Comparison) -> Outcome {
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
        .fields(opening)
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
