//! Indexes other than B-trees.

use serde_json::Value;

use super::{proven, suggest, suggestions, targets};
use crate::support::{Database, assert_has, on_direct_servers, with_hypopg, with_pgvector};

const DOCUMENTS: &str = "
    CREATE TABLE doc AS
        SELECT g AS id, g % 2 AS side, jsonb_build_object('ref', 'r' || g, 'k' || g % 500, 1, 'in', jsonb_build_object('n', g), 'all', true) AS data,
               ARRAY['t' || g % 1000] AS tags, md5(g::text)::varchar(40) AS title, 'word' || g || ' text' AS body,
               int4range(g, g + 3) AS span, point(g % 100, g / 100) AS place, '10.0.0.0'::inet + g AS address
        FROM generate_series(1, 12000) g;
    ANALYZE doc";

#[rustfmt::skip]
const CASES: &[(&str, &[&str])] = &[
    (r#"WHERE data @> '{"ref": "r5"}'"#, &["public.doc USING gin (data jsonb_path_ops)"]),
    (r#"WHERE '{"ref": "r5"}' <@ data AND side = 1"#, &["public.doc USING gin (data jsonb_path_ops)"]),
    (r#"WHERE data->'in' @> '{"n": 5}'"#, &["public.doc USING gin ((data -> 'in'::text) jsonb_path_ops)"]),
    ("WHERE data ? 'k5'", &["public.doc USING gin (data)"]),
    ("WHERE tags && '{t5}'", &["public.doc USING gin (tags)"]),
    ("WHERE to_tsvector('english', body) @@ to_tsquery('english', 'word5')", &["public.doc USING gin (to_tsvector('english'::regconfig, body))"]),
    ("WHERE title ILIKE '%abcd%' OR body LIKE '%d777 %'", &["public.doc USING gin (body more.gin_trgm_ops)", "public.doc USING gin (title more.gin_trgm_ops)"]),
    ("WHERE span @> 5", &["public.doc USING gist (span)"]),
    ("WHERE address << '10.0.1.0/28'", &["public.doc USING gist (address inet_ops)"]),
    ("ORDER BY place <-> '(5,5)' LIMIT 3", &["public.doc USING gist (place)"]),
    ("ORDER BY body OPERATOR(more.<->) 'word55' LIMIT 3", &["public.doc USING gist (body more.gist_trgm_ops)"]),
    (r#"WHERE data @> '{"all": true}' AND id = 5"#, &["public.doc (id)"]),
    (r#"WHERE data @> '{"all": true}'"#, &[]),
    (r#"WHERE data @> '{"ref": "r5"}' OR id % 7 <> side"#, &[]),
    (r#"WHERE data <@ '{"ref": "r5"}'"#, &[]),
    ("WHERE title LIKE '%ab%'", &[]),
    ("WHERE to_tsvector(body) @@ 'word5'", &[]),
    ("ORDER BY place <-> '(5,5)'", &[]),
];

fn reason(result: &Value) -> &str {
    result["queries"][0]["reason"].as_str().unwrap()
}

async fn check(db: &Database) {
    db.execute(DOCUMENTS).await;
    let result = suggest(&db.server(), &["SELECT * FROM doc WHERE title ILIKE $1"]).await;
    assert_eq!(targets(&result), [""; 0]);
    assert_has(reason(&result), &["CREATE EXTENSION pg_trgm;", "USING gin (title gin_trgm_ops);"]);

    db.execute("CREATE SCHEMA more; CREATE EXTENSION pg_trgm SCHEMA more").await;
    for (rest, indexes) in CASES {
        let query = format!("SELECT * FROM doc {rest}");
        let (result, _) = proven(db, &query, &query, indexes).await;
        for one in suggestions(&result).iter().filter(|one| one.to_string().contains("USING")) {
            assert!(one["verified"] == false && one["cost_after"].is_null(), "{one}");
            assert_has(&one["reason"].to_string(), &["Not checked by the planner"]);
        }
    }
}

#[test]
fn a_search_gets_the_operator_class_that_serves_it() {
    on_direct_servers(check);
}

#[test]
fn hypopg_does_not_lend_its_word_to_what_it_cannot_try() {
    with_hypopg(check);
}

#[test]
fn nearest_neighbours_get_hnsw_with_a_word_that_it_is_approximate() {
    with_pgvector(async |db| {
        db.execute(
            "CREATE TABLE item AS
                 SELECT g AS id, v::vector(3) AS e, v::halfvec(3) AS half, v::vector AS unsized,
                        NULL::vector(3072) AS wide, g::bit(16) AS bits
                 FROM generate_series(1, 4000) g, LATERAL (SELECT ARRAY[g % 17 + 1, g % 101, g % 53] AS v) made;
             ANALYZE item",
        )
        .await;
        let query = |order| format!("SELECT id FROM item ORDER BY {order} LIMIT 5");
        for (order, key) in [
            ("e <-> '[1,1,1]'", "e vector_l2_ops"),
            ("'[1,1,1]' <=> e", "e vector_cosine_ops"),
            ("half <#> (SELECT half FROM item LIMIT 1)", "half halfvec_ip_ops"),
            ("unsized::halfvec(3) <+> '[1,1,1]'", "((unsized)::halfvec(3)) halfvec_l1_ops"),
            ("bits <~> 5::bit(16)", "bits bit_hamming_ops"),
        ] {
            let index = format!("public.item USING hnsw ({key})");
            let (result, _) = proven(db, &query(order), &query(order), &[&index]).await;
            assert_has(
                &result["suggestions"][0].to_string(),
                &["approximate", r#""verified":false"#],
            );
        }
        for (order, advice) in [
            ("1 - (e <=> '[1,1,1]') DESC", "(e vector_cosine_ops);"),
            ("e <-> '[1,1,1]', id", "with no other key"),
            ("unsized <-> $1", "number of dimensions"),
            ("wide <=> $1", "halfvec(3072)"),
        ] {
            let result = suggest(&db.server(), &[&query(order)]).await;
            assert_eq!(targets(&result), [""; 0]);
            assert_has(reason(&result), &[advice]);
        }

        // An index for one distance is no use for another, and a few rows are best sorted exactly.
        db.execute("CREATE INDEX ON item USING ivfflat (e vector_l2_ops) WITH (lists = 10)").await;
        let few = "SELECT * FROM item WHERE id < 20 ORDER BY half <-> $1 LIMIT 5";
        let result = suggest(&db.server(), &[&query("e <-> $1"), &query("e <=> $1"), few]).await;
        assert_eq!(
            targets(&result),
            ["public.item (id)", "public.item USING hnsw (e vector_cosine_ops)"]
        );
    });
}
