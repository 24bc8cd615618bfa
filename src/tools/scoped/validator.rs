//! Turns away, with a reason, a query that is of no use to a tenant.
//!
//! This is for good messages. It is not what keeps tenants apart: a function can run SQL that no
//! parser sees. So where the parser is unsure, the text goes on to Postgres.

use squawk_syntax::{
    SyntaxKind, SyntaxNode,
    ast::{self, AstNode},
};

use crate::{
    identity::TOOL_PREFIX,
    sql::{self, Name, TokenKind, TooComplex, quote_identifier},
};

const ONLY_SELECT: &str = "only a SELECT can run here, and nothing that writes or locks";

/// The error is the whole message for the caller.
pub fn check(text: &str, schema: &str) -> Result<(), String> {
    find_problem(text, schema).map_err(|problem| {
        let stray = sql::stray_character(text).map(|what| format!("\nThe SQL contains {what}."));
        format!("Refused, and nothing was run: {problem}.{}", stray.unwrap_or_default())
    })
}

fn find_problem(text: &str, schema: &str) -> Result<(), String> {
    let mut statements = sql::statements(text);
    let statement = statements.next().ok_or("the query is empty, or holds only comments")?;
    if statements.next().is_some() {
        return Err("this is several statements. Send one SELECT per call".into());
    }
    let first = statement.tokens().find(|token| token.kind != TokenKind::OpenParen);
    if first.is_some_and(|first| !first.is_any_keyword(&["select", "with", "table", "values"])) {
        return Err(ONLY_SELECT.into());
    }

    let parse = sql::parse(statement.text).map_err(too_complex)?;
    let root = parse.syntax_node();
    // Past a syntax error the parser starts a new statement, at whatever word it finds.
    if root.first_child().is_some_and(|query| query.descendants().any(|node| is_no_query(&node))) {
        return Err(ONLY_SELECT.into());
    }
    let where_to_look = format!("{TOOL_PREFIX}get_schema lists the views of schema {schema}");
    let relations = sql::relations(&root);
    if let Some(foreign) = relations.iter().find(|relation| !is_in(relation, schema)) {
        let name = quote_identifier(&foreign.name);
        return Err(format!("the relation {name} is in another schema. {where_to_look}"));
    }
    // A misspelt FROM hides its relations, and Postgres explains that better.
    if relations.is_empty() && root.children().count() == 1 && parse.errors().is_empty() {
        return Err(format!("the query reads no relation. {where_to_look}"));
    }
    Ok(())
}

fn is_no_query(node: &SyntaxNode) -> bool {
    let kind = node.kind();
    matches!(kind, SyntaxKind::INTO_CLAUSE | SyntaxKind::LOCKING_CLAUSE)
        || ast::Stmt::can_cast(kind) && !ast::SelectVariant::can_cast(kind)
}

fn is_in(relation: &Name, schema: &str) -> bool {
    match &relation.schema {
        Some(given) => given == schema,
        // Postgres looks in pg_catalog before any search path.
        None => !relation.name.starts_with("pg_"),
    }
}

fn too_complex(limit: TooComplex) -> String {
    let what = match limit {
        TooComplex::Tokens(most) => format!("is too long, at over {most} tokens"),
        TooComplex::Words(most) => format!("is too long, at over {most} words and operators"),
        TooComplex::Brackets(most) => format!("is nested too deeply, at over {most} brackets"),
        TooComplex::Nesting(most) => format!("is nested too deeply, at over {most} levels"),
        TooComplex::Chain(most) => {
            format!("has too long a chain, of about {most} operators or more")
        }
    };
    format!("the query {what}. Simplify it; a long list fits in one parameter, as in id = ANY($1)")
}
