//! SQL that reads the rows that are kept for one write.

use crate::db::reach::Table;
use crate::sql::OwnSql;

/// The rows of one write in our table.
#[derive(Clone)]
pub(super) struct Entries {
    pub store: OwnSql,
    pub id: u64,
}

/// Which state of a table's rows is meant.
#[derive(Clone, Copy)]
pub(super) enum Moment {
    BeforeWrite,
    AfterStep(usize),
    AfterWrite,
}

/// For each key, the last or first thing that happened to it says which row should have it, if any.
const DIFFERENCES: &str = "
    SELECT expected.entry, expected.text AS expected, now.text AS now, ROW({expected_key})::pg_catalog.text AS key
    FROM (SELECT DISTINCT ON ({row_key}) {named_key}, u.ctid AS entry,
                 CASE WHEN side.is_after = {is_after} THEN ROW(r.*)::pg_catalog.text END AS text
          FROM {store} u, LATERAL (VALUES (false, u.before), (true, u.after)) side(is_after, text), CAST(side.text AS {table}) r
          WHERE u.id = {id} AND {steps} AND u.table_no = {number} AND side.text IS NOT NULL
          ORDER BY {row_key}, u.step {order}, side.is_after {order}) expected
    LEFT JOIN LATERAL (SELECT ROW(t.*)::pg_catalog.text AS text FROM {source} t WHERE ({own_key}) = ({expected_key}) OFFSET 0 {lock}) now ON true
    WHERE now.text IS DISTINCT FROM expected.text";

impl Entries {
    /// Writes `template`, with `{store}`, `{id}` and each of `parts` filled in.
    pub fn sql(&self, template: &'static str, parts: &[(&'static str, &OwnSql)]) -> OwnSql {
        let id = number(self.id);
        OwnSql::from(template).with(&[&[("{store}", &self.store), ("{id}", &id)], parts].concat())
    }

    /// Like `sql`, and also fills in `{number}`, `{table}` and `{source}` for one table.
    pub fn of_table(
        &self,
        (table_no, table): (usize, &Table),
        template: &'static str,
        parts: &[(&'static str, &OwnSql)],
    ) -> OwnSql {
        let (table_no, name, source) = (number(table_no), table.sql(), table.source());
        let own = [("{number}", &table_no), ("{table}", &name), ("{source}", &source)];
        self.sql(template, &[&own, parts].concat())
    }

    /// Writes a query for the rows of a table that are not as they were at that moment.
    pub fn differences(&self, of: (usize, &Table), moment: Moment, locks: bool) -> OwnSql {
        let key = &of.1.key;
        let alias = |place: usize| OwnSql::from("key_").number(place as u128);
        let named = key
            .iter()
            .enumerate()
            .map(|(place, name)| column("r", name).push(" AS ").push(alias(place)));
        let expected = (0..key.len()).map(|place| OwnSql::from("expected.").push(alias(place)));
        let (is_after, order) = match moment {
            Moment::BeforeWrite => ("false", "ASC"),
            Moment::AfterStep(_) | Moment::AfterWrite => ("true", "DESC"),
        };
        let steps = match moment {
            Moment::AfterStep(step) => OwnSql::from("u.step = ").number(step as u128),
            Moment::BeforeWrite | Moment::AfterWrite => "u.step > 0".into(),
        };
        self.of_table(
            of,
            DIFFERENCES,
            &[
                ("{row_key}", &columns("r", key)),
                ("{own_key}", &columns("t", key)),
                ("{named_key}", &list(named)),
                ("{expected_key}", &list(expected)),
                ("{is_after}", &is_after.into()),
                ("{order}", &order.into()),
                ("{steps}", &steps),
                ("{lock}", &if locks { "FOR UPDATE" } else { "" }.into()),
            ],
        )
    }
}

pub(super) fn number(value: impl TryInto<u128>) -> OwnSql {
    OwnSql::default().number(value.try_into().unwrap_or_default())
}

pub(super) fn list(items: impl IntoIterator<Item = OwnSql>) -> OwnSql {
    OwnSql::join(&Vec::from_iter(items), ", ")
}

pub(super) fn column(alias: &'static str, name: &str) -> OwnSql {
    OwnSql::from(alias).push(".").identifier(name)
}

pub(super) fn columns<'a>(
    alias: &'static str,
    names: impl IntoIterator<Item = &'a String>,
) -> OwnSql {
    list(names.into_iter().map(|name| column(alias, name)))
}

/// Writes a test of whether two rows differ in these columns. It goes by their text, since not every
/// type has `=`, and some call values equal that are spelt differently.
pub(super) fn differ<'a>(
    [one, other]: [&'static str; 2],
    names: impl IntoIterator<Item = &'a String> + Clone,
) -> OwnSql {
    OwnSql::from("ROW({one})::pg_catalog.text <> ROW({other})::pg_catalog.text")
        .with(&[("{one}", &columns(one, names.clone())), ("{other}", &columns(other, names))])
}
