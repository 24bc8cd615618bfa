//! Requests that no one asked for: a chat's preview of a link, or a browser's guess at the next page.

use http::{HeaderMap, header::USER_AGENT};

const PURPOSE_HEADERS: [&str; 4] = ["sec-purpose", "purpose", "x-purpose", "x-moz"];

/// Plain "bot" is not listed, since it is also in the names of agents that fetch for a person.
const PREVIEWERS: [&str; 17] = [
    "applebot",
    "bingbot",
    "discordbot",
    "embedly",
    "facebookexternalhit",
    "googlebot",
    "iframely",
    "linkedinbot",
    "mattermost-bot",
    "preview",
    "rocket.chat",
    "slack-imgproxy",
    "slackbot",
    "synapse (bot",
    "telegrambot",
    "twitterbot",
    "whatsapp/",
];

pub fn is_preview(headers: &HeaderMap) -> bool {
    let has = |name: &str, words: &[&str]| {
        let value = headers.get(name).map(|value| String::from_utf8_lossy(value.as_bytes()));
        let value = value.unwrap_or_default().to_ascii_lowercase();
        words.iter().any(|word| value.contains(word))
    };
    has(USER_AGENT.as_str(), &PREVIEWERS)
        || PURPOSE_HEADERS.iter().any(|name| has(name, &["prefetch", "preview"]))
}
