//! The pieces of SQL that statements share, so that each fact of the catalogue is worked out once.
//!
//! A statement uses a fragment by writing its name in braces, on one line, with any arguments:
//!
//! ```sql
//! SELECT relname, {counted_rows(c)} FROM pg_class c WHERE {can_read(c.oid, c.relnamespace)}
//! ```
//!
//! Each fragment is a file in `fragments/`, whose first lines say what it gives and what it needs.
//! An argument is pasted in as text, so give a column with the name of its table.

use crate::{secrets, sql::OwnSql};

struct Fragment {
    name: &'static str,
    parameters: &'static [&'static str],
    sql: &'static str,
}

macro_rules! fragment {
    ($name:ident $(($($parameter:ident),+))?) => {
        Fragment {
            name: stringify!($name),
            parameters: &[$($(stringify!($parameter)),+)?],
            sql: include_str!(concat!("fragments/", stringify!($name), ".sql")),
        }
    };
}

const FRAGMENTS: &[Fragment] = &[
    // These say how many rows a table has.
    fragment!(counted_rows(class)),
    fragment!(families(roots)),
    fragment!(rows_of_family),
    fragment!(size_now(class)),
    fragment!(changed_rows(relation, counted)),
    fragment!(written_rows(relation)),
    // This says what tells its rows apart.
    fragment!(row_key(relation)),
    // This says which object needs which.
    fragment!(dependency_edges),
    // These say what a column can hold.
    fragment!(type_layers(type)),
    fragment!(can_be_null(attribute, layers)),
    // These say what the login can see.
    fragment!(can_read(relation, namespace)),
    fragment!(can_read_column(relation, number)),
    fragment!(reading_narrows(relation)),
    fragment!(is_invoker_view(class)),
    fragment!(is_private(name)),
    fragment!(was_dropped(relation)),
    fragment!(is_user_schema(name)),
    fragment!(means_schema(given, name)),
    fragment!(search_path),
    fragment!(listable(schemas)),
    fragment!(visible_routine),
    fragment!(foreign_keys),
    fragment!(saved_functions),
    // These print a part of a definition.
    fragment!(column_expression(attribute)),
    fragment!(column_options(attribute)),
    fragment!(partition_key(class)),
    fragment!(view_query(class)),
    fragment!(code_sources(relation)),
    fragment!(stated_owner(role)),
    fragment!(is_secret_option),
    fragment!(options_clause(options)),
    fragment!(extensions_clause(classid, objid)),
];

/// The parameters of the fragment that is being written out, each with the SQL that it stands for.
type Arguments = [(&'static str, OwnSql)];

/// Writes out the fragments that `sql` uses, and drops the lines that hold only a comment. Any
/// other text in braces stays as it is.
///
/// It takes only text from our source code, so a name that a caller chose is never read as a fragment.
pub fn with_fragments(sql: &'static str) -> OwnSql {
    write_out(sql, &[])
}

fn write_out(text: &'static str, arguments: &Arguments) -> OwnSql {
    let mut sql = OwnSql::default();
    for mut line in text.split_inclusive('\n').filter(|line| !line.trim_start().starts_with("--")) {
        while let Some((before, after)) = line.split_once('{') {
            let (part, rest) = read_use(after, arguments).unwrap_or(("{".into(), after));
            (sql, line) = (sql.push(before).push(part), rest);
        }
        sql = sql.push(line);
    }
    sql
}

/// Reads the text after an opening brace. If that is `name}` or `name(...)}` and the name is known,
/// this gives the SQL that it stands for and the text after the closing brace.
fn read_use(text: &'static str, outer: &Arguments) -> Option<(OwnSql, &'static str)> {
    let length = text.find(|c: char| !c.is_ascii_lowercase() && c != '_')?;
    let (name, rest) = text.split_at_checked(length)?;
    let (given, rest) = rest.strip_prefix('(').map_or(Some((Vec::new(), rest)), read_arguments)?;
    let rest = rest.strip_prefix('}')?;
    let given = given.into_iter().map(|argument| write_out(argument, outer)).collect();
    let parameter = outer.iter().find(|(parameter, _)| *parameter == name);
    Some((parameter.map(|(_, sql)| sql.clone()).or_else(|| fragment(name, given))?, rest))
}

/// Reads the text after an opening parenthesis. Gives the arguments, and the text after the closing one.
fn read_arguments(text: &'static str) -> Option<(Vec<&'static str>, &'static str)> {
    let (mut arguments, mut start, mut depth) = (Vec::new(), 0, 0);
    for (at, mark) in text.match_indices(['(', ')', ',']) {
        match (mark, depth) {
            ("(", _) => depth += 1,
            (")", 1..) => depth -= 1,
            (_, 1..) => {}
            _ => {
                arguments.push(text.get(start..at)?.trim());
                start = at + 1;
                if mark == ")" {
                    return Some((arguments, text.get(start..)?));
                }
            }
        }
    }
    None
}

fn fragment(name: &str, given: Vec<OwnSql>) -> Option<OwnSql> {
    // The first two have no file, because they are made from lists that Rust code uses too.
    match (name, given.as_slice()) {
        ("names_a_secret", [name]) => Some(secrets::marks_in_sql(name.clone())),
        ("holds_a_secret", [text]) => Some(secrets::is_within_in_sql(text.clone())),
        _ => {
            let fragment = FRAGMENTS
                .iter()
                .find(|known| known.name == name && known.parameters.len() == given.len())?;
            let arguments: Vec<_> = fragment.parameters.iter().copied().zip(given).collect();
            Some(write_out(fragment.sql.trim_end(), &arguments))
        }
    }
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn an_argument_may_hold_commas_in_parentheses_and_other_fragments() {
        assert_eq!(
            with_fragments("SELECT {was_dropped(coalesce(a, {was_dropped(b)}))}, 1").as_str(),
            "SELECT (has_any_column_privilege(coalesce(a, (has_any_column_privilege(b, 'SELECT') IS NULL)), 'SELECT') IS NULL), 1"
        );
    }

    #[test]
    fn other_braces_stay_and_lines_of_comment_go() {
        let sql = "SELECT '{}', '{text,name}', '{CONST %', {most}, {was_dropped}, {was_dropped(a";
        assert_eq!(with_fragments(sql).as_str(), sql);
        assert_eq!(with_fragments("  -- See {search_path}.\nSELECT '--'").as_str(), "SELECT '--'");
    }

    #[test]
    fn every_file_is_listed_and_leaves_no_name_in_braces() {
        let files = std::fs::read_dir("src/db/catalogue/fragments").unwrap();
        assert_eq!(files.count(), FRAGMENTS.len());
        for Fragment { name, parameters, .. } in FRAGMENTS {
            let sql = fragment(name, vec!["x".into(); parameters.len()]).unwrap();
            let names = FRAGMENTS.iter().map(|other| &other.name).chain(*parameters);
            for left in names.map(|name| format!("{{{name}")) {
                assert!(!sql.as_str().contains(&left), "{name} leaves {left}");
            }
        }
    }
}
