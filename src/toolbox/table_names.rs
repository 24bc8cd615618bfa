//! What every tool says when a table's name is unknown, or could mean more than one table.

use super::call::Call;
use crate::{
    analysis::{
        suggestions::nearest_tables,
        table_names::{Given, Meaning},
    },
    db::Reader,
    output::{Failure, markdown},
    sql::QualifiedName,
};

pub struct Resolved {
    pub table: QualifiedName,
    /// A sentence for the reply, if other tables are spelled the same way.
    pub note: Option<String>,
}

/// Gives the one table that `given` means, or a failure that says how to name one.
pub async fn resolve(
    call: &Call<'_>,
    reader: &mut Reader<'_>,
    given: &Given<'_>,
    meaning: Meaning,
) -> Result<Resolved, Failure> {
    match meaning {
        Meaning::One { table, others } => {
            let note = (!others.is_empty())
                .then(|| format!("The name could also mean {}.", markdown::code(&listed(&others))));
            Ok(Resolved { table, note })
        }
        Meaning::Several { first, total } => {
            let names = listed(&first);
            let rest = if total > first.len() { ", among others" } else { "" };
            Err(Failure::new(format!(
                "{given} could mean {total} tables: {names}{rest}. Repeat the call with the one you mean, spelled that way."
            )))
        }
        Meaning::Unknown => {
            let (schema, name) = given.likeliest_reading();
            let advice = nearest_tables(reader, schema.as_deref(), &name).await;
            let advice =
                advice.or_else(|| call.naming("list_tables", "{} shows the names that exist."));
            let failure = Failure::new(format!(
                "There is no table or view {given} that this login can read."
            ));
            Err(advice.into_iter().fold(failure, Failure::advise))
        }
    }
}

fn listed(tables: &[QualifiedName]) -> String {
    tables.iter().map(QualifiedName::to_string).collect::<Vec<_>>().join(", ")
}
