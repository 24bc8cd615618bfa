//! Which series are drawn, and what is not. The model and the view are told in the same words.

use super::{
    chart::{Plot, Scale, listed},
    choice::MOST_SERIES,
};

/// A sentence for the view and the model, and a second one for the model alone.
pub struct Omission {
    pub fact: String,
    pub advice: &'static str,
}

/// Gives the first row of each group of rows that is drawn, in the order of the legend.
pub fn drawn_groups(plot: &Plot) -> Vec<usize> {
    let Some(series) = &plot.series else { return vec![0] };
    let mut groups: Vec<(usize, f64)> = Vec::new();
    for (row, &key) in series.keys.iter().enumerate() {
        groups.extend((key == groups.len()).then_some((row, 0.0)));
        let size: f64 = plot.y.iter().filter_map(|y| y.amount(row)).map(f64::abs).sum();
        groups.get_mut(key).into_iter().for_each(|(_, total)| *total += size);
    }
    groups.sort_by(|(_, one), (_, other)| other.total_cmp(one));
    let most = (MOST_SERIES / plot.y.len().max(1)).max(1);
    let mut rows: Vec<usize> = groups.into_iter().take(most).map(|(row, _)| row).collect();
    let start = |row: usize| series.timeline.as_ref().and_then(|all| *all.starts.get(row)?);
    let number = |row| series.amount(row).unwrap_or(f64::INFINITY);
    rows.sort_by(|&one, &other| {
        (start(one).cmp(&start(other)))
            .then(number(one).total_cmp(&number(other)))
            .then(one.cmp(&other))
    });
    rows
}

pub fn omissions(plot: &Plot) -> Vec<Omission> {
    let mut all = Vec::new();
    let mut add = |is_due: bool, fact: String, advice| {
        all.extend(is_due.then_some(Omission { fact, advice }))
    };
    let (x, rows) = (&*plot.x, plot.x.keys.len());

    let (groups, each) = (drawn_groups(plot).len(), plot.y.len());
    add(
        groups < plot.groups(),
        format!("Only the largest {} of {} series are drawn.", groups * each, plot.groups() * each),
        "Filter, or group the rest.",
    );
    add(
        !plot.left_out.is_empty(),
        format!("Not drawn, but in the table: {}.", listed(&plot.left_out)),
        "Pass `y` to choose the measures.",
    );
    let placed = match (plot.scale, &x.timeline) {
        (Scale::Time, Some(timeline)) => timeline.starts.iter().flatten().count(),
        (Scale::Number, _) => x.numbers().count(),
        _ => rows,
    };
    add(
        placed < rows,
        format!(
            "Not drawn: {} whose {x} is NULL or has no place on the axis.",
            counted(rows - placed, "row")
        ),
        "",
    );
    let gaps: usize = plot.y.iter().map(|y| rows - y.numbers().count()).sum();
    add(gaps > 0, format!("Not drawn: {} of NULL, NaN or infinity.", counted(gaps, "value")), "");
    all
}

fn counted(count: usize, noun: &str) -> String {
    format!("{count} {noun}{}", if count == 1 { "" } else { "s" })
}
