//! From a request's credentials to what it may do. No other part asks what mode a deployment is in.

mod credentials;
mod tenant_token;

use std::rc::Rc;

pub use self::credentials::{Denial, authenticate};
use crate::{
    config::{Connection, Database, Mode, Scope, Settings, WriteGrant},
    db::{Session, Target, Tenant},
    host::Host,
};

/// What one request may do.
pub struct Access<'a> {
    settings: &'a Settings,
    /// Tells callers apart, and gives away nothing of a token.
    pub rate_limit_key: String,
    pub rights: Rights<'a>,
    /// Never empty. The first is the default.
    pub databases: Vec<Reach<'a>>,
    /// The lower-case names of its tool groups. `None` is all.
    pub groups: Option<&'a [String]>,
}

pub enum Rights<'a> {
    Read,
    Write(&'a WriteGrant),
    /// One tenant's rows, through the tools that are made for that. Without a tenant they are
    /// listed, and run nothing.
    Tenant(&'a Scope, Option<Tenant>),
}

/// A database, and the login through which this caller reaches it.
#[derive(Clone, Copy)]
pub struct Reach<'a> {
    pub database: &'a Database,
    pub connection: &'a Connection,
}

impl<'a> Access<'a> {
    /// All that the deployment has.
    pub fn whole(settings: &'a Settings) -> Self {
        let (rights, groups) = match &settings.mode {
            Mode::ReadOnly => (Rights::Read, settings.tool_groups.as_deref()),
            Mode::Writes(grant) => (Rights::Write(grant), settings.tool_groups.as_deref()),
            Mode::Scoped(scope) => (Rights::Tenant(scope, None), None),
        };
        let reach = |database: &'a Database| Reach { database, connection: &database.connection };
        let databases = settings.databases.iter().map(reach).collect();
        Self { settings, rate_limit_key: String::new(), rights, databases, groups }
    }

    pub fn write_grant(&self) -> Option<&'a WriteGrant> {
        match self.rights {
            Rights::Write(grant) => Some(grant),
            Rights::Read | Rights::Tenant(..) => None,
        }
    }

    pub fn scope(&self) -> Option<&'a Scope> {
        match self.rights {
            Rights::Tenant(scope, _) => Some(scope),
            Rights::Read | Rights::Write(_) => None,
        }
    }

    pub fn tenant(&self) -> Option<&Tenant> {
        match &self.rights {
            Rights::Tenant(_, tenant) => tenant.as_ref(),
            Rights::Read | Rights::Write(_) => None,
        }
    }

    /// Has no effect unless these are a tenant's rights.
    pub fn for_tenant(mut self, who: Option<Tenant>) -> Self {
        if let Rights::Tenant(_, tenant) = &mut self.rights {
            *tenant = who;
        }
        self
    }

    /// Whether replies say which database they are from.
    pub fn names_databases(&self) -> bool {
        self.settings.names_databases
    }

    pub fn target(&self, connection: &Connection) -> Target {
        let settings = self.settings;
        Target {
            connection: connection.clone(),
            checks_login: self.write_grant().is_none() && !settings.allow_privileged_login,
            statement_timeout: settings.statement_timeout,
            time_zone: settings.time_zone.clone(),
            max_output_chars: settings.max_output_chars,
        }
    }
}

impl Session {
    /// To the deployment's first database, with all the deployment's rights.
    pub fn new(host: Rc<dyn Host>, settings: Rc<Settings>) -> Self {
        Self::to(host, Access::whole(&settings).target(&settings.first_connection()))
    }
}
