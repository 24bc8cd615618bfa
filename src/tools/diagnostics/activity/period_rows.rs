//! The reply's fields and tables about a period. Figures are text, as in the list of all time.

use serde::Serialize;

use super::{
    changes::ChangeRow,
    period::{Origin, Period},
    period_wording::{gap_cause, mean},
};
use crate::{
    analysis::workload::{Regression, Span, Statement, Trend, Workload, Zone},
    output::{List, Report},
    toolbox::Call,
};

const MOST_CHANGES: usize = 50;
const MOST_WAITS: usize = 10;
const MOST_GAPS: usize = 20;

#[derive(Serialize)]
pub struct SpanField {
    since: String,
    until: String,
}

#[derive(Serialize)]
struct StatementRow<'a> {
    query_id: String,
    query: Option<&'a str>,
    trend: Option<&'static str>,
    calls: String,
    total_ms: String,
    share_percent: String,
    mean_ms: String,
    earlier_mean_ms: Option<String>,
    rows: String,
    blocks_read: String,
    blocks_spilled: String,
    /// In Markdown, these would be the same in every row.
    #[serde(flatten)]
    in_json: Option<Unvarying>,
}

#[derive(Serialize)]
struct Unvarying {
    /// Postgres keeps these two only for all time.
    min_ms: (),
    max_ms: (),
    #[serde(flatten)]
    period: SpanField,
}

#[derive(Serialize)]
struct RegressionRow<'a> {
    query_id: String,
    query: Option<&'a str>,
    mean_ms: String,
    earlier_mean_ms: String,
    extra_ms: String,
    calls: String,
    earlier_calls: String,
    blocks_per_call: String,
    earlier_blocks_per_call: String,
    earlier_since: Option<String>,
    #[serde(flatten)]
    period: SpanField,
    #[serde(flatten)]
    course: Option<Course>,
}

#[derive(Serialize)]
struct Course {
    began_after: String,
    began_at: String,
    has_ended: bool,
}

#[derive(Serialize)]
struct WaitRow<'a> {
    wait_event_type: &'a str,
    wait_event: Option<&'a str>,
    share_percent: String,
    mean_connections: String,
}

#[derive(Serialize)]
struct GapRow {
    #[serde(flatten)]
    span: SpanField,
    cause: &'static str,
}

/// Adds the period itself, its regressions, its changes, its waits and its gaps.
pub fn add_findings<'a>(report: Report<'a>, period: &Period) -> Report<'a> {
    let (zone, review, nothing) = (&period.zone, &period.review, Workload::default());
    let workload = period.workload().unwrap_or(&nothing);
    let field = |span: Option<Span>| span.map(|span| SpanField::new(span, zone));
    let regressions: Vec<_> =
        workload.regressions.iter().map(|one| RegressionRow::new(one, period)).collect();
    let regressions = List::table("regressions", &regressions)
        .titled("Regressions")
        .out_of(workload.regression_count)
        .to_get_more(|_| "These cost the most time.".into());
    let changes: Vec<_> =
        review.changes.iter().take(MOST_CHANGES).map(|one| ChangeRow::new(one, zone)).collect();
    let changes = List::table("changes", &changes)
        .titled("Changes")
        .out_of(review.change_count)
        .to_get_more(|_| "These are the nearest in time. A shorter window shows others.".into());
    let gaps = workload.gaps.iter().take(MOST_GAPS);
    let gaps: Vec<_> = gaps
        .map(|gap| GapRow { span: SpanField::new(gap.span, zone), cause: gap_cause(gap.cause) })
        .collect();
    let gaps = List::table("gaps", &gaps)
        .titled("Gaps")
        .out_of(workload.gaps.len())
        .to_get_more(|_| "A shorter window shows others.".into());

    let report = report.field("period", field(period.workload().map(|workload| workload.period)));
    let report = match period.origin {
        Origin::Watch => report.list(regressions),
        _ => report
            .field("earlier_period", field(review.earlier))
            .field("history", field(review.kept))
            .list(regressions)
            .list(changes),
    };
    report.list(waits(workload)).list(gaps)
}

pub fn slowest<'a>(call: &Call, period: &Period) -> List<'a> {
    let rows = period.workload().into_iter().flat_map(|workload| {
        workload
            .slowest
            .iter()
            .map(|statement| StatementRow::new(statement, workload, period, call))
    });
    List::table("slowest_statements", &rows.collect::<Vec<_>>())
        .titled("Slowest statements in the period")
        .to_get_more(|_| "query_id gives any one statement's figures for the period.".into())
}

fn waits<'a>(Workload { sessions, .. }: &Workload) -> List<'a> {
    let all: u64 = sessions.waits.iter().map(|wait| wait.seen).sum();
    let rows = sessions.waits.iter().take(MOST_WAITS).map(|wait| WaitRow {
        wait_event_type: wait.event_type.as_deref().unwrap_or("CPU"),
        wait_event: wait.event.as_deref(),
        share_percent: percent(wait.seen as f64, all as f64),
        mean_connections: format!("{:.2}", wait.seen as f64 / sessions.looks.max(1) as f64),
    });
    List::table("waits", &rows.collect::<Vec<_>>())
        .headed(format!("Waits, estimated from {} looks in the period", sessions.looks))
        .out_of(sessions.waits.len())
        .to_get_more(|_| "These were seen the most.".into())
}

fn percent(part: f64, whole: f64) -> String {
    format!("{:.1}", 100.0 * part / whole.max(part).max(f64::MIN_POSITIVE))
}

impl SpanField {
    pub fn new(span: Span, zone: &Zone) -> Self {
        Self { since: zone.iso(span.from), until: zone.iso(span.to) }
    }
}

impl<'a> StatementRow<'a> {
    fn new(
        Statement { id, tally, earlier, trend }: &Statement,
        workload: &Workload,
        period: &'a Period,
        call: &Call,
    ) -> Self {
        Self {
            query_id: id.to_string(),
            query: period.text_of(*id),
            trend: trend.map(|trend| match trend {
                Trend::Slower => "slower",
                Trend::Faster => "faster",
                Trend::MoreCalls => "more calls",
                Trend::New => "new",
            }),
            calls: tally.calls.to_string(),
            total_ms: format!("{:.1}", tally.ms),
            share_percent: percent(tally.ms, workload.total_ms),
            mean_ms: mean(tally),
            earlier_mean_ms: (earlier.calls > 0).then(|| mean(earlier)),
            rows: tally.rows.to_string(),
            blocks_read: tally.blocks_read.to_string(),
            blocks_spilled: tally.blocks_spilled.to_string(),
            in_json: (!call.is_markdown_alone()).then(|| Unvarying {
                min_ms: (),
                max_ms: (),
                period: SpanField::new(workload.period, &period.zone),
            }),
        }
    }
}

impl<'a> RegressionRow<'a> {
    fn new(regression: &Regression, period: &'a Period) -> Self {
        let (Regression { slow, earlier, has_ended, .. }, zone) = (regression, &period.zone);
        let course = |began: Span| Course {
            began_after: zone.iso(began.from),
            began_at: zone.iso(began.to),
            has_ended: *has_ended,
        };
        Self {
            query_id: regression.id.to_string(),
            query: period.text_of(regression.id),
            mean_ms: mean(slow),
            earlier_mean_ms: mean(earlier),
            extra_ms: format!("{:.1}", regression.extra_ms()),
            calls: slow.calls.to_string(),
            earlier_calls: earlier.calls.to_string(),
            blocks_per_call: format!("{:.1}", slow.mean_blocks()),
            earlier_blocks_per_call: format!("{:.1}", earlier.mean_blocks()),
            earlier_since: regression.earlier_from_ms.map(|from| zone.iso(from)),
            period: SpanField::new(regression.span, zone),
            course: regression.began.map(course),
        }
    }
}
