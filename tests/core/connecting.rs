//! Authentication, and what a caller is told when there is no connection to be had.

use serde_json::json;

use crate::support::{Server, assert_has, block_on, on_direct_servers, on_real_servers};

/// `npm test` gives each of these roles its own line in pg_hba.conf.
const METHODS: [(&str, &str); 4] = [
    ("auth_trust", "scram-sha-256"),
    ("auth_password", "scram-sha-256"),
    ("auth_md5", "md5"),
    ("auth_scram", "scram-sha-256"),
];

#[test]
fn each_method_takes_the_right_password_and_no_other() {
    on_direct_servers(async |db| {
        for (role, encryption) in METHODS {
            db.execute(&format!("SET password_encryption = '{encryption}'; DROP ROLE IF EXISTS {role}; CREATE ROLE {role} LOGIN PASSWORD 'p@s/s#1% é'"))
                .await;
            let with_password = |password: Option<&str>| {
                let mut url = db.url_as(role);
                url.set_password(password).unwrap();
                db.server_at(&url)
            };
            assert_eq!(
                with_password(Some("p%40s%2Fs%231%25%20%C3%A9"))
                    .sql_value("SELECT session_user")
                    .await,
                role
            );
            if role == "auth_trust" {
                assert_eq!(with_password(None).sql_value("SELECT session_user").await, role);
                assert_eq!(
                    with_password(Some("wrong-guess")).sql_value("SELECT session_user").await,
                    role
                );
                continue;
            }
            let wrong = with_password(Some("wrong-guess"));
            let error = wrong.sql_error("SELECT 1").await;
            assert_has(
                &error,
                &["Could not connect", "SQLSTATE: 28P01", "Check the user and password"],
            );
            assert!(!format!("{error} {:?}", wrong.host.log).contains("wrong-guess"));
            assert_has(&with_password(None).sql_error("SELECT 1").await, &["asks for a password"]);
        }
    });
}

#[test]
fn a_wrong_password_or_database_is_named_through_a_pooler_too() {
    on_real_servers(async |db| {
        // The pooler asks the superuser for md5 and other roles for SCRAM, and refuses in other words.
        for mut url in [db.url.clone(), db.url_as(&db.role("ordinary", "").await)] {
            url.set_password(Some("wrong-guess")).unwrap();
            assert_has(
                &db.server_at(&url).sql_error("SELECT 1").await,
                &["Could not connect", "password"],
            );
        }
        if !db.backend.is_pooled() {
            let mut url = db.url.clone();
            url.set_path("no_such_database");
            assert_has(
                &db.server_at(&url).sql_error("SELECT 1").await,
                &["SQLSTATE: 3D000", "database name"],
            );
        }
    });
}

#[test]
fn tls_is_never_dropped_silently() {
    on_direct_servers(async |db| {
        let with_mode = |mode: &str| {
            let mut url = db.url.clone();
            url.set_query(Some(&format!("sslmode={mode}")));
            db.server_at(&url).with("ALLOW_PRIVILEGED_LOGIN", "true")
        };
        for mode in ["require", "verify-ca", "verify-full"] {
            let server = with_mode(mode);
            assert_has(
                &server.sql_error("SELECT 1").await,
                &["TLS is required", "sslmode=disable"],
            );
            assert_eq!(server.host.flights.get(), 1, "nothing but the request for TLS may be sent");
        }
        let server = with_mode("prefer");
        assert_eq!(server.sql_value("SELECT 1").await, 1);
        assert_eq!(server.host.log.borrow()[0]["event"], "unencrypted_connection");
    });
}

#[test]
fn a_closed_port_says_what_to_check_and_nothing_secret() {
    let server = Server::without_database();
    let error = block_on(server.sql_error("SELECT 1"));
    assert_has(&error, &["Could not connect", "Check that the database is running"]);
    assert!(!error.contains("unused-password"));
    assert_eq!(server.host.log.borrow()[0]["outcome"], "connection_failed");
}

#[test]
fn a_query_rides_with_the_password_when_pipelined_and_takes_two_flights_when_not() {
    on_direct_servers(async |db| {
        let server = db.server();
        assert_eq!(
            server.json("execute_sql", json!({ "query": "SELECT 1 AS n" })).await["rows"],
            json!([{ "n": 1 }])
        );
        // SCRAM takes three. The ROLLBACK and the goodbye follow the reply.
        assert_eq!(server.host.flights.get() - 5, if db.pipeline { 0 } else { 2 });
    });
}

#[test]
fn calls_work_one_after_another_whatever_the_database_has_as_defaults() {
    on_real_servers(async |db| {
        for setting in [
            "DateStyle = 'German, DMY'",
            "TimeZone = 'Pacific/Auckland'",
            "bytea_output = escape",
            "IntervalStyle = iso_8601",
            "extra_float_digits = -10",
            "standard_conforming_strings = off",
            "client_encoding = LATIN1",
        ] {
            db.execute(&format!("ALTER ROLE {}_reader SET {setting}", db.name)).await;
        }
        let server = db.server();
        let query = r"SELECT timestamptz '2031-07-04 00:30+02' AS at, date '2031-07-04' AS day, '\x00ff'::bytea AS bytes,
                             interval '36 hours' AS span, 0.1::float8 + 0.2 AS sum, '\日本' AS text";
        let expected = json!([{ "at": "2031-07-04T10:30:00.000+12:00", "day": "2031-07-04", "bytes": "00ff", "span": "36:00:00",
                                "sum": 0.30000000000000004, "text": "\\日本" }]);
        for _ in 0..20 {
            assert_eq!(server.sql(query).await["rows"], expected);
        }
    });
}

#[test]
fn the_urls_schema_is_used_or_the_call_is_refused() {
    on_real_servers(async |db| {
        db.execute(
            "CREATE SCHEMA shop; CREATE TABLE shop.item AS SELECT 'shop' AS place;
             CREATE TABLE public.item AS SELECT 'public' AS place",
        )
        .await;
        let with_schema = |schema: &str| {
            let mut url = db.url.clone();
            url.query_pairs_mut().append_pair("schema", schema);
            db.admin().with("DATABASE_URL", url.as_str())
        };
        assert_eq!(with_schema("public").sql_value("TABLE item").await, "public");

        let (shop, write) = (with_schema("shop"), "UPDATE item SET place = 'written'");
        if db.backend.is_pooled() {
            for query in ["TABLE item", write, "CREATE INDEX CONCURRENTLY ON item (place)"] {
                let error = shop.sql_error(query).await;
                assert_has(&error, &["`schema`", "nothing was run", "ALTER ROLE"]);
            }
        } else {
            shop.sql(write).await;
            let index = "CREATE INDEX CONCURRENTLY by_place ON item (place)";
            shop.json("execute_sql", json!({ "query": index, "transaction": false })).await;
            assert_has(
                &shop.text("describe_table", json!({ "table": "item" })).await,
                &["by_place"],
            );
            assert_eq!(db.value("TABLE shop.item").await, "written");
            assert_has(&with_schema("absent").sql_error("TABLE item").await, &["42P01"]);
        }
        assert_eq!(db.value("TABLE public.item").await, "public");
        assert_eq!(
            db.value("SELECT count(*) FROM pg_indexes WHERE schemaname = 'public'").await,
            "0"
        );
    });
}
