//! `OAUTH_REDIRECTS`: the addresses to which the built-in sign-in may redirect. Whoever is at such
//! an address gets the person's access.

use url::{Position, Url};

use super::{BadSetting, Source, is_loopback};
use crate::pasted;

const STORE: &str = "OAUTH_KV";
const SETTING: &str = "OAUTH_REDIRECTS";
const KNOWN_CLIENTS: [&str; 8] = [
    "http://localhost",
    "https://claude.ai/api/mcp/auth_callback",
    "https://claude.com/api/mcp/auth_callback",
    "https://chatgpt.com/connector_platform_oauth_redirect",
    "https://chatgpt.com/connector/oauth/*",
    "https://vscode.dev/redirect",
    "https://insiders.vscode.dev/redirect",
    "https://www.cursor.com/agents/mcp/oauth/callback",
];

/// A browser handles these schemes itself, so they never open another program.
const BROWSER_SCHEMES: [&str; 13] = [
    "http",
    "https",
    "ws",
    "wss",
    "ftp",
    "file",
    "about",
    "blob",
    "data",
    "javascript",
    "vbscript",
    "mailto",
    "view-source",
];

#[derive(Debug)]
pub struct Redirects(Vec<Url>);

impl Redirects {
    pub fn allow(&self, redirect: &str) -> bool {
        Url::parse(redirect).is_ok_and(|redirect| {
            is_plain(&redirect) && self.0.iter().any(|entry| covers(entry, &redirect))
        })
    }
}

impl Source<'_> {
    pub(super) fn sign_in(&self) -> Result<Option<Redirects>, BadSetting> {
        if !self.0.names().iter().any(|name| name == STORE) {
            return Ok(None);
        }
        if self.0.setting(STORE).is_some() {
            return Err(BadSetting::new(STORE, "must be a KV binding, not a variable"));
        }
        self.redirects().map(Some)
    }

    fn redirects(&self) -> Result<Redirects, BadSetting> {
        let text = self.0.json(SETTING).unwrap_or_default();
        // The setting may be a JSON list or plain words, quoted or not. Only the outer brackets are
        // removed, since an IPv6 host has brackets of its own.
        let text = pasted::unwrapped(&text);
        let text = text.strip_prefix('[').and_then(|rest| rest.strip_suffix(']')).unwrap_or(text);
        let words = text.split(|c: char| c.is_whitespace() || ",'\"".contains(c));
        let mut entries: Vec<&str> = words.filter(|word| !word.is_empty()).collect();
        if text.is_empty() {
            entries = KNOWN_CLIENTS.into();
        }
        let read = |(entry, number): (&str, usize)| {
            let is_usable = |url: &Url| {
                is_plain(url)
                    && !url.as_str().strip_suffix("/*").unwrap_or(url.as_str()).contains('*')
            };
            Url::parse(entry).ok().filter(is_usable).ok_or_else(|| {
                let form = "an https URL, one on http://localhost or one such as cursor://HOST/PATH, \
                            with * only as a last /*";
                BadSetting::new(SETTING, format!("entry {number} must be {form}"))
            })
        };
        entries.into_iter().zip(1..).map(read).collect::<Result<_, _>>().map(Redirects)
    }
}

fn is_plain(url: &Url) -> bool {
    let has_login = !url.username().is_empty() || url.password().is_some();
    (super::is_safe_to_fetch(url.as_str()) || opens_a_program(url) && !has_login)
        && url.fragment().is_none()
}

/// Whether the URL's scheme is one that a program on the person's computer has claimed.
pub fn opens_a_program(url: &Url) -> bool {
    !BROWSER_SCHEMES.contains(&url.scheme()) && (url.has_host() || url.path().starts_with('/'))
}

fn covers(entry: &Url, redirect: &Url) -> bool {
    let is_local = |url: &Url| !opens_a_program(url) && url.host_str().is_some_and(is_loopback);
    // An app on the person's own machine takes whichever port is free.
    let is_same_site = entry[..Position::BeforePath] == redirect[..Position::BeforePath]
        || is_local(entry) && is_local(redirect);
    let is_segment =
        |rest: &str| rest.bytes().all(|byte| byte.is_ascii_alphanumeric() || b"-_".contains(&byte));
    let is_same_path = match entry.path().strip_suffix('*') {
        Some(folder) => redirect.path().strip_prefix(folder).is_some_and(is_segment),
        None => entry.path() == redirect.path(),
    };
    let is_whole_site = matches!(entry.path(), "" | "/") && entry.query().is_none();
    is_same_site && (is_whole_site || is_same_path && entry.query() == redirect.query())
}

#[cfg(test)]
mod tests {
    use super::*;
    use crate::config::{Login, Variables};

    struct Only(Option<&'static str>);

    impl Variables for Only {
        fn setting(&self, _name: &str) -> Option<String> {
            self.0.map(String::from)
        }

        fn json(&self, name: &str) -> Option<String> {
            self.setting(name)
        }

        fn names(&self) -> Vec<String> {
            Vec::new()
        }

        fn binding(&self, _: &str) -> Option<Login> {
            None
        }
    }

    fn read(setting: Option<&'static str>) -> Result<Redirects, BadSetting> {
        Source(&Only(setting)).redirects()
    }

    #[test]
    fn what_only_resembles_a_known_client_is_refused() {
        let redirects = read(None).unwrap();
        for allowed in [
            "http://127.0.0.1:33418/",
            "http://[::1]:9/callback?a=b",
            "https://CLAUDE.ai:443/api/mcp/auth_callback",
            "https://chatgpt.com/connector/oauth/aB_1-c",
            "https://claude.com/api/mcp/auth_callback",
            "https://insiders.vscode.dev/redirect",
        ] {
            assert!(redirects.allow(allowed), "{allowed}");
        }
        for refused in [
            "",
            "http://localhost.example.com/",
            "http://localhost@example.com/",
            "http://claude.ai/api/mcp/auth_callback",
            "https://claude.ai:444/api/mcp/auth_callback",
            "https://claude.ai/api/mcp/auth_callback/more",
            "https://claude.ai/api/mcp/auth_callback#part",
            "https://vscode.dev/redirect?url=https://example.com",
            "https://chatgpt.com/connector/oauth/../../share",
            "https://chatgpt.com/connector/oauth/..%2fshare",
            "https://chatgpt.com/connector/oauth/a/b",
            "javascript://localhost/%0aalert(1)",
            "program://localhost/",
        ] {
            assert!(!redirects.allow(refused), "{refused}");
        }
    }

    #[test]
    fn a_programs_own_scheme_can_be_listed_and_a_browsers_cannot() {
        let redirects = read(Some("cursor://cursor-mcp/back, com.example.app:/back")).unwrap();
        let tried = [
            "cursor://cursor-mcp/back",
            "com.example.app:/back",
            "cursor://another/back",
            "another://cursor-mcp/back",
            "cursor://cursor-mcp/elsewhere",
        ];
        assert_eq!(tried.map(|url| redirects.allow(url)), [true, true, false, false, false]);
        for bad in ["javascript://localhost/", "data:/x", "file:///x", "cursor://", "localhost:80"]
        {
            assert!(read(Some(bad)).is_err(), "{bad}");
        }
    }

    #[test]
    fn a_list_reads_alike_however_it_is_typed_and_replaces_the_default() {
        for setting in [
            "https://a.example/back,https://b.example",
            "\u{feff} https://a.example/back,\r\n https://b.example/ ,\n",
            r#"["https://a.example/back","https://b.example"]"#,
            r#"'["https://a.example/back", "https://b.example"]'"#,
        ] {
            let redirects = read(Some(setting)).unwrap();
            let tried = [
                "https://a.example/back",
                "https://b.example/x",
                "https://a.example/",
                "http://localhost/",
            ];
            assert_eq!(tried.map(|url| redirects.allow(url)), [true, true, false, false]);
        }
        for bad in ["a.example", "http://a.example", "https://*.example", "https://a.example/b*"] {
            assert!(read(Some(bad)).unwrap_err().to_string().contains("entry 1 must be"), "{bad}");
        }
    }
}
