//! SQL means what it would in psql, and instants are shown as psql shows them.

use serde_json::json;

use crate::support::{Database, Server, assert_has, block_on, notes, on_direct_servers, psql};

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
            let instant = "2031-03-02T07:00:00.000+09:00";
            assert_eq!(result["rows"], json!([{ "at": instant, "ats": [instant] }]));
            assert_has(&notes(&result), &["Asia/Tokyo"]);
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
fn an_instant_reads_as_in_psql_and_can_be_sent_back() {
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
        let query = format!("SELECT unnest('{{{}}}'::timestamptz[]) AS at", instants.join(","));
        for zone in ["UTC", "Asia/Kathmandu", "America/St_Johns", "Pacific/Apia", "Europe/London"] {
            let rows = db.server().with("TIME_ZONE", zone).sql(&query).await["rows"].take();
            let ours: Vec<&str> =
                rows.as_array().unwrap().iter().map(|row| row["at"].as_str().unwrap()).collect();
            let printed = psql(db, zone, &query);
            assert_eq!(ours, Vec::from_iter(printed.lines().map(in_iso_form)), "{zone}");
            let sent_back = format!("SELECT unnest('{{{}}}'::timestamptz[])", ours.join(","));
            assert_eq!(psql(db, "Asia/Tokyo", &sent_back), psql(db, "Asia/Tokyo", &query));
        }
    });
}

/// psql's text, with the changes that docs/tools.md lists.
fn in_iso_form(printed: &str) -> String {
    if printed.find('-') != Some(4) || printed.ends_with(" BC") {
        return printed.into();
    }
    let (clock, offset) = printed.split_at(printed.rfind(['+', '-']).unwrap());
    let (clock, fraction) = clock.split_once('.').unwrap_or((clock, ""));
    let offset = match offset {
        "+00" => "Z".into(),
        _ if offset.contains(':') => offset.into(),
        _ => format!("{offset}:00"),
    };
    format!("{}.{fraction:0<3}{offset}", clock.replace(' ', "T"))
}

#[test]
fn the_first_of_march_is_in_march_in_every_tool() {
    const MARCH: &str = "2031-03-01T00:00:00.000+01:00";
    on_direct_servers(async |db| {
        db.execute(
            "CREATE DOMAIN moment AS timestamptz;
             CREATE TABLE t (id int PRIMARY KEY, at moment, span tstzrange);
             INSERT INTO t VALUES (1, '2031-02-28 23:00Z', '[2031-02-28 23:00Z,)'); ANALYZE t;
             CREATE SCHEMA tools; CREATE FUNCTION tools.month() RETURNS TABLE (at timestamptz)
                 STABLE LANGUAGE sql AS 'SELECT at FROM public.t';
             COMMENT ON FUNCTION tools.month IS 'The month'",
        )
        .await;
        set_default(db, "timezone = 'Europe/Oslo'").await;
        let (reader, admin) = (db.server().with("SAVED_TOOLS_SCHEMA", "tools"), db.admin());
        let query = "SELECT at, ARRAY[at] AS ats, span, id FROM t";
        let span = psql(db, "Europe/Oslo", "SELECT span FROM t");
        let row = json!({ "at": MARCH, "ats": [MARCH], "span": span, "id": 1 });
        assert_eq!(reader.sql(query).await["rows"][0], row);
        assert_eq!(reader.json("month", json!({})).await["rows"][0]["at"], MARCH);
        let chart = json!({ "query": "SELECT at, id FROM t" });
        assert_eq!(reader.json("chart_query", chart).await["rows"][0]["at"], MARCH);
        let profile = reader.text("profile_table", json!({ "table": "t" })).await;
        assert_has(&profile, &["2031-03-01 00:00:00+01"]);
        let dry_run = json!({ "query": "UPDATE t SET id = 2", "dry_run": true });
        let preview = admin.json("execute_sql", dry_run).await;
        assert_eq!([&preview["before"][0]["at"], &preview["after"][0]["at"]], [MARCH; 2]);

        admin.json("apply_migration", json!({ "name": "one", "sql": "CREATE TABLE u ()" })).await;
        let applied = psql(db, "Europe/Oslo", "SELECT applied_at FROM ntl.migrations");
        let listed = admin.json("list_migrations", json!({})).await;
        assert_eq!(listed["migrations"][0]["applied_at"], in_iso_form(&applied));
    });
}
