//! Whether results can be downloaded as files, and within what limits.

use std::time::Duration;

use super::{BadSetting, Secret, Source};

#[derive(Debug)]
pub struct Exports {
    /// The key that encrypts download links.
    pub key: Secret<Vec<u8>>,
    pub most_rows: u64,
    /// The limit for a whole download, including the time spent waiting for the client.
    pub timeout: Duration,
}

impl Source<'_> {
    /// Gives `None` if exports are off.
    pub(super) fn exports(&self) -> Result<Option<Exports>, BadSetting> {
        // Approval needs the secret too, so under approval the secret alone does not turn exports
        // on.
        let usual = self.requires_approval()?.then_some(false);
        let secret = match (self.flag("EXPORTS")?.or(usual), self.signing_secret()?) {
            (Some(false), _) | (None, None) => return Ok(None),
            (_, Some(secret)) => secret,
            (Some(true), None) => {
                let problem = "must be set beside EXPORTS; `openssl rand -hex 32` makes one";
                return Err(BadSetting::new("SIGNING_SECRET", problem));
            }
        };
        let most_rows = self.number("EXPORT_MAX_ROWS", 1..=4_000_000_000)?;
        let timeout_ms = self.number("EXPORT_TIMEOUT_MS", 1..=86_400_000)?;
        Ok(Some(Exports {
            key: secret.key_for("link to an export")?,
            most_rows: most_rows.unwrap_or(100_000_000).into(),
            timeout: Duration::from_millis(timeout_ms.unwrap_or(600_000).into()),
        }))
    }
}
