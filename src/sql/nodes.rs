//! Short ways to get around a syntax tree, and to read names and values from it.
//!
//! A node's children are other nodes and tokens, such as keywords. Both have a `Kind`. The parser
//! also gives a tree for text with errors, so any part may be missing.

use std::{collections::HashMap, iter::successors, ops::Range};

use squawk_syntax::ast::{self, AstNode};
pub use squawk_syntax::{SyntaxKind as Kind, SyntaxNode as Node};

use super::{Name, truncate_name};

/// Adds our methods to the parser's `Node`, which is the only type that implements it.
pub trait Tree {
    fn node(&self) -> &Node;

    fn child(&self, kind: Kind) -> Option<Node> {
        self.node().children().find(|child| child.kind() == kind)
    }

    fn children_of(&self, kind: Kind) -> Vec<Node> {
        self.node().children().filter(|child| child.kind() == kind).collect()
    }

    /// Says whether any child, be it a node or a keyword, is of that kind.
    fn has(&self, kind: Kind) -> bool {
        self.node().children_with_tokens().any(|child| child.kind() == kind)
    }

    /// Lists the nodes of that kind at any depth. This node counts too.
    fn descendants_of(&self, kind: Kind) -> Vec<Node> {
        self.node().descendants().filter(|node| node.kind() == kind).collect()
    }

    fn has_descendant(&self, kind: Kind) -> bool {
        self.node().descendants().any(|node| node.kind() == kind)
    }

    fn later_siblings(&self) -> impl Iterator<Item = Node> {
        successors(self.node().next_sibling(), Node::next_sibling)
    }

    /// Counts the parent's child nodes that come before this one.
    fn place_among_siblings(&self) -> usize {
        successors(self.node().prev_sibling(), Node::prev_sibling).count()
    }

    /// Lists the children that are expressions.
    fn expressions(&self) -> Vec<Node> {
        self.node().children().filter(|child| ast::Expr::can_cast(child.kind())).collect()
    }

    /// Finds the first child that is an expression.
    fn expression(&self) -> Option<Node> {
        self.node().children().find(|child| ast::Expr::can_cast(child.kind()))
    }

    /// Finds the first child that names a data type.
    fn type_name(&self) -> Option<Node> {
        self.node().children().find(|child| ast::Type::can_cast(child.kind()))
    }

    /// Reads this node as a name of one part, and spells that as the catalogue would.
    fn plain_name(&self) -> String {
        truncate_name(ast::normalize_name_node(self.node()))
    }

    /// Gives the plain name of each descendant of that kind.
    fn plain_names(&self, kind: Kind) -> Vec<String> {
        self.descendants_of(kind).iter().map(Tree::plain_name).collect()
    }

    /// Gives the plain parts of the first dotted name of an object within this node.
    fn path_parts(&self) -> Vec<String> {
        let is_path = |node: &Node| matches!(node.kind(), Kind::PATH | Kind::PATH_REF);
        let is_part =
            |node: &Node| matches!(node.kind(), Kind::PATH_SEGMENT | Kind::PATH_SEGMENT_REF);
        let path = self.node().descendants().find(is_path).into_iter();
        let parts = path.flat_map(|path| path.descendants()).filter(is_part);
        parts.map(|part| part.plain_name()).collect()
    }

    /// Reads the first name of an object within this node, with its schema if that is written.
    fn path(&self) -> Option<Name> {
        Name::from_parts(self.path_parts())
    }

    /// Gives the node's text, as it was written.
    fn sql(&self) -> String {
        self.node().text().to_string()
    }

    /// Gives the node's text, with `replacement` in place of the descendant `inner`.
    fn sql_replacing(&self, inner: &Node, replacement: &str) -> String {
        let (text, start, inner) = (self.sql(), span(self.node()).start, span(inner));
        let before = text.get(..inner.start.saturating_sub(start)).unwrap_or_default();
        let after = text.get(inner.end.saturating_sub(start)..).unwrap_or_default();
        [before, replacement, after].concat().trim().to_owned()
    }

    fn without_parentheses(&self) -> Node {
        let inner = |node: &Node| node.first_child().filter(|_| node.kind() == Kind::PAREN_EXPR);
        successors(Some(self.node().clone()), inner).last().unwrap_or_else(|| self.node().clone())
    }

    /// Finds the expression inside any casts and parentheses.
    fn without_casts(&self) -> Node {
        let mut value = self.without_parentheses();
        while value.kind() == Kind::CAST_EXPR
            && let Some(inner) = value.expression()
        {
            value = inner.without_parentheses();
        }
        value
    }

    fn is_null(&self) -> bool {
        let value = self.without_casts();
        value.kind() == Kind::LITERAL && value.has(Kind::NULL_KW)
    }

    /// Gives what this node holds, if it is a string constant.
    fn string(&self) -> Option<String> {
        // The library gives an empty string for a number, a truth value or NULL.
        let is_quoted = self.node().first_token()?.text().ends_with(['\'', '$']);
        ast::Literal::cast(self.node().clone()).filter(|_| is_quoted)?.string_value()
    }

    /// Gives the value of a constant other than NULL, as text. Casts around it are ignored.
    fn constant(&self) -> Option<String> {
        let value = self.without_casts();
        if value.kind() == Kind::PREFIX_EXPR && value.has(Kind::MINUS) {
            return Some(format!("-{}", value.child(Kind::LITERAL)?.sql()));
        }
        let is_value = value.kind() == Kind::LITERAL
            && !value.has(Kind::NULL_KW)
            && !value.has(Kind::DEFAULT_KW);
        is_value.then(|| value.string().unwrap_or_else(|| value.sql().to_lowercase()))
    }

    /// Reads this expression as `name` or `qualifier.name`.
    fn reference(&self) -> Option<Name> {
        let node = self.without_parentheses();
        match node.kind() {
            Kind::NAME_REF => Some(Name { schema: None, name: node.plain_name() }),
            Kind::FIELD_EXPR if !node.has(Kind::STAR) => {
                Name::from_parts(node.plain_names(Kind::NAME_REF))
            }
            _ => None,
        }
    }

    /// Does the same as `reference`, but only where the name may be a column. It leaves out a
    /// function's name, a part of a longer name, and a word among a type's modifiers.
    fn column_reference(&self) -> Option<Name> {
        let node = self.node();
        let is_dotted = |part: Node| matches!(part.kind(), Kind::NAME_REF | Kind::FIELD_EXPR);
        let is_part = matches!(node.parent()?.kind(), Kind::FIELD_EXPR | Kind::CALL_EXPR);
        let is_modifier =
            || node.ancestors().take(4).any(|outer| ast::Type::can_cast(outer.kind()));
        node.reference().filter(|_| !is_part && node.descendants().all(is_dotted) && !is_modifier())
    }

    /// Lists every name within this node that may be a column, without its qualifier.
    fn column_names(&self) -> Vec<String> {
        let is_column = |name: &Node| {
            name.parent().is_none_or(|parent| match parent.kind() {
                Kind::CALL_EXPR => false,
                Kind::FIELD_EXPR => name.prev_sibling().is_some(),
                _ => true,
            })
        };
        let names = self.descendants_of(Kind::NAME_REF).into_iter().filter(is_column);
        let names = names.chain(self.descendants_of(Kind::COLUMN_NAME_REF));
        names.map(|name| name.plain_name()).collect()
    }

    /// Says whether this node is a `SELECT`, a `VALUES` or the like.
    fn is_query(&self) -> bool {
        ast::SelectVariant::can_cast(self.node().kind())
    }

    /// Finds the first child that is a query.
    fn query(&self) -> Option<Node> {
        self.node().children().find(Tree::is_query)
    }

    /// Lists the values in each row of a `VALUES`.
    fn rows(&self) -> Vec<Vec<Node>> {
        let lists = self.children_of(Kind::ROW_LIST).into_iter();
        lists.flat_map(|list| list.children_of(Kind::ROW)).map(|row| row.expressions()).collect()
    }

    /// Finds the node that names the table which an `INSERT`, `UPDATE`, `DELETE` or `MERGE` writes
    /// to.
    fn written_table(&self) -> Option<Node> {
        self.child(match self.node().kind() {
            Kind::INSERT => Kind::RELATION_NAME_REF,
            Kind::UPDATE | Kind::DELETE => Kind::RELATION_NAME,
            Kind::MERGE => Kind::TABLE_RELATION_NAME,
            _ => return None,
        })
    }

    /// Finds the alias of an item in `FROM`, or of a table that is written to.
    fn alias(&self) -> Option<Node> {
        let is_alias =
            |next: &Node| matches!(next.kind(), Kind::OPTIONAL_AS_ALIAS | Kind::REQUIRED_AS_ALIAS);
        let clause =
            self.child(Kind::FROM_ALIAS).or_else(|| self.node().next_sibling().filter(is_alias));
        clause?.child(Kind::TABLE_ALIAS)
    }

    /// Gives the name by which the rest of the query refers to an item: its alias, or else its
    /// table's name.
    fn exposed_name(&self) -> Option<String> {
        match self.alias() {
            Some(alias) => Some(alias.plain_name()),
            None if self.node().kind() == Kind::PAREN_FROM_ITEM => None,
            None => self.path_parts().pop(),
        }
    }

    /// Gives the function's name, if this node is a call.
    fn called_function(&self) -> Option<Name> {
        self.node().first_child().filter(|_| self.node().kind() == Kind::CALL_EXPR)?.reference()
    }

    /// Lists the values that a call gives by position.
    fn arguments(&self) -> Vec<Node> {
        let given = self.child(Kind::ARG_LIST).into_iter().flat_map(|it| it.children_of(Kind::ARG));
        given.filter_map(|argument| argument.expression()).collect()
    }

    /// Finds each call of that function within this node, whatever its schema.
    fn calls_of(&self, function: &str) -> Vec<Node> {
        let is_wanted = |call: &Node| call.called_function().is_some_and(|it| it.name == function);
        self.node().descendants().filter(is_wanted).collect()
    }

    /// Lists each function that is called within this node, with the number of its arguments.
    fn calls(&self) -> Vec<(Name, usize)> {
        let read = |call: Node| {
            let function = call.called_function()?;
            Some((function, call.child(Kind::ARG_LIST)?.children_of(Kind::ARG).len()))
        };
        self.node().descendants().filter_map(read).collect()
    }
}

impl Tree for Node {
    fn node(&self) -> &Node {
        self
    }
}

/// Gives the bytes of the parsed text that a node covers.
pub fn span(node: &Node) -> Range<usize> {
    node.text_range().into()
}

/// Maps the byte where each constant or parameter starts to its node.
pub fn literals(root: &Node) -> HashMap<usize, Node> {
    let found = root.descendants_of(Kind::LITERAL).into_iter();
    found.map(|node| (span(&node).start, node)).collect()
}

/// Gives `value`, and then each pair of parentheses and each cast around it, from the inside out.
pub fn wrappings(value: &Node) -> impl Iterator<Item = Node> + use<> {
    successors(Some(value.clone()), |inner| {
        inner.parent().filter(|outer| matches!(outer.kind(), Kind::PAREN_EXPR | Kind::CAST_EXPR))
    })
}
