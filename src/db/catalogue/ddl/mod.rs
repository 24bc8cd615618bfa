//! The statements that make an object again, without its owner and grants.

mod column;
pub mod family;
mod parts;
mod relation;
mod script;
mod sequence;
mod types;

use self::script::Script;
pub use self::{
    parts::{index_on_all, trigger},
    relation::relation,
    script::options,
    sequence::sequence,
    types::r#type,
};
use super::{Routine, RoutineKind};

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
