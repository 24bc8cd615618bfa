//! A link to an export: a credential for one query, which only this deployment can read or make.

use std::time::Duration;

use miniz_oxide::{deflate::compress_to_vec, inflate::decompress_to_vec_with_limit};

use super::{
    link_maker::LinkMaker,
    rights::{Access, AllowedDatabase},
    sealed,
};
use crate::{
    config::{Connection, Exports, Settings},
    db::{Query, Target},
};

pub const PATH: &str = "/export";
pub const LIFETIME: Duration = Duration::from_secs(10 * 60);

/// This is far above what any link that we make holds.
const MOST_PLAIN_BYTES: usize = 1024 * 1024;

/// A link holds its expiry in seconds since 1970, its maker, database, SQL and parameters. They are
/// a list without field names, since a model must repeat every character of a link.
type Contents = (u64, LinkMaker, String, String, Vec<Option<String>>);

/// A link that was let in.
pub struct Link<'a> {
    /// These are the rights that the link's maker has now.
    pub access: Access<'a>,
    pub database: AllowedDatabase<'a>,
    pub sql: String,
    pub params: Vec<Option<String>>,
}

pub enum BadLink {
    /// The link was changed, or was sealed under another secret.
    Altered,
    Expired,
    /// The link's maker would not be allowed to make it today.
    Revoked {
        caller: Option<String>,
    },
}

impl<'a> Access<'a> {
    /// Gives the limits on downloads, unless this caller cannot be given links.
    pub(crate) fn exports(&self) -> Option<&'a Exports> {
        self.settings.exports.as_ref().filter(|_| self.scope().is_none())
    }

    /// Whoever holds a link may only read, so its login is checked even where writes are on.
    pub fn target_for_links(&self, connection: &Connection) -> Target {
        Target { checks_login: !self.settings.allow_privileged_login, ..self.target(connection) }
    }

    /// Makes the secret part of a link that lasts until `expiry`, in seconds since 1970.
    pub fn seal_link(&self, database: &str, query: Query, expiry: u64) -> Option<String> {
        let maker = LinkMaker::of(self.identity.as_ref()?, self.settings)?;
        let plain =
            serde_json::to_vec(&(expiry, maker, database, query.text, query.params)).ok()?;
        sealed::seal(self.exports()?.key.expose(), &compress_to_vec(&plain, 6))
    }
}

impl<'a> Link<'a> {
    pub fn open(
        secret: &str,
        exports: &Exports,
        settings: &'a Settings,
        now_ms: u64,
    ) -> Result<Self, BadLink> {
        let (expiry, maker, database, sql, params) =
            unseal(secret, exports).ok_or(BadLink::Altered)?;
        if now_ms / 1000 >= expiry {
            return Err(BadLink::Expired);
        }
        let caller = maker.today(settings).ok_or(BadLink::Revoked { caller: None })?;
        let name = caller.name();
        let access = Access::of(caller, settings).ok();
        let database = access.as_ref().and_then(|access| access.database(&database));
        let (access, database) =
            access.zip(database).ok_or(BadLink::Revoked { caller: Some(name) })?;
        Ok(Self { access, database, sql, params })
    }
}

fn unseal(secret: &str, exports: &Exports) -> Option<Contents> {
    let packed = sealed::open(exports.key.expose(), secret)?;
    serde_json::from_slice(&decompress_to_vec_with_limit(&packed, MOST_PLAIN_BYTES).ok()?).ok()
}
