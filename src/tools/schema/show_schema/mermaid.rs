//! Writes a diagram as Mermaid's `erDiagram`, in the syntax that older versions read too.

use crate::{
    analysis::joins::{Column, Diagram, Relation},
    db::catalogue::RelationKind,
};

pub fn er_diagram(diagram: &Diagram) -> String {
    let has_one_schema = diagram.only_schema().is_some();
    let names: Vec<String> = (diagram.tables.iter())
        .map(|table| match has_one_schema {
            true => escaped(&table.name),
            false => format!("{}.{}", escaped(&table.schema), escaped(&table.name)),
        })
        .collect();

    let mut lines = vec!["erDiagram".to_owned()];
    for (table, name) in diagram.tables.iter().zip(&names) {
        if matches!(table.kind, RelationKind::View | RelationKind::MaterializedView) {
            lines.push(format!("%% {}", table.kind.noun()));
        }
        if table.more_relations() > 0 {
            lines.push(format!("%% relations not drawn: {}", table.more_relations()));
        }
        if table.columns.is_empty() {
            lines.push(format!("\"{name}\""));
        } else {
            lines.push(format!("\"{name}\" {{"));
            lines.extend(table.columns.iter().map(attribute));
            lines.push("}".into());
        }
    }
    lines.extend(diagram.relations.iter().filter_map(|relation| relationship(relation, &names)));
    lines.join("\n")
}

/// A name that is no word of Mermaid's is given whole in the comment.
fn attribute(column: &Column) -> String {
    let name = word(&column.name, "");
    let mut line = format!("  {} {name}", word(&column.r#type, "()[]"));
    let marks = column.marks();
    if !marks.is_empty() {
        line.extend([" ", &marks.join(",")]);
    }
    if name != column.name {
        line.extend([" \"", &escaped(&column.name), "\""]);
    }
    line
}

fn relationship(relation: &Relation, names: &[String]) -> Option<String> {
    let (parent, child) = (names.get(relation.parent)?, names.get(relation.child)?);
    let one = if relation.nullable { "|o" } else { "||" };
    let many = if relation.one_to_one { "o|" } else { "o{" };
    let (line, remark) = match relation {
        Relation { inferred: true, .. } => ("..", " (inferred)"),
        Relation { same_row: true, .. } => ("--", " (same row)"),
        _ => ("--", ""),
    };
    let (from, to): (Vec<String>, Vec<String>) =
        relation.on.iter().map(|(from, to)| (escaped(from), escaped(to))).unzip();
    // A reader takes a key to refer to the primary key, unless told otherwise.
    let columns = match relation.is_to_primary_key {
        true => from.join(", "),
        false => format!("{} → {}", from.join(", "), to.join(", ")),
    };
    Some(format!("\"{parent}\" {one}{line}{many} \"{child}\" : \"{columns}{remark}\""))
}

/// Makes text safe within double quotes, with Mermaid's codes for whatever could mean something
/// there.
fn escaped(text: &str) -> String {
    // Even within quotes, `direction LR` is a command.
    let keeps_spaces = !text.to_lowercase().contains("direction") && text.trim() == text;
    let code = |c: char| match c {
        ' ' if keeps_spaces => c.to_string(),
        _ if c.is_alphanumeric() || matches!(c, '_' | '-') => c.to_string(),
        _ => format!("#{};", u32::from(c)),
    };
    text.chars().map(code).collect()
}

/// Makes a bare word of `text`, with `_` for each character that one cannot hold.
fn word(text: &str, also: &str) -> String {
    let is_letter =
        |c: char| c.is_ascii_alphabetic() || c.is_alphabetic() && ('À'..='\u{ffff}').contains(&c);
    let is_kept = |c: char| is_letter(c) || c.is_ascii_digit() || also.contains(c);
    let word: String = text.chars().map(|c| if is_kept(c) { c } else { '_' }).collect();
    let start = word.split(|c: char| !c.is_ascii_alphanumeric() && c != '_').next().unwrap_or("");
    let is_mark = ["pk", "fk", "uk"].iter().any(|mark| start.eq_ignore_ascii_case(mark));
    match is_mark || !word.starts_with(|c| is_letter(c) || c == '_') {
        true => format!("_{word}"),
        false => word,
    }
}
