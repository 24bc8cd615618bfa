//! `get_advisors`: what is wrong with the database, worst first, with the SQL that fixes it.

mod folding;

use serde::Deserialize;
use serde_json::json;

use crate::{
    analysis::advisors::{
        self, CHECKS, Check, Deployment, FailedCheck, PERFORMANCE, Request, SECURITY, Skipped,
        Survey, TIMEOUT,
    },
    db::{Error, Reader},
    output::{Failure, List, Outcome, Report, markdown, shorten},
    toolbox::{Argument, Call, Handler, Tool},
};

pub const TOOL: Tool = Tool {
    name: "get_advisors",
    title: "Get advisors",
    description: "Find security and performance faults, worst first, with SQL that fixes each. Scans no table.",
    arguments: &[
        Argument::choice("category", &["all", SECURITY, PERFORMANCE]),
        Argument::choice("level", &["all", "error", "warning", "info"]),
        Argument::text("check", 1, 100),
        Argument::text("schema", 1, 200),
        Argument::integer("offset", 0, 1_000_000, Some(0)),
    ],
    handler: Handler::Read(|call, reader| Box::pin(run(call, reader))),
};

/// No finding is shorter than this.
const FINDING_CHARS: usize = 120;
/// This holds however large the budget is, since a finding can take several kilobytes.
const MOST_FINDINGS: usize = 1_000;
/// Totals and skipped checks are always shown, so each needs this much budget behind it.
const BUDGET_PER_TOTAL: usize = 400;
const BUDGET_PER_SKIPPED: usize = 1_500;
/// This holds in a call that nothing narrows, so that thousands of one error do not hide every
/// warning.
const MOST_PER_CHECK: usize = 20;
/// Up to this many findings need no overview by check.
const FEW_FINDINGS: usize = 20;

#[derive(Deserialize)]
struct Arguments<'a> {
    category: &'a str,
    level: &'a str,
    check: Option<&'a str>,
    schema: Option<&'a str>,
    offset: usize,
}

async fn run(call: &Call<'_>, mut reader: Reader<'_>) -> Outcome {
    let arguments: Arguments = call.arguments()?;
    let checks = chosen_checks(&arguments)?;
    let level = Some(arguments.level).filter(|&level| level != "all");
    let is_narrowed = arguments.check.or(arguments.schema).or(level).is_some();
    let may_fold = call.is_markdown_alone() && arguments.check.is_none() && arguments.offset == 0;
    let most_per_check = (!is_narrowed).then_some(MOST_PER_CHECK);
    let request = Request {
        checks: &checks,
        schema: arguments.schema,
        level,
        offset: arguments.offset,
        limit: call.output.most_rows(FINDING_CHARS).min(MOST_FINDINGS),
        most_per_check: if may_fold { Some(folding::MOST_PER_CHECK) } else { most_per_check },
        deployment: Deployment {
            may_write: call.may_write(),
            saved_tools_schema: call.settings.saved_tools_schema.as_deref(),
            built_in_tools: &call.built_in_tool_names(),
            read_only_rules_without_login: &call.read_only_rules_without_login(),
        },
    };
    let survey = advisors::survey(&mut reader, &request).await;
    let survey = survey.map_err(|error| with_advice(error, checks.len()))?;
    if !survey.schema_found {
        return Err(Failure::new(format!(
            "No schema {} to check: it does not exist, or belongs to Postgres or an extension. \
             Leave out schema to check all.",
            json!(arguments.schema)
        )));
    }
    let folded = may_fold.then(|| folding::folded(&survey)).flatten();
    call.answer(report(call, &survey, folded.as_deref(), checks.len(), arguments.offset))
}

fn chosen_checks(arguments: &Arguments) -> Result<Vec<&'static Check>, Failure> {
    let Some(name) = arguments.check else {
        let is_wanted = |check: &&Check| ["all", check.category].contains(&arguments.category);
        return Ok(CHECKS.iter().filter(is_wanted).collect());
    };
    let check = Check::named(name).ok_or_else(|| {
        let names: Vec<&str> = CHECKS.iter().map(|check| check.name).collect();
        Failure::new(format!("The argument `check` must be one of {}.", names.join(", ")))
    })?;
    Ok(vec![check])
}

fn report<'a>(
    call: &Call,
    survey: &'a Survey,
    folded: Option<&'a [String]>,
    checks: usize,
    offset: usize,
) -> Report<'a> {
    let [errors, warnings, infos] = ["error", "warning", "info"].map(|level| {
        let totals = survey.totals.iter().filter(|total| total.level == level);
        totals.map(|total| total.count).sum::<usize>()
    });
    let count = errors + warnings + infos;
    let totals: Vec<_> =
        survey.totals.iter().take(call.output.most_rows(BUDGET_PER_TOTAL)).collect();
    let all_skipped = survey.failed.iter().map(as_skipped).chain(survey.skipped.iter().cloned());
    let skipped: Vec<_> = all_skipped.take(call.output.most_rows(BUDGET_PER_SKIPPED)).collect();

    let findings = List::prose("findings", &survey.findings, folding::describe)
        .titled("Findings")
        .when_empty(if count == 0 { "None." } else { "None past this offset." })
        .counted_as("returned")
        .out_of(count.saturating_sub(offset))
        .to_get_more(move |shown| {
            if survey.listed < count {
                format!("Each check lists at most {MOST_PER_CHECK} here. Pass check, schema or level for the rest.")
            } else {
                format!("Narrow with check, schema or level, or pass offset={}.", offset + shown)
            }
        });
    let mut report = Report::default().markdown(format!(
        "Checks run: {checks}. Found: {errors} error, {warnings} warning, {infos} info."
    ));
    let findings = match folded {
        None => findings,
        Some(texts) => {
            report = report
                .note("Repeats are folded. Pass `check` for each of its findings, with its SQL.");
            let checks = List::prose("checks", texts, String::clone).headed("Findings");
            checks.to_get_more(|_| "Narrow with category or level.".into())
        }
    };
    if count > FEW_FINDINGS && folded.is_none() {
        let each: Vec<String> = totals
            .iter()
            .map(|total| format!("{} {} ({})", total.check, total.count, total.level))
            .collect();
        report = report.markdown(format!("By check: {}.", each.join(", ")));
    }
    report = report
        .list(findings)
        .field("count", count)
        .field("by_level", json!({ "error": errors, "warning": warnings, "info": infos }))
        .field("by_check", totals)
        .field("checks_run", checks)
        .field("skipped", &skipped);
    if !skipped.is_empty() {
        report = report.markdown(format!("## Not fully checked ({})", skipped.len()));
    }
    if let more @ 1.. = survey.failed.len() + survey.skipped.len() - skipped.len() {
        report = report.note(format!("{more} more were skipped. Narrow with category or check."));
    }
    skipped.iter().map(describe_skipped).fold(report, Report::markdown)
}

fn describe_skipped(skipped: &Skipped) -> String {
    let line = format!("{}: {}", skipped.check, markdown::inline(&skipped.reason));
    match &skipped.remediation {
        Some(sql) => format!("{line}\n{}", markdown::code_block("sql", sql)),
        None => line,
    }
}

fn as_skipped(FailedCheck { check, sqlstate, message }: &FailedCheck) -> Skipped {
    let cause = if sqlstate == "42501" { "The login lacks the rights" } else { "It failed" };
    Skipped {
        check: (*check).into(),
        reason: format!("{cause}: {} (SQLSTATE {sqlstate}).", shorten(message, 120)),
        remediation: None,
    }
}

fn with_advice(error: Error, checks: usize) -> Failure {
    match error.sqlstate() {
        Some(TIMEOUT) if checks > 1 => Failure::from(error).advise(
            "Run fewer checks with category, check or schema, or have STATEMENT_TIMEOUT_MS raised.",
        ),
        _ => error.into(),
    }
}
