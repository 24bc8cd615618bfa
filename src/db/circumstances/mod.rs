//! What a statement's answer depends on, and does not show: the time zone, the order of day and
//! month, and row-level security. The prologue asks, so that it costs no round trip.

use std::{collections::BTreeSet, rc::Rc, sync::LazyLock};

use serde::Deserialize;

use super::{Query, catalogue::with_fragments, decode};
use crate::{
    pg::{self, Flight, Reply, ResultSet, RowLimits},
    sql::{self, Mentions, OWN_MARK, OwnSql},
};

pub(super) const LIMITS: RowLimits = RowLimits::whole_values(512 * 1024);

const SETTINGS: &str = "SELECT pg_catalog.current_setting('TimeZone') AS time_zone, \
     pg_catalog.current_setting('DateStyle') AS date_style, \
     pg_catalog.current_setting('server_encoding') AS encoding";

static FOLLOW: LazyLock<OwnSql> = LazyLock::new(|| with_fragments(include_str!("follow.sql")));

/// Blank until a statement has run.
#[derive(Debug, Default, Clone)]
pub struct Circumstances {
    pub time_zone: String,
    /// Such as `ISO, DMY`.
    pub date_style: String,
    /// Of the database.
    pub encoding: String,
    /// Whether a value that looks like hex might be meant as a bytea.
    pub involves_bytes: bool,
    /// Whether any function of the database calls `setval`.
    pub has_setval_function: bool,
    /// The tables whose policies apply, qualified and quoted.
    pub filtered: BTreeSet<String>,
    /// Those that only the body of a function names.
    pub perhaps_filtered: BTreeSet<String>,
}

#[derive(Clone)]
pub(super) struct Question {
    text: Rc<str>,
    /// These are the names in the statement.
    names: Rc<BTreeSet<String>>,
    about_policies: bool,
    about_bytes: bool,
    about_setval: bool,
}

#[derive(Deserialize)]
struct Answer {
    time_zone: String,
    date_style: String,
    encoding: String,
    filtered: Option<String>,
    #[serde(default)]
    involves_bytes: bool,
    #[serde(default)]
    has_setval_function: bool,
}

/// A protected table, and the name in the statement that may lead to it.
#[derive(Deserialize)]
struct Lead {
    table: String,
    is_guess: bool,
    schema: String,
    name: String,
    is_function: bool,
    /// Whether the name alone, without its schema, would mean it.
    is_visible: bool,
}

impl Question {
    pub fn about(query: Query) -> Self {
        Self {
            text: query.text.into(),
            names: sql::names_in(query.text).into(),
            about_policies: true,
            about_bytes: sql::inputs(query.text, query.params).any(|input| input.hex().is_some()),
            about_setval: false,
        }
    }

    pub fn about_write(query: Query) -> Self {
        Self { about_setval: true, ..Self::about(query) }
    }

    /// `None` for SQL of ours that reads the catalogue alone. Any other table it names with its schema.
    pub fn about_own(own: &OwnSql) -> Option<Self> {
        let text = own.as_str();
        let mut follows_distinct = false;
        let sources = sql::tokens(text).filter(|token| {
            let is_comparison =
                std::mem::replace(&mut follows_distinct, token.is_keyword("distinct"));
            !is_comparison && token.is_any_keyword(&["from", "join", "table"])
        });
        let names = sources.filter_map(|word| sql::dotted_names(text.get(word.end()..)?).next());
        let tables = names
            .filter(|(name, _)| name.schema.as_ref().is_some_and(|schema| schema != "pg_catalog"));
        let names: BTreeSet<String> = tables.map(|(name, _)| name.name).collect();
        (!names.is_empty()).then(|| Self {
            text: text.into(),
            names: names.into(),
            about_policies: true,
            about_bytes: false,
            about_setval: false,
        })
    }

    /// A tenant expects to see only some rows, and is not told what lies behind a view.
    pub fn without_policies(self) -> Self {
        Self { about_policies: false, ..self }
    }

    /// False if there is nothing more to leave out.
    pub fn ask_less(&mut self) -> bool {
        let parts = [&mut self.about_policies, &mut self.about_bytes, &mut self.about_setval];
        parts.map(std::mem::take).contains(&true)
    }

    /// Gives the question as text alone, for the simple protocol.
    pub fn sql(&self) -> OwnSql {
        self.asked_of(OwnSql::names(&self.names))
    }

    /// Adds the question with the names as its parameter, so that its text is the same for every call.
    pub fn write(&self, flight: &mut Flight) -> Result<(), pg::Error> {
        // In a subquery the planner cannot see the names, and so settles on one plan for all calls.
        let sql = self.asked_of("(SELECT $1::pg_catalog.name[])::pg_catalog.name[]".into());
        let names = sql::array_of(&*self.names);
        let has_names = self.about_policies || self.about_bytes || self.about_setval;
        flight.run_recurring(sql.as_str(), has_names.then_some(Some(&*names)).as_slice())
    }

    /// Planning `follow.sql` takes longer than most calls do, so it is passed as text, to a function
    /// that runs only if one of the names needs it.
    fn asked_of(&self, names: OwnSql) -> OwnSql {
        let mut sql = OwnSql::from(SETTINGS);
        if self.about_policies {
            sql = sql.push(", ").push(include_str!("filtered.sql"));
        }
        if self.about_bytes {
            sql = sql.push(", ").push(with_fragments(include_str!("bytes.sql")));
        }
        if self.about_setval {
            sql = sql.push(", ").push(include_str!("setval.sql"));
        }
        sql.filled("{mark}", OWN_MARK).filled("{names}", names).filled("{follow}", FOLLOW.clone())
    }
}

impl Circumstances {
    pub(super) fn learn(&mut self, answer: ResultSet, Question { text, .. }: &Question) {
        let reply = Reply { results: vec![answer], ..Reply::default() };
        let Some(answer) = decode::of_last::<Answer>(reply).ok().and_then(|mut rows| rows.pop())
        else {
            return;
        };
        self.time_zone = answer.time_zone;
        self.date_style = answer.date_style;
        self.encoding = answer.encoding;
        self.involves_bytes |= answer.involves_bytes;
        self.has_setval_function |= answer.has_setval_function;

        let leads = answer.filtered.as_deref().and_then(leads).unwrap_or_default();
        if leads.is_empty() {
            return;
        }
        // A column or an alias can have the name of a table, so the text is now read properly.
        let mentions = Mentions::of(text, &leads.iter().map(|lead| lead.name.as_str()).collect());
        for lead in leads {
            let names = if lead.is_function { &mentions.functions } else { &mentions.relations };
            let means_it = |name: &sql::Name| name.means(&lead.schema, &lead.name, lead.is_visible);
            if !lead.is_guess && names.iter().any(means_it) {
                self.filtered.insert(lead.table);
            } else if names.iter().chain(&mentions.unparsed).any(means_it) {
                self.perhaps_filtered.insert(lead.table);
            }
        }
        self.perhaps_filtered.retain(|table| !self.filtered.contains(table));
    }
}

fn leads(xml: &str) -> Option<Vec<Lead>> {
    let (digits, _) = xml.split_once("<found>")?.1.split_once('<')?;
    serde_json::from_slice(&hex::decode(digits).ok()?).ok()
}
