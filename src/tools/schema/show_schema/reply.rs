//! Fits a diagram into a reply, and into the view's data.

use super::{
    gaps::Gaps,
    mermaid,
    shrink::{self, Detail},
};
use crate::{
    analysis::joins::{Diagram, Overview},
    output::{Outcome, Report, markdown},
    toolbox::Call,
};

/// A view needs the keys, which its lines start from.
const WITH_KEYS: [Detail; 3] = [Detail::All, Detail::Named, Detail::Keys];

/// Hands the view as much of the diagram as it has room for.
pub fn show(call: &Call, found: &Overview) {
    let _ = most_that_fits(found, &WITH_KEYS, 1, |diagram, detail| {
        let report = || {
            let gaps = Gaps { call, found, diagram, detail };
            gaps.stated(fields(found, diagram))
        };
        call.show(report).ok_or(())
    });
}

/// Answers with as many tables as there is room for.
pub fn answer(call: &Call, found: &Overview) -> Outcome {
    let attempt = |diagram: &Diagram, detail| {
        call.answer(Gaps { call, found, diagram, detail }.advised(with_text(found, diagram)))
    };
    // The columns of the tables that were asked for are worth more than their neighbours.
    let named = found.diagram.tables.iter().filter(|table| table.named).count();
    let keeping_named = [Detail::All, Detail::Named, Detail::NamedAlone];
    if named > 0
        && let Ok(answer) = most_that_fits(found, &keeping_named, named, attempt)
    {
        return Ok(answer);
    }
    most_that_fits(found, &[Detail::All, Detail::Keys, Detail::None], 1, attempt)
}

/// Gives up columns first, and then tables, down to the `fewest`.
fn most_that_fits<T, E>(
    found: &Overview,
    details: &[Detail],
    fewest: usize,
    attempt: impl Fn(&Diagram, Detail) -> Result<T, E>,
) -> Result<T, E> {
    let attempt = |detail, count| attempt(&shrink::reduced(&found.diagram, detail, count), detail);
    let all = found.diagram.tables.len();
    if let Some(whole) = details.iter().find_map(|&detail| attempt(detail, all).ok()) {
        return Ok(whole);
    }
    let least = details.last().copied().unwrap_or(Detail::None);
    let counts: Vec<usize> = (fewest..all).collect();
    let fitting = counts.partition_point(|&count| attempt(least, count).is_ok());
    attempt(least, fewest + fitting.saturating_sub(1))
}

fn fields(found: &Overview, diagram: &Diagram) -> Report<'static> {
    Report::default().fields(diagram).field("table_total", found.table_total)
}

fn with_text(found: &Overview, diagram: &Diagram) -> Report<'static> {
    let source = mermaid::er_diagram(diagram);
    let report = fields(found, diagram).field("mermaid", &source);
    if diagram.tables.is_empty() {
        return report.markdown("No tables.");
    }
    let place = diagram.only_schema().map(|one| format!(" in schema {}", markdown::code(one)));
    let (count, total) = (diagram.tables.len(), found.table_total);
    let tables = if count == total { count.to_string() } else { format!("{count} of {total}") };
    let (place, relations) = (place.unwrap_or_default(), diagram.relations.len());
    let report = report
        .markdown(format!("Tables{place}: {tables}. Relations: {relations}."))
        .markdown(markdown::code_block("mermaid", &source));
    match diagram.relations.iter().any(|relation| relation.inferred) {
        true => {
            report.note("A dashed line (..) is a guess from names: no foreign key declares it.")
        }
        false => report,
    }
}
