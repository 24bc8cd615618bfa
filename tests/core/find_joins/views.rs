//! Keys as views show them.

use super::{clauses, paths};
use crate::support::{assert_has, on_every_backend, on_real_servers};

const SHOP: &str = r#"
    CREATE TABLE buyers (id int PRIMARY KEY, name text);
    CREATE TABLE sales (id int PRIMARY KEY, who int NOT NULL REFERENCES buyers, total int);
    CREATE TABLE refunds (id int PRIMARY KEY, what int NOT NULL REFERENCES sales);
    INSERT INTO buyers VALUES (1, 'a'), (2, 'b'); INSERT INTO sales VALUES (10, 1, 5), (11, 1, 6), (12, 2, 7); INSERT INTO refunds VALUES (1, 10);
    CREATE VIEW big_sales AS SELECT total AS "} :resorigtbl {", who AS client, id AS number FROM sales WHERE total > 5;
    CREATE VIEW report AS WITH inner_query AS (SELECT number, client FROM big_sales)
        SELECT (SELECT id FROM buyers LIMIT 1) AS first, client AS patron FROM inner_query ORDER BY number;
    CREATE MATERIALIZED VIEW spending AS SELECT patron AS spender, count(*) FROM report GROUP BY patron;
    CREATE VIEW names AS SELECT name, id AS reference FROM buyers;
    CREATE VIEW computed AS SELECT who + 0 AS who, id + 1 AS buyer_id FROM sales"#;

#[test]
fn a_key_is_followed_through_renamings_and_layers() {
    on_every_backend(async |db| {
        db.execute(SHOP).await;
        let server = db.server();
        assert_eq!(
            clauses(&server, "big_sales", "buyers").await,
            [
                "FROM big_sales JOIN buyers ON buyers.id = big_sales.client /* key followed through a view */"
            ]
        );
        for (from, to, on, rows) in [
            ("report", "buyers", "buyers.id = report.patron", "2"),
            ("buyers", "spending", "spending.spender = buyers.id", "2"),
            ("refunds", "big_sales", "big_sales.number = refunds.what", "0"),
            ("big_sales", "names", "names.reference = big_sales.client", "2"),
            ("names", "buyers", "buyers.id = names.reference", "2"),
        ] {
            let found = paths(&server, from, to).await;
            let sql = found[0]["sql"].as_str().unwrap();
            assert_eq!(found.len(), 1, "{found:#?}");
            assert_has(sql, &[on]);
            assert_eq!(found[0]["steps"][0]["multiplies_rows"], to == "spending", "{sql}");
            assert_eq!(db.value(&format!("SELECT count(*) {sql}")).await, rows, "{sql}");
        }
        assert_eq!(clauses(&server, "computed", "buyers").await, [""; 0]);
    });
}

#[test]
fn views_stand_in_for_tables_that_the_login_cannot_read() {
    on_real_servers(async |db| {
        let role = db.role("analyst", "").await;
        db.execute(SHOP).await;
        db.execute(&format!("GRANT SELECT ON refunds, big_sales, names TO {role}; GRANT SELECT (first) ON report TO {role}")).await;
        let server = db.server_as(&role);
        let found = paths(&server, "refunds", "names").await;
        assert_eq!(found.len(), 1);
        assert_eq!(found[0]["tables"][1], "public.big_sales");
        assert_eq!(found[0]["steps"][0]["constraint"], "refunds_what_fkey");
        assert_eq!(found[0]["steps"][1]["constraint"], "");
        assert_eq!(clauses(&server, "report", "names").await, [""; 0]);
    });
}

#[test]
fn a_view_that_joins_keeps_inferred_keys_and_may_repeat_rows() {
    on_every_backend(async |db| {
        db.execute(
            "CREATE TABLE cities (id int PRIMARY KEY); CREATE TABLE shops (id int PRIMARY KEY, city_id int); CREATE TABLE tills (shop_id int);
             CREATE VIEW pairs AS SELECT a.id AS one, b.id AS other FROM shops a JOIN shops b USING (city_id)",
        )
        .await;
        let found = clauses(&db.server(), "tills", "pairs").await;
        for (clause, column) in found.iter().zip(["one", "other"]) {
            assert_has(
                clause,
                &[&format!("pairs.{column} = tills.shop_id /* inferred"), "may multiply rows"],
            );
        }
        assert_eq!(found.len(), 2);
    });
}
