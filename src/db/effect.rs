//! What statements did, apart from giving rows.

use crate::pg::{MAX_NOTICES, Reply, ResultSet, ServerMessage};

const ROW_CHANGES: [&str; 5] = ["INSERT", "UPDATE", "DELETE", "MERGE", "COPY"];

#[derive(Default)]
pub struct Effect {
    pub statements: usize,
    /// Of the last statement, such as `UPDATE`.
    pub command: String,
    /// The rows that the last statement gave or changed.
    pub row_count: u64,
    /// By the commands' own counts. `None` if none is of a kind that changes rows.
    pub affected_rows: Option<u64>,
    /// The first few, a line each.
    pub notices: Vec<String>,
    pub notice_total: usize,
}

impl Effect {
    pub(super) fn of(results: &[ResultSet], notices: &[ServerMessage], dropped: usize) -> Self {
        let changes =
            results.iter().filter(|set| ROW_CHANGES.iter().any(|word| set.tag.starts_with(word)));
        let line = |notice: &ServerMessage| {
            let fields: Vec<String> =
                b"MDH".iter().filter_map(|&code| notice.excerpt(code, 1_000)).collect();
            format!("{}: {}", notice.severity(), fields.join(" - "))
        };
        let last = results.last();
        let tag = last.map_or("", |set| &set.tag);
        Self {
            statements: results.len(),
            command: tag.trim_end_matches(|c: char| c.is_ascii_digit() || c == ' ').into(),
            row_count: last.map_or(0, |set| set.tag_count().unwrap_or(set.rows_seen as u64)),
            affected_rows: changes.filter_map(ResultSet::tag_count).reduce(u64::saturating_add),
            notices: notices.iter().map(line).collect(),
            notice_total: notices.len().saturating_add(dropped),
        }
    }

    /// Adds the notices of what ran next.
    pub(crate) fn add_notices(&mut self, next: Self) {
        let room = MAX_NOTICES.saturating_sub(self.notices.len());
        self.notices.extend(next.notices.into_iter().take(room));
        self.notice_total = self.notice_total.saturating_add(next.notice_total);
    }

    pub(super) fn of_script(reply: &Reply) -> Self {
        Self::of(&reply.results, &reply.notices, reply.notices_dropped)
    }
}
