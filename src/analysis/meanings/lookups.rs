//! Reads the meanings of codes from the small tables that columns refer to.

use std::{collections::BTreeMap, time::Duration};

use serde::Deserialize;

use super::{Code, MOST_CODES, Meanings};
use crate::{
    db::{Error, Reader},
    secrets,
    sql::{Identifier, OwnSql, QualifiedName},
};

const TIME: Duration = Duration::from_secs(1);

/// A column whose foreign key leads to a table of few pages, which has a column of labels.
#[derive(Deserialize)]
pub struct Lookup {
    pub column: String,
    table: QualifiedName,
    key: Identifier,
    label: Identifier,
}

#[derive(Deserialize)]
struct Row {
    lookup: i32,
    code: String,
    meaning: String,
}

/// Gives the meanings by column. A table with too many rows, or one that cannot be read, gives none.
pub async fn read(
    reader: &mut Reader<'_>,
    mut lookups: Vec<&Lookup>,
) -> Result<BTreeMap<String, Meanings>, Error> {
    lookups.retain(|one| !one.has_secret());
    if lookups.is_empty() {
        return Ok(BTreeMap::new());
    }
    let each: Vec<OwnSql> = lookups.iter().zip(0..).map(|(one, place)| one.sql(place)).collect();
    let sql = OwnSql::join(&each, " UNION ALL ");
    let rows = reader.rows_within::<Row>(TIME, &sql, &[]).await?.unwrap_or_default();
    let meanings = lookups.iter().zip(0..).filter_map(|(one, place)| {
        let own = rows.iter().filter(|row| row.lookup == place);
        let codes = own.map(|row| Code { code: row.code.clone(), meaning: row.meaning.clone() });
        let codes = Some(codes.collect::<Vec<_>>()).filter(|codes| codes.len() <= MOST_CODES)?;
        let found = Meanings::new(format!("column {}.{}", one.table, one.label), codes);
        (!found.codes.is_empty()).then(|| (one.column.clone(), found))
    });
    Ok(meanings.collect())
}

impl Lookup {
    fn has_secret(&self) -> bool {
        let table = self.table.name.plain();
        [&self.key, &self.label].iter().any(|name| secrets::marks_column(&table, &name.plain()))
    }

    fn sql(&self, place: u128) -> OwnSql {
        let [key, label] =
            [&self.key, &self.label].map(|name| OwnSql::from("t.").identifier(&name.plain()));
        let table = OwnSql::default().identifier(&self.table.schema.plain()).push(".");
        OwnSql::from("(SELECT ")
            .number(place)
            .push(" AS lookup, pg_catalog.left(")
            .push(key.clone())
            .push("::pg_catalog.text, 200) COLLATE pg_catalog.\"C\" AS code, pg_catalog.left(")
            .push(label.clone())
            .push("::pg_catalog.text, 200) COLLATE pg_catalog.\"C\" AS meaning FROM ")
            .push(table.identifier(&self.table.name.plain()))
            .push(" AS t WHERE pg_catalog.num_nulls(")
            .push(OwnSql::join(&[key.clone(), label], ", "))
            .push(") = 0 ORDER BY ")
            .push(key)
            .push(" LIMIT ")
            .number(MOST_CODES as u128 + 1)
            .push(")")
    }
}
