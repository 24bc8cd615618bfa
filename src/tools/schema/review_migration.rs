//! `review_migration` says what a script would do, from the catalogue alone. The prediction is made
//! by `analysis::forecast`, and this file fits it into a reply.

use serde::{Deserialize, Serialize};

use super::verdict::summary_within;
use crate::{
    analysis::{
        forecast::{
            Blocker, Break, Evidence, Forecast, Lock, Step, TableEffect, Verdict, blockers,
            forecast,
        },
        migration::offer_swaps,
    },
    db::Reader,
    output::{Failure, List, Outcome, Report, markdown},
    toolbox::{Argument, Call, Handler, Tool},
};

pub const TOOL: Tool = Tool {
    name: "review_migration",
    title: "Review SQL",
    description: "Predict a migration's locks, rewrites, lost data and breakage, with safer SQL. Runs none of it.",
    arguments: &[
        Argument::text("sql", 1, 1_000_000).required(),
        Argument::integer("offset", 0, 9_999, Some(0)),
    ],
    handler: Handler::Read(|call, reader| Box::pin(run(call, reader))),
};

const MOST_BLOCKERS: usize = 10;
/// Each list of a statement gets one entry for this much of the budget, so that the statement fits.
const CHARS_PER_ENTRY: usize = 500;
/// A statement takes at least this much of the reply.
const STATEMENT_CHARS: usize = 30;
const SAFER_NOTE: &str = "Apply a safer sequence with transaction: false. Each statement outside BEGIN and COMMIT then commits by itself, and a marked UPDATE runs in batches.";

#[derive(Deserialize)]
struct Arguments<'a> {
    sql: &'a str,
    offset: usize,
}

#[derive(Serialize)]
struct Statement<'a> {
    number: usize,
    line: usize,
    sql: &'a str,
    verdict: Verdict,
    tables: Vec<Table>,
    breaks: &'a [Break],
    #[serde(skip_serializing_if = "<[_]>::is_empty")]
    loses_data: &'a [String],
    #[serde(skip_serializing_if = "<[_]>::is_empty")]
    fails: &'a [String],
    #[serde(skip_serializing_if = "<[_]>::is_empty")]
    unknown: &'a [String],
    #[serde(skip_serializing_if = "<[_]>::is_empty")]
    warnings: &'a [String],
    #[serde(skip_serializing_if = "Option::is_none")]
    safer: Option<String>,
    /// This many entries of the statement's lists did not fit.
    #[serde(skip_serializing_if = "Option::is_none")]
    left_out: Option<usize>,
}

#[derive(Serialize)]
struct Table {
    table: String,
    lock: Lock,
    blocks: &'static str,
    rewrites: bool,
    scans: bool,
    #[serde(skip_serializing_if = "std::ops::Not::not")]
    scans_is_guess: bool,
    size: String,
    size_bytes: u64,
    estimated_rows: Option<u64>,
}

async fn run(call: &Call<'_>, mut reader: Reader<'_>) -> Outcome {
    let Arguments { sql, offset } = call.arguments()?;
    let mut forecast = forecast(&mut reader, sql).await?;
    let total = forecast.steps.len();
    if offset >= total {
        return Err(Failure::new(format!(
            "That offset is past the last of the {total} statements. Leave it out."
        )));
    }
    let waits = blockers(&mut reader, &forecast).await?;
    offer_swaps(reader, &mut forecast).await;
    let steps = forecast.steps.iter().skip(offset).take(call.output.most_rows(STATEMENT_CHARS));
    let statements: Vec<Statement> =
        steps.map(|step| Statement::of(step, &forecast, call.output.max_chars)).collect();

    let (summary, heading) = summary_within(&forecast.summary(), call.output.max_chars / 4);
    let queue = waits.as_deref().unwrap_or_default();
    let shown = queue.get(..MOST_BLOCKERS).unwrap_or(queue);
    let mut queue_list = List::prose("waits_for", shown, blocker_line)
        .titled("Would now queue behind")
        .out_of(queue.len())
        .to_get_more(|_| "The oldest transactions come first.".into());
    if waits.is_some() {
        queue_list = queue_list.when_empty("No transaction holds a lock that the script needs.");
    }
    let list = List::prose("statements", &statements, Statement::markdown)
        .titled("Statements")
        .out_of(total - offset)
        .to_get_more(move |shown| {
            format!("The verdict covers them all. Pass offset {} for the next.", offset + shown)
        });
    let mut report = Report::default()
        .field("verdict", forecast.verdict())
        .field("summary", &summary)
        .field("statement_count", total)
        .markdown(heading)
        .list(queue_list)
        .list(list);
    if statements.iter().any(|statement| statement.left_out.is_some()) {
        report = report.cut_short("Some statements touch more than fits. Their largest tables are shown, and the verdict covers all.");
    }
    let mut pairs = forecast.steps.iter().skip(offset).zip(&statements);
    let lacks_swap = pairs.any(|(step, shown)| {
        !step.retypes.is_empty() && !step.safer.is_empty() && shown.safer.is_none()
    });
    let notes = [
        lacks_swap.then_some("The sequence for a change of type is too long for this reply. A generated migration has it too, in parts: compare with a copy of the schema that has the new type."),
        statements.iter().any(|statement| statement.safer.is_some()).then_some(SAFER_NOTE),
        waits.is_none().then_some("The login may not read pg_locks or pg_stat_activity, so who holds locks now is not known."),
        (!queue.is_empty()).then_some("While the script waits for a lock, all that it would block queues behind it."),
    ];
    let notes = forecast
        .notes
        .iter()
        .map(|note| markdown::inline(note))
        .chain(notes.into_iter().flatten().map(String::from));
    call.answer(notes.fold(report, Report::note))
}

impl<'a> Statement<'a> {
    fn of(step: &'a Step, forecast: &Forecast, budget: usize) -> Self {
        let most = budget / CHARS_PER_ENTRY;
        let mut effects: Vec<&TableEffect> = step.effects.iter().collect();
        if let Some(rest) = effects.get_mut(1..).filter(|rest| rest.len() >= most) {
            rest.sort_by_cached_key(|effect| {
                std::cmp::Reverse((effect.lock, forecast.table(effect.table).bytes))
            });
        }
        let mut left_out = effects.len().saturating_sub(most);
        let breaks = step.breaks.get(..most / 2).unwrap_or(&step.breaks);
        left_out += step.breaks.len() - breaks.len();
        let [loses_data, fails, unknown, warnings] =
            [&step.loses, &step.fails, &step.unknown, &step.warnings].map(|all| {
                let shown = all.get(..most.div_ceil(4)).unwrap_or(all);
                left_out += all.len() - shown.len();
                shown
            });
        let safer = Some(step.safer.join(";\n") + ";").filter(|_| !step.safer.is_empty());
        // Part of a sequence would be worse than none.
        let room = if step.retypes.is_empty() { budget / 4 } else { budget * 3 / 5 };
        let fits = safer.as_ref().is_none_or(|safer| safer.len() < room);
        Self {
            number: step.number,
            line: step.line,
            sql: &step.sql,
            verdict: step.verdict(),
            tables: effects
                .into_iter()
                .take(most)
                .map(|effect| Table::of(effect, forecast))
                .collect(),
            breaks,
            loses_data,
            fails,
            unknown,
            warnings,
            safer: safer.filter(|_| fits),
            left_out: Some(left_out + usize::from(!fits)).filter(|count| *count > 0),
        }
    }

    fn markdown(&self) -> String {
        let mut lines = vec![format!(
            "### {}. {} (line {})\n\n{}\n",
            self.number,
            self.verdict.word(),
            self.line,
            markdown::code(self.sql)
        )];
        let mut add =
            |title: &str, text: &str| lines.push(format!("- {title}{}", markdown::inline(text)));
        self.fails.iter().for_each(|text| add("**Fails:** ", text));
        self.loses_data.iter().for_each(|text| add("**Loses data:** ", text));
        self.tables.iter().for_each(|table| add("", &table.line()));
        for broken in self.breaks {
            let title = match (broken.mended_later, broken.found_by) {
                (false, Evidence::Dependency) => "**Breaks:** ",
                (false, Evidence::Text) => "**Breaks (text match):** ",
                (true, Evidence::Dependency) => "Breaks until a later statement mends it: ",
                (true, Evidence::Text) => "Breaks until a later statement mends it (text match): ",
            };
            add(title, &format!("{} {}. {}", broken.kind, broken.name, broken.reason));
        }
        self.unknown.iter().for_each(|text| add("**Unknown:** ", text));
        self.warnings.iter().for_each(|text| add("", text));
        self.left_out.iter().for_each(|count| add("", &format!("And {count} more.")));
        lines.extend(
            self.safer
                .as_ref()
                .map(|safer| format!("\nSafer:\n\n{}", markdown::code_block("sql", safer))),
        );
        format!("{}\n", lines.join("\n").trim_end())
    }
}

impl Table {
    fn of(effect: &TableEffect, forecast: &Forecast) -> Self {
        let table = forecast.table(effect.table);
        Self {
            lock: effect.lock,
            blocks: effect.blocks_as.blocks(),
            rewrites: effect.rewrites,
            scans: effect.scans,
            scans_is_guess: effect.is_guess,
            size: table.size(),
            size_bytes: table.bytes,
            estimated_rows: table.rows,
            table: table.name.clone(),
        }
    }

    fn line(&self) -> String {
        let work = match (self.rewrites, self.scans, self.scans_is_guess) {
            (true, true, _) => " Rewrites it.",
            (true, false, _) => " Empties it.",
            (false, true, false) => " Reads every row.",
            (false, true, true) => " Reads every row (a guess).",
            (false, false, true) => " Reads only some rows (a guess).",
            (false, false, false) => "",
        };
        let rows =
            self.estimated_rows.map(|rows| format!(", about {rows} rows")).unwrap_or_default();
        let size =
            if self.size_bytes > 0 { format!(" ({}{rows})", self.size) } else { String::new() };
        format!("{}{size}: {}, blocks {}.{work}", self.table, self.lock, self.blocks)
    }
}

fn blocker_line(blocker: &Blocker) -> String {
    let age = blocker.transaction_seconds.map(|seconds| format!("open for {seconds} s"));
    let details = [&blocker.user, &blocker.application, &blocker.state, &age];
    let details: Vec<&str> = details.into_iter().flatten().map(String::as_str).collect();
    let who = blocker.pid.map_or_else(|| "A transaction".into(), |pid| format!("pid {pid}"));
    let verb = if blocker.is_granted { "holds" } else { "is waiting for" };
    let line = format!(
        "{who} ({}) {verb} {} on {}, which statement {} needs.",
        details.join(", "),
        blocker.lock,
        blocker.table,
        blocker.statement
    );
    format!("- {}", markdown::inline(&line))
}
