//! Rare values, sort-and-limit and partial indexes.

use serde_json::json;

use super::{proven, suggest, targets};
use crate::support::{Database, assert_has, on_direct_servers, with_hypopg};

/// ANALYZE reads all of a table of this size, so its plans never vary.
const EVENTS: &str = "
    CREATE TABLE event AS
        SELECT g AS id, CASE WHEN g <= 300 THEN 7 ELSE 8 + g % 40 END AS store_id,
               timestamptz '2030-01-01' + g * interval '1 minute' AS created_at
        FROM generate_series(1, 30000) g;
    CREATE TABLE job AS
        SELECT g AS id, g % 2 AS tenant, g * 7 % 30011 AS rank,
               CASE WHEN g <= 60 THEN 'new' WHEN g <= 90 THEN 'failed' ELSE 'done' END::varchar(9) AS status,
               CASE WHEN g <= 1500 THEN 'fax' ELSE 'kind ' || g % 5 END AS kind,
               CASE WHEN g > 90 THEN timestamptz '2030-01-01' END AS done_at,
               CASE WHEN g <= 50 THEN 'boom' END AS error, g > 90 AS is_sent, repeat('x', 100) AS body
        FROM generate_series(1, 30000) g;
    CREATE TABLE store AS SELECT generate_series(7, 9) AS id;
    CREATE TABLE parted (LIKE event) PARTITION BY RANGE (id);
    CREATE TABLE part_1 PARTITION OF parted FOR VALUES FROM (0) TO (15000);
    CREATE TABLE part_2 PARTITION OF parted FOR VALUES FROM (15000) TO (MAXVALUE);
    INSERT INTO parted TABLE event;
    CREATE INDEX ON event (created_at); CREATE INDEX ON parted (created_at);
    ALTER TABLE job ADD PRIMARY KEY (id);
    ANALYZE event, job, store, parted";

const BY_STORE: &str = "public.event (store_id, created_at)";

/// Today, each reads nearly all of its table, at a cost that says otherwise.
#[rustfmt::skip]
const WALKS: &[(&str, &str)] = &[
    ("SELECT * FROM event WHERE store_id = 7 ORDER BY created_at DESC LIMIT 5", BY_STORE),
    ("SELECT * FROM event WHERE store_id = 7 AND created_at < '2031-01-01' ORDER BY created_at DESC, id DESC LIMIT 5", "public.event (store_id, created_at, id)"),
    ("SELECT max(created_at) FROM event WHERE store_id = 7", BY_STORE),
    ("SELECT * FROM parted WHERE store_id = 7 ORDER BY created_at DESC LIMIT 5", "public.parted (store_id, created_at)"),
    ("SELECT * FROM job WHERE kind = 'fax' ORDER BY id DESC LIMIT 5", "public.job (id) WHERE kind = 'fax'::text"),
    ("SELECT * FROM job WHERE done_at IS NULL ORDER BY id DESC LIMIT 1", "public.job (id) WHERE done_at IS NULL"),
];

#[rustfmt::skip]
const OTHERS: &[(&str, &[&str])] = &[
    ("SELECT * FROM store s, LATERAL (SELECT * FROM event WHERE store_id = s.id ORDER BY created_at DESC LIMIT 3) e", &[BY_STORE]),
    ("SELECT * FROM job WHERE status = 'new' ORDER BY rank LIMIT 5", &["public.job (status, rank)"]),
    ("SELECT * FROM job WHERE status <> 'done'", &["public.job (status) WHERE (status)::text <> 'done'::text"]),
    ("SELECT * FROM job WHERE error IS NOT NULL AND kind <> 'x'", &["public.job (error) WHERE error IS NOT NULL"]),
    ("SELECT * FROM job WHERE NOT is_sent ORDER BY rank LIMIT 5", &["public.job (rank) WHERE NOT is_sent"]),
    ("SELECT * FROM job WHERE status IN ('new', 'failed') ORDER BY rank LIMIT 5", &["public.job (rank) WHERE (status)::text = ANY ('{new,failed}'::text[])"]),
    ("SELECT * FROM event WHERE id < 200 ORDER BY created_at DESC LIMIT 20", &["public.event (id)"]),
    // Most rows pass these tests.
    ("SELECT * FROM job WHERE error IS NULL AND rank = 7", &["public.job (rank)"]),
    ("SELECT * FROM job WHERE status = 'done' ORDER BY id DESC LIMIT 5", &[]),
    ("SELECT * FROM job WHERE tenant = 1 AND is_sent ORDER BY id LIMIT 5", &[]),
    ("SELECT * FROM job WHERE status <> 'new'", &[]),
    ("SELECT * FROM job WHERE tenant = 1 LIMIT 5", &[]),
    ("SELECT * FROM event ORDER BY created_at DESC LIMIT 5", &[]),
];

fn rows_thrown_away(plan: &str) -> u32 {
    let counts = plan.lines().filter_map(|line| line.split_once("Rows Removed by Filter: "));
    counts.map(|(_, count)| count.parse::<u32>().unwrap()).sum()
}

async fn check(db: &Database, verified: bool) {
    db.execute(EVENTS).await;
    for (query, index) in WALKS {
        let before = db.column(&format!("EXPLAIN ANALYZE {query}")).await.join("\n");
        let (result, after) = proven(db, query, query, &[index]).await;
        assert!(rows_thrown_away(&before) > 28_000, "{before}");
        assert_eq!(rows_thrown_away(&after), 0, "{after}");
        assert_eq!(result["suggestions"][0]["verified"], verified);
        assert_has(
            &result["suggestions"][0]["reason"].to_string(),
            &["spread evenly", "30000 rows"],
        );
    }
    for (query, indexes) in OTHERS {
        proven(db, query, query, indexes).await;
    }

    let recorded = "SELECT * FROM event WHERE store_id = $1 ORDER BY created_at DESC LIMIT $2";
    proven(db, recorded, WALKS[0].0, &[BY_STORE]).await;
    let (result, _) = proven(
        db,
        "SELECT * FROM job WHERE status = $1",
        "SELECT * FROM job WHERE status = 'failed'",
        &["public.job (status)"],
    )
    .await;
    // Given the index, the planner takes it even for a third of these rows, so no value is supposed.
    let reason = result["suggestions"][0]["reason"].to_string();
    assert_eq!(reason.contains("a rare value of status"), !verified, "{result}");

    // A value that we supposed must not get into a predicate.
    let unknown = [
        "SELECT * FROM job WHERE kind = $1 ORDER BY id DESC LIMIT 5",
        "SELECT * FROM job WHERE tenant = $1",
    ];
    let result = suggest(&db.server(), &unknown).await;
    assert_eq!(targets(&result), [""; 0]);
    assert_has(&result["queries"][0].to_string(), &["spread evenly", "send it with those"]);

    let queries = [WALKS[0].0, WALKS[5].0];
    let text = db.server().text("suggest_indexes", json!({ "queries": queries })).await;
    assert_has(&text, &["cost today is misleading", "A partial index serves only"]);
}

#[test]
fn a_walk_that_limit_may_not_end_gets_an_index_that_the_planner_takes() {
    with_hypopg(async |db| check(db, true).await);
}

#[test]
fn without_hypopg_the_same_indexes_come_and_are_used() {
    on_direct_servers(async |db| check(db, false).await);
}
