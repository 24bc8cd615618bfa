//! The tenant capability: reads that the database confines to one tenant's rows.

use serde::de::DeserializeOwned;

use super::{
    Error, InputTypes, Page, Query, Reader, Rows, ScopeFault, Session, caller_sql::Embedded,
    circumstances::Question, envelope::Envelope, tenant_proof::TenantProof, transaction::Step,
};
use crate::{
    config::Scope,
    pg::{self, Overflow, Param, RawValue, ServerMessage},
    sql::{self, OWN_MARK, OwnSql, TokenKind},
};

/// Who a verified token says is calling.
#[derive(Debug, Clone)]
pub struct Tenant {
    pub id: String,
    pub subject: String,
}

pub struct TenantReader<'s> {
    session: &'s mut Session,
    pub scope: &'s Scope,
    tenant: &'s Tenant,
}

pub struct Preview {
    pub rows: Rows,
    /// Of all the query's rows, up to one past the most that were to be counted.
    pub count: usize,
}

impl<'s> TenantReader<'s> {
    pub fn new(session: &'s mut Session, scope: &'s Scope, tenant: &'s Tenant) -> Self {
        Self { session, scope, tenant }
    }

    /// Runs a caller's query. Postgres does the counting, so rows that are not shown never travel.
    pub async fn preview(
        &mut self,
        query: Query<'_>,
        most_shown: usize,
        most_counted: usize,
    ) -> Result<Preview, Error> {
        let statement = query.trimmed()?;
        // With the mark, which a parameter would not get, so that no tool shows a tenant's text.
        let wrapped = Embedded::as_subquery(
            "SELECT q.*, pg_catalog.count(*) OVER () FROM (",
            statement,
            &format!(" LIMIT {}) q LIMIT {most_shown} {OWN_MARK}", most_counted + 1),
        );
        let page = Page { limit: most_shown, offset: 0 };
        let limits = page.limits(&self.session.target, Overflow::Abandon);
        let steps = [Step::Run(&wrapped.sql, query.params)];
        let envelope = self.envelope().asking(Some(Question::about(query).without_policies()));
        let mut reader = self.reader(self.proof().confined());
        let reply = reader.run_wrapped(envelope, statement, &wrapped, &steps, limits);
        let mut rows = Rows::new(reply.await.map_err(fit_for_tenant)?, &limits);

        let count = match rows.set.row(0).last() {
            Some(RawValue::Whole(digits)) => String::from_utf8_lossy(digits).parse().ok(),
            _ => (rows.set.rows_seen == 0).then_some(0),
        };
        let count = count.ok_or(Error::Unexpected("the rows have no count".into()))?;
        rows.hide_last_column();
        self.catalog().resolve_types(&mut rows).await;
        Ok(Preview { rows, count })
    }

    /// Runs one query of ours, as the tenant, with only `pg_catalog` on the search path.
    pub async fn records<T: DeserializeOwned>(
        &mut self,
        sql: impl Into<OwnSql>,
        params: &[Param<'_>],
    ) -> Result<Vec<T>, Error> {
        let envelope = self.envelope_for_own_sql();
        let records = self.reader(self.proof()).records_in(envelope, &sql.into(), params).await;
        records.map_err(fit_for_tenant)
    }

    /// For look-ups in the catalogue, which must keep to the scoped schema themselves.
    pub fn catalog(&mut self) -> Reader<'_> {
        Reader::new(self.session)
    }

    fn envelope(&self) -> Envelope {
        let path =
            OwnSql::in_schema("SET LOCAL search_path = {schema}, pg_temp", &self.scope.schema);
        self.envelope_for_own_sql().with(path)
    }

    fn envelope_for_own_sql(&self) -> Envelope {
        Envelope::for_tenant(&self.session.target, &self.scope.schema, &self.scope.role)
    }

    fn proof(&self) -> TenantProof {
        TenantProof::new(self.scope, &self.tenant.id)
    }

    fn reader(&mut self, proof: TenantProof) -> Reader<'_> {
        Reader { session: self.session, tenant: Some(proof) }
    }
}

impl InputTypes for TenantReader<'_> {
    async fn input_types(&mut self, statement: &str) -> Option<Vec<u32>> {
        let envelope = self.envelope();
        self.reader(self.proof()).describe(envelope, statement).await
    }
}

/// Takes out what names a login, a host or anything behind the views.
fn fit_for_tenant(error: Error) -> Error {
    let (fault, cause) = match error {
        Error::Rejected(mut rejection) => {
            rejection.error = without_internals(&rejection.error);
            return Error::Rejected(rejection);
        }
        Error::Lost(pg::Error::Fatal(message)) => {
            return Error::Lost(pg::Error::Fatal(without_internals(&message)));
        }
        Error::SchemasNotTaken { parameter } => {
            (ScopeFault::NotSetUp, format!("the pooler does not pass on the URL's `{parameter}`"))
        }
        Error::UnknownTimeZone => {
            (ScopeFault::NotSetUp, "Postgres does not know the zone in TIME_ZONE".into())
        }
        Error::Connect(pg::Error::Fatal(message)) if message.code() == "53300" => {
            (ScopeFault::Busy, message.message().to_owned())
        }
        Error::Origin(message) => {
            let is_full = matches!(message.code(), "53300" | "08P01");
            (
                if is_full { ScopeFault::Busy } else { ScopeFault::Unreachable },
                message.message().to_owned(),
            )
        }
        Error::Connect(cause) => (ScopeFault::Unreachable, format!("{cause:?}")),
        other => return other,
    };
    Error::Scope { fault, cause }
}

fn without_internals(error: &ServerMessage) -> ServerMessage {
    // RAISE gives the operator's own words, which are meant for the caller.
    let is_raised = error.routine() == Some("exec_stmt_raise");
    let is_in_function = error.field(b'W').is_some() && error.position().is_none();
    let message = match error.code() {
        _ if is_raised => None,
        "42501" => Some("permission denied"),
        code if is_in_function && (code.starts_with("42") || code == "3F000") => {
            Some("a function that this query calls uses a name that it cannot resolve")
        }
        _ => None,
    };
    if let Some(message) = message {
        return error.only(b"SVCR").with_message(message);
    }
    // A detail or hint about a function's own query names what that query reads.
    let kept = error.only(if error.field(b'q').is_some() { b"SVCMRF" } else { b"SVCMDHPRF" });
    match error.code() {
        // These name a type, with the schema that holds it.
        "22P02" | "23502" | "23514" | "42725" | "42804" | "42846" | "42883" => {
            kept.with_message(&without_qualifiers(error.message()))
        }
        _ => kept,
    }
}

/// Turns `app.mood` into `mood`, outside quotes.
fn without_qualifiers(message: &str) -> String {
    let tokens: Vec<_> = sql::tokens(message).collect();
    let (mut kept, mut from) = (String::new(), 0);
    for [schema, dot, name] in tokens.array_windows() {
        let is_name = |kind| matches!(kind, TokenKind::Ident | TokenKind::QuotedIdent { .. });
        let is_dotted = dot.kind == TokenKind::Dot && schema.end() + 1 == name.start;
        if is_dotted && is_name(schema.kind) && is_name(name.kind) {
            kept.extend(message.get(from..schema.start));
            from = name.start;
        }
    }
    kept + message.get(from..).unwrap_or_default()
}
