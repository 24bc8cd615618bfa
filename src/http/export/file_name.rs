//! Names a file after what its query reads, so that several downloads can be told apart.

use jiff::Timestamp;
use percent_encoding::{NON_ALPHANUMERIC, utf8_percent_encode};

use crate::{
    output::file::Format,
    sql::{self, Kind, Tree},
};

const MOST_SOURCES: usize = 3;
/// File systems take 255 bytes, and a browser adds to a name that is taken.
const MOST_STEM_BYTES: usize = 120;
/// This stands in for a query that reads no table, and for a name that a client cannot take.
const PLAIN_STEM: &str = "export";

/// Gives the `Content-Disposition` of a download, with a name such as
/// `orders-customers-20310704T073000Z.csv`. A `database` goes in front.
pub fn disposition(sql: &str, database: Option<&str>, format: Format, now_ms: u64) -> String {
    let mut sources = sources(sql);
    if sources.is_empty() {
        sources.push(PLAIN_STEM.into());
    }
    let parts: Vec<String> = database.map(safe).into_iter().chain(sources).collect();
    let mut stem = parts.join("-");
    stem.truncate(stem.floor_char_boundary(MOST_STEM_BYTES));

    let now = Timestamp::from_millisecond(now_ms as i64).unwrap_or_default();
    let ending = format!("-{}.{}", format!("{now:.0}").replace(['-', ':'], ""), format.extension());
    if stem.is_ascii() {
        return format!("attachment; filename=\"{stem}{ending}\"");
    }
    // Browsers read the second name, and curl only the first.
    let encoded = utf8_percent_encode(&stem, NON_ALPHANUMERIC);
    format!("attachment; filename=\"{PLAIN_STEM}{ending}\"; filename*=UTF-8''{encoded}{ending}")
}

/// Lists the first tables that the query reads, or else the functions that it takes rows from.
fn sources(sql: &str) -> Vec<String> {
    let Some(root) = sql::faultless(sql) else {
        return Vec::new();
    };
    let mut names = sql::relations(&root);
    if names.is_empty() {
        let items = root.descendants_of(Kind::FUNCTION_FROM_ITEM);
        names.extend(items.iter().filter_map(|item| item.first_child()?.called_function()));
    }
    let mut sources = Vec::new();
    for name in names.iter().map(|name| safe(&name.name)) {
        if sources.len() < MOST_SOURCES && !name.is_empty() && !sources.contains(&name) {
            sources.push(name);
        }
    }
    sources
}

/// Keeps letters and digits, and puts one `_` for each run of anything else between them.
fn safe(name: &str) -> String {
    let is_kept = |c: char| c != '_' && unicode_ident::is_xid_continue(c);
    let words: Vec<&str> = name.split(|c| !is_kept(c)).filter(|word| !word.is_empty()).collect();
    words.join("_")
}

#[cfg(all(test, not(target_arch = "wasm32")))]
mod tests {
    use super::*;

    fn named(sql: &str, database: Option<&str>) -> String {
        disposition(sql, database, Format::Csv, 0).replace("-19700101T000000Z.csv", "")
    }

    #[test]
    fn a_file_is_named_after_what_it_reads() {
        for (sql, stem) in [
            ("TABLE shop.Order_Items;", "order_items"),
            (
                "SELECT extract(year FROM at) FROM orders o JOIN customers c ON true",
                "orders-customers",
            ),
            ("WITH big AS (SELECT * FROM orders) SELECT * FROM big, orders", "orders"),
            ("SELECT * FROM a, b, c, d", "a-b-c"),
            ("SELECT * FROM reports.monthly_revenue($1) r", "monthly_revenue"),
            ("SELECT * FROM generate_series(1, 9) day LEFT JOIN visits ON true", "visits"),
            ("SELECT * FROM \"../a\"\"; b\r\n\u{202e}.exe\"", "a_b_exe"),
            ("SELECT * FROM \"?\"", "export"),
            ("SELECT 'FROM secrets'", "export"),
            ("SELECT FROM FROM", "export"),
        ] {
            assert_eq!(named(sql, None), format!("attachment; filename=\"{stem}\""), "{sql}");
        }
        assert_eq!(named("TABLE t", Some("staging")), "attachment; filename=\"staging-t\"");
    }

    #[test]
    fn other_letters_are_encoded_and_a_long_name_is_cut() {
        let start = "attachment; filename=\"export\"; filename*=UTF-8''";
        assert_eq!(named("TABLE größe", None), format!("{start}gr%C3%B6%C3%9Fe"));
        let long = format!("SELECT FROM {0}, a{0}, b{0}", "注".repeat(20));
        let cut = format!("{}%2Da{}", "%E6%B3%A8".repeat(20), "%E6%B3%A8".repeat(19));
        assert_eq!(named(&long, None), format!("{start}{cut}"));
    }
}
