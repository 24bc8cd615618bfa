//! Reads the statements that run outside a transaction and whose effect shows in the catalogue.

use super::{Kind, Statement, Tree, parse_statement, plain_name, span};

pub(crate) struct Maintenance<'a> {
    /// This is `create index`, `reindex`, `drop index` or `vacuum`.
    pub kind: &'static str,
    /// The statement is about this one relation, which is named as it is written.
    pub relation: &'a str,
    /// This is the name that `CREATE INDEX` gives, if it gives one.
    pub index: Option<String>,
}

impl<'a> Maintenance<'a> {
    pub fn of(statement: &Statement<'a>) -> Option<Self> {
        let root = parse_statement(statement.text)?;
        let has_word = |words: &[&str]| statement.tokens().any(|token| token.is_any_keyword(words));
        let kind = match root.kind() {
            Kind::CREATE_INDEX => "create index",
            Kind::REINDEX if !has_word(&["schema", "database", "system"]) => "reindex",
            Kind::DROP_INDEX => "drop index",
            Kind::VACUUM if !has_word(&["full"]) => "vacuum",
            _ => return None,
        };
        let paths = root.descendants().filter(|node| node.kind() == Kind::PATH_REF);
        let mut paths =
            paths.filter(|path| path.parent().is_none_or(|parent| parent.kind() != Kind::PATH_REF));
        let relation = statement.text.get(span(&paths.next()?))?;
        let index = root.child(Kind::INDEX).and_then(|name| plain_name(&name.text().to_string()));
        (kind == "create index" || paths.next().is_none()).then_some(Self { kind, relation, index })
    }
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn the_relation_and_the_new_index_are_found() {
        for (text, expected) in [
            (
                "CREATE UNIQUE INDEX CONCURRENTLY \"By n\" ON s.t (f(n) text_ops)",
                Some(("s.t", Some("By n"))),
            ),
            ("create index concurrently on only t using gin (n)", Some(("t", None))),
            ("REINDEX (VERBOSE) TABLE CONCURRENTLY s.t", Some(("s.t", None))),
            ("DROP INDEX CONCURRENTLY IF EXISTS i", Some(("i", None))),
            ("VACUUM (ANALYZE) t", Some(("t", None))),
            ("VACUUM a, b", None),
            ("VACUUM FULL t", None),
            ("VACUUM", None),
            ("CALL p()", None),
        ] {
            let found = Maintenance::of(&Statement { text, start: 0 });
            assert_eq!(
                found.as_ref().map(|it| (it.relation, it.index.as_deref())),
                expected,
                "{text}"
            );
        }
    }
}
