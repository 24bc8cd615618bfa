//! Says what a diagram lacks, and how to get it. No advice leads back to the call that was just
//! made.

use super::shrink::Detail;
use crate::{
    analysis::joins::{Diagram, MOST_COLUMNS, MOST_RELATIONS, Overview},
    output::{Report, markdown},
    toolbox::Call,
};

/// A note names at most this many of the tables that have more relations.
const MOST_NAMED: usize = 3;

/// What `diagram` lacks of all that was `found`.
pub struct Gaps<'a> {
    pub call: &'a Call<'a>,
    pub found: &'a Overview,
    pub diagram: &'a Diagram,
    pub detail: Detail,
}

/// Something that was cut for its size.
struct Cut {
    fact: String,
    advice: String,
}

pub fn note_unreadable(call: &Call, found: &Overview) {
    for (count, noun) in [(found.unreadable, "Tables"), (found.unreadable_columns, "Columns")] {
        if count > 0 {
            call.note(format!("{noun} that this login cannot read, left out: {count}."));
        }
    }
}

impl Gaps<'_> {
    /// Adds the facts alone, for a view. The person who looks at it passes no arguments.
    pub fn stated<'r>(&self, report: Report<'r>) -> Report<'r> {
        self.cuts().fold(report, |report, cut| report.cut_short(cut.fact))
    }

    /// Adds the facts and the advice, for the model.
    pub fn advised<'r>(&self, mut report: Report<'r>) -> Report<'r> {
        for Cut { fact, advice } in self.cuts() {
            report = report.cut_short(format!("{fact} {advice}").trim_end());
        }
        self.undrawn_relations().into_iter().fold(report, Report::note)
    }

    fn cuts(&self) -> impl Iterator<Item = Cut> {
        let relations = self.found.has_more_relations.then(|| Cut {
            fact: format!("Truncated to {MOST_RELATIONS} relations."),
            advice: self.narrowing(),
        });
        [self.tables(), relations, self.columns()].into_iter().flatten()
    }

    fn tables(&self) -> Option<Cut> {
        let (count, total) = (self.diagram.tables.len(), self.found.table_total);
        (count < total).then(|| Cut {
            fact: format!("Truncated to the {count} most connected of {total} tables."),
            advice: self.narrowing(),
        })
    }

    fn columns(&self) -> Option<Cut> {
        let named = self.named();
        let fact = match self.detail {
            Detail::All => format!("Truncated to {MOST_COLUMNS} columns a table, besides keys."),
            Detail::Named if named > 0 => {
                "The neighbours' columns are truncated to their keys.".into()
            }
            Detail::NamedAlone => "The neighbours' columns are truncated.".into(),
            Detail::Named | Detail::Keys => "Columns are truncated to the keys.".into(),
            Detail::None => "Columns are truncated.".into(),
        };
        let lacks_some = |is_named| {
            self.diagram.tables.iter().any(|one| one.named == is_named && one.more_columns > 0)
        };
        let advice = match self.detail {
            Detail::Keys | Detail::None if named > 1 => "Name fewer tables to see theirs.".into(),
            _ if self.detail == Detail::All || lacks_some(true) => self.describing(),
            _ => "Name a table in `tables` to see all of its own.".into(),
        };
        (lacks_some(true) || lacks_some(false)).then_some(Cut { fact, advice })
    }

    fn undrawn_relations(&self) -> Option<String> {
        let mut partial = self.diagram.tables.iter().filter(|table| table.more_relations() > 0);
        let each = partial.by_ref().take(MOST_NAMED).map(|table| {
            let name = match self.diagram.only_schema() {
                Some(_) => table.name.clone(),
                None => format!("{}.{}", table.schema, table.name),
            };
            format!("{} of {}", table.more_relations(), markdown::code(&name))
        });
        let counts = each.collect::<Vec<_>>().join(", ");
        let others = if partial.next().is_some() { ", and more, as the comments say" } else { "" };
        (!counts.is_empty()).then(|| format!("Relations that are not drawn: {counts}{others}."))
    }

    /// Advises a call that has fewer tables than this one.
    fn narrowing(&self) -> String {
        match (self.named(), self.found.diagram.only_schema()) {
            (0, None) => "Ask for one schema, or name some tables in `tables`.".into(),
            (0, Some(_)) => "Name some tables in `tables`.".into(),
            (1, _) => self.describing(),
            _ => "Name fewer tables.".into(),
        }
    }

    fn describing(&self) -> String {
        self.call.naming("describe_table", "{} describes one table.").unwrap_or_default()
    }

    fn named(&self) -> usize {
        self.found.diagram.tables.iter().filter(|table| table.named).count()
    }
}
