//! Finds the tables and columns that a failed statement names, from its tree and the error's
//! position.

use squawk_syntax::{
    SyntaxKind::{self, *},
    SyntaxNode,
    ast::{self, AstNode},
};

use crate::{
    db::Rejection,
    sql::{self, Ctes, Identifier, Tree, leading_identifiers},
};

const MOST_MENTIONS: usize = 200;

pub struct FailedStatement<'a> {
    text: &'a str,
    /// Postgres's error points to this byte of the statement.
    culprit: Option<usize>,
}

/// The kind of object that the error says does not exist.
#[derive(Clone, Copy)]
pub enum Unknown {
    Table,
    Schema,
    Column,
}

/// A source of rows that the statement names.
#[derive(PartialEq)]
pub struct Mention {
    pub schema: Option<Identifier>,
    /// This is `None` for a CTE, a subquery or a function.
    pub table: Option<Identifier>,
    /// The statement refers to the source by this name, which is its alias if it has one.
    pub label: Identifier,
}

/// A column that a statement reads or writes.
pub struct ColumnUse {
    pub privilege: &'static str,
    pub qualifier: Option<String>,
    /// This is `None` if every column is used, as with `*`.
    pub name: Option<String>,
}

impl<'a> FailedStatement<'a> {
    pub fn new(rejection: &Rejection, text: &'a str) -> Option<Self> {
        // With no position but a context, the name is in a function's body and not in this text.
        if rejection.is_in_function() {
            return None;
        }
        let place = rejection.at.or(rejection.statement.map(|(_, start)| start)).unwrap_or(0);
        let statement = sql::statements(text).find(|statement| statement.end() > place)?;
        let culprit = rejection.at.and_then(|at| at.checked_sub(statement.start));
        Some(Self { text: statement.text, culprit })
    }

    /// Gives the dotted name at the error's position. An error in DDL has no position, so there it
    /// gives the first name of that kind.
    pub fn unknown_name(&self, unknown: Unknown) -> Vec<Identifier> {
        let start = self.culprit.or_else(|| {
            let name = self.tree()?.descendants().find(|node| unknown.could_be(node))?;
            Some(sql::span(&name).start)
        });
        leading_identifiers(start.and_then(|start| self.text.get(start..)).unwrap_or_default())
    }

    pub fn mentions(&self) -> Vec<Mention> {
        let Some(root) = self.tree() else { return Vec::new() };
        let ctes = Ctes::of(&root);
        let mut mentions = Vec::new();
        for mention in root.descendants().filter_map(|node| Mention::of(&node, &ctes)) {
            if mentions.len() < MOST_MENTIONS && !mentions.contains(&mention) {
                mentions.push(mention);
            }
        }
        mentions
    }

    pub fn column_uses(&self) -> Vec<ColumnUse> {
        self.tree().iter().flat_map(SyntaxNode::descendants).filter_map(ColumnUse::of).collect()
    }

    fn tree(&self) -> Option<SyntaxNode> {
        Some(sql::parse(self.text).ok()?.syntax_node())
    }
}

impl Unknown {
    fn could_be(self, node: &SyntaxNode) -> bool {
        let is_in =
            |kinds: &[SyntaxKind]| node.ancestors().take(3).any(|up| kinds.contains(&up.kind()));
        match (self, node.kind()) {
            (Self::Table, TABLE_NAME_REF | RELATION_NAME_REF | VIEW_REF) => true,
            (Self::Schema, SCHEMA_REF) => true,
            (Self::Schema, PATH | PATH_REF) => node.children().count() > 1,
            (Self::Column, QUALIFIED_COLUMN_NAME_REF) => true,
            (Self::Column, COLUMN_NAME_REF) => {
                is_in(&[ALTER_COLUMN, DROP_COLUMN, RENAME_COLUMN, JOIN_USING_CLAUSE])
            }
            _ => false,
        }
    }
}

impl ColumnUse {
    fn of(node: SyntaxNode) -> Option<Self> {
        let above = |steps| node.ancestors().nth(steps).map(|up| up.kind());
        let (privilege, qualifier, name) = match node.kind() {
            TARGET if node.has(STAR) => ("SELECT", None, None),
            TABLE => ("SELECT", None, None),
            JOIN if node.has(NATURAL_KW) => ("SELECT", None, None),
            INSERT | MERGE_INSERT if !node.has(COLUMN_TARGET_LIST) => ("INSERT", None, None),
            FIELD_EXPR => {
                let base = node.first_child()?;
                let field = node.last_child().filter(|field| *field != base);
                let label = base.last_token().and_then(|token| token.parent());
                (
                    "SELECT",
                    last_name(&label?).map(|name| name.plain()),
                    field.map(|it| it.plain_name()),
                )
            }
            NAME_REF if !matches!(above(1), Some(FIELD_EXPR | CALL_EXPR)) => {
                ("SELECT", None, Some(node.plain_name()))
            }
            COLUMN_NAME_REF => {
                let privilege = match (above(1), above(3)) {
                    (Some(COLUMN_TARGET), Some(INSERT | MERGE_INSERT)) => "INSERT",
                    (Some(COLUMN_TARGET), _) => "UPDATE",
                    _ => "SELECT",
                };
                (privilege, None, Some(node.plain_name()))
            }
            _ => return None,
        };
        Some(Self { privilege, qualifier, name })
    }
}

impl Mention {
    fn of(node: &SyntaxNode, ctes: &Ctes) -> Option<Self> {
        let alias_of = |item: &SyntaxNode| last_name(&item.alias()?);
        match node.kind() {
            RELATION_NAME_REF | TABLE_NAME_REF => {
                let path = node.children().find_map(ast::PathRef::cast)?;
                let mut parts = leading_identifiers(&path.syntax().to_string());
                let name = parts.pop()?;
                let is_same_item = |outer: &SyntaxNode| {
                    matches!(outer.kind(), RELATION_NAME | TABLE_RELATION_NAME | RELATION_FROM_ITEM)
                };
                let item = node.ancestors().skip(1).take_while(is_same_item).last();
                let label = alias_of(item.as_ref().unwrap_or(node)).unwrap_or_else(|| name.clone());
                Some(Self {
                    schema: parts.pop(),
                    table: (!ctes.include(&path)).then_some(name),
                    label,
                })
            }
            kind if kind != RELATION_FROM_ITEM && ast::FromItem::can_cast(kind) => {
                let function =
                    || last_name(node.children().find_map(ast::CallExpr::cast)?.expr()?.syntax());
                Some(Self { schema: None, table: None, label: alias_of(node).or_else(function)? })
            }
            _ => None,
        }
    }
}

/// Gives the last part of the dotted name that a node starts with, spelled as the caller wrote it.
fn last_name(node: &SyntaxNode) -> Option<Identifier> {
    leading_identifiers(&node.sql()).pop()
}
