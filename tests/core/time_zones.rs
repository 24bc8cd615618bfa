//! SQL means what it would in psql, and instants are shown in UTC.

use serde_json::json;

use crate::support::{Database, Server, assert_has, block_on, notes, on_direct_servers};

const FIXTURE: &str =
    "CREATE TABLE t (at timestamptz); INSERT INTO t VALUES ('2031-03-02 07:00+09')";

async fn set_default(db: &Database, setting: &str) {
    db.execute(&format!("ALTER DATABASE {} SET {setting}", db.name)).await;
}

#[test]
fn reads_writes_and_migrations_use_the_logins_zone() {
    on_direct_servers(async |db| {
        db.execute(FIXTURE).await;
        set_default(db, "timezone = 'Asia/Tokyo'").await;
        for expression in ["at::date", "date_trunc('day', at)", "at = '2031-03-02 07:00'"] {
            let query = format!("SELECT ({expression})::text FROM t");
            for server in [db.server(), db.admin()] {
                assert_eq!(server.sql_value(&query).await, db.value(&query).await);
            }
        }
        let insert = "INSERT INTO t VALUES ('2031-03-02 07:00')";
        db.admin().sql(insert).await;
        db.admin().json("execute_sql", json!({ "query": insert, "transaction": false })).await;
        db.admin().json("apply_migration", json!({ "name": "add", "sql": insert })).await;
        assert_eq!(db.value("SELECT count(*) || '/' || count(DISTINCT at) FROM t").await, "4/1");
    });
}

#[test]
fn a_reply_with_an_instant_names_a_zone_that_is_not_utc() {
    on_direct_servers(async |db| {
        db.execute(FIXTURE).await;
        assert_eq!(notes(&db.server().sql("TABLE t").await), "");
        set_default(db, "timezone = 'Asia/Tokyo'").await;
        for server in [db.server(), db.admin()] {
            let result = server.sql("SELECT at, ARRAY[at] AS ats FROM t").await;
            let instant = "2031-03-01T22:00:00.000Z";
            assert_eq!(result["rows"], json!([{ "at": instant, "ats": [instant] }]));
            assert_has(&notes(&result), &["UTC", "Asia/Tokyo"]);
            assert_eq!(notes(&server.sql("SELECT at::date FROM t").await), "");
        }
    });
}

#[test]
fn time_zone_overrides_the_login() {
    on_direct_servers(async |db| {
        db.execute(FIXTURE).await;
        set_default(db, "timezone = 'Asia/Tokyo'").await;
        for (zone, day) in [("UTC", "01"), (" america/new_york\n", "01"), ("Etc/GMT-5", "02")] {
            let server = db.server().with("TIME_ZONE", zone);
            assert_eq!(server.sql_value("SELECT to_char(at, 'DD') FROM t").await, day);
        }
        let unknown = db.admin().with("TIME_ZONE", "Asia/Tokio");
        assert_has(&unknown.sql_error("DELETE FROM t").await, &["TIME_ZONE", "pg_timezone_names"]);
        assert_eq!(db.value("SELECT count(*) FROM t").await, "1");
    });
}

#[test]
fn an_offset_is_no_time_zone() {
    for zone in ["+09:00", "UTC+9", "9", "Asia/Tokyo'; --"] {
        let server = Server::without_database().with("TIME_ZONE", zone);
        assert_eq!(block_on(server.rpc("ping", json!({}))).status, 500);
        assert_eq!(server.host.log.borrow()[0]["setting"], "TIME_ZONE");
    }
}

#[test]
fn an_instant_looks_the_same_from_every_zone() {
    on_direct_servers(async |db| {
        let mut random = fastrand::Rng::with_seed(12);
        let mut instants: Vec<String> = [
            "infinity",
            "-infinity",
            "0001-01-01 00:00+00",
            "0001-12-31 23:59:59.5+00 BC",
            "0005-02-29 23:00+00 BC",
            "4713-01-01 00:00+00 BC",
            "1900-02-28 23:00+00",
            "2000-03-01 00:00:00.000001+00",
            "9999-12-31 23:59:59+00",
            "10000-01-01 00:00+00",
            "294276-12-30 12:00+00",
        ]
        .map(String::from)
        .into();
        instants.extend((0..200).map(|_| {
            let (year, month) = (random.u32(1800..2200), random.u32(1..=12));
            let (hours, micros) = (random.i32(-30..30), random.u32(..1_000_000));
            format!("{year}-{month:02}-01 00:00:00.{micros:06}{:+}", hours / 2)
        }));
        let query = format!("SELECT unnest('{{{}}}'::timestamptz[])", instants.join(","));
        let in_utc = db.server().sql(&query).await["rows"].take();
        assert_eq!(in_utc.as_array().unwrap().len(), instants.len());
        for zone in ["Asia/Kathmandu", "America/St_Johns", "Pacific/Kiritimati", "Europe/London"] {
            assert_eq!(db.server().with("TIME_ZONE", zone).sql(&query).await["rows"], in_utc);
        }
    });
}
