//! Any text as SQL: statements are found in order, and trimming one again changes nothing.

#![no_main]

use ntl_postgres_mcp_server::{
    db::Script,
    sql::{explained, statements, stray_character},
};

libfuzzer_sys::fuzz_target!(|text: &str| {
    let mut end = 0;
    for statement in statements(text) {
        assert!(statement.start >= end);
        end = statement.end();
        assert_eq!(&text[statement.start..end], statement.text);
        // Only at the very start is a byte-order mark passed over.
        if !statement.text.starts_with('\u{feff}') {
            assert!(statements(statement.text).map(|again| again.text).eq([statement.text]));
        }
        assert!(explained(&statement).is_none_or(|explained| explained.inner.end() == end));
        statement.is_balanced();
    }
    stray_character(text);
    if let Ok(script) = Script::new(text) {
        assert!(!script.statements().iter().any(|statement| statement.controls_transaction()));
    }
});
