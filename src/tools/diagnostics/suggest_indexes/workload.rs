//! The statements to advise on: the caller's, or the costliest that Postgres has recorded.

use serde::Deserialize;

use super::MAX_QUERIES;
use crate::{
    analysis::recorded::{self, MAX_TEXT_CHARS, Source, Unavailable},
    db::Reader,
    output::{Failure, markdown},
    sql,
    toolbox::Call,
};

#[derive(Default)]
pub struct Workload {
    pub statements: Vec<Work>,
    /// What is missing from it, and what to run to have that too.
    pub notes: Vec<String>,
}

#[derive(Deserialize)]
pub struct Work {
    pub text: String,
    pub query_id: Option<String>,
    /// Known only for the costliest.
    pub calls: Option<f64>,
}

#[derive(Deserialize, Default)]
struct Costliest {
    statements: Vec<Work>,
    /// How many recorded statements are other logins', whose text this one may not see.
    hidden: usize,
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
            let found = recorded::statement(call, reader, query_id).await?;
            statements.push(Work { text: found.text, query_id: Some(found.query_id), calls: None });
        }
        Ok(Self { statements, notes: Vec::new() })
    }

    pub async fn costliest(call: &Call<'_>, reader: &mut Reader<'_>) -> Result<Self, Failure> {
        let source = Source::find(reader).await?;
        let (most, longest) = (MAX_QUERIES.to_string(), MAX_TEXT_CHARS.to_string());
        let params = [Some(&*most), Some(&*longest)];
        let Costliest { mut statements, hidden } = source
            .read(reader, include_str!("costliest.sql"), &params)
            .await
            .map_err(|why| match why {
                Unavailable::Failed(error) => error.into(),
                other => Failure::from(other).advise("Or pass the slow statements in `queries`."),
            })?;
        for work in &mut statements {
            work.text = recorded::shown(call, &work.text);
        }
        let unseen = (hidden > 0).then(|| {
            format!(
                "Left out: {hidden} recorded statements of other logins. This shows them: {}",
                markdown::code(&source.grant_to_see_all)
            )
        });
        Ok(Self {
            statements,
            notes: unseen.into_iter().chain(source.why_not_recording()).collect(),
        })
    }
}
