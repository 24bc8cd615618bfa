//! Splits a search into words, each of which is matched by itself, in the singular or the plural.

/// Each word costs a pass over the catalogue.
pub const MOST_WORDS: usize = 8;
/// These words are not looked for, since they are in nearly every comment.
const FILLERS: [&str; 12] =
    ["a", "an", "and", "by", "for", "in", "of", "on", "or", "per", "the", "to"];

pub fn words(search: &str) -> Vec<&str> {
    let is_filler = |word: &str| FILLERS.iter().any(|filler| filler.eq_ignore_ascii_case(word));
    let mut words = Vec::new();
    for word in search.split(|c: char| c.is_whitespace() || c == ',') {
        if !word.is_empty() && !is_filler(word) && !words.contains(&word) {
            words.push(word);
        }
    }
    if words.is_empty() { vec![search] } else { words }
}

/// Gives JSON that has, for each word, the texts that count as a match. They are escaped for LIKE.
pub fn parameter(words: &[&str]) -> String {
    let escaped = |form: String| form.replace('\\', r"\\").replace('%', r"\%").replace('_', r"\_");
    let each = words.iter().take(MOST_WORDS).map(|word| {
        serde_json::json!({ "forms": forms(word).into_iter().map(escaped).collect::<Vec<_>>() })
    });
    each.collect::<serde_json::Value>().to_string()
}

/// Most English plurals contain their singular, which then finds both.
fn forms(word: &str) -> Vec<String> {
    let word = word.to_ascii_lowercase();
    let ends_in = |endings: &[&str]| endings.iter().any(|ending| word.ends_with(ending));
    let stem = |ending| word.strip_suffix(ending).filter(|stem: &&str| stem.len() >= 3);
    if let Some(stem) = stem("ies") {
        vec![format!("{stem}y"), format!("{stem}ie")]
    } else if let Some(stem) = stem("y").filter(|_| !ends_in(&["ay", "ey", "oy", "uy"])) {
        vec![format!("{stem}y"), format!("{stem}ies")]
    } else if let Some(stem) =
        stem("es").filter(|_| ends_in(&["sses", "xes", "ches", "shes", "tuses"]))
    {
        vec![stem.into()]
    } else {
        vec![stem("s").filter(|_| !ends_in(&["ss", "us", "is"])).unwrap_or(&word).into()]
    }
}
