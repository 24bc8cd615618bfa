//! Writes a column within `CREATE TABLE`, and then what only `ALTER TABLE` can say of it.

use super::{
    layout::Layout,
    script::{
        Script, alter, clause, clauses, foreign_option_changes, foreign_options, option_changes,
        rereadable,
    },
    sequence,
};
use crate::{
    db::catalogue::{Column, Compression, NotNull, Relation},
    sql::Identifier,
};

/// Gives what follows `ADD COLUMN`.
pub fn added(relation: &Relation, column: &Column) -> String {
    declaration(&Layout { relation, inherits_at_creation: false }, column).unwrap_or_default()
}

/// Gives the column as it is just after its declaration, before its settings are made.
pub fn as_declared(column: &Column) -> Column {
    Column {
        storage: column.type_storage,
        compression: None,
        statistics_target: None,
        options: Vec::new(),
        ..column.clone()
    }
}

/// Gives the clauses of `ALTER COLUMN` that turn one column's settings into another's.
pub fn setting_changes(was: &Column, now: &Column) -> Vec<String> {
    let method = now.compression.map_or("DEFAULT", Compression::keyword);
    let changes = [
        foreign_option_changes(&was.foreign_options, &now.foreign_options),
        (now.storage != was.storage).then(|| format!("SET STORAGE {}", now.storage.keyword())),
        (now.compression != was.compression).then(|| format!("SET COMPRESSION {method}")),
        (now.statistics_target != was.statistics_target)
            .then(|| format!("SET STATISTICS {}", now.statistics_target.unwrap_or(-1))),
    ];
    changes.into_iter().flatten().chain(option_changes(&was.options, &now.options)).collect()
}

/// Gives the action of `ALTER TABLE` that forbids NULL in a column that exists.
pub fn forbid_nulls(relation: &Relation, column: &Column, not_null: &NotNull) -> String {
    let is_usual = not_null.is_valid
        && not_null.is_inheritable
        && unusual_name(relation, column, not_null).is_none();
    match as_table_constraint(column, not_null).filter(|_| !is_usual) {
        Some(constraint) if not_null.is_valid => format!("ADD {constraint}"),
        Some(constraint) => format!("ADD {constraint} NOT VALID"),
        None => format!("ALTER COLUMN {} SET NOT NULL", column.name),
    }
}

/// Gives the column's line in `CREATE TABLE`, unless the table's type or parents already say it
/// all.
pub(super) fn declaration(layout: &Layout, column: &Column) -> Option<String> {
    let Column { name, r#type, collation, .. } = column;
    let not_null = own_not_null(layout, column).filter(|not_null| not_null.is_valid);
    if !layout.declares(column) {
        return not_null.and_then(|not_null| as_table_constraint(column, not_null));
    }
    let rules = [
        not_null.map(|not_null| as_column_constraint(layout.relation, column, not_null)),
        column.default().map(|default| format!("DEFAULT {}", rereadable(default))),
        generation(layout, column),
        identity(layout.relation, column),
    ];
    if layout.is_typed() {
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

pub(super) fn complete(layout: &Layout, column: &Column, script: &mut Script) {
    let (table, name) = (&layout.relation.name, &column.name);
    let alter = alter(layout.relation);
    let inherited = column.inherited.as_ref().filter(|_| layout.inherits_at_creation);
    let (is_declared, not_null) = (layout.declares(column), own_not_null(layout, column));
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
        clause("ADD", &identity(layout.relation, column).filter(|_| !is_declared)),
    ];
    let mut at_first = Column { storage: usual_storage, ..as_declared(column) };
    at_first.foreign_options.retain(|_| is_declared);
    for change in changes.into_iter().flatten().chain(setting_changes(&at_first, column)) {
        script.add(format_args!("{alter} ALTER COLUMN {name} {change}"));
    }
    if let Some(unchecked) = not_null.filter(|not_null| !not_null.is_valid) {
        script.add(format_args!("{alter} {}", forbid_nulls(layout.relation, column, unchecked)));
    }
    script.comment(format_args!("COLUMN {table}.{name}"), &column.comment);
    if let Some(NotNull { name: Some(constraint), comment, .. }) = &column.not_null {
        script.comment(format_args!("CONSTRAINT {constraint} ON {table}"), comment);
    }
}

/// Gives the column's `NOT NULL`, unless `INHERITS` brings it along.
fn own_not_null<'a>(layout: &Layout, column: &'a Column) -> Option<&'a NotNull> {
    column.not_null.as_ref().filter(|not_null| not_null.is_local || !layout.inherits_at_creation)
}

fn unusual_name<'a>(
    relation: &Relation,
    column: &Column,
    not_null: &'a NotNull,
) -> Option<&'a Identifier> {
    let usual = format!("{}_{}_not_null", relation.name.name.plain(), column.name.plain());
    not_null.name.as_ref().filter(|name| not_null.is_name_contested || name.plain() != usual)
}

fn as_column_constraint(relation: &Relation, column: &Column, not_null: &NotNull) -> String {
    clauses([
        clause("CONSTRAINT", &unusual_name(relation, column, not_null)),
        Some("NOT NULL".into()),
        (!not_null.is_inheritable).then(|| "NO INHERIT".into()),
    ])
}

/// Only the versions that give a `NOT NULL` a name have this form of it.
fn as_table_constraint(column: &Column, not_null: &NotNull) -> Option<String> {
    let reach = if not_null.is_inheritable { "" } else { " NO INHERIT" };
    Some(format!("CONSTRAINT {} NOT NULL {}{reach}", not_null.name.as_ref()?, column.name))
}

fn generation(layout: &Layout, column: &Column) -> Option<String> {
    let (generation, expression) = column.generation.zip(column.expression.as_ref())?;
    // Before 16, a child may not even repeat its parent's expression.
    let is_inherited = layout.inherits_at_creation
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
