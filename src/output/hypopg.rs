//! Says how to get hypopg, for a call that needs hypothetical indexes and cannot have them.

use super::markdown;
use crate::{db::plan::Extension, sql::quote_identifier};

/// `found` is the extension, if it is installed but this login may not use it.
pub fn how_to_get(found: Option<&Extension>) -> String {
    match found {
        Some(Extension { schema, .. }) => format!(
            "This login may not call hypopg. An operator can grant it USAGE on schema {} and EXECUTE on hypopg's functions.",
            markdown::code(&quote_identifier(schema))
        ),
        None => "The hypopg extension is not installed in this database. An operator can run CREATE EXTENSION hypopg; \
                 a self-hosted server needs its package first (on Debian, postgresql-VERSION-hypopg)."
            .into(),
    }
}
