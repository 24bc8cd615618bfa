//! Reads the names in `hide` and `keep`, by which a caller overrules the search.

use std::collections::HashMap;

use super::map::{Map, Place};
use crate::{
    analysis::suggestions::nearest,
    sql::{quote_if_needed, split_outside_quotes, unquote},
};

/// Each place that was named, with whether it is to be hidden.
#[derive(Default)]
pub struct Corrections(HashMap<Place, bool>);

/// A name that means nothing, or several things.
pub struct Mismatch {
    pub given: String,
    pub is_ambiguous: bool,
    /// What it could mean, or else what is spelt much like it.
    pub candidates: Vec<String>,
}

struct Meaning {
    name: String,
    places: Vec<Place>,
    is_whole_table: bool,
}

type Comparison = fn(&str, &str) -> bool;

impl Corrections {
    /// A column's name overrules its table's. Where both lists have the same name, it is hidden.
    pub fn read(map: &Map, hide: &[&str], keep: &[&str]) -> Result<Self, Mismatch> {
        let mut meanings = Vec::new();
        for (names, is_hidden) in [(keep, false), (hide, true)] {
            for given in names {
                meanings.push((meaning(map, given.trim())?, is_hidden));
            }
        }
        meanings.sort_by_key(|(meaning, _)| !meaning.is_whole_table);
        let mut corrections = Self::default();
        for (meaning, is_hidden) in meanings {
            let places = meaning.places.into_iter().flat_map(|place| with_descendants(map, place));
            corrections.0.extend(places.map(|place| (place, is_hidden)));
        }
        Ok(corrections)
    }

    pub(super) fn hides(&self, place: Place) -> bool {
        self.0.get(&place) == Some(&true)
    }

    pub(super) fn keeps(&self, place: Place) -> bool {
        self.0.get(&place) == Some(&false)
    }
}

fn with_descendants(map: &Map, place: Place) -> Vec<Place> {
    let (Place::Column(index, _), Some((_, column))) = (place, map.column(place)) else {
        return vec![place];
    };
    map.family(index).into_iter().filter_map(|member| map.place_named(member, column)).collect()
}

fn meaning(map: &Map, given: &str) -> Result<Meaning, Mismatch> {
    let parts: Vec<&str> = split_outside_quotes(given, ".").into_iter().map(str::trim).collect();
    let exactly: Comparison =
        |part, name| part == name || unquote(part).is_some_and(|it| it == name);
    let mut found = meanings(map, given, &parts, exactly);
    if found.is_empty() {
        found = meanings(map, given, &parts, |part, name| {
            unquote(part)
                .map_or_else(|| part.to_lowercase() == name.to_lowercase(), |it| it == name)
        });
    }
    let is_ambiguous = found.len() > 1;
    let candidates = match is_ambiguous {
        true => found.into_iter().map(|meaning| meaning.name).collect(),
        false => match found.pop() {
            Some(meaning) => return Ok(meaning),
            None => similar(map, &parts),
        },
    };
    Err(Mismatch { given: given.into(), is_ambiguous, candidates })
}

fn meanings(map: &Map, given: &str, parts: &[&str], same: Comparison) -> Vec<Meaning> {
    let means = |parts: &[&str], schema: &str, name: &str| match parts {
        [own] => same(own, name),
        [outer, own] => same(outer, schema) && same(own, name),
        _ => false,
    };
    let Some((&last, before)) = parts.split_last() else { return Vec::new() };
    let mut found = Vec::new();
    for (index, table) in map.tables() {
        let (schema, name) = (table.name.schema.plain(), table.name.name.plain());
        if means(if last == "*" { before } else { parts }, &schema, &name) {
            let (name, places) = (format!("{}.*", table.name), map.places(index).collect());
            found.push(Meaning { name, places, is_whole_table: true });
        }
        if means(before, &schema, &name) {
            let columns = table.columns().filter(|(_, column)| same(last, column));
            found.extend(columns.map(|(number, column)| Meaning {
                name: format!("{}.{}", table.name, quote_if_needed(column)),
                places: vec![Place::Column(index, number)],
                is_whole_table: false,
            }));
        }
    }
    for (index, routine) in map.routines() {
        let short =
            routine.signature.strip_prefix(&format!("{}.", quote_if_needed(&routine.schema)));
        if [Some(routine.signature.as_str()), short].contains(&Some(given))
            || means(parts, &routine.schema, &routine.name)
        {
            let (name, places) = (routine.signature.clone(), vec![Place::Routine(index)]);
            found.push(Meaning { name, places, is_whole_table: false });
        }
    }
    found
}

/// Suggests tables, the columns of a table that was named, and columns that lack only their table.
fn similar(map: &Map, parts: &[&str]) -> Vec<String> {
    let plain = |part: &&str| unquote(part).unwrap_or_else(|| part.to_lowercase());
    let parts: Vec<String> = parts.iter().map(plain).collect();
    let last = parts.last().map_or("", String::as_str);
    let mut known = Vec::new();
    for (index, table) in map.tables().filter(|(_, it)| it.is_readable() && !it.is_partition) {
        let name = table.name.name.plain();
        let columns = table.columns().filter(|&(number, column)| {
            (parts.contains(&name) || column == last)
                && map.is_in_view(Place::Column(index, number))
        });
        let full = |column| format!("{}.{}", table.name, quote_if_needed(column));
        known.extend(columns.map(|(_, column)| (column.to_owned(), full(column))));
        known.push((name, table.name.to_string()));
    }
    nearest(last, known, |(own, _)| own.clone()).into_iter().map(|(_, full)| full).collect()
}
