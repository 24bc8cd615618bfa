//! The pages that a host can show beside a tool's text. Their source is in `views/`.

use std::cell::RefCell;

use serde::{Deserialize, Serialize};
use serde_json::{Map, Value};

use crate::{
    identity::SERVER_NAME,
    output::{Output, ReplyFormat, Report},
};

pub(super) const VIEWS: &[View] = &[
    View { name: "schema", tool: "show_schema", description: "Tables and their relations" },
    View { name: "chart", tool: "chart_query", description: "A query's rows as a chart" },
    View { name: "plan", tool: "explain_query", description: "A query's plan as a tree" },
    View { name: "load", tool: "get_activity", description: "The database's load by statement" },
];

/// A view's data may be this many times the output budget.
const BUDGETS_PER_VIEW: usize = 5;
/// With the reply's text, this stays under the 150,000 characters that some hosts pass on.
const MOST_CHARS: usize = 120_000;
const MOST_CHARS_BESIDE_JSON: usize = 95_000;

/// A view adds this argument when it repeats its tool's call. No tool lists it, since a model has
/// no use for it.
const FOR_VIEW: &str = "for_view";

pub struct View {
    /// The view's source is in the folder of this name under `views/`.
    pub name: &'static str,
    pub description: &'static str,
    pub(super) tool: &'static str,
}

/// Where a call leaves the data for its view. The default is for a client that shows none.
#[derive(Default, Clone, Serialize, Deserialize)]
pub struct ViewData {
    wanted: Wanted,
    json: RefCell<Option<String>>,
}

#[derive(Default, Clone, Copy, PartialEq, Serialize, Deserialize)]
enum Wanted {
    #[default]
    Nothing,
    /// The data goes beside the reply that the model reads.
    Beside,
    /// The view has asked for its data, which the host did not pass on.
    Data,
    /// The view has asked for a file to save.
    File,
}

struct Page {
    name: &'static str,
    hash: &'static str,
    html: &'static str,
}

static PAGES: &[Page] = include!(concat!(env!("OUT_DIR"), "/view_pages.rs"));

/// Building the pages needs Node, so a build by cargo alone serves this in their place.
static UNBUILT: Page = Page {
    name: "",
    hash: "0",
    html: "<!doctype html><title>No view</title><p>This server was not built by npm run build, so it has no views.",
};

impl View {
    /// The address holds a hash of the page, since hosts cache pages by their address.
    pub fn uri(&self) -> String {
        format!("{}{}.html", self.uri_start(), self.page().hash)
    }

    /// Any hash will do, since a saved chat still asks for the page that it knew.
    pub fn is_at(&self, uri: &str) -> bool {
        let hash = uri.strip_prefix(&self.uri_start()).and_then(|rest| rest.strip_suffix(".html"));
        hash.is_some_and(|hash| {
            (1..=64).contains(&hash.len()) && hash.bytes().all(|byte| byte.is_ascii_hexdigit())
        })
    }

    pub fn html(&self) -> &'static str {
        self.page().html
    }

    fn uri_start(&self) -> String {
        format!("ui://{SERVER_NAME}/{}-", self.name)
    }

    fn page(&self) -> &'static Page {
        PAGES.iter().find(|page| page.name == self.name).unwrap_or(&UNBUILT)
    }
}

impl ViewData {
    /// Takes a view's own argument out of `arguments`, if the tool has a view.
    pub fn for_call(
        view: Option<&View>,
        arguments: &mut Map<String, Value>,
        may_show_views: bool,
    ) -> Self {
        let asked = view.and_then(|_| arguments.shift_remove(FOR_VIEW));
        let wanted = match asked.as_ref().and_then(Value::as_str) {
            Some("data") => Wanted::Data,
            Some("file") => Wanted::File,
            _ if may_show_views => Wanted::Beside,
            _ => Wanted::Nothing,
        };
        Self { wanted, json: RefCell::default() }
    }

    /// Takes the data if the view itself made the call. It is then the reply's text, which is the
    /// one part that every host passes on.
    pub fn take_as_text(&self) -> Option<String> {
        matches!(self.wanted, Wanted::Data | Wanted::File).then(|| self.json.take())?
    }

    pub fn into_json(self) -> Option<String> {
        self.json.into_inner()
    }

    /// Keeps the data that the same call has left in a copy of this, where it ran elsewhere.
    pub(super) fn take_over(&self, copy: Self) {
        self.json.replace(copy.into_json());
    }

    pub(super) fn is_wanted(&self) -> bool {
        self.wanted != Wanted::Nothing
    }

    pub(super) fn wants_file(&self) -> bool {
        self.wanted == Wanted::File
    }

    /// Keeps the report as JSON. Gives the number of rows in its first list, or `None` if it cannot fit.
    pub(super) fn set(&self, report: &Report, reply: Output) -> Option<usize> {
        let most =
            if reply.format == ReplyFormat::Markdown { MOST_CHARS } else { MOST_CHARS_BESIDE_JSON };
        let max_chars = reply.max_chars.saturating_mul(BUDGETS_PER_VIEW).min(most);
        let answer = Output { format: ReplyFormat::Json, max_chars }.render(report).ok()?;
        self.json.replace(answer.json);
        Some(answer.rows)
    }
}
