//! Writes `CREATE SEQUENCE`, and the same parameters for an identity column.

use super::script::{Script, clauses};
use crate::db::catalogue::{Identity, Owner, Sequence};

/// The sequence of an identity column is made by the statement that gives the column its identity.
pub fn sequence(sequence: &Sequence) -> String {
    let mut script = Script::default();
    match sequence.owner.as_ref().and_then(|owner| Some((owner, owner.identity?))) {
        Some((owner, identity)) => script.add(format_args!(
            "ALTER TABLE {} ALTER COLUMN {} ADD {}",
            owner.table,
            owner.column,
            as_identity(identity, sequence)
        )),
        None => create(sequence, &mut script),
    }
    complete(sequence, &mut script);
    script.finish()
}

/// Gives the clauses of `ALTER SEQUENCE` that turn one sequence's parameters into another's.
pub fn sequence_changes(was: &Sequence, now: &Sequence) -> Vec<String> {
    // A change of type can move the bounds, so they are then stated again.
    let is_retyped = was.r#type != now.r#type;
    let changes = [
        (is_retyped, format!("AS {}", now.r#type)),
        (was.start != now.start, format!("START WITH {}", now.start)),
        (was.increment != now.increment, format!("INCREMENT BY {}", now.increment)),
        (is_retyped || was.min != now.min, format!("MINVALUE {}", now.min)),
        (is_retyped || was.max != now.max, format!("MAXVALUE {}", now.max)),
        (was.cache != now.cache, format!("CACHE {}", now.cache)),
        (was.cycles != now.cycles, if now.cycles { "CYCLE" } else { "NO CYCLE" }.into()),
    ];
    changes.into_iter().filter(|(differs, _)| *differs).map(|(_, clause)| clause).collect()
}

pub(super) fn create(sequence: &Sequence, script: &mut Script) {
    let unlogged = if sequence.is_unlogged { "UNLOGGED " } else { "" };
    let head = [
        Some(format!("CREATE {unlogged}SEQUENCE {}", sequence.name)),
        (sequence.r#type != "bigint").then(|| format!("AS {}", sequence.r#type)),
    ];
    script.add(clauses(head.into_iter().chain(parameters(sequence))));
}

/// Adds what has to wait until the owner's table exists.
pub(super) fn complete(sequence: &Sequence, script: &mut Script) {
    let name = &sequence.name;
    match &sequence.owner {
        Some(Owner { table, column, identity: None }) => {
            script.add(format_args!("ALTER SEQUENCE {name} OWNED BY {table}.{column}"));
        }
        Some(_) if sequence.persistence_differs => {
            let persistence = if sequence.is_unlogged { "UNLOGGED" } else { "LOGGED" };
            script.add(format_args!("ALTER SEQUENCE {name} SET {persistence}"));
        }
        _ => {}
    }
    script.comment(format_args!("SEQUENCE {name}"), &sequence.comment);
}

pub(super) fn as_identity(identity: Identity, sequence: &Sequence) -> String {
    let name = Some(format!("SEQUENCE NAME {}", sequence.name));
    let options = clauses([name].into_iter().chain(parameters(sequence)));
    format!("GENERATED {} AS IDENTITY ({options})", identity.keyword())
}

/// Gives the parameters that differ from their defaults.
fn parameters(sequence: &Sequence) -> [Option<String>; 6] {
    let Sequence { start, increment, min, max, cache, .. } = *sequence;
    let largest = match sequence.r#type.as_str() {
        "smallint" => i16::MAX.into(),
        "integer" => i32::MAX.into(),
        _ => i64::MAX,
    };
    let (usual_min, usual_max, usual_start) =
        if increment > 0 { (1, largest, min) } else { (-largest - 1, -1, max) };
    let unless = |usual, keyword, value| (value != usual).then(|| format!("{keyword} {value}"));
    [
        unless(usual_start, "START WITH", start),
        unless(1, "INCREMENT BY", increment),
        unless(usual_min, "MINVALUE", min),
        unless(usual_max, "MAXVALUE", max),
        unless(1, "CACHE", cache),
        sequence.cycles.then(|| "CYCLE".into()),
    ]
}
