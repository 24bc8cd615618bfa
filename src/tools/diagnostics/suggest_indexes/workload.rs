//! The statements to advise on: the caller's, or the costliest that Postgres has recorded.

use super::MAX_QUERIES;
use crate::{
    analysis::recorded::{Costliest, Source, Unavailable},
    db::Reader,
    output::{Failure, markdown},
    sql,
    toolbox::{Call, recorded},
};

#[derive(Default)]
pub struct Workload {
    pub statements: Vec<Work>,
    /// These say what is missing from it, and what to run to have that too.
    pub notes: Vec<String>,
}

pub struct Work {
    pub text: String,
    pub query_id: Option<String>,
    /// This is known only for the costliest recorded statements.
    pub calls: Option<f64>,
}

impl Workload {
    /// An item of `queries` can hold several statements. The recorded one comes last.
    pub async fn given(
        call: &Call<'_>,
        reader: &mut Reader<'_>,
        queries: &[&str],
        query_id: Option<&str>,
    ) -> Result<Self, Failure> {
        let all = queries.iter().flat_map(|text| sql::statements(text)).take(MAX_QUERIES + 1);
        let mut statements: Vec<Work> = all
            .map(|statement| Work { text: statement.text.into(), query_id: None, calls: None })
            .collect();
        if !(1..=MAX_QUERIES).contains(&(statements.len() + usize::from(query_id.is_some()))) {
            return Err(Failure::new(format!(
                "The argument `queries` must hold from 1 to {MAX_QUERIES} statements."
            )));
        }
        if let Some(query_id) = query_id {
            let found = recorded::whole_statement(call, reader, query_id).await?;
            statements.push(Work { text: found.text, query_id: Some(found.query_id), calls: None });
        }
        Ok(Self { statements, notes: Vec::new() })
    }

    pub async fn costliest(call: &Call<'_>, reader: &mut Reader<'_>) -> Result<Self, Failure> {
        let source = Source::find(reader).await?;
        let Costliest { statements, hidden } =
            source.costliest(reader, MAX_QUERIES).await.map_err(|why| match why {
                Unavailable::Failed(error) => error.into(),
                other => Failure::from(other).advise("Or pass the slow statements in `queries`."),
            })?;
        let statements = statements.into_iter().map(|costly| Work {
            text: recorded::masked(call, &costly.text),
            query_id: costly.query_id,
            calls: Some(costly.calls),
        });
        let unseen = (hidden > 0).then(|| {
            format!(
                "Left out: {hidden} recorded statements of other logins. This shows them: {}",
                markdown::code(&source.grant_to_see_all)
            )
        });
        Ok(Self {
            statements: statements.collect(),
            notes: unseen.into_iter().chain(recorded::why_not_recording(&source)).collect(),
        })
    }
}
