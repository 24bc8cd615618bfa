use serde_json::json;

use super::{each, find, places};
use crate::{
    catalogue::use_encoding,
    support::{Database, on_direct_servers, on_every_backend},
};

async fn store(db: &Database, values: &[&str]) {
    let rows: Vec<String> = values.iter().map(|value| format!("($v${value}$v$)")).collect();
    db.execute(&format!("CREATE TABLE t (v text); INSERT INTO t VALUES {}", rows.join(", "))).await;
}

#[test]
fn case_accents_and_punctuation_do_not_matter() {
    on_every_backend(async |db| {
        let pairs = [
            ("sci fi", "Sci-Fi"),
            ("SAO PAULO", "São Paulo"),
            ("crème", "CREME"),
            ("cafe noir", "Cafe\u{301} Noir"),
            ("obrien", "O’Brien"),
            ("strasse", "Straße"),
            ("Œuvre", "oeuvre"),
            ("lodz", "Łódź"),
            ("istanbul", "İSTANBUL"),
            ("da nang", "Đà Nẵng"),
            ("москва", "МОСКВА"),
            ("ΟΔΟΣ", "οδός"),
            ("서울", "서울"),
            ("usa", " U.S.A. "),
        ];
        store(db, &pairs.map(|(_, stored)| stored)).await;
        for (text, stored) in pairs {
            assert_eq!(
                places(&find(&db.server(), text).await),
                [format!("t.v={stored}")],
                "{text}"
            );
        }
    });
}

#[test]
fn the_text_is_never_a_pattern_or_sql() {
    on_direct_servers(async |db| {
        let marks = ["%", "_", ".*", "\\", "[^", "'); --", "(?", "$1"];
        store(db, &[&marks[..], &["abc", "C#", "C++"]].concat()).await;
        for text in marks {
            assert_eq!(places(&find(&db.server(), text).await), [format!("t.v={text}")]);
        }
        for text in ["a_c", "a.c", "a%c", &"æ long text ".repeat(16)] {
            let found = find(&db.server(), text).await;
            assert_eq!(
                (&found["matches"], &found["not_searched"]),
                (&json!([]), &json!([])),
                "{text}"
            );
        }
        assert_eq!(places(&find(&db.server(), "c++").await), ["t.v=C++", "t.v=C#"]);
    });
}

#[test]
fn the_best_come_first_and_the_search_can_be_narrowed() {
    on_direct_servers(async |db| {
        store(
            db,
            &[
                "Renew Yorkshire",
                "New York City",
                "NEW-YORK",
                "new york",
                "new york",
                "York",
                "Ada",
            ],
        )
        .await;
        db.execute(
            "CREATE SCHEMA hr; CREATE TABLE hr.people AS SELECT 'LOVELACE' AS last, 4711 AS badge",
        )
        .await;
        let server = db.server();
        let found = find(&server, "new york").await;
        assert_eq!(
            each(&found["matches"], "value"),
            ["new york", "NEW-YORK", "New York City", "Renew Yorkshire"]
        );
        assert_eq!(each(&found["matches"], "match"), ["exact", "equivalent", "words", "part"]);
        assert_eq!(found["matches"][0]["rows"], 2);
        let first = server.json("find_value", json!({ "text": "new york", "limit": 1 })).await;
        assert_eq!((places(&first).len(), &first["truncated"]), (1, &json!(true)));

        assert_eq!(places(&find(&server, "4711").await), ["hr.people.badge=4711"]);
        assert_eq!(
            places(&find(&server, "Ada Lovelace").await),
            ["t.v=Ada", "hr.people.last=LOVELACE"]
        );
        for mut narrowed in [json!({ "tables": ["people"] }), json!({ "schema": "hr" })] {
            narrowed["text"] = "Ada Lovelace".into();
            assert_eq!(
                places(&server.json("find_value", narrowed).await),
                ["hr.people.last=LOVELACE"]
            );
        }
    });
}

#[test]
fn partitions_are_searched_through_their_parent_and_views_come_last() {
    on_direct_servers(async |db| {
        db.execute(
            "CREATE TABLE whole (v text) PARTITION BY LIST (v); CREATE TABLE part PARTITION OF whole DEFAULT;
             INSERT INTO whole VALUES ('Oslo'); CREATE VIEW a_view AS TABLE whole;
             CREATE UNLOGGED TABLE big WITH (fillfactor = 10) AS SELECT n::text AS v FROM generate_series(1, 20000) n;
             INSERT INTO big VALUES ('OSLO')",
        )
        .await;
        let found = find(&db.server(), "oslo").await;
        assert_eq!(places(&found), ["whole.v=Oslo", "big.v=OSLO", "a_view.v=Oslo"]);
        assert_eq!((&found["searched"], &found["not_searched"]), (&json!(3), &json!([])));
    });
}

#[test]
fn other_encodings_are_searched_too() {
    on_direct_servers(async |db| {
        for (encoding, stored, text) in [
            ("LATIN1", "Zürich-Süd", "ZURICH SÜD"),
            ("WIN1252", "Œuvre", "oeuvre"),
            ("WIN1251", "Москва", "МОСКВА"),
            ("SQL_ASCII", "Zürich-Süd", "ZURICH SÜD"),
            ("EUC_JP", "東京 Tower", "東京tower"),
        ] {
            use_encoding(db, encoding).await;
            store(db, &[stored, "other"]).await;
            assert_eq!(
                places(&find(&db.server(), text).await),
                [format!("t.v={stored}")],
                "{encoding}"
            );
            let beyond = find(&db.server(), "😀").await;
            assert_eq!(beyond["matches"], json!([]), "{encoding}");
            // Only Postgres knows what a multibyte encoding lacks, and it says so.
            assert_eq!(beyond["searched"], u8::from(encoding != "EUC_JP"), "{encoding}");
            let profile = super::profile(&db.server(), "t").await;
            assert!(profile["columns"][0]["examples"].as_array().unwrap().contains(&json!(stored)));
        }
    });
}
