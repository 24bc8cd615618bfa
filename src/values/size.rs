//! Writes a number of bytes for people.

/// Writes the size as `pg_size_pretty` would.
pub fn pretty_size(bytes: u64) -> String {
    let mut amount = bytes;
    for unit in ["bytes", "kB", "MB", "GB"] {
        if amount < 10 * 1024 {
            return format!("{amount} {unit}");
        }
        amount = amount.saturating_add(512) / 1024;
    }
    format!("{amount} TB")
}
