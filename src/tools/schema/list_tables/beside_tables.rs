//! What a listing has beside tables: comments on the database and its schemas, and functions.

use serde::{Deserialize, Serialize};

use crate::{
    output::{List, Report, markdown},
    toolbox::Call,
};

/// No one comment gets more than this part of the budget, or more than `MOST_COMMENT_CHARS`.
const COMMENTS_PER_REPLY: usize = 16;
const MOST_COMMENT_CHARS: usize = 2_000;

#[derive(Deserialize, Default)]
pub struct Comments {
    database: Option<String>,
    schemas: Vec<SchemaComment>,
    schema_total: usize,
}

#[derive(Deserialize, Serialize)]
struct SchemaComment {
    schema: String,
    comment: String,
}

#[derive(Deserialize, Serialize)]
pub struct Function {
    schema: String,
    name: String,
    kind: String,
    arguments: String,
    returns: Option<String>,
    pub comment: Option<String>,
}

impl Comments {
    /// Cuts the comments that are too long, and says whether any was.
    pub fn cut(&mut self, budget: usize) -> bool {
        let most = (budget / COMMENTS_PER_REPLY).min(MOST_COMMENT_CHARS);
        let mut is_any_cut = false;
        let of_schemas = self.schemas.iter_mut().map(|schema| &mut schema.comment);
        for comment in of_schemas.chain(&mut self.database) {
            if let Some((end, _)) = comment.char_indices().nth(most) {
                comment.replace_range(end.., "…");
                is_any_cut = true;
            }
        }
        is_any_cut
    }

    pub fn on_database<'a>(&self) -> Report<'a> {
        self.database.iter().fold(Report::default(), |report, comment| {
            let paragraph = format!("Comment on the database: {}", markdown::inline(comment));
            report.markdown(paragraph).field("database_comment", comment)
        })
    }

    pub fn on_schemas<'a>(&self) -> Option<List<'a>> {
        (!self.schemas.is_empty()).then(|| {
            List::table("schema_comments", &self.schemas)
                .titled("Comments on schemas")
                .out_of(self.schema_total)
                .never_crowded_out()
                .to_get_more(|_| "Narrow the listing with schemas.".into())
        })
    }
}

pub fn functions<'a>(call: &Call, functions: &[Function], total: usize) -> List<'a> {
    let advice = call.pointing("Narrow the search.", "get_definition", "{} gives one in full.");
    List::table("functions", functions)
        .titled("Functions")
        .out_of(total)
        .never_crowded_out()
        .to_get_more(move |_| advice.clone())
}
