//! Reads, in one statement, all of the catalogue that a script can reach.

use std::collections::{BTreeSet, HashMap, HashSet};

use serde::Deserialize;
use serde_json::json;

use super::{
    syntax::{NAME_BYTES, Tree, statement_of},
    world::{DataType, Id, Key, Object, Reference, Routine, TableKind, Trigger, Type},
};
use crate::{
    db::{
        Error, Reader,
        catalogue::{self, Printing, Relation},
    },
    sql::{Identifier, OwnSql, Statement, Token, TokenKind, do_block_body, tokens},
};

// These keep the answer within what a connection takes in.
const MOST_OBJECTS: u128 = 25_000;
const MOST_RELATIONS: u128 = 10_000;
const MOST_BODY_CHARS: u128 = 4_000_000;
const MOST_CHECK_CHARS: usize = 4_000;

#[derive(Deserialize)]
pub struct Facts {
    pub version: u32,
    pub time_zone: String,
    pub access_method: String,
    pub tablespace: String,
    pub login: String,
    pub search_path: Vec<String>,
    pub schemas: HashMap<String, Id>,
    pub extensions: HashMap<String, Id>,
    pub event_triggers: Vec<String>,
    pub volatile_names: HashSet<String>,
    /// From, to, whether the bytes stay as they are, and whether it needs no `USING`.
    pub casts: Vec<(Id, Id, bool, bool)>,
    pub models: Vec<Relation>,
    pub relations: Vec<Outline>,
    pub foreign_keys: Vec<ForeignKey>,
    pub triggers: Vec<Trigger>,
    pub types: Vec<Type>,
    pub routines: Vec<Routine>,
    pub objects: Vec<Object>,
    /// What is needed, what needs it, and whether that is dropped with it unasked.
    pub edges: Vec<(Key, Key, bool)>,
    pub is_cut: bool,
}

/// A relation that may be touched. Only those that the script names have a model too.
#[derive(Deserialize)]
pub struct Outline {
    pub id: Id,
    pub schema: String,
    pub name: String,
    pub kind: TableKind,
    pub owner: String,
    pub rows: Option<u64>,
    pub pages: i64,
    pub bytes: u64,
    pub parents: Vec<Id>,
    pub bound: Option<String>,
    pub partition_key: Vec<i16>,
    pub reads: Vec<Id>,

    pub column_types: HashMap<String, DataType>,
    pub indexes: HashMap<String, IndexShape>,
    pub checks: HashMap<String, CheckShape>,
}

#[derive(Deserialize, Default, Clone)]
pub struct IndexShape {
    /// 0 for an expression.
    pub keys: Vec<i16>,
    pub has_expressions: bool,
    pub is_partial: bool,
    pub method: String,
}

#[derive(Deserialize)]
pub struct CheckShape {
    pub is_inheritable: bool,
    pub is_not_null_test: bool,
}

#[derive(Deserialize)]
pub struct ForeignKey {
    pub id: Id,
    pub name: String,
    pub table: Id,
    pub columns: Vec<i16>,
    pub is_valid: bool,
    pub reference: Reference,
}

pub async fn read(reader: &mut Reader<'_>, script: &[Statement<'_>]) -> Result<Facts, Error> {
    let (mut words, mut targets) = (BTreeSet::new(), BTreeSet::new());
    let mut changes_schema = false;
    for statement in script {
        let own = words_of(statement);
        if statement.starts_with_any(&["alter", "drop"]) {
            changes_schema = true;
            let kind = statement.tokens().nth(1).map(|kind| kind.text.to_ascii_lowercase());
            let kind = kind.filter(|kind| !matches!(kind.as_str(), "table" | "index" | "view"));
            targets.extend(
                kind.iter().flat_map(|kind| own.iter().map(|name| (kind.clone(), name.clone()))),
            );
        }
        words.extend(own);
    }
    let targets: Vec<_> =
        targets.iter().map(|(kind, name)| json!({ "kind": kind, "name": name })).collect();
    let number = |number| OwnSql::default().number(number);
    let sql = OwnSql::from(concat!(
        include_str!("../search_path.sql"),
        include_str!("../schema/counted.sql"),
        include_str!("scope.sql"),
    ))
    .push(catalogue::relations(Printing::Readable { most_chars: MOST_CHECK_CHARS }))
    .push(include_str!("facts.sql"))
    .filled("{most_objects}", number(MOST_OBJECTS))
    .filled("{most_relations}", number(MOST_RELATIONS))
    .filled("{most_body_chars}", number(MOST_BODY_CHARS));
    let params = [json!(words), json!(targets), json!(changes_schema)].map(|json| json.to_string());
    let params = params.each_ref().map(|param| Some(param.as_str()));
    let found = reader.records_around_locks(sql, &params).await?.pop();
    found.ok_or_else(|| Error::Unexpected("the catalogue gave no row".into()))
}

/// Every word that could be a name. Strings hold some in a search path, a label or a body.
fn words_of(statement: &Statement) -> BTreeSet<String> {
    let name = |token: Token| match token.kind {
        TokenKind::QuotedIdent { .. } if !token.text.starts_with('"') => {
            statement_of(&format!("SELECT {}", token.text))
                .and_then(|query| query.column_words().pop())
        }
        _ => Identifier::of(&token).map(|name| name.plain()),
    };
    let mut words: BTreeSet<String> = statement.tokens().filter_map(name).collect();
    let has_names_in_strings = statement.starts_with_any(&["set"])
        || words.contains("set_config")
        || (words.contains("language") && words.contains("sql"))
        || (words.contains("rename") && words.contains("value"));
    if has_names_in_strings {
        for text in statement.tokens().filter_map(|token| token.string()) {
            words.extend(tokens(&text).filter_map(name));
            words.extend((text.len() <= NAME_BYTES).then(|| text.into_owned()));
        }
    }
    words.extend(tokens(&do_block_body(statement).unwrap_or_default()).filter_map(name));
    words.retain(|word| !word.contains('\0'));
    words
}
