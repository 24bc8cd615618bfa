//! `get_definition`: the SQL that makes an object.

mod found;
mod name;
mod page;

use serde::Deserialize;
use serde_json::json;

use self::{
    found::{Defined, Found},
    name::Name,
    page::{Definition, Page, page},
};
use crate::{
    analysis::suggestions::{did_you_mean, nearest},
    db::{
        Reader,
        catalogue::{self, Printing, with_fragments},
    },
    output::{Answer, Failure, List, Outcome, Report, markdown},
    sql::QualifiedName,
    toolbox::{Argument, Call, Handler, Tool},
};

pub const TOOL: Tool = Tool {
    name: "get_definition",
    title: "Get a definition",
    description: "The SQL that creates a table, view, function, trigger, type, sequence or index.",
    arguments: &[
        Argument::text("name", 1, 1_000)
            .required()
            .described("name, schema.name, function(types) or trigger ON table"),
        Argument::integer("offset", 0, 100_000_000, Some(0)),
    ],
    handler: Handler::Read(|call, reader| Box::pin(run(call, reader))),
};

const MOST_OVERLOADS: usize = 500;
/// This limits each kind of object other than routines. Many tables can have a trigger of one name.
const MOST_NAMESAKES: usize = 25;
/// No partition's definition is shorter than this.
const PARTITION_CHARS: usize = 150;
/// This holds whatever the budget is, so that the models stay small.
const MOST_PARTITIONS: usize = 500;
/// This limits the models that one name means, since they are copied several times on the way to a
/// reply.
const MOST_BYTES: usize = 2_000_000;
/// A table and its partitions must leave this much room for notes.
const FRAME_CHARS: usize = 400;

#[derive(Deserialize)]
struct Arguments<'a> {
    name: &'a str,
    offset: usize,
}

async fn run(call: &Call<'_>, mut reader: Reader<'_>) -> Outcome {
    let Arguments { name: text, offset } = call.arguments()?;
    let name = Name::read(text);
    let mut found = find(call, &mut reader, &name).await?;
    if let Some(whole) = name.taken_whole().filter(|_| found.objects.is_empty()) {
        found = find(call, &mut reader, &whole).await?;
    }
    if found.objects.is_empty() {
        return Err(unknown(call, &mut reader, text, &name).await);
    }
    let mut defined =
        found.define(call, |definition| definition.size() + FRAME_CHARS <= call.output.max_chars);
    if found.is_dropped || (defined.definitions.is_empty() && defined.notes.is_empty()) {
        return Err(Failure::new(format!("{} was dropped while it was being read.", json!(text))));
    }
    if defined.definitions.is_empty() {
        return Err(Failure::new(defined.notes.join(" ")));
    }
    if found.total > found.objects.len() {
        defined.cuts.push(format!(
            "The name means {} objects, of which {} are given. Add the schema, or ON and a trigger's table.",
            found.total,
            found.objects.len()
        ));
    }
    if !found.others.is_empty() {
        let others = markdown::code(&found.others.join(", "));
        defined.notes.push(format!("The name could also mean {others}."));
    }
    answer(call, &defined, offset)
}

/// Leaves the budget nothing to cut, since a cut of its own would leave `complete` true.
fn answer(call: &Call, defined: &Defined, offset: usize) -> Outcome {
    let size = |answer: &Answer| {
        let forms = [&answer.markdown, &answer.json].into_iter().flatten();
        forms.map(|form| form.encode_utf16().count()).max().unwrap_or(0)
    };
    let frame =
        call.answer(report(defined, &Page { definitions: Vec::new(), next: Some(usize::MAX) }))?;
    let room = call.output.max_chars.saturating_sub(size(&frame) + "\n\n".len());
    let page = page(&defined.definitions, offset, room);
    match page.definitions.first() {
        None => Err(Failure::new("That offset is past the end. Leave it out to start again.")),
        Some(first) if first.size() > room => Err(Failure::new(
            "Not even the start of this definition fits the output limit. Have MAX_OUTPUT_CHARS raised.",
        )),
        Some(_) => call.answer(report(defined, &page)),
    }
}

fn report<'a>(defined: &Defined, page: &'a Page) -> Report<'a> {
    let mut report =
        Report::default().list(List::prose("definitions", &page.definitions, Definition::markdown));
    if let Some(next) = page.next {
        report = report.field("next_offset", next).cut_short(format!(
            "Output truncated: this is not all of the SQL. Pass offset: {next} for what follows."
        ));
    }
    let report = defined.cuts.iter().fold(report, Report::cut_short);
    defined.notes.iter().fold(report, Report::note)
}

async fn find(call: &Call<'_>, reader: &mut Reader<'_>, name: &Name<'_>) -> Result<Found, Failure> {
    let sql = with_fragments(concat!(include_str!("objects.sql"), include_str!("find.sql")))
        .push(catalogue::objects(Printing::Exact))
        .push(with_fragments(include_str!("answer.sql")));
    let most_partitions = call.output.most_rows(PARTITION_CHARS).min(MOST_PARTITIONS);
    let [overloads, namesakes, partitions, bytes] =
        [MOST_OVERLOADS, MOST_NAMESAKES, most_partitions, MOST_BYTES].map(|most| most.to_string());
    let readings = name.readings();
    let params = [
        Some(&*readings),
        name.argument_types,
        Some(&overloads),
        Some(&namesakes),
        Some(&partitions),
        Some(&bytes),
    ];
    let found: Found = reader.records_around_locks(sql, &params).await?.pop().unwrap_or_default();
    if found.bytes > MOST_BYTES as f64 { Err(too_large(call, &found)) } else { Ok(found) }
}

async fn unknown(call: &Call<'_>, reader: &mut Reader<'_>, text: &str, name: &Name<'_>) -> Failure {
    let sql = with_fragments(concat!(include_str!("objects.sql"), include_str!("nearest.sql")));
    let names: Vec<QualifiedName> =
        reader.records(sql, &[Some(name.bare())]).await.unwrap_or_default();
    let near = nearest(name.bare(), names, |other| other.name.plain());
    let advice = did_you_mean(near.iter().map(ToString::to_string))
        .or_else(|| call.naming("list_tables", "{} with search finds tables and functions."));
    let failure = Failure::new(format!(
        "There is no table, view, function, trigger, type, sequence or index {} that this login can see.",
        json!(text)
    ));
    advice.into_iter().fold(failure, Failure::advise)
}

fn too_large(call: &Call, found: &Found) -> Failure {
    let (size, limit) = (found.bytes / 1e6, MOST_BYTES / 1_000_000);
    let failure = Failure::new(format!(
        "Refused: what this name means takes {size:.1} MB to describe, and the limit is {limit} MB."
    ));
    failure.advise(match found.total {
        2.. => "It means several objects. Add the schema, a function's argument types, or ON and a trigger's table.".into(),
        _ => call.pointing(
            "pg_dump gives a definition of any size.",
            "execute_sql",
            "With {}, substr(pg_get_functiondef(oid), 1, 20000) reads a function in pieces, and pg_get_viewdef a view.",
        ),
    })
}
