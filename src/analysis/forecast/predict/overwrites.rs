//! Finds the values that an `UPDATE`, a `MERGE` or an `ON CONFLICT` writes over.

use std::collections::{BTreeMap, HashSet};

use super::Predictor;
use crate::{
    analysis::forecast::world::{Column, Id, ObjectKey, is_new},
    sql::{Kind, Name, Node, Tree, quote_if_needed, tokens},
};

/// How many rows an assignment reaches.
#[derive(Clone, Copy, PartialEq)]
pub enum Extent {
    Every,
    /// It reaches every row that matches some row of an unfiltered query.
    EveryMatched,
    Some,
}

pub struct Assignment {
    pub column: String,
    /// This is true if the new value is made from the old one.
    reads_itself: bool,
    /// This is true if the column is set to itself.
    is_same: bool,
    pub is_null: bool,
}

impl Predictor {
    /// Reports the values that the `SET` in `node` loses. `tables` are the ones that hold the rows.
    pub(super) fn overwrite(&mut self, id: Id, tables: &[Id], node: &Node) {
        if !self.holds_old_rows(tables) {
            return;
        }
        let (name, count, extent) = (self.world.name_of(id), self.row_count(id), extent_of(node));
        let target = node.prev_sibling().filter(|own| own.kind() == Kind::CONFLICT_ON_INDEX);
        let keys = target
            .and_then(|own| own.first_child())
            .map(|list| list.column_names())
            .unwrap_or_default();
        for Assignment { column, reads_itself, is_same, is_null } in self.assignments(id, node) {
            let own = self.world.table(id).column(&column);
            let is_derived = own.is_some_and(|own| own.is_new || own.generation.is_some());
            let is_same = is_same || (!is_null && keys.contains(&column));
            let whole = format!("{name}.{}", quote_if_needed(&column));
            match extent {
                _ if is_same
                    || is_derived
                    || condition_of(node).is_some_and(|clause| {
                        !self.world.meter.affords(&clause) || only_fills(&clause, &column)
                    }) => {}
                Extent::Every if !reads_itself => {
                    self.lose(format!("Every value of {whole}, which it overwrites{count}."))
                }
                Extent::EveryMatched if !reads_itself => self.lose(format!(
                    "The values of {whole} in every row that matches, which it overwrites."
                )),
                _ if is_null => self.lose(format!(
                    "The values of {whole} in the rows that match, which it sets to NULL."
                )),
                _ => self.warn(format!(
                    "It overwrites values of {whole}, and the old ones are not kept."
                )),
            }
        }
    }

    /// Takes note if the `UPDATE` fills a new column from an old one, in every row and without rounding,
    /// while a new trigger stands ready to do the same for later writes.
    pub(super) fn note_copy(&mut self, update: &Node) {
        let Some(id) = update.written_table().and_then(|named| self.table(&named).ok()) else {
            return;
        };
        let (table, mut names) = (self.world.table(id), update.column_names());
        names.extend(self.assignments(id, update).into_iter().map(|own| own.column));
        let used: BTreeMap<i16, &Column> = names
            .iter()
            .filter_map(|name| table.column(name))
            .map(|own| (own.position, own))
            .collect();
        let [old, new] = *used.into_values().collect::<Vec<_>>().as_slice() else { return };
        let is_read = update
            .child(Kind::SET_CLAUSE)
            .is_some_and(|set| set.column_names().contains(&old.name));
        let is_filled = is_read
            && condition_of(update).is_some_and(|clause| finds_every_gap(&clause.sql(), &new.name));
        if new.is_new
            && is_filled
            && !self.world.types.rounds(&old.data_type, &new.data_type)
            && self.world.triggers_on(id).any(|own| is_new(own.id))
        {
            self.copied.insert(ObjectKey::column(id, old.position), self.step.number);
        }
    }

    pub(super) fn holds_old_rows(&self, tables: &[Id]) -> bool {
        tables
            .iter()
            .map(|table| self.world.table(*table))
            .any(|table| !table.is_new() && !table.is_empty)
    }

    /// Lists what the `SET` in `node` assigns to the table's columns.
    pub(super) fn assignments(&self, id: Id, node: &Node) -> Vec<Assignment> {
        let statement = node.ancestors().find(|outer| outer.written_table().is_some());
        let alias =
            statement.as_ref().and_then(|statement| statement.written_table()?.exposed_name());
        let lists = node
            .children_of(Kind::SET_CLAUSE)
            .into_iter()
            .flat_map(|clause| clause.children_of(Kind::SET_COLUMN_LIST));
        let insert = statement.filter(|own| own.kind() == Kind::INSERT);
        let nulls = insert.map(|insert| self.nulls_inserted(id, &insert)).unwrap_or_default();
        let mut found = Vec::new();
        for item in lists.flat_map(|list| list.children()) {
            let Some((targets, values)) = item.first_child().zip(item.last_child()) else {
                continue;
            };
            let targets = if targets.kind() == Kind::COLUMN_TARGET {
                vec![targets]
            } else {
                targets.children_of(Kind::COLUMN_TARGET)
            };
            for (place, target) in targets.iter().enumerate() {
                let value = values
                    .children()
                    .nth(place)
                    .filter(|_| values.kind() == Kind::SET_EXPR_LIST)
                    .unwrap_or_else(|| values.clone());
                let value =
                    value.expression().filter(|_| value.kind() == Kind::SET_EXPR).unwrap_or(value);
                let column = target.first_child().map(|name| name.plain_name()).unwrap_or_default();
                if !self.world.meter.affords(&value) {
                    break;
                }
                let mut read = value.descendants().filter_map(|part| part.column_reference());
                let is_part = target.children().count() > 1;
                let reads_itself = is_part
                    || read.any(|name| {
                        name.name == column && (name.schema.is_none() || name.schema == alias)
                    });
                let is_excluded = |name: Name| {
                    name.schema.as_deref() == Some("excluded") && nulls.contains(&name.name)
                };
                let is_null = !is_part
                    && (self.is_null_for(id, &column, &value)
                        || value.reference().is_some_and(is_excluded));
                let is_same = reads_itself && !is_part && value.column_reference().is_some();
                found.push(Assignment { column, reads_itself, is_same, is_null });
            }
        }
        found
    }

    /// Finds the columns that an `INSERT` leaves NULL in some row, and so passes on as NULL in
    /// `excluded`.
    fn nulls_inserted(&self, id: Id, insert: &Node) -> HashSet<String> {
        let all: Vec<String> =
            self.world.table(id).columns.values().map(|own| own.name.clone()).collect();
        let listed = insert
            .child(Kind::COLUMN_TARGET_LIST)
            .map_or_else(|| all.clone(), |list| list.plain_names(Kind::COLUMN_NAME_REF));
        let source = insert.query();
        let targets = source
            .iter()
            .flat_map(|query| query.children_of(Kind::SELECT_CLAUSE))
            .flat_map(|clause| clause.children_of(Kind::TARGET_LIST));
        let values = |list: Node| {
            list.children()
                .map(|target| target.expression().filter(|own| !own.has(Kind::STAR)))
                .collect::<Option<Vec<_>>>()
        };
        let rows: Vec<Vec<Node>> =
            source.iter().flat_map(Tree::rows).chain(targets.filter_map(values)).collect();
        let given: HashSet<&String> =
            listed.iter().take(rows.first().map_or(usize::MAX, Vec::len)).collect();
        let left_out =
            all.iter().filter(|name| !given.contains(name) && self.lacks_default(id, name));
        let nulled = rows
            .iter()
            .flat_map(|row| row.iter().zip(&listed))
            .filter(|(value, name)| self.is_null_for(id, name, value));
        left_out.chain(nulled.map(|(_, name)| name)).cloned().collect()
    }

    fn is_null_for(&self, id: Id, column: &str, value: &Node) -> bool {
        value.is_null() || (value.has(Kind::DEFAULT_KW) && self.lacks_default(id, column))
    }

    fn lacks_default(&self, id: Id, column: &str) -> bool {
        let is_plain = |own: &Column| {
            self.world.types.domains(&own.data_type).all(|domain| domain.default.is_none())
        };
        self.world.table(id).column(column).is_some_and(|own| !own.has_default && is_plain(own))
    }
}

/// Works out how many rows are reached by an `UPDATE`, a `DELETE`, or the action of a `MERGE` or an
/// `ON CONFLICT`.
pub fn extent_of(node: &Node) -> Extent {
    let is_narrowed = |query: Node| {
        [Kind::VALUES, Kind::WHERE_CLAUSE, Kind::LIMIT_CLAUSE]
            .into_iter()
            .any(|kind| query.descendants_of(kind).iter().any(|own| !is_always_true(own)))
    };
    let source = || match node.ancestors().find(|outer| outer.written_table().is_some())? {
        insert if insert.kind() == Kind::INSERT => insert
            .query()
            .filter(|query| query.has_descendant(Kind::FROM_CLAUSE) || query.kind() == Kind::TABLE),
        merge => merge.child(Kind::USING_ON_CLAUSE)?.first_child(),
    };
    match node.kind() {
        _ if condition_of(node).is_some_and(|clause| !is_always_true(&clause))
            || node.has(Kind::WHERE_CURRENT_OF) =>
        {
            Extent::Some
        }
        Kind::UPDATE | Kind::DELETE => Extent::Every,
        Kind::MERGE => Extent::Some,
        _ if source().is_none_or(is_narrowed) => Extent::Some,
        _ => Extent::EveryMatched,
    }
}

fn condition_of(node: &Node) -> Option<Node> {
    let of_merge = || {
        node.parent().filter(|_| node.kind() == Kind::MERGE_UPDATE)?.child(Kind::MERGE_CONDITION)
    };
    node.child(Kind::WHERE_CLAUSE).or_else(of_merge)
}

/// Recognises a clause such as `WHERE true` or `WHERE 1 = 1`.
fn is_always_true(clause: &Node) -> bool {
    let Some(test) = clause
        .expression()
        .filter(|_| clause.kind() != Kind::LIMIT_CLAUSE)
        .map(|test| test.without_parentheses())
    else {
        return false;
    };
    match test.expressions().as_slice() {
        [left, right] => {
            test.has(Kind::EQ) && left.constant().is_some() && left.constant() == right.constant()
        }
        _ => test.has(Kind::TRUE_KW),
    }
}

/// Says whether the clause keeps to rows where the column is NULL: it has `column IS NULL`, and no
/// `OR`.
fn only_fills(clause: &Node, column: &str) -> bool {
    let tests = clause.descendants_of(Kind::BIN_EXPR);
    let is_own = |value: &Node| {
        value.reference().is_some_and(|found| {
            found.name == column && found.schema.as_deref() != Some("excluded")
        })
    };
    let is_null_test = |test: &Node| matches!(test.expressions().as_slice(), [left, right] if test.has(Kind::IS_KW) && right.is_null() && is_own(left));
    tests.iter().any(is_null_test) && !tests.iter().any(|test| test.has(Kind::OR_KW))
}

/// Says whether the condition is only that the column has yet to be filled. Any more could leave rows out.
fn finds_every_gap(condition: &str, column: &str) -> bool {
    let (mut depth, mut outer) = (0_usize, String::new());
    for token in tokens(condition).filter(|token| !token.is_keyword("where")) {
        depth = depth.saturating_sub(usize::from(token.text == ")"));
        if depth == 0 || !outer.contains("<>") {
            outer.push_str(&token.text.to_lowercase());
        }
        depth += usize::from(token.text == "(");
    }
    let name = quote_if_needed(column).to_lowercase();
    outer == format!("{name}isnull") || outer == format!("num_nulls({name})<>num_nulls()")
}
