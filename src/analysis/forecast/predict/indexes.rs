//! Predicts the creating, altering and dropping of indexes.

use super::{Done, Predictor};
use crate::{
    analysis::forecast::{
        Lock,
        facts::IndexShape,
        stop::{Required, Stop},
        world::{Id, Index, ObjectKey},
    },
    sql::{Kind, Node, Tree, qualified},
};

const MOST_COLUMNS: usize = 32;
/// Every other option of an index is set under a `ShareUpdateExclusiveLock`.
const OPTIONS_THAT_BLOCK: [&str; 5] =
    ["fastupdate", "gin_pending_list_limit", "buffering", "pages_per_range", "autosummarize"];

impl Predictor {
    pub(super) fn create_index(&mut self, node: &Node) -> Done {
        let named = node.required(Kind::TABLE_RELATION_NAME)?;
        let id = self.table(&named)?;
        let (is_concurrent, recurses) =
            (node.has(Kind::CONCURRENTLY_KW), !named.has(Kind::ONLY_KW));
        let is_partitioned = self.world.table(id).is_partitioned();
        if is_concurrent {
            self.lock_concurrently(id, Lock::Share);
            if is_partitioned {
                self.fail("An index on a partitioned table cannot be built concurrently. Leave the word out, for steps that can.");
            }
        } else {
            self.lock_all(
                &if recurses { self.world.with_partitions(id) } else { vec![id] },
                Lock::Share,
            );
        }

        self.refuse_pending(&[id]);

        let items = node.required(Kind::PARTITION_ITEM_LIST)?.children_of(Kind::PARTITION_ITEM);
        let included: Vec<Node> = node
            .children_of(Kind::INDEX_INCLUDE_CLAUSE)
            .iter()
            .flat_map(|list| list.descendants_of(Kind::PARTITION_ITEM))
            .collect();
        check_width(items.len() + included.len())?;
        let labels = labels_of(&[items.clone(), included].concat());
        let given = node.child(Kind::INDEX).map(|name| name.required_path()).transpose()?;
        let name = given.map_or_else(|| self.index_name(id, &labels, "idx"), |given| given.name);
        let schema = self.world.table(id).schema.clone();
        let namesake = self.world.relations.get(&schema, &name).copied();
        if namesake.and_then(|id| self.world.indexes.get(&id)).is_some_and(|index| !index.is_valid)
        {
            self.warn(format!(
                "{} exists, but is not valid. Drop it first.",
                qualified(&schema, &name)
            ));
        }
        if !self.may_create(node, namesake.is_some(), &qualified(&schema, &name)) {
            return Ok(());
        }
        let key = |item: &Node| match value_of(item).and_then(|value| value.reference()) {
            Some(column) => Ok(self.column(id, &column.name)?.position),
            None => Ok(0),
        };
        let keys: Vec<i16> = items.iter().map(key).collect::<Result<_, Stop>>()?;
        let values = items.iter().filter_map(value_of).filter(|value| value.reference().is_none());
        for value in
            values.chain(node.child(Kind::WHERE_CLAUSE).and_then(|clause| clause.expression()))
        {
            self.check_immutable(id, &value, "An index");
        }
        let method =
            node.plain_names(Kind::ACCESS_METHOD_REF).pop().unwrap_or_else(|| "btree".into());
        let shape = IndexShape {
            has_expressions: keys.contains(&0),
            keys,
            is_partial: node.has(Kind::WHERE_CLAUSE),
            is_deferrable: false,
            method,
        };
        let uses = self.world.table(id).positions_of(&node.column_names());
        let index = Index {
            name,
            table: id,
            shape,
            uses,
            is_unique: node.has(Kind::UNIQUE_KW),
            ..Index::default()
        };
        let built = self.build_index(index, recurses, &labels);
        if let Some(first) = built.first() {
            self.depend_on_calls(ObjectKey::relation(first.index), node);
            self.note_created(ObjectKey::relation(first.index));
        }
        if node.has(Kind::UNIQUE_KW) {
            self.check_partition_key(id);
        }
        let shares_parent_definition =
            |table: &Id| self.world.table(*table).shares_parent_definition;
        if !is_concurrent
            && is_partitioned
            && recurses
            && self.world.with_partitions(id).iter().any(shares_parent_definition)
        {
            self.warn("To block no writes, create it ON ONLY the parent, build it CONCURRENTLY on each partition, and ATTACH each of those.");
        } else if !is_concurrent && !is_partitioned {
            self.step.safer = with_concurrently(node, &[Kind::INDEX_KW]).into_iter().collect();
        } else if !is_concurrent && built.len() > 1 {
            self.step.safer = self.partition_by_partition(node, &named, &built);
        }
        Ok(())
    }

    /// Records the lock of a `CONCURRENTLY` statement. It blocks no reads or writes, but the
    /// statement waits for others as the lock `waits_as` would.
    pub(super) fn lock_concurrently(&mut self, table: Id, waits_as: Lock) {
        self.step.needs_own_transaction = true;
        if let Some(effect) = self.effect_on(table, Lock::ShareUpdateExclusive) {
            effect.waits_as = waits_as;
        }
    }

    pub(super) fn drop_index(&mut self, node: &Node) -> Done {
        let mut indexes = Vec::new();
        for name in node.children_of(Kind::INDEX_REF) {
            indexes.extend(self.if_exists(node, self.index(&name))?);
        }
        for index in &indexes {
            let name = self.world.name_of(index.id);
            if index.constraint.is_some() {
                self.fail(format!("A constraint needs {name}. Drop the constraint instead."));
            } else if index.is_attached {
                self.fail(format!("{name} is part of its parent's index. Drop that instead."));
            } else if index.is_unique && !self.world.table(index.table).is_new() {
                self.warn(format!("Without {name}, nothing may keep those columns unique."));
            }
        }
        let keys: Vec<ObjectKey> =
            indexes.iter().map(|index| ObjectKey::relation(index.id)).collect();
        let may_be_concurrent = !node.has(Kind::CASCADE)
            && !indexes.iter().any(|index| self.world.table(index.table).is_partitioned());
        if node.has(Kind::CONCURRENTLY_KW) {
            self.step.needs_own_transaction = true;
            if !may_be_concurrent || node.children_of(Kind::INDEX_REF).len() > 1 {
                self.fail("CONCURRENTLY drops one index of a table that is not partitioned, and without CASCADE.");
            }
            indexes
                .iter()
                .for_each(|index| self.lock_concurrently(index.table, Lock::AccessExclusive));
            indexes.iter().for_each(|index| self.watch(index.table, None));
            keys.into_iter().for_each(|key| self.world.remove(key));
            return Ok(());
        }
        let drop =
            |index: &Index| format!("DROP INDEX CONCURRENTLY {}", self.world.name_of(index.id));
        self.step.safer = indexes.iter().filter(|_| may_be_concurrent).map(drop).collect();
        indexes.iter().for_each(|index| self.lock_partitions(index.table, Lock::AccessExclusive));
        self.drop_objects(&keys, node);
        Ok(())
    }

    /// Predicts `ALTER INDEX`, which locks the index but hardly its table.
    pub(super) fn alter_index(&mut self, node: &Node) -> Done {
        let named = node.child(Kind::INDEX_REF).or_else(|| node.child(Kind::TABLE_RELATION_NAME));
        let found = self.index(&named.ok_or_else(Stop::unmodelled)?);
        let Some(index) = self.if_exists(node, found)? else { return Ok(()) };
        let action = node.last_child().ok_or_else(Stop::unmodelled)?;
        let blocks = match action.kind() {
            Kind::INDEX_RENAME_TO | Kind::TABLE_RENAME_TO => {
                self.rename_index(index.id, &action.required_path()?.name);
                action.kind() == Kind::TABLE_RENAME_TO
            }
            Kind::ATTACH_INDEX_PARTITION => {
                let own = self.index(&action)?;
                self.lock_all(&[index.table, own.table], Lock::AccessShare);
                self.lock_index(own.table, Lock::AccessShare);
                self.attach_index(own.id, index.id);
                false
            }
            Kind::SET_OPTIONS | Kind::RESET_OPTIONS => action
                .plain_names(Kind::ATTRIBUTE_NAME)
                .iter()
                .any(|name| OPTIONS_THAT_BLOCK.contains(&name.as_str())),
            Kind::ALTER_SET_STATISTICS => false,
            Kind::SET_TABLESPACE => {
                self.step.blocks_otherwise = !self.world.table(index.table).is_new();
                true
            }
            _ => return Err(Stop::unmodelled()),
        };
        if blocks && !self.world.table(index.table).is_new() {
            let table = self.world.name_of(index.table);
            self.warn(format!("It takes an AccessExclusiveLock on the index, which blocks reads and writes of {table}."));
        }
        Ok(())
    }

    /// Records an exclusive lock on one of the table's indexes. The planner opens every index of a
    /// table, so that stops every query on it.
    pub(super) fn lock_index(&mut self, table: Id, lock: Lock) {
        if let Some(effect) = self.effect_on(table, lock) {
            (effect.blocks_as, effect.waits_as) = (Lock::AccessExclusive, Lock::AccessExclusive);
        }
    }
}

/// Gives the statement's text, with `CONCURRENTLY` after the first of `keywords` that it has.
pub fn with_concurrently(statement: &Node, keywords: &[Kind]) -> Option<String> {
    let mut tokens = statement.descendants_with_tokens();
    let keyword = tokens.find(|token| keywords.contains(&token.kind()))?;
    let at = usize::from(keyword.text_range().end()) - crate::sql::span(statement).start;
    let text = statement.sql();
    let (before, after) = text.split_at_checked(at)?;
    Some(format!("{before} CONCURRENTLY{after}"))
}

pub fn check_width(columns: usize) -> Done {
    let too_wide = || Stop::Fails(format!("An index can have {MOST_COLUMNS} columns."));
    (columns <= MOST_COLUMNS).then_some(()).ok_or_else(too_wide)
}

fn value_of(item: &Node) -> Option<Node> {
    let value = item.expression()?;
    if value.kind() == Kind::COLLATE { value.expression() } else { Some(value) }
}

/// Gives the name that Postgres uses for each column of an index.
fn labels_of(items: &[Node]) -> Vec<String> {
    let mut labels: Vec<String> = Vec::new();
    for value in items.iter().filter_map(value_of).map(|value| value.without_casts()) {
        let called = value.first_child().filter(|_| value.kind() == Kind::CALL_EXPR);
        let label =
            called.unwrap_or(value).reference().map_or_else(|| "expr".into(), |found| found.name);
        let numbered = (1..).map(|number| format!("{label}{number}"));
        labels.extend(
            std::iter::once(label.clone()).chain(numbered).find(|free| !labels.contains(free)),
        );
    }
    labels
}
