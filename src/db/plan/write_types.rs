//! The types of a write's parameters. A write cannot be put in a query that asks for them.

use serde::Deserialize;

use super::generic::ParameterTypes;
use crate::{
    db::{Error, Query, Reader, called_code::Use, caller_sql::Embedded, transaction::Step},
    pg::RowLimits,
};

const NAME_TYPES: &str = "
    SELECT pg_catalog.format_type(oid, -1) AS name
    FROM pg_catalog.unnest($1::pg_catalog.oid[]) WITH ORDINALITY AS given (oid, place) ORDER BY place";

/// Has the statement described, and neither planned nor run.
pub(crate) struct OfWrite<'r, 's>(pub &'r mut Reader<'s>);

#[derive(Deserialize)]
struct Named {
    name: String,
}

impl ParameterTypes for OfWrite<'_, '_> {
    async fn parameter_types(&mut self, text: &str, _: usize) -> Result<Vec<String>, Error> {
        let statement = Query { text, params: &[] }.trimmed()?;
        if !statement.may_change_rows() {
            return Err(Error::NotAQuery);
        }
        let (bare, envelope) =
            (Embedded::bare(statement), self.0.envelope_for(text, Use::Plan).await?);
        let reply = self.0.run(envelope, &[Step::Describe(&bare.sql)], RowLimits::NONE).await?;
        if let Some(error) = reply.error {
            return Err(bare.rejection(error));
        }
        let oids: Vec<String> = reply.parameter_types.iter().map(u32::to_string).collect();
        let oids = format!("{{{}}}", oids.join(","));
        let types: Vec<Named> = self.0.records(NAME_TYPES, &[Some(&oids)]).await?;
        Ok(types.into_iter().map(|found| found.name).collect())
    }
}
