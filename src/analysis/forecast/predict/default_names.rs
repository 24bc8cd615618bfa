//! Names the indexes, constraints and sequences that a statement leaves unnamed.

use crate::sql::MOST_NAME_BYTES;

/// Chooses the name that Postgres gives to what a statement leaves unnamed, such as
/// `orders_total_check1`.
pub fn default_name(
    table: &str,
    columns: &[String],
    label: &str,
    is_taken: impl Fn(&str) -> bool,
) -> String {
    let columns = columns.join("_");
    let numbered = |number: usize| {
        let label = if number == 0 { label.to_owned() } else { format!("{label}{number}") };
        let room = MOST_NAME_BYTES - label.len() - 1 - usize::from(!columns.is_empty());
        let (mut first, mut second) = (table.len(), columns.len().min(MOST_NAME_BYTES));
        while first + second > room {
            *(if first > second { &mut first } else { &mut second }) -= 1;
        }
        let parts = [(table, first), (&columns, second), (&label, label.len())];
        let parts = parts.map(|(part, most)| part.get(..part.floor_char_boundary(most)));
        parts.into_iter().flatten().filter(|part| !part.is_empty()).collect::<Vec<_>>().join("_")
    };
    // The number doubles before it is narrowed down, so that a thousand objects of one name do not
    // cost a million tries.
    let (mut taken, mut free) = (0, 0);
    while is_taken(&numbered(free)) {
        (taken, free) = (free, if free < 16 { free + 1 } else { free * 2 });
    }
    while free - taken > 1 {
        let middle = usize::midpoint(taken, free);
        *(if is_taken(&numbered(middle)) { &mut taken } else { &mut free }) = middle;
    }
    numbered(free)
}
