//! The indexes, constraints, policies, triggers and rules whose columns the login can read.

use std::ops::Not;

use serde::Serialize;
use squawk_syntax::ast;

use super::texts::Texts;
use crate::{
    db::catalogue::{self, ConstraintKind, Firing, Part, Relation},
    output::markdown::code,
    sql::Statement,
};

pub struct Parts {
    pub indexes: Vec<Index>,
    pub unique_constraints: Vec<Condition>,
    pub exclusion_constraints: Vec<Condition>,
    pub checks: Vec<Condition>,
    pub policies: Vec<Condition>,
    pub triggers: Vec<Reaction>,
    pub rules: Vec<Reaction>,
}

#[derive(Serialize)]
pub struct Index {
    name: String,
    definition: String,
    unique: bool,
    primary: bool,
    #[serde(skip_serializing_if = "Not::not")]
    exclusion: bool,
    /// The definition of a primary key, if it says more than its index does.
    #[serde(skip_serializing_if = "Option::is_none")]
    constraint: Option<String>,
    valid: bool,
}

/// A constraint or a policy.
#[derive(Serialize)]
pub struct Condition {
    name: String,
    definition: String,
}

/// A trigger or a rule.
#[derive(Serialize)]
pub struct Reaction {
    name: String,
    definition: String,
    state: &'static str,
    /// The definition's start, which only repeats the name.
    #[serde(skip_serializing)]
    head: String,
}

impl Parts {
    pub fn of(relation: &Relation, texts: &Texts) -> Self {
        let parts = &relation.parts;
        let constraints = |kind| {
            let all = readable(relation, &parts.constraints);
            let of_kind = all.filter(|constraint| constraint.details.kind == kind);
            of_kind.map(|constraint| Condition::of(constraint, texts)).collect()
        };
        let reactions = |keyword, all| {
            readable(relation, all).map(|part| Reaction::of(keyword, part, texts)).collect()
        };
        Self {
            indexes: readable(relation, &parts.indexes)
                .map(|part| Index::of(relation, part, texts))
                .collect(),
            unique_constraints: constraints(ConstraintKind::Unique),
            exclusion_constraints: constraints(ConstraintKind::Exclusion),
            checks: constraints(ConstraintKind::Check),
            policies: readable(relation, &parts.policies)
                .map(|part| Condition::of(part, texts))
                .collect(),
            triggers: reactions("TRIGGER", &parts.triggers),
            rules: reactions("RULE", &parts.rules),
        }
    }
}

fn readable<'a, T>(relation: &Relation, parts: &'a [Part<T>]) -> impl Iterator<Item = &'a Part<T>> {
    parts.iter().filter(|part| relation.can_read(part))
}

impl Index {
    fn of(relation: &Relation, index: &Part<catalogue::Index>, texts: &Texts) -> Self {
        let constraint = relation.parts.constraint_of(index);
        let unusual_key = constraint.filter(|key| {
            index.details.is_primary && (key.details.is_deferrable || key.details.has_period)
        });
        Self {
            name: index.name.plain(),
            definition: texts.sql(&index.definition),
            unique: index.details.is_unique,
            primary: index.details.is_primary,
            exclusion: constraint.is_some_and(|of| of.details.kind == ConstraintKind::Exclusion),
            constraint: unusual_key.map(|key| texts.sql(&key.definition)),
            valid: index.details.is_valid,
        }
    }

    pub fn markdown(&self) -> String {
        // What comes before the method only repeats the names.
        let head = Statement { text: &self.definition, start: 0 }.head::<ast::CreateIndex>();
        let using = head.and_then(|index| index.using_method()?.using_token());
        let shape = using.and_then(|using| self.definition.get(using.text_range().end().into()..));
        let role = match &self.constraint {
            Some(constraint) => format!(", {}", code(constraint)),
            None if self.primary => ", primary key".into(),
            None if self.unique => ", unique".into(),
            None if self.exclusion => ", of an exclusion constraint".into(),
            None => String::new(),
        };
        let state = if self.valid { "" } else { ", invalid" };
        format!(
            "- {} {}{role}{state}",
            code(&self.name),
            code(shape.unwrap_or(&self.definition).trim())
        )
    }
}

impl Condition {
    fn of<T>(part: &Part<T>, texts: &Texts) -> Self {
        Self { name: part.name.plain(), definition: texts.sql(&part.definition) }
    }

    pub fn markdown(&self) -> String {
        format!("- {} {}", code(&self.name), code(&self.definition))
    }
}

impl Reaction {
    const USUAL_STATE: &str = "enabled";

    fn of(keyword: &str, part: &Part<catalogue::Reaction>, texts: &Texts) -> Self {
        Self {
            name: part.name.plain(),
            definition: texts.sql(&part.definition),
            state: match part.details.firing {
                Firing::Enabled => Self::USUAL_STATE,
                Firing::Disabled => "disabled",
                Firing::OnReplica => "replica only",
                Firing::Always => "always",
            },
            head: format!("CREATE {keyword} {} ", part.name),
        }
    }

    pub fn markdown(&self) -> String {
        let shape = self.definition.strip_prefix(&self.head).unwrap_or(&self.definition);
        let state = if self.state == Self::USUAL_STATE {
            String::new()
        } else {
            format!(", {}", self.state)
        };
        format!("- {} {}{state}", code(&self.name), code(shape.trim_start_matches("AS\n").trim()))
    }
}
