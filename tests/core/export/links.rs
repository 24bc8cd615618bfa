//! Who gets a file from a link.

use http::Request;
use serde_json::json;

use super::SECRET;
use crate::support::{Server, TOKEN, assert_has, on_direct_servers};

const ANA: &str = "ana-0123456789abcdef0123456789abcdef";

#[test]
fn only_a_get_of_a_whole_and_fresh_link_runs_the_query() {
    on_direct_servers(async |db| {
        let server = db.server().exporting();
        let query =
            json!({ "query": "SELECT $1::text AS hush, $2::int", "params": ["tiger", null] });
        let url = server.export(query).await["url"].as_str().unwrap().to_owned();
        let (start, end) = (url.find("link=").unwrap() + 5, url.find('&').unwrap());

        let file =
            server.request(Request::get(&url).header("origin", "https://chat.example")).await;
        assert_eq!(file.text, "\u{feff}hush,int4\r\ntiger,\r\n");
        let line = server.last_log();
        assert_eq!(
            json!([line["event"], line["outcome"], line["rows"], line["bytes"], line["caller"]]),
            json!(["export", "ok", 1, file.text.len(), "operator"])
        );
        assert_eq!(line["id"], file.headers["x-request-id"].to_str().unwrap());
        let as_pasted = url.replace("&format=csv", "&amp;format=JSONL&utm_source=chat");
        assert_eq!(server.get(&as_pasted).await.text, "{\"hush\":\"tiger\",\"int4\":null}\n");

        server.host.connections.take();
        let head = server.request(Request::head(&url)).await;
        for download in [&file, &head] {
            let header = |name: &str| download.headers[name].to_str().unwrap();
            assert_eq!(
                ["cache-control", "x-content-type-options", "referrer-policy", "content-type"]
                    .map(header),
                ["no-store", "nosniff", "no-referrer", "text/csv; charset=utf-8"]
            );
            assert_has(
                header("content-disposition"),
                &["attachment; filename=\"export-2", "Z.csv\""],
            );
        }
        for (name, value) in [
            ("user-agent", "Slackbot-LinkExpanding 1.0"),
            ("user-agent", "Mozilla/5.0 (Windows NT 6.1) SkypeUriPreview Preview/0.5"),
            ("sec-purpose", "prefetch;prerender"),
        ] {
            assert_eq!(server.request(Request::get(&url).header(name, value)).await.status, 403);
        }
        assert_eq!(
            server.request(Request::post(&url)).await.headers["allow"],
            "GET, HEAD, OPTIONS"
        );
        for at in start..end {
            let other = if url.as_bytes()[at] == b'A' { "B" } else { "A" };
            for altered in [[&url[..at], other, &url[at + 1..]].concat(), url[..at].into()] {
                server.get(&altered).await.assert_refused(400, "bad_link");
            }
        }
        server.get(&format!("{url}x")).await.assert_refused(400, "bad_link");
        let other_secret = db.server().with("SIGNING_SECRET", &SECRET.repeat(2));
        other_secret.get(&url).await.assert_refused(400, "bad_link");
        assert_eq!(db.server().exporting().with("EXPORTS", "false").get(&url).await.status, 404);
        assert_eq!(crate::scoped::offline().exporting().get(&url).await.status, 404);
        assert_eq!(server.called_with(&url[start..end]).rpc("ping", json!({})).await.status, 401);

        // The call and both downloads were counted.
        server.host.rate_limit.set(Some(3));
        assert_eq!(server.get(&url).await.headers["retry-after"], "60");
        server.host.skip_seconds(600);
        server.get(&url).await.assert_refused(410, "link_expired");
        assert_eq!(server.host.connections.get(), 0);
        let log = json!(*server.host.log.borrow()).to_string();
        assert!(["hush", "tiger", &url[start..start + 12]].iter().all(|text| !log.contains(text)));
    });
}

#[test]
fn rights_are_worked_out_again_at_each_download() {
    on_direct_servers(async |db| {
        let (first, second) = (db.role("first", "").await, db.role("second", "").await);
        let two =
            r#"[{"name": "a", "connection": "DATABASE_URL"}, {"name": "b", "connection": "B"}]"#;
        let team = || {
            let server = db.server().exporting().with("DATABASES", two).with("MCP_TOKEN_ANA", ANA);
            let server = server.with("B", db.url_as(&first).as_str());
            server.with("OWN", db.url_as(&second).as_str()).with("SUPER", db.url.as_str())
        };
        let with_rule = |mut rule: serde_json::Value| {
            rule["who"] = "token:ana".into();
            team().with("ACCESS", &json!([rule]).to_string())
        };
        let link = async |server: Server| {
            let made = server.export(json!({ "query": "SELECT user", "database": "b" })).await;
            made["url"].as_str().unwrap().to_owned()
        };
        let (operators, anas) = (link(team()).await, link(team().called_with(ANA)).await);

        assert_has(&team().get(&anas).await.text, &[&first]);
        let own_login =
            with_rule(json!({ "connections": { "b": "OWN" } })).with("AUDIT_SQL", "true");
        assert_has(&own_login.get(&anas).await.text, &[&second]);
        let line = own_login.last_log();
        assert_eq!(
            json!([line["caller"], line["database"], line["sql"]]),
            json!(["token:ana", "b", "SELECT user"])
        );
        let rotating = team().with("MCP_AUTH_TOKEN", &format!("new,{TOKEN}"));
        assert_eq!(rotating.get(&operators).await.status, 200);

        for (server, url) in [
            (team().with("MCP_AUTH_TOKEN", "new"), &operators),
            (team().with("TOOL_GROUPS", "schema"), &operators),
            (team().with("DATABASES", &two.replace("\"b\"", "\"c\"")), &operators),
            (team().with("MCP_TOKEN_ANA", ""), &anas),
            (team().with("MCP_TOKEN_ANA", &ANA.repeat(2)), &anas),
            (team().with("MCP_TOKEN_ANA", "").with("MCP_AUTH_TOKEN", ANA), &anas),
            (team().with("ACCESS", r#"[{"who": "token:ben"}]"#), &anas),
            (with_rule(json!({ "databases": ["a"] })), &anas),
            (with_rule(json!({ "tool_groups": ["schema"] })), &anas),
        ] {
            server.get(url).await.assert_refused(403, "link_revoked");
            assert_eq!(
                (server.host.connections.get(), &server.last_log()["event"]),
                (0, &json!("refused"))
            );
        }

        let admin =
            with_rule(json!({ "connections": { "b": "SUPER" } })).with("ALLOW_WRITES", "true");
        admin.get(&anas).await.assert_refused(403, "refused");
        assert_eq!(admin.with("ALLOW_PRIVILEGED_LOGIN", "true").get(&anas).await.status, 200);
    });
}

#[test]
fn a_persons_link_follows_todays_rules_and_issuer() {
    use crate::team::issuer::{token, with_issuer};
    on_direct_servers(async |db| {
        let under = |rules| with_issuer(db.server().exporting(), rules);
        let analysts = || under(json!([{ "who": "group:g1" }]));
        for count in [3, 200] {
            let groups: Vec<String> = (0..count).map(|n| format!("g{n}")).collect();
            let person = analysts().called_with(&token(1, json!({ "groups": groups })));
            let url = person.link("SELECT 1").await;
            assert!(url.len() < 400, "{url}");
            for rules in [json!([{ "who": "group:g1" }]), json!([{ "who": ["group:g1", "sub:9"] }])]
            {
                let server = under(rules);
                assert_eq!(server.get(&url).await.status, 200);
                assert_eq!(server.last_log()["caller"], "ana@example.com");
            }
            for server in [
                under(json!([{ "who": "ben@example.com" }])),
                under(
                    json!([{ "who": "group:g2", "tool_groups": ["schema"] }, { "who": "group:g1" }]),
                ),
                analysts().with("OAUTH_AUDIENCE", "another"),
                db.server().exporting(),
            ] {
                server.get(&url).await.assert_refused(403, "link_revoked");
            }
        }
    });
}
