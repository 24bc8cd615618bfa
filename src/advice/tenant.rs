//! The next step for a tenant, who has two tools and can change neither deployment nor database.

use super::{Situation, values};
use crate::{
    config::Scope,
    db::{Error, Rejection, ScopeFault},
    identity::TOOL_PREFIX,
    pg,
};

const BUSY: &str = "The server is busy. Try again shortly.";

pub fn for_tenant(error: &Error, scope: &Scope, situation: &Situation) -> Option<String> {
    Some(match (error, error.sqlstate().unwrap_or_default()) {
        (Error::Busy(_) | Error::Scope { fault: ScopeFault::Busy, .. }, _) => BUSY.into(),
        (Error::Scope { .. }, _) => {
            "Nothing was run. The server's log gives its operator the cause.".into()
        }
        (_, "57014") if situation.was_cancelled() => "It was cancelled. Try again shortly.".into(),
        (Error::Deadline(_), _) | (_, "57014") => format!(
            "A query may take {} ms. Do less at once.",
            situation.settings.statement_timeout.as_millis()
        ),
        (Error::Lost(pg::Error::Refused(_)), _) => return None,
        (Error::ConnectTimeout(_) | Error::Lost(_), _) | (_, "55P03" | "40001" | "40P01") => {
            "Try again shortly.".into()
        }
        (_, "25006") => "Only a SELECT that changes nothing can run here.".into(),
        (_, "42501" | "42P01" | "42703" | "3F000") => format!(
            "{TOOL_PREFIX}get_schema lists what can be read: the views of schema {}.",
            scope.schema
        ),
        (Error::Rejected(Rejection { error, .. }), _) => {
            return values::for_value(error, situation);
        }
        _ => return None,
    })
}
