//! The costliest statements from `pg_stat_statements`, or why they cannot be had.

use serde::Serialize;

use super::query_text::{self, FETCHED_CHARS};
use crate::{
    analysis::recorded::{Figures, MAX_TEXT_CHARS, Slow, Slowest, Source, Unavailable},
    db::{Error, Reader},
    output::{List, Outcome, Report},
    toolbox::{Call, recorded},
};

#[derive(Default)]
pub struct Statements {
    pub slowest: Vec<Slow>,
    /// How many statements of other roles this login may not see.
    pub hidden: usize,
    /// These say what is left out, and how to get it.
    pub notes: Vec<String>,
}

/// The text is left out of this row, since it follows in a block of its own.
#[derive(Serialize)]
struct FiguresRow<'a> {
    query_id: &'a str,
    #[serde(flatten)]
    figures: Figures,
}

impl Statements {
    pub async fn read(
        call: &Call<'_>,
        reader: &mut Reader<'_>,
        source: &Source,
        order_by: &str,
    ) -> Result<Self, Error> {
        let mut notes = Vec::new();
        let mut found = source.slowest(reader, order_by, FETCHED_CHARS).await;
        if matches!(found, Err(Unavailable::TextsDoNotConvert)) {
            notes.push(format!(
                "Left out: the statements' texts, so this server's own are listed too. {}",
                recorded::TEXTS_DO_NOT_CONVERT
            ));
            found = source.slowest_without_texts(reader, order_by, FETCHED_CHARS).await;
        }
        let Slowest { statements: mut slowest, hidden } = match found {
            Ok(slowest) => slowest,
            Err(unavailable) => {
                let note =
                    format!("No slow statements: {}", recorded::why_unavailable(unavailable)?);
                return Ok(Self { notes: vec![note], ..Self::default() });
            }
        };
        let mut is_any_cut = false;
        for query in slowest.iter_mut().filter_map(|slow| slow.query.as_mut()) {
            is_any_cut |= query_text::shorten(call, query);
        }
        if is_any_cut {
            notes.push(query_text::SOME_ARE_CUT.into());
        }
        notes.extend(recorded::why_not_recording(source));
        if slowest.first().is_some_and(|slow| slow.figures.since.is_none()) {
            notes.push(
                "This pg_stat_statements does not say since when it has counted. From PostgreSQL 14 it does, after \
                 `ALTER EXTENSION pg_stat_statements UPDATE;`"
                    .into(),
            );
        }
        Ok(Self { slowest, hidden, notes })
    }
}

/// Answers with one statement's figures and its whole text.
pub async fn describe(call: &Call<'_>, reader: &mut Reader<'_>, query_id: &str) -> Outcome {
    let source = Source::find(reader).await?;
    let found = recorded::look_up(call, reader, &source, query_id).await?;
    let figures = source.figures(reader, &found).await?;
    let figures = figures.map(|figures| FiguresRow { query_id: &found.query_id, figures });
    let (text, is_cut) = query_text::within(&found.text, call.output.max_chars);
    let pieces = [text.to_owned()];
    let report = Report::default()
        .field("query_id", &found.query_id)
        .list(List::table("slowest_statements", figures.as_slice()))
        .list(List::code("query", "sql", &pieces));
    call.answer(if is_cut || found.length > MAX_TEXT_CHARS {
        report.cut_short(format!(
            "The text is cut: it has {} characters. substr(query, {}) of pg_stat_statements reads on from about here.",
            found.length,
            text.chars().count()
        ))
    } else {
        report
    })
}
