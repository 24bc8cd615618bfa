//! `undo_write`: lists a caller's recent writes, and reverses one.

use serde::{Deserialize, Serialize};

use crate::{
    db::{
        Writer,
        undo::{Conflict, ConflictKind, Counts, Reversed, Undone, Write},
    },
    output::{Failure, List, Outcome, Report, markdown},
    secrets,
    toolbox::{
        Argument, Call, Handler, Proposal, Revising, Tool,
        running::{self, DRY_RUN, DRY_RUN_NOTE, jobs::read_id, undo},
    },
};

const MOST_LISTED: usize = 50;
const MOST_TABLES_IN_CONFLICT: usize = 5;

pub const TOOL: Tool = Tool {
    name: "undo_write",
    title: "Undo a write",
    description: "Reverse a committed write by its undo_id, unless its rows have changed since. Without id, list recent writes.",
    arguments: &[
        Argument::text("id", 1, 40),
        DRY_RUN.described("Show what it would do, and roll back"),
    ],
    handler: Handler::Revise(Revising {
        is_offered: |settings| settings.undo_hours > 0,
        propose: |call, writer| Box::pin(propose(call, writer)),
        run: |call, writer| Box::pin(run(call, writer)),
    }),
};

#[derive(Deserialize)]
struct Arguments<'a> {
    id: Option<&'a str>,
    dry_run: bool,
}

#[derive(Serialize)]
struct Listed<'a> {
    id: String,
    written_at: &'a str,
    caller: &'a str,
    rows: u64,
    tables: String,
    undone_at: Option<&'a str>,
    sql: &'a str,
}

/// What the undo does to one table.
#[derive(Serialize)]
struct Reversal {
    table: String,
    put_back: u64,
    changed_back: u64,
    removed: u64,
}

async fn propose(call: &Call<'_>, mut writer: Writer<'_>) -> Result<Option<Proposal>, Failure> {
    let Arguments { id: Some(id), dry_run } = call.arguments()? else { return Ok(None) };
    let write = find(call, &mut writer, id).await?;
    let what = format!(
        "It undoes the write below, which {} made at {}.",
        write.caller(),
        write.written_at
    );
    let each = reversals(&write).into_iter().map(|Reversal { table, put_back, changed_back, removed }| {
        format!("{table}: {put_back} rows are put back, {changed_back} changed back and {removed} removed.")
    });
    let effect =
        [what].into_iter().chain(each).chain(undo::not_covered(write.uncovered())).collect();
    Ok(Some(Proposal {
        sql: Some(write.sql().into()),
        effect: Some(effect),
        is_dry_run: dry_run,
        ..Proposal::default()
    }))
}

async fn run(call: &Call<'_>, mut writer: Writer<'_>) -> Outcome {
    let Arguments { id, dry_run } = call.arguments()?;
    let Some(id) = id else { return list(call, &mut writer).await };
    let write = find(call, &mut writer, id).await?;
    let undone = writer.undo(&call.settings.schema, &write, dry_run).await;
    match undone.map_err(|error| Failure::from(error).of_rolled_back("The undo"))? {
        Undone::Reversed(mut reversed) => {
            running::resolve_changes(&mut writer.reader(), &mut reversed.sample).await;
            answer(call, &write, &reversed, dry_run)
        }
        Undone::Before => Err(undone_before(None)),
        Undone::Altered(table) => Err(Failure::new(format!(
            "Nothing was undone: {} has been dropped or renamed, or its columns or key have changed, so the kept rows no longer fit it.",
            markdown::inline(&table)
        ))),
        Undone::Refused(conflicts) => Err(Failure::new(format!(
            "Nothing was undone, since that would overwrite or touch what is not this write's.\n{}",
            lines(&conflicts).join("\n")
        ))
        .advise("If a later write did this, undo that one first. Otherwise decide what each of these rows should hold.")),
    }
}

async fn find(call: &Call<'_>, writer: &mut Writer<'_>, id: &str) -> Result<Write, Failure> {
    let viewer = undo::viewer(call);
    let found = match read_id(id) {
        Some(id) => writer
            .begin_read_committed()
            .await?
            .recorded_writes(viewer, Some(id), 1)
            .await?
            .writes
            .pop(),
        None => None,
    };
    match found {
        Some(write) if write.undone_at.is_some() => Err(undone_before(write.undone_at.as_deref())),
        Some(write) => Ok(write),
        None => Err(Failure::new(format!(
            "Nothing was undone: you have no write with this id in this database. A write is forgotten after {} hours.",
            viewer.hours
        ))
        .advise("Leave out `id` to list your recent writes.")),
    }
}

fn undone_before(at: Option<&str>) -> Failure {
    Failure::new(format!(
        "Nothing was changed: this write was already undone{}.",
        at.map(|at| format!(", at {at}")).unwrap_or_default()
    ))
}

async fn list(call: &Call<'_>, writer: &mut Writer<'_>) -> Outcome {
    undo::forget_expired(call, writer).await?;
    let viewer = undo::viewer(call);
    let recorded =
        writer.begin_read_committed().await?.recorded_writes(viewer, None, MOST_LISTED + 1).await?;
    let listed = recorded.writes.iter().map(|write| {
        let (names, counts): (Vec<String>, Vec<Counts>) = write.tables().into_iter().unzip();
        Listed {
            id: undo::id_of(write.id()),
            written_at: &write.written_at,
            caller: write.caller(),
            rows: counts.into_iter().map(Counts::total).sum(),
            tables: names.join(", "),
            undone_at: write.undone_at.as_deref(),
            sql: write.sql(),
        }
    });
    if !recorded.closed.is_empty() {
        call.note(format!(
            "Other logins keep their writes in {}. To see and undo those, this login needs SELECT, UPDATE and DELETE there.",
            undo::names(&recorded.closed)
        ));
    }
    let writes = List::table("writes", &listed.collect::<Vec<_>>())
        .titled("Recent writes")
        .limited_to(MOST_LISTED)
        .when_empty(format!("None in the last {} hours.", viewer.hours))
        .to_get_more(|_| "An older write can still be undone by its id.".into());
    call.answer(Report::default().list(writes))
}

fn answer(call: &Call, write: &Write, reversed: &Reversed, is_dry_run: bool) -> Outcome {
    let (id, tables) = (undo::id_of(write.id()), reversals(write));
    let rows: u64 = tables.iter().map(|one| one.put_back + one.changed_back + one.removed).sum();
    undo::not_covered(write.uncovered()).into_iter().for_each(|note| call.note(note));
    if !reversed.also_written.is_empty() {
        call.note(format!(
            "The undo sets off triggers, which write to {}.",
            undo::names(&reversed.also_written)
        ));
    }
    if !reversed.unlike.is_empty() {
        call.note(format!(
            "A trigger keeps some rows from coming back as they were. {}",
            lines(&reversed.unlike).join(" ")
        ));
    }
    let verdict = if is_dry_run { "can be undone" } else { "is undone" };
    let report = Report::default()
        .field("id", &id)
        .field("affected_rows", rows)
        .field("committed", !is_dry_run)
        .markdown(format!("The write {id} {verdict}. Rows affected: {rows}."))
        .list(List::table("tables", &tables));
    let report = running::with_changes(call, report, &reversed.sample);
    call.answer(if is_dry_run { report.note(DRY_RUN_NOTE) } else { report })
}

fn reversals(write: &Write) -> Vec<Reversal> {
    let reversal = |(table, counts): (String, Counts)| Reversal {
        table,
        put_back: counts.deleted,
        changed_back: counts.updated,
        removed: counts.inserted,
    };
    write.tables().into_iter().map(reversal).collect()
}

/// Gives a line for each table, which names its rows by their keys.
fn lines(conflicts: &[Conflict]) -> Vec<String> {
    let line = |Conflict { table, key_columns, rows, total }: &Conflict| {
        let is_secret = key_columns.iter().any(|column| secrets::marks_column(table, column));
        let each = rows.iter().map(|(key, kind)| {
            let key = if is_secret { secrets::WITHHELD.into() } else { secrets::masked_text(key) };
            let row = if key_columns.is_empty() {
                "a row".into()
            } else {
                format!("({})={key}", key_columns.join(", "))
            };
            match kind {
                ConflictKind::Differs(columns) => {
                    format!("{row} differs in {}", columns.join(", "))
                }
                ConflictKind::Gone => format!("{row} is missing"),
                ConflictKind::There => format!("{row} is there and should not be"),
                ConflictKind::RefersTo { table, key } => {
                    format!("{row} refers to {} in {table}", secrets::masked_text(key))
                }
                ConflictKind::Hidden => {
                    "a foreign key would change rows that this login cannot see".into()
                }
            }
        });
        let more = (*total > rows.len()).then(|| format!("and {} more", total - rows.len()));
        markdown::inline(&format!(
            "In {table}: {}.",
            each.chain(more).collect::<Vec<_>>().join("; ")
        ))
    };
    conflicts.iter().take(MOST_TABLES_IN_CONFLICT).map(line).collect()
}
