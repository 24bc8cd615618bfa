//! Puts a change into plain text.

use serde::Serialize;

use crate::{
    analysis::{
        timeline::{Change, Event, Kind, Part},
        workload::Zone,
    },
    values::pretty_size,
};

#[derive(Serialize)]
pub struct ChangeRow<'a> {
    /// It happened after this time, and by the next.
    after: String,
    at: String,
    kind: String,
    object: Option<&'a str>,
    description: String,
}

impl<'a> ChangeRow<'a> {
    pub fn new(change: &'a Change, zone: &Zone) -> Self {
        let mut description = clause(change);
        if let Event::Dropped { definition: Some(definition), .. } = &change.event {
            description += &format!(". It was: {definition}");
        }
        Self {
            after: zone.iso(change.span.from),
            at: zone.iso(change.span.to),
            kind: kind_of(&change.event),
            object: Some(&*change.subject).filter(|subject| !subject.is_empty()),
            description,
        }
    }
}

/// Gives a clause that can follow "when".
pub fn clause(Change { subject, event, .. }: &Change) -> String {
    match event {
        Event::Created(kind) => format!("{} {subject} was created", noun(*kind)),
        Event::Dropped { kind, .. } => format!("{} {subject} was dropped", noun(*kind)),
        Event::Altered { kind, parts } => {
            let parts: Vec<_> = parts.iter().map(|part| name_of(*part)).collect();
            format!("{} {subject} was altered ({})", noun(*kind), parts.join(", "))
        }
        Event::Renamed { kind, from } => format!("{} {from} became {subject}", noun(*kind)),
        Event::Setting { values: Some((from, to)) } => {
            format!("the setting {subject} went from {from} to {to}")
        }
        Event::Setting { values: None } => format!("the setting {subject} was changed"),
        Event::Restart => "Postgres restarted".into(),
        Event::OtherServer => "another server began to answer, as after a failover".into(),
        Event::StatisticsReset => "pg_stat_statements was reset".into(),
        Event::Migration { name: Some(name) } => {
            format!("the migration {name} was recorded in {subject}")
        }
        Event::Migration { name: None } => format!("a migration was recorded in {subject}"),
        Event::Grown { kind, from_bytes, to_bytes } => {
            let [from, to] = [from_bytes, to_bytes].map(|bytes| pretty_size(*bytes));
            format!("{} {subject} grew, from {from} to {to} over the period", noun(*kind))
        }
        Event::Scanned { from_rows, to_rows } => {
            format!(
                "sequential scans of {subject} rose, from {from_rows:.0} rows a second to {to_rows:.0} over the period"
            )
        }
        Event::FellIdle { scans } => {
            format!("index {subject} served no scan, after {scans} in the earlier period")
        }
        Event::Analysed => format!("table {subject} was analysed, which can change plans"),
        Event::Connections { from, to } => format!("connections rose, from at most {from} to {to}"),
    }
}

fn kind_of(event: &Event) -> String {
    let of_object = |kind: &Kind, verb| format!("{}_{verb}", noun(*kind).replace(' ', "_"));
    match event {
        Event::Created(kind) => of_object(kind, "created"),
        Event::Dropped { kind, .. } => of_object(kind, "dropped"),
        Event::Altered { kind, .. } => of_object(kind, "altered"),
        Event::Renamed { kind, .. } => of_object(kind, "renamed"),
        Event::Setting { .. } => "setting_changed".into(),
        Event::Restart => "restart".into(),
        Event::OtherServer => "other_server".into(),
        Event::StatisticsReset => "statistics_reset".into(),
        Event::Migration { .. } => "migration".into(),
        Event::Grown { kind, .. } => of_object(kind, "grown"),
        Event::Scanned { .. } => "table_scanned".into(),
        Event::FellIdle { .. } => "index_unused".into(),
        Event::Analysed => "table_analysed".into(),
        Event::Connections { .. } => "connections_rose".into(),
    }
}

fn noun(kind: Kind) -> &'static str {
    match kind {
        Kind::Table => "table",
        Kind::View => "view",
        Kind::MaterializedView => "materialized view",
        Kind::Index => "index",
        Kind::Function => "function",
        Kind::Extension => "extension",
    }
}

fn name_of(part: Part) -> &'static str {
    match part {
        Part::Columns => "columns",
        Part::Constraints => "constraints",
        Part::Triggers => "triggers",
        Part::Policies => "policies",
        Part::Options => "options",
        Part::Definition => "definition",
    }
}
