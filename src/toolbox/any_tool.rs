//! A tool as the toolbox sees it, whether it is a constant or was made for this request.

use futures::future::{LocalBoxFuture, ready};

use super::{Call, Handler, Hints, Tool, approval::Proposal, arguments::Parameter};
use crate::{
    access::{Access, Rights},
    db::{Reader, Session, TenantReader, Writer},
    identity::TOOL_PREFIX,
    output::{Failure, Outcome},
};

/// What a tool needs. Where it is listed, its hints and its refusal all follow from this.
#[derive(Clone, Copy, PartialEq)]
pub(crate) enum Capability {
    Nothing,
    Read,
    Write,
    Tenant,
}

pub(crate) trait AnyTool {
    /// Without the prefix.
    fn name(&self) -> &str;

    fn title(&self) -> &str;

    /// `is_listed` says whether the caller has the tool of a name.
    fn description(&self, is_listed: &dyn Fn(&str) -> bool) -> String;

    /// Its own. The toolbox adds those that all tools have.
    fn parameters(&self) -> Vec<Parameter<'_>>;

    fn needs(&self) -> Capability;

    fn hints(&self) -> Hints;

    /// The databases that have it, if not all do.
    fn databases(&self) -> Option<&[String]> {
        None
    }

    /// Whether it takes `from` and `to` in place of `database`.
    fn reads_pair(&self) -> bool {
        false
    }

    /// Whether its SQL will run for whoever holds a link.
    fn gives_link(&self) -> bool {
        false
    }

    /// Whether an argument called `query` or `sql` is that, and not just a value.
    fn takes_sql(&self) -> bool {
        true
    }

    /// What it would run, for a person who is to approve that.
    fn proposal(&self, call: &Call) -> Result<Proposal, Failure>;

    fn run<'a>(
        &'a self,
        call: &'a Call<'a>,
        keys: CallerSession<'a>,
    ) -> LocalBoxFuture<'a, Outcome>;

    fn full_name(&self) -> String {
        [TOOL_PREFIX, self.name()].concat()
    }
}

/// Opens a call's session, in the ways that its caller's rights allow.
pub(crate) struct CallerSession<'a> {
    pub(crate) access: &'a Access<'a>,
    pub(crate) session: &'a mut Session,
}

impl Capability {
    pub fn is_granted_by(self, access: &Access) -> bool {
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

    pub fn tenant_reader(self) -> Result<TenantReader<'a>, Failure> {
        let tenancy = self.access.scope().zip(self.access.tenant());
        let (scope, tenant) = tenancy.ok_or_else(|| Failure::new("This call has no tenant."))?;
        Ok(TenantReader::new(self.session, scope, tenant))
    }
}

impl AnyTool for Tool {
    fn name(&self) -> &str {
        self.name
    }

    fn title(&self) -> &str {
        self.title
    }

    fn description(&self, is_listed: &dyn Fn(&str) -> bool) -> String {
        self.description_where(is_listed)
    }

    fn parameters(&self) -> Vec<Parameter<'_>> {
        self.arguments.to_vec()
    }

    fn needs(&self) -> Capability {
        match self.handler {
            Handler::Offline(_) => Capability::Nothing,
            Handler::Read(_) | Handler::ReadPair(_) | Handler::Query(_) | Handler::Link(_) => {
                Capability::Read
            }
            Handler::Setup(_) | Handler::SetupScript(..) | Handler::Write(_) => Capability::Write,
            Handler::TenantRead(_) | Handler::TenantQuery(_) => Capability::Tenant,
        }
    }

    fn hints(&self) -> Hints {
        Tool::hints(self)
    }

    fn proposal(&self, call: &Call) -> Result<Proposal, Failure> {
        Ok(match self.handler {
            Handler::SetupScript(script, _) => {
                Proposal { sql: Some(script(call)?.as_str().into()), ..Proposal::default() }
            }
            _ => Proposal::in_arguments(call),
        })
    }

    fn reads_pair(&self) -> bool {
        matches!(self.handler, Handler::ReadPair(_))
    }

    fn gives_link(&self) -> bool {
        matches!(self.handler, Handler::Link(_))
    }

    fn run<'a>(
        &'a self,
        call: &'a Call<'a>,
        keys: CallerSession<'a>,
    ) -> LocalBoxFuture<'a, Outcome> {
        let running = match self.handler {
            Handler::Offline(run) => return Box::pin(ready(run(call))),
            Handler::ReadPair(run) => return Box::pin(keys.run_on_pair(call, run)),
            Handler::Read(run) | Handler::Query(run) | Handler::Link(run) => {
                keys.reader().map(|reader| run(call, reader))
            }
            Handler::Setup(run) | Handler::SetupScript(_, run) | Handler::Write(run) => {
                keys.writer().map(|writer| run(call, writer))
            }
            Handler::TenantRead(run) | Handler::TenantQuery(run) => {
                keys.tenant_reader().map(|reader| run(call, reader))
            }
        };
        running.unwrap_or_else(|failure| Box::pin(ready(Err(failure))))
    }
}
