//! Drops repeats from the short lists of this search, whose items have neither a hash nor an order.

/// Gives the first `most` items that differ from each other, in their order.
pub fn distinct<T: PartialEq>(items: impl Iterator<Item = T>, most: usize) -> Vec<T> {
    let mut kept = Vec::new();
    for item in items {
        if kept.len() == most {
            break;
        }
        if !kept.contains(&item) {
            kept.push(item);
        }
    }
    kept
}
