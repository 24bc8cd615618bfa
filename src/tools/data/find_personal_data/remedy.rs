//! Says what to do about the findings: the SQL for one role, or what any role may be granted.
//!
//! A script or an allow list that was cut could pass for a whole one. So neither is left to the
//! output budget: each is sized here, and says so itself if it is not whole.

use serde::Serialize;
use serde_json::{Value, json};

use crate::{
    analysis::personal_data::{Clearance, Closing, Obstacle, Remedy, Through},
    output::{
        List, Report,
        markdown::{code, code_block, inline},
    },
    toolbox::Call,
    tools::data::wording::some_of,
};

/// An obstacle names at most this many of the objects that it keeps open.
const MOST_OBJECTS: usize = 50;

#[derive(Serialize)]
pub struct ObstacleRow {
    through: String,
    objects: Vec<String>,
    total: usize,
    advice: String,
}

pub fn for_role<'a>(
    call: &Call,
    report: Report<'a>,
    closing: &Closing,
    obstacles: &'a [ObstacleRow],
) -> Report<'a> {
    let Closing { role, open_routes, lines, invoker_views, .. } = closing;
    let mut room = call.output.max_chars / 2;
    let fits = |line: &&String| {
        room.checked_sub(json!(line).to_string().len()).map(|left| room = left).is_some()
    };
    let mut shown: Vec<String> = lines.iter().take_while(fits).cloned().collect();
    let (count, total) = (shown.len(), lines.len());
    let cut = (count < total).then(|| match count {
        0 => "The SQL is too long to show. Have MAX_OUTPUT_CHARS raised.".into(),
        _ => format!("This is only {count} of the {total} lines of SQL. Run them, and call again for the rest."),
    });
    shown.splice(0..0, cut.iter().map(|cut| format!("-- {cut}")));
    let sql = shown.join("\n");

    let name = code(&role.to_string());
    let verdict = match (open_routes, lines.is_empty(), obstacles.is_empty()) {
        (0, ..) => format!("Nothing is left: {name} has no route to any of them."),
        (_, false, true) => format!("Routes open to {name}: {open_routes}. This SQL closes them."),
        (_, false, false) => format!(
            "Routes open to {name}: {open_routes}. This SQL takes back its own grants, but more stands in the way."
        ),
        (_, true, _) => format!(
            "Routes open to {name}: {open_routes}. No change to its own grants closes them."
        ),
    };
    let mut report = report
        .markdown(verdict)
        .field("role", role.plain())
        .field("open_routes", open_routes)
        .field("sql", &sql)
        .field("sql_is_whole", cut.is_none());
    if !lines.is_empty() {
        report = report.markdown(code_block("sql", &sql));
        call.note(
            "Run the SQL as the tables' owner, then call again to confirm. The role must then name its \
             columns, since SELECT * fails on those tables.",
        );
    }
    if !invoker_views.is_empty() {
        call.note(format!(
            "These views use their reader's rights, so the role loses them whole: {}.",
            some_of(invoker_views)
        ));
    }
    let report = cut.into_iter().fold(report, Report::cut_short);
    report.list(List::prose("obstacles", obstacles, ObstacleRow::markdown).titled("In the way"))
}

/// These lists are for a program, so Markdown leaves them out.
pub fn for_anyone<'a>(
    call: &Call,
    report: Report<'a>,
    relations: &[Clearance],
    routines: &[(u32, String)],
) -> Report<'a> {
    if call.is_markdown_alone() {
        return report;
    }
    let relation = |Clearance { oid, table, readable, withheld }: &Clearance| {
        let (schema, name) = (table.schema.plain(), table.name.plain());
        json!({ "oid": oid, "table": table, "schema": schema, "name": name, "readable": readable, "withheld": withheld })
    };
    let relations: Value = relations.iter().map(relation).collect();
    let routines: Value =
        routines.iter().map(|(oid, routine)| json!({ "oid": oid, "routine": routine })).collect();
    if relations.to_string().len() + routines.to_string().len() <= call.output.max_chars / 2 {
        return report.field("relations", relations).field("routines", routines);
    }
    report.field("relations", ()).field("routines", ()).cut_short(
        "`relations` and `routines` are left out, since they do not fit whole. Name a `role` or a \
         `schema`, or have MAX_OUTPUT_CHARS raised.",
    )
}

pub fn obstacles(remedy: &Remedy) -> Vec<ObstacleRow> {
    let Remedy::ForRole(Closing { role, obstacles, .. }) = remedy else { return Vec::new() };
    let row = |Obstacle { through, objects }: &Obstacle| {
        let (through, advice) = match through {
            Through::Superuser(name) => {
                (name.as_str(), "A superuser reads everything, whatever is granted. Use another role.".into())
            }
            Through::ReadAllData => (
                "pg_read_all_data",
                format!(
                    "Its members read every column, whatever is granted. Take that membership from {role}, grant it \
                     SELECT on the tables and call again, or make a reader with the command's setup --hide-personal."
                ),
            ),
            Through::Owner(name) => {
                (name.as_str(), format!("It owns these, and {role} has its rights. Use a role that owns nothing."))
            }
            Through::Member(name) => (
                name.as_str(),
                format!(
                    "It is granted these, and {role} is a member. If other members need them, take that membership \
                     from {role} and grant it the tables directly. If not, call again with this as the role."
                ),
            ),
            Through::Public => (
                "PUBLIC",
                "Every role is granted these, and none can be excepted. Grant them to the roles that need them, \
                 and then REVOKE SELECT, or EXECUTE for a function, FROM PUBLIC. If one is harmless, name it in keep."
                    .into(),
            ),
            Through::PassedOn(name) => (
                name.as_str(),
                format!("It has its grant on these from {role}, and would lose it too. Have the owner grant it, and revoke the one that {role} made."),
            ),
            Through::SideDoor(name) => (
                name.as_str(),
                format!(
                    "Its members see other sessions' queries or the server's files, which hold such values. Take \
                     from {role} the membership that leads to it, such as pg_monitor."
                ),
            ),
            Through::Catalogue => (
                "statistics",
                format!("These hold values of every column. Revoke the grant by which {role} reads them."),
            ),
        };
        let first = objects.iter().take(MOST_OBJECTS).cloned().collect();
        ObstacleRow { through: through.into(), objects: first, total: objects.len(), advice }
    };
    obstacles.iter().map(row).collect()
}

impl ObstacleRow {
    fn markdown(&self) -> String {
        let names: Vec<String> = self.objects.iter().map(|name| code(name)).collect();
        let objects = match self.total - names.len() {
            _ if names.is_empty() => String::new(),
            0 => format!(" ({})", names.join(", ")),
            more => format!(" ({} and {more} more)", names.join(", ")),
        };
        format!("- {}{objects}: {}", code(&self.through), inline(&self.advice))
    }
}
