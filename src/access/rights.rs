//! What one request may do, and through which logins.

use super::{caller::Caller, denial::Denial};
use crate::{
    config::{Connection, Database, Mode, Scope, Settings, WriteGrant},
    db::{Target, Tenant},
    sql::MOST_NAME_BYTES,
};

pub struct Access<'a> {
    pub settings: &'a Settings,
    /// This is `None` only in `Access::whole`, which stands for no caller.
    pub(super) identity: Option<Caller>,
    /// The caller's name is spelled as in rules and logs.
    pub caller: String,
    /// This tells callers apart, and gives away nothing of a token.
    pub rate_limit_key: String,
    pub rights: Rights<'a>,
    /// There is always at least one database, and the first is the default.
    pub databases: Vec<AllowedDatabase<'a>>,
    /// A tool group is allowed only if each of these lists of lower-case names has it.
    pub groups: Vec<&'a [String]>,
}

pub enum Rights<'a> {
    Read,
    Write(&'a WriteGrant),
    /// The caller reads one tenant's rows, through the tenants' tools. Without a tenant, those
    /// tools are listed but run nothing.
    Tenant(&'a Scope, Option<Tenant>),
}

/// A database, and the login through which this caller reaches it.
#[derive(Clone, Copy)]
pub struct AllowedDatabase<'a> {
    pub database: &'a Database,
    pub connection: &'a Connection,
}

impl<'a> AllowedDatabase<'a> {
    pub fn name(self) -> &'a str {
        &self.database.name
    }
}

impl<'a> Access<'a> {
    /// Describes all that the deployment allows. A caller gets this, or what a rule leaves of it.
    pub(crate) fn whole(settings: &'a Settings) -> Self {
        let (rights, groups) = match &settings.mode {
            Mode::ReadOnly => (Rights::Read, settings.tool_groups.as_deref()),
            Mode::Writes(grant) => (Rights::Write(grant), settings.tool_groups.as_deref()),
            Mode::Scoped(scope) => (Rights::Tenant(scope, None), None),
        };
        let allowed =
            |database: &'a Database| AllowedDatabase { database, connection: &database.connection };
        let databases = settings.databases.iter().map(allowed).collect();
        let (caller, rate_limit_key) = ("operator".into(), String::new());
        let groups = Vec::from_iter(groups);
        Self { settings, identity: None, caller, rate_limit_key, rights, databases, groups }
    }

    /// The first rule that names the caller applies, and can only narrow.
    pub(super) fn of(caller: Caller, settings: &'a Settings) -> Result<Self, Denial> {
        let whole = Self::whole(settings).for_tenant(caller.tenant());
        let mut access =
            Self { caller: caller.name(), rate_limit_key: caller.rate_limit_key(), ..whole };
        let caller = access.identity.insert(caller);
        let Some(rules) = settings.rules.as_ref().filter(|_| caller.is_bound_by_rules()) else {
            return Ok(access);
        };
        let rule = caller.rule_among(rules)?;
        let allowed = |(index, login): &'a (usize, Option<Connection>)| {
            let database = settings.databases.get(*index)?;
            Some(AllowedDatabase {
                database,
                connection: login.as_ref().unwrap_or(&database.connection),
            })
        };
        access.databases = rule.databases.iter().filter_map(allowed).collect();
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

    /// Gives the numbers of the rules that hold their callers to reading `database` through a login that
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

    /// Gives the key that signs approvals, if this caller's writes need them.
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

    /// This has no effect unless the deployment serves tenants.
    fn for_tenant(mut self, who: Option<Tenant>) -> Self {
        if let Rights::Tenant(_, tenant) = &mut self.rights {
            *tenant = who;
        }
        self
    }

    /// Finds a database by its name, among those that the caller may use.
    pub fn database(&self, name: &str) -> Option<AllowedDatabase<'a>> {
        self.databases.iter().find(|allowed| allowed.name() == name).copied()
    }

    /// Whether replies say which database they are from.
    pub fn names_databases(&self) -> bool {
        self.settings.names_databases
    }

    /// Gives the terms on which this caller uses a connection. Errors withhold the values of rows
    /// until the toolbox, which knows the caller's tools, says otherwise.
    pub fn target(&self, connection: &Connection) -> Target {
        let settings = self.settings;
        Target {
            connection: Some(connection.clone()),
            shows_rows: false,
            checks_login: self.write_grant().is_none() && !settings.allow_privileged_login,
            is_held_to_reading: self.is_held_to_reading(),
            needs_approval: settings.approval_key.is_some() && self.scope().is_none(),
            statement_timeout: settings.statement_timeout,
            time_zone: settings.time_zone.clone().or_else(|| connection.endpoint.time_zone.clone()),
            max_output_chars: settings.max_output_chars,
            application_name: self.application_name(),
        }
    }

    /// Tells Postgres who is calling, in a team. Tenants are not named, since they share a login
    /// and could read each other's names.
    fn application_name(&self) -> Option<String> {
        let has_team = !self.settings.named_tokens.is_empty() || self.settings.issuer.is_some();
        // Postgres takes only printable ASCII.
        let printable = |c: char| if matches!(c, ' '..='~') { c } else { '?' };
        (has_team && self.scope().is_none()).then(|| {
            "mcp:".chars().chain(self.caller.chars()).map(printable).take(MOST_NAME_BYTES).collect()
        })
    }
}
