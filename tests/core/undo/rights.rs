//! Who sees and undoes a write, and who can read what it kept.

use serde_json::json;

use super::{FAMILY, unkept, write};
use crate::support::{Database, Server, assert_has, on_direct_servers};

/// Makes a login that has these rights, and may make our table.
async fn writer(db: &Database, name: &str, grants: &str) -> (String, Server) {
    let role = db.role(name, "").await;
    db.execute(&format!(
        "CREATE SCHEMA IF NOT EXISTS ntl; GRANT USAGE, CREATE ON SCHEMA ntl TO {role}; {}",
        grants.replace("ROLE", &role)
    ))
    .await;
    let server = db.server_as(&role).with("ALLOW_WRITES", "true");
    (role, server)
}

#[test]
fn a_caller_has_only_their_own_writes_and_the_operator_all() {
    on_direct_servers(async |db| {
        db.execute(FAMILY).await;
        let tokens = ["a".repeat(32), "b".repeat(32)];
        let operator =
            db.admin().with("MCP_TOKEN_ANA", &tokens[0]).with("MCP_TOKEN_BO", &tokens[1]);
        let [ana, bo] = tokens.map(|token| operator.called_with(&token));
        let id = write(&ana, "DELETE FROM parents WHERE id = 5").await;
        assert_eq!(bo.json("undo_write", json!({})).await["writes"], json!([]));
        assert_has(&bo.error("undo_write", id.clone()).await, &["you have no write"]);
        assert_eq!(db.value("SELECT count(*) FROM parents").await, "4");
        assert_eq!(
            operator.json("undo_write", json!({})).await["writes"][0]["caller"],
            "token:ana"
        );
        operator.json("undo_write", id).await;
        assert_eq!(db.value("SELECT count(*) FROM parents").await, "5");
    });
}

#[test]
fn no_login_reads_what_another_kept_and_an_undo_needs_the_callers_rights() {
    on_direct_servers(async |db| {
        db.execute(FAMILY).await;
        let (bo_role, bo) =
            writer(db, "bo", "GRANT SELECT, INSERT, DELETE ON children TO ROLE").await;
        let grants = format!(
            "GRANT SELECT, DELETE ON parents TO ROLE; ALTER DEFAULT PRIVILEGES FOR ROLE_ GRANT SELECT ON TABLES TO {bo_role}"
        );
        let (role, ana) = writer(db, "ana", &grants.replace("FOR ROLE_", "FOR USER ROLE")).await;
        let id = write(&ana, "DELETE FROM parents WHERE id = 5").await;
        assert_has(
            &bo.sql_error(&format!("TABLE ntl.mcp_undo${role}")).await,
            &["permission denied"],
        );
        assert_has(&bo.text("undo_write", json!({})).await, &["Other logins keep their writes"]);
        assert_has(
            &ana.error("undo_write", id.clone()).await,
            &["permission denied for table parents"],
        );
        db.admin().json("undo_write", id).await;
        // This login cannot lock rows.
        bo.json("undo_write", write(&bo, "INSERT INTO children VALUES (9, 5)").await).await;
        assert_eq!(
            db.value("SELECT count(*) FROM parents FULL JOIN children USING (id)").await,
            "5"
        );
    });
}

#[test]
fn rows_that_the_login_cannot_read_are_neither_kept_nor_touched() {
    on_direct_servers(async |db| {
        db.execute(FAMILY).await;
        let (_, ana) =
            writer(db, "ana", "GRANT ALL ON parents TO ROLE; GRANT INSERT ON children TO ROLE")
                .await;
        assert_has(
            &unkept(&ana, "DELETE FROM parents WHERE id = 1").await,
            &["public.children", "cannot read"],
        );
        let id = write(&ana, "INSERT INTO parents VALUES (7)").await;
        assert_has(&unkept(&ana, "INSERT INTO children VALUES (9, 7)").await, &["cannot read"]);
        assert_has(&ana.error("undo_write", id).await, &["public.children", "cannot see"]);
        assert_eq!(db.value("SELECT parent FROM children WHERE id = 9").await, "7");

        let bo = db.role("bo", "").await;
        db.execute(&format!("GRANT ALL ON parents TO {bo}")).await;
        let why = unkept(
            &db.server_as(&bo).with("ALLOW_WRITES", "true"),
            "DELETE FROM parents WHERE id = 5",
        )
        .await;
        assert_has(&why, &["cannot make its table", "GRANT USAGE, CREATE ON SCHEMA"]);
    });
}

#[test]
fn policies_are_not_got_round_and_do_not_change_the_write() {
    on_direct_servers(async |db| {
        db.execute(
            "CREATE TABLE t (id int PRIMARY KEY, n int); INSERT INTO t VALUES (1, 0), (2, 0); ALTER TABLE t ENABLE ROW LEVEL SECURITY;
             CREATE POLICY reads ON t FOR SELECT USING (id = 1); CREATE POLICY updates ON t FOR UPDATE USING (true)",
        )
        .await;
        let (_, ana) = writer(db, "ana", "GRANT ALL ON t TO ROLE").await;
        assert_has(&unkept(&ana, "UPDATE t SET n = 1").await, &["limits what this login reads"]);
        assert_eq!(db.value("SELECT sum(n) FROM t").await, "2");
        db.role("analyst", "IN ROLE pg_read_all_data").await;
        assert_has(&unkept(&db.admin(), "UPDATE t SET n = 2").await, &["pg_read_all_data"]);
    });
}
