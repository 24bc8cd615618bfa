//! Reads figures from `pg_stats`.

use serde_json::{Value, json};

use super::figures::{Figures, MOST_VALUES, VALUE_CHARS};
use crate::{
    analysis::relation::{Column, Kind, Relation},
    db::{Error, Reader},
};

/// Gives figures for those of `columns` that have statistics. `rows` is the table's count at its
/// last ANALYZE.
pub async fn read(
    reader: &mut Reader<'_>,
    relation: &Relation,
    columns: &[&Column],
    rows: f64,
) -> Result<Vec<Figures>, Error> {
    // Whoever analysed a foreign table may see more on the other server than this login does.
    let columns = if relation.is_foreign { &[] } else { columns };
    let wanted = columns.iter().map(|column| {
        json!({
            "number": column.number, "base": column.base, "is_array": column.is_array,
            "shows_values": column.shows_values(), "has_range": column.has_range(),
        })
    });
    let params = [
        relation.oid.to_string(),
        wanted.collect::<Value>().to_string(),
        MOST_VALUES.to_string(),
        VALUE_CHARS.to_string(),
    ];
    let params = params.each_ref().map(|param| Some(param.as_str()));
    let mut all: Vec<Figures> = reader.statistics(include_str!("statistics.sql"), &params).await?;
    for figures in &mut all {
        figures.distinct = match figures.distinct {
            Some(share) if share < 0.0 => Some(-share * rows),
            // Zero stands for unknown.
            count => count.filter(|&count| count > 0.0 || figures.null_share == 1.0),
        };
        if let Some(column) = columns.iter().find(|column| column.number == figures.number) {
            let Figures { common, others, min, max, .. } = figures;
            let values =
                common.iter_mut().map(|(value, _)| value).chain(others).chain(min).chain(max);
            values.for_each(|value| spell_as_cast(column, value));
        }
    }
    Ok(all)
}

/// Spells a value from statistics as a cast to text would, which is how a sample has it.
fn spell_as_cast(column: &Column, value: &mut String) {
    if column.kind == Kind::Flag {
        *value = (value == "t").to_string();
    } else if column.base == "bpchar" {
        value.truncate(value.trim_end_matches(' ').len());
    }
}
