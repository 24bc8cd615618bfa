//! Chooses which of a column's figures are worth showing, and writes its entry in the reply.

use serde::Serialize;

use crate::{
    analysis::{
        documents::{self, Key},
        meanings::Meanings,
        profile::{ColumnProfile, Figures, MOST_VALUES, Profile, Source, VALUE_CHARS},
        relation::{Column, Kind},
    },
    output::markdown,
    secrets,
};

/// A column with too many values to show them all shows this many of the commonest.
const COMMON_VALUES: usize = 8;
const EXAMPLES: usize = 3;
/// Among many numbers or times, a rarer one than this is not worth its room.
const NOTABLE_SHARE: f64 = 0.02;
const SHOWN_CHARS: usize = 80;

#[derive(Serialize)]
pub struct Entry<'a> {
    #[serde(skip)]
    column: &'a Column,
    name: String,
    #[serde(rename = "type")]
    type_name: &'a str,
    #[serde(skip_serializing_if = "std::ops::Not::not")]
    secret: bool,
    #[serde(flatten)]
    values: Option<Values>,
    #[serde(skip_serializing_if = "Option::is_none")]
    meanings: Option<Meanings>,
}

#[derive(Serialize)]
struct Values {
    source: Source,
    estimated: bool,
    null_share: f64,
    distinct: Option<u64>,
    #[serde(skip_serializing_if = "Option::is_none")]
    min: Option<String>,
    #[serde(skip_serializing_if = "Option::is_none")]
    max: Option<String>,
    #[serde(skip_serializing_if = "Vec::is_empty")]
    common_values: Vec<Common>,
    #[serde(skip_serializing_if = "Vec::is_empty")]
    examples: Vec<String>,
    #[serde(skip_serializing_if = "Vec::is_empty")]
    json_keys: Vec<Key>,
    #[serde(skip_serializing_if = "Option::is_none")]
    more_json_keys: Option<usize>,
}

#[derive(Serialize)]
struct Common {
    value: String,
    share: f64,
}

impl Values {
    fn new(column: &Column, figures: &Figures, source: Source, estimated: bool) -> Self {
        let distinct = figures.distinct.map(|count| count.round() as u64);
        let shows_all =
            column.is_array || distinct.is_some_and(|count| count <= MOST_VALUES as u64);
        let is_measure = matches!(column.kind, Kind::Number | Kind::Time) && !column.is_array;
        let common = figures
            .common
            .iter()
            .filter(|(_, share)| shows_all || !is_measure || *share >= NOTABLE_SHARE)
            .map(|(value, share)| Common { value: shown(value), share: rounded(*share) });
        let common_values: Vec<Common> =
            common.take(if shows_all { MOST_VALUES } else { COMMON_VALUES }).collect();
        let room = match (is_measure, shows_all) {
            (true, _) if common_values.is_empty() => 0,
            (_, true) => MOST_VALUES,
            (true, false) => 0,
            (false, false) => EXAMPLES,
        };
        let room = room.saturating_sub(common_values.len());
        let spread = figures.others.iter().step_by((figures.others.len() / room.max(1)).max(1));
        let mut examples: Vec<String> = spread.map(|value| shown(value)).take(room).collect();
        // One long text shows what the others are like, and their range says nothing.
        let is_cut = |value: &String| value.chars().count() > SHOWN_CHARS;
        examples.dedup_by(|next, last| next == last || !shows_all && is_cut(next) && is_cut(last));
        let range = figures.min.as_ref().zip(figures.max.as_ref());
        let range = range.filter(|(min, max)| !is_cut(min) && !is_cut(max));
        let (mut json_keys, all_keys) = documents::keys(&figures.documents);
        json_keys.iter_mut().for_each(|key| key.share = rounded(key.share));
        Self {
            source,
            estimated,
            null_share: rounded(figures.null_share),
            distinct,
            min: range.map(|(min, _)| shown(min)),
            max: range.map(|(_, max)| shown(max)),
            common_values,
            examples,
            more_json_keys: Some(all_keys - json_keys.len()).filter(|&more| more > 0),
            json_keys,
        }
    }

    fn sentences(&self, column: &Column) -> Vec<String> {
        let literal = |value: &String| match column.kind {
            Kind::Number | Kind::Flag => value.clone(),
            _ => quoted(value),
        };
        let about = if self.estimated { "about " } else { "" };
        let mut counts = vec![format!("{} null", percent(self.null_share))];
        counts.extend(self.distinct.map(|count| format!("{about}{count} distinct")));
        let listed = (self.common_values.len() + self.examples.len()) as u64;
        if let Some((min, max)) = self.min.as_ref().zip(self.max.as_ref())
            && (self.distinct != Some(listed) || column.kind != Kind::Text && listed > 1)
        {
            counts.push(format!("from {} to {}", literal(min), literal(max)));
        }
        let common = self.common_values.iter();
        let common = common
            .map(|Common { value, share }| format!("{} ({})", literal(value), percent(*share)));
        let keys = self.json_keys.iter().map(key_text);
        let lists: [(&str, Vec<String>); 3] = [
            (if column.is_array { "Common elements" } else { "Common" }, common.collect()),
            (
                if self.common_values.is_empty() { "Such as" } else { "Also" },
                self.examples.iter().map(literal).collect(),
            ),
            (
                "Keys",
                keys.chain(self.more_json_keys.map(|more| format!("and {more} more"))).collect(),
            ),
        ];
        let lists = lists.into_iter().filter(|(_, items)| !items.is_empty());
        let lists = lists.map(|(title, items)| format!("{title}: {}", items.join(", ")));
        [counts.join(", ")].into_iter().chain(lists).collect()
    }
}

impl<'a> Entry<'a> {
    pub fn new(profile: &Profile, own: &ColumnProfile<'a>) -> Self {
        let ColumnProfile { column, is_secret, figures, meanings } = own;
        let values = figures.as_ref().map(|(source, figures)| {
            Values::new(column, figures, *source, !profile.is_exact(*source))
        });
        let (name, type_name) = (column.name.plain(), &column.type_name);
        Self { column, name, type_name, secret: *is_secret, values, meanings: meanings.clone() }
    }

    /// A column says where its figures come from only if that is not the `usual` source.
    pub fn markdown(&self, usual: Option<Source>) -> String {
        let mut line = format!("{} ({})", self.column.name, self.type_name);
        if self.secret {
            line += ": secret, not shown";
        }
        if let Some(values) = &self.values {
            line += if Some(values.source) == usual { ": " } else { ", sampled: " };
            line += &values.sentences(self.column).join(". ");
        }
        line.extend(self.meanings.iter().map(|meanings| format!(". {meanings}")));
        // The line is escaped as a whole, since Markdown's marks in two values could pair up.
        format!("- {}", markdown::inline(&line))
    }
}

fn key_text(key: &Key) -> String {
    let types = Vec::from_iter(key.types.iter().copied()).join(" or ");
    let values = Vec::from_iter(key.values.iter().map(|value| quoted(value))).join(", ");
    let text = format!("{} {types} {}", key.path, percent(key.share));
    match (key.secret, values.is_empty()) {
        (true, _) => text + " (secret, not shown)",
        (false, true) => text,
        (false, false) => format!("{text} ({values})"),
    }
}

fn quoted(value: &str) -> String {
    format!("'{}'", value.replace('\'', "''"))
}

fn shown(value: &str) -> String {
    let masked = secrets::masked_text(value);
    let start: String = masked.chars().take(SHOWN_CHARS).collect();
    let goes_on = start.len() < masked.len() || value.chars().count() >= VALUE_CHARS;
    start + if goes_on { "…" } else { "" }
}

/// Rounds a share, but never to exactly none or all.
fn rounded(share: f64) -> f64 {
    if share <= 0.0 || share >= 1.0 {
        return share.clamp(0.0, 1.0);
    }
    ((share * 1e4).round() / 1e4).clamp(0.0001, 0.9999)
}

fn percent(share: f64) -> String {
    match share * 100.0 {
        percent if percent > 0.0 && percent < 1.0 => "<1%".into(),
        percent if percent > 99.0 && percent < 100.0 => ">99%".into(),
        percent => format!("{percent:.0}%"),
    }
}
