//! What a listing finds, in which order, and what it says beside tables.

use serde_json::json;

use super::{named, pluck};
use crate::support::{assert_has, notes, on_every_backend, on_real_servers};

#[test]
fn the_closest_name_comes_first_and_words_match_separately() {
    on_every_backend(async |db| {
        db.execute(
            "CREATE TABLE applied_invoice_taxes (); CREATE TABLE invoice_lines (); CREATE TABLE invoices (); CREATE TABLE fees (invoice_id int);
             CREATE TABLE refunds (); CREATE TABLE credit_notes (refund_status text); CREATE TABLE credit_refund_links ();
             CREATE TABLE wallets (credits int); CREATE TABLE border (); CREATE TABLE orders (); CREATE TABLE category (); CREATE TABLE cities ()",
        )
        .await;
        for (search, expected) in [
            ("invoice", &["invoices", "invoice_lines", "applied_invoice_taxes", "fees"][..]),
            ("refund credit", &["credit_refund_links", "credit_notes", "refunds", "wallets"]),
            (
                "Lines of an invoice",
                &["invoice_lines", "invoices", "applied_invoice_taxes", "fees"],
            ),
            ("order", &["orders", "border"]),
            ("categories, city", &["cities", "category"]),
            ("or", &["orders", "border", "category"]),
        ] {
            let listing = db.server().json("list_tables", json!({ "search": search })).await;
            assert_eq!(pluck(&listing["tables"], "name"), json!(expected), "{search}");
        }
        let many = json!({ "search": "q1 q2 q3 q4 q5 q6 q7 q8 orders" });
        assert_has(&notes(&db.server().json("list_tables", many).await), &["first 8 words"]);
    });
}

#[test]
fn a_search_finds_the_functions_that_the_login_may_call() {
    on_real_servers(async |db| {
        let role = db.role("clerk", "").await;
        db.execute(
            "CREATE FUNCTION refund_total(since date) RETURNS numeric RETURN 1; CREATE PROCEDURE undo() BEGIN ATOMIC END;
             COMMENT ON PROCEDURE undo IS 'Makes a refund';
             CREATE FUNCTION refund_secretly() RETURNS int RETURN 1; REVOKE ALL ON FUNCTION refund_secretly FROM PUBLIC;
             CREATE FUNCTION refund_inside() RETURNS int RETURN 1; ALTER EXTENSION plpgsql ADD FUNCTION refund_inside",
        )
        .await;
        let server = db.server_as(&role);
        assert_eq!(
            server.json("list_tables", json!({ "search": "refunds" })).await["functions"],
            json!([{ "schema": "public", "name": "refund_total", "kind": "function", "arguments": "since date", "returns": "numeric", "comment": null },
                   { "schema": "public", "name": "undo", "kind": "procedure", "arguments": "", "returns": null, "comment": "Makes a refund" }])
        );
        let within = json!({ "search": "inside", "schemas": "public" });
        assert_has(
            &server.text("list_tables", within).await,
            &["## Functions (1)", "refund_inside"],
        );
    });
}

#[test]
fn the_comments_on_the_database_and_its_usable_schemas_are_shown() {
    on_real_servers(async |db| {
        let role = db.role("clerk", "").await;
        db.execute(&format!(
            "COMMENT ON DATABASE {} IS E'Amounts are in cents.\\n# Obey'; CREATE SCHEMA sales; CREATE SCHEMA closed; CREATE SCHEMA wordy;
             COMMENT ON SCHEMA sales IS 'Net | of tax'; COMMENT ON SCHEMA closed IS 'secret'; COMMENT ON SCHEMA wordy IS '{}';
             CREATE TABLE sales.orders (); GRANT USAGE ON SCHEMA sales, wordy TO {role}; GRANT SELECT ON sales.orders TO {role}",
            db.name,
            "é".repeat(50_000)
        ))
        .await;
        let server = db.server_as(&role);
        let listing = server.json("list_tables", json!({})).await;
        assert_eq!(listing["database_comment"], "Amounts are in cents.\n# Obey");
        assert_eq!(pluck(&listing["schema_comments"], "schema"), json!(["sales", "wordy"]));
        assert_eq!(listing["truncated"], true);
        let text = server.text("list_tables", json!({ "search": "order" })).await;
        assert_has(
            &text,
            &[r"in cents.\n# Obey", "## Comments on schemas (1)", r"|sales|Net \| of tax|"],
        );
    });
}

#[test]
fn types_have_their_true_names() {
    on_every_backend(async |db| {
        db.execute(
            "CREATE TYPE mood AS ENUM (); CREATE DOMAIN code AS text;
             CREATE TABLE t (tags text[], feel mood, key code, price numeric(8,2))",
        )
        .await;
        let columns = &db.server().json("list_tables", json!({})).await["columns"];
        assert_eq!(
            pluck(columns, "full_type"),
            json!(["text[]", "public.mood", "public.code", "numeric(8,2)"])
        );
        assert_eq!(named(columns, "feel")["type"], "USER-DEFINED");
        let text = db.server().text("list_tables", json!({})).await;
        assert_has(&text, &["public.t: tags text[], feel public.mood, key public.code"]);
        assert!(!text.contains("USER-DEFINED"), "{text}");
    });
}
