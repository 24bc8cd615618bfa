//! On a schema like a real application's, the default replies answer the question and stay short.

use serde_json::json;

use crate::support::{assert_has, on_newest_server};

const TABLES: &str = "
    CREATE TABLE tenant (id bigint PRIMARY KEY, name text);
    CREATE TABLE account (id bigint PRIMARY KEY, title text, amount int);
    DO $$DECLARE name text; BEGIN
        FOR name IN
            SELECT area || part
            FROM unnest('{invoices,accounts,products,orders,tickets,shipments,campaigns,plans,teams,payouts}'::text[]) area,
                 unnest('{\"\",_lines,_notes,_events,_tags,_exports,_rules,_limits,_metadata,_versions,_reminders,_owners,_files,_taxes,_links}'::text[]) part
        LOOP EXECUTE format('CREATE TABLE %I (id bigint PRIMARY KEY, tenant_id bigint REFERENCES tenant, title varchar(200),
                 amount numeric(12, 2), is_active boolean, created_at timestamptz, updated_at timestamptz)', name);
        END LOOP;
    END$$";
const APPLICATION: &str = include_str!("../../benches/lib/application.sql");

#[test]
fn listings_and_advice_are_short_and_lose_nothing_silently() {
    on_newest_server(async |db| {
        db.execute(TABLES).await;
        db.execute(APPLICATION).await;
        let server = db.admin();
        let overview = server.text("list_tables", json!({})).await;
        assert!(overview.len() <= 10_000, "{overview}");
        let names = "SELECT relname FROM pg_class \
             WHERE relnamespace = 'public'::regnamespace AND relkind IN ('r', 'v')";
        let words: Vec<&str> = overview.split([' ', ',', '\n']).collect();
        for name in db.column(names).await {
            assert!(words.contains(&name.as_str()), "{name}");
        }
        let central = "SELECT confrelid::regclass FROM pg_constraint WHERE contype = 'f' \
             GROUP BY 1 ORDER BY count(*) DESC LIMIT 1";
        assert_has(&overview, &[&format!("|{}|", db.value(central).await), "Columns are left out"]);

        let found = server.text("list_tables", json!({ "search": "overdue invoices" })).await;
        assert!(found.len() <= 6_000, "{found}");
        assert_has(&found, &["- public.invoices: id "]);

        let asked = json!({ "category": "performance" });
        let advice = server.text("get_advisors", asked.clone()).await;
        assert!(advice.len() <= 8_000, "{advice}");
        for total in server.json("get_advisors", asked).await["by_check"].as_array().unwrap() {
            assert_has(&advice, &[total["check"].as_str().unwrap()]);
        }
    });
}

#[test]
fn a_dry_run_on_a_wide_table_shows_the_key_and_what_changed() {
    on_newest_server(async |db| {
        db.execute(
            "CREATE TABLE t (a int, b int, c int, id int PRIMARY KEY, d int, e int, f int, \
                 twice int GENERATED ALWAYS AS (e * 2) STORED);
             INSERT INTO t VALUES (0, 0, 0, 7, 0, 1, 0)",
        )
        .await;
        let update = json!({ "query": "UPDATE t SET e = 2", "dry_run": true });
        let text = db.admin().text("execute_sql", update.clone()).await;
        assert_has(&text, &["|id|e|twice|", "|7|1|2|", "|7|2|4|", "leaves out 5 columns"]);
        assert_eq!(db.admin().json("execute_sql", update).await["after"][0]["a"], 0);
    });
}
