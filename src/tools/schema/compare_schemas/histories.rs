//! Says which entries of a migration runner's history only one of the two databases has.

use futures::future::try_join;
use serde_json::{Value, json};

use crate::{
    analysis::{
        compare::Survey,
        history::{self, Lag, Table},
    },
    output::{Failure, markdown, shorten},
    toolbox::Call,
};

const MOST_NAMED: usize = 10;
const MOST_LAGS: usize = 3;
const MOST_ID_CHARS: usize = 80;

pub struct Histories {
    of_first: Vec<Table>,
    lags: Vec<Lag>,
}

impl Histories {
    pub async fn of(survey: &mut Survey<'_>) -> Result<Self, Failure> {
        let (schema, has_file) =
            (survey.schema.clone(), survey.servers().iter().any(|server| server.is_file()));
        let [from, to] = survey.readers();
        let (mut here, there) = try_join(history::tables(from), history::tables(to)).await?;
        here.retain(|table| schema.as_ref().is_none_or(|only| table.schema() == only));
        // A schema file has the table, and none of its rows.
        let lags =
            if has_file { Vec::new() } else { history::lags([from, to], [&here, &there]).await? };
        Ok(Self { of_first: here, lags })
    }

    pub fn tables_of_first(&self) -> Vec<String> {
        self.of_first.iter().map(Table::full_name).collect()
    }

    /// Adds a note for each difference, and gives the fields with which a reply starts.
    pub fn opening(&self, call: &Call, names: [&str; 2]) -> Value {
        let mut fields = Vec::new();
        for Lag { runner, table, only_in, keeps_only_latest } in self.lags.iter().take(MOST_LAGS) {
            let shown = only_in.each_ref().map(|ids| {
                ids.iter().take(MOST_NAMED).map(|id| shorten(id, MOST_ID_CHARS)).collect::<Vec<_>>()
            });
            let [from, to] = names.map(markdown::inline);
            let sides = only_in
                .iter()
                .zip(&shown)
                .zip([(&from, &to), (&to, &from)])
                .filter(|((ids, _), _)| !ids.is_empty());
            let clauses = sides.map(|((ids, shown), (own, other))| {
                let list = shown.iter().map(|id| markdown::code(id)).collect::<Vec<_>>().join(", ");
                let more = if ids.len() > shown.len() {
                    format!(" and {} more", ids.len() - shown.len())
                } else {
                    String::new()
                };
                if *keeps_only_latest {
                    format!("{own} is at {list}")
                } else {
                    format!("{other} lacks {list}{more}")
                }
            });
            call.note(format!(
                "By the history of {runner} in {}, {}.",
                markdown::code(table),
                clauses.collect::<Vec<_>>().join(", and ")
            ));
            let ([here, there], [count_here, count_there]) =
                (shown, only_in.each_ref().map(Vec::len));
            fields.push(json!({
                "runner": runner, "table": table,
                "only_in_from": here, "only_in_from_count": count_here, "only_in_to": there, "only_in_to_count": count_there,
            }));
        }
        if self.lags.len() > MOST_LAGS {
            call.note("More runners' histories differ. Pass a `schema` to see its own.");
        }
        let [from, to] = names;
        match fields.is_empty() {
            true => json!({ "from": from, "to": to }),
            false => json!({ "from": from, "to": to, "histories": fields }),
        }
    }
}
