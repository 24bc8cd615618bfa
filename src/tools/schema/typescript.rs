//! Writes tables as TypeScript interfaces. Names, labels and comments from the database stay text.

use std::collections::{HashMap, HashSet};

use postgres_types::Type;
use serde::Deserialize;
use unicode_ident::{is_xid_continue, is_xid_start};

#[derive(Deserialize)]
pub struct Table {
    pub schema: String,
    pub name: String,
    comment: Option<String>,
    columns: Vec<Column>,
}

#[derive(Deserialize)]
struct Column {
    name: String,
    /// The type that is left under all domains and arrays.
    type_oid: u32,
    /// The labels of that type, if it is an enum.
    labels: Option<Vec<String>>,
    dimensions: usize,
    required: bool,
    comment: Option<String>,
}

/// Writes one interface for each table, in order. None refers to another, so any of them compile
/// together.
pub fn interfaces(tables: &[Table]) -> Vec<String> {
    let named = tables.iter().zip(interface_names(tables));
    named.map(|(table, name)| interface(table, &name)).collect()
}

/// A name that several schemas use gets its schema in front. One that still clashes gets a number.
fn interface_names(tables: &[Table]) -> Vec<String> {
    let mut schemas_by_name = HashMap::<String, HashSet<&str>>::new();
    for table in tables {
        schemas_by_name.entry(pascal_case(&table.name)).or_default().insert(&table.schema);
    }
    // An interface of this name would hide the built-in type that bytea columns use.
    let mut uses = HashMap::from([("Uint8Array".to_owned(), 1)]);
    let name = |table: &Table| {
        let mut name = pascal_case(&table.name);
        if schemas_by_name.get(&name).is_some_and(|schemas| schemas.len() > 1) {
            name = pascal_case(&format!("{} {}", table.schema, table.name));
        }
        let count = uses.entry(name.clone()).or_insert(0);
        *count += 1;
        // PascalCase has no underscore before a digit, so a numbered name cannot clash in turn.
        if *count > 1 { format!("{name}_{count}") } else { name }
    };
    tables.iter().map(name).collect()
}

fn pascal_case(name: &str) -> String {
    let mut result = String::new();
    for word in name.split(|c| c == '_' || !is_xid_continue(c)) {
        let mut letters = word.chars();
        result.extend(letters.next().into_iter().flat_map(char::to_uppercase));
        result.extend(letters);
    }
    if result.starts_with(is_xid_start) { result } else { format!("Table{result}") }
}

fn interface(table: &Table, name: &str) -> String {
    let origin = format!("{}.{}", table.schema, table.name);
    let about = match &table.comment {
        Some(comment) => format!("{origin}: {comment}"),
        None => origin,
    };
    let mut code = format!("{}\nexport interface {name} {{\n", doc_comment(&about));
    for column in &table.columns {
        if let Some(comment) = &column.comment {
            code += &format!("  {}\n", doc_comment(comment));
        }
        code += &format!("  {}: {};\n", property_name(&column.name), property_type(column));
    }
    code + "}\n"
}

fn property_name(name: &str) -> String {
    let is_plain = name.starts_with(|c: char| !c.is_ascii_digit())
        && name.chars().all(|c| c.is_ascii_alphanumeric() || c == '_' || c == '$');
    if is_plain { name.to_owned() } else { string_literal(name) }
}

fn property_type(column: &Column) -> String {
    let element = match column.labels.as_deref() {
        None => scalar_type(column.type_oid).to_owned(),
        Some([]) => "never".to_owned(),
        Some(labels) => {
            let literals: Vec<String> = labels.iter().map(|label| string_literal(label)).collect();
            let union = literals.join(" | ");
            if column.dimensions > 0 { format!("({union})") } else { union }
        }
    };
    let null = if column.required { "" } else { " | null" };
    format!("{element}{}{null}", "[]".repeat(column.dimensions))
}

fn scalar_type(oid: u32) -> &'static str {
    match Type::from_oid(oid) {
        Some(Type::INT2 | Type::INT4 | Type::FLOAT4 | Type::FLOAT8) => "number",
        Some(Type::BOOL) => "boolean",
        Some(Type::JSON | Type::JSONB) => "unknown",
        Some(Type::BYTEA) => "Uint8Array",
        _ => "string",
    }
}

/// JSON leaves the two Unicode line separators bare, and some compilers end the line at them.
fn string_literal(text: &str) -> String {
    let json = serde_json::Value::from(text).to_string();
    json.replace('\u{2028}', "\\u2028").replace('\u{2029}', "\\u2029")
}

/// The text cannot end the comment, nor start a tag such as `@ts-expect-error` or `@internal`.
fn doc_comment(text: &str) -> String {
    let line = text.split_whitespace().collect::<Vec<_>>().join(" ");
    format!("/** {line} ").replace("*/", "*\\/").replace(" @", " \\@") + "*/"
}
