//! Downloads that end early, and what they leave behind.

use futures::{StreamExt, future::join};
use http::Request;
use ntl_postgres_mcp_server::http::serve;
use serde_json::json;

use crate::support::{Server, assert_has, on_real_servers};

const ENDLESS: &str = "SELECT generate_series(1, 1e12::int8) AS n, repeat('x', 1000) AS padding";
const AT_WORK: &str = "SELECT FROM pg_stat_activity WHERE datname = current_database() \
                       AND usename LIKE '%reader' AND state <> 'idle'";

fn rows(count: u32, column: &str) -> String {
    format!("SELECT g, repeat('x', 200) AS padding, {column} FROM generate_series(1, {count}) g")
}

#[test]
fn a_cut_file_never_passes_for_a_whole_one() {
    on_real_servers(async |db| {
        let server = db.server().exporting();
        for failing_row in [1, 5] {
            let query = rows(9, &format!("1 / (g - {failing_row}) AS hush"));
            let download = server.get(&server.link(&query).await).await;
            // A small file is held until its end, unless Postgres takes its time.
            if failing_row == 1 || download.status != 200 {
                download.assert_refused(422, "sql_error");
            }
            assert!(
                download.text.contains("22012")
                    && (download.is_cut || !download.text.contains("hush"))
            );
        }

        let failing = server.link(&rows(3000, "1 / (g - 2001)")).await;
        let ended = rows(3000, "g = 2001 AND pg_terminate_backend(pg_backend_pid())");
        let (ended, long) = (server.link(&ended).await, server.link(&rows(2001, "1")).await);
        let limited = |most| db.server().exporting().with("EXPORT_MAX_ROWS", most);
        for (server, url, outcome, reason) in [
            (&server, &failing, "sql_error", "division by zero"),
            (&server, &failing.replace("=csv", "=jsonl"), "sql_error", "division by zero"),
            (&server, &ended, "connection_lost", "broke off"),
            (&limited("2000"), &long, "row_limit", "over 2000 rows (EXPORT_MAX_ROWS)"),
        ] {
            let download = server.get(url).await;
            assert_eq!((download.status, download.is_cut), (200, true), "{outcome}");
            let (line, is_csv) = (server.last_log(), url.ends_with("csv"));
            assert_eq!(line["outcome"], outcome);
            let count = line["rows"].as_u64().unwrap() as usize;
            let lines: Vec<&str> = download.text.lines().skip(is_csv.into()).collect();
            assert_eq!(lines.len(), count + 1);
            assert_has(
                lines[count],
                &[&format!("INCOMPLETE EXPORT, cut after {count} rows"), reason],
            );
            assert_eq!(lines[count].matches('"').count(), usize::from(is_csv));
        }
        let exact = limited("2001").get(&long).await;
        assert_eq!((exact.is_cut, exact.text.lines().count()), (false, 2002));
        limited("3").get(&long).await.assert_refused(422, "row_limit");

        let asleep = server.link("SELECT pg_sleep(600)").await;
        let hasty = db.server().exporting().with("EXPORT_TIMEOUT_MS", "200");
        hasty.get(&asleep).await.assert_refused(504, "time_limit");
        let down = Server::without_database().exporting().get(&asleep).await;
        down.assert_refused(503, "connection_failed");
        db.eventually(&format!("SELECT NOT EXISTS ({AT_WORK})")).await;
    });
}

#[test]
fn a_reader_holds_the_query_back_and_ends_it_by_leaving_or_stalling() {
    on_real_servers(async |db| {
        let url = db.server().exporting().link(ENDLESS).await;
        for ending in ["cancels", "hangs up", "stalls"] {
            let timeout = if ending == "stalls" { "2000" } else { "600000" };
            let server = db.server().exporting().with("EXPORT_TIMEOUT_MS", timeout);
            let served =
                serve(server.host.clone(), Request::get(&url).body(Vec::new()).unwrap()).await;
            let mut body = server.host.streamed.take();
            let reader = async {
                if ending != "stalls" {
                    db.eventually(&format!(
                        "SELECT EXISTS ({AT_WORK} AND wait_event = 'ClientWrite')"
                    ))
                    .await;
                }
                match ending {
                    "cancels" => body = None,
                    "hangs up" => server.host.hang_up(),
                    _ => {}
                }
            };
            join(reader, futures::future::OptionFuture::from(served.afterwards)).await;
            db.eventually(&format!("SELECT NOT EXISTS ({AT_WORK})")).await;
            let line = server.last_log();
            assert_eq!(
                line["outcome"],
                json!(if ending == "stalls" { "time_limit" } else { "cancelled" })
            );
            assert!(line["bytes"].as_u64().unwrap() < 2_000_000, "{line}");
            if let Some(body) = body {
                assert!(body.collect::<Vec<_>>().await.last().unwrap().is_err());
            }
        }
    });
}

#[test]
fn an_export_has_its_own_timeout_and_leaves_no_lock() {
    on_real_servers(async |db| {
        let server = db.server().exporting();
        let query = "SELECT current_setting('statement_timeout') AS a, current_setting('transaction_read_only') AS b,
                            current_setting('idle_in_transaction_session_timeout') AS c FROM pg_advisory_lock(7)";
        assert_eq!(server.file(query, "csv").await, "\u{feff}a,b,c\r\n10min,on,10min\r\n");
        db.eventually("SELECT pg_try_advisory_lock(7)").await;
    });
}
