//! The costliest statements from `pg_stat_statements`, or why they cannot be had.

use serde::Deserialize;

use super::query_text::{self, FETCHED_LENGTH};
use crate::{
    analysis::recorded::{self, Source, Unavailable},
    db::{Error, Reader, Row},
    output::{List, Outcome, Report},
    toolbox::Call,
};

const RANKING: &str = include_str!("statements.sql");

#[derive(Deserialize, Default)]
pub struct Statements {
    pub slowest: Vec<Row>,
    pub hidden: usize,
    /// On what is left out.
    #[serde(skip)]
    pub notes: Vec<String>,
}

impl Statements {
    pub async fn read(
        call: &Call<'_>,
        reader: &mut Reader<'_>,
        source: &Source,
        order_by: &str,
    ) -> Result<Self, Error> {
        let params = [Some(order_by), Some(FETCHED_LENGTH), None];
        let mut found = source.read::<Self>(reader, RANKING, &params).await;
        if matches!(found, Err(Unavailable::Texts)) {
            let note = format!(
                "Left out: the statements' texts, so this server's own are listed too. {}",
                Unavailable::TEXTS
            );
            let without_texts = source.read_without_texts(reader, RANKING, &params).await;
            found = without_texts.map(|found| Self { notes: vec![note], ..found });
        }
        let mut statements = match found {
            Ok(statements) => statements,
            Err(Unavailable::Because(why)) => return Ok(Self::none(&why)),
            Err(Unavailable::Texts) => return Ok(Self::none(Unavailable::TEXTS)),
            Err(Unavailable::Failed(error)) => return Err(error),
        };
        if query_text::shorten_in(call, &mut statements.slowest) {
            statements
                .notes
                .push("Some statements are cut. Pass a query_id for its whole text.".into());
        }
        statements.notes.extend(source.why_not_recording());
        statements.notes.extend(statements.why_no_start());
        Ok(statements)
    }

    fn why_no_start(&self) -> Option<String> {
        self.slowest.first()?.get("since")?.is_null().then(|| {
            "This pg_stat_statements does not say since when it has counted. From PostgreSQL 14 it does, after \
             `ALTER EXTENSION pg_stat_statements UPDATE;`"
                .into()
        })
    }

    fn none(why: &str) -> Self {
        Self { notes: vec![format!("No slow statements: {why}")], ..Self::default() }
    }
}

/// One statement's figures and whole text.
pub async fn describe(call: &Call<'_>, reader: &mut Reader<'_>, query_id: &str) -> Outcome {
    let source = Source::find(reader).await?;
    let found = recorded::look_up(call, reader, &source, query_id).await?;
    let params = [None, Some("0"), Some(&*found.query_id)];
    let mut figures = source.read::<Statements>(reader, RANKING, &params).await?.slowest;
    for row in &mut figures {
        row.shift_remove("query");
    }
    let (text, is_cut) = query_text::within(&found.text, call.output.max_chars);
    let pieces = [text.to_owned()];
    let report = Report::default()
        .field("query_id", &found.query_id)
        .list(List::table("slowest_statements", &figures))
        .list(List::code("query", "sql", &pieces));
    call.answer(if is_cut || found.length > recorded::MAX_TEXT_CHARS {
        report.cut_short(format!(
            "The text is cut: it has {} characters. substr(query, {}) of pg_stat_statements reads on from about here.",
            found.length,
            text.chars().count()
        ))
    } else {
        report
    })
}
