//! Reads the parameters of a database's URL. A parameter that affects which data is read is
//! honoured or refused, whichever driver it was written for. The others only tune their drivers,
//! and are ignored.

use percent_encoding::percent_decode_str;

use super::{Schemas, entries::shown, zone_name};

/// Prisma's `schema` takes one name, and the others take a list.
const SCHEMA_PARAMETERS: [&str; 4] =
    ["schema", "currentSchema", "search_path", "schema_search_path"];

const AS_OPTION: &str =
    "Write it as options=-c%20NAME%3DVALUE, or set it on the login with ALTER ROLE";

/// The parameters' names and values, decoded and in the URL's order.
pub(super) struct Parameters(Vec<(String, String)>);

impl Parameters {
    /// Gives `None` if the query cannot be decoded. As in psql, + is a plus and not a space.
    pub fn read(query: &str) -> Option<Self> {
        let pairs = query.split('&').filter(|pair| !pair.is_empty()).map(|pair| {
            let (name, value) = pair.split_once('=').unwrap_or((pair, ""));
            // Anywhere else, an @ means that the password ended early and the host is a piece of it.
            if pair.contains('@') && !matches!(name, "user" | "password") {
                return None;
            }
            let value = match name {
                // Form encoding writes the spaces between options as +, which Postgres would
                // refuse.
                "options" => decoded(&value.replace("-c+", "-c ").replace("+-", " -")),
                _ => decoded(value),
            };
            Some((decoded(name)?, value?))
        });
        pairs.collect::<Option<_>>().map(Self)
    }

    /// Gives a parameter's value. If the name is repeated, the last one counts, as in psql.
    pub fn given(&self, name: &str) -> Option<&str> {
        let found = self.0.iter().rfind(|(given, _)| plain(given) == plain(name));
        found.map(|(_, value)| value.as_str())
    }

    /// Like `given`, but an empty value counts as absent.
    pub fn get(&self, name: &str) -> Option<&str> {
        self.given(name).filter(|value| !value.is_empty())
    }

    pub fn schemas(&self) -> Result<Option<Schemas>, String> {
        let mut chosen: Option<Schemas> = None;
        for parameter in SCHEMA_PARAMETERS {
            let schemas = match self.get(parameter) {
                None => continue,
                Some(name) if parameter == "schema" => Some(Schemas::named(parameter, name)),
                Some(list) => Schemas::listed(parameter, list),
            };
            let schemas = schemas.ok_or(format!("has a `{parameter}` that is no list of names"))?;
            if let Some(earlier) = chosen.filter(|earlier| earlier.names != schemas.names) {
                let earlier = earlier.parameter;
                return Err(format!("has `{earlier}` and `{parameter}`, which differ. Keep one"));
            }
            chosen = Some(schemas);
        }
        Ok(chosen)
    }

    pub fn time_zone(&self) -> Result<Option<String>, String> {
        let zone = self.get("timezone").map(zone_name).transpose();
        zone.map_err(|problem| format!("has a `timezone` that {problem}"))
    }

    /// Refuses the first parameter that asks for other data than we would read, or for a guarantee
    /// that we would not keep.
    pub fn check(&self, allows_writes: bool) -> Result<(), String> {
        for (name, value) in self.0.iter().filter(|(_, value)| !value.is_empty()) {
            if let Some(advice) = objection(name, &value.to_lowercase(), allows_writes) {
                let name = shown(name.split('[').next().unwrap_or_default());
                return Err(format!(
                    "has the parameter `{name}`, which is not supported. {advice}"
                ));
            }
        }
        Ok(())
    }
}

fn objection(name: &str, value: &str, allows_writes: bool) -> Option<&'static str> {
    let is_on = !matches!(value, "false" | "off" | "no" | "0");
    Some(match plain(name).as_str() {
        "database" | "db" | "databasename" | "pgdbname" => "Name the database after the host's /",
        "username" | "userid" | "uid" => "Name the login before the host's @",
        "hostaddr" | "hostname" | "server" | "servername" | "pghost" | "pgport" | "portnumber"
        | "socket" | "unixsock" | "unixsocket" | "socketfactory" | "cloudsqlinstance" => {
            "Give the host and port in the URL itself"
        }
        "service" | "servicefile" => "Write the service's host, database and login into the URL",
        "replication" if is_on => "A replication connection runs no queries of ours, so remove it",
        "targetsessionattrs" | "targetservertype"
            if matches!(value, "standby" | "read-only" | "secondary" | "slave") =>
        {
            "Give the replica's own host, and remove it"
        }
        "readonly" | "defaulttransactionreadonly" | "transactionreadonly"
            if is_on && allows_writes =>
        {
            "Writes are on, so remove it or turn them off"
        }
        "schemas" | "defaultschema" | "schemaname" => "Write it as search_path",
        "role"
        | "assumerole"
        | "sessionauthorization"
        | "rowsecurity"
        | "datestyle"
        | "serversettings"
        | "variables"
        | "endpoint"
        | "project" => AS_OPTION,
        // Drivers pass on a dotted name as a setting, which a policy may read.
        other if other.contains(['.', '[']) => AS_OPTION,
        _ => return None,
    })
}

/// Reduces a name to one spelling, since drivers write `search_path`, `searchPath` and `Search
/// Path`.
fn plain(name: &str) -> String {
    name.to_ascii_lowercase().replace(['_', '-', ' ', '+'], "")
}

/// Undoes percent-encoding. Gives `None` for text that no message to Postgres could hold.
pub(super) fn decoded(text: &str) -> Option<String> {
    let text = percent_decode_str(text).decode_utf8().ok()?;
    (!text.contains('\0')).then(|| text.into())
}
