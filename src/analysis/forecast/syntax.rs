//! Short ways through a statement's tree. A part that is not where the grammar has it makes the
//! statement unknown.

pub use squawk_syntax::{SyntaxKind as Kind, SyntaxNode as Node};
use squawk_syntax::{
    ast::{self, AstNode},
    quote::quote_quoted_ident,
};

use crate::sql::{Name, faultless, span};

/// Postgres cuts a longer name to this many bytes.
pub const NAME_BYTES: usize = 63;

/// Why a statement is followed no further.
pub enum Stop {
    /// Names what does not exist.
    Missing(String),
    Fails(String),
    Unknown(String),
}

impl Stop {
    pub fn unmodelled() -> Self {
        Self::Unknown("The review has no model of this form of statement.".into())
    }
}

pub trait Tree {
    fn node(&self) -> &Node;

    fn child(&self, kind: Kind) -> Option<Node> {
        self.node().children().find(|child| child.kind() == kind)
    }

    fn part(&self, kind: Kind) -> Result<Node, Stop> {
        self.child(kind).ok_or_else(Stop::unmodelled)
    }

    /// Whether a child, be it a node or a keyword, is of that kind.
    fn has(&self, kind: Kind) -> bool {
        self.node().children_with_tokens().any(|child| child.kind() == kind)
    }

    fn each(&self, kind: Kind) -> Vec<Node> {
        self.node().children().filter(|child| child.kind() == kind).collect()
    }

    fn following(&self) -> impl Iterator<Item = Node> {
        std::iter::successors(self.node().next_sibling(), Node::next_sibling)
    }

    fn prev_sibling_count(&self) -> usize {
        std::iter::successors(self.node().prev_sibling(), Node::prev_sibling).count()
    }

    /// At any depth.
    fn within(&self, kind: Kind) -> Vec<Node> {
        self.node().descendants().filter(|node| node.kind() == kind).collect()
    }

    fn holds(&self, kind: Kind) -> bool {
        self.node().descendants().any(|node| node.kind() == kind)
    }

    fn expressions(&self) -> Vec<Node> {
        self.node().children().filter(|child| ast::Expr::can_cast(child.kind())).collect()
    }

    fn expression(&self) -> Result<Node, Stop> {
        self.expressions().into_iter().next().ok_or_else(Stop::unmodelled)
    }

    fn type_name(&self) -> Option<Node> {
        self.node().children().find(|child| ast::Type::can_cast(child.kind()))
    }

    /// This node as a name of one part, in the catalogue's spelling.
    fn word(&self) -> String {
        let mut word = ast::normalize_name_node(self.node());
        word.truncate(word.floor_char_boundary(NAME_BYTES));
        word
    }

    fn words(&self, kind: Kind) -> Vec<String> {
        self.within(kind).iter().map(Tree::word).collect()
    }

    /// The parts of the first dotted name within.
    fn segments(&self) -> Vec<String> {
        let is_path = |node: &Node| matches!(node.kind(), Kind::PATH | Kind::PATH_REF);
        let parts = self.node().descendants().find(is_path).into_iter();
        let parts = parts.flat_map(|path| path.descendants());
        let is_part =
            |node: &Node| matches!(node.kind(), Kind::PATH_SEGMENT | Kind::PATH_SEGMENT_REF);
        parts.filter(is_part).map(|part| part.word()).collect()
    }

    fn path(&self) -> Result<Name, Stop> {
        name_of(self.segments()).ok_or_else(Stop::unmodelled)
    }

    fn sql(&self) -> String {
        self.node().text().to_string()
    }

    /// Its text, with `with` in place of the node `inner`.
    fn sql_replacing(&self, inner: &Node, with: &str) -> String {
        let (text, start, inner) = (self.sql(), span(self.node()).start, span(inner));
        let before = text.get(..inner.start.saturating_sub(start)).unwrap_or_default();
        let after = text.get(inner.end.saturating_sub(start)..).unwrap_or_default();
        [before, with, after].concat().trim().to_owned()
    }

    /// Its text, with `CONCURRENTLY` after the first of `keywords`.
    fn concurrently_after(&self, keywords: &[Kind]) -> Option<String> {
        let mut tokens = self.node().descendants_with_tokens();
        let keyword = tokens.find(|token| keywords.contains(&token.kind()))?;
        let at = usize::from(keyword.text_range().end()) - span(self.node()).start;
        let text = self.sql();
        let (before, after) = text.split_at_checked(at)?;
        Some(format!("{before} CONCURRENTLY{after}"))
    }

    /// The expression inside any parentheses.
    fn bare(&self) -> Node {
        let inner = |node: &Node| node.first_child().filter(|_| node.kind() == Kind::PAREN_EXPR);
        let layers = std::iter::successors(Some(self.node().clone()), inner);
        layers.last().unwrap_or_else(|| self.node().clone())
    }

    /// The expression inside any parentheses and casts.
    fn uncast(&self) -> Node {
        let inner = |node: &Node| match node.kind() {
            Kind::CAST_EXPR => node.expression().ok().map(|inner| inner.bare()),
            _ => None,
        };
        std::iter::successors(Some(self.bare()), inner).last().unwrap_or_else(|| self.bare())
    }

    fn is_null(&self) -> bool {
        let value = self.uncast();
        value.kind() == Kind::LITERAL && value.has(Kind::NULL_KW)
    }

    /// What this node holds, if it is a string.
    fn string(&self) -> Option<String> {
        // The library gives an empty string for a number, a truth value or NULL.
        let is_quoted = self.node().first_token()?.text().ends_with(['\'', '$']);
        ast::Literal::cast(self.node().clone()).filter(|_| is_quoted)?.string_value()
    }

    /// A string's content, or a number.
    fn constant(&self) -> Option<String> {
        let value = self.uncast();
        if value.kind() == Kind::PREFIX_EXPR && value.has(Kind::MINUS) {
            return Some(format!("-{}", value.child(Kind::LITERAL)?.sql()));
        }
        let is_value = |literal: &ast::Literal| {
            !literal.syntax().has(Kind::NULL_KW) && !literal.syntax().has(Kind::DEFAULT_KW)
        };
        let literal = ast::Literal::cast(value).filter(is_value)?;
        Some(literal.syntax().string().unwrap_or_else(|| literal.syntax().sql().to_lowercase()))
    }

    /// This expression as `name` or `qualifier.name`.
    fn reference(&self) -> Option<Name> {
        let node = self.bare();
        match node.kind() {
            Kind::NAME_REF => name_of(vec![node.word()]),
            Kind::FIELD_EXPR if !node.has(Kind::STAR) => name_of(node.words(Kind::NAME_REF)),
            _ => None,
        }
    }

    /// The same, only where it may be a column: not a function's name, a part of a longer name, or
    /// a word among a type's modifiers.
    fn column_reference(&self) -> Option<Name> {
        let node = self.node();
        let is_dotted = |part: Node| matches!(part.kind(), Kind::NAME_REF | Kind::FIELD_EXPR);
        let is_part = matches!(node.parent()?.kind(), Kind::FIELD_EXPR | Kind::CALL_EXPR);
        let is_modifier =
            || node.ancestors().take(4).any(|outer| ast::Type::can_cast(outer.kind()));
        node.reference().filter(|_| !is_part && node.descendants().all(is_dotted) && !is_modifier())
    }

    /// Whether it is a `SELECT`, a `VALUES` or the like.
    fn is_query(&self) -> bool {
        ast::SelectVariant::can_cast(self.node().kind())
    }

    /// The query among its children.
    fn query(&self) -> Option<Node> {
        self.node().children().find(Tree::is_query)
    }

    /// The values in each row of a `VALUES`.
    fn rows(&self) -> Vec<Vec<Node>> {
        let rows = self.each(Kind::ROW_LIST).into_iter().flat_map(|list| list.each(Kind::ROW));
        rows.map(|row| row.expressions()).collect()
    }

    /// The values that a call gives by position.
    fn arguments(&self) -> Vec<Node> {
        let given = self.each(Kind::ARG_LIST).into_iter().flat_map(|list| list.each(Kind::ARG));
        given.filter_map(|argument| argument.expression().ok()).collect()
    }

    /// The name of the table that an `INSERT`, `UPDATE`, `DELETE` or `MERGE` writes to.
    fn written_table(&self) -> Option<Node> {
        self.child(match self.node().kind() {
            Kind::INSERT => Kind::RELATION_NAME_REF,
            Kind::UPDATE | Kind::DELETE => Kind::RELATION_NAME,
            Kind::MERGE => Kind::TABLE_RELATION_NAME,
            _ => return None,
        })
    }

    /// What a query calls the table that this names.
    fn alias(&self) -> Option<String> {
        let is_alias =
            |next: &Node| matches!(next.kind(), Kind::OPTIONAL_AS_ALIAS | Kind::REQUIRED_AS_ALIAS);
        let alias =
            self.child(Kind::FROM_ALIAS).or_else(|| self.node().next_sibling().filter(is_alias));
        let own = || self.segments().pop().filter(|_| self.node().kind() != Kind::PAREN_FROM_ITEM);
        alias.and_then(|alias| alias.words(Kind::TABLE_ALIAS).pop()).or_else(own)
    }

    /// Each call within of a function of that name.
    fn calls_of(&self, function: &str) -> Vec<Node> {
        let is_wanted = |call: &Node| {
            call.first_child()
                .and_then(|name| name.reference())
                .is_some_and(|name| name.name == function)
        };
        self.within(Kind::CALL_EXPR).into_iter().filter(is_wanted).collect()
    }

    /// Each function that is called within, and with how many arguments.
    fn calls(&self) -> Vec<(Name, usize)> {
        let call = |call: &Node| {
            let arguments = call.child(Kind::ARG_LIST)?.each(Kind::ARG).len();
            Some((call.first_child()?.reference()?, arguments))
        };
        self.within(Kind::CALL_EXPR).iter().filter_map(call).collect()
    }

    /// The words within that may be columns.
    fn column_words(&self) -> Vec<String> {
        let is_column = |name: &Node| {
            name.parent().is_none_or(|parent| match parent.kind() {
                Kind::CALL_EXPR => false,
                Kind::FIELD_EXPR => name.prev_sibling().is_some(),
                _ => true,
            })
        };
        let names = self.within(Kind::NAME_REF).into_iter().filter(is_column);
        names.chain(self.within(Kind::COLUMN_NAME_REF)).map(|name| name.word()).collect()
    }
}

impl Tree for Node {
    fn node(&self) -> &Node {
        self
    }
}

pub fn name_of(mut parts: Vec<String>) -> Option<Name> {
    let name = parts.pop()?;
    Some(Name { schema: parts.pop(), name })
}

pub fn statement_of(text: &str) -> Option<Node> {
    faultless(text)?.first_child()
}

pub fn quoted(name: &str) -> String {
    quote_quoted_ident(name)
}

pub fn qualified(schema: &str, name: &str) -> String {
    format!("{}.{}", quoted(schema), quoted(name))
}

pub fn spelled(name: &Name) -> String {
    name.schema.as_ref().map_or_else(|| quoted(&name.name), |schema| qualified(schema, &name.name))
}

/// The name that Postgres gives to what a statement leaves unnamed, such as `orders_total_check1`.
pub fn default_name(
    table: &str,
    columns: &[String],
    label: &str,
    is_taken: impl Fn(&str) -> bool,
) -> String {
    let columns = columns.join("_");
    let numbered = |number: usize| {
        let label = if number == 0 { label.to_owned() } else { format!("{label}{number}") };
        let room = NAME_BYTES - label.len() - 1 - usize::from(!columns.is_empty());
        let (mut first, mut second) = (table.len(), columns.len().min(NAME_BYTES));
        while first + second > room {
            *(if first > second { &mut first } else { &mut second }) -= 1;
        }
        let parts = [(table, first), (&columns, second), (&label, label.len())];
        let parts = parts.map(|(part, most)| part.get(..part.floor_char_boundary(most)));
        parts.into_iter().flatten().filter(|part| !part.is_empty()).collect::<Vec<_>>().join("_")
    };
    // Doubling first, so that a thousand namesakes do not cost a million tries.
    let (mut taken, mut free) = (0, 0);
    while is_taken(&numbered(free)) {
        (taken, free) = (free, if free < 16 { free + 1 } else { free * 2 });
    }
    while free - taken > 1 {
        let middle = usize::midpoint(taken, free);
        *(if is_taken(&numbered(middle)) { &mut taken } else { &mut free }) = middle;
    }
    numbered(free)
}
