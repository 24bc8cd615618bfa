//! The index search and the warnings about a plan agree with CREATE INDEX on what an index may hold.

use serde_json::{Value, json};

use super::{proven, suggest, suggestions, targets};
use crate::support::{Database, Server, assert_has, on_direct_servers, with_hypopg};

const VISITS: &str = "
    CREATE TYPE mood AS ENUM ('calm', 'cross');
    CREATE TABLE visit AS
        SELECT g AS id, g % 2 AS side, 'n' || g AS name, 'calm'::mood AS mood, ARRAY[g] AS tags, point(g, g) AS place,
               timestamptz '2030-01-01' + g * interval '1 hour' AS at, timestamp '2030-01-01' + g * interval '1 hour' AS wall,
               repeat('x', 200) AS body
        FROM generate_series(1, 12000) g;
    CREATE FUNCTION tidy(text) RETURNS text IMMUTABLE LANGUAGE plpgsql AS 'BEGIN RETURN $1; END';
    CREATE FUNCTION tidy(int) RETURNS text STABLE LANGUAGE plpgsql AS 'BEGIN RETURN $1; END';
    ANALYZE visit";

/// Each has an expression, a value that no row has, and whether CREATE INDEX takes the expression.
#[rustfmt::skip]
const CASES: &[(&str, &str, bool)] = &[
    // No list of well-known functions would have these.
    ("initcap(name)", "'x'", true),
    ("tidy(name)", "'x'", true),
    ("wall + interval '1 day'", "'2000-01-01'", true),
    // An expression on a timestamptz need not depend on the time zone.
    ("at - timestamptz '2030-01-01'", "'-1 day'", true),
    ("(at AT TIME ZONE 'UTC')::date", "'2000-01-01'", true),
    // Another function of the same name is immutable.
    ("tidy(id)", "'x'", false),
    ("to_tsvector(name)", "'x'", false),
    // These casts depend on a setting or on the catalogue.
    ("mood::text", "'x'", false),
    ("tags::text", "'x'", false),
    ("(at AT TIME ZONE 'UTC')::text", "'x'", false),
    ("at::date", "'2000-01-01'", false),
    // This is immutable, but a B-tree cannot hold its type.
    ("circle(place, 1)", "circle '<(0,0),9>'", false),
];

/// Gives the CREATE INDEX statements that a run of the query is advised to try.
async fn advised_by_warnings(server: &Server, query: &str) -> Vec<String> {
    let result = server.json("explain_query", json!({ "query": query, "analyze": true })).await;
    let findings = result["findings"].as_array().unwrap();
    assert!(findings.iter().any(|finding| finding["kind"] == "rows_discarded"), "{result}");
    let all = findings.iter().flat_map(|finding| finding["sql"].as_array().unwrap());
    all.filter_map(Value::as_str)
        .filter(|sql| sql.starts_with("CREATE INDEX"))
        .map(String::from)
        .collect()
}

async fn check(db: &Database) {
    db.execute(VISITS).await;
    let (server, owner) = (db.server(), db.connect().await);
    for &(expression, value, is_allowed) in CASES {
        let tried = format!("CREATE INDEX tried ON visit (({expression})); DROP INDEX tried");
        assert_eq!(owner.batch_execute(&tried).await.is_ok(), is_allowed, "{expression}");

        let query = format!("SELECT * FROM visit WHERE {expression} = {value}");
        let result = suggest(&server, &[&query]).await;
        let suggested = suggestions(&result).iter().map(|one| one["sql"].as_str().unwrap().into());
        for statements in [suggested.collect(), advised_by_warnings(&server, &query).await] {
            assert_eq!(statements.len(), usize::from(is_allowed), "{query}: {statements:?}");
            for sql in statements {
                db.execute(&sql.replacen(" ON ", " tried ON ", 1)).await;
                db.execute("DROP INDEX tried").await;
            }
        }
        if !is_allowed {
            assert_has(&result["queries"].to_string(), &["not known to be immutable"]);
        }
    }

    // A key that Postgres refuses outright does not cost the others their index.
    let mixed =
        "SELECT * FROM visit WHERE circle(place, 1) = circle '<(0,0),9>' AND initcap(name) = 'x'";
    assert_eq!(targets(&suggest(&server, &[mixed]).await), ["public.visit (initcap(name))"]);
    // A row is immutable and can be sorted, but no index can store it.
    let paged = "SELECT * FROM visit WHERE (id, side) > (11990, 0)";
    assert_eq!(advised_by_warnings(&server, paged).await, [""; 0]);
}

#[test]
fn an_expression_gets_an_index_just_if_postgres_would_build_it() {
    on_direct_servers(check);
}

#[test]
fn hypopg_changes_nothing_about_which_expressions_get_one() {
    with_hypopg(check);
}

#[test]
fn a_predicate_takes_a_test_of_times_only_if_it_is_immutable() {
    on_direct_servers(async |db| {
        db.execute(
            "CREATE TABLE lease AS
                 SELECT g AS id, CASE WHEN g <= 50 THEN date '2030-01-01' ELSE 'infinity' END AS ends, repeat('x', 200) AS body
                 FROM generate_series(1, 12000) g;
             ANALYZE lease",
        )
        .await;
        let query = "SELECT * FROM lease WHERE ends <> 'infinity'";
        proven(db, query, query, &["public.lease (ends) WHERE ends <> 'infinity'::date"]).await;
        let by_time_zone = format!("{query}::timestamptz");
        proven(db, &by_time_zone, &by_time_zone, &[]).await;
    });
}

#[test]
fn a_login_that_sees_only_a_view_is_told_of_an_expression_on_its_table() {
    on_direct_servers(async |db| {
        db.execute(VISITS).await;
        let role = db.role("viewer", "").await;
        db.execute(&format!(
            "CREATE VIEW seen AS TABLE visit; GRANT SELECT ON seen TO {role};
             CREATE SCHEMA closed; ALTER TABLE visit SET SCHEMA closed"
        ))
        .await;
        let (viewer, query) = (db.server_as(&role), "SELECT * FROM seen WHERE initcap(name) = 'x'");
        assert_eq!(targets(&suggest(&viewer, &[query]).await), ["closed.visit (initcap(name))"]);
        assert_eq!(advised_by_warnings(&viewer, query).await.len(), 1);
    });
}

#[test]
fn a_warning_does_not_take_an_index_with_other_parentheses_for_its_own() {
    on_direct_servers(async |db| {
        db.execute(VISITS).await;
        db.execute("CREATE INDEX ON visit ((id + side * 2))").await;
        let query = "SELECT * FROM visit WHERE (id + side) * 2 = 8";
        let expected = "CREATE INDEX CONCURRENTLY ON public.visit (((id + side) * 2));";
        assert_eq!(advised_by_warnings(&db.server(), query).await, [expected]);
    });
}
