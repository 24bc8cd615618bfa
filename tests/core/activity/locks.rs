//! What each kind of wait names, who may end its root, and the progress of long work.

use serde_json::{Value, json};

use super::{TOOL, connection, monitor, session, waiter};
use crate::support::{assert_has, on_direct_servers};

const TABLES: &str = r#"
    CREATE TABLE "Or|ders" (id int PRIMARY KEY, n int); INSERT INTO "Or|ders" VALUES (1, 0);
    CREATE TABLE keys (id int PRIMARY KEY); CREATE TABLE queued (); CREATE TABLE other (id int);
    CREATE TABLE indexed (id int PRIMARY KEY); CREATE TABLE modes (id int);
    CREATE TABLE x (id int PRIMARY KEY); CREATE TABLE y (id int PRIMARY KEY)"#;

fn summary(result: &Value, pid: i32) -> &str {
    connection(result, pid)["lock_summary"].as_str().unwrap()
}

#[test]
fn each_wait_names_its_table_and_both_modes() {
    on_direct_servers(async |db| {
        db.execute(TABLES).await;
        let holding = r#"BEGIN; UPDATE "Or|ders" SET n = 1; INSERT INTO keys VALUES (1); TABLE queued;
            REINDEX INDEX indexed_pkey; INSERT INTO modes VALUES (1); LOCK modes IN SHARE MODE;
            SELECT pg_advisory_xact_lock(-5000000000)"#;
        let (_holder, root) = session(db, holding).await;
        let (_other, _) =
            session(db, "BEGIN; INSERT INTO x VALUES (1); INSERT INTO y VALUES (1)").await;

        let update = r#"UPDATE "Or|ders" SET n = 2"#;
        let row = waiter(db, "BEGIN; INSERT INTO other VALUES (1)", update).await;
        let second = waiter(db, "", update).await;
        let key =
            waiter(db, "BEGIN; INSERT INTO other VALUES (1)", "INSERT INTO keys VALUES (1)").await;
        let ddl = waiter(db, "", "ALTER TABLE queued ADD n int").await;
        let behind = waiter(db, "", "TABLE queued").await;
        let index = waiter(db, "", "SELECT FROM indexed WHERE id = 1").await;
        let share = waiter(db, "BEGIN", "LOCK modes IN SHARE MODE").await;
        let advisory = waiter(db, "", "SELECT pg_advisory_lock(-5000000000)").await;
        let unsure =
            waiter(db, "BEGIN; INSERT INTO x VALUES (2)", "INSERT INTO y VALUES (1)").await;

        let server = monitor(db).await;
        let result = server.json(TOOL, json!({})).await;
        let orders = r#"public."Or|ders""#;
        for (pid, table, wanted, blockers) in [
            (row, json!(orders), "ShareLock", "ExclusiveLock"),
            (second, json!(orders), "ExclusiveLock", "ExclusiveLock"),
            (key, json!("public.keys"), "ShareLock", "ExclusiveLock"),
            (ddl, json!("public.queued"), "AccessExclusiveLock", "AccessShareLock"),
            (behind, json!("public.queued"), "AccessShareLock", "AccessExclusiveLock"),
            (index, json!("public.indexed"), "AccessShareLock", "AccessExclusiveLock"),
            // The root's stronger ShareLock is not the one that conflicts.
            (share, json!("public.modes"), "ShareLock", "RowExclusiveLock"),
            (advisory, Value::Null, "ExclusiveLock", "ExclusiveLock"),
            (unsure, Value::Null, "ShareLock", "ExclusiveLock"),
        ] {
            let lock = &connection(&result, pid)["lock"];
            assert_eq!(
                json!([lock["table"], lock["wanted_mode"], lock["blocker_mode"]]),
                json!([table, wanted, blockers])
            );
            assert_eq!(lock["blocker_is_queued"], pid == behind);
        }
        assert_has(summary(&result, index), &["index public.indexed_pkey of public.indexed"]);
        assert_has(summary(&result, behind), &[&format!("pid {ddl} is ahead in the queue")]);
        assert_has(summary(&result, advisory), &["advisory lock -5000000000"]);
        assert_has(summary(&result, unsure), &["one of public.x, public.y (a guess)"]);
        assert_has(
            result["verdict"].as_str().unwrap(),
            &[
                &format!("root is pid {root} "),
                &format!("a row of {orders}, where pid {row} wants ShareLock"),
                "only a superuser, since postgres is one",
            ],
        );
        let markdown = server.text(TOOL, json!({})).await;
        assert_has(
            &markdown,
            &[r#"a row of public."Or\|ders""#, "wants AccessShareLock on public.queued"],
        );

        // Locks are open to every login.
        let blind = db.server().json(TOOL, json!({})).await;
        assert_eq!(connection(&blind, row)["lock"], connection(&result, row)["lock"]);
    });
}

#[test]
fn the_role_that_is_named_can_end_the_root_and_long_work_shows_progress() {
    on_direct_servers(async |db| {
        let app = db.role("app", "").await;
        db.execute(&format!(
            "CREATE TABLE t AS SELECT generate_series(1, 1000) id; GRANT ALL ON t TO {app};
             CREATE TABLE paused AS SELECT generate_series(1, 1000) id;
             CREATE TABLE dirty AS SELECT generate_series(1, 100000) id;
             CREATE FUNCTION pause(id int) RETURNS int IMMUTABLE LANGUAGE sql
               AS 'SELECT id FROM pg_advisory_xact_lock_shared((id = 900)::int)'"
        ))
        .await;
        let holder = db.connect_as(&app).await;
        holder
            .batch_execute("BEGIN; INSERT INTO t VALUES (1); SELECT pg_advisory_lock(1)")
            .await
            .unwrap();
        let concurrent = waiter(db, "", "CREATE INDEX CONCURRENTLY later ON t (id)").await;
        let building = waiter(db, "", "CREATE INDEX ON paused (pause(id))").await;
        let (slow, vacuum) =
            session(db, "SET vacuum_cost_delay = 100; SET vacuum_cost_limit = 1").await;
        tokio::spawn(async move { slow.batch_execute("VACUUM dirty").await });
        let scanning = format!(
            "SELECT FROM pg_stat_progress_vacuum WHERE pid = {vacuum} AND heap_blks_total > 0"
        );
        db.eventually(&format!("SELECT EXISTS ({scanning})")).await;

        let result = monitor(db).await.json(TOOL, json!({})).await;
        db.execute(&format!("SELECT pg_cancel_backend({vacuum})")).await;
        let progress = |pid: i32| {
            let work = result["progress"].as_array().unwrap().iter().find(|row| row["pid"] == pid);
            work.unwrap().to_string()
        };
        assert_has(
            &progress(concurrent),
            &["CONCURRENTLY", "public.later", "waiting for writers", "0 of 1 transactions"],
        );
        assert_has(&progress(building), &["public.paused", "scanning table", " blocks"]);
        assert_has(&progress(vacuum), &["VACUUM", "public.dirty", "scanning heap", " blocks"]);
        assert_eq!(connection(&result, concurrent)["lock"]["table"], "public.t");

        let root = &result["blocking_roots"][0];
        assert_has(root["who_may"].as_str().unwrap(), &[&app, "pg_signal_backend"]);
        let end = root["end_with"].as_str().unwrap();
        let stranger = db.connect_as(&db.role("stranger", "").await).await;
        assert!(stranger.batch_execute(end).await.is_err());
        db.connect_as(&app).await.batch_execute(end).await.unwrap();
        db.eventually("SELECT indisvalid FROM pg_index WHERE indexrelid = 'later'::regclass").await;
    });
}
