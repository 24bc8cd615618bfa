//! What a tool's author gets from a session and a `Reader`.

use ntl_postgres_mcp_server::db::{Page, Query, Reader, Record, Session};

use crate::support::{on_every_backend, on_newest_server};

#[test]
fn a_new_session_reaches_no_database_even_on_a_deployment_that_writes() {
    on_newest_server(async |db| {
        let server = db.admin();
        let mut session = Session::new(server.host.clone());
        let mut reader = Reader::new(&mut session);
        assert!(reader.records::<Record>("SELECT 1 AS n", &[]).await.is_err());
        let query = Query { text: "SELECT 1", params: &[] };
        assert!(reader.query(query, Page { limit: 1, offset: 0 }).await.is_err());
        assert_eq!(server.host.connections.get(), 0);

        let mut session = server.session(&server.access(&server.settings()).await).await;
        let found = Reader::new(&mut session).records::<Record>("SELECT 1 AS n", &[]).await;
        assert_eq!(found.unwrap()[0]["n"], 1);
    });
}

#[test]
fn a_record_holds_any_json_unchanged() {
    on_every_backend(async |db| {
        let server = db.server();
        let mut session = server.session(&server.access(&server.settings()).await).await;
        for document in [
            r#"{"$serde_json::private::Number":"7"}"#,
            r#"{"$serde_json::private::Number":"no number"}"#,
            r#"[{"$serde_json::private::RawValue":"[1]"}]"#,
            r#"{"a":{"b":[1.5,null,"c"]}}"#,
        ] {
            let sql = "SELECT $1::jsonb AS document";
            let found = Reader::new(&mut session).records::<Record>(sql, &[Some(document)]).await;
            assert_eq!(found.unwrap()[0]["document"].to_string(), document);
        }
        session.close().await;
    });
}
