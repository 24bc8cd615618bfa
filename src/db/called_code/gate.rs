//! The one gate before a caller's SQL is run or evaluated as a read.
//!
//! A read-only transaction does not stop `pg_terminate_backend`, and a function can catch the
//! refusal of its write. So where writes need approval, such SQL must not even be tried. The
//! envelope for a caller's SQL needs a `Cleared`, which only this file can make.

use serde::Deserialize;

use super::{Outcome, Routine, Walk};
use crate::{
    db::{Error, Reader, envelope::Envelope},
    sql::{Act, Words},
};

/// Shows that a text has passed the gate.
pub(in crate::db) struct Cleared(());

#[derive(Clone, Copy, PartialEq, Eq, PartialOrd, Ord)]
pub(in crate::db) enum Use {
    Run,
    /// Parsing and planning run stable functions and domains' checks, with all that those call.
    Plan,
}

/// Why a text is more than a read.
#[derive(Debug, Clone, PartialEq)]
pub struct NoRead {
    /// The function that it reaches, with its schema. `None` if the text itself is the cause.
    pub function: Option<String>,
    pub cause: Cause,
}

#[derive(Debug, Clone, Copy, PartialEq, Deserialize)]
#[serde(rename_all = "snake_case")]
pub enum Cause {
    Writes,
    BuildsSql,
    /// It is volatile, in C or an untrusted language, and not known to be harmless.
    Unbound,
    EscapedName,
    TooDeep,
}

impl Reader<'_> {
    /// The envelope in which `text`, which a caller wrote, may be used in that way.
    pub(in crate::db) async fn envelope_for(
        &mut self,
        text: &str,
        how: Use,
    ) -> Result<Envelope, Error> {
        let cleared = self.pass_gate(text, how).await?;
        Ok(Envelope::for_caller(&self.session.target, text, cleared))
    }

    pub(in crate::db) async fn pass_gate(
        &mut self,
        text: &str,
        how: Use,
    ) -> Result<Cleared, Error> {
        let needs_look = self.session.target.needs_approval && !text.is_empty();
        if needs_look && !self.session.cleared.contains(&(how, text.into())) {
            Box::pin(self.refuse_unless_read(text, how)).await?;
            self.session.cleared.insert((how, text.into()));
        }
        Ok(Cleared(()))
    }

    async fn refuse_unless_read(&mut self, text: &str, how: Use) -> Result<(), Error> {
        let refusal = |cause| Err(Error::NoRead(NoRead { function: None, cause }));
        let words = Words::of(text);
        if words.has_escaped_name {
            return refusal(Cause::EscapedName);
        }
        let mut walk = Walk { is_on_path: true, ..Walk::default() };
        walk.add(words, how == Use::Run);
        match walk.find(async |sql, params| self.records_as_login(sql, params).await, fault).await?
        {
            Outcome::Found(found) => Err(Error::NoRead(found)),
            Outcome::TooDeep => refusal(Cause::TooDeep),
            Outcome::Nothing => Ok(()),
        }
    }
}

fn fault(routine: &Routine, words: &Words) -> Option<NoRead> {
    let in_body = || {
        Some(match Act::in_body(routine.body.as_deref()?, routine.is_procedural)? {
            Act::Writes => Cause::Writes,
            Act::BuildsSql => Cause::BuildsSql,
        })
    };
    let cause = routine.cause.or_else(in_body).filter(|_| routine.runs);
    let cause = cause.or(words.has_escaped_name.then_some(Cause::EscapedName))?;
    Some(NoRead { function: Some(routine.name.clone()), cause })
}
