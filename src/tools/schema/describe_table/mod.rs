//! `describe_table`: all that decides what a read or a write of one table or view does.

mod column;
mod grant;
mod parts;
mod summary;
mod surroundings;
mod texts;

use serde::{Deserialize, Serialize};

use self::{
    column::Column,
    grant::Grant,
    parts::{Condition, Index, Parts, Reaction},
    summary::Summary,
    surroundings::{First, ForeignKey, Lists, Relative, Surroundings},
    texts::Texts,
};
use super::locked;
use crate::{
    analysis::{
        meanings,
        table_names::{self, Candidates, Given, NAME_CHARS},
    },
    db::{
        Reader,
        catalogue::{self, Printed, Printing, Relation, with_fragments},
    },
    output::{Failure, List, Outcome, Report},
    secrets,
    sql::OwnSql,
    toolbox::{Argument, Call, Handler, Tool, table_names::resolve},
};

pub const TOOL: Tool = Tool {
    name: "describe_table",
    title: "Describe a table",
    description: "A table's or view's columns, enum labels, meanings of codes, keys both ways, indexes, constraints, \
                  triggers, policies and grants.",
    arguments: &[
        Argument::text("table", 1, NAME_CHARS).required().described("table or schema.table"),
        Argument::text("schema", 1, NAME_CHARS),
    ],
    handler: Handler::Read(|call, reader| Box::pin(run(call, reader))),
};

/// No line about a key, a child or a view is shorter than this.
const ITEM_CHARS: usize = 24;
/// No one comment or expression gets more than this part of the budget.
const TEXTS_PER_REPLY: usize = 10;

#[derive(Deserialize)]
struct Arguments<'a> {
    table: &'a str,
    schema: Option<&'a str>,
}

#[derive(Deserialize, Default)]
struct Found {
    candidates: Candidates,
    relation: Option<Relation>,
    surroundings: Option<Surroundings>,
    code_sources: meanings::Sources,
    is_dropped: Option<bool>,
}

/// The parts of the table's model that the reply shows.
struct Description {
    summary: Summary,
    columns: Vec<Column>,
    parts: Parts,
    lists: Lists,
    /// The lines of a view's query.
    query: First<String>,
}

async fn run(call: &Call<'_>, mut reader: Reader<'_>) -> Outcome {
    let Arguments { table, schema } = call.arguments()?;
    let given = Given { table, schema };
    let budget = call.output.max_chars;
    let texts = Texts::new(budget / TEXTS_PER_REPLY);
    let params = [table_names::parameter(&[given]), call.output.most_rows(ITEM_CHARS).to_string()];
    let params = params.each_ref().map(|param| Some(param.as_str()));
    let found = reader.records_around_locks(statement(texts.most_chars), &params).await?;
    let found: Found = found.into_iter().next().unwrap_or_default();
    let resolved = resolve(call, &mut reader, &given, found.candidates.meaning(0)).await?;
    let (Some(relation), Some(around), Some(false)) =
        (found.relation, found.surroundings, found.is_dropped)
    else {
        let table = resolved.table;
        return Err(Failure::new(format!("{table} was dropped while it was being described.")));
    };

    let description = Description {
        summary: Summary::of(&relation, &around, &texts),
        columns: column::columns(&relation, &found.code_sources, &texts, budget),
        parts: Parts::of(&relation, &texts),
        query: relation
            .query
            .as_ref()
            .map(|sql| first_lines(sql, &texts, budget))
            .unwrap_or_default(),
        lists: around.lists,
    };
    let mut report = report(&relation, &description);
    if texts.is_any_locked.get() {
        report = report.note(locked::MARK_NOTE);
    }
    if texts.is_any_cut.get() {
        let advice =
            call.naming("execute_sql", "pg_description and the pg_get_ functions have them whole.");
        let advice = advice.or_else(|| call.naming("get_definition", "{} has them whole."));
        report = report.cut_short(format!(
            "Long texts were truncated, and end in …. {}",
            advice.unwrap_or_default()
        ));
    }
    if description.columns.iter().any(|column| column.enum_total.is_some()) {
        let advice =
            call.naming("execute_sql", "SELECT unnest(enum_range(NULL::the_type)) lists all.");
        let advice = advice.or_else(|| call.naming("get_definition", "{} of the type lists all."));
        report =
            report.cut_short(format!("Enum labels were truncated. {}", advice.unwrap_or_default()));
    }
    if let hidden @ 1.. = relation.unreadable_columns().count() {
        report = report.note(format!(
            "Left out: {hidden} of the columns, which this login cannot read. SELECT * will fail, so name the columns."
        ));
    }
    let triggers_and_rules = relation.parts.triggers.iter().chain(&relation.parts.rules);
    if let hidden @ 1.. = triggers_and_rules.filter(|part| !relation.can_read(part)).count() {
        report =
            report.note(format!("Left out: {hidden} of the triggers and rules, which use those."));
    }
    call.answer(resolved.note.into_iter().fold(report, Report::note))
}

fn statement(most_chars: usize) -> OwnSql {
    table_names::statement(&[include_str!("family.sql")])
        .push(catalogue::relations(Printing::Readable { most_chars }))
        .push(with_fragments(include_str!("surroundings.sql")))
}

fn first_lines(query: &Printed, texts: &Texts, mut room: usize) -> First<String> {
    if query.is_locked() {
        return First { items: vec![texts.sql(query)], total: 1 };
    }
    let query = secrets::masked_strings(query);
    let fits =
        |line: &String| room.checked_sub(line.chars().count()).map(|left| room = left).is_some();
    let items = query.split('\n').map(|line| texts.cut(line)).take_while(fits).collect();
    First { items, total: query.split('\n').count() }
}

#[rustfmt::skip]
fn report<'a>(relation: &Relation, description: &'a Description) -> Report<'a> {
    let Description { summary, columns, parts, lists, query } = description;
    let oid = relation.oid;
    let column_list = List::prose("columns", columns, Column::markdown).titled("Columns").to_get_more(move |shown| {
        let next = columns.get(shown).or(columns.last()).map_or(1, |column| column.position);
        format!("The rest: SELECT attname, atttypid::regtype FROM pg_attribute WHERE attrelid = {oid} AND attnum >= {next}")
    });
    let sections = [
        start_of("foreign_keys", &lists.foreign_keys, ForeignKey::outgoing_markdown, "pg_constraint").titled("Foreign keys"),
        section("indexes", &parts.indexes, Index::markdown, "pg_indexes").titled("Indexes"),
        section("unique_constraints", &parts.unique_constraints, Condition::markdown, "pg_constraint").titled("Unique constraints"),
        section("exclusion_constraints", &parts.exclusion_constraints, Condition::markdown, "pg_constraint").titled("Exclusion constraints"),
        section("checks", &parts.checks, Condition::markdown, "pg_constraint").titled("Checks"),
        section("triggers", &parts.triggers, Reaction::markdown, "pg_trigger").titled("Triggers"),
        section("rules", &parts.rules, Reaction::markdown, "pg_rules").titled("Rules"),
        section("policies", &parts.policies, Condition::markdown, "pg_policies").titled("Policies"),
        start_of("referenced_by", &lists.referenced_by, ForeignKey::incoming_markdown, "pg_constraint").titled("Referenced by"),
        start_of("inherited_by", &lists.inherited_by, Relative::markdown, "pg_inherits").titled("Inherited by"),
        start_of("dependent_views", &lists.dependent_views, Relative::markdown, "pg_depend").titled("Dependent views"),
        start_of("grants", &lists.grants, Grant::markdown, "pg_class.relacl, with pg_attribute.attacl,").titled("Grants"),
    ];
    let report = Report::default()
        .markdown(summary.markdown(&relation.name))
        .field("schema", relation.name.schema.plain())
        .field("name", relation.name.name.plain())
        .fields(summary)
        .list(column_list);
    let report = sections.into_iter().fold(report, Report::list);
    if query.total == 0 {
        return report.field("definition", ());
    }
    report.list(
        List::code("definition", "sql", &query.items)
            .titled("Definition")
            .out_of(query.total)
            .never_crowded_out()
            .to_get_more(move |_| format!("pg_get_viewdef({oid}) has all of it.")),
    )
}

fn section<'a, T: Serialize>(
    key: &'static str,
    items: &'a [T],
    line: fn(&T) -> String,
    catalogue: &'static str,
) -> List<'a> {
    List::prose(key, items, line)
        .never_crowded_out()
        .to_get_more(move |_| format!("{catalogue} has the rest."))
}

fn start_of<'a, T: Serialize>(
    key: &'static str,
    list: &'a First<T>,
    line: fn(&T) -> String,
    catalogue: &'static str,
) -> List<'a> {
    section(key, &list.items, line, catalogue).out_of(list.total)
}
