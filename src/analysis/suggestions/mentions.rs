//! What a failed statement names, from its tree and the error's position.

use squawk_syntax::{
    SyntaxKind::{self, *},
    SyntaxNode,
    ast::{self, AstNode},
};

use crate::{
    db::Rejection,
    sql::{self, Ctes, Identifier, Token, dotted_name},
};

const MOST_MENTIONS: usize = 200;

pub struct FailedStatement<'a> {
    text: &'a str,
    /// The byte that Postgres points to.
    culprit: Option<usize>,
}

/// What the error says does not exist.
#[derive(Clone, Copy)]
pub enum Unknown {
    Table,
    Schema,
    Column,
}

/// A source of rows.
#[derive(PartialEq)]
pub struct Mention {
    pub schema: Option<Identifier>,
    /// `None` for a CTE, a subquery or a function.
    pub table: Option<Identifier>,
    /// What the statement calls it: its alias, or else its name.
    pub label: Identifier,
}

/// A column that a statement reads or writes.
pub struct ColumnUse {
    pub privilege: &'static str,
    pub qualifier: Option<String>,
    /// `None` for all of them, as in `*`.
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

    /// The dotted name at the error's position. DDL gives no position, so there it is the first
    /// name of that kind.
    pub fn unknown_name(&self, unknown: Unknown) -> Vec<Identifier> {
        let start = self.culprit.or_else(|| {
            let name = self.tree()?.descendants().find(|node| unknown.could_be(node))?;
            Some(sql::span(&name).start)
        });
        name_at_start(start.and_then(|start| self.text.get(start..)).unwrap_or_default())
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
        let plain = |node: &SyntaxNode| Some(name_at_start(&node.to_string()).pop()?.plain());
        let has = |kind| node.children_with_tokens().any(|child| child.kind() == kind);
        let above = |steps| node.ancestors().nth(steps).map(|up| up.kind());
        let (privilege, qualifier, name) = match node.kind() {
            TARGET if has(STAR) => ("SELECT", None, None),
            TABLE => ("SELECT", None, None),
            JOIN if has(NATURAL_KW) => ("SELECT", None, None),
            INSERT | MERGE_INSERT if !has(COLUMN_TARGET_LIST) => ("INSERT", None, None),
            FIELD_EXPR => {
                let base = node.first_child()?;
                let field = node.last_child().filter(|field| *field != base);
                let label = base.last_token().and_then(|token| token.parent());
                ("SELECT", plain(&label?), field.as_ref().and_then(plain))
            }
            NAME_REF if !matches!(above(1), Some(FIELD_EXPR | CALL_EXPR)) => {
                ("SELECT", None, Some(plain(&node)?))
            }
            COLUMN_NAME_REF => {
                let privilege = match (above(1), above(3)) {
                    (Some(COLUMN_TARGET), Some(INSERT | MERGE_INSERT)) => "INSERT",
                    (Some(COLUMN_TARGET), _) => "UPDATE",
                    _ => "SELECT",
                };
                (privilege, None, Some(plain(&node)?))
            }
            _ => return None,
        };
        Some(Self { privilege, qualifier, name })
    }
}

impl Mention {
    fn of(node: &SyntaxNode, ctes: &Ctes) -> Option<Self> {
        let last_name = |node: &SyntaxNode| name_at_start(&node.to_string()).pop();
        let alias_in = |owner: &SyntaxNode| {
            let aliases = owner.children().filter(|child| {
                matches!(child.kind(), FROM_ALIAS | OPTIONAL_AS_ALIAS | REQUIRED_AS_ALIAS)
            });
            last_name(
                &aliases
                    .flat_map(|alias| alias.children())
                    .find(|name| name.kind() == TABLE_ALIAS)?,
            )
        };
        match node.kind() {
            RELATION_NAME_REF | TABLE_NAME_REF => {
                let path = node.children().find_map(ast::PathRef::cast)?;
                let mut parts = name_at_start(&path.syntax().to_string());
                let name = parts.pop()?;
                let mut above = node.ancestors().skip(1);
                let owner =
                    above.find(|up| !matches!(up.kind(), RELATION_NAME | TABLE_RELATION_NAME))?;
                let label = alias_in(&owner).unwrap_or_else(|| name.clone());
                Some(Self {
                    schema: parts.pop(),
                    table: (!ctes.include(&path)).then_some(name),
                    label,
                })
            }
            kind if kind != RELATION_FROM_ITEM && ast::FromItem::can_cast(kind) => {
                let function =
                    || last_name(node.children().find_map(ast::CallExpr::cast)?.expr()?.syntax());
                Some(Self { schema: None, table: None, label: alias_in(node).or_else(function)? })
            }
            _ => None,
        }
    }
}

fn name_at_start(text: &str) -> Vec<Identifier> {
    // The longest is database.schema.table.column.
    dotted_name(&sql::tokens(text).take(7).collect::<Vec<Token>>()).0
}
