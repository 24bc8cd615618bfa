//! Puts what was found, and what was not looked at, into words.

use serde::Serialize;

use crate::{
    analysis::personal_data::{Cause, Evidence, Finding, Gap, Kind, Route, Way},
    output::markdown::code,
    sql::{Identifier, QualifiedName},
};

/// Further routes of one sort are counted, and not named.
const MOST_OF_A_SORT: usize = 20;
const MOST_PARTITIONS: usize = 3;

#[derive(Serialize)]
pub struct FindingRow {
    table: QualifiedName,
    column: String,
    #[serde(skip_serializing_if = "Option::is_none")]
    path: Option<String>,
    kind: &'static str,
    evidence: String,
    routes: Vec<String>,
    /// The keys of one column share their routes, so Markdown gives those once.
    #[serde(skip)]
    repeats_routes: bool,
}

#[derive(Serialize)]
pub struct GapRow {
    name: String,
    reason: &'static str,
}

impl FindingRow {
    pub fn all_of(finding: &Finding) -> Vec<Self> {
        let routes = routes(finding);
        let row = |path, kind, evidence, repeats_routes| Self {
            table: finding.table.clone(),
            column: finding.column.clone(),
            path,
            kind,
            evidence,
            routes: routes.clone(),
            repeats_routes,
        };
        if finding.verdicts.is_empty() {
            return vec![row(None, "other", "named in hide".into(), false)];
        }
        let verdicts = finding.verdicts.iter().enumerate();
        verdicts
            .map(|(at, it)| row(it.path.clone(), kind(it.kind), evidence(it.evidence), at > 0))
            .collect()
    }

    pub fn markdown(&self, has_role: bool) -> String {
        let column = code(&format!("{}.{}", self.table, Identifier::spelling(&self.column)));
        let path = self.path.as_ref().map(|path| format!(" at {}", code(path))).unwrap_or_default();
        // Without a role, it goes without saying that a table shows its own column.
        let is_plain = |route: &&String| !route.contains(' ');
        let routes = self.routes.iter().filter(|route| has_role || !is_plain(route));
        let routes: Vec<String> = routes
            .map(|route| if is_plain(&route) { route.clone() } else { code(route) })
            .collect();
        let routes = match (has_role, routes.is_empty()) {
            _ if self.repeats_routes => String::new(),
            (true, true) => " Closed.".into(),
            (true, false) => format!(" Open: {}.", routes.join(", ")),
            (false, true) => String::new(),
            (false, false) => format!(" Also in: {}.", routes.join(", ")),
        };
        format!("- {column}{path}: {}, by {}.{routes}", self.kind, self.evidence)
    }
}

impl GapRow {
    /// Tables that the login cannot read are only counted, unless a role can reach them.
    pub fn all_of(gaps: Vec<Gap>, has_role: bool) -> Vec<Self> {
        let (counted, named): (Vec<Gap>, Vec<Gap>) =
            gaps.into_iter().partition(|gap| !has_role && gap.cause == Cause::Unreadable);
        let count = counted.first().map(|gap| Self {
            name: format!("{} of the tables", counted.len()),
            reason: reason(gap.cause),
        });
        let named = named.into_iter().map(|gap| Self { name: gap.name, reason: reason(gap.cause) });
        count.into_iter().chain(named).collect()
    }
}

fn routes(finding: &Finding) -> Vec<String> {
    let own = finding.table.to_string();
    let mut lines = Vec::new();
    for routes in finding.routes.chunk_by(|a, b| a.way == b.way) {
        let Some(Route { way, .. }) = routes.first() else { continue };
        let noun = noun(*way);
        let line = |Route { name, columns, .. }: &Route| {
            let is_same = columns.iter().all(|column| *column == finding.column);
            let spelt: Vec<String> =
                columns.iter().map(|it| Identifier::spelling(it).to_string()).collect();
            match is_same {
                true if *way == Way::Statistics || *way == Way::Table && *name == own => {
                    noun.into()
                }
                true => format!("{noun} {name}"),
                false => format!("{noun} {name} ({})", spelt.join(", ")),
            }
        };
        let shown = if *way == Way::Partition { MOST_PARTITIONS } else { MOST_OF_A_SORT };
        lines.extend(routes.iter().take(shown).map(line));
        lines.extend(
            (shown < routes.len()).then(|| format!("{noun} × {} more", routes.len() - shown)),
        );
    }
    lines
}

fn noun(way: Way) -> &'static str {
    match way {
        Way::Table => "table",
        Way::GeneratedColumn => "generated column",
        Way::Parent => "parent",
        Way::Partition => "partition",
        Way::Child => "child",
        Way::ForeignKey => "foreign key",
        Way::View => "view",
        Way::MaterializedView => "materialized view",
        Way::Function => "function",
        Way::Statistics => "statistics",
    }
}

fn kind(kind: Kind) -> &'static str {
    match kind {
        Kind::Secret => "secret",
        Kind::Email => "email",
        Kind::Card => "card number",
        Kind::Bank => "bank account",
        Kind::NationalId => "national id",
        Kind::IpAddress => "IP address",
        Kind::Phone => "phone",
        Kind::PostalAddress => "postal address",
        Kind::BirthDate => "birth date",
        Kind::PersonName => "person's name",
    }
}

fn evidence(Evidence { by_name, by_type, matching, sampled, are_keys }: Evidence) -> String {
    let things = if are_keys { "keys" } else { "values" };
    let parts = [
        by_name.then(|| "its name".into()),
        by_type.then(|| "its type".into()),
        (matching > 0).then(|| format!("{matching} of {sampled} {things}")),
    ];
    parts.into_iter().flatten().collect::<Vec<String>>().join(" and ")
}

fn reason(cause: Cause) -> &'static str {
    match cause {
        Cause::Locked => "locked by another session",
        Cause::OutOfTime => "out of time",
        Cause::Failed => "reading it failed; the error is not shown, since it may quote a value",
        Cause::NeedsApproval => "reading it runs code that needs approval",
        Cause::Foreign => "it has rows on another server",
        Cause::Filtered => "row-level security shows this login no rows",
        Cause::Unreadable => "this login cannot read all the columns",
        Cause::Unnameable => "the name of a column is not valid text",
        Cause::OutOfScope => "in another schema, but it shows through this one",
        Cause::Private => "this server's own table, which can hold copies of any rows",
        Cause::Untraced => "its query was too large to trace, or the time ran out",
        Cause::Unbounded => "a function that may read anything",
    }
}
