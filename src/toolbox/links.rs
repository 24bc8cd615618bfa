//! How a tool makes a link that runs a query for whoever holds it.

use super::call::Call;
use crate::{access::link::PATH, config::Exports, db::Query};

impl<'a> Call<'a> {
    /// Gives the limits on downloads, unless the caller cannot be given links.
    pub(crate) fn exports(&self) -> Option<&'a Exports> {
        self.access.exports()
    }

    /// The link runs `query` with the caller's rights until `expiry`, in seconds since 1970.
    pub(crate) fn link_to(&self, query: Query, expiry: u64) -> Option<String> {
        let database = self.database.or_else(|| Some(self.access.databases.first()?.name()))?;
        let secret = self.access.seal_link(database, query, expiry)?;
        Some(format!("{}{PATH}?link={secret}", self.origin?))
    }
}
