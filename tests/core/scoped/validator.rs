//! The validator, which answers before any connection opens.

use super::{offline, query_error};
use crate::support::block_on;

/// The reason, or `None` if the query went on towards the database.
fn refusal(sql: &str) -> Option<String> {
    let server = offline();
    let error = block_on(query_error(&server, sql));
    (server.host.connections.get() == 0).then_some(error)
}

#[track_caller]
fn assert_refused(reason: &str, queries: &[&str]) {
    for sql in queries {
        let refusal = refusal(sql).unwrap_or_default();
        assert!(refusal.contains(reason), "{sql:.200} gave {refusal:?}");
    }
}

#[test]
fn each_refusal_has_its_reason() {
    assert_refused("empty", &["", " \n", "-- nothing", "/* */ ;"]);
    assert_refused("several statements", &["TABLE notes; TABLE notes", "TABLE notes; COMMIT"]);
    assert_refused("backtick", &["```sql\nTABLE notes\n```"]);
    assert_refused(
        "only a SELECT",
        &[
            "DELETE FROM notes",
            "EXPLAIN TABLE notes",
            "SHOW role",
            "SET ROLE none",
            "DO $$ BEGIN END $$",
            "SELECT * INTO copy FROM notes",
            "SELECT * FROM notes FOR UPDATE",
            "WITH n AS (TABLE notes) INSERT INTO notes TABLE n",
            "WITH gone AS (DELETE FROM notes RETURNING *) TABLE gone",
        ],
    );
    assert_refused(
        "no relation",
        &[
            "SELECT 1",
            "VALUES (1)",
            "SELECT * FROM generate_series(1, 2)",
            "WITH a AS (SELECT 1) TABLE a",
            "WITH RECURSIVE a AS (SELECT 1 UNION TABLE a) TABLE a",
        ],
    );
}

#[test]
fn another_schema_is_found_anywhere_in_the_tree() {
    for place in [
        "TABLE @",
        "SELECT * FROM ONLY (@)",
        "SELECT * FROM notes, @",
        "SELECT * FROM (notes JOIN @ ON true)",
        "SELECT (SELECT 1 FROM @) FROM notes",
        "SELECT ARRAY(TABLE @) FROM notes",
        "TABLE notes EXCEPT TABLE @",
        "SELECT * FROM notes WHERE EXISTS (SELECT FROM @)",
        "SELECT * FROM notes, LATERAL (TABLE @) x",
        "WITH unused AS (TABLE @) TABLE notes",
        "TABLE notes ORDER BY (TABLE @)",
        "TABLE notes LIMIT (TABLE @)",
        "SELECT count(*) FILTER (WHERE id IN (TABLE @)) FROM notes",
        "SELECT * FROM notes, f((TABLE @))",
        "SELECT CASE WHEN true THEN (TABLE @) END FROM notes",
        "WITH t AS (TABLE notes) TABLE @",
    ] {
        for name in
            ["private.t", "db.private.t", "\"AGENT_API\".t", "private /* */ . t", "PG_class"]
        {
            assert_refused("another schema", &[&place.replace('@', name)]);
        }
    }
}

#[test]
fn a_cte_name_is_exempt_only_within_its_scope() {
    assert_refused(
        "another schema",
        &[
            "WITH pg_class AS (TABLE pg_class) TABLE notes",
            "WITH a AS (TABLE pg_class), pg_class AS (TABLE notes) TABLE a",
            "SELECT * FROM (WITH pg_class AS (TABLE notes) TABLE pg_class) a, pg_class",
            "(WITH pg_class AS (TABLE notes) TABLE pg_class) UNION TABLE pg_class",
            "WITH \"PG_CLASS\" AS (TABLE notes) TABLE pg_class",
        ],
    );
    for sql in [
        "WITH pg_x AS (TABLE notes), b AS (TABLE PG_X) SELECT (TABLE pg_x) FROM b",
        "WITH pg_x AS (TABLE notes) TABLE pg_x UNION TABLE pg_x UNION TABLE pg_x LIMIT (TABLE pg_x)",
        "WITH pg_x AS (TABLE notes) (TABLE pg_x) UNION (TABLE pg_x)",
        "WITH RECURSIVE a AS (TABLE pg_x), pg_x AS (TABLE notes UNION TABLE pg_x) TABLE a",
        "WITH notes AS (TABLE notes) TABLE notes",
    ] {
        assert_eq!(refusal(sql), None, "{sql}");
    }
}

#[test]
fn real_queries_go_through() {
    let list = |item: &str, separator, count| vec![item; count].join(separator);
    for sql in [
        "\u{feff}-- why\r\n(select * from AGENT_API.Notes) ;; ",
        r#"SELECT 'a;b', $$ private.t; $$ FROM "agent_api".U&"not\0065s" AS private WHERE private.id = $1"#,
        "SELECT extract(year FROM n.at), substring(n.body FROM 1 FOR 2), a IS DISTINCT FROM n.b FROM notes n",
        "SELECT id AS update, body delete, pg_catalog.now() FROM notes TABLESAMPLE SYSTEM (1)",
        "SELECT * FROM notes, JSON_TABLE(body, '$' COLUMNS (a int PATH '$.a')) j FETCH FIRST 1 ROW ONLY",
        "SELECT sum(id) OVER w FROM notes GROUP BY ROLLUP (id) WINDOW w AS (ORDER BY id ROWS 1 PRECEDING)",
        &format!("SELECT * FROM notes WHERE id IN ({})", list("12345", ", ", 10_000)),
        &format!("SELECT * FROM notes WHERE id IN ({})", list("-1", ",", 5_000)),
        &format!("SELECT * FROM notes, (VALUES {}) v", list("(1, 'a')", ",", 3_000)),
        &format!("SELECT * FROM notes WHERE {}", list("id = 1", " OR ", 900)),
        &format!("SELECT CASE {} END FROM notes", list("WHEN id = 1 THEN 2", " ", 1_000)),
        &format!("{}notes{}", "SELECT * FROM (".repeat(50) + "TABLE ", ") q".repeat(50)),
        &list("SELECT id FROM notes", " UNION ALL ", 300),
    ] {
        assert_eq!(refusal(sql), None, "{sql:.200}");
    }
}

#[test]
fn deep_and_long_input_is_refused() {
    let select = |piece: &str, count| format!("SELECT {}1 FROM notes", piece.repeat(count));
    assert_refused(
        "too deeply",
        &[
            &select("(", 20_000),
            &select("ARRAY[", 201),
            &select("NOT ", 5_000),
            &select("- ", 9_000),
            &select("CASE WHEN ", 3_000),
            &select("1 = NOT ", 3_000),
        ],
    );
    assert_refused(
        "too long",
        &[&select("1+", 45_000), &select("1+", 9_000), &select("1,", 30_000)],
    );
}

/// A panic or an overflow in the parser would end this test.
#[test]
fn token_soup_is_answered() {
    let words: Vec<&str> = "select from where ( ( ) ) , , [ ] . * + - :: : = => || notes a 1 'x' E'\\ $1 \"q\" U&\"\\ é as \
        with recursive case when then else end not and in is null between join on using lateral union order by group \
        limit only values table array row cast over filter interval at collate operator exists for into xmltable \
        json_table json_object columns extract trim insert delete set create function begin atomic explain"
        .split(' ')
        .collect();
    let mut random = fastrand::Rng::with_seed(1);
    for round in 0..1_500 {
        let soup: String = (0..random.usize(1..12))
            .flat_map(|_| [words[random.usize(..words.len())], " "])
            .collect();
        let sql = format!("SELECT {}", soup.repeat(if round % 50 == 0 { 900 } else { 1 }));
        assert!(refusal(&sql).is_none_or(|reason| reason.starts_with("Refused")), "{sql:.200}");
    }
}
