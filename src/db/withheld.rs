//! What Postgres says to a caller who may see no rows.
//!
//! An error can quote any value that its statement has touched. So its words are passed on only
//! where they are known to come from the statement's text, the catalogue or the caller.

use crate::pg::{Reply, ServerMessage};

const WITHHELD: &str = "Postgres's words are withheld, since they could quote a row, and this \
                        caller has neither the group sql nor data";

/// SQLSTATEs, and classes of them, whose message holds names at most. Their details may hold more.
#[rustfmt::skip]
const WITHOUT_VALUES: &[&str] = &[
    "08", "21000", "22001", "22012", "23", "25", "28", "3D", "40", "42501", "42P08", "42P18", "53",
    "54", "55P03", "57", "58", "P0002", "P0003",
];

/// The severity, the code, the routine and the names of what the message is about.
const NAMING_FIELDS: &[u8] = b"SVCRstcdn";

pub(super) fn withhold_values(reply: &mut Reply) {
    reply.error = reply.error.take().map(without_values);
    reply.notices.retain(is_raised_by_outermost_function);
}

fn without_values(error: ServerMessage) -> ServerMessage {
    let context = error.field(b'W');
    // Postgres points into a statement only while it parses it, which reads no row.
    let is_about_text = error.position().is_some() && context.is_none();
    let is_about_parameter = context
        .and_then(|lines| lines.lines().last())
        .is_some_and(|outermost| outermost.starts_with("unnamed portal parameter"));
    if is_about_text || is_about_parameter || is_raised_by_outermost_function(&error) {
        return error;
    }
    let is_harmless =
        !is_raised(&error) && WITHOUT_VALUES.iter().any(|start| error.code().starts_with(start));
    let kept = match is_harmless {
        true => error.only(NAMING_FIELDS).with_message(error.message()),
        false => error.only(b"SVCR").withholding(error.message(), WITHHELD),
    };
    // The context can quote a statement that was built from values.
    context.iter().fold(kept, |kept, _| kept.with_field(b'W', "in a function"))
}

/// Whoever wrote a saved tool chose what its own RAISE says, as they chose its result.
fn is_raised_by_outermost_function(message: &ServerMessage) -> bool {
    is_raised(message) && message.field(b'W').is_some_and(|context| !context.contains('\n'))
}

fn is_raised(message: &ServerMessage) -> bool {
    message.routine() == Some("exec_stmt_raise")
}
