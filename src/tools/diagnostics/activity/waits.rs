//! What a connection waits for, and how the root of its chain can be ended.

use serde::{Deserialize, Serialize};
use serde_json::{Value, json};

#[derive(Deserialize)]
pub struct Wait {
    pub pid: i32,
    blocker: i32,
    /// As in `pg_locks`.
    r#type: String,
    /// Several if the locks do not tell which.
    tables: Vec<String>,
    index: Option<String>,
    /// An advisory lock's key, or the description of another object.
    object: Option<String>,
    wanted_mode: String,
    /// `None` if the blocker has just let go.
    blocker_mode: Option<String>,
    blocker_is_queued: bool,
    prepared: Option<Prepared>,
}

#[derive(Deserialize)]
struct Prepared {
    /// Quoted.
    gid: String,
    owner: String,
    database: String,
}

/// A connection that others wait for and that waits for no one. A prepared transaction is pid 0.
#[derive(Deserialize, Serialize)]
pub struct Root {
    pub pid: i32,
    blocks: usize,
    user: Option<String>,
    pub state: Option<String>,
    pub transaction_seconds: Option<String>,
    pub query: Option<String>,
    /// The longest of those for it.
    #[serde(skip_serializing)]
    pub wait: Option<Wait>,
    #[serde(skip_serializing)]
    backend_type: Option<String>,
    #[serde(skip_serializing)]
    is_superuser: bool,
    #[serde(skip_serializing)]
    has_autovacuum_role: bool,
}

#[derive(Serialize)]
pub struct Remedy {
    pub end_with: String,
    pub who_may: String,
    /// What else to know before running it.
    #[serde(skip)]
    pub effect: &'static str,
}

impl Wait {
    pub fn fields(&self) -> Value {
        let mut fields = json!({
            "type": self.r#type,
            "table": self.tables.first().filter(|_| self.tables.len() == 1),
            "wanted_mode": self.wanted_mode,
            "blocker_mode": self.blocker_mode,
            "blocker_is_queued": self.blocker_is_queued,
        });
        if let Some((fields, index)) = fields.as_object_mut().zip(self.index.as_deref()) {
            fields.insert("index".into(), index.into());
        }
        fields
    }

    pub fn as_seen_by_waiter(&self) -> String {
        let blocker = match self.blocker {
            0 => "a prepared transaction".into(),
            pid => format!("pid {pid}"),
        };
        let verb = if self.blocker_is_queued { "is ahead in the queue for" } else { "holds" };
        let (wanted, target) = (&self.wanted_mode, self.target());
        format!("wants {wanted} on {target}; {blocker} {verb} {}", self.blocker_mode())
    }

    pub fn as_seen_by_blocker(&self) -> String {
        let (held, target) = (self.blocker_mode(), self.target());
        format!("It holds {held} on {target}, where pid {} wants {}.", self.pid, self.wanted_mode)
    }

    fn blocker_mode(&self) -> &str {
        self.blocker_mode.as_deref().unwrap_or("a lock")
    }

    fn target(&self) -> String {
        let table = match self.tables.as_slice() {
            [] => "an unknown table".into(),
            [table] => table.clone(),
            several => format!("one of {} (a guess)", several.join(", ")),
        };
        match (&*self.r#type, &self.index, &self.object) {
            (_, Some(index), _) => format!("index {index} of {table}"),
            ("relation", ..) => table,
            ("tuple", ..) => format!("a row of {table}"),
            ("transactionid" | "spectoken", ..) => {
                format!("the transaction that has a row of {table}")
            }
            ("virtualxid", ..) => {
                format!("a transaction that must end before work on {table} goes on")
            }
            ("advisory", _, Some(key)) => format!("advisory lock {key}"),
            (_, _, Some(object)) => object.clone(),
            (other, ..) if self.tables.is_empty() => format!("a lock of type {other}"),
            (other, ..) => format!("{table} (a lock of type {other})"),
        }
    }
}

impl Root {
    pub fn is_autovacuum(&self) -> bool {
        self.backend_type.as_deref() == Some("autovacuum worker")
    }

    pub fn remedy(&self) -> Remedy {
        let pid = self.pid;
        if pid == 0 {
            return self.remedy_for_prepared();
        }
        if self.is_autovacuum() {
            let others = if self.has_autovacuum_role {
                " or a member of pg_signal_autovacuum_worker"
            } else {
                ""
            };
            let is_forced =
                self.query.as_ref().is_some_and(|query| query.ends_with("prevent wraparound)"));
            return Remedy {
                end_with: format!("SELECT pg_cancel_backend({pid});"),
                who_may: format!("a superuser{others}"),
                effect: if is_forced {
                    "This vacuum prevents wraparound, so it does not give way and would start again: let it finish if you can."
                } else {
                    "Autovacuum gives way by itself after deadlock_timeout."
                },
            };
        }
        let who_may = match &self.user {
            Some(user) if self.is_superuser => format!("only a superuser, since {user} is one"),
            Some(user) => {
                format!("{user}, a member of that role or of pg_signal_backend, or a superuser")
            }
            None => "a superuser, since it is a background process such as autovacuum".into(),
        };
        Remedy {
            end_with: format!("SELECT pg_terminate_backend({pid});"),
            who_may,
            effect: match self.state.as_deref() {
                Some("active") => {
                    "That rolls back its transaction. pg_cancel_backend keeps the connection, and may be enough."
                }
                Some("idle") => "That closes its connection.",
                _ => "That rolls back its transaction.",
            },
        }
    }

    fn remedy_for_prepared(&self) -> Remedy {
        let effect =
            "COMMIT PREPARED keeps its work instead: ask whatever prepared it which is right.";
        match self.wait.as_ref().and_then(|wait| wait.prepared.as_ref()) {
            Some(Prepared { gid, owner, database }) => Remedy {
                end_with: format!("ROLLBACK PREPARED {gid};"),
                who_may: format!("{owner} or a superuser, in database {database}"),
                effect,
            },
            None => Remedy {
                end_with: "ROLLBACK PREPARED with its gid from pg_prepared_xacts".into(),
                who_may: "its owner or a superuser".into(),
                effect,
            },
        }
    }
}
