//! Puts what a period shows into plain text.

use super::{
    changes,
    period::{Origin, Period},
};
use crate::analysis::{
    recorded::Tally,
    timeline::Coincidence,
    workload::{GapCause, Regression, Span, Trend, Workload},
};

/// A moment that is known to within this is named by one time, and any other by two.
const ONE_MOMENT_MS: u64 = 360_000;
const MOST_NAMED: usize = 3;
/// A statement that is new or busier is named if it has this share of the time.
const NOTABLE_SHARE: f64 = 0.05;

const WITHOUT_HISTORY: &str = "sample_seconds compares the next few seconds with all that came before, and a call with neither gives the figures of all time.";

pub fn verdict(period: &Period) -> String {
    let Some(workload) = period.workload() else { return no_samples(period) };
    let zone = &period.zone;
    let has_earlier = period.origin == Origin::Watch || period.review.earlier.is_some();
    let finding = match workload.regressions.first() {
        Some(worst) => regression(worst, workload, period),
        None if workload.slowest.is_empty() => "No statement is known to have run.".into(),
        None if has_earlier => "No statement has become slower.".into(),
        None => "No statement became slower within this period.".into(),
    };
    let (from, to) = (zone.iso(workload.period.from), zone.iso(workload.period.to));
    let compared = match (period.origin, period.review.earlier) {
        (Origin::Watch, _) => "compared with all that was counted before".into(),
        (_, Some(earlier)) => {
            format!("compared with {} to {}", zone.iso(earlier.from), zone.iso(earlier.to))
        }
        (_, None) => "and no sample comes before it".into(),
    };
    let sentences = [
        Some(finding),
        others(workload, Trend::MoreCalls, "Called more often, and no slower"),
        others(workload, Trend::New, "New, with no earlier call"),
        Some(format!("The period is {from} to {to}, {compared}.")),
        (!workload.gaps.is_empty()).then(|| "It has gaps.".into()),
    ];
    sentences.into_iter().flatten().collect::<Vec<_>>().join(" ")
}

pub fn notes(period: &Period) -> Vec<String> {
    let workload = period.workload();
    let hidden = workload.map_or(0, |workload| workload.sessions.most_hidden);
    let notes = [
        workload.filter(|workload| workload.may_lack_calls).map(|_| {
            "Some statements were evicted or reset in this period, so calls and totals may be too low. \
             If that keeps happening, raise pg_stat_statements.max."
                .into()
        }),
        (hidden > 0).then(|| format!("The waits leave out up to {hidden} connections that this login cannot see.")),
        (period.review.has_too_many_objects)
            .then(|| "This database has too many objects for their changes, sizes and scans to be followed.".into()),
    ];
    notes.into_iter().flatten().collect()
}

pub fn gap_cause(cause: GapCause) -> &'static str {
    match cause {
        GapCause::NotSampled => "No samples. Its calls are not counted.",
        GapCause::CountedWhole => {
            "No samples. Its calls are counted, and their times within it are not known."
        }
        GapCause::Reset => "pg_stat_statements was reset at its end. Its calls are not counted.",
        GapCause::NotRecorded => "pg_stat_statements could not be read. Its calls are not counted.",
        GapCause::NotComparable => {
            "Another server answered, or the login's rights or the extension changed. Its calls are not counted."
        }
    }
}

/// A quick statement gets a third decimal, or its mean could read as zero.
pub fn mean(tally: &Tally) -> String {
    let decimals = if tally.mean_ms() < 0.1 { 3 } else { 2 };
    format!("{:.decimals$}", tally.mean_ms())
}

fn regression(worst: &Regression, workload: &Workload, period: &Period) -> String {
    let when = match worst.began {
        None => "is slower".into(),
        Some(began) if worst.has_ended => {
            let end = Span { from: worst.span.to - began.ms().min(ONE_MOMENT_MS), ..worst.span };
            format!("was slower until {}, from {}", moment(end, period), moment(began, period))
        }
        Some(began) => format!("is slower since {}", moment(began, period)),
    };
    let coincidence = period.review.coincidence.as_ref();
    let beside = coincidence
        .map(|one| format!(", when {}", changes::clause(&one.change)))
        .unwrap_or_default();
    let mut text = format!(
        "Statement {} {when}{beside}: a call took {} ms, against {} ms before.",
        worst.id,
        mean(&worst.slow),
        mean(&worst.earlier)
    );
    text += match coincidence {
        Some(Coincidence { is_of_other_object: true, .. }) => {
            " That is a coincidence in time, not a proof, and the statement does not name that object."
        }
        Some(_) => " That is a coincidence in time, not a proof.",
        None if worst.began.is_some() => " No change that could explain it was seen then.",
        None => "",
    };
    if workload.regression_count > 1 {
        text += &format!(" It is the worst of {} regressions.", workload.regression_count);
    }
    text
}

fn others(workload: &Workload, trend: Trend, heading: &str) -> Option<String> {
    let notable = workload.slowest.iter().filter(|one| {
        one.trend == Some(trend) && one.tally.ms >= NOTABLE_SHARE * workload.total_ms
    });
    let ids: Vec<String> = notable.take(MOST_NAMED).map(|one| one.id.to_string()).collect();
    (!ids.is_empty()).then(|| format!("{heading}: {}.", ids.join(", ")))
}

/// Writes a moment as on a clock, with its date if the period ends on another day.
fn moment(span: Span, period: &Period) -> String {
    let last_day = period.zone.iso(period.asked.to);
    let digits = if span.ms() < 60_000 { "00:00:00" } else { "00:00" }.len();
    let clock = |time_ms| {
        let iso = period.zone.iso(time_ms);
        let (day, time) = iso.split_once('T').unwrap_or_default();
        let time = time.get(..digits).unwrap_or(time);
        if last_day.starts_with(day) { time.to_owned() } else { format!("{day} {time}") }
    };
    match span.ms() {
        ..=ONE_MOMENT_MS => clock(span.to),
        _ => format!("some time between {} and {}", clock(span.from), clock(span.to)),
    }
}

fn no_samples(period: &Period) -> String {
    let iso = |time_ms| period.zone.iso(time_ms);
    let what_there_is = match (period.origin, period.review.kept) {
        (Origin::HistoryIsOff, _) => {
            "History is off. To turn it on, set HISTORY_INTERVAL_S=300, which keeps a sleeping database awake.".into()
        }
        (Origin::NoStore, _) => {
            "HISTORY_INTERVAL_S is set, but this deployment lacks the Durable Object binding CLOCK. Copy that from the \
             package's wrangler.toml, and deploy again."
                .into()
        }
        (_, Some(kept)) if kept.ms() > 0 => format!(
            "History is on (HISTORY_INTERVAL_S), and this login's samples run from {} to {}. They are kept for 14 days.",
            iso(kept.from),
            iso(kept.to)
        ),
        _ => "History is on (HISTORY_INTERVAL_S), and sampling for this login has only just begun.".into(),
    };
    format!(
        "There are no samples from {} to {}. {what_there_is} {WITHOUT_HISTORY}",
        iso(period.asked.from),
        iso(period.asked.to)
    )
}
