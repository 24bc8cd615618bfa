//! Writes a partitioned table or index with its partitions. In each list of members, a parent must
//! come before its partitions.

use std::collections::{BTreeMap, BTreeSet};

use super::{parts, relation::without_late_indexes, script::Script};
use crate::db::catalogue::{Index, Part, Relation, RelationKind};

pub type Indexed<'a> = (&'a Relation, &'a Part<Index>);

/// Attaching a partition builds each index of its parent on it. So an index that some partition
/// lacks is made late, when all are attached.
pub fn table(members: &[&Relation]) -> String {
    let all = members
        .iter()
        .flat_map(|&table| table.parts.indexes.iter().map(move |index| (table, index)));
    let all: Vec<Indexed> = all.filter(|(table, index)| table.is_in_use(index)).collect();
    let mut late = BTreeSet::new();
    for (table, Part { oid, details, .. }) in &all {
        let is_unfinished = table.kind == RelationKind::PartitionedTable && !details.is_valid;
        if is_unfinished && details.parent.is_none_or(|parent| late.contains(&parent)) {
            late.insert(*oid);
        }
    }
    let tables = members.iter().map(|table| without_late_indexes(table, &late));
    let scripts: Vec<String> =
        tables.chain((!late.is_empty()).then(|| indexes(&all, &late))).collect();
    scripts.join("\n\n")
}

/// Dropping an index drops those that are attached to it, so they are part of its definition.
pub fn index(members: &[Indexed]) -> String {
    indexes(members, &members.iter().map(|(_, index)| index.oid).collect())
}

/// Makes those of `all` that are `wanted`, and attaches to each what belongs beneath it.
fn indexes(all: &[Indexed], wanted: &BTreeSet<u32>) -> String {
    let name = |(table, index): &Indexed| format!("{}.{}", table.name.schema, index.name);
    let mut script = Script::default();
    let mut made = BTreeMap::new();
    for member @ (table, index) in all.iter().filter(|(_, index)| wanted.contains(&index.oid)) {
        parts::index_alone(table, index, &mut script);
        made.insert(index.oid, name(member));
    }
    for member @ (_, index) in all {
        if let Some(parent) = index.details.parent.and_then(|parent| made.get(&parent)) {
            script.add(format_args!("ALTER INDEX {parent} ATTACH PARTITION {}", name(member)));
        }
    }
    script.finish()
}
