//! Turns a request's session into a capability, as far as the caller's rights allow.

use crate::{
    access::{Access, Rights},
    db::{Reader, Session, Target, TenantReader, Writer},
    output::{Failure, Outcome},
};

/// What a tool needs. Where it is listed, its hints and its refusal all follow from this.
#[derive(Clone, Copy, PartialEq)]
pub enum Capability {
    Nothing,
    Read,
    Write,
    Tenant,
}

/// A session beside the rights of its caller. Tools get their capabilities only from here.
pub struct CallerSession<'a> {
    pub(super) access: &'a Access<'a>,
    pub(super) session: &'a mut Session,
}

/// One of the two databases of a tool that reads both, through the caller's own login there.
pub struct Side<'a> {
    pub name: &'a str,
    pub reader: Reader<'a>,
}

impl Capability {
    pub(super) fn is_granted_by(self, access: &Access) -> bool {
        match (self, &access.rights) {
            (Self::Nothing, _) | (Self::Tenant, Rights::Tenant(..)) => true,
            (Self::Read, Rights::Read | Rights::Write(_)) | (Self::Write, Rights::Write(_)) => true,
            (Self::Read | Self::Write | Self::Tenant, _) => false,
        }
    }
}

impl<'a> CallerSession<'a> {
    pub fn reader(self) -> Result<Reader<'a>, Failure> {
        let may_read = Capability::Read.is_granted_by(self.access);
        may_read
            .then(|| Reader::new(self.session))
            .ok_or_else(|| Failure::new("A tenant cannot use this tool."))
    }

    pub fn writer(self) -> Result<Writer<'a>, Failure> {
        let grant =
            self.access.write_grant().ok_or_else(|| Failure::new("This server is read-only."))?;
        Ok(Writer::new(self.session, grant))
    }

    pub(super) fn tenant_reader(self) -> Result<TenantReader<'a>, Failure> {
        let tenancy = self.access.scope().zip(self.access.tenant());
        let (scope, tenant) = tenancy.ok_or_else(|| Failure::new("This call has no tenant."))?;
        Ok(TenantReader::new(self.session, scope, tenant))
    }

    /// Runs `work` on two databases. The second gets a connection of its own, so that both can be
    /// read at once.
    pub(super) async fn on_both(
        self,
        [(from, first), (to, second)]: [(&str, Target); 2],
        work: impl for<'s> AsyncFnOnce(Side<'s>, Side<'s>) -> Outcome,
    ) -> Outcome {
        let Self { access, session } = self;
        session.turn_to(first).await;
        let mut second = session.beside(second);
        let from = Side { name: from, reader: CallerSession { access, session }.reader()? };
        let reader = CallerSession { access, session: &mut second }.reader()?;
        let outcome = work(from, Side { name: to, reader }).await;
        second.close().await;
        outcome
    }
}
