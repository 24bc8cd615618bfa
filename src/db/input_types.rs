//! Asks Postgres what it takes a statement's parameters for.

use super::{Reader, called_code::Use, envelope::Envelope, transaction::Step};
use crate::pg::RowLimits;

pub(crate) trait InputTypes {
    /// The type of each of `$1`, `$2`..., or `None` if Postgres cannot say. Nothing is run.
    ///
    /// Hyperdrive has been reported to stumble over this request, so it only ever follows the
    /// caller's statement, for the sake of a note.
    async fn input_types(&mut self, statement: &str) -> Option<Vec<u32>>;
}

impl InputTypes for Reader<'_> {
    async fn input_types(&mut self, statement: &str) -> Option<Vec<u32>> {
        self.pass_gate(statement, Use::Plan).await.ok()?;
        self.describe(Envelope::read_only(&self.session.target), statement).await
    }
}

impl Reader<'_> {
    pub(super) async fn describe(&mut self, envelope: Envelope, sql: &str) -> Option<Vec<u32>> {
        let steps = [Step::Describe(sql)];
        let reply = self.run(envelope, &steps, RowLimits::NONE).await.ok()?;
        reply.error.is_none().then_some(reply.parameter_types)
    }
}
