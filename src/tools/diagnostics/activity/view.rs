//! What only the view is sent: the load over time or, without a history, each statement's total.

use serde_json::json;

use super::{changes::ChangeRow, period::Period, period_rows, statements::Statements};
use crate::{
    output::{List, Report},
    toolbox::Call,
};

const MOST_MARKED: usize = 20;

pub fn show(call: &Call, verdict: &str, statements: &Statements, period: Option<&Period>) {
    call.show(|| {
        let report = Report::default().field("verdict", verdict);
        let Some(period) = period else {
            let report = report
                .field("load", json!([]))
                .list(List::table("slowest_statements", &statements.slowest));
            return statements.notes.iter().fold(report, Report::note);
        };
        let review = &period.review;
        let series = review
            .load
            .ids
            .iter()
            .map(|id| json!({ "query_id": id.to_string(), "query": period.text_of(*id) }));
        let changes: Vec<_> = review
            .changes
            .iter()
            .take(MOST_MARKED)
            .map(|one| ChangeRow::new(one, &period.zone))
            .collect();
        let report = report
            .field(
                "period",
                period
                    .workload()
                    .map(|workload| period_rows::SpanField::new(workload.period, &period.zone)),
            )
            .field("series", series.collect::<Vec<_>>())
            .list(List::table("load", &load_rows(period)))
            .list(List::table("changes", &changes).out_of(review.change_count))
            .list(period_rows::slowest(call, period));
        period.notes.iter().fold(report, Report::note)
    });
}

/// Each row has a time, and the milliseconds that each series and then the rest took for each second before it.
/// A row without those breaks the lines.
fn load_rows(period: &Period) -> Vec<serde_json::Value> {
    let (mut rows, mut last_end) = (Vec::new(), None);
    for point in &period.review.load.points {
        if last_end.replace(point.span.to).is_some_and(|end| end < point.span.from) {
            rows.push(json!({ "at": period.zone.iso(point.span.from), "ms_per_second": null }));
        }
        let figures: Vec<_> = point.ms_for_each_second().map(|ms| format!("{ms:.2}")).collect();
        rows.push(json!({ "at": period.zone.iso(point.span.to), "ms_per_second": figures }));
    }
    rows
}
