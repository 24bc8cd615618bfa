//! Findings as Markdown. Where there are many, each check shows its worst and names the next few.

use crate::{
    analysis::advisors::{Finding, Survey},
    output::markdown,
};

/// A check shows or names at most this many of its findings.
pub const MOST_PER_CHECK: usize = 5;
/// Findings that take more than this are folded.
const AIM_CHARS: usize = 7_000;

/// Gives one text for each check and level, unless the survey is short enough to show whole.
pub fn folded(survey: &Survey) -> Option<Vec<String>> {
    let count: usize = survey.totals.iter().map(|total| total.count).sum();
    let size: usize = survey.findings.iter().map(|one| describe(one).len()).sum();
    if count == survey.findings.len() && size <= AIM_CHARS {
        return None;
    }
    let fits = |texts: &Vec<String>| texts.iter().map(String::len).sum::<usize>() <= AIM_CHARS;
    let fuller = (2..=MOST_PER_CHECK).rev().map(|shown| showing(survey, shown)).find(fits);
    Some(fuller.unwrap_or_else(|| showing(survey, 1)))
}

/// The SQL goes in a code block, since the escapes of a table cell would change it.
pub fn describe(finding: &Finding) -> String {
    format!(
        "**{}** {}: {}\n{}",
        finding.level,
        finding.check,
        markdown::inline(&finding.detail),
        markdown::code_block("sql", &finding.remediation)
    )
}

fn showing(survey: &Survey, most: usize) -> Vec<String> {
    let text_of = |check: &str, level: &str, count: usize| {
        let mut own = survey.findings.iter().filter(|one| one.check == check && one.level == level);
        let mut lines: Vec<String> = own.by_ref().take(most).map(describe).collect();
        let more = count.saturating_sub(lines.len());
        let names: Vec<String> = own.take(3).map(|one| markdown::code(&one.object)).collect();
        if more > 0 {
            let next = if names.is_empty() {
                String::new()
            } else {
                format!(", such as {}", names.join(", "))
            };
            lines.push(format!("{more} more of {check} ({level}){next}."));
        }
        lines.join("\n")
    };
    survey.totals.iter().map(|total| text_of(&total.check, &total.level, total.count)).collect()
}
