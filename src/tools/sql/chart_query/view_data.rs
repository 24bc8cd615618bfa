//! What only the view is sent. The view chooses nothing, and reads no period, money or interval.
//!
//! Where a value's text does not give its position, each row gets a further cell that does: a date for
//! `Mar 2031`, and a number for `$1,200.00`.

use serde_json::{Value as Json, json};

use super::{
    chart::{Chart, Plot},
    columns::Columns,
    field::Field,
    measures::panels,
    omissions::drawn_groups,
    periods::{Source, places_in_cycle},
};
use crate::{db::Rows, output::List, values::Value};

const DURATION_UNITS: [(&str, f64); 3] =
    [("days", 86_400.0), ("hours", 3_600.0), ("minutes", 60.0)];

pub struct Layout {
    pub json: Json,
    /// Each of these has a cell for every row.
    added: Vec<Vec<Option<String>>>,
    width: usize,
    /// Intervals are counted in this unit, which has so many seconds.
    duration: (&'static str, f64),
}

impl Layout {
    pub fn of(chart: &Chart, columns: &Columns) -> Self {
        let intervals = columns.all.iter().filter(|column| column.of.name == "interval");
        let longest = intervals.flat_map(Field::numbers).map(f64::abs).fold(0.0, f64::max);
        let duration = DURATION_UNITS.into_iter().find(|(_, seconds)| longest >= 3.0 * seconds);
        let mut layout = Self {
            json: Json::Null,
            added: Vec::new(),
            width: columns.all.len(),
            duration: duration.unwrap_or(("seconds", 1.0)),
        };
        let cells: Vec<usize> = columns.all.iter().map(|column| layout.cell_for(column)).collect();
        let periods: Vec<_> = columns.all.iter().map(Field::period).collect();
        let plot = chart.plot.as_ref().map(|plot| layout.plot(plot, &cells));
        layout.json = json!({ "cells": cells, "periods": periods, "duration_unit": layout.duration.0, "plot": plot });
        layout
    }

    pub fn rows<'a>(&'a self, rows: &'a Rows) -> List<'a> {
        let names = vec![String::new(); self.width + self.added.len()];
        let row = move |index: usize| {
            let added = self.added.iter().map(|cells| match cells.get(index) {
                Some(Some(text)) => Value::Text(text.into()),
                _ => Value::Null,
            });
            rows.values(index).into_iter().chain(added).collect()
        };
        List::rows("rows", names, rows.count(), row).positional()
    }

    fn plot(&mut self, plot: &Plot, cells: &[usize]) -> Json {
        let mut described = |field: &Field| {
            let cell = match field.places.as_slice() {
                [place] => cells.get(*place).copied().unwrap_or(*place),
                _ => self.cell_for(field),
            };
            let is_utc = field.timeline.as_ref().is_some_and(|one| one.source == Source::Utc);
            json!({ "columns": field.places, "cell": cell, "period": field.period(), "is_utc": is_utc })
        };
        let places = |panel: &Vec<&Field>| panel.iter().map(|y| y.place()).collect::<Vec<_>>();
        json!({
            "x": described(&plot.x),
            "series": plot.series.as_deref().map(described),
            "y": places(&plot.y),
            "panels": panels(&plot.y).iter().map(places).collect::<Vec<_>>(),
            "first_rows": drawn_groups(plot),
            "is_stacked": plot.is_stacked,
            "sorts_labels": has_shuffled_names(plot),
        })
    }

    /// Gives the cell of a row that holds the field's position, which is added if need be.
    fn cell_for(&mut self, field: &Field) -> usize {
        let timeline = field.timeline.as_ref().filter(|timeline| timeline.source != Source::Values);
        let cells: Vec<Option<String>> = if let Some(timeline) = timeline {
            let start = |start: jiff::civil::DateTime| match timeline.has_whole_days() {
                true => start.date().to_string(),
                false => start.to_string(),
            };
            timeline.starts.iter().map(|one| one.map(start)).collect()
        } else if field.has_formatted_amounts() {
            let unit = if field.of.name == "interval" { self.duration.1 } else { 1.0 };
            (0..field.keys.len()).map(|row| Some((field.amount(row)? / unit).to_string())).collect()
        } else if let Some((places, _)) =
            places_in_cycle(&field.texts).filter(|_| field.places.len() == 1)
        {
            places.iter().map(|place| Some(place.to_string())).collect()
        } else {
            return field.place();
        };
        self.added.push(cells);
        self.width + self.added.len() - 1
    }
}

/// Whether x holds names of months or weekdays in an order that means nothing, such as the
/// alphabet's. A ranking, or a year that starts in April, keeps its order.
fn has_shuffled_names(plot: &Plot) -> bool {
    let Some((places, length)) =
        places_in_cycle(&plot.x.texts).filter(|_| plot.x.places.len() == 1)
    else {
        return false;
    };
    let mut order: Vec<i8> = Vec::new();
    for place in places {
        order.extend((!order.contains(&place)).then_some(place));
    }
    let first = order.first().copied().unwrap_or(0);
    let is_in_turn = order.iter().map(|place| (place - first).rem_euclid(length)).is_sorted();
    !is_in_turn && !plot.y.iter().any(|y| y.is_ranking() || y.numbers().is_sorted())
}
