//! `export_query`: checks a query, and gives a link that runs it.

use jiff::Timestamp;
use serde::Deserialize;

use crate::{
    access::link::LIFETIME,
    analysis::suggestions::{Within, with_nearest_names},
    db::{Error, Param, Query, Reader},
    output::{Failure, Outcome, Report, file::Format},
    sql,
    toolbox::{Argument, Call, Handler, Tool, notes, running::QUERY},
};

pub const TOOL: Tool = Tool {
    name: "export_query",
    title: "Export a query",
    description: "Get the user a 10-minute link that downloads ALL rows of a SELECT.",
    arguments: &[
        QUERY,
        Argument::params().described(""),
        Argument::choice("format", Format::NAMES),
    ],
    handler: Handler::Link(|call, reader| Box::pin(run(call, reader))),
};

/// This limits the SQL and its parameters before they are compressed.
const MOST_QUERY_BYTES: usize = 30_000;
/// Proxies commonly pass an address of this length. Cloudflare takes twice as much.
const MOST_URL_CHARS: usize = 8_000;
/// A reply needs this much room beside its link and its notes.
const OTHER_CHARS: usize = 400;

#[derive(Deserialize)]
struct Arguments<'a> {
    query: &'a str,
    params: Vec<Param<'a>>,
    format: &'a str,
}

async fn run(call: &Call<'_>, mut reader: Reader<'_>) -> Outcome {
    let Arguments { query, params, format } = call.arguments()?;
    let asked = Query { text: query, params: &params };
    let expiry = reader.now_ms() / 1000 + LIFETIME.as_secs();
    let url = link(call, asked, format, expiry)?;
    check(call, &mut reader, asked).await?;
    notes::on_inputs(call, &mut reader, asked).await;

    let exports = call.exports().ok_or_else(no_link)?;
    let expires_at = Timestamp::from_second(expiry as i64).unwrap_or_default().to_string();
    let (most_rows, timeout) = (exports.most_rows, exports.timeout);
    let terms = format!(
        "Anyone with this exact link can download until {expires_at} ({} minutes). Each download runs the \
         query anew, and fails past {most_rows} rows or {} s.",
        LIFETIME.as_secs() / 60,
        timeout.as_secs_f64()
    );
    if Format::named(format) == Some(Format::Csv) {
        call.note(
            "Text that a spreadsheet would take for a formula gets an apostrophe in front. With \
             format=jsonl in the link, it does not.",
        );
    }
    let report = Report::default().markdown(&url).markdown(terms).field("url", url);
    let report = report.field("expires_at", expires_at).field("format", format);
    call.answer(report.field("max_rows", most_rows).field("timeout_ms", timeout.as_millis()))
}

fn link(call: &Call, query: Query, format: &str, expiry: u64) -> Result<String, Failure> {
    // The notes may take a third of the reply.
    let room = MOST_URL_CHARS.min((call.output.max_chars * 2 / 3).saturating_sub(OTHER_CHARS));
    let too_long = |size: String| {
        let limit = if room < MOST_URL_CHARS { " under this MAX_OUTPUT_CHARS" } else { "" };
        Failure::new(format!(
            "This query is too long for a link: {size}. The limit is {MOST_QUERY_BYTES} bytes of SQL and params, \
             which must compress to a link of {room} characters{limit}. Shorten it, or select from a view."
        ))
    };
    let bytes = query.params.iter().map(|param| param.map_or(1, str::len)).sum::<usize>();
    let bytes = bytes + query.text.len();
    if bytes > MOST_QUERY_BYTES {
        return Err(too_long(format!("it has {bytes} bytes")));
    }
    let link = call.link_to(query, expiry).ok_or_else(no_link)?;
    // The format goes last, since chat clients leave a final `_` or `-` out of a link.
    let url = format!("{link}&format={format}");
    match url.len() {
        length if length > room => Err(too_long(format!("that would have {length} characters"))),
        _ => Ok(url),
    }
}

async fn check(call: &Call<'_>, reader: &mut Reader<'_>, query: Query<'_>) -> Result<(), Failure> {
    if sql::statements(query.text)
        .next()
        .is_some_and(|one| one.starts_with_any(&["show", "explain"]))
    {
        return Err(Failure::new(
            "Only a query can be exported: SELECT, WITH, VALUES or TABLE. In place of SHOW, select from pg_settings.",
        ));
    }
    let error = match reader.columns_of(query).await {
        Ok(columns) if columns.types.is_empty() => {
            return Err(Failure::new("This query has no columns. Select at least one."));
        }
        Ok(_) => return Ok(()),
        Err(error) => error,
    };
    let is_about_login = matches!(error, Error::PrivilegedLogin { .. }) && call.may_write();
    let failure = Failure::in_sql(error, query.text);
    Err(if is_about_login {
        failure.advise(
            "A link needs no token, so its login is checked even where writes are on. Export from the \
             read-only deployment, or have an operator set ALLOW_PRIVILEGED_LOGIN=true.",
        )
    } else {
        with_nearest_names(reader, failure, query.text, Within::default()).await
    })
}

fn no_link() -> Failure {
    Failure::new("No link could be made for this request. Check the address of the server.")
}
