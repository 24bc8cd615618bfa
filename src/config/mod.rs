//! Reads and checks the deployment's settings.

mod callers;
mod database_url;
mod databases;
mod entries;
mod exports;
mod origins;
mod redirects;
mod rules;
mod schemas;
mod scope;
mod secret;
mod signing;
mod url_parameters;

use std::{fmt, ops::RangeInclusive, time::Duration};

pub(crate) use callers::{Issuer, NamedToken, is_safe_to_fetch};
pub use database_url::{Endpoint, Login, Route, Tls};
pub use databases::{Connection, Database};
pub(crate) use exports::Exports;
pub use origins::Origins;
pub(crate) use redirects::{Redirects, opens_a_program};
pub(crate) use rules::{Pattern, Rule, folded};
pub use schemas::Schemas;
pub use scope::Scope;
pub use secret::Secret;

/// Where settings come from.
pub trait Variables {
    /// Gives a variable or a secret of the deployment.
    fn setting(&self, name: &str) -> Option<String>;

    /// Gives the credentials of the Hyperdrive binding of that name.
    fn binding(&self, name: &str) -> Option<Login>;

    /// Gives a variable as JSON text, whether it was set as that or as a list in `wrangler.toml`.
    fn json(&self, name: &str) -> Option<String>;

    /// Names every variable, secret and binding.
    fn names(&self) -> Vec<String>;
}

#[derive(Debug)]
pub struct Settings {
    /// There is always at least one database.
    pub(crate) databases: Vec<Database>,
    /// Whether `DATABASES` is set.
    pub(crate) names_databases: bool,
    pub mode: Mode,
    /// The SHA-256 of each token that opens the server. A scoped deployment has none.
    pub token_digests: Vec<Secret<Vec<u8>>>,
    pub allow_privileged_login: bool,
    /// The schema that holds the migration ledger and the domain tools' tables.
    pub schema: String,
    pub statement_timeout: Duration,
    pub max_output_chars: usize,
    pub always_structured: bool,
    /// The groups of tools that are served, in lower case. `None` means every group.
    pub tool_groups: Option<Vec<String>>,
    /// Whether `TOOL_GROUPS` is `auto`, which serves every group and lists those that can work.
    pub(crate) lists_groups_by_need: bool,
    pub origins: Origins,
    /// The time zone that replaces the login's own.
    pub(crate) time_zone: Option<String>,
    /// Whether a token that opens the server is easy to guess.
    pub has_weak_token: bool,
    pub(crate) named_tokens: Vec<NamedToken>,
    pub(crate) issuer: Option<Issuer>,
    /// Where the built-in sign-in may redirect to, or `None` if that sign-in is off.
    pub(crate) sign_in: Option<Redirects>,
    pub(crate) oauth_scope: String,
    /// The rules of `ACCESS`, or `None` if it is not set.
    pub(crate) rules: Option<Vec<Rule>>,
    pub(crate) audits_sql: bool,
    pub(crate) saved_tools_schema: Option<String>,
    /// The key that signs approvals, or `None` if writes need no approval.
    pub(crate) approval_key: Option<Secret<Vec<u8>>>,
    /// If this is set, only these callers approve, and only by link.
    pub(crate) approvers: Option<Vec<String>>,
    pub(crate) exports: Option<Exports>,
    /// For how long a write can be undone. With 0, nothing is kept.
    pub(crate) undo_hours: u32,
    /// How often each database is sampled, or `None` if no history is kept.
    pub(crate) history_interval: Option<Duration>,
}

#[derive(Debug)]
pub enum Mode {
    ReadOnly,
    Writes(WriteGrant),
    /// Each caller reads one tenant's rows.
    Scoped(Scope),
}

/// Proof that the deployment allows writes. Only this module can make one.
#[derive(Debug)]
pub struct WriteGrant(());

/// A setting that is invalid. This names the setting and never its value, which may be a secret.
#[derive(Debug)]
pub struct BadSetting {
    pub name: &'static str,
    pub problem: String,
}

impl Settings {
    pub fn read(variables: &dyn Variables) -> Result<Self, BadSetting> {
        let source = Source(variables);
        let named = source.named_databases()?;
        let names_databases = named.is_some();
        let databases = named.map_or_else(|| source.only_database().map(|one| vec![one]), Ok)?;
        if databases.is_empty() {
            return Err(BadSetting::new("DATABASES", "is empty"));
        }
        let timeout_ms = source.number("STATEMENT_TIMEOUT_MS", 1..=3_600_000)?;
        let output_chars = source.number("MAX_OUTPUT_CHARS", 1_000..=5_000_000)?;
        let mode = source.mode()?;
        let is_scoped = matches!(mode, Mode::Scoped(_));
        let timeout_ms = timeout_ms.unwrap_or(if is_scoped { 20_000 } else { 15_000 });
        let tokens = if is_scoped { Vec::new() } else { source.operator_tokens() };
        let named_tokens = if is_scoped { Vec::new() } else { source.named_tokens(&tokens)? };
        let tool_groups = source.text("TOOL_GROUPS").map(|text| lower_case_list(&text));
        let lists_groups_by_need = tool_groups.as_ref().is_some_and(|names| names == &["auto"]);
        let settings = Self {
            rules: source.rules(&databases)?,
            approvers: source.approvers(&named_tokens)?,
            named_tokens,
            issuer: source.issuer()?,
            sign_in: source.sign_in()?,
            oauth_scope: source.oauth_scope()?,
            audits_sql: source.flag("AUDIT_SQL")?.unwrap_or(false),
            saved_tools_schema: source.name("SAVED_TOOLS_SCHEMA")?,
            approval_key: source.approval_key()?,
            exports: source.exports()?,
            undo_hours: source.number("UNDO_HOURS", 0..=8_760)?.unwrap_or(24),
            history_interval: (source.number("HISTORY_INTERVAL_S", 1..=86_400)?)
                .map(|seconds| Duration::from_secs(seconds.into())),
            databases,
            names_databases,
            mode,
            token_digests: tokens.iter().map(|token| callers::digest(token)).collect(),
            has_weak_token: tokens.iter().any(|token| callers::is_weak(token)),
            allow_privileged_login: source.flag("ALLOW_PRIVILEGED_LOGIN")?.unwrap_or(false),
            schema: source.name("NTL_SCHEMA")?.unwrap_or_else(|| "ntl".into()),
            statement_timeout: Duration::from_millis(timeout_ms.into()),
            max_output_chars: output_chars.unwrap_or(25_000) as usize,
            always_structured: source.always_structured()?,
            tool_groups: tool_groups.filter(|_| !lists_groups_by_need),
            lists_groups_by_need,
            origins: source.origins()?,
            time_zone: source.time_zone()?,
        };
        settings.check_ways_in().map(|()| settings)
    }

    fn check_ways_in(&self) -> Result<(), BadSetting> {
        let has_tokens = !self.token_digests.is_empty() || !self.named_tokens.is_empty();
        let names_tenant = self.issuer.as_ref().map(|issuer| issuer.tenant_claim.is_some());
        let (name, problem) = match (self.scope(), names_tenant) {
            (Some(_), Some(false)) => {
                ("OAUTH_TENANT_CLAIM", "must be set beside OAUTH_ISSUER and SCOPE_SCHEMA")
            }
            (None, Some(true)) => {
                ("OAUTH_TENANT_CLAIM", "needs SCOPE_SCHEMA, or it would confine no one")
            }
            (None, Some(false)) if self.rules.is_none() => (
                "ACCESS",
                "must be set beside OAUTH_ISSUER, since a valid token does not make an allowed user",
            ),
            (None, None) if !has_tokens => ("MCP_AUTH_TOKEN", "is not set"),
            _ if self.sign_in.is_some() && !has_tokens => {
                ("OAUTH_KV", "needs a token to sign in with, which a tenant's is not")
            }
            _ => return Ok(()),
        };
        Err(BadSetting::new(name, problem))
    }

    pub fn write_grant(&self) -> Option<&WriteGrant> {
        match &self.mode {
            Mode::Writes(grant) => Some(grant),
            Mode::ReadOnly | Mode::Scoped(_) => None,
        }
    }

    pub fn scope(&self) -> Option<&Scope> {
        match &self.mode {
            Mode::Scoped(scope) => Some(scope),
            Mode::ReadOnly | Mode::Writes(_) => None,
        }
    }
}

/// Splits a list at commas and white space, and puts its items in lower case.
pub fn lower_case_list(text: &str) -> Vec<String> {
    text.split(|c: char| c == ',' || c.is_whitespace())
        .filter(|item| !item.is_empty())
        .map(str::to_lowercase)
        .collect()
}

impl BadSetting {
    pub fn new(name: &'static str, problem: impl Into<String>) -> Self {
        Self { name, problem: problem.into() }
    }
}

impl fmt::Display for BadSetting {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        write!(f, "{} {}", self.name, self.problem)
    }
}

struct Source<'a>(&'a dyn Variables);

impl Source<'_> {
    /// Secrets that are piped in from a file often bring a newline or a byte-order mark.
    fn text(&self, name: &str) -> Option<String> {
        let value = self.0.setting(name)?;
        let value = value.trim_start_matches('\u{feff}').trim();
        (!value.is_empty()).then(|| value.to_owned())
    }

    fn flag(&self, name: &'static str) -> Result<Option<bool>, BadSetting> {
        let parsed = self.text(name).map(|text| text.to_lowercase().parse());
        parsed.transpose().map_err(|_| BadSetting::new(name, "must be true or false"))
    }

    fn number(
        &self,
        name: &'static str,
        range: RangeInclusive<u32>,
    ) -> Result<Option<u32>, BadSetting> {
        match self.text(name).map(|text| text.parse()) {
            None => Ok(None),
            Some(Ok(number)) if range.contains(&number) => Ok(Some(number)),
            Some(_) => Err(BadSetting::new(
                name,
                format!("must be a whole number from {} to {}", range.start(), range.end()),
            )),
        }
    }

    /// Reads a setting that holds the name of a database object.
    fn name(&self, name: &'static str) -> Result<Option<String>, BadSetting> {
        let Some(text) = self.text(name) else {
            return Ok(None);
        };
        let valid = text.len() <= crate::sql::MOST_NAME_BYTES
            && text.starts_with(|c: char| c.is_ascii_alphabetic() || c == '_')
            && text.chars().all(|c| c.is_ascii_alphanumeric() || c == '_' || c == '$');
        let problem = "must be 1 to 63 ASCII letters, digits, _ or $, starting with a letter or _";
        valid.then_some(Some(text)).ok_or_else(|| BadSetting::new(name, problem))
    }

    fn mode(&self) -> Result<Mode, BadSetting> {
        Ok(match self.scope()? {
            Some(scope) => Mode::Scoped(scope),
            None if self.allows_writes() => Mode::Writes(WriteGrant(())),
            None => Mode::ReadOnly,
        })
    }

    fn allows_writes(&self) -> bool {
        self.0.setting("ALLOW_WRITES").as_deref() == Some("true")
    }

    fn time_zone(&self) -> Result<Option<String>, BadSetting> {
        let zone = self.text("TIME_ZONE").map(|text| zone_name(&text)).transpose();
        zone.map_err(|problem| BadSetting::new("TIME_ZONE", problem))
    }

    fn always_structured(&self) -> Result<bool, BadSetting> {
        match self.text("STRUCTURED_CONTENT") {
            None => Ok(false),
            Some(text) if text.eq_ignore_ascii_case("always") => Ok(true),
            Some(_) => Err(BadSetting::new("STRUCTURED_CONTENT", "must be `always`, or unset")),
        }
    }
}

fn zone_name(text: &str) -> Result<String, &'static str> {
    let zone = text.trim_matches(['"', '\'']);
    let is_offset = !zone.contains('/') && zone.contains(['+', '-']);
    let is_name = zone.starts_with(|c: char| c.is_ascii_alphabetic())
        && zone.chars().all(|c| c.is_ascii_alphanumeric() || "/_+-".contains(c));
    let problem = "must be a name such as UTC or America/New_York. An offset will not do, since \
                   Postgres reads UTC+9 as nine hours west";
    (is_name && !is_offset).then(|| zone.to_owned()).ok_or(problem)
}

pub fn is_loopback(host: &str) -> bool {
    let address = host.trim_matches(['[', ']']).parse::<std::net::IpAddr>();
    host.eq_ignore_ascii_case("localhost") || address.is_ok_and(|ip| ip.is_loopback())
}
