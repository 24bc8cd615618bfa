//! Drops the keys that CREATE INDEX would refuse, each of which would spoil a whole index.

use super::{tables::Table, usage::Usage};
use crate::{
    analysis::conditions::{Comparison, Key, Purpose, Question, Test, ask_postgres},
    db::{Error, Reader},
};

pub async fn keep(reader: &mut Reader<'_>, usages: &mut [Usage<'_>]) -> Result<(), Error> {
    // A small table gets no index, so its keys are not worth a question.
    let questions = usages.iter().filter(|usage| usage.is_large()).flat_map(|usage| {
        let compared = usage.comparisons.iter().filter_map(|it| Some((&it.key, purpose_of(it)?)));
        let ordered = usage.orders.iter().flat_map(|order| &order.keys);
        let all = compared.chain(ordered.map(|key| (key, Purpose::BTreeKey)));
        all.filter(|(key, _)| !usage.table.is_plain_key(key))
            .filter_map(|(key, purpose)| Question::about(key, usage.table, purpose))
    });
    let granted = ask_postgres(reader, questions).await?;
    let is_valid = |key: &Key, table: &Table, purpose| {
        table.is_plain_key(key)
            || Question::about(key, table, purpose).is_some_and(|it| granted.contains(&it))
    };
    for Usage { table, comparisons, orders, has_refused_key, .. } in usages {
        comparisons.retain(|found| {
            let is_kept = purpose_of(found).is_none_or(|it| is_valid(&found.key, table, it));
            *has_refused_key |= !is_kept && !found.key.is_column && found.test != Test::OnlyPartial;
            is_kept
        });
        orders.retain(|order| order.keys.iter().all(|key| is_valid(key, table, Purpose::BTreeKey)));
    }
    Ok(())
}

/// Gives `None` if the comparison is of use whatever CREATE INDEX would say of its key.
fn purpose_of(found: &Comparison) -> Option<Purpose> {
    match found.test {
        Test::HiddenByPlaceholder => None,
        test if test.suits_btree() => Some(Purpose::BTreeKey),
        // A column that is searched, or tested in a predicate, need not have an order.
        _ if found.key.is_column => None,
        // A partial index may take what its predicate tests for its key.
        Test::OnlyPartial => Some(Purpose::BTreeKey),
        _ => Some(Purpose::Other),
    }
}
