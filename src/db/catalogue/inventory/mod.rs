//! Reads all that `pg_dump --schema-only` prints, as entries of text that hold no oid and no
//! history.
//!
//! It prints columns by itself, since their model costs too much for a whole catalogue.

use serde::Deserialize;

use super::{Printing, Sequence, Shape, Type, ddl, objects, with_fragments};
use crate::sql::OwnSql;

/// An object is known by the oid of its catalogue, and by its own oid there.
pub type Id = (u32, u32);

/// One fact about an object, or about a part of it such as a column.
#[derive(Debug, Clone, Deserialize)]
pub struct Entry {
    pub id: Id,
    pub part_kind: Option<String>,
    pub part: Option<String>,
    /// Which fact this is, such as `definition`, `comment` or `grants`.
    pub aspect: String,
    pub definition: String,
    /// A lock or a lack of rights kept some of it from being read.
    pub is_unread: bool,
}

/// The aspect that says that a thing exists.
pub const DEFINITION: &str = "definition";
/// The text of this aspect is a JSON array of the columns' names.
pub const COLUMN_ORDER: &str = "column order";

/// This prints whole texts without the parentheses that change nothing, since restoring a dump can
/// move those.
const WHOLE_AND_PLAIN: Printing = Printing::Readable { most_chars: 500_000_000 };

/// Gives the start of a statement, which defines `subject` and `entry` and has no comma after them.
/// `choice` must define `chosen`, as some rows of `object`. `$1` is the oldest major version that
/// is compared.
pub fn entries(choice: &'static str, subscription_columns: &[String]) -> OwnSql {
    let columns = subscription_columns.iter().map(|name| OwnSql::default().identifier(name));
    with_fragments(include_str!("objects.sql"))
        .push(with_fragments(choice))
        .push(with_fragments(include_str!("subjects.sql")))
        .push(objects(WHOLE_AND_PLAIN))
        .push(with_fragments(concat!(
            include_str!("relations.sql"),
            include_str!("others.sql"),
            include_str!("entries.sql"),
        )))
        .filled("{subscription_columns}", OwnSql::join(&columns.collect::<Vec<_>>(), ", "))
}

impl Entry {
    /// If the entry holds a model, this writes it as SQL. It leaves out what a server of the
    /// `oldest` version cannot have.
    pub fn written_out(self, oldest: u32) -> serde_json::Result<Self> {
        let definition = match self.aspect.as_str() {
            "sequence model" => ddl::sequence(&Sequence {
                comment: None,
                ..serde_json::from_str(&self.definition)?
            }),
            "type model" => {
                ddl::r#type(&in_common(serde_json::from_str(&self.definition)?, oldest))
            }
            _ => return Ok(self),
        };
        Ok(Self { aspect: DEFINITION.into(), definition, ..self })
    }

    /// Whether it says who owns or may use a thing, and not what the thing is.
    pub fn is_about_rights(&self) -> bool {
        matches!(self.aspect.as_str(), "owner" | "grants")
    }
}

/// Leaves out what a server of the `oldest` version cannot have, and the comment.
pub fn in_common(mut model: Type, oldest: u32) -> Type {
    match &mut model.shape {
        Shape::Range(range) if oldest < 14 => range.multirange = None,
        Shape::Domain(domain) if oldest < 17 => {
            let before = domain.constraints.len();
            domain.constraints.retain(|constraint| &*constraint.definition != "NOT NULL");
            domain.is_not_null |= domain.constraints.len() < before;
        }
        _ => {}
    }
    Type { comment: None, ..model }
}
