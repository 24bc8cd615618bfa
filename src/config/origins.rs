//! `ALLOWED_ORIGINS`: the sites that a request with an `Origin` may come from.

use url::Url;

use super::{BadSetting, Source, is_loopback, lower_case_list};

const SETTING: &str = "ALLOWED_ORIGINS";
/// This word stands for every port of every loopback host.
const LOOPBACK: &str = "loopback";
/// Some hosted clients send their Origin from their servers. Each still needs a token.
const KNOWN_CLIENTS: [&str; 9] = [
    "https://claude.ai",
    "https://claude.com",
    "https://chatgpt.com",
    "https://chat.openai.com",
    "https://vscode.dev",
    "https://insiders.vscode.dev",
    "vscode-file://vscode-app",
    "https://cursor.com",
    "https://www.cursor.com",
];

#[derive(Debug)]
pub enum Origins {
    Any,
    Listed(Vec<String>),
}

impl Origins {
    pub fn allow(&self, origin: &str) -> bool {
        let Self::Listed(listed) = self else { return true };
        let is_local = Url::parse(origin).is_ok_and(|url| url.host_str().is_some_and(is_loopback));
        let origin = origin_of(origin);
        listed.iter().any(|entry| Some(entry) == origin.as_ref() || is_local && entry == LOOPBACK)
    }
}

impl Source<'_> {
    pub(super) fn origins(&self) -> Result<Origins, BadSetting> {
        let Some(text) = self.text(SETTING) else {
            let usual = KNOWN_CLIENTS.into_iter().chain([LOOPBACK]);
            return Ok(Origins::Listed(usual.map(String::from).collect()));
        };
        let listed = lower_case_list(&text);
        if listed.iter().any(|item| item == "*") {
            return Ok(Origins::Any);
        }
        let read = |item: String| if item == LOOPBACK { Some(item) } else { origin_of(&item) };
        let origins: Option<Vec<String>> = listed.into_iter().map(read).collect();
        let problem = "must be * or a list of origins such as https://app.example.com, or loopback";
        origins.map(Origins::Listed).ok_or_else(|| BadSetting::new(SETTING, problem))
    }
}

/// Spells an address as a browser spells its origin: with no path, and no port that the scheme
/// implies.
fn origin_of(address: &str) -> Option<String> {
    let url = Url::parse(address).ok()?;
    let port = url.port().map(|port| format!(":{port}")).unwrap_or_default();
    Some(format!("{}://{}{port}", url.scheme(), url.host_str()?))
}
