//! Picks the rule for a statement. A kind of statement that is not listed here has an unknown
//! effect.

use super::{Done, Predictor};
use crate::{
    analysis::forecast::{stop::Stop, world::words_in},
    sql::{
        Kind, Node, Statement, TokenKind, Tree, do_block_body, parse_statement, stray_character,
    },
};

/// A long statement is parsed in stages, which cost one more pass over it for this many of its
/// words.
const WORDS_PER_PASS: usize = 1_000;
/// The parser refuses a statement with more words than this.
const MOST_WORDS: usize = 10_000;
/// This many tokens are enough for the list of columns of any `INSERT`.
const HEAD_TOKENS: usize = 3_500;

impl Predictor {
    pub(super) fn statement(&mut self, statement: &Statement) -> Done {
        let words = statement
            .tokens()
            .filter(|token| matches!(token.kind, TokenKind::Ident | TokenKind::OpenParen))
            .count();
        self.world
            .meter
            .charge_work(statement.text.len() * (1 + words.min(MOST_WORDS) / WORDS_PER_PASS));
        let body = do_block_body(statement);
        let node = body.is_none().then(|| parse_statement(statement.text)).flatten();
        let done = match (&node, body) {
            (Some(node), _) => self.dispatch(node),
            (None, Some(body)) => {
                self.doubt_what_is_named(&body);
                Err(Stop::Unknown("A DO block can run anything.".into()))
            }
            (None, None) => self.unparsed(statement),
        };
        node.iter()
            .filter(|_| statement.asks_for_batches())
            .for_each(|update| self.note_copy(update));
        self.check_new_labels(statement, node.as_ref());
        done
    }

    fn unparsed(&mut self, statement: &Statement) -> Done {
        if let Some(node) = first_row_of_insert(statement) {
            return self.insert_rows_unseen(&node);
        } else if let Some(node) = without_storage_clauses(statement) {
            let done = self.alter_table(&node);
            self.step.safer.clear();
            return done;
        }
        self.doubt_what_is_named(statement.text);
        Err(Stop::Unknown(match stray_character(statement.text) {
            Some(stray) => format!("It holds {stray}."),
            None => "It could not be parsed: its syntax is wrong, rare, or too long.".into(),
        }))
    }

    /// Records that code which we do not follow may have filled or changed every table that it
    /// names.
    pub(super) fn doubt_what_is_named(&mut self, code: &str) {
        self.world.meter.charge_work(2 * code.len());
        let words = words_in(if self.world.meter.is_exhausted() { "" } else { code });
        let number = self.step.number;
        let changes_schema =
            ["alter", "create", "drop", "execute"].iter().any(|verb| words.contains_key(*verb));
        self.world.doubted_since.get_or_insert(number);
        if changes_schema || words.contains_key("grant") || words.contains_key("revoke") {
            self.last_unfollowed = number;
        }
        for (name, schemas) in words {
            for schema in schemas {
                let Some(id) =
                    self.world.relation(&crate::sql::Name { schema, name: name.clone() })
                else {
                    continue;
                };
                self.mark_may_have_rows(id);
                if changes_schema && self.world.is_table(id) {
                    self.world.table_mut(id).doubted_since.get_or_insert(number);
                }
            }
        }
    }

    pub(super) fn dispatch(&mut self, node: &Node) -> Done {
        use Kind::*;
        match node.kind() {
            ALTER_TABLE | ALTER_FOREIGN_TABLE | ALTER_VIEW | ALTER_MATERIALIZED_VIEW => {
                self.alter_table(node)
            }
            ALTER_INDEX => self.alter_index(node),
            ALTER_SEQUENCE => self.alter_sequence(node),
            ALTER_DOMAIN => self.alter_domain(node),
            ALTER_TYPE => self.alter_type(node),
            ALTER_FUNCTION | ALTER_PROCEDURE | ALTER_ROUTINE => self.alter_routine(node),
            ALTER_POLICY | ALTER_TRIGGER | ALTER_RULE => self.alter_part(node),
            ALTER_SCHEMA => self.alter_schema(node),
            CREATE_TABLE | CREATE_FOREIGN_TABLE => self.create_table(node),
            CREATE_TABLE_AS | CREATE_MATERIALIZED_VIEW | SELECT_INTO => {
                self.create_from_query(node)
            }
            CREATE_VIEW => self.create_view(node),
            CREATE_INDEX => self.create_index(node),
            CREATE_SEQUENCE => self.create_sequence(node),
            CREATE_TYPE | CREATE_DOMAIN => self.create_type(node),
            CREATE_FUNCTION | CREATE_PROCEDURE => self.create_routine(node),
            CREATE_TRIGGER => self.create_trigger(node),
            CREATE_POLICY | CREATE_RULE => self.create_policy_or_rule(node),
            CREATE_STATISTICS => self.create_statistics(node),
            CREATE_SCHEMA => self.create_schema(node),
            CREATE_EXTENSION => self.create_extension(node),
            CREATE_PUBLICATION | ALTER_PUBLICATION => self.publish(node),
            DROP_INDEX => self.drop_index(node),
            DROP_TABLE
            | DROP_FOREIGN_TABLE
            | DROP_VIEW
            | DROP_MATERIALIZED_VIEW
            | DROP_SEQUENCE
            | DROP_TYPE
            | DROP_DOMAIN
            | DROP_FUNCTION
            | DROP_PROCEDURE
            | DROP_ROUTINE
            | DROP_SCHEMA
            | DROP_EXTENSION
            | DROP_TRIGGER
            | DROP_POLICY
            | DROP_RULE
            | DROP_STATISTICS => self.drop(node),
            COMMENT_ON => self.comment(node),
            TRUNCATE => self.truncate(node),
            LOCK => self.lock_table(node),
            VACUUM | ANALYZE => self.vacuum(node),
            CLUSTER => self.cluster(node),
            REINDEX => self.reindex(node),
            REFRESH => self.refresh(node),
            SELECT | COMPOUND_SELECT | PAREN_SELECT | VALUES | TABLE | INSERT | UPDATE | DELETE
            | MERGE | COPY => self.query(node),
            SET | RESET => self.set(node),
            SET_ROLE | SET_SESSION_AUTH | RESET_ROLE | RESET_SESSION_AUTH => self.set_role(node),
            GRANT | REVOKE => self.grant(node),
            ALTER_DEFAULT_PRIVILEGES => self.alter_default_privileges(node),
            CREATE_ROLE | CREATE_USER | CREATE_GROUP => self.create_role(node),
            ALTER_ROLE | ALTER_USER | ALTER_GROUP | DROP_ROLE | DROP_USER | DROP_GROUP => {
                self.change_role(node)
            }
            DROP_PUBLICATION => self.drop_publication(node),
            SET_CONSTRAINTS => {
                self.set_constraints(node);
                Ok(())
            }
            CREATE_AGGREGATE if !node.has(OR_REPLACE) => self.create_aggregate(node),
            // These lock no table, and change nothing that a prediction rests on.
            CREATE_COLLATION
            | CREATE_SERVER
            | CREATE_USER_MAPPING
            | CREATE_FOREIGN_DATA_WRAPPER
            | CREATE_TEXT_SEARCH_CONFIGURATION
            | CREATE_TEXT_SEARCH_DICTIONARY
            | ALTER_STATISTICS
            | BEGIN
            | COMMIT_TRANSACTION
            | RELEASE_SAVEPOINT
            | SET_TRANSACTION
            | SHOW
            | NOTIFY
            | LISTEN
            | UNLISTEN => Ok(()),
            ALTER_AGGREGATE
            | ALTER_COLLATION
            | ALTER_OPERATOR
            | ALTER_SERVER
            | ALTER_TEXT_SEARCH_CONFIGURATION
            | ALTER_TEXT_SEARCH_DICTIONARY
                if node.has(OWNER_TO) =>
            {
                Ok(())
            }
            CALL | EXECUTE => {
                self.world.doubted_since.get_or_insert(self.step.number);
                self.last_unfollowed = self.step.number;
                Err(Stop::Unknown("It runs code that the review does not follow.".into()))
            }
            SAVEPOINT_CREATE => self.save(node),
            ROLLBACK_TRANSACTION | ROLLBACK_TO_SAVEPOINT => self.roll_back(node),
            DROP_DATABASE | DROP_OWNED => {
                self.lose("Every table that it drops.");
                self.step.needs_own_transaction = node.kind() == DROP_DATABASE;
                Err(Stop::unmodelled())
            }
            kind => {
                self.step.needs_own_transaction = matches!(
                    kind,
                    CREATE_DATABASE | CREATE_TABLESPACE | DROP_TABLESPACE | ALTER_SYSTEM
                );
                self.doubt_what_is_named(&node.sql());
                Err(Stop::unmodelled())
            }
        }
    }
}

/// Parses an `INSERT` with more rows than the parser takes, by cutting it after the first row. The
/// other rows must be plain values.
fn first_row_of_insert(statement: &Statement) -> Option<Node> {
    let mut tokens = statement.tokens();
    tokens.by_ref().take(HEAD_TOKENS).find(|token| token.is_keyword("values"))?;
    let mut depth = 0;
    let end = tokens.find(|token| {
        depth += i32::from(token.kind == TokenKind::OpenParen)
            - i32::from(token.kind == TokenKind::CloseParen);
        depth == 0
    })?;
    let words = ["null", "true", "false", "default", "now", "on", "conflict", "do", "nothing"];
    let is_plain =
        tokens.all(|token| token.kind != TokenKind::Ident || token.is_any_keyword(&words));
    let first = parse_statement(statement.text.get(..end.end())?)
        .filter(|node| node.kind() == Kind::INSERT);
    first.filter(|node| is_plain && statement.is_balanced() && !node.has(Kind::WITH_CLAUSE))
}

/// Parses an `ALTER TABLE` without its `STORAGE` and `COMPRESSION` clauses. The parser does not
/// know them in `ADD COLUMN`, and they change nothing that we predict.
fn without_storage_clauses(statement: &Statement) -> Option<Node> {
    let modes = ["pglz", "lz4", "plain", "external", "extended", "main"];
    let (mut text, mut tokens) = (String::new(), statement.tokens().peekable());
    let (mut copied, mut is_after_set) = (0, false);
    while let Some(token) = tokens.next() {
        let is_clause = !is_after_set && token.is_any_keyword(&["storage", "compression"]);
        if let Some(mode) = tokens.next_if(|mode| is_clause && mode.is_any_keyword(&modes)) {
            text.push_str(statement.text.get(copied..token.start)?);
            copied = mode.end();
        }
        is_after_set = token.is_keyword("set");
    }
    text.push_str(statement.text.get(copied..).filter(|_| copied > 0)?);
    parse_statement(&text).filter(|node| node.kind() == Kind::ALTER_TABLE)
}
