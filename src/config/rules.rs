//! `ACCESS`: who may use what.

use super::{
    BadSetting, Connection, Database, Source,
    entries::{Entry, shown},
};

const KEYS: [&str; 5] = ["who", "databases", "connections", "tool_groups", "read_only"];

#[derive(Debug)]
pub struct Rule {
    pub who: Vec<Pattern>,
    /// There is at least one. Each is an index into the deployment's databases, with the connection
    /// to use in place of that database's own, if any.
    pub databases: Vec<(usize, Option<Connection>)>,
    /// The groups of tools, in lower case. `None` means all of them.
    pub tool_groups: Option<Vec<String>>,
    pub read_only: bool,
}

/// Names the callers that a rule applies to. Each kind of pattern matches one kind of identity and
/// no other.
#[derive(Debug, PartialEq)]
pub enum Pattern {
    Token(String),
    Subject(String),
    Group(String),
    Address(String),
    Domain(String),
}

impl Source<'_> {
    pub(super) fn rules(&self, databases: &[Database]) -> Result<Option<Vec<Rule>>, BadSetting> {
        let entries = self.entries("ACCESS", &KEYS)?;
        entries
            .map(|entries| entries.iter().map(|entry| self.rule(entry, databases)).collect())
            .transpose()
    }

    fn rule(&self, entry: &Entry, all: &[Database]) -> Result<Rule, BadSetting> {
        let who = entry
            .texts("who")?
            .filter(|who| !who.is_empty())
            .ok_or_else(|| entry.bad("who", "is missing"))?;
        let forms =
            "has an item that is not token:NAME, sub:VALUE, group:NAME, an address or *@DOMAIN";
        let who: Option<Vec<Pattern>> = who.into_iter().map(Pattern::read).collect();
        let groups = entry.texts("tool_groups")?;
        Ok(Rule {
            who: who.ok_or_else(|| entry.bad("who", forms))?,
            databases: self.databases_of(entry, all)?,
            tool_groups: groups.map(|names| names.into_iter().map(str::to_lowercase).collect()),
            read_only: entry.flag("read_only")?.unwrap_or(false),
        })
    }

    fn databases_of(
        &self,
        entry: &Entry,
        all: &[Database],
    ) -> Result<Vec<(usize, Option<Connection>)>, BadSetting> {
        let index = |key, name: &str| {
            let index =
                all.iter().position(|database| database.name.to_lowercase() == name.to_lowercase());
            index.ok_or_else(|| {
                entry.bad(key, &format!("has {}, which is no database", shown(name)))
            })
        };
        let mut logins = Vec::new();
        for (name, setting) in entry.table("connections")? {
            logins.push((
                index("connections", name)?,
                self.connection(entry, "connections", setting)?,
            ));
        }
        let mut chosen: Vec<usize> = match entry.texts("databases")? {
            Some(names) => {
                names.into_iter().map(|name| index("databases", name)).collect::<Result<_, _>>()?
            }
            None => (0..all.len())
                .filter(|at| logins.is_empty() || logins.iter().any(|(of, _)| of == at))
                .collect(),
        };
        let mut seen = std::collections::BTreeSet::new();
        chosen.retain(|&at| seen.insert(at));
        if chosen.is_empty() {
            return Err(entry.bad("databases", "is empty. To let no one in, remove the rule"));
        }
        if logins.iter().any(|(of, _)| !chosen.contains(of)) {
            return Err(entry.bad("connections", "has a database that is not in `databases`"));
        }
        let login =
            |at: usize| logins.iter().find(|(of, _)| *of == at).map(|(_, login)| login.clone());
        Ok(chosen.into_iter().map(|at| (at, login(at))).collect())
    }
}

impl Rule {
    pub fn gives_no_more_than(&self, other: &Self) -> bool {
        let logins = |rule: &Self| -> Vec<(usize, Option<String>)> {
            let setting = |login: &Connection| login.setting.clone();
            rule.databases.iter().map(|(at, login)| (*at, login.as_ref().map(setting))).collect()
        };
        let has_no_more_tools = other.tool_groups.as_ref().is_none_or(|theirs| {
            self.tool_groups.as_ref().is_some_and(|ours| ours.iter().all(|g| theirs.contains(g)))
        });
        let theirs = logins(other);
        has_no_more_tools
            && (self.read_only || !other.read_only)
            && logins(self).iter().all(|login| theirs.contains(login))
    }
}

impl Pattern {
    /// `address` must already be in lower case, as `folded` gives it.
    pub fn covers_address(&self, address: &str) -> bool {
        match self {
            Self::Address(wanted) => address == wanted,
            Self::Domain(wanted) => address.split_once('@').is_some_and(|(_, at)| at == wanted),
            Self::Token(_) | Self::Subject(_) | Self::Group(_) => false,
        }
    }

    fn read(text: &str) -> Option<Self> {
        if let Some((kind, value)) = text.split_once(':') {
            let value = Some(value.trim()).filter(|value| !value.is_empty())?;
            return match &*kind.to_ascii_lowercase() {
                "token" => Some(Self::Token(value.to_ascii_lowercase())),
                "sub" => Some(Self::Subject(value.into())),
                "group" => Some(Self::Group(value.into())),
                _ => None,
            };
        }
        let is_plain = |part: &str| !part.is_empty() && !part.contains(['*', '@', ' ', ',', '<']);
        match text.split_once('@').filter(|(_, domain)| is_plain(domain))? {
            ("*", domain) => Some(Self::Domain(folded(domain))),
            (local, _) => is_plain(local).then(|| Self::Address(folded(text))),
        }
    }
}

/// Puts an address in lower case. A letter outside ASCII never becomes an ASCII one, as the Kelvin
/// sign otherwise would.
pub fn folded(address: &str) -> String {
    let fold = |c: char| {
        let lower = c.to_lowercase().next().unwrap_or(c);
        if lower.is_ascii() == c.is_ascii() { lower } else { c }
    };
    address.chars().map(fold).collect()
}
