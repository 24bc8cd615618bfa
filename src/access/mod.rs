//! From a request's credentials to what it may do. No other part asks what mode a deployment is in.

mod caller;
mod claims;
mod credentials;
mod issuer;
pub mod link;
mod maker;
pub mod sign_in;
mod tenant_token;

use std::rc::Rc;

use self::caller::Caller;
pub use self::credentials::authenticate;
use crate::{
    config::{Connection, Database, Mode, Scope, Settings, WriteGrant},
    db::{Session, Target, Tenant},
    host::Host,
};

/// Why a request is not let in.
pub enum Denial {
    NoValidToken,
    /// The signature is good, and a claim is not.
    UnusableToken(String),
    /// No rule names this caller, or it cannot be told which one does.
    NotAllowed {
        caller: String,
        reason: String,
    },
    /// The token cannot be checked now. The cause is for the log.
    Unavailable(String),
}

/// What one request may do.
pub struct Access<'a> {
    settings: &'a Settings,
    /// `None` where no credential was shown.
    identity: Option<Caller>,
    /// As rules and logs spell it.
    pub caller: String,
    /// Tells callers apart, and gives away nothing of a token.
    pub rate_limit_key: String,
    pub rights: Rights<'a>,
    /// Never empty. The first is the default.
    pub databases: Vec<AllowedDatabase<'a>>,
    /// Each list of lower-case names narrows its tool groups.
    pub groups: Vec<&'a [String]>,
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
pub struct AllowedDatabase<'a> {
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
        let reach =
            |database: &'a Database| AllowedDatabase { database, connection: &database.connection };
        let databases = settings.databases.iter().map(reach).collect();
        let (caller, rate_limit_key) = ("operator".into(), String::new());
        let groups = Vec::from_iter(groups);
        Self { settings, identity: None, caller, rate_limit_key, rights, databases, groups }
    }

    /// The first rule that names the caller applies, and can only narrow.
    fn of(caller: Caller, settings: &'a Settings) -> Result<Self, Denial> {
        let whole = Self::whole(settings).for_tenant(caller.tenant());
        let mut access =
            Self { caller: caller.name(), rate_limit_key: caller.rate_limit_key(), ..whole };
        let caller = access.identity.insert(caller);
        let Some(rules) = settings.rules.as_ref().filter(|_| caller.is_bound_by_rules()) else {
            return Ok(access);
        };
        let rule = caller.rule_among(rules)?;
        let reach = |(index, login): &'a (usize, Option<Connection>)| {
            let database = settings.databases.get(*index)?;
            Some(AllowedDatabase {
                database,
                connection: login.as_ref().unwrap_or(&database.connection),
            })
        };
        access.databases = rule.databases.iter().filter_map(reach).collect();
        access.groups.extend(rule.tool_groups.as_deref());
        if rule.read_only && access.write_grant().is_some() {
            access.rights = Rights::Read;
        }
        Ok(access)
    }

    /// Whether it is a rule, and not the deployment, that keeps this caller from writing.
    pub fn is_held_to_reading(&self) -> bool {
        self.write_grant().is_none() && self.settings.write_grant().is_some()
    }

    /// The numbers of the rules that hold their callers to reading `database` through a login that
    /// writes. Only a caller who may write is told.
    pub fn read_only_rules_without_login(&self, database: Option<&str>) -> Vec<usize> {
        let is_meant = |index: usize| {
            let meant = self.settings.databases.get(index);
            meant.is_some_and(|meant| database.is_none_or(|name| name == meant.name))
        };
        let rules = self.settings.rules.iter().flatten().zip(1..).filter(|(rule, _)| {
            rule.read_only
                && rule.databases.iter().any(|(index, login)| login.is_none() && is_meant(*index))
        });
        rules.map(|(_, number)| number).filter(|_| self.write_grant().is_some()).collect()
    }

    pub fn write_grant(&self) -> Option<&'a WriteGrant> {
        match self.rights {
            Rights::Write(grant) => Some(grant),
            Rights::Read | Rights::Tenant(..) => None,
        }
    }

    /// Signs approvals, where this caller's writes need them.
    pub fn approval_key(&self) -> Option<&'a [u8]> {
        self.write_grant().and(self.settings.approval_key.as_ref()).map(|key| key.expose())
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

    /// Only among the caller's own.
    pub fn reach(&self, database: &str) -> Option<AllowedDatabase<'a>> {
        self.databases.iter().find(|reach| reach.database.name == database).copied()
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
            is_held_to_reading: self.is_held_to_reading(),
            needs_approval: settings.approval_key.is_some() && self.scope().is_none(),
            statement_timeout: settings.statement_timeout,
            time_zone: settings.time_zone.clone().or_else(|| connection.endpoint.time_zone.clone()),
            max_output_chars: settings.max_output_chars,
            application_name: self.application_name(),
        }
    }

    /// `None` where there is only the operator, and for tenants, who share a login and could read it.
    fn application_name(&self) -> Option<String> {
        let has_team = !self.settings.named_tokens.is_empty() || self.settings.issuer.is_some();
        // Postgres takes only printable ASCII.
        let printable = |c: char| if matches!(c, ' '..='~') { c } else { '?' };
        (has_team && self.scope().is_none()).then(|| {
            "mcp:"
                .chars()
                .chain(self.caller.chars())
                .map(printable)
                .take(crate::sql::MOST_NAME_BYTES)
                .collect()
        })
    }
}

impl Session {
    /// To the deployment's first database, with all the deployment's rights.
    pub fn new(host: Rc<dyn Host>, settings: Rc<Settings>) -> Self {
        Self::to(host, Access::whole(&settings).target(&settings.first_connection()))
    }
}
