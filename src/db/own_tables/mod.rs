//! The tables that this server keeps in `NTL_SCHEMA`. Each is made on first need.
//!
//! A table's format is told from its columns, so it survives any dump and restore. A later format
//! only adds to an earlier one, so an older server can go on using it.

use serde::Deserialize;

use super::{Error, Record, WriteTransaction, Writer, transaction::Transaction};
use crate::sql::{OwnSql, quote_identifier};

/// When calls race to make a table, the losers find it there on their next try.
const TRIES_TO_OPEN: usize = 3;

pub const LEDGER: OwnTable = OwnTable {
    name: "migrations",
    is_private: false,
    formats: &[
        Format { column: "version", sql: include_str!("ledger_1.sql") },
        Format { column: "applied_by", sql: include_str!("ledger_2.sql") },
    ],
};

pub const APPROVALS: OwnTable = OwnTable {
    name: "mcp_approvals",
    is_private: true,
    formats: &[Format { column: "answered_by", sql: include_str!("approvals_1.sql") }],
};

pub const MIGRATION_CLAIMS: OwnTable = OwnTable {
    name: "mcp_migration_claims",
    is_private: true,
    formats: &[Format { column: "begun_checksum", sql: include_str!("migration_claims_1.sql") }],
};

/// Each login has its own, so that none can read or forge what another has kept.
pub const UNDO: OwnTable = OwnTable {
    name: "mcp_undo$",
    is_private: true,
    formats: &[Format { column: "about", sql: include_str!("undo_1.sql") }],
};

pub const JOBS: OwnTable = OwnTable {
    name: "mcp_jobs$",
    is_private: true,
    formats: &[Format { column: "horizon", sql: include_str!("jobs_1.sql") }],
};

/// $2 is the start of the names. Only the operator is given the tables of other logins, by $3.
const OF_LOGINS: &str = "
    SELECT relname AS name, pg_catalog.has_schema_privilege(relnamespace, 'USAGE') AND pg_catalog.has_table_privilege(oid, 'SELECT') AS may_read
    FROM pg_catalog.pg_class
    WHERE relnamespace = (SELECT oid FROM pg_catalog.pg_namespace WHERE nspname = $1) AND relkind = 'r' AND pg_catalog.starts_with(relname, $2)
      AND ($3::pg_catalog.bool OR pg_catalog.pg_get_userbyid(relowner) = current_user)
    ORDER BY relname";

const GRANTEES: &str = "
    SELECT DISTINCT (SELECT rolname FROM pg_catalog.pg_roles WHERE oid = grantee) AS role
    FROM pg_catalog.pg_class, pg_catalog.aclexplode(relacl)
    WHERE oid = pg_catalog.to_regclass($1) AND grantee <> relowner";

pub struct OwnTable {
    /// If it ends in `$`, each login has a table, whose name goes on with the login's.
    name: &'static str,
    /// A private table gets no default privileges, and stays out of publications. The fragment
    /// `is_private` knows its name.
    is_private: bool,
    formats: &'static [Format],
}

struct Format {
    /// A column that no earlier format has.
    column: &'static str,
    /// Makes this format from the one before.
    sql: &'static str,
}

/// A table of ours, as a transaction finds it.
#[derive(Deserialize, Default)]
pub struct Found {
    name: String,
    pub has_schema: bool,
    /// `None` if there is no such table.
    columns: Option<Vec<String>>,
    /// Then a crash or a failover empties it.
    pub is_unlogged: bool,
    is_owned: bool,
    may_use: bool,
    may_make: bool,
    would_be_published: bool,
    login: String,
}

#[derive(Deserialize)]
struct Grantee {
    /// `None` for PUBLIC.
    role: Option<String>,
}

impl Found {
    pub fn exists(&self) -> bool {
        self.columns.is_some()
    }

    /// Gives the table's quoted name.
    pub fn sql(&self, schema: &str) -> OwnSql {
        OwnSql::default().identifier(schema).push(".").identifier(&self.name)
    }
}

/// Gives the statement that finds a table, by its schema in `$1` and `OwnTable::name` in `$2`.
pub(super) fn find_sql() -> OwnSql {
    super::catalogue::with_fragments(include_str!("find.sql"))
}

impl OwnTable {
    /// `template`, with the table's quoted name in place of each `{table}`.
    pub fn sql(&self, schema: &str, template: &'static str) -> OwnSql {
        let table = OwnSql::default().identifier(schema).push(".").push(self.name);
        OwnSql::from(template).filled("{table}", table)
    }

    pub(super) fn name(&self) -> &'static str {
        self.name
    }

    fn is_of_login(&self) -> bool {
        self.name.ends_with('$')
    }

    fn sql_of(&self, schema: &str, found: &Found, template: &'static str) -> OwnSql {
        match self.is_of_login() {
            true => OwnSql::from(template).filled("{table}", found.sql(schema)),
            false => self.sql(schema, template),
        }
    }

    pub fn is_current(&self, found: &Found) -> bool {
        self.missing_formats(found).next().is_none()
    }

    /// What brings a table that exists to the current format.
    pub fn upgrade(&self, schema: &str, found: &Found) -> OwnSql {
        let steps = self
            .missing_formats(found)
            .map(|format| self.sql_of(schema, found, format.sql.trim_end()));
        OwnSql::join(&steps.collect::<Vec<_>>(), ";\n")
    }

    /// Fails, with the SQL that helps, unless the login can use the table or make it.
    pub fn check_rights(&self, schema: &str, found: &Found) -> Result<(), Error> {
        let table = self.sql_of(schema, found, "{table}").as_str().to_owned();
        let (schema, login) = (quote_identifier(schema), quote_identifier(&found.login));
        let remedy = match found.exists() {
            // Its owner could read what is kept there, and have its triggers run by this login.
            true if self.is_of_login() && !found.is_owned => format!("DROP TABLE {table};"),
            true if found.may_use => return Ok(()),
            false if found.may_make => return Ok(()),
            true => format!(
                "GRANT USAGE ON SCHEMA {schema} TO {login}; GRANT SELECT, INSERT, UPDATE, DELETE ON {table} TO {login};"
            ),
            false => format!(
                "CREATE SCHEMA IF NOT EXISTS {schema}; GRANT USAGE, CREATE ON SCHEMA {schema} TO {login};"
            ),
        };
        Err(Error::OwnTableDenied { table, remedy })
    }

    fn missing_formats(&self, found: &Found) -> impl Iterator<Item = &Format> {
        let has =
            |format: &&Format| found.columns.iter().flatten().any(|name| name == format.column);
        self.formats.iter().skip_while(has)
    }
}

impl Writer<'_> {
    /// Begins a transaction in which the table is there, and in the current format.
    pub(crate) async fn begin_with_table(
        &mut self,
        schema: &str,
        table: &OwnTable,
    ) -> Result<(WriteTransaction<'_>, Found), Error> {
        let open = async |transaction: &mut WriteTransaction<'_>| {
            let found = transaction.find_table(schema, table).await?;
            transaction.open_table(schema, table, found).await
        };
        self.begin_with_tables(open).await
    }

    /// Begins a transaction and has `open` make the tables that it needs. `open` is tried again if
    /// another call made one first, so it must run nothing of the caller's.
    pub(crate) async fn begin_with_tables<T>(
        &mut self,
        open: impl AsyncFn(&mut WriteTransaction<'_>) -> Result<T, Error>,
    ) -> Result<(WriteTransaction<'_>, T), Error> {
        let mut tries = 1;
        let opened = loop {
            match open(&mut self.begin_read_committed().await?).await {
                Err(error) if tries < TRIES_TO_OPEN && is_duplicate(&error) => tries += 1,
                opened => break opened?,
            }
        };
        let inner = Transaction { session: self.session };
        Ok((WriteTransaction::new(inner, self.grant), opened))
    }
}

impl WriteTransaction<'_> {
    pub(crate) async fn find_table(
        &mut self,
        schema: &str,
        table: &OwnTable,
    ) -> Result<Found, Error> {
        let mut found = self.records(find_sql(), &[Some(schema), Some(table.name)]).await?;
        Ok(found.pop().unwrap_or_default())
    }

    /// Gives this login's table of that kind, or with `of_all` every login's that this one can read. It
    /// also names those that it cannot.
    pub(super) async fn tables_of_logins(
        &mut self,
        schema: &str,
        kind: &OwnTable,
        of_all: bool,
    ) -> Result<(Vec<OwnSql>, Vec<String>), Error> {
        #[derive(Deserialize)]
        struct Table {
            name: String,
            may_read: bool,
        }
        let params = [schema, kind.name, if of_all { "true" } else { "false" }].map(Some);
        let all: Vec<Table> = self.records(OF_LOGINS, &params).await?;
        let (open, closed): (Vec<_>, Vec<_>) = all.into_iter().partition(|table| table.may_read);
        let is_plain = |table: &&Table| {
            table.name.bytes().all(|byte| byte.is_ascii_alphanumeric() || b"_$".contains(&byte))
        };
        let sql =
            |table: &Table| OwnSql::default().identifier(schema).push(".").identifier(&table.name);
        Ok((
            open.iter().filter(is_plain).map(sql).collect(),
            closed.iter().map(|table| sql(table).as_str().into()).collect(),
        ))
    }

    /// Leaves the table there and in the current format. `found` is what `find_table` gave.
    pub(crate) async fn open_table(
        &mut self,
        schema: &str,
        table: &OwnTable,
        found: Found,
    ) -> Result<Found, Error> {
        table.check_rights(schema, &found)?;
        if table.is_current(&found) {
            return Ok(found);
        }
        // Even with IF NOT EXISTS, CREATE SCHEMA needs a privilege that the login may lack.
        let make_schema =
            (!found.has_schema).then(|| OwnSql::in_schema("CREATE SCHEMA {schema}", schema));
        // A subscriber stops at the first row of a table that it lacks.
        let is_unlogged = table.is_private && found.would_be_published;
        let make = table
            .upgrade(schema, &found)
            .filled("{unlogged}", if is_unlogged { "UNLOGGED" } else { "" });
        let steps: Vec<OwnSql> = make_schema.into_iter().chain([make]).collect();
        self.wait_for_lock(OwnSql::join(&steps, ";\n")).await?;
        if table.is_private && !found.exists() {
            self.revoke_default_privileges(found.sql(schema)).await?;
        }
        self.find_table(schema, table).await
    }

    async fn revoke_default_privileges(&mut self, name: OwnSql) -> Result<(), Error> {
        let grantees: Vec<Grantee> = self.records(GRANTEES, &[Some(name.as_str())]).await?;
        let roles = grantees.iter().filter_map(|grantee| grantee.role.as_deref());
        let revoke = OwnSql::from("REVOKE ALL ON ").push(name).push(" FROM PUBLIC");
        let revoke = roles.fold(revoke, |sql, role| sql.push(", ").identifier(role));
        self.own_script::<Record>(revoke).await.map(drop)
    }
}

fn is_duplicate(error: &Error) -> bool {
    matches!(error.sqlstate(), Some("23505" | "42P06" | "42P07" | "42710"))
}
