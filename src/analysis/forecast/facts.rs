//! Reads all of the catalogue that a script can reach, in one statement.
//!
//! The script's words are sent as a parameter. `scope.sql` follows them to the objects that matter,
//! and `facts.sql` describes those as one row, which becomes `Facts`.

use std::collections::{BTreeMap, BTreeSet, HashMap, HashSet};

use serde::Deserialize;
use serde_json::json;

use super::world::{
    Cast, DataType, DefaultScope, Id, Object, ObjectKey, Privilege, Property, Publication,
    Reference, Routine, TableKind, Trigger, Type,
};
use crate::{
    db::{
        Error, Reader,
        catalogue::{self, Printing, Relation, ReplicaIdentity},
    },
    sql::{
        Identifier, MOST_NAME_BYTES, OwnSql, Statement, Token, TokenKind, do_block_body,
        plain_name, tokens,
    },
};

// These limits keep the answer within what a connection can take in.
const MOST_OBJECTS: u128 = 25_000;
const MOST_RELATIONS: u128 = 10_000;
const MOST_PROPERTIES: u128 = 25_000;
const MOST_BODY_CHARS: u128 = 4_000_000;
const MOST_CHECK_CHARS: usize = 4_000;

/// The database as it is before the script, as far as the script can reach.
#[derive(Deserialize)]
pub struct Facts {
    /// This is the server's major version.
    pub version: u32,
    pub time_zone: String,
    pub access_method: String,
    pub tablespace: String,
    pub login: String,
    pub search_path: Vec<String>,
    pub schemas: HashMap<String, Id>,
    pub extensions: HashMap<String, Id>,
    pub event_triggers: Vec<EventTrigger>,
    /// These are the names of all the volatile functions in the database.
    pub volatile_names: HashSet<String>,
    /// Each entry has the source type, the target type and the cast between them.
    pub casts: Vec<(Id, Id, Cast)>,
    /// Each entry has a symbol, the types of the two sides and of the result, and whether the
    /// operator is immutable. An array's type is written as its element's oid, negated.
    pub operators: Vec<(String, i64, i64, i64, bool)>,
    /// Only the roles that the script names are read.
    pub roles: HashSet<String>,
    /// This role is assumed to run the script. It differs from the login if the login could not
    /// change what the script names.
    pub script_role: String,
    pub properties: Vec<(ObjectKey, Property, String)>,
    pub default_grants: Vec<(DefaultScope, BTreeSet<Privilege>)>,
    pub publications: BTreeMap<String, Publication>,
    pub column_lists: Vec<ColumnList>,
    /// These relations are read in full, with their constraints and indexes.
    pub models: Vec<Relation>,
    pub relations: Vec<RelationSummary>,
    pub foreign_keys: Vec<ForeignKey>,
    pub triggers: Vec<Trigger>,
    pub types: Vec<Type>,
    pub routines: Vec<Routine>,
    pub objects: Vec<Object>,
    /// Each entry has a needed object, the object that needs it, and whether the latter is dropped
    /// with it even without `CASCADE`.
    pub edges: Vec<(ObjectKey, ObjectKey, bool)>,
    /// This is true if a limit was reached, so that an object which is absent here may still exist.
    pub is_incomplete: bool,
    pub has_all_relations: bool,
    /// This maps each word of the script to the number of the last statement that has it.
    #[serde(skip)]
    pub mentions: BTreeMap<String, usize>,
}

#[derive(Deserialize)]
pub struct EventTrigger {
    pub name: String,
    pub event: String,
    /// The trigger fires on these commands, such as `CREATE TABLE`. `None` means every command.
    pub tags: Option<Vec<String>>,
    /// The body is read only if it is short and written in PL/pgSQL.
    pub body: Option<String>,
}

/// A relation of which only the columns are known.
#[derive(Deserialize)]
pub struct ColumnList {
    pub id: Id,
    pub schema: String,
    pub name: String,
    pub kind: TableKind,
    /// Each entry has a position, a name, a type, and that type as Postgres prints it.
    pub columns: Vec<(i16, String, DataType, String)>,
}

/// What is read of every relation that the script may affect. Those that it names are also in
/// `Facts::models`.
#[derive(Deserialize)]
pub struct RelationSummary {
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
    pub volatile_calls: Vec<String>,
    pub has_no_pages: bool,
    pub is_unlogged: bool,
    pub identity: ReplicaIdentity,
    /// This is true if the table has an index by which replication can identify a row.
    pub is_identified: bool,
    /// This is true if the table has a primary key that does not come from a parent.
    pub has_own_key: bool,
    pub is_subscribed: bool,
    pub last_value: Option<String>,

    pub column_types: HashMap<String, DataType>,
    pub indexes: HashMap<String, IndexShape>,
    pub checks: HashMap<String, CheckShape>,
}

#[derive(Deserialize, Default, Clone)]
pub struct IndexShape {
    /// These are the positions of the key's columns, with 0 for an expression.
    pub keys: Vec<i16>,
    pub has_expressions: bool,
    pub is_partial: bool,
    pub is_deferrable: bool,
    pub method: String,
}

#[derive(Deserialize)]
pub struct CheckShape {
    pub is_inheritable: bool,
    /// This is true if the whole condition is `column IS NOT NULL`.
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
    let (mut mentions, mut targets) = (BTreeMap::new(), BTreeSet::new());
    let mut changes_schema = false;
    for (number, statement) in (1..).zip(script) {
        let own = words_of(statement);
        if statement.starts_with_any(&["alter", "drop"]) {
            changes_schema = true;
            let kind = statement.tokens().nth(1).map(|kind| kind.text.to_ascii_lowercase());
            let kind = kind.filter(|kind| !matches!(kind.as_str(), "table" | "index" | "view"));
            targets.extend(
                kind.iter().flat_map(|kind| own.iter().map(|name| (kind.clone(), name.clone()))),
            );
        } else if let Some(name) = created_routine(statement) {
            changes_schema = true;
            targets.insert(("routine".into(), name));
        }
        changes_schema |= statement.tokens().nth(2).is_some_and(|word| word.is_keyword("replace"));
        mentions.extend(own.into_iter().map(|word| (word, number)));
    }
    let words: Vec<&String> = mentions.keys().collect();
    let targets: Vec<_> =
        targets.iter().map(|(kind, name)| json!({ "kind": kind, "name": name })).collect();
    let number = |number| OwnSql::default().number(number);
    let sql = catalogue::with_fragments(concat!(
        "WITH RECURSIVE {search_path},\n",
        include_str!("scope.sql")
    ))
    .push(catalogue::relations(Printing::Readable { most_chars: MOST_CHECK_CHARS }))
    .push(catalogue::with_fragments(include_str!("facts.sql")))
    .filled("{properties}", include_str!("properties.sql"))
    .filled("{most_properties}", number(MOST_PROPERTIES))
    .filled("{most_objects}", number(MOST_OBJECTS))
    .filled("{most_relations}", number(MOST_RELATIONS))
    .filled("{most_body_chars}", number(MOST_BODY_CHARS));
    let params = [json!(words), json!(targets), json!(changes_schema)].map(|json| json.to_string());
    let params = params.each_ref().map(|param| Some(param.as_str()));
    let found = reader.records_around_locks(sql, &params).await?.pop();
    let facts = found.ok_or_else(|| Error::Unexpected("the catalogue gave no row".into()))?;
    Ok(Facts { mentions, ..facts })
}

/// The name of the function or procedure that the statement creates.
fn created_routine(statement: &Statement) -> Option<String> {
    let head = statement.tokens().take(9).take_while(|token| token.kind != TokenKind::OpenParen);
    let mut head = head.skip_while(|token| token.is_any_keyword(&["create", "or", "replace"]));
    head.next().filter(|kind| kind.is_any_keyword(&["function", "procedure"]))?;
    Some(Identifier::of(&head.last()?)?.plain())
}

/// Collects every word that could be a name. That includes the words in strings which hold a search
/// path, an enum's label or a function's body.
fn words_of(statement: &Statement) -> BTreeSet<String> {
    let name = |token: Token| match token.kind {
        TokenKind::QuotedIdent { uescape: true, .. } => plain_name(token.text),
        _ => Identifier::of(&token).map(|name| name.plain()),
    };
    let mut words: BTreeSet<String> = statement.tokens().filter_map(name).collect();
    let has_names_in_strings = statement.starts_with_any(&["set"])
        || ["set_config", "setval", "nextval"].iter().any(|function| words.contains(*function))
        || (words.contains("language") && words.contains("sql"))
        || (words.contains("rename") && words.contains("value"));
    if has_names_in_strings {
        for text in statement.tokens().filter_map(|token| token.string()) {
            words.extend(tokens(&text).filter_map(name));
            words.extend((text.len() <= MOST_NAME_BYTES).then(|| text.into_owned()));
        }
    }
    words.extend(tokens(&do_block_body(statement).unwrap_or_default()).filter_map(name));
    words.retain(|word| !word.contains('\0'));
    words
}
