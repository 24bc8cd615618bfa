//! Reads the text in which Postgres stores a parsed query, such as `{VAR :varno 1 :varattno 2}`.

/// The items lie in one list, so that no depth of nesting needs recursion.
pub struct Tree<'a>(Vec<Item<'a>>);

struct Item<'a> {
    /// A node's kind, a word, or nothing for a list.
    text: &'a str,
    /// The field of its parent that it fills, without the colon.
    field: &'a str,
    parent: Option<usize>,
    children: Vec<usize>,
}

#[derive(Clone, Copy)]
pub struct Node<'a> {
    tree: &'a Tree<'a>,
    pub index: usize,
}

impl<'a> Tree<'a> {
    pub fn parse(text: &'a str) -> Option<Self> {
        let mut items: Vec<Item> = Vec::new();
        let (mut open, mut field) = (None::<usize>, None);
        let mut rest = text;
        while let Some(token) = next_token(&mut rest) {
            if matches!(token, "}" | ")") {
                (open, field) = (items.get(open?)?.parent, None);
                continue;
            }
            let is_in_node =
                open.and_then(|at| items.get(at)).is_some_and(|it| !it.text.is_empty());
            if is_in_node && field.is_none() && !matches!(token, "{" | "(") {
                // The bytes of a constant follow its length, and belong to no field.
                field = token.strip_prefix(':');
                continue;
            }
            let text = match token {
                "{" => next_token(&mut rest)?,
                "(" => "",
                word => word,
            };
            let (index, field) = (items.len(), field.take().unwrap_or_default());
            if let Some(parent) = open {
                items.get_mut(parent)?.children.push(index);
            }
            items.push(Item { text, field, parent: open, children: Vec::new() });
            if matches!(token, "{" | "(") {
                open = Some(index);
            }
        }
        open.is_none().then_some(Self(items))
    }

    pub fn root(&'a self) -> Node<'a> {
        Node { tree: self, index: 0 }
    }
}

impl<'a> Node<'a> {
    pub fn text(self) -> &'a str {
        self.item().map_or("", |item| item.text)
    }

    pub fn children(self) -> impl Iterator<Item = Self> {
        let indexes = self.item().into_iter().flat_map(|item| &item.children);
        indexes.map(move |&index| Self { index, ..self })
    }

    pub fn field(self, name: &str) -> Option<Self> {
        self.children().find(|child| child.item().is_some_and(|item| item.field == name))
    }

    pub fn word(self, name: &str) -> Option<&'a str> {
        self.field(name).map(Self::text)
    }

    pub fn number<T: std::str::FromStr>(self, name: &str) -> Option<T> {
        self.word(name)?.parse().ok()
    }

    /// Gives the members of the list in that field.
    pub fn list(self, name: &str) -> impl Iterator<Item = Self> + use<'a> {
        self.field(name).into_iter().flat_map(Self::children)
    }

    /// Gives the queries that hold this node, from the innermost outwards.
    pub fn queries(self) -> impl Iterator<Item = Self> {
        let parent = |node: &Self| Some(Self { index: node.item()?.parent?, ..*node });
        std::iter::successors(parent(&self), parent).filter(|node| node.text() == "QUERY")
    }

    fn item(self) -> Option<&'a Item<'a>> {
        self.tree.0.get(self.index)
    }
}

/// A bracket is a token by itself, and a backslash keeps the next character within a word.
fn next_token<'a>(rest: &mut &'a str) -> Option<&'a str> {
    let is_space = |c: char| matches!(c, ' ' | '\n' | '\t');
    let text = rest.trim_start_matches(is_space);
    let mut is_escaped = false;
    let end = text.find(|c: char| {
        let ends = !is_escaped && (is_space(c) || matches!(c, '(' | ')' | '{' | '}'));
        is_escaped = !is_escaped && c == '\\';
        ends
    });
    let (token, after) = text.split_at_checked(end.unwrap_or(text.len()).max(1))?;
    *rest = after;
    Some(token)
}
