//! Describes the readable columns. Comments and enum labels are cut, so that there is room for
//! every column.

use std::ops::Not;

use serde::Serialize;

use super::texts::Texts;
use crate::{
    analysis::meanings::{Meanings, Sources},
    db::catalogue::{self, ConstraintKind, Generation, Relation},
    output::markdown::{code, inline},
};

/// Comments that need more than this part of the budget share it evenly, and so do enum labels.
const SHARES_PER_REPLY: usize = 3;
const LEAST_COMMENT_CHARS: usize = 80;
const LEAST_LABEL_CHARS: usize = 200;

#[derive(Serialize)]
pub struct Column {
    name: String,
    #[serde(skip_serializing)]
    spelled: String,
    #[serde(skip_serializing)]
    pub position: i16,
    r#type: String,
    /// This field and the next two are given only for a column whose type is a domain.
    #[serde(skip_serializing_if = "Option::is_none")]
    base_type: Option<String>,
    #[serde(skip_serializing_if = "Option::is_none")]
    domain_default: Option<String>,
    #[serde(skip_serializing_if = "Vec::is_empty")]
    domain_checks: Vec<String>,
    #[serde(skip_serializing_if = "Option::is_none")]
    collation: Option<String>,
    #[serde(skip_serializing_if = "Not::not")]
    nondeterministic: bool,
    nullable: bool,
    #[serde(skip_serializing_if = "Not::not")]
    not_null_not_valid: bool,
    default: Option<String>,
    identity: Option<String>,
    generated: Option<String>,
    #[serde(skip_serializing_if = "Not::not")]
    r#virtual: bool,
    primary_key: bool,
    comment: Option<String>,
    enum_values: Option<Vec<String>>,
    /// The number of labels is given only if some are left out.
    #[serde(skip_serializing_if = "Option::is_none")]
    pub enum_total: Option<usize>,
    #[serde(skip_serializing_if = "Option::is_none")]
    meanings: Option<Meanings>,
}

pub fn columns(relation: &Relation, codes: &Sources, texts: &Texts, budget: usize) -> Vec<Column> {
    let meanings = codes.meanings(&relation.name);
    let readable = || relation.columns.iter().filter(|column| column.is_readable);
    let share = |sizes: Vec<usize>, least: usize| {
        let room = budget / SHARES_PER_REPLY;
        let is_crowded = sizes.iter().sum::<usize>() > room;
        if is_crowded {
            (room / sizes.len()).max(least).min(texts.most_chars)
        } else {
            texts.most_chars
        }
    };
    let comments = readable().filter_map(|column| column.comment.as_ref());
    let comment_chars =
        share(comments.map(|comment| comment.chars().count()).collect(), LEAST_COMMENT_CHARS);
    let enums = readable().filter_map(|column| relation.labels_of(column));
    let sizes = enums.map(|labels| labels.iter().take(budget).map(|label| label_size(label)).sum());
    let label_chars = share(sizes.collect(), LEAST_LABEL_CHARS);
    let primary_key = relation.parts.constraints.iter().find(|constraint| {
        constraint.details.kind == ConstraintKind::PrimaryKey && relation.can_read(constraint)
    });

    let describe = |column: &catalogue::Column| {
        let labels = relation.labels_of(column);
        let shown = labels.map(|labels| first_labels(labels, label_chars));
        let expression = column.expression.as_ref().map(|expression| texts.sql(expression));
        let domain = column.domain.as_ref();
        let domain_default = domain.and_then(|domain| domain.default.as_ref());
        Column {
            name: column.name.plain(),
            spelled: column.name.to_string(),
            position: column.position,
            r#type: column.r#type.clone(),
            base_type: domain.map(|domain| domain.base_type.clone()),
            domain_default: domain_default
                .filter(|_| expression.is_none())
                .map(|sql| texts.sql(sql)),
            domain_checks: domain
                .iter()
                .flat_map(|of| &of.checks)
                .map(|sql| texts.sql(sql))
                .collect(),
            collation: column.collation.clone(),
            nondeterministic: column.is_nondeterministic,
            nullable: column.is_nullable,
            not_null_not_valid: column.not_null.as_ref().is_some_and(|not_null| !not_null.is_valid),
            default: expression.clone().filter(|_| column.generation.is_none()),
            identity: column.identity.map(|identity| identity.keyword().to_lowercase()),
            generated: expression.filter(|_| column.generation.is_some()),
            r#virtual: column.generation == Some(Generation::Virtual),
            primary_key: primary_key.is_some_and(|key| key.details.key.contains(&column.position)),
            comment: column.comment.as_ref().map(|comment| texts.cut_to(comment, comment_chars)),
            enum_total: labels
                .map(<[_]>::len)
                .filter(|&total| Some(total) > shown.as_ref().map(Vec::len)),
            enum_values: shown,
            meanings: meanings.get(&column.name.plain()).filter(|_| labels.is_none()).cloned(),
        }
    };
    readable().map(describe).collect()
}

impl Column {
    pub fn markdown(&self) -> String {
        let clauses = [
            Some(format!("{} {}", self.spelled, self.r#type)),
            self.collation.as_ref().map(|collation| format!("COLLATE {collation}")),
            (!self.nullable).then(|| "NOT NULL".into()),
            self.default.as_ref().map(|default| format!("DEFAULT {default}")),
            self.identity
                .as_ref()
                .map(|when| format!("GENERATED {} AS IDENTITY", when.to_uppercase())),
            self.generated.as_ref().map(|expression| format!("GENERATED ALWAYS AS ({expression})")),
            self.r#virtual.then(|| "VIRTUAL".into()),
        ];
        let domain = self.base_type.as_ref().map(|base| {
            let default = self.domain_default.iter().map(|default| format!(" DEFAULT {default}"));
            let rules: String =
                default.chain(self.domain_checks.iter().map(|check| format!(" {check}"))).collect();
            format!(", a domain over {}", code(&format!("{base}{rules}")))
        });
        let labels = self.enum_values.as_ref().filter(|labels| !labels.is_empty()).map(|labels| {
            let literals: Vec<String> = labels.iter().map(|label| literal(label)).collect();
            let rest = self
                .enum_total
                .map(|total| format!(" and {} more", total.saturating_sub(labels.len())));
            format!(", one of {}{}", code(&literals.join(", ")), rest.unwrap_or_default())
        });
        let parts = [
            Some(format!(
                "- {}",
                code(&clauses.into_iter().flatten().collect::<Vec<_>>().join(" "))
            )),
            self.primary_key.then(|| ", primary key".into()),
            self.not_null_not_valid.then(|| ", NOT NULL for new rows only".into()),
            self.nondeterministic.then(|| ", nondeterministic collation".into()),
            domain,
            labels,
            self.comment.as_ref().map(|comment| format!(": {}", inline(comment))),
            self.meanings.as_ref().map(|meanings| format!(". {}", inline(&meanings.to_string()))),
        ];
        parts.into_iter().flatten().collect()
    }
}

fn first_labels(labels: &[String], mut room: usize) -> Vec<String> {
    let fits =
        |label: &&String| room.checked_sub(label_size(label)).map(|left| room = left).is_some();
    labels.iter().take_while(fits).cloned().collect()
}

/// Counts a label with its quotes, and the comma and space after it.
fn label_size(label: &str) -> usize {
    label.chars().count() + 4
}

/// Quotes a label so that it stays on one line, whatever it holds.
fn literal(label: &str) -> String {
    let quoted = crate::sql::quote_literal(label);
    if !label.contains(['\n', '\r']) {
        return quoted;
    }
    format!("E{}", quoted.trim_start_matches('E').replace('\n', "\\n").replace('\r', "\\r"))
}
