//! The report while other transactions lock, drop and create what it looks at.

use std::cell::Cell;

use serde_json::{Value, json};

use super::{TOOL, findings, text};
use crate::support::{assert_has, on_direct_servers};

/// Something for every check that prints or measures an object, with `@` in each name.
const FAULTS: &str = "
    CREATE TABLE t@ (id serial PRIMARY KEY, parent int REFERENCES t@, note text);
    SELECT setval('t@_id_seq', 2100000000);
    CREATE INDEX ON t@ (parent) WHERE parent IS NOT NULL;
    CREATE INDEX ON t@ (lower(note)) WHERE id > 0;
    CREATE INDEX twin@ ON t@ (lower(note)) WHERE id > 0;
    CREATE INDEX broken@ ON t@ (note, id);
    UPDATE pg_index SET indisvalid = false WHERE indexrelid = 'broken@'::regclass;
    CREATE TABLE p@ (id int) PARTITION BY LIST (id);
    CREATE TABLE part@ PARTITION OF p@ DEFAULT;
    ALTER TABLE p@ ENABLE ROW LEVEL SECURITY;
    GRANT SELECT ON part@ TO PUBLIC;
    CREATE POLICY open ON p@ USING (true) WITH CHECK (id IN (SELECT id FROM t@));
    CREATE POLICY own ON p@ AS RESTRICTIVE FOR SELECT USING (id = current_setting('app.id')::int);
    CREATE FUNCTION f@() RETURNS bigint LANGUAGE sql STABLE SECURITY DEFINER RETURN (SELECT count(*) FROM t@);
    CREATE VIEW v@ AS SELECT * FROM p@ WHERE id = f@();
    CREATE VIEW agent_api.s@ AS SELECT id FROM t@ WHERE id = f@();";

const DROP: &str = "DROP TABLE t@, p@ CASCADE";

/// Not their remediations, which depend on the roles that other tests have made.
fn about(result: &Value, mark: &str) -> Vec<String> {
    let marked = findings(result).iter().filter(|f| text(f, "object").contains(mark));
    marked.map(|f| ["level", "check", "detail"].map(|field| text(f, field)).join(" ")).collect()
}

#[test]
fn a_locked_object_costs_no_wait_and_no_other_finding() {
    on_direct_servers(async |db| {
        db.execute("CREATE SCHEMA agent_api").await;
        for mark in ["_held", "_free"] {
            db.execute(&FAULTS.replace('@', mark)).await;
        }
        let toast = "SELECT reltoastrelid::regclass FROM pg_class WHERE relname = 't_held'";
        let reindex_toast = format!("REINDEX TABLE {}", db.value(toast).await);
        let server = db.privileged_server().with("MAX_OUTPUT_CHARS", "200000");
        let free = about(&server.json(TOOL, json!({})).await, "_free");
        assert!(free.len() >= 10, "{free:#?}");

        // Each lock, and the checks that must own up to a gap.
        let locks: [(&str, &[&str]); 8] = [
            ("LOCK t_held", &["always_true_policy", "scoped_view_without_barrier"]),
            ("LOCK ONLY p_held", &["policy_calls_function_per_row", "overlapping_policies"]),
            ("LOCK part_held", &[]),
            ("DROP INDEX twin_held, broken_held", &["always_true_policy"]),
            ("REINDEX INDEX twin_held", &[]),
            (&reindex_toast, &[]),
            ("DROP SEQUENCE t_held_id_seq CASCADE", &["sequence_near_limit"]),
            ("DROP VIEW agent_api.s_held", &["scoped_view_without_tenant_filter", "s_held"]),
        ];
        let unspoiled = async |lock: &str, gaps: &[&str]| {
            let result = server.json(TOOL, json!({})).await;
            let skipped = result["skipped"].to_string();
            assert_eq!(about(&result, "_free"), free, "{lock}");
            assert!(
                !skipped.contains("SQLSTATE") && !skipped.contains("_free"),
                "{lock}: {skipped}"
            );
            assert_has(&skipped, gaps);
        };
        let (holder, waiter) = (db.connect().await, db.connect().await);
        for (lock, gaps) in locks {
            holder.batch_execute(&format!("BEGIN; {lock}")).await.unwrap();
            unspoiled(lock, gaps).await;
            holder.batch_execute("ROLLBACK").await.unwrap();
        }

        holder.batch_execute("BEGIN; TABLE t_held").await.unwrap();
        let look = async {
            db.eventually("SELECT count(*) = 1 FROM pg_locks WHERE NOT granted AND relation = 't_held'::regclass").await;
            unspoiled("an awaited lock", &["always_true_policy", "p_held"]).await;
            holder.batch_execute("ROLLBACK").await.unwrap();
        };
        tokio::join!(waiter.batch_execute("BEGIN; LOCK t_held; ROLLBACK"), look).0.unwrap();
    });
}

#[test]
fn objects_that_come_and_go_spoil_no_report() {
    on_direct_servers(async |db| {
        db.execute(&format!("CREATE SCHEMA agent_api; {}", FAULTS.replace('@', "_kept"))).await;
        let server = db.privileged_server().with("MAX_OUTPUT_CHARS", "200000");
        let kept = about(&server.json(TOOL, json!({})).await, "_kept");
        assert!(kept.len() >= 10, "{kept:#?}");

        let (migrator, is_done) = (db.connect().await, Cell::new(false));
        let migrate = async {
            while !is_done.get() {
                for step in [FAULTS, DROP] {
                    migrator.batch_execute(&step.replace('@', "_brief")).await.unwrap();
                }
            }
        };
        let look = async {
            for _ in 0..20 {
                let result = server.json(TOOL, json!({})).await;
                assert_eq!(about(&result, "_kept"), kept);
                assert!(!result["skipped"].to_string().contains("SQLSTATE"), "{result:#}");
            }
            is_done.set(true);
        };
        tokio::join!(migrate, look);
    });
}
