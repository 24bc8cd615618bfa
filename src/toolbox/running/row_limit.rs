//! `max_affected_rows`: how many rows a transaction changed, or why that cannot be known.
//!
//! A command's tag leaves out cascades, triggers, functions and WITH. The statistics do not, but
//! they miss rows that go with their table, so the tables are compared before and after too.

use serde::Deserialize;

use crate::{
    db::{self, Script, WriteTransaction, catalogue::with_fragments},
    output::Failure,
};

pub struct RowLimit {
    most: u64,
    before: Before,
}

#[derive(Deserialize, Default)]
struct Before {
    tables: String,
    is_counting: bool,
}

#[derive(Deserialize, Default)]
struct After {
    rows: f64,
    is_counting: bool,
    /// This ends a sentence about rows that went uncounted, such as those of a dropped table.
    uncounted: Option<String>,
    foreign_table: Option<String>,
}

impl RowLimit {
    pub async fn start(
        transaction: &mut WriteTransaction<'_>,
        most: u64,
    ) -> Result<Self, db::Error> {
        let before = transaction
            .records(with_fragments(include_str!("row_limit_before.sql")), &[])
            .await?
            .pop();
        Ok(Self { most, before: before.unwrap_or_default() })
    }

    /// Says why the call must be rolled back, if it must. `tagged` is the sum of the commands' own counts.
    pub async fn breach(
        &self,
        transaction: &mut WriteTransaction<'_>,
        script: &Script<'_>,
        tagged: u64,
    ) -> Result<Option<Failure>, db::Error> {
        let params = [Some(self.before.tables.as_str())];
        let after = transaction
            .records(with_fragments(include_str!("row_limit_after.sql")), &params)
            .await?
            .pop();
        let After { rows, is_counting, uncounted, foreign_table } = after.unwrap_or_default();
        let (most, changed) = (self.most, tagged.max(rows as u64));
        // Only its tag counts the rows of a foreign table, so that tag must be the whole story.
        let is_direct = rows == 0.0
            && script
                .statements()
                .iter()
                .all(|one| one.starts_with_any(&["insert", "update", "delete"]));

        let why = if changed > most {
            format!(
                "it changed {changed} rows, cascades and triggers included, and max_affected_rows is {most}. \
                 Narrow the WHERE clause, or raise max_affected_rows."
            )
        } else if let Some(loss) = uncounted {
            format!(
                "it {loss}, and max_affected_rows cannot count the rows that this affects. Use DELETE or UPDATE, or leave it out."
            )
        } else if let Some(table) = foreign_table.filter(|_| !is_direct) {
            format!(
                "max_affected_rows cannot count the rows that it changed in the foreign table {table}. \
                 Change that table alone, in a plain statement, or leave it out."
            )
        } else if !(is_counting && self.before.is_counting) {
            "max_affected_rows cannot count rows while track_counts is off. Have it turned on, or leave it out.".into()
        } else {
            return Ok(None);
        };
        Ok(Some(Failure::new(format!("The call was rolled back: {why}"))))
    }
}
