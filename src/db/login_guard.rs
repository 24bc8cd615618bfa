//! The checks of the login that run before a caller's SQL.
//!
//! A check fails its statement, rather than returning a row, so that Postgres skips the rest of a
//! pipeline. It does so by casting its finding to a number, and only this module reads that error.

use super::{Error, ScopeFault};
use crate::{pg::ServerMessage, sql::OwnSql};

/// Besides superusers and replication roles. The providers' own are what their master login has.
const PRIVILEGED_ROLES: &str = "'{pg_read_server_files,pg_write_server_files,\
    pg_execute_server_program,pg_signal_backend,rds_superuser,rds_replication,cloudsqlsuperuser,\
    alloydbsuperuser,azure_pg_admin,neon_superuser,pscale_superuser,supabase_admin}'";

pub(super) fn for_reader() -> OwnSql {
    OwnSql::from(include_str!("privileged_login.sql")).filled("{privileged}", PRIVILEGED_ROLES)
}

pub(super) fn for_sequences() -> OwnSql {
    include_str!("login_moves_sequences.sql").into()
}

pub(super) fn for_tenants(schema: &str) -> OwnSql {
    OwnSql::in_schema(include_str!("unfit_login.sql"), schema)
        .filled("{privileged}", PRIVILEGED_ROLES)
}

/// `None` if the check itself could not run.
pub(super) fn finding(error: &ServerMessage) -> Option<Error> {
    let (_, marked) = error.message_in_full().split_once("<<")?;
    let (kind, text) = marked.rsplit_once(">>")?.0.split_once(':')?;
    let text = text.to_owned();
    match kind {
        "privileged" => Some(Error::PrivilegedLogin { role: text }),
        "sequence" => Some(Error::ReadOnlyCannotHold { sequence: text }),
        "unfit" => Some(Error::Scope { fault: ScopeFault::UnfitLogin, cause: text }),
        "missing" => {
            Some(Error::Scope { fault: ScopeFault::NotSetUp, cause: format!("missing: {text}") })
        }
        _ => None,
    }
}
