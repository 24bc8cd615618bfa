//! Follows an enum's labels. Postgres refuses to use a new label until the transaction that added
//! it has committed.

use super::{
    Predictor,
    breaks::{LostName, Member},
};
use crate::{
    analysis::forecast::{
        query::Analyser,
        world::{Class, Id, ObjectKey, is_new},
    },
    sql::{Kind, Node, Statement, Tree, parse_statement, statements, tokens},
};

impl Predictor {
    /// Predicts `ADD VALUE` and `RENAME VALUE`.
    pub(super) fn change_labels(&mut self, id: Id, action: &Node) {
        let given: Vec<String> =
            action.descendants_of(Kind::LITERAL).iter().filter_map(Tree::string).collect();
        let is_added = action.kind() == Kind::ADD_VALUE;
        let (new, old) =
            if is_added { (given.first(), given.get(1)) } else { (given.get(1), given.first()) };
        let key = ObjectKey::of(Class::Type, id);
        let (_, name) = self.world.describe(key);
        let (Some(new), Some(labels)) =
            (new, self.world.types.by_id.get_mut(&id).and_then(|own| own.labels.as_mut()))
        else {
            return self.fail(format!("{name} is not an enum."));
        };
        let (exists, lacks_old) = (labels.contains(new), old.filter(|old| !labels.contains(*old)));
        if exists && action.has(Kind::IF_NOT_EXISTS) {
            return;
        }
        labels.insert(new.clone());
        old.filter(|_| !is_added).map(|old| labels.remove(old));
        if exists {
            self.fail_unless_doubted(format!("The enum {name} already has the label '{new}'."));
        } else if let Some(old) = lacks_old {
            self.fail_unless_doubted(format!("The enum {name} has no label '{old}'."));
        } else if is_added && !(is_new(id) && self.world.version >= 17) {
            self.world.new_labels.entry(new.clone()).or_default().push((id, self.step.number));
        } else if let Some(old) = old.filter(|_| !is_added) {
            self.warn(format!("Clients that still use the label '{old}' will fail."));
            let pending = self.world.new_labels.get(old).cloned();
            self.world.new_labels.extend(pending.map(|added| (new.clone(), added)));
            if let Some(lost) = self.lost_name(key) {
                self.break_bodies(&LostName { member: Some(Member::Label(old.clone())), ..lost });
            }
        }
    }

    /// Reports a statement that uses a label which is not yet committed. Call it after the
    /// statement's own rule, with its tree if it has one.
    pub(super) fn check_new_labels(&mut self, statement: &Statement, node: Option<&Node>) {
        let is_on_type = statement.tokens().nth(1).is_some_and(|kind| kind.is_keyword("type"));
        if self.world.new_labels.is_empty() || is_on_type || statement.starts_with_any(&["comment"])
        {
            return;
        }
        let mut uses: Vec<(String, usize, bool)> = Vec::new();
        match node {
            Some(node) => uses.extend(self.labels_in(node)),
            None => uses.extend(self.labels_in_text(statement.text)),
        }
        // A body in SQL is checked when it is defined, and a block is run.
        let has = |word| statement.tokens().any(|token| token.is_keyword(word));
        if statement.starts_with_any(&["do"])
            || (has("language") && has("sql") && self.world.settings.checks_bodies)
        {
            for body in statement.tokens().filter_map(|token| token.string()) {
                let query = parse_statement(&body).filter(|_| statements(&body).count() == 1);
                uses.extend(
                    query
                        .map_or_else(|| self.labels_in_text(&body), |query| self.labels_in(&query)),
                );
            }
        }
        if let Some((label, since, is_sure)) =
            uses.into_iter().max_by_key(|(_, since, is_sure)| (*is_sure, *since))
        {
            let reason = match is_sure {
                true => format!(
                    "The label '{label}' cannot be used until statement {since}, which adds it, has been committed. Apply that by itself first."
                ),
                false => format!(
                    "If '{label}' is the enum label that statement {since} adds, it fails until that has been committed."
                ),
            };
            self.fail_unless_committed(since, reason, is_sure);
        }
    }

    /// Lists each new label that is used, the statement that added it, and whether the string is
    /// sure to mean that label.
    fn labels_in(&self, node: &Node) -> Vec<(String, usize, bool)> {
        let named = [Kind::TABLE_RELATION_NAME, Kind::TABLE_NAME, Kind::ON_TABLE]
            .into_iter()
            .find_map(|kind| node.child(kind));
        let analyser = match named.and_then(|named| self.table(&named).ok()) {
            Some(table) => Analyser::on(&self.world, table),
            None => Analyser::new(&self.world),
        };
        let mut uses = Vec::new();
        for literal in node.descendants_of(Kind::LITERAL) {
            let text = literal.string().unwrap_or_default();
            let items = text.strip_prefix('{').and_then(|rest| rest.strip_suffix('}'));
            for label in items.map_or_else(
                || vec![text.as_str()],
                |items| items.split(',').map(|item| item.trim_matches([' ', '"'])).collect(),
            ) {
                for (id, since) in self.world.new_labels.get(label).into_iter().flatten() {
                    let wanted =
                        analyser.type_wanted_of(&literal).map(|own| self.world.types.base(&own).id);
                    uses.extend(
                        wanted
                            .is_none_or(|own| own == *id)
                            .then(|| (label.to_owned(), *since, wanted.is_some())),
                    );
                }
            }
        }
        uses
    }

    fn labels_in_text(&self, text: &str) -> Vec<(String, usize, bool)> {
        let strings = tokens(text).filter_map(|token| token.string());
        strings
            .filter_map(|label| {
                Some((
                    label.to_string(),
                    self.world.new_labels.get(label.as_ref())?.last()?.1,
                    false,
                ))
            })
            .collect()
    }
}
