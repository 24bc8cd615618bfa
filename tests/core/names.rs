//! Names are quoted and read as Postgres itself quotes and reads them.

use ntl_postgres_mcp_server::sql::{plain_name, quote_identifier, quote_if_needed};
use serde_json::json;

use crate::support::{assert_has, on_real_servers};

#[test]
fn a_name_is_quoted_where_quote_ident_quotes_it() {
    on_real_servers(async |db| {
        let names = r#"SELECT word FROM pg_get_keywords() UNION ALL SELECT unnest(ARRAY[
            'orders', '_t1', '1t', 'Orders', 'a b', 'a"b', 'a.b', 'a$b', 'café', 'É', '日本', ''])"#;
        let query =
            format!("SELECT json_build_array(word, quote_ident(word)) FROM ({names}) names");
        let pairs = db.column(&query).await;
        assert!(pairs.len() > 400);
        // We also quote what only a later version reserves, so that the SQL serves there too.
        let reserved_later = "merge_action system_user json json_array json_arrayagg json_exists \
            json_object json_objectagg json_query json_scalar json_serialize json_table json_value";
        for pair in pairs {
            let (name, expected): (String, String) = serde_json::from_str(&pair).unwrap();
            let is_reserved_later = reserved_later.split(' ').any(|word| word == name);
            let expected = if is_reserved_later { quote_identifier(&name) } else { expected };
            assert_eq!(quote_if_needed(&name), expected);
        }
    });
}

#[test]
fn a_name_is_read_as_postgres_reads_it() {
    on_real_servers(async |db| {
        let (long, wide) = ("N".repeat(70), format!("\"{}\"", "é".repeat(40)));
        let escaped = [r#"U&"two\000alines""#, r#"u&"\+01F600\\""""#, r#"U&"d!0061t" UESCAPE '!'"#];
        let usual = ["Orders", "\"Orders\"", "\"a\"\"b.c\"", "a$1", "CAFÉ", &long, &wide];
        for text in usual.into_iter().chain(escaped) {
            let row = db.value(&format!("SELECT to_json(q) FROM (SELECT 1 AS {text}) q")).await;
            let name = plain_name(text).unwrap();
            assert_eq!(row.parse::<serde_json::Value>().unwrap(), json!({ &name: 1 }), "{text}");
            assert_eq!(plain_name(&quote_if_needed(&name)), Some(name));
        }
        for text in usual {
            let parsed = db.value(&format!("SELECT (parse_ident('{text}'))[1]::name")).await;
            assert_eq!(plain_name(text), Some(parsed));
        }
        for text in ["", "\"\"", "\"a", "\"a\"\"", "a b", "a.b", " a", "1a", r#"U&"\00""#] {
            assert_eq!(plain_name(text), None, "{text}");
        }
    });
}

#[test]
fn a_table_is_found_by_the_escaped_name_that_a_suggestion_shows() {
    on_real_servers(async |db| {
        db.execute(r#"CREATE TABLE U&"two\000alines" (its_column int)"#).await;
        let arguments = json!({ "table": r#"public.U&"two\000alines""# });
        assert_has(&db.server().text("describe_table", arguments).await, &["its_column"]);
    });
}
