//! Advises on the next step after each kind of database error. Kinds are told apart by SQLSTATE,
//! never by the message, which may be in any language. The advice names only tools that the caller
//! has.

mod connection;
mod tenant;
mod values;

use std::time::Duration;

use self::connection::for_connection;
use crate::{
    access::Access,
    config::{Connection, Settings},
    db::{Circumstances, Error, Rejection},
    identity::SERVER_NAME,
    output::Failure,
    pg::{self, ServerMessage},
};

/// This SQL creates a login that can only read. Default privileges hold only for the role that they
/// name, so it sets them for each role that owns a table.
const READER_ROLE: &str = include_str!("reader_role.sql");
/// With a smaller output budget the SQL is left out, since half a script would be worse than none.
const LEAST_BUDGET_FOR_SQL: usize = 1_500;

const QUERIES: [&str; 6] = ["select", "with", "table", "values", "explain", "("];
const ROW_CHANGES: [&str; 4] = ["insert", "update", "delete", "merge"];

type ToolNames<'a> = Box<dyn Fn(&str) -> Option<String> + 'a>;

/// Everything besides the error that decides which advice is right.
pub struct Situation<'a> {
    pub settings: &'a Settings,
    pub access: &'a Access<'a>,
    /// Gives the full name of a tool that the caller has.
    pub listed: ToolNames<'a>,
    pub connection: Option<&'a Connection>,
    /// Whether the call ran as a read only because it named no database.
    pub lacks_database: bool,
    pub(crate) circumstances: Circumstances,
    /// How long the call has taken.
    pub elapsed: Duration,
}

impl<'a> Situation<'a> {
    /// Describes a caller before anything has run, and before their tools are known.
    pub fn of(access: &'a Access<'a>) -> Self {
        Self {
            settings: access.settings,
            access,
            listed: Box::new(|_| None),
            connection: access.databases.first().map(|allowed| allowed.connection),
            lacks_database: false,
            circumstances: Circumstances::default(),
            elapsed: Duration::MAX,
        }
    }

    pub fn explain(&self, failure: &Failure) -> String {
        let step = failure.database_error().and_then(|error| match self.access.scope() {
            Some(scope) => tenant::for_tenant(error, scope, self),
            None => next_step(error, failure.command(), self),
        });
        // Other advice says that nothing was committed, which is untrue once earlier statements
        // have been. Advice on a statement's own error still holds.
        let is_rejection = matches!(failure.database_error(), Some(Error::Rejected(_)));
        let step = step.filter(|_| is_rejection || !failure.is_partly_applied());
        let budget = self.settings.max_output_chars;
        // The statement may be a correct write that only lacks `database`, so other advice would
        // mislead.
        let may_be_write =
            failure.sqlstate() == Some("25006") || failure.is_about_several_statements();
        if self.lacks_database && may_be_write {
            return failure.render_with(budget, &[self.name_a_database()]);
        }
        failure.render(budget, step)
    }

    fn name_a_database(&self) -> String {
        let names: Vec<&str> = self.access.databases.iter().map(|allowed| allowed.name()).collect();
        format!(
            "Without `database`, SQL runs as one read-only statement. To write, name the database: one of {}.",
            names.join(", ")
        )
    }

    /// Gives `sentence` with the tool's name in place of `{}`, or nothing if the caller lacks the
    /// tool.
    fn naming(&self, tool: &str, sentence: &str) -> String {
        let name = (self.listed)(tool);
        name.map(|name| sentence.replace("{}", &name)).unwrap_or_default()
    }

    /// A timeout and a cancel request share their SQLSTATE, so the elapsed time tells them apart.
    fn was_cancelled(&self) -> bool {
        self.elapsed < self.settings.statement_timeout * 9 / 10
    }
}

/// `command` is the first word of the caller's statement, if the SQL was the caller's.
fn next_step(error: &Error, command: Option<&str>, situation: &Situation) -> Option<String> {
    Some(match error {
        Error::Connect(cause) => for_connection(Some(cause), situation),
        Error::Origin(cause) => for_connection(Some(&pg::Error::Fatal(cause.clone())), situation),
        Error::ConnectTimeout(_) => for_connection(None, situation),
        Error::Busy(_) => POOL_IS_FULL.into(),
        Error::UnknownTimeZone => "An operator should set it to a name from pg_timezone_names, or unset it.".into(),
        Error::SchemasNotTaken { .. } => "A pooler has dropped it. An operator should use the database's direct port, or \
             give the login that schema with ALTER ROLE ... SET search_path."
            .into(),
        Error::Lost(pg::Error::Copy) => "Use SELECT or INSERT.".into(),
        Error::Lost(pg::Error::Refused(_)) | Error::NoStatement | Error::Unreadable(_) | Error::Cancelled | Error::Unexpected(_) | Error::Scope { .. } => return None,
        Error::Lost(_) => "Nothing was committed. Try again; if it recurs, check whether the database is restarting or out of memory.".into(),
        Error::Deadline(_) => format!(
            "Nothing was committed. Postgres's own timeout never spoke, so the call may have been waiting for a \
             busy pool or a stalled network. If it was not: {}",
            for_timeout(command, situation)
        ),
        Error::Rejected(Rejection { error, .. }) => return for_sqlstate(error, command, situation),
        Error::NotAQuery => for_other_statement(command, situation),
        Error::PrivilegedLogin { .. } => format!(
            "An operator should run `{SERVER_NAME} setup URL` with this login's URL. That makes a login \
             that can only read, and prints the config to use instead. {}\n\
             Or, to accept the risk, set ALLOW_PRIVILEGED_LOGIN=true.",
            reader_role(situation.settings)
        ),
        Error::NoRead(_) => match situation.access.write_grant().and((situation.listed)("execute_sql")) {
            Some(tool) => format!("Leave that out, or send the SQL to {tool}, which asks the user."),
            None => "Leave that out of the SQL.".into(),
        },
        Error::ReadOnlyCannotHold { .. } if !situation.access.is_held_to_reading() => {
            "Leave out set_config of transaction_read_only, names spelled with U&, and functions that are handed SQL, \
             such as query_to_xml. An operator can allow those by using a login that has only SELECT."
                .into()
        }
        Error::ReadOnlyCannotHold { .. } => "An operator should create a login that has only SELECT, and name its binding \
             or secret in the `connections` of your entry in ACCESS. docs/team.md shows how."
            .into(),
        Error::Interrupted(_) => INTERRUPTED.into(),
        Error::OwnTableDenied { remedy, .. } => format!("An operator can allow it with:\n{remedy}"),
        Error::NoWatcher => "The login and its pool must allow two connections at once, and track_activities must be on. \
             Try again when the pool is less busy, or run the statement in psql, after SET lock_timeout."
            .into(),
        Error::SequenceNotOwned { .. } => "Leave the setval out of the dry run, or use a login that owns the sequence.".into(),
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

/// Gives the SQL for a read-only login. Each statement is put on one line, so that indentation
/// takes none of the output budget.
fn reader_role(settings: &Settings) -> String {
    if settings.max_output_chars < LEAST_BUDGET_FOR_SQL {
        return "docs/deploying.md has SQL for that too.".into();
    }
    let sql = READER_ROLE.split_whitespace().collect::<Vec<_>>().join(" ").replace("; ", ";\n");
    format!("Where there is only a SQL console, this makes one:\n{sql}")
}

const POOL_IS_FULL: &str = "The server is busy: most likely its pool had no connection free. Nothing was \
                            committed. Try again shortly, and if it recurs check the pool's size and the database.";

fn for_sqlstate(
    error: &ServerMessage,
    command: Option<&str>,
    situation: &Situation,
) -> Option<String> {
    let access = situation.access;
    let advice = match (error.code(), error.routine().unwrap_or_default()) {
        ("25006", _) => for_read_only(access),
        ("57014", _) if situation.was_cancelled() => {
            "It ended before STATEMENT_TIMEOUT_MS: someone cancelled it, or the SQL set a shorter timeout.".into()
        }
        ("57014", _) => for_timeout(command, situation),
        ("55P03", _) => format!(
            "Another transaction holds a lock that this needs, and waiting longer would stall others. {}\
             Try again when it has ended.",
            situation.naming("get_activity", "{} shows who. ")
        ),
        ("25001", "PreventInTransactionBlock") if error.field(b'W').is_some() && matches!(command, Some("do" | "call" | "select")) => {
            "Send that statement by itself, with transaction: false, and not from a function.".into()
        }
        ("25001", "PreventInTransactionBlock") | ("2D000", _) if access.write_grant().is_some() => {
            situation.naming("execute_sql", "Send this statement alone to {}, with transaction: false.")
        }
        ("34000", _) => CURSORS_CLOSE.into(),
        ("42501", "ExecWithCheckOptions") => {
            "No row-level security policy lets this login write that row. Change the row, or have the policy changed.".into()
        }
        ("42704", "get_role_oid") | ("42501", "check_can_set_role" | "check_is_member_of_role")
            if access.write_grant().is_some() && matches!(command, Some("alter" | "create" | "grant" | "revoke")) =>
        {
            ROLE_IS_OUT_OF_REACH.into()
        }
        ("42501", _) => {
            "This server's database login lacks that privilege; only an operator can grant it.".into()
        }
        ("42P01" | "42703" | "3F000", _) => situation.naming("list_tables", "{} shows the names that exist."),
        ("40001" | "40P01", _) => "Nothing was changed. It is safe to try again.".into(),
        _ => return values::for_value(error, situation),
    };
    Some(advice).filter(|advice| !advice.is_empty())
}

const ROLE_IS_OUT_OF_REACH: &str = "The role must exist here, and to give it an object this login must be its member. \
                                    If the SQL is from pg_dump, --no-owner and --no-privileges leave out owners and grants.";

const CURSORS_CLOSE: &str = "A cursor closes with the call that opened it. Send its query itself, and page with limit and offset.";

/// Advises on a statement that was refused for not being a query, which need not be a write.
fn for_other_statement(command: Option<&str>, situation: &Situation) -> String {
    match command.unwrap_or_default() {
        "copy to" => format!(
            "COPY cannot send rows here. Send the query itself, as in SELECT * FROM the_table.{}",
            situation.naming("export_query", " {} gives its rows as a file.")
        ),
        "declare" | "fetch" | "move" | "close" => CURSORS_CLOSE.into(),
        "prepare" | "execute" | "deallocate" => {
            "No prepared statement outlasts a call. Send the query itself, with its values in params.".into()
        }
        "set" | "reset" | "discard" | "listen" | "unlisten" | "load" => {
            "Nothing of a session outlasts a call, so this could not affect the next one. Say it in the query \
             instead, as with a schema's name or AT TIME ZONE."
                .into()
        }
        "begin" | "start" | "commit" | "end" | "rollback" | "abort" | "savepoint" | "release" => {
            "Each call is one transaction of its own. Send the query alone.".into()
        }
        _ => for_read_only(situation.access),
    }
}

fn for_read_only(access: &Access) -> String {
    match access.write_grant() {
        Some(_) => "Writes are on in this deployment, so either this tool only reads, or the database does: \
                    check whether it is a replica, or has default_transaction_read_only set.",
        None if access.is_held_to_reading() => "You may only read here. The server's operator decides who may write.",
        None => "This server is read-only. Changing data or schema needs a separate deployment with ALLOW_WRITES=true.",
    }
    .into()
}

pub(crate) const INTERRUPTED: &str = "It can be run again. First drop any index that it left half built: \
    SELECT indexrelid::regclass FROM pg_index WHERE NOT indisvalid names those.";

fn for_timeout(command: Option<&str>, situation: &Situation) -> String {
    let advice = match command {
        None => "Narrow the call, or try again when the database is less busy.".into(),
        Some(command) if QUERIES.contains(&command) => format!(
            "{}Filter on indexed columns, or do less at once.",
            situation.naming("explain_query", "{} shows a query's plan without running it. ")
        ),
        Some("update" | "delete") if situation.access.write_grant().is_some() => {
            situation.naming("execute_sql", "With batch_size, such as 5000, {} runs one UPDATE or DELETE as a job, in batches, for as long as it needs.")
        }
        Some(command) if ROW_CHANGES.contains(&command) => {
            "Change the rows in smaller batches, one a call, chosen by an indexed column.".into()
        }
        Some("alter" | "create" | "drop" | "reindex" | "refresh" | "cluster") => {
            "A schema change takes this long when it scans or rewrites a table. Add a constraint NOT VALID and \
             VALIDATE it later, build an index CONCURRENTLY with transaction: false, or add a new column and fill it in \
             batches. Otherwise it needs a longer timeout."
                .into()
        }
        Some(_) => "Do less at once, or have the timeout raised.".to_owned(),
    };
    let limit = situation.settings.statement_timeout.as_millis();
    format!("A statement may take {limit} ms (STATEMENT_TIMEOUT_MS). {advice}")
}
