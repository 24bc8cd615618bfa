//! Writes the steps for the kinds of object that have no model, from the text of their definitions.

use std::collections::BTreeSet;

use super::Planner;
use crate::{
    analysis::migration::{
        key::Key,
        step::Stage,
        words::{foreign_options, statements, without_clause},
    },
    db::catalogue::ddl,
    sql::{split_once_outside_quotes, split_outside_quotes, tokens},
};

const SUBSCRIPTION: &str = "Its connection is a secret that is never read, and changing it reaches another server. Do that by hand.";

impl Planner<'_> {
    pub(super) fn other(&mut self, key: &Key) {
        let [was, now] = [self.from, self.to].map(|schema| schema.definition(key));
        let is_same = self.has_same_definition(key, key);
        if &*key.kind == "subscription" && !is_same {
            self.refuse(key, "definition", SUBSCRIPTION);
            return;
        }
        let changes = was.zip(now).and_then(|(was, now)| self.changes(key, was, now, is_same));
        // These let go of whatever their changes take out of them.
        let can_let_go = !is_same
            && matches!(&*key.kind, "extension" | "publication" | "text search configuration");
        if let Some(changes) = changes.filter(|_| can_let_go || !self.is_forced(key)) {
            if let Some(step) = self.add_unless_empty(key, Stage::Objects, changes) {
                step.makes.push(key.clone());
                step.releases.push(key.clone());
            }
            return self.keep(key);
        }
        if let Some(was) = was {
            let has_tables = &*key.kind == "extension"
                && self.from.surroundings.extensions_with_tables.contains(&*key.name);
            let has_secret = was.contains("[hidden]")
                || self.from.aspect(key, "options").is_some_and(|it| it.contains("[hidden]"));
            let stage = if &*key.kind == "event trigger" { Stage::First } else { Stage::Drops };
            let step =
                match now.is_some() && &*key.kind == "collation" && self.has_column_users(key) {
                    true => self.set_aside(key),
                    false => self.drop(key, stage),
                };
            if has_tables {
                step.loses("The rows of the extension's own tables would be lost.");
            } else if has_secret {
                step.loses("Its secret options would be lost.");
            }
        }
        if let Some(now) = now {
            self.create_other(key, now);
        }
    }

    fn create_other(&mut self, key: &Key, definition: &str) {
        let (mut sql, mut obstacle) = (statements(definition), None);
        let stage = match &*key.kind {
            "schema" => {
                // It may hold only this server's own tables.
                if self.from.surroundings.schemas.contains(&*key.name) {
                    sql = vec![format!("CREATE SCHEMA IF NOT EXISTS {}", key.name)];
                }
                Stage::Schemas
            }
            "extension" => {
                let is_available =
                    self.from.surroundings.available_extensions.contains_key(&*key.name);
                obstacle = (!is_available)
                    .then_some("It is not installed on this server. Install its package.");
                Stage::Schemas
            }
            "user mapping" => {
                let options =
                    self.to.aspect(key, "options").map(|list| format!(" OPTIONS ({list})"));
                sql = vec![format!(
                    "CREATE {}{}",
                    self.address(self.to, key),
                    options.unwrap_or_default()
                )];
                let role = split_outside_quotes(&key.name, " ")
                    .first()
                    .copied()
                    .filter(|role| *role != "public");
                obstacle = role
                    .filter(|role| self.lacks_role(key, role))
                    .map(|_| "Its role does not exist here.");
                Stage::Objects
            }
            // It would fire on the script's own statements.
            "event trigger" => Stage::Last,
            _ => Stage::Objects,
        };
        let step = self.create(key, stage, sql);
        obstacle.into_iter().for_each(|why| {
            step.cannot(why);
        });
    }

    /// Gives the statements that alter it, or `None` if it has to be made again.
    fn changes(&self, key: &Key, was: &str, now: &str, is_same: bool) -> Option<Vec<String>> {
        let clauses = match &*key.kind {
            "user mapping" => {
                let [was, now] = [self.from, self.to].map(|schema| {
                    foreign_options(schema.aspect(key, "options").unwrap_or_default())
                });
                Vec::from_iter(ddl::foreign_option_changes(&was, &now))
            }
            _ if is_same => Vec::new(),
            "extension" => {
                vec![format!("SET SCHEMA {}", split_once_outside_quotes(now, " WITH SCHEMA ")?.1)]
            }
            "server" | "foreign-data wrapper" => of_foreign_object(was, now)?,
            "publication" => of_publication(was, now)?,
            "text search configuration" => return of_mappings(&key.name, was, now),
            "text search dictionary" => of_dictionary(was, now)?,
            _ => return None,
        };
        let address = self.address(self.to, key);
        Some(clauses.iter().map(|clause| format!("ALTER {address} {clause}")).collect())
    }
}

fn of_foreign_object(was: &str, now: &str) -> Option<Vec<String>> {
    let [(was, old_options), (now, new_options)] =
        [was, now].map(|text| without_clause(text, "OPTIONS"));
    let value = |text: &str, keyword: &str| {
        let mut rest = tokens(text).skip_while(|token| token.text != keyword).skip(1).peekable();
        let start = rest.peek()?.start;
        let end = rest
            .find(|token| {
                text.get(token.end()..).is_some_and(|it| it.is_empty() || it.starts_with(' '))
            })?
            .end();
        text.get(start..end).map(String::from)
    };
    let mut clauses = Vec::new();
    for keyword in ["TYPE", "WRAPPER", "VERSION", "HANDLER", "VALIDATOR"] {
        let (old, new) = (value(&was, keyword), value(&now, keyword));
        clauses.push(match (keyword, new) {
            (_, new) if new == old => continue,
            ("TYPE" | "WRAPPER", _) => return None,
            (_, Some(new)) => format!("{keyword} {new}"),
            ("VERSION", None) => "VERSION NULL".into(),
            (_, None) => format!("NO {keyword}"),
        });
    }
    clauses.extend(ddl::foreign_option_changes(
        &foreign_options(old_options),
        &foreign_options(new_options),
    ));
    Some(clauses)
}

fn of_publication(was: &str, now: &str) -> Option<Vec<String>> {
    let [(was, old_options), (now, new_options)] =
        [was, now].map(|text| without_clause(text, "WITH"));
    if was.ends_with(" FOR ALL TABLES") != now.ends_with(" FOR ALL TABLES") {
        return None;
    }
    let [old, new] = [&was, &now].map(|text| {
        let list = split_once_outside_quotes(text, " FOR TABLES IN SCHEMA ");
        list.into_iter()
            .flat_map(|(_, list)| split_outside_quotes(list, ", "))
            .collect::<BTreeSet<_>>()
    });
    let schemas = (old.difference(&new).map(|name| ("DROP", name)))
        .chain(new.difference(&old).map(|name| ("ADD", name)));
    let mut clauses: Vec<String> =
        schemas.map(|(verb, name)| format!("{verb} TABLES IN SCHEMA {name}")).collect();
    if old_options != new_options {
        let usual =
            [("publish_via_partition_root", "false"), ("publish_generated_columns", "none")];
        let resets = usual
            .iter()
            .filter(|(name, _)| old_options.contains(name) && !new_options.contains(name));
        let resets: String = resets.map(|(name, value)| format!(", {name} = {value}")).collect();
        clauses.push(format!("SET ({new_options}{resets})"));
    }
    Some(clauses)
}

fn of_mappings(name: &str, was: &str, now: &str) -> Option<Vec<String>> {
    let [was, now] = [was, now].map(statements);
    let (((old_head, old), (new_head, new)), mut sql) =
        (was.split_first().zip(now.split_first())?, Vec::new());
    for mapping in old.iter().filter(|mapping| !new.contains(mapping)) {
        let (_, rest) = split_once_outside_quotes(mapping, " ADD MAPPING FOR ")?;
        let (token, _) = split_once_outside_quotes(rest, " WITH ")?;
        sql.push(format!("ALTER TEXT SEARCH CONFIGURATION {name} DROP MAPPING FOR {token}"));
    }
    sql.extend(new.iter().filter(|mapping| !old.contains(mapping)).cloned());
    (old_head == new_head).then_some(sql)
}

/// All the old options are taken out first, so that the new ones keep their order.
fn of_dictionary(was: &str, now: &str) -> Option<Vec<String>> {
    let [(old_head, old), (new_head, new)] = [was, now].map(|text| {
        let text = text.strip_suffix(')').unwrap_or(text);
        split_once_outside_quotes(text, ", ").unwrap_or((text, ""))
    });
    let words: Vec<_> = tokens(old).collect();
    let names: Vec<&str> =
        words.split(|token| token.text == ",").filter_map(|it| Some(it.first()?.text)).collect();
    let lists = [names.join(", "), new.into()].into_iter().filter(|list| !list.is_empty());
    (old_head == new_head).then(|| lists.map(|list| format!("({list})")).collect())
}
