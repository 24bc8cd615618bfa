//! Works out what each column of a view is made from, by its stored query.
//!
//! Postgres has resolved every name in that tree, so the answer is exact through joins, subqueries,
//! unions and whole rows, and reading it takes no lock. What only filters or orders the rows is no source.

mod tree;

use std::collections::{BTreeSet, HashSet};

use self::tree::{Node, Tree};

/// Objects with a lower oid come with Postgres.
const FIRST_USER_OID: u32 = 16_384;
/// This is the oid of `count(expression)`.
const COUNT: &str = "2147";
/// This stands for a whole row, in the place of a column's number.
pub const WHOLE_ROW: usize = 0;

#[derive(Clone, Copy, PartialEq, Eq, PartialOrd, Ord)]
pub enum Source {
    Column(u32, usize),
    Routine(u32),
}

/// Gives the sources of each of the view's `columns`, or `None` if the tree has a shape that is not
/// known here.
pub fn sources(
    tree: &str,
    columns: impl Iterator<Item = usize>,
) -> Option<Vec<(usize, BTreeSet<Source>)>> {
    let tree = Tree::parse(tree)?;
    let query = tree.root().children().next().filter(|node| node.text() == "QUERY")?;
    columns.map(|number| Some((number, Trace::default().run(query, number)?))).collect()
}

#[derive(Default)]
struct Trace<'a> {
    /// Each step is an expression, or a query with the number of one of its columns.
    steps: Vec<(Node<'a>, usize)>,
    sources: BTreeSet<Source>,
}

impl<'a> Trace<'a> {
    fn run(mut self, query: Node<'a>, column: usize) -> Option<BTreeSet<Source>> {
        let mut seen = HashSet::new();
        self.steps.push((query, column));
        while let Some((node, column)) = self.steps.pop() {
            match node.text() {
                _ if !seen.insert((node.index, column)) => {}
                "QUERY" => self.query(node, column),
                "VAR" => self.variable(node)?,
                _ => self.expression(node),
            }
        }
        Some(self.sources)
    }

    fn query(&mut self, query: Node<'a>, column: usize) {
        if query.word("setOperations") != Some("<>") {
            let branches = query.list("rtable").filter_map(|entry| entry.field("subquery"));
            return self.steps.extend(branches.map(|branch| (branch, column)));
        }
        let shown = || query.list("targetList").filter(|it| it.word("resjunk") != Some("true"));
        // A whole row has no entry of its own, and neither has a column that SEARCH or CYCLE adds.
        match shown().find(|entry| entry.number("resno") == Some(column)) {
            Some(entry) => self.follow([entry]),
            None => self.follow(shown()),
        }
    }

    fn variable(&mut self, variable: Node<'a>) -> Option<()> {
        let query = variable.queries().nth(variable.number("varlevelsup")?)?;
        let entry = query.list("rtable").nth(variable.number::<usize>("varno")?.checked_sub(1)?)?;
        // A system column, such as ctid, has a negative number.
        let Ok(column) = usize::try_from(variable.number::<i32>("varattno")?) else {
            return Some(());
        };
        if let Some(expressions) = entry.field("joinaliasvars").or(entry.field("groupexprs")) {
            let all = (1..).zip(expressions.children());
            let meant = all.filter(|(number, _)| column == WHOLE_ROW || column == *number);
            self.follow(meant.map(|(_, expression)| expression));
        } else if let Some(subquery) = entry.field("subquery") {
            self.steps.push((subquery, column));
        } else if let Some(name) = entry.word("ctename") {
            let holder = entry.queries().nth(entry.number("ctelevelsup")?)?;
            let named = holder.list("cteList").find(|one| one.word("ctename") == Some(name))?;
            self.steps.push((named.field("ctequery")?, column));
        } else if let Some(relation) = entry.number("relid") {
            self.sources.insert(Source::Column(relation, column));
        } else {
            // Any column of a function's result, or of VALUES, may come from any of its inputs.
            self.follow([entry]);
        }
        Some(())
    }

    fn expression(&mut self, node: Node<'a>) {
        // IS NULL, EXISTS and count() say whether there is a value, and nothing of what it is.
        if node.text() == "NULLTEST"
            || node.word("subLinkType") == Some("0")
            || node.word("aggfnoid").or(node.word("winfnoid")) == Some(COUNT)
        {
            return;
        }
        let called = ["funcid", "opfuncid", "aggfnoid", "winfnoid"].map(|name| node.number(name));
        let called = called.into_iter().flatten().filter(|oid| *oid >= FIRST_USER_OID);
        self.sources.extend(called.map(Source::Routine));
        // An aggregate's argument that only orders its input is junk, and a filter only picks rows.
        let filter = node.field("aggfilter").map(|filter| filter.index);
        self.follow(node.children().filter(|child| {
            Some(child.index) != filter
                && child.children().next().is_some()
                && child.word("resjunk") != Some("true")
        }));
    }

    fn follow(&mut self, expressions: impl IntoIterator<Item = Node<'a>>) {
        self.steps.extend(expressions.into_iter().map(|node| (node, WHOLE_ROW)));
    }
}
