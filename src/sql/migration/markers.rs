//! Recognises the comments that mean something to a migration runner.

#[derive(Debug, Clone, Copy, PartialEq)]
pub(super) enum Marker<'a> {
    Up,
    Down,
    /// Some runners and many people use these words, but they could also be prose.
    Heading(Heading),
    /// This ends a statement, even one without a semicolon.
    Break,
    Delimiter(&'a str),
    /// This says whether the runner replaces `${name}` in what follows.
    Substitution(bool),
    Liquibase,
    Changeset {
        runs: bool,
        delimiter: &'a str,
    },
    Rollback,
    Precondition,
    Include,
    Ignore(bool),
    IgnoreLines(usize),
}

#[derive(Debug, Clone, Copy, PartialEq)]
pub(super) enum Heading {
    Up,
    Down,
    /// This starts a down half only if it comes below an up half that has a heading and statements.
    DownAfterUp,
}

/// Recognises Drizzle's marker, which may follow a statement on the same line.
pub(super) fn is_breakpoint(comment: &str) -> bool {
    comment.trim_end() == "--> statement-breakpoint"
}

/// Recognises a marker in a comment that has a line to itself.
pub(super) fn marker(comment: &str) -> Option<Marker<'_>> {
    let body = comment.trim_start_matches(['-', '#', ' ', '\t']).trim_end();
    let lower = body.to_ascii_lowercase();
    let words: Vec<&str> = lower.split_whitespace().take(6).collect();
    Some(match words.as_slice() {
        // This form is used by goose, sql-migrate and the runners that copy them.
        [runner, command, rest @ ..] if is_runner(runner) => match *command {
            "up" => Marker::Up,
            "down" => Marker::Down,
            "statementbegin" | "statementend" => Marker::Break,
            "envsub" => Marker::Substitution(rest == ["on"]),
            _ => return None,
        },
        // These come from dbmate, Play and Atlas's archives.
        ["migrate:up" | "!ups", ..] | ["migration.sql", "--"] => Marker::Up,
        ["migrate:down" | "!downs", ..] | ["down.sql", "--"] => Marker::Down,
        // These come from tern, MyBatis and dbdeploy.
        ["create", "above", "/", "drop", "below", ..] => Marker::Down,
        ["//@undo", ..] | ["//", "@undo", ..] | ["@undo"] => Marker::Down,
        ["bun:split"] => Marker::Break,
        ["@delimiter" | "atlas:delimiter", _] | ["//", "@delimiter", _] => {
            Marker::Delimiter(body.split_whitespace().next_back()?)
        }
        ["liquibase", "formatted", ..] => Marker::Liquibase,
        _ => Marker::Heading(heading(&lower)?),
    })
}

/// Recognises Liquibase's markers, which are ordinary words in any other file.
pub(super) fn liquibase_marker(comment: &str) -> Option<Marker<'_>> {
    let mut words = comment.trim_start_matches('-').split_whitespace();
    Some(match words.next()?.to_ascii_lowercase().as_str() {
        "changeset" => changeset(words),
        "rollback" => Marker::Rollback,
        "property" if comment.contains("name:") => Marker::Substitution(true),
        "include" | "includeall" if comment.contains("file:") || comment.contains("path:") => {
            Marker::Include
        }
        "ignorelines:start" => Marker::Ignore(true),
        "ignorelines:end" => Marker::Ignore(false),
        word if word.starts_with("precondition-") => Marker::Precondition,
        word => Marker::IgnoreLines(word.strip_prefix("ignorelines:")?.parse().ok()?),
    })
}

fn is_runner(word: &str) -> bool {
    let name = word.strip_prefix('+').unwrap_or_default();
    !name.is_empty() && name.bytes().all(|byte| byte.is_ascii_alphabetic())
}

/// Recognises a heading such as node-pg-migrate's `Down Migration`, or `==== DOWN ====`.
fn heading(lower: &str) -> Option<Heading> {
    let (label, remark) = lower.split_once([':', '(']).unwrap_or((lower, ""));
    let words = label.split(|c: char| !c.is_alphanumeric()).filter(|word| !word.is_empty());
    let is_bare = !remark.contains(char::is_alphanumeric);
    Some(match words.take(3).collect::<Vec<_>>().as_slice() {
        ["up"] | ["up", "migration", ..] | ["migrate" | "migration", "up"] => Heading::Up,
        ["upgrade"] if is_bare => Heading::Up,
        ["down", "migration"] | ["migrate" | "migration", "down"] => Heading::Down,
        ["down"] if is_bare => Heading::Down,
        ["down"] | ["down", "migration" | "rollback", ..] => Heading::DownAfterUp,
        ["downgrade" | "rollback" | "undo" | "revert"] if is_bare => Heading::DownAfterUp,
        _ => return None,
    })
}

fn changeset<'a>(words: impl Iterator<Item = &'a str>) -> Marker<'a> {
    let (mut runs, mut delimiter) = (true, ";");
    // The first word is the changeset's author and id.
    let mut words = words.skip(1);
    while let Some(word) = words.next() {
        let (name, value) = word.split_once(':').unwrap_or_default();
        let value = value.trim_matches('"');
        match name.to_ascii_lowercase().as_str() {
            "dbms" => {
                let mut list = value.to_owned();
                while (list.is_empty() || list.ends_with(','))
                    && let Some(more) = words.next()
                {
                    list.push_str(more.trim_matches('"'));
                }
                runs &= includes_postgres(&list.to_ascii_lowercase());
            }
            "ignore" => runs &= !value.eq_ignore_ascii_case("true"),
            "enddelimiter" => delimiter = value.trim_start_matches("\\n").trim_start_matches('\\'),
            _ => {}
        }
    }
    Marker::Changeset { runs, delimiter }
}

fn includes_postgres(list: &str) -> bool {
    let has = |wanted| list.split(',').any(|name| name == wanted);
    let only_excludes = list.split(',').all(|name| name.starts_with('!'));
    !has("!postgresql") && (has("postgresql") || has("all") || only_excludes)
}
