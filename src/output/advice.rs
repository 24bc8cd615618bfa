//! The next step after each kind of database error. Kinds are told apart by SQLSTATE, never by
//! the message, which may be in any language.

use crate::{
    config::{Route, Scope, Settings},
    db::{Error, Rejection},
    identity::TOOL_PREFIX,
    pg,
};

const READER_ROLE: &str = "CREATE ROLE mcp_reader LOGIN PASSWORD 'choose one';\n\
                           GRANT USAGE ON SCHEMA public TO mcp_reader;\n\
                           GRANT SELECT ON ALL TABLES IN SCHEMA public TO mcp_reader;\n\
                           ALTER DEFAULT PRIVILEGES IN SCHEMA public GRANT SELECT ON TABLES TO mcp_reader;";

pub(super) fn next_step(error: &Error, settings: &Settings) -> Option<String> {
    if let Some(scope) = settings.scope() {
        return for_tenant(error, scope, settings);
    }
    Some(match error {
        Error::Connect(cause) => for_connection(Some(cause), settings),
        Error::ConnectTimeout(_) => for_connection(None, settings),
        Error::Lost(pg::Error::Copy) => "Use SELECT or INSERT.".into(),
        Error::Lost(pg::Error::Unsendable(_)) | Error::NoStatement | Error::Unexpected(_) | Error::Scope { .. } => return None,
        Error::Lost(_) => "Nothing was committed. Try again; if it recurs, check whether the database is restarting or out of memory.".into(),
        Error::Deadline(_) => format!("Nothing was committed. {}", for_timeout(settings)),
        Error::Rejected(Rejection { error, .. }) => return for_sqlstate(error.code(), settings),
        Error::NotAQuery => for_read_only(settings),
        Error::PrivilegedLogin { .. } => format!(
            "An operator should point this server at a reader role:\n{READER_ROLE}\n\
             Or, to accept the risk, set ALLOW_PRIVILEGED_LOGIN=true."
        ),
        Error::TransactionControl { .. } => "Each call is one transaction of its own, and no transaction spans calls. \
             Leave out BEGIN, COMMIT and ROLLBACK, and send statements that belong together in one call. \
             To try a change without keeping it, pass dry_run: true."
            .into(),
        Error::OutcomeUnknown { transaction_id, .. } => {
            let status = transaction_id.as_ref().map(|id| format!(" SELECT pg_xact_status('{id}') answers committed or aborted."));
            format!(
                "It was not retried. Before you repeat it, check whether the change is there, and in pg_stat_activity \
                 whether it is still running.{}",
                status.unwrap_or_default()
            )
        }
    })
}

/// A tenant has two tools, and can change neither the deployment nor the database.
fn for_tenant(error: &Error, Scope { schema, .. }: &Scope, settings: &Settings) -> Option<String> {
    Some(match (error, error.sqlstate().unwrap_or_default()) {
        (Error::Scope { .. }, _) => {
            "Nothing was run. The server's log gives its operator the cause.".into()
        }
        (Error::Deadline(_), _) | (_, "57014") => format!(
            "A query may take {} ms. Do less at once.",
            settings.statement_timeout.as_millis()
        ),
        (Error::Lost(pg::Error::Unsendable(_)), _) => return None,
        (Error::ConnectTimeout(_) | Error::Lost(_), _) | (_, "55P03" | "40001" | "40P01") => {
            "Try again shortly.".into()
        }
        (_, "25006") => "Only a SELECT that changes nothing can run here.".into(),
        (_, "42501" | "42P01" | "42703" | "3F000") => {
            format!("{TOOL_PREFIX}get_schema lists what can be read: the views of schema {schema}.")
        }
        (_, code @ ("08P01" | "42P18")) => return for_sqlstate(code, settings),
        _ => return None,
    })
}

fn for_sqlstate(code: &str, settings: &Settings) -> Option<String> {
    Some(match code {
        "25006" => for_read_only(settings),
        "57014" => for_timeout(settings),
        "55P03" => format!(
            "Another transaction holds a lock that this needs, and waiting longer would stall others. \
             {TOOL_PREFIX}get_activity shows who; try again when it has ended."
        ),
        "25001" | "2D000" if settings.write_grant().is_some() => {
            format!(
                "Send this statement alone to {TOOL_PREFIX}execute_sql, with transaction: false."
            )
        }
        "42501" => {
            "This server's database login lacks that privilege; only an operator can grant it."
                .into()
        }
        "42P01" | "42703" | "3F000" => {
            format!("{TOOL_PREFIX}list_tables shows the names that exist.")
        }
        "08P01" => "Check that params has one value for each of $1, $2 and so on.".into(),
        "42P18" => "Give the parameter a type with a cast, as in $1::text.".into(),
        "40001" | "40P01" => "Nothing was changed. It is safe to try again.".into(),
        _ => return None,
    })
}

fn for_read_only(settings: &Settings) -> String {
    match settings.write_grant() {
        Some(_) => "Writes are on in this deployment, so either this tool only reads, or the database does: \
                    check whether it is a replica, or has default_transaction_read_only set."
            .into(),
        None => format!(
            "This server is read-only. Writes need a separate deployment with ALLOW_WRITES=true, \
             where {TOOL_PREFIX}execute_sql can write and {TOOL_PREFIX}apply_migration changes the schema."
        ),
    }
}

fn for_timeout(settings: &Settings) -> String {
    format!(
        "A statement may take {} ms (STATEMENT_TIMEOUT_MS). {TOOL_PREFIX}explain_query shows a query's plan without \
         running it; filter on indexed columns, or do less at once.",
        settings.statement_timeout.as_millis()
    )
}

fn for_connection(cause: Option<&pg::Error>, settings: &Settings) -> String {
    let place = match settings.endpoint.route {
        Route::Hyperdrive => "the Hyperdrive configuration",
        Route::Direct { .. } => "the database URL",
    };
    let code = match cause {
        Some(pg::Error::Fatal(error)) => error.code(),
        _ => "",
    };
    match (cause, code) {
        (Some(pg::Error::TlsNotOffered), _) => {
            format!("Turn TLS on in the database or, on a network that you trust, put sslmode=disable in {place}.")
        }
        (Some(pg::Error::TlsHandshake(_)), _) => "A Worker trusts only public certificate authorities, and checks the host name. \
             It cannot trust a private CA; Hyperdrive can, so connect through a Hyperdrive binding."
            .into(),
        (Some(pg::Error::PasswordNeeded), _) | (_, "28P01") => {
            format!("Check the user and password in {place}. In a URL, escape @ / ? # % in the password by percent-encoding.")
        }
        (Some(pg::Error::UnsupportedAuthentication), _) | (_, "28000") => {
            format!("Check the user in {place}, that it may log in, and its line in pg_hba.conf.")
        }
        (_, "3D000") => format!("Check the database name in {place}."),
        (_, "53300") => "The database has no free connection. Try again shortly, and check max_connections and the pool's size.".into(),
        (_, "57P03") => "The database is starting or stopping. Try again shortly.".into(),
        _ => format!("Check that the database is running and reachable, and the host, port, user and password in {place}."),
    }
}
