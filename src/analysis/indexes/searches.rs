//! GIN, GiST and HNSW indexes, which hypopg cannot try. The catalogue says which operator class
//! serves an operator, so an extension's types need no code here.

use serde::Deserialize;

use super::{
    candidates::SELECTIVE,
    index::{Index, Method},
    partial::share_passing,
    reasons::{Obstacle, Reason},
    usage::{LEAST_ROWS, Usage},
};
use crate::{
    analysis::conditions::{Comparison, Key, Test, is_same_key},
    db::{Error, Page, Query, Reader},
    sql::OWN_MARK,
};

const MAX_PER_TABLE: usize = 4;
/// A cheaper scan is left alone, since a search of such an index costs a good part of this.
const LEAST_COST: f64 = 100.0;
/// The planner expects this share of the rows to pass a search for an unknown value.
const DEFAULT_SHARE: f64 = 0.01;
const TEXT_OIDS: [u32; 2] = [25, 1043];

#[derive(Default)]
pub struct Found {
    pub indexes: Vec<Index>,
    pub obstacles: Vec<Obstacle>,
    /// Whether the searches rule out more rows than all else that the table is tested for.
    pub is_decisive: bool,
}

#[derive(Deserialize)]
struct OperatorClass {
    oid: u32,
    method: String,
    type_name: String,
    spelling: String,
}

enum Answer {
    Index(Box<Index>),
    Obstacle(Obstacle),
    Exists,
    Nothing,
}

/// Finds an index for the most selective search of the table, or one for each search of an OR.
/// Failing that, it finds one that gives the nearest rows.
pub async fn of(reader: &mut Reader<'_>, usage: &Usage<'_>) -> Result<Found, Error> {
    let mut found = Found::default();
    if !usage.is_large() {
        return Ok(found);
    }
    let with = |test| usage.comparisons.iter().filter(move |it| it.test == test);
    let mut searches = Vec::new();
    for search in with(Test::Search).filter(|_| usage.cost >= LEAST_COST).take(MAX_PER_TABLE) {
        let share = share_passing(reader, usage, search).await?.unwrap_or(DEFAULT_SHARE);
        searches.extend((share <= SELECTIVE).then_some((search, share)));
    }
    searches.sort_by(|(_, one), (_, other)| one.total_cmp(other));
    for &(search, share) in &searches {
        let is_beside = |(other, _): &&(&Comparison, f64)| match search.alternative {
            Some(own) => other.alternative.is_some_and(|or| or.out_of == own.out_of),
            None => std::ptr::eq(*other, search),
        };
        let together: Vec<&Comparison> = searches.iter().filter(is_beside).map(|it| it.0).collect();
        let is_covered =
            |number| together.iter().any(|it| it.alternative.is_some_and(|or| or.number == number));
        if search.alternative.is_none_or(|or| (0..or.out_of).all(is_covered))
            && is_worth_it(usage, share)
            && found.add_all(reader, usage, &together).await?
        {
            found.is_decisive = share * share <= usage.selectivity;
            return Ok(found);
        }
    }
    if usage.rows_passed >= LEAST_ROWS
        && let Some(distance) = with(Test::Nearest).chain(with(Test::DistanceWithin)).next()
    {
        found.add_all(reader, usage, &[distance]).await?;
        found.is_decisive = !found.indexes.is_empty() && usage.selectivity > SELECTIVE;
    }
    Ok(found)
}

/// Whether the planner is likely to prefer a bitmap of so many rows to what it does today.
fn is_worth_it(usage: &Usage, share: f64) -> bool {
    let pages = (usage.table.rows() * share).min(usage.table.pages);
    match usage.walk {
        Some(walk) => {
            pages * usage.table.random_page_cost + LEAST_COST / 2.0 < usage.cost * walk.expected
        }
        None => usage.is_scanned_in_full || pages * usage.table.random_page_cost < usage.cost / 2.0,
    }
}

impl Found {
    /// Adds none unless all can be served. Says whether they can, now or after some change.
    async fn add_all(
        &mut self,
        reader: &mut Reader<'_>,
        usage: &Usage<'_>,
        tests: &[&Comparison],
    ) -> Result<bool, Error> {
        let (mut indexes, mut obstacles) = (Vec::new(), Vec::new());
        for test in tests {
            match answer(reader, usage, test).await? {
                Answer::Index(index) if !indexes.contains(&*index) => indexes.push(*index),
                Answer::Obstacle(obstacle) => obstacles.push(obstacle),
                Answer::Index(_) | Answer::Exists => {}
                Answer::Nothing => return Ok(false),
            }
        }
        self.indexes.extend(indexes.into_iter().filter(|_| obstacles.is_empty()));
        self.obstacles.extend(obstacles);
        Ok(true)
    }
}

async fn answer(
    reader: &mut Reader<'_>,
    usage: &Usage<'_>,
    test: &Comparison,
) -> Result<Answer, Error> {
    let Some((type_oid, dimensions)) = type_of(reader, usage, &test.key).await? else {
        return Ok(Answer::Nothing);
    };
    let purpose = if test.test == Test::Search { "s" } else { "o" };
    let (oid, is_swapped) = (type_oid.to_string(), test.is_swapped.to_string());
    let params = [&*oid, &test.operator, &is_swapped, purpose].map(Some);
    let classes: Vec<OperatorClass> =
        reader.records(include_str!("operator_classes.sql"), &params).await?;
    let Some(class) = classes.first() else {
        let is_pattern = test.operator.starts_with('~') && TEXT_OIDS.contains(&type_oid);
        let method = Method { name: "gin".into(), vector_bytes: None };
        let index = Index::with_method(usage, &test.key, method, " gin_trgm_ops");
        return Ok(match is_pattern {
            true => Answer::Obstacle(Obstacle::NoTrigrams {
                creation: usage.table.creation(&index.target),
            }),
            false => Answer::Nothing,
        });
    };
    let exists = usage.table.indexes.iter().filter(|it| it.predicate.is_none()).any(|existing| {
        existing.keys.iter().zip(&existing.classes).any(|(key, oid)| {
            is_same_key(key, &test.key.sql) && classes.iter().any(|class| class.oid == *oid)
        })
    });
    let is_approximate = matches!(&*class.method, "hnsw" | "ivfflat");
    let vector_bytes = match is_approximate.then(|| vector_bytes(&class.type_name, dimensions)) {
        Some(Err(obstacle)) => return Ok(Answer::Obstacle(obstacle)),
        sized => sized.and_then(Result::ok),
    };
    let method = Method { name: class.method.clone(), vector_bytes };
    let index = Index::with_method(usage, &test.key, method, &class.spelling);
    Ok(match (test.test, exists) {
        (Test::DistanceWithin, _) => Answer::Obstacle(Obstacle::DistanceNotBare {
            key: test.key.sql.clone(),
            operator: test.operator.clone(),
            creation: (!exists).then(|| usage.table.creation(&index.target)),
        }),
        (_, true) => Answer::Exists,
        (_, false) => Answer::Index(Box::new(index.because(Reason::ServesOperator {
            operator: test.operator.clone(),
            method: class.method.clone(),
            has_row_security: usage.table.has_row_security,
        }))),
    })
}

/// Gives the size of one vector, or what would make pgvector refuse the index.
fn vector_bytes(type_name: &str, dimensions: Option<u32>) -> Result<f64, Obstacle> {
    let (bytes, most) = match type_name {
        "halfvec" => (2.0, 4_000),
        "bit" => (0.125, 64_000),
        // A sparse vector in an index holds up to 1,000 values that are not zero.
        "sparsevec" if dimensions.is_some() => return Ok(800.0),
        _ => (4.0, 2_000),
    };
    match dimensions {
        Some(count) if count <= most => Ok(f64::from(count) * bytes),
        Some(dimensions @ ..=4_000) => Err(Obstacle::NeedsHalfvec { dimensions, most }),
        Some(dimensions) => {
            Err(Obstacle::NeedsQuantizing { type_name: type_name.into(), dimensions, most })
        }
        None => Err(Obstacle::NoDimensions { type_name: type_name.into() }),
    }
}

/// Gives the oid of a key's type, and the number in a type like `vector(3)`.
async fn type_of(
    reader: &mut Reader<'_>,
    usage: &Usage<'_>,
    key: &Key,
) -> Result<Option<(u32, Option<u32>)>, Error> {
    if key.is_column {
        let column = key.columns.first().and_then(|name| usage.table.column(name));
        return Ok(column.map(|column| (column.type_oid, column.type_modifier.try_into().ok())));
    }
    let number = key.sql.strip_suffix("))").and_then(|cast| cast.rsplit_once('('));
    // No row is read, so the expression is never worked out.
    let text = format!(
        "SELECT {OWN_MARK} pg_catalog.pg_typeof((SELECT {} FROM pg_catalog.unnest(NULL::{}[]) WHERE false))::oid",
        key.sql, usage.name
    );
    match reader.query(Query { text: &text, params: &[] }, Page { limit: 1, offset: 0 }).await {
        Ok(rows) => {
            let oid = rows.texts(0).next().flatten().and_then(|oid| oid.parse().ok());
            Ok(oid.map(|oid| (oid, number.and_then(|(_, digits)| digits.parse().ok()))))
        }
        Err(Error::Rejected(_) | Error::NoRead(_)) => Ok(None),
        Err(error) => Err(error),
    }
}
