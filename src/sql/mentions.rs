//! Finds the relations and functions that a text names.

use std::{
    collections::{BTreeSet, HashMap},
    ops::Range,
};

use squawk_syntax::{
    SyntaxKind, SyntaxNode,
    ast::{self, AstNode},
};

use super::{
    Identifier, Name, Token, TokenKind, Tree, do_block_body, faultless, span, statements, tokens,
};

/// This is far more than a real statement has, and is still quick to look up.
const MOST_NAMES: usize = 20_000;

#[derive(Default)]
pub struct Mentions {
    pub relations: BTreeSet<Name>,
    pub functions: BTreeSet<Name>,
    /// These names are in the body of a `DO` block or in a statement that did not parse, so their
    /// kind is not known.
    pub unparsed: BTreeSet<Name>,
}

impl Mentions {
    /// Finds those of `wanted` that `text` mentions. Only the statements that hold one are parsed.
    pub fn of(text: &str, wanted: &BTreeSet<&str>) -> Self {
        let is_wanted = |name: &Name| wanted.contains(name.name.as_str());
        let mut mentions = Self::default();
        for statement in statements(text) {
            let body = do_block_body(&statement);
            let names = dotted_names(body.as_deref().unwrap_or(statement.text));
            let names: Vec<_> = names.filter(|(name, _)| is_wanted(name)).collect();
            if names.is_empty() {
                continue;
            }
            let Some(root) = body.is_none().then(|| faultless(statement.text)).flatten() else {
                mentions.unparsed.extend(names.into_iter().map(|(name, _)| name));
                continue;
            };
            mentions.relations.extend(relations(&root).into_iter().filter(is_wanted));
            let calls = names.into_iter().filter(|(_, is_called)| *is_called);
            mentions.functions.extend(calls.map(|(name, _)| name));
        }
        mentions
    }
}

/// Collects every word that could be a name, without using the parser.
pub fn names_in(text: &str) -> BTreeSet<String> {
    let mut names = BTreeSet::new();
    for statement in statements(text) {
        let body = do_block_body(&statement);
        for token in tokens(body.as_deref().unwrap_or(statement.text)) {
            names.extend(Identifier::of(&token).map(|name| name.plain()));
            if names.len() >= MOST_NAMES {
                return names;
            }
        }
    }
    names
}

/// Lists each name with its qualifier, and says whether a parenthesis follows it.
pub fn dotted_names(text: &str) -> impl Iterator<Item = (Name, bool)> {
    let mut rest = tokens(text).peekable();
    let mut schema = None;
    std::iter::from_fn(move || {
        loop {
            let Some(name) = Identifier::of(&rest.next()?).map(|name| name.plain()) else {
                schema = None;
                continue;
            };
            let is_kind = |token: &Token, kind| token.kind == kind;
            if rest.next_if(|token| is_kind(token, TokenKind::Dot)).is_some() {
                schema = Some(name);
                continue;
            }
            let is_called = rest.peek().is_some_and(|next| is_kind(next, TokenKind::OpenParen));
            return Some((Name { schema: schema.take(), name }, is_called));
        }
    })
}

/// Lists every relation that the tree names, apart from CTEs.
pub fn relations(root: &SyntaxNode) -> Vec<Name> {
    let ctes = Ctes::of(root);
    let named = root.descendants().filter_map(|node| {
        let is_merged = || node.ancestors().nth(2).is_some_and(|up| up.kind() == SyntaxKind::MERGE);
        let path = match ast::RelationNameRef::cast(node.clone()) {
            Some(relation) => relation.path_ref()?,
            None => ast::TableNameRef::cast(node.clone()).filter(|_| is_merged())?.path_ref()?,
        };
        // A text that ends in `schema.` names no relation.
        path.segment()?;
        path.syntax().path().filter(|_| !ctes.include(&path))
    });
    named.collect()
}

/// Maps the name of each `WITH` query to the parts of the text in which the name means that query.
pub struct Ctes(HashMap<String, Vec<Range<usize>>>);

impl Ctes {
    pub fn of(root: &SyntaxNode) -> Self {
        let mut scopes: HashMap<_, Vec<_>> = HashMap::new();
        for clause in root.descendants().filter_map(ast::WithClause::cast) {
            // The tree hangs a WITH on the first branch of a UNION, though it covers every branch.
            let start = span(clause.syntax()).start;
            let owners =
                clause.syntax().ancestors().skip(1).enumerate().take_while(|(up, node)| {
                    *up == 0
                        || node.kind() == SyntaxKind::COMPOUND_SELECT && span(node).start == start
                });
            let end = owners.last().map_or(start, |(_, owner)| span(&owner).end);
            let is_recursive = clause.recursive_token().is_some();
            for cte in clause.with_tables() {
                let Some(name) = cte.name() else { continue };
                let from = if is_recursive { start } else { span(cte.syntax()).end };
                scopes.entry(name.syntax().plain_name()).or_default().push(from..end);
            }
        }
        Self(scopes)
    }

    /// Says whether `path` means a CTE at the place where it stands.
    pub fn include(&self, path: &ast::PathRef) -> bool {
        let bare = path.syntax().path().filter(|name| name.schema.is_none());
        let at = span(path.syntax()).start;
        bare.and_then(|bare| self.0.get(&bare.name))
            .is_some_and(|scopes| scopes.iter().any(|scope| scope.contains(&at)))
    }
}
