//! The things that can happen to a database besides its statements.

use serde::{Deserialize, Serialize};

use crate::analysis::workload::Span;

#[derive(Serialize, Deserialize, Clone)]
pub struct Change {
    /// It happened at some time within this.
    pub span: Span,
    /// This is the name of the object or the setting, or empty for the whole server.
    pub subject: String,
    /// This is the name by which a statement would show that it concerns it: for an index, that of its table.
    pub concerns: Option<String>,
    pub event: Event,
}

#[derive(Serialize, Deserialize, Clone, PartialEq)]
pub enum Event {
    Created(Kind),
    /// An index comes with the statement that would make it again, if the login could read its table.
    Dropped {
        kind: Kind,
        definition: Option<String>,
    },
    Altered {
        kind: Kind,
        parts: Vec<Part>,
    },
    Renamed {
        kind: Kind,
        from: String,
    },
    /// A setting of text has no values here, since it can hold a secret.
    Setting {
        values: Option<(String, String)>,
    },
    Restart,
    /// The connection led to another server than before, as after a failover.
    OtherServer,
    StatisticsReset,
    /// The subject is the runner's table. The name is missing if the login may not read that.
    Migration {
        name: Option<String>,
    },
    Grown {
        kind: Kind,
        from_bytes: u64,
        to_bytes: u64,
    },
    /// Sequential scans of the table read far more rows than before. Both figures are for each second.
    Scanned {
        from_rows: f64,
        to_rows: f64,
    },
    /// The index served so many scans in the earlier period, and has since served none.
    FellIdle {
        scans: u64,
    },
    Analysed,
    Connections {
        from: u64,
        to: u64,
    },
}

#[derive(Serialize, Deserialize, Clone, Copy, PartialEq, Eq, PartialOrd, Ord)]
pub enum Kind {
    Table,
    View,
    MaterializedView,
    Index,
    Function,
    Extension,
}

/// Each object has a digest of each of these, in this order.
#[derive(Serialize, Deserialize, Clone, Copy, PartialEq)]
pub enum Part {
    Columns,
    Constraints,
    Triggers,
    Policies,
    Options,
    Definition,
}

impl Change {
    pub fn of_server(span: Span, subject: &str, event: Event) -> Self {
        Self { span, subject: subject.into(), concerns: None, event }
    }
}

impl Event {
    /// The likelier it is to slow a statement down, the lower this is.
    pub fn rank(&self) -> u8 {
        match self {
            Self::Dropped { kind: Kind::Index, .. } => 0,
            Self::Restart | Self::OtherServer | Self::Setting { .. } => 1,
            Self::Grown { kind: Kind::Index, .. } => 4,
            Self::Grown { .. } | Self::Altered { .. } => 2,
            Self::Migration { .. } | Self::Created(Kind::Index) => 3,
            Self::Analysed | Self::Connections { .. } => 4,
            Self::Created(_) | Self::Dropped { .. } | Self::Renamed { .. } => 5,
            Self::Scanned { .. } | Self::FellIdle { .. } => 6,
            Self::StatisticsReset => 7,
        }
    }
}
