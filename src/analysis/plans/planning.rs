//! Gets the best plan that a statement can have: measured, estimated or generic.

use crate::{
    db::{
        Error, Query, Reader, Rejection,
        plan::{ExplainMode, Explanation, Hypothetical, OfWrite, fill_placeholders},
    },
    sql::{self, placeholders},
};

pub struct Request<'a> {
    pub query: Query<'a>,
    pub hypothetical: Option<Hypothetical<'a>>,
    pub analyze: bool,
    /// A write is planned only for a caller who may write.
    pub plans_writes: bool,
}

pub struct Planned {
    pub explanation: Explanation,
    pub is_generic: bool,
    pub is_write: bool,
    pub stopped: Option<Stopped>,
}

/// Says how a run was stopped before it gave a plan.
#[derive(Clone, Copy)]
pub enum Stopped {
    ByPostgres {
        after_ms: u64,
    },
    /// Postgres went on past its timeout, so its connection was closed.
    ByUs,
}

impl Request<'_> {
    pub async fn plan(&self, reader: &mut Reader<'_>) -> Result<Planned, Error> {
        let Query { text, params } = self.query;
        if !params.is_empty() || !placeholders::has_any(text) {
            return self.of(reader, self.query, self.analyze && self.hypothetical.is_none()).await;
        }
        let error = match self.generic(reader).await {
            Err(Error::Rejected(rejection)) => rejection,
            other => return other,
        };
        // Postgres saw other text than the caller's. If that has the same fault, it can point to it.
        Err(match self.of(reader, self.query, false).await {
            Err(Error::Rejected(own)) if own.message() == error.message() => Error::Rejected(own),
            _ => Error::Rejected(Rejection { at: None, ..error }),
        })
    }

    /// If `error` came from hypopg, finds the place of the index that it refuses, and its reason.
    pub async fn refused_index(
        &self,
        reader: &mut Reader<'_>,
        error: &Error,
    ) -> Option<(usize, Error)> {
        // An error with a position is about the query.
        let has_no_position = matches!(error, Error::Rejected(Rejection { at: None, .. }));
        let all = self.hypothetical.filter(|_| has_no_position)?;
        for (place, definitions) in all.definitions.chunks(1).enumerate() {
            if let Err(error) = reader.check_indexes(Hypothetical { definitions, ..all }).await {
                return Some((place, error));
            }
        }
        None
    }

    async fn generic(&self, reader: &mut Reader<'_>) -> Result<Planned, Error> {
        let text = self.query.text;
        let first = sql::statements(text).next().map(sql::without_explain);
        let bare = first.and_then(|first| text.get(first.start..)).unwrap_or(text);
        let filled = match fill_placeholders(reader, bare).await {
            Err(Error::NotAQuery) if self.plans_writes => {
                fill_placeholders(&mut OfWrite(reader), bare).await?
            }
            filled => filled?,
        };
        let mut planned = self.of(reader, Query { text: &filled, params: &[] }, false).await?;
        planned.explanation.plan.restore_placeholders();
        Ok(Planned { is_generic: true, ..planned })
    }

    async fn of(
        &self,
        reader: &mut Reader<'_>,
        query: Query<'_>,
        runs: bool,
    ) -> Result<Planned, Error> {
        let started_ms = reader.now_ms();
        let (mut is_write, mut stopped) = (false, None);
        let mode = if runs { ExplainMode::MeasuredTree } else { ExplainMode::TreeAndText };
        let explanation = match reader.explain(query, self.hypothetical, mode).await {
            Err(Error::NotAQuery) if self.plans_writes => {
                is_write = true;
                reader.explain(query, self.hypothetical, ExplainMode::OfWrite).await?
            }
            Err(error @ (Error::Deadline(_) | Error::Rejected(_)))
                if runs && error.sqlstate().is_none_or(|code| code == "57014") =>
            {
                stopped = Some(match error {
                    Error::Deadline(_) => Stopped::ByUs,
                    _ => {
                        Stopped::ByPostgres { after_ms: reader.now_ms().saturating_sub(started_ms) }
                    }
                });
                reader.explain(query, self.hypothetical, ExplainMode::Uncompiled).await?
            }
            explanation => explanation?,
        };
        Ok(Planned { explanation, is_generic: false, is_write, stopped })
    }
}
