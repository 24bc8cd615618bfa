//! What connections were waiting for, counted over many looks at `pg_stat_activity`.

use serde::{Deserialize, Serialize};

use crate::{
    db::{Error, Reader},
    sql::{OWN_MARK, OwnSql},
};

#[derive(Serialize, Deserialize, Default)]
pub struct Sessions {
    pub looks: u64,
    /// The most common comes first.
    pub waits: Vec<Wait>,
    pub most_connections: u64,
    /// This login could not see what so many of those were doing.
    pub most_hidden: u64,
}

/// An active connection with neither a type nor an event was running.
#[derive(Serialize, Deserialize)]
pub struct Wait {
    pub event_type: Option<String>,
    pub event: Option<String>,
    /// This counts each connection once for each look.
    pub seen: u64,
}

impl Sessions {
    pub async fn look(reader: &mut Reader<'_>) -> Result<Self, Error> {
        let sql = OwnSql::from(include_str!("sessions.sql")).filled("{mark}", OWN_MARK);
        Ok(reader.records(sql, &[]).await?.pop().unwrap_or_default())
    }

    pub fn add(&mut self, other: Self) {
        self.looks += other.looks;
        self.most_connections = self.most_connections.max(other.most_connections);
        self.most_hidden = self.most_hidden.max(other.most_hidden);
        for wait in other.waits {
            let is_same =
                |own: &&mut Wait| own.event_type == wait.event_type && own.event == wait.event;
            match self.waits.iter_mut().find(is_same) {
                Some(own) => own.seen += wait.seen,
                None => self.waits.push(wait),
            }
        }
        self.waits.sort_by_key(|wait| std::cmp::Reverse(wait.seen));
    }
}
