//! A column within `CREATE TABLE`, and what only `ALTER TABLE` can say of it.

use super::{
    relation::{Plan, alter},
    script::{Script, clause, clauses, foreign_options, options, rereadable},
    sequence,
};
use crate::db::catalogue::{Column, NotNull, Relation};

/// `None` where the table's type or parents say all.
pub(super) fn declaration(plan: &Plan, column: &Column) -> Option<String> {
    let Column { name, r#type, collation, .. } = column;
    let not_null = own_not_null(plan, column).filter(|not_null| not_null.is_valid);
    if !plan.declares(column) {
        return not_null.and_then(|not_null| as_table_constraint(column, not_null));
    }
    let rules = [
        not_null.map(|not_null| as_column_constraint(plan.relation, column, not_null)),
        column.default().map(|default| format!("DEFAULT {}", rereadable(default))),
        generation(plan, column),
        identity(plan.relation, column),
    ];
    if plan.is_typed() {
        let rules = clauses(rules);
        return (!rules.is_empty()).then(|| format!("{name} WITH OPTIONS {rules}"));
    }
    let head = [
        Some(format!("{name} {type}")),
        foreign_options(&column.foreign_options),
        clause("COLLATE", collation),
    ];
    Some(clauses(head.into_iter().chain(rules)))
}

pub(super) fn complete(plan: &Plan, column: &Column, script: &mut Script) {
    let (table, name) = (&plan.relation.name, &column.name);
    let alter = alter(plan.relation);
    let inherited = column.inherited.as_ref().filter(|_| plan.inherits_at_creation);
    let (is_declared, not_null) = (plan.declares(column), own_not_null(plan, column));
    let usual_storage = inherited.map_or(column.type_storage, |inherited| inherited.storage);
    let has_unwanted_default =
        column.expression.is_none() && inherited.is_some_and(|parent| parent.has_expression);
    let changes = [
        column
            .default()
            .filter(|_| !is_declared)
            .map(|to| format!("SET DEFAULT {}", rereadable(to))),
        has_unwanted_default.then(|| "DROP DEFAULT".into()),
        not_null.filter(|own| !is_declared && own.name.is_none()).map(|_| "SET NOT NULL".into()),
        // Before 18, a child can drop what its parent demands.
        (column.not_null.is_none() && inherited.is_some_and(|parent| parent.is_not_null))
            .then(|| "DROP NOT NULL".into()),
        clause("ADD", &identity(plan.relation, column).filter(|_| !is_declared)),
        foreign_options(&column.foreign_options).filter(|_| !is_declared),
        (column.storage != usual_storage)
            .then(|| format!("SET STORAGE {}", column.storage.keyword())),
        column.compression.map(|method| format!("SET COMPRESSION {}", method.keyword())),
        clause("SET STATISTICS", &column.statistics_target),
        (!column.options.is_empty()).then(|| format!("SET ({})", options(&column.options))),
    ];
    for change in changes.into_iter().flatten() {
        script.add(format_args!("{alter} ALTER COLUMN {name} {change}"));
    }
    let unchecked = not_null.filter(|not_null| !not_null.is_valid);
    if let Some(constraint) = unchecked.and_then(|own| as_table_constraint(column, own)) {
        script.add(format_args!("{alter} ADD {constraint} NOT VALID"));
    }
    script.comment(format_args!("COLUMN {table}.{name}"), &column.comment);
    if let Some(NotNull { name: Some(constraint), comment, .. }) = &column.not_null {
        script.comment(format_args!("CONSTRAINT {constraint} ON {table}"), comment);
    }
}

/// Unless it comes with `INHERITS`.
fn own_not_null<'a>(plan: &Plan, column: &'a Column) -> Option<&'a NotNull> {
    column.not_null.as_ref().filter(|not_null| not_null.is_local || !plan.inherits_at_creation)
}

fn as_column_constraint(relation: &Relation, column: &Column, not_null: &NotNull) -> String {
    let usual_name = format!("{}_{}_not_null", relation.name.name.plain(), column.name.plain());
    clauses([
        clause("CONSTRAINT", &not_null.name.as_ref().filter(|name| name.plain() != usual_name)),
        Some("NOT NULL".into()),
        (!not_null.is_inheritable).then(|| "NO INHERIT".into()),
    ])
}

/// Only the versions that name it have this form.
fn as_table_constraint(column: &Column, not_null: &NotNull) -> Option<String> {
    let reach = if not_null.is_inheritable { "" } else { " NO INHERIT" };
    Some(format!("CONSTRAINT {} NOT NULL {}{reach}", not_null.name.as_ref()?, column.name))
}

fn generation(plan: &Plan, column: &Column) -> Option<String> {
    let (generation, expression) = column.generation.zip(column.expression.as_ref())?;
    // Before 16, a child may not even repeat its parent's expression.
    let is_inherited = plan.inherits_at_creation
        && column.inherited.as_ref().is_some_and(|parent| parent.has_same_expression);
    (!is_inherited).then(|| {
        format!("GENERATED ALWAYS AS ({}) {}", rereadable(expression), generation.keyword())
    })
}

/// A partition's column has no sequence: it gets its identity when it is attached.
fn identity(relation: &Relation, column: &Column) -> Option<String> {
    let own = relation.sequences.iter().find(|sequence| {
        sequence.identity_column().is_some_and(|owner| owner.column == column.name)
    });
    Some(sequence::as_identity(column.identity?, own?))
}
