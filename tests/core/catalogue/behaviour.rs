//! A description has all that decides what a read or a write of the table does.

use serde_json::json;

use super::{named, pluck};
use crate::support::{assert_has, notes, on_direct_servers, on_every_backend, on_real_servers};

#[test]
fn triggers_rules_and_every_kind_of_constraint_are_shown() {
    on_every_backend(async |db| {
        db.execute(
            "CREATE TABLE rooms (id int PRIMARY KEY DEFERRABLE, code int UNIQUE);
             CREATE DOMAIN positive AS int DEFAULT 1 CHECK (VALUE > 0); CREATE DOMAIN few AS positive CHECK (VALUE < 9);
             CREATE TABLE stays (room int REFERENCES rooms (code) MATCH FULL ON UPDATE CASCADE ON DELETE SET NULL (room) INITIALLY DEFERRED,
                                 guests few, name text COLLATE \"C\", during tsrange, EXCLUDE USING gist (during WITH &&));
             CREATE FUNCTION swallow() RETURNS trigger LANGUAGE plpgsql AS 'BEGIN RETURN NULL; END';
             CREATE TRIGGER gone BEFORE INSERT ON stays FOR EACH ROW EXECUTE FUNCTION swallow();
             CREATE TRIGGER off AFTER UPDATE ON stays EXECUTE FUNCTION swallow(); ALTER TABLE stays DISABLE TRIGGER off;
             CREATE RULE keep AS ON DELETE TO stays DO INSTEAD NOTHING; CREATE POLICY idle ON stays USING (false)",
        )
        .await;
        let (server, stays) = (db.server(), json!({ "table": "stays" }));
        assert_has(
            &server.text("describe_table", stays.clone()).await,
            &[
                "- `gone` `BEFORE INSERT ON public.stays FOR EACH ROW EXECUTE FUNCTION public.swallow()`\n",
                "public.swallow()`, disabled",
                "- `keep` `ON DELETE TO public.stays DO INSTEAD NOTHING`",
                "`EXCLUDE USING gist (during WITH &&)`",
                "`gist (during)`, of an exclusion constraint",
                "ON DELETE `SET NULL (room)`, ON UPDATE CASCADE, MATCH FULL, DEFERRABLE INITIALLY DEFERRED",
                "`integer DEFAULT 1 CHECK (VALUE",
                "`name text COLLATE \"C\"`",
                "no policy applies",
            ],
        );
        let found = server.json("describe_table", stays.clone()).await;
        assert_eq!(pluck(&found["triggers"], "state"), json!(["enabled", "disabled"]));
        assert_eq!(found["foreign_keys"][0]["on_update"], "CASCADE");
        assert_eq!(
            named(&found["columns"], "guests")["domain_checks"].as_array().unwrap().len(),
            2
        );
        let rooms = server.text("describe_table", json!({ "table": "rooms" })).await;
        assert_has(&rooms, &["`PRIMARY KEY (id) DEFERRABLE`", "ON UPDATE CASCADE"]);

        db.execute("ALTER TABLE stays DISABLE TRIGGER ALL, ENABLE ROW LEVEL SECURITY, FORCE ROW LEVEL SECURITY").await;
        let text = server.text("describe_table", stays).await;
        assert_has(&text, &["its triggers are disabled", "on for the owner too"]);
    });
}

#[test]
fn each_version_is_described_in_its_own_terms() {
    on_direct_servers(async |db| {
        db.execute(
            "CREATE UNLOGGED TABLE t (a int UNIQUE NULLS NOT DISTINCT); CREATE MATERIALIZED VIEW empty AS SELECT 1 WITH NO DATA;
             CREATE VIEW v WITH (security_invoker) AS TABLE t WITH CHECK OPTION;
             CREATE TABLE log (k int) PARTITION BY LIST (k); CREATE TABLE log_1 PARTITION OF log DEFAULT;
             CREATE TRIGGER quiet BEFORE UPDATE ON log_1 FOR EACH ROW EXECUTE FUNCTION suppress_redundant_updates_trigger()",
        )
        .await;
        let describe =
            async |table| db.server().text("describe_table", json!({ "table": table })).await;
        assert_has(&describe("t").await, &["Unlogged", "`UNIQUE NULLS NOT DISTINCT (a)`"]);
        assert_has(&describe("v").await, &["security_invoker=true, check_option='cascaded'"]);
        assert_has(&describe("empty").await, &["Not populated"]);
        assert_has(&describe("log").await, &["Triggers on partitions only: 1."]);
        if db.backend.name != "PostgreSQL 18" {
            return;
        }
        db.execute(
            "CREATE TABLE terms (id int4range, during daterange, PRIMARY KEY (id, during WITHOUT OVERLAPS));
             CREATE TABLE newest (id int4range, during daterange, a int CHECK (a > 0) NOT ENFORCED, twice int GENERATED ALWAYS AS (a * 2),
                                  FOREIGN KEY (id, PERIOD during) REFERENCES terms NOT ENFORCED);
             INSERT INTO newest DEFAULT VALUES; ALTER TABLE newest ADD NOT NULL a NOT VALID",
        )
        .await;
        assert_has(&describe("terms").await, &["`PRIMARY KEY (id, during WITHOUT OVERLAPS)`"]);
        assert_has(
            &describe("newest").await,
            &[
                "(a * 2) VIRTUAL`",
                "`a integer`, NOT NULL for new rows only",
                "(a > 0) NOT ENFORCED",
                "PERIOD, NOT ENFORCED",
            ],
        );
        let listing = db.server().json("list_tables", json!({ "search": "newest" })).await;
        assert_eq!(named(&listing["columns"], "a")["nullable"], true);
    });
}

#[test]
fn a_parent_counts_each_child_once() {
    on_every_backend(async |db| {
        db.execute(
            "CREATE TABLE top (id int); CREATE TABLE a () INHERITS (top); CREATE TABLE b () INHERITS (top);
             CREATE TABLE leaf (up int UNIQUE REFERENCES leaf (up)) INHERITS (a, b) WITH (autovacuum_enabled = off);
             INSERT INTO leaf SELECT generate_series(1, 5000); ANALYZE top",
        )
        .await;
        let (server, top) = (db.server(), json!({ "table": "top" }));
        assert_ne!(server.json("describe_table", top.clone()).await["estimated_rows"], "0");
        db.execute("ANALYZE leaf").await;
        let rows = db.value("SELECT count(*) FROM top").await;
        let size = "SELECT pg_size_pretty(sum(pg_total_relation_size(t))) FROM unnest('{top,a,b,leaf}'::regclass[]) t";
        let listing = server.json("list_tables", json!({})).await;
        let listed = ["estimated_rows", "total_size", "children"]
            .map(|key| &named(&listing["tables"], "top")[key]);
        assert_eq!(json!(listed), json!([rows, db.value(size).await, 3]));

        let top = server.json("describe_table", top).await;
        assert_eq!(top["estimated_rows"], rows);
        assert_eq!(
            pluck(&top["inherited_by"], "name"),
            json!(["public.a", "public.b", "public.leaf"])
        );
        assert_eq!(pluck(&top["inherited_by"], "direct"), json!([true, true, false]));
        assert_eq!([&top["foreign_keys"], &top["referenced_by"]], [&json!([]); 2]);
        let leaf = server.text("describe_table", json!({ "table": "leaf" })).await;
        assert_has(&leaf, &["Inherits from `public.a`, `public.b`."]);
    });
}

#[test]
fn only_readable_views_children_and_triggers_are_named() {
    on_real_servers(async |db| {
        let role = db.role("clerk", "").await;
        db.execute(&format!(
            "CREATE TABLE secret_parent (); CREATE TABLE t (id int, secret_pay int) INHERITS (secret_parent);
             CREATE TABLE secret_child () INHERITS (t);
             CREATE VIEW near AS SELECT id FROM t; CREATE VIEW secret_view AS TABLE t;
             CREATE MATERIALIZED VIEW far AS SELECT id FROM secret_view; CREATE VIEW apart AS SELECT 1 AS id;
             CREATE RULE copy AS ON INSERT TO apart DO INSTEAD INSERT INTO t VALUES (1);
             CREATE OR REPLACE VIEW near AS SELECT id FROM t UNION TABLE near;
             CREATE TRIGGER pay BEFORE UPDATE OF secret_pay ON t FOR EACH ROW EXECUTE FUNCTION suppress_redundant_updates_trigger();
             ALTER TABLE t ADD EXCLUDE (id WITH =) WHERE (secret_pay > 0);
             GRANT SELECT (id) ON t TO {role}; GRANT SELECT ON near, far, apart TO {role}"
        ))
        .await;
        let found = db.server_as(&role).json("describe_table", json!({ "table": "t" })).await;
        assert_eq!(
            found["dependent_views"],
            json!([{ "name": "public.near", "kind": "view", "direct": true },
                   { "name": "public.far", "kind": "materialized view", "direct": false }])
        );
        assert!(!found.to_string().contains("secret"), "{found}");
        assert_has(&notes(&found), &["1 of the triggers"]);
    });
}
