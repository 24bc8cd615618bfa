//! The review works out the type of an expression, and whether it is immutable. Postgres says
//! whether it is right, by what it lets replace a view and what it lets into an index.

use super::review;
use crate::support::on_direct_servers;

const FIXTURE: &str = "
    CREATE TYPE mood AS ENUM ('sad');
    CREATE DOMAIN label AS varchar(30);
    CREATE FUNCTION careless(int) RETURNS int LANGUAGE plpgsql AS 'BEGIN RETURN 1; END';
    CREATE TABLE t (s smallint, i int, b bigint, n numeric(8, 2), r float8, t text, v varchar(10), c char(3), l label, yes bool,
                    d date, at timestamp, tz timestamptz, span interval, j jsonb, tags text[], m mood, u uuid)";

#[test]
fn types_and_immutability_are_those_that_postgres_finds() {
    let wrong = std::cell::RefCell::new(Vec::new());
    on_direct_servers(async |db| {
        db.execute(FIXTURE).await;
        let (client, server) = (db.connect().await, db.server().with("MAX_OUTPUT_CHARS", "200000"));
        let all: Vec<&str> = include_str!("expressions.sql")
            .lines()
            .filter(|line| !line.starts_with("--"))
            .collect();
        let view = |(number, value): (usize, &&str)| match value.starts_with("SELECT")
            || value.starts_with("WITH")
        {
            true => format!("CREATE OR REPLACE VIEW v{number} AS {value};"),
            false => format!("CREATE OR REPLACE VIEW v{number} AS SELECT {value} FROM t;"),
        };
        let views: String = all.iter().enumerate().map(view).collect();
        db.execute(&views).await;
        let replaced = review(&server, &views).await;
        for (value, step) in all.iter().zip(replaced["statements"].as_array().unwrap()) {
            if step["verdict"] != "caution" {
                wrong.borrow_mut().push(format!("{value}: {} {}", step["fails"], step["unknown"]));
            }
        }
        assert_eq!(replaced["statement_count"], all.len());

        let values =
            all.iter().filter(|value| !value.starts_with("SELECT") && !value.starts_with("WITH"));
        let indexes: Vec<String> =
            values.map(|value| format!("CREATE INDEX ON t (i) WHERE ({value}) IS NULL")).collect();
        let found = review(&server, &indexes.join(";")).await;
        assert_eq!(found["truncated"], false);
        for (sql, step) in indexes.iter().zip(found["statements"].as_array().unwrap()) {
            let is_refused = client.batch_execute(sql).await.is_err();
            if step["fails"].is_array() != is_refused || step["unknown"].is_array() {
                wrong.borrow_mut().push(format!(
                    "{sql} is refused: {is_refused}, {} {}",
                    step["fails"], step["unknown"]
                ));
            }
        }
    });
    assert!(wrong.borrow().is_empty(), "{}", wrong.borrow().join("\n"));
}

/// The views that come with Postgres are long, and were not written for this test.
#[test]
fn no_view_of_the_system_is_said_to_fail() {
    on_direct_servers(async |db| {
        let copies = "SELECT format('CREATE OR REPLACE VIEW public.%I AS %s', 'copy_' || viewname, definition) FROM pg_views
                      WHERE schemaname IN ('pg_catalog', 'information_schema') AND viewname !~ 'pg_stats'";
        let script = db.column(copies).await;
        assert!(script.len() > 100);
        db.execute(&script.concat()).await;
        let server = db.server().with("MAX_OUTPUT_CHARS", "200000");
        for some in script.chunks(50) {
            let found = review(&server, &some.concat()).await;
            let fails = found["statements"]
                .as_array()
                .unwrap()
                .iter()
                .filter(|step| step["fails"].is_array());
            assert_eq!(
                fails
                    .map(|step| format!("{} {}\n", step["sql"], step["fails"]))
                    .collect::<String>(),
                ""
            );
        }
    });
}
