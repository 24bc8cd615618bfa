//! The settings of a deployment that serves many tenants.

use super::{BadSetting, Secret, Source};

/// This is the size of an HMAC-SHA-256 output. A shorter key would be the weakest part.
pub(super) const LEAST_KEY_BYTES: usize = 32;

#[derive(Debug)]
pub struct Scope {
    /// The schema that holds the views that tenants read.
    pub schema: String,
    /// The role that a tenant's query runs as.
    pub role: String,
    /// The secret that signs bearer tokens, which whatever issues them also has. It is empty if
    /// only an OAuth issuer's tokens are accepted.
    pub token_secret: Secret,
    /// The key that signs the tenant setting, which the database also has.
    pub signing_key: Secret<Vec<u8>>,
}

impl Source<'_> {
    pub(super) fn scope(&self) -> Result<Option<Scope>, BadSetting> {
        let Some(schema) = self.name("SCOPE_SCHEMA")? else {
            return Ok(None);
        };
        if self.text("ALLOW_WRITES").is_some_and(|text| !text.eq_ignore_ascii_case("false")) {
            return Err(BadSetting::new("ALLOW_WRITES", "cannot be set beside SCOPE_SCHEMA"));
        }
        let role = self.name("SCOPE_ROLE")?.unwrap_or_else(|| "agent_query_reader".into());
        if role == "none" {
            return Err(BadSetting::new("SCOPE_ROLE", "cannot be none, which means the login"));
        }
        let token_secret = match (self.text("SCOPE_TOKEN_SECRET"), self.text("OAUTH_TENANT_CLAIM"))
        {
            (None, Some(_)) => Secret::default(),
            _ => self.key("SCOPE_TOKEN_SECRET", "bytes", |text| {
                (text.len() >= LEAST_KEY_BYTES).then(|| text.into())
            })?,
        };
        let signing_key =
            self.key("SCOPE_SIGNING_KEY", "bytes, each as two hex digits", |text| {
                // Tools such as xxd break long hex into lines.
                let digits: String = text.split_ascii_whitespace().collect();
                hex::decode(digits)
                    .ok()
                    .filter(|key| key.len() >= LEAST_KEY_BYTES)
                    .map(Secret::from)
            })?;
        Ok(Some(Scope { schema, role, token_secret, signing_key }))
    }

    pub(super) fn key<T>(
        &self,
        name: &'static str,
        unit: &str,
        parse: impl Fn(&str) -> Option<T>,
    ) -> Result<T, BadSetting> {
        let text = self.text(name).ok_or_else(|| BadSetting::new(name, "is not set"))?;
        let problem =
            format!("must be at least {LEAST_KEY_BYTES} {unit}; `openssl rand -hex 32` makes one");
        parse(&text).ok_or_else(|| BadSetting::new(name, problem))
    }
}
