//! Writes a function, procedure or aggregate. Postgres prints all of it but its comment.

use super::script::Script;
use crate::db::catalogue::{Routine, RoutineKind};

pub fn routine(routine: &Routine) -> String {
    let mut script = Script::default();
    script.add(&routine.definition);
    let Routine { name, kind, identity_arguments, comment, .. } = routine;
    let arguments = match (kind, identity_arguments.as_str()) {
        (RoutineKind::Aggregate, "") => "*",
        (_, arguments) => arguments,
    };
    script.comment(format_args!("{} {name}({arguments})", kind.noun().to_uppercase()), comment);
    script.finish()
}
