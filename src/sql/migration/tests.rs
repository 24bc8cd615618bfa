use super::*;

/// Gives the statements that are sent, and checks that line endings and a byte-order mark make no
/// difference.
fn sent(text: &str) -> Vec<String> {
    let read = |text: &str| {
        let file = Migration::read(text).unwrap();
        let steps = file
            .steps
            .iter()
            .map(|step| (step.sql().replace("\r\n", "\n").replace('\r', "\n"), step.line));
        (steps.collect::<Vec<_>>(), file.notes(), file.checksum())
    };
    for ending in ["\r\n", "\r"] {
        assert_eq!(read(&format!("\u{feff}{}", text.replace('\n', ending))), read(text));
    }
    read(text).0.into_iter().map(|(sql, _)| sql).collect()
}

#[test]
fn only_the_up_half_of_each_runners_file_is_kept() {
    for text in [
        "-- +goose NO TRANSACTION\n-- +goose Up\n-- +goose StatementBegin\nA\n-- +goose StatementEnd\nB;\n-- +goose Down\nC;",
        "--+goose down\nC;\n  -- +GOOSE UP\nA; -- +goose Down\n-- Rollback\nB",
        "-- +migrate Up notransaction\nA;\nB\n-- +migrate Down notransaction\nC 'open",
        "-- migrate:up transaction:false\nA;\n-- migrate:down\nC;\n-- up\nD;\n-- migrate:up\nB;\n-- migrate:down\n\\i x",
        "A;\nB;\n---- create above / drop below ----\nC;",
        "-- Up Migration\nA;\nB\n-- Down Migration\nC;",
        "-- Down Migration\nC;\n-- Up Migration\nA;\nB;",
        "-- ==== UP ====\nA;\nB;\n-- ==== ROLLBACK ====\nC;",
        "A;B;\n-- Down\nC;",
        "A;B;\n-- DOWN MIGRATION (by hand)\nC;",
        "-- Up: adds a\n-- Down: drops a\nA;\n-- Rollback: C;\nB;\n-- Down: drop it\nC;",
        "-- // first\nA;\n-- @DELIMITER $\nB $\n-- //@UNDO\nC $",
        "# It's a schema\n\n# --- !Ups\nA;\nB\n# --- !Downs\nC;",
        "-- !Ups\nA;B;\n-- !Downs\nC;",
        "--liquibase formatted sql\n--changeset a:1\nA\n--rollback C;\n--changeset a:2 dbms:mysql, h2\nD;\n\
         --changeset a:3 endDelimiter:/ dbms:h2, postgresql\n--ignoreLines:1\nit's\nB\n/\n/* liquibase rollback\nC\n*/",
    ] {
        assert_eq!(sent(text), ["A", "B"], "{text}");
        assert!(Migration::read(text).unwrap().notes()[0].contains("down half"), "{text}");
    }
}

#[test]
fn a_marker_in_a_literal_a_body_or_prose_is_none() {
    for whole in [
        "SELECT '\n-- +goose Down\n\\restrict a\n'",
        "DO $$\n-- migrate:down\nBEGIN; COMMIT; $$",
        "SELECT /*\n-- +goose Down\n*/ 1",
        "CREATE FUNCTION f() RETURNS int BEGIN ATOMIC\n-- +goose Down\nSELECT 1; END",
        "SELECT 1,\n-- down\n2\n# 3 AS \"!Ups\"",
    ] {
        let text =
            format!("-- Down migration\n{whole};\n-- down migration is elsewhere\n-- rollback\nB");
        assert_eq!(sent(&text), [whole, "B"]);
    }
}

#[test]
fn generated_wrapping_is_left_out() {
    for text in [
        "BEGIN;\nA;\nCOMMIT;\nSTART TRANSACTION;\nB;\nEND WORK;",
        "A;--> statement-breakpoint\nB\n--> statement-breakpoint\n",
        "\\restrict k\n\\set ON_ERROR_STOP on\n\\echo it's\nA;\nB;\n\\unrestrict k",
        "SET lock_timeout = 0; set session \"statement_timeout\" to '0ms'; A; SET client_encoding = 'LATIN1';
         SELECT pg_catalog.set_config('lock_timeout', '0', false); B",
    ] {
        assert_eq!(sent(text), ["A", "B"], "{text}");
    }
    for kept in [
        "SET LOCAL lock_timeout = 0",
        "SET lock_timeout = '10s'",
        "SET a.lock_timeout = 0",
        "BEGIN",
        "COMMIT",
    ] {
        assert_eq!(sent(&format!("A; {kept}; B")), ["A", kept, "B"]);
    }
}

#[test]
fn a_rewritten_statement_points_back_into_the_text() {
    let text = "A;\nCOPY t (a, b) FROM stdin;\nit's\t\\N\n-- +goose Down\t\\\\N\\u\n\\.\nB";
    let insert = "INSERT INTO t (a, b)  OVERRIDING SYSTEM VALUE VALUES\n(E'it''s',NULL),\n(E'-- +goose Down',E'\\\\Nu')";
    assert_eq!(sent(text), ["A", insert, "B"]);
    let steps = Migration::read(text).unwrap().steps;
    assert_eq!(steps.iter().map(|step| step.line).collect::<Vec<_>>(), [1, 2, 6]);
    assert_eq!(steps[1].source_of(insert.len() - 2), text.find("-- +").unwrap());

    let text = "-- !Ups\nDO $$ a;; b;; c $$;";
    let step = Migration::read(text).unwrap().steps[0];
    assert_eq!(step.sql(), "DO $$ a; b; c $$");
    assert_eq!(step.source_of(step.sql().find('c').unwrap()), text.find('c').unwrap());
}

#[test]
fn what_needs_the_runner_is_refused_at_its_place() {
    for (before, from, advice) in [
        ("A;\n", "\\connect shop\nB", "--create"),
        ("SELECT 'A' ", "\\gexec", "psql"),
        ("", "\\echo a \\\\ B;", "psql"),
        ("A;", "COPY t FROM stdin (FORMAT csv);\n1\n\\.", "--inserts"),
        ("", "COPY t FROM stdin;\n1\n", "--inserts"),
        ("-- +goose ENVSUB ON\nSELECT '", "${A}'", "Fill"),
    ] {
        let Unreadable { at, reason } = Migration::read(&[before, from].concat()).unwrap_err();
        assert!(at == before.len() && reason.contains(advice), "{from}");
    }
}
