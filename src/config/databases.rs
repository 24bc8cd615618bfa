//! The databases of a deployment, and the connections to them.

use std::time::Duration;

use super::{
    BadSetting, Endpoint, Route, Source, database_url,
    entries::{Entry, is_name},
};

/// The number is limited because every tool's listing repeats the databases' names.
const MOST_DATABASES: usize = 100;
const MAX_DESCRIPTION_CHARS: usize = 1_000;
/// This outlasts a model's pauses, and is less than a provider waits before it suspends a database.
const IDLE_CONNECTION_S: u32 = 180;

#[derive(Debug)]
pub struct Database {
    pub name: String,
    pub description: Option<String>,
    pub connection: Connection,
}

/// One login to one database.
#[derive(Debug, Clone)]
pub struct Connection {
    /// The name of the binding or secret that holds this connection.
    pub setting: String,
    pub endpoint: Endpoint,
    pub pipeline: bool,
    /// How long it stays open between calls, on a host that can keep it.
    pub keep_idle_for: Duration,
}

impl Connection {
    /// Whether both log in to the same place in the same way, so that one can serve for the other.
    pub(crate) fn is_same_login(&self, other: &Self) -> bool {
        let (ours, theirs) = (&self.endpoint, &other.endpoint);
        ours.route == theirs.route
            && ours.login.user == theirs.login.user
            && ours.login.password.expose() == theirs.login.password.expose()
            && ours.login.database == theirs.login.database
            && ours.login.options == theirs.login.options
            && ours.schemas.as_ref().map(|chosen| &chosen.names)
                == theirs.schemas.as_ref().map(|chosen| &chosen.names)
    }

    /// Gives a text that identifies this connection, and is the same in every isolate. A Hyperdrive
    /// binding goes by its name, since the login that it reports may differ between isolates.
    pub fn place(&self) -> String {
        match &self.endpoint.route {
            Route::Hyperdrive => self.setting.clone(),
            Route::Direct { host, port, .. } => {
                format!("{host}:{port}/{}", self.endpoint.login.database)
            }
        }
    }

    /// This is like `place`, and is also the same in each run of the command. Its tunnels take new ports each
    /// time, and it gives each set of real addresses a folder of its own.
    pub(crate) fn lasting_place(&self) -> String {
        match &self.endpoint.route {
            Route::Direct { host, .. } if super::is_loopback(host) => self.setting.clone(),
            _ => self.place(),
        }
    }
}

impl Source<'_> {
    /// Reads `DATABASES`, or gives `None` if it is not set.
    pub(super) fn named_databases(&self) -> Result<Option<Vec<Database>>, BadSetting> {
        let Some(entries) = self.entries("DATABASES", &["name", "description", "connection"])?
        else {
            return Ok(None);
        };
        if entries.len() > MOST_DATABASES {
            return Err(BadSetting::new(
                "DATABASES",
                format!("may have {MOST_DATABASES} entries at most"),
            ));
        }
        let mut databases: Vec<Database> = Vec::new();
        for entry in &entries {
            let name = entry.required_text("name")?;
            if !is_name(name) {
                return Err(entry.bad("name", "must be up to 63 letters, digits, _, - or ."));
            }
            if databases.iter().any(|earlier| earlier.name.to_lowercase() == name.to_lowercase()) {
                return Err(entry.bad("name", "repeats that of an earlier entry"));
            }
            let description = entry.text("description")?.filter(|text| !text.is_empty());
            if description.is_some_and(|text| text.chars().count() > MAX_DESCRIPTION_CHARS) {
                return Err(entry
                    .bad("description", &format!("is over {MAX_DESCRIPTION_CHARS} characters")));
            }
            databases.push(Database {
                name: name.into(),
                description: description.map(String::from),
                connection: self.connection(
                    entry,
                    "connection",
                    entry.required_text("connection")?,
                )?,
            });
        }
        Ok(Some(databases))
    }

    pub(super) fn only_database(&self) -> Result<Database, BadSetting> {
        let (setting, endpoint) = match self.0.binding("HYPERDRIVE") {
            Some(login) => ("HYPERDRIVE", Endpoint::through_hyperdrive(login)),
            None => {
                let endpoint =
                    self.endpoint("DATABASE_URL", "is not set, and there is no HYPERDRIVE binding");
                (
                    "DATABASE_URL",
                    endpoint.map_err(|problem| BadSetting::new("DATABASE_URL", problem))?,
                )
            }
        };
        let connection = self.connection_to(setting, endpoint)?;
        Ok(Database { name: "default".into(), description: None, connection })
    }

    /// Reads the binding or secret that `setting` names. `entry` and `key` say where that name was
    /// written, for error messages.
    pub(super) fn connection(
        &self,
        entry: &Entry,
        key: &str,
        setting: &str,
    ) -> Result<Connection, BadSetting> {
        if !is_name(setting) {
            return Err(entry
                .bad(key, "must be the name of a Hyperdrive binding or of a secret, not a URL"));
        }
        let endpoint = match self.0.binding(setting) {
            Some(login) => Ok(Endpoint::through_hyperdrive(login)),
            None => self.endpoint(setting, "is neither a Hyperdrive binding nor a secret"),
        };
        let endpoint = endpoint
            .map_err(|problem| entry.bad(key, &format!("names {setting}, which {problem}")));
        self.connection_to(setting, endpoint?)
    }

    fn endpoint(&self, setting: &str, if_unset: &str) -> Result<Endpoint, String> {
        database_url::parse(&self.text(setting).ok_or(if_unset)?, self.allows_writes())
    }

    fn connection_to(&self, setting: &str, endpoint: Endpoint) -> Result<Connection, BadSetting> {
        let is_direct = endpoint.route != Route::Hyperdrive;
        let pipeline = self.flag("PG_PIPELINE")?.unwrap_or(is_direct);
        let idle_s = self.number("IDLE_CONNECTION_S", 0..=1_800)?.unwrap_or(IDLE_CONNECTION_S);
        // Hyperdrive is a pool itself, and asks for a new connection with each request.
        let keep_idle_for = Duration::from_secs(if is_direct { idle_s.into() } else { 0 });
        Ok(Connection { setting: setting.into(), endpoint, pipeline, keep_idle_for })
    }
}
