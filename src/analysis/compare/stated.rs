//! Limits a comparison with a schema file to the owners and grants that the file states.

use std::collections::BTreeSet;

use crate::{
    db::catalogue::inventory::Entry,
    sql::{split_once_outside_quotes, tokens},
};

/// Gives a database's entries for one object, without the rights on which the file is silent. It
/// is silent on a whole owner or list of grants that it lacks, and on any role that it never names.
pub fn as_far_as_stated(
    entries: &[Entry],
    of_file: &[Entry],
    roles: &BTreeSet<String>,
) -> Vec<Entry> {
    let is_stated = |entry: &Entry| {
        of_file.iter().any(|own| (&own.part, &own.aspect) == (&entry.part, &entry.aspect))
    };
    let limited = |entry: &Entry| match entry.aspect.as_str() {
        _ if entry.is_about_rights() && !is_stated(entry) => None,
        "grants" => {
            let is_named = |line: &&str| grantee(line).is_none_or(|role| roles.contains(role));
            let definition =
                entry.definition.lines().filter(is_named).collect::<Vec<_>>().join("\n");
            (!definition.is_empty()).then(|| Entry { definition, ..entry.clone() })
        }
        _ => Some(entry.clone()),
    };
    entries.iter().filter_map(limited).collect()
}

/// Reads the role from a line that grants something. A line that revokes is about the owner or PUBLIC.
fn grantee(line: &str) -> Option<&str> {
    let (_, rest) = split_once_outside_quotes(line, " TO ")?;
    Some(tokens(rest).next()?.text)
}
