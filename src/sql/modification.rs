//! Finds the INSERT, UPDATE, DELETE and MERGE in a statement, and where their clauses lie in its text.

use std::{collections::BTreeSet, ops::Range};

use squawk_syntax::ast::{self, AstNode};

use super::{Identifier, Kind, Node, TokenKind, Tree, parse_statement, span, tokens};

#[derive(Clone, Copy, PartialEq, Debug)]
pub(crate) enum Verb {
    Insert,
    Update,
    Delete,
    Merge,
}

/// The changes that one statement makes itself, apart from what its functions and triggers do.
pub(crate) struct Modifications<'a> {
    pub root: Node,
    /// The statement's own `WITH` ends at this byte, which is 0 if it has none.
    pub with_end: usize,
    /// Those inside the `WITH` come first, in their order.
    pub all: Vec<Modification<'a>>,
}

pub(crate) struct Modification<'a> {
    pub verb: Verb,
    pub table: &'a str,
    /// The statement refers to its table by this name, which is its alias if it has one.
    pub name: &'a str,
    pub is_only: bool,
    /// This leaves out the `WITH` of the whole statement.
    pub span: Range<usize>,
    /// For one inside a `WITH`, this is its entry there, from the name to the closing parenthesis.
    pub entry: Option<Range<usize>>,
    /// These are the columns that some `SET` names.
    pub assigned: BTreeSet<String>,
    pub may_insert: bool,
    pub may_delete: bool,
    pub has_from: bool,
    /// This is the `WHERE` of an `UPDATE`, a `DELETE` or an `ON CONFLICT DO UPDATE`.
    pub condition: Condition,
    /// These are the `WHEN` clauses of a `MERGE` that update or delete.
    pub arms: Vec<Arm>,
    pub returning: Option<Returning>,
}

/// A condition that may be absent, in which case both ranges are empty and lie where it would.
#[derive(Clone)]
pub(crate) struct Condition {
    /// This includes the word `WHERE` or `AND`.
    pub clause: Range<usize>,
    pub expression: Range<usize>,
}

pub(crate) struct Arm {
    pub condition: Condition,
    pub deletes: bool,
}

pub(crate) struct Returning {
    pub clause: Range<usize>,
    /// The list of values starts at this byte.
    pub list_start: usize,
    /// These are the stars that name no table.
    pub stars: Vec<Range<usize>>,
    pub has_options: bool,
}

impl<'a> Modifications<'a> {
    /// Gives `None` if the parser cannot read the statement.
    pub fn of(text: &'a str) -> Option<Self> {
        let root = parse_statement(text)?;
        let with = root.descendants().find(|node| node.kind() == Kind::WITH_CLAUSE);
        let opening = |with: &Node| {
            tokens(text)
                .find(|token| token.kind != TokenKind::OpenParen)
                .is_some_and(|first| first.start == span(with).start)
        };
        let with = with.filter(opening);
        let with_end = with.as_ref().map_or(0, |with| span(with).end);
        let mut all = Vec::new();
        for entry in with.iter().flat_map(|with| with.children_of(Kind::WITH_TABLE)) {
            if let Some(node) = entry.children().find(|child| verb_of(child).is_some()) {
                all.push(Modification {
                    entry: Some(span(&entry)),
                    ..Modification::of(&node, text)?
                });
            }
        }
        if verb_of(&root).is_some() {
            let main = Modification::of(&root, text)?;
            all.push(Modification { span: with_end..main.span.end, ..main });
        }
        Some(Self { root, with_end, all })
    }

    /// Gives the one that is the statement itself, unless that is a query.
    pub fn main(&self) -> Option<&Modification<'a>> {
        self.all.last().filter(|last| last.entry.is_none())
    }
}

impl<'a> Modification<'a> {
    fn of(node: &Node, text: &'a str) -> Option<Self> {
        let verb = verb_of(node)?;
        let holder = node.children().find(|child| {
            matches!(
                child.kind(),
                Kind::RELATION_NAME | Kind::RELATION_NAME_REF | Kind::TABLE_RELATION_NAME
            )
        })?;
        let table = span(&holder.descendants().find(|inner| inner.kind() == Kind::PATH_REF)?);
        let alias = node.child(Kind::OPTIONAL_AS_ALIAS).or(node.child(Kind::REQUIRED_AS_ALIAS));
        let returning = node.child(Kind::RETURNING_CLAUSE);
        let end = returning.as_ref().map_or(span(node).end, |clause| span(clause).start);

        let upsert = node
            .child(Kind::ON_CONFLICT_CLAUSE)
            .and_then(|on| on.child(Kind::CONFLICT_DO_UPDATE_SET));
        let clauses = node.children().filter(|child| ast::MergeWhenClause::can_cast(child.kind()));
        let clauses: Vec<Node> = clauses.collect();
        let updates = clauses.iter().filter_map(|clause| clause.child(Kind::MERGE_UPDATE));
        let setters = updates.chain(upsert.clone()).chain([node.clone()]);
        let arms: Vec<Arm> = clauses.iter().filter_map(Arm::of).collect();
        Some(Self {
            verb,
            name: tokens(text.get(alias.map_or(table.clone(), |alias| span(&alias)))?).last()?.text,
            table: text.get(table)?,
            is_only: holder.has(Kind::ONLY_KW),
            span: span(node),
            entry: None,
            assigned: setters
                .filter_map(|one| one.child(Kind::SET_CLAUSE))
                .flat_map(assigned_in)
                .collect(),
            may_insert: verb == Verb::Insert
                || clauses.iter().any(|one| one.has(Kind::MERGE_INSERT)),
            may_delete: verb == Verb::Delete || arms.iter().any(|arm| arm.deletes),
            has_from: node.has(Kind::FROM_CLAUSE),
            condition: Condition::of(
                upsert.as_ref().unwrap_or(node).child(Kind::WHERE_CLAUSE),
                end,
            ),
            arms,
            returning: returning.and_then(|clause| Returning::of(&clause)),
        })
    }

    /// Says whether `old` or `new` could mean something of the statement's own, so that `RETURNING`
    /// cannot use them for the row's two versions.
    pub fn shadows_versions(&self, text: &str) -> bool {
        let mut all = tokens(text.get(self.span.clone()).unwrap_or_default()).peekable();
        let mut with_next =
            std::iter::from_fn(|| Some((all.next()?, all.peek().map(|next| next.kind))));
        self.returning.as_ref().is_some_and(|returning| returning.has_options)
            || with_next.any(|(token, next)| {
                let word = token.text.trim_matches('"');
                ["old", "new"].iter().any(|version| word.eq_ignore_ascii_case(version))
                    && next != Some(TokenKind::Dot)
            })
    }

    /// Says whether its condition or its `RETURNING` surely reads one of these columns of its table.
    pub fn reads_any(&self, text: &str, columns: &[&str]) -> bool {
        let returning = self.returning.as_ref();
        let own_name = super::plain_name(self.name);
        let reads = |range: Range<usize>| {
            let part = text.get(range).unwrap_or_default();
            // A subquery's names could be its own table's.
            let end =
                tokens(part).find(|token| token.is_keyword("select")).map(|token| token.start);
            let part = part.get(..end.unwrap_or(part.len())).unwrap_or_default();
            super::dotted_names(part).any(|(name, is_call)| {
                !is_call
                    && columns.contains(&name.name.as_str())
                    && (name.schema.is_none() || name.schema == own_name)
            })
        };
        reads(self.condition.expression.clone())
            || returning
                .is_some_and(|it| !it.stars.is_empty() || reads(it.list_start..it.clause.end))
    }
}

impl Verb {
    /// Gives the tag with which Postgres reports this command.
    pub fn tag(self, rows: u64) -> String {
        match self {
            Self::Insert => format!("INSERT 0 {rows}"),
            Self::Update => format!("UPDATE {rows}"),
            Self::Delete => format!("DELETE {rows}"),
            Self::Merge => format!("MERGE {rows}"),
        }
    }
}

impl Condition {
    fn of(clause: Option<Node>, otherwise_at: usize) -> Self {
        let none = otherwise_at..otherwise_at;
        let expression = clause.as_ref().and_then(Tree::expression);
        let [clause, expression] =
            [clause, expression].map(|node| node.map_or(none.clone(), |it| span(&it)));
        Self { clause, expression }
    }

    /// Gives the expression in parentheses, or `true` if there is none.
    pub fn written_in(&self, text: &str) -> String {
        let expression = text.get(self.expression.clone()).filter(|text| !text.is_empty());
        expression.map_or("true".into(), |expression| format!("({expression}\n)"))
    }
}

impl Arm {
    fn of(clause: &Node) -> Option<Self> {
        let deletes = clause.has(Kind::MERGE_DELETE);
        let then = clause.children_with_tokens().find(|child| child.kind() == Kind::THEN_KW)?;
        let condition =
            Condition::of(clause.child(Kind::MERGE_CONDITION), then.text_range().start().into());
        (deletes || clause.has(Kind::MERGE_UPDATE)).then_some(Self { condition, deletes })
    }
}

impl Returning {
    fn of(clause: &Node) -> Option<Self> {
        let list = clause.child(Kind::TARGET_LIST)?;
        let stars = list.children().filter(|target| target.has(Kind::STAR));
        Some(Self {
            clause: span(clause),
            list_start: span(&list).start,
            stars: stars.map(|target| span(&target)).collect(),
            has_options: clause.has(Kind::RETURNING_OPTION_LIST),
        })
    }
}

fn verb_of(node: &Node) -> Option<Verb> {
    match node.kind() {
        Kind::INSERT => Some(Verb::Insert),
        Kind::UPDATE => Some(Verb::Update),
        Kind::DELETE => Some(Verb::Delete),
        Kind::MERGE => Some(Verb::Merge),
        _ => None,
    }
}

fn assigned_in(set: Node) -> Vec<String> {
    let name =
        |target: Node| Some(Identifier::of(&tokens(&target.text().to_string()).next()?)?.plain());
    set.descendants_of(Kind::COLUMN_TARGET).into_iter().filter_map(name).collect()
}

/// Gives `text[within]`, with each range of `edits` replaced. The ranges must not overlap, and two that
/// are empty and at the same place keep their order.
pub(crate) fn edited(
    text: &str,
    within: Range<usize>,
    mut edits: Vec<(Range<usize>, String)>,
) -> String {
    edits.sort_by_key(|(range, _)| (range.start, range.end));
    let (mut out, mut copied) = (String::new(), within.start);
    for (range, replacement) in edits {
        out.extend([text.get(copied..range.start).unwrap_or_default(), &replacement]);
        copied = range.end;
    }
    out + text.get(copied..within.end).unwrap_or_default()
}
