//! Turns a statement into a query that a SELECT-only login can have planned.

use std::ops::Range;

use squawk_syntax::{
    SyntaxKind, SyntaxNode,
    ast::{self, AstNode},
};

use crate::sql::{self, Tree, placeholders, span};

/// An edit is a range of bytes, and the text that takes their place.
type Edit = (Range<usize>, &'static str);

/// Gives the query that finds the same rows as `text`, and takes no row locks. Text that is not
/// understood comes back as it is, for Postgres to judge.
pub fn as_query(text: &str) -> String {
    let statement = sql::statements(text).next();
    let inner = statement.map(|whole| sql::explained(&whole).map_or(whole, |found| found.inner));
    let text = inner.map_or(text, |statement| statement.text);
    let Some(tree) = placeholders::tree(text).and_then(|root| root.first_child()) else {
        return text.into();
    };
    if let Some(inner) = statement_within(&tree).and_then(|bytes| text.get(bytes)) {
        return as_query(inner);
    }
    let mut edits = search_of_write(&tree).unwrap_or_default();
    edits.extend(row_locks(&tree));
    edits.sort_by_key(|(bytes, _)| bytes.start);

    let (mut query, mut copied) = (String::new(), 0);
    for (bytes, replacement) in edits {
        // A lock can be within a clause that is already gone.
        if let Some(kept) = text.get(copied..bytes.start) {
            query.extend([kept, replacement]);
            copied = bytes.end;
        }
    }
    query + text.get(copied..).unwrap_or_default()
}

/// Gives the bytes of the statement that another one holds. PREPARE is among those, since
/// pg_stat_statements records an EXECUTE under the whole text of its PREPARE.
fn statement_within(statement: &SyntaxNode) -> Option<Range<usize>> {
    use SyntaxKind::*;
    let holder = match statement.kind() {
        PREPARE | DECLARE | CREATE_TABLE_AS | CREATE_MATERIALIZED_VIEW => statement.clone(),
        // An INSERT with a WITH is left whole, since its query may refer to that.
        INSERT if !statement.has(WITH_CLAUSE) => statement.clone(),
        COPY => statement.child(COPY_QUERY)?,
        _ => return None,
    };
    let is_inner = |kind| matches!(kind, SELECT | COMPOUND_SELECT | PAREN_SELECT | UPDATE | DELETE);
    holder.children().find(|part| is_inner(part.kind())).map(|inner| span(&inner))
}

/// `UPDATE t SET .. FROM u WHERE c` and `DELETE FROM t USING u WHERE c` search as
/// `SELECT * FROM t, u WHERE c` does.
fn search_of_write(statement: &SyntaxNode) -> Option<Vec<Edit>> {
    let (verb, set, others, returning) = match ast::Stmt::cast(statement.clone())? {
        // The parser takes a CTE named `update` for an UPDATE of nothing.
        ast::Stmt::Update(update) if update.relation_name().is_some() => (
            update.update_token()?.text_range(),
            Some(update.set_clause()?),
            update.from_clause().and_then(|clause| clause.from_token()),
            update.returning_clause(),
        ),
        ast::Stmt::Delete(delete) => (
            delete.delete_token()?.text_range().cover(delete.from_token()?.text_range()),
            None,
            delete.using_clause().and_then(|clause| clause.using_token()),
            delete.returning_clause(),
        ),
        _ => return None,
    };
    let edits = [
        Some((verb.into(), "SELECT * FROM")),
        set.map(|clause| (span(clause.syntax()), " ")),
        others.map(|keyword| (keyword.text_range().into(), ",")),
        returning.map(|clause| (span(clause.syntax()), " ")),
    ];
    Some(edits.into_iter().flatten().collect())
}

/// FOR UPDATE needs a privilege that a reader lacks, and does not change which index helps.
fn row_locks(statement: &SyntaxNode) -> impl Iterator<Item = Edit> {
    let clauses = statement.descendants().filter_map(ast::LockingClause::cast);
    clauses
        .filter(|clause| clause.lock_strength().is_some())
        .map(|clause| (span(clause.syntax()), " "))
}
