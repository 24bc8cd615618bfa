//! The two databases of a tool that reads both.

use super::{Call, Toolbox, any_tool::CallerSession, arguments::Parameter, definition::PairFn};
use crate::{
    db::Reader,
    output::{Failure, Outcome},
};

/// The arguments that name them, in place of `database`.
pub(crate) const SIDES: [&str; 2] = ["from", "to"];

/// One of the two, through the caller's own login there.
pub struct Side<'a> {
    pub name: &'a str,
    pub reader: Reader<'a>,
}

impl Toolbox<'_> {
    pub(crate) fn sides(&self) -> [Parameter<'_>; 2] {
        SIDES.map(|side| Parameter::one_of(side, &self.databases).required())
    }
}

impl CallerSession<'_> {
    /// The second has a connection of its own, so that both can be read at once.
    pub(crate) async fn run_on_pair(self, call: &Call<'_>, run: PairFn) -> Outcome {
        let Self { access, session, .. } = self;
        let reach = |side| access.reach(call.arguments.get(side)?.as_str()?);
        let [Some(from), Some(to)] = SIDES.map(reach) else {
            return Err(Failure::new("Name two of your databases, as `from` and `to`."));
        };
        session.turn_to(access.target(from.connection)).await;
        let mut second = session.beside(access.target(to.connection));
        let from =
            Side { name: &from.database.name, reader: CallerSession { access, session }.reader()? };
        let reader = CallerSession { access, session: &mut second }.reader()?;
        let outcome = run(call, from, Side { name: &to.database.name, reader }).await;
        second.close().await;
        outcome
    }
}
