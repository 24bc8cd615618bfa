//! Lists what a script leaves undone, and writes its held steps as comments.

use std::collections::HashSet;

use serde::Serialize;

use super::{
    key::Key,
    schema::Schemas,
    script::commented,
    step::{Hold, Step},
};

#[derive(Serialize)]
pub struct Omission {
    pub kind: String,
    pub name: String,
    pub reason: String,
}

#[derive(Default)]
pub struct Omissions {
    /// These run once data may be lost, or a rename is settled.
    pub held_back: Vec<Omission>,
    pub cannot: Vec<Omission>,
}

pub(super) fn of(held: &[Step], schemas: &Schemas) -> (Omissions, Vec<String>) {
    let is_unnamed = |key: &Key| schemas.unread.get(&key.whole()) == Some(&None);
    let impossible: HashSet<&Key> = held
        .iter()
        .filter(|step| matches!(step.hold, Some(Hold::Cannot(_))))
        .map(|step| &step.key)
        .collect();
    let (mut found, mut comments, mut seen) = (Omissions::default(), Vec::new(), HashSet::new());
    // Each cause is listed before all that follows from it.
    let (following, causes): (Vec<&Step>, Vec<&Step>) =
        held.iter().partition(|step| matches!(step.hold, Some(Hold::Needs(_))));
    for step in causes.into_iter().chain(following).filter(|step| !is_unnamed(&step.key)) {
        let (is_impossible, reason) = match &step.hold {
            Some(Hold::Cannot(why)) => (true, why.clone()),
            Some(Hold::LosesData(what)) => (false, what.clone()),
            Some(Hold::PossibleRename) => (false, "It may be one half of a rename.".into()),
            Some(Hold::Needs(_)) if step.sql.is_empty() => continue,
            Some(Hold::Needs(cause)) if is_unnamed(cause) => {
                (true, "It needs something that the login cannot read.".into())
            }
            Some(Hold::Needs(cause)) => {
                (impossible.contains(cause), format!("It waits for the {cause}."))
            }
            None => continue,
        };
        let (kind, name) = step.key.described();
        let is_own_cause = !matches!(step.hold, Some(Hold::Needs(_)));
        let detail = if is_own_cause && kind != "role" { reason.as_str() } else { "" };
        let is_listed = !is_own_cause && seen.contains(&(kind, name.clone(), "*".to_owned()));
        seen.insert((kind, name.clone(), "*".to_owned()));
        if !is_listed && seen.insert((kind, name.clone(), detail.to_owned())) {
            let title = if is_impossible { "Not done" } else { "Held back" };
            comments.push(format!("\n{}", commented(&format!("{title}: {kind} {name}. {reason}"))));
            let list = if is_impossible { &mut found.cannot } else { &mut found.held_back };
            list.push(Omission { kind: kind.into(), name, reason });
        }
        comments.extend(step.sql.iter().map(|sql| commented(&format!("{sql};"))));
    }
    let unnamed = schemas.unread.values().filter(|reason| reason.is_none()).count();
    if unnamed > 0 {
        let reason =
            "The logins cannot read them. Grant SELECT or EXECUTE, with USAGE on the schema.";
        comments
            .push(format!("\n{}", commented(&format!("Not done: {unnamed} objects. {reason}"))));
        found.cannot.push(Omission {
            kind: "objects".into(),
            name: unnamed.to_string(),
            reason: reason.into(),
        });
    }
    (found, comments)
}
