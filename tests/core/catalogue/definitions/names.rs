//! Which objects a name means, and for whom.

use serde_json::json;

use super::{super::pluck, define};
use crate::support::{assert_has, notes, on_every_backend, on_real_servers};

#[test]
fn a_name_means_what_a_query_would_find_and_then_anything_spelled_that_way() {
    on_every_backend(async |db| {
        db.execute(
            r#"CREATE SCHEMA x; CREATE TABLE t (id int PRIMARY KEY); CREATE TABLE x.t (); CREATE TABLE x."Only One" ();
               CREATE TABLE "Sales (old)" (); CREATE TABLE "log on" (); CREATE TABLE lower (); CREATE TYPE x.mood AS ENUM ();
               CREATE FUNCTION f(int) RETURNS int LANGUAGE sql AS 'SELECT 1'; CREATE FUNCTION f(text, int) RETURNS int LANGUAGE sql AS 'SELECT 2';
               CREATE FUNCTION touch() RETURNS trigger LANGUAGE plpgsql AS 'BEGIN END';
               CREATE TRIGGER touch BEFORE UPDATE ON t EXECUTE FUNCTION touch(); CREATE TRIGGER touch BEFORE UPDATE ON lower EXECUTE FUNCTION touch()"#,
        )
        .await;
        let server = db.server();
        for (name, expected) in [
            ("t", &["public.t"][..]),
            (" X.T ", &["x.t"]),
            ("only one", &[r#"x."Only One""#]),
            ("Sales (old)", &[r#"public."Sales (old)""#]),
            ("lower", &["public.lower"]),
            ("mood", &["x.mood"]),
            ("t_pkey", &["public.t_pkey"]),
            ("f", &["public.f(integer)", "public.f(text, integer)"]),
            ("public.f(TEXT,integer)", &["public.f(text, integer)"]),
            ("f()", &["public.f(integer)", "public.f(text, integer)"]),
            ("touch", &["public.touch()", "touch ON public.lower", "touch ON public.t"]),
            ("touch()", &["public.touch()"]),
            ("touch on t", &["touch ON public.t"]),
            ("t.touch", &["touch ON public.t"]),
            ("public.t.touch", &["touch ON public.t"]),
            ("pg_tables", &["pg_catalog.pg_tables"]),
        ] {
            let found = define(&server, name).await;
            assert_eq!(pluck(&found["definitions"], "name"), json!(expected), "{name}");
        }
        assert_has(&notes(&define(&server, "t").await), &["could also mean `x.t`"]);
        for (name, expected) in [
            ("tuoch", "Did you mean public.touch?"),
            ("public.moods", "Did you mean x.mood?"),
            ("touch ON x.t", "There is no"),
            ("'; DROP TABLE t; --", "list_tables"),
            ("\"", "There is no"),
            ("..", "There is no"),
            ("()", "There is no"),
            ("é on é", "There is no"),
        ] {
            assert_has(&server.error("get_definition", json!({ "name": name })).await, &[expected]);
        }
    });
}

#[test]
fn what_the_login_cannot_read_is_neither_defined_nor_suggested() {
    on_real_servers(async |db| {
        let role = db.role("clerk", "").await;
        db.execute(&format!(
            "CREATE TABLE secret_a (id serial PRIMARY KEY); CREATE SCHEMA closed; CREATE TYPE closed.secret_b AS ENUM ();
             CREATE FUNCTION secret_c() RETURNS int LANGUAGE sql AS 'SELECT 1';
             CREATE FUNCTION fires() RETURNS trigger LANGUAGE plpgsql AS 'BEGIN END'; REVOKE ALL ON FUNCTION secret_c, fires FROM PUBLIC;
             CREATE TRIGGER secret_d BEFORE UPDATE ON secret_a EXECUTE FUNCTION fires();
             CREATE TABLE staff (id serial, secret_pay int); CREATE INDEX by_pay ON staff (id) WHERE secret_pay > 0;
             CREATE TRIGGER t BEFORE UPDATE ON staff EXECUTE FUNCTION fires(); GRANT SELECT (id) ON staff TO {role}"
        ))
        .await;
        let server = db.server_as(&role);
        for name in
            ["secret_a", "secret_a_pkey", "secret_a_id_seq", "secret_b", "secret_c", "secret_d"]
        {
            let error = server.error("get_definition", json!({ "name": name })).await;
            assert_eq!(error.matches("secret").count(), 1, "{error}");
            define(&db.server(), name).await;
        }
        for name in ["staff", "by_pay"] {
            let error = server.error("get_definition", json!({ "name": name })).await;
            assert!(error.contains("cannot read") && !error.contains("secret"), "{error}");
        }
        for name in ["fires", "t", "staff_id_seq"] {
            assert_eq!(define(&server, name).await["definitions"][0]["complete"], true);
        }
    });
}

#[test]
fn no_secret_of_a_foreign_server_is_shown() {
    on_every_backend(async |db| {
        db.execute(
            "DROP FOREIGN DATA WRAPPER IF EXISTS far CASCADE; CREATE FOREIGN DATA WRAPPER far OPTIONS (key 'hunter1');
             CREATE SERVER there FOREIGN DATA WRAPPER far OPTIONS (host 'hunter2');
             CREATE USER MAPPING FOR PUBLIC SERVER there OPTIONS (password 'hunter3');
             CREATE FOREIGN TABLE remote (id int OPTIONS (api_key 'hunter4')) SERVER there
                 OPTIONS (table_name 'orders', password 'hunter5', url 'db://me:hunter6@there/x', program 'fetch hunter7')",
        )
        .await;
        let found = define(&db.server(), "remote").await;
        let described = db.server().json("describe_table", json!({ "table": "remote" })).await;
        db.execute("DROP FOREIGN DATA WRAPPER far CASCADE").await;
        assert!(!format!("{found}{described}").contains("hunter"), "{found}{described}");
        let definition = &found["definitions"][0];
        assert_has(definition["sql"].as_str().unwrap(), &["SERVER there", "'orders'", "[hidden]"]);
        assert_eq!(definition["complete"], false);
    });
}
