//! Ties a transaction to a tenant, in a way that the tenant's query cannot redo for another.
//!
//! A query can change any setting. So the tenant goes with a signature over this backend and this
//! transaction, which `agent_guard.tenant()` in `sql/scope.sql` checks.

use hmac::{Hmac, KeyInit, Mac};
use sha2::Sha256;

use super::{
    Error, ScopeFault, Session,
    envelope::Envelope,
    records,
    transaction::{Step, Transaction},
};
use crate::{
    config::{Scope, Secret},
    pg::{Reply, RowLimits},
};

const IDENTIFY_TRANSACTION: &str = "SELECT pg_catalog.concat(pg_catalog.pg_backend_pid(), ':', \
     EXTRACT(epoch FROM pg_catalog.transaction_timestamp())) AS id";

/// Postgres evaluates these from left to right, so the role goes last.
const BECOME_TENANT: &str = "SELECT pg_catalog.set_config('app.current_organization_id', $1, true), \
     pg_catalog.set_config('app.current_organization_signature', $2, true), \
     pg_catalog.set_config('role', $3, true)";

#[derive(Clone)]
pub(super) struct Seal {
    tenant: String,
    role: String,
    key: Secret<Vec<u8>>,
}

#[derive(serde::Deserialize)]
struct Identity {
    id: String,
}

impl Seal {
    pub fn new(scope: &Scope, tenant: &str) -> Self {
        Self { tenant: tenant.into(), role: scope.role.clone(), key: scope.signing_key.clone() }
    }

    /// Runs `steps` as the tenant, in a transaction that is rolled back. The reply covers only them.
    pub async fn run(
        &self,
        session: &mut Session,
        envelope: Envelope,
        steps: &[Step<'_>],
        limits: RowLimits,
    ) -> Result<Reply, Error> {
        let envelope = envelope.with(IDENTIFY_TRANSACTION);
        let (mut transaction, opening) =
            Transaction::open(session, envelope, records::LIMITS).await?;
        let identity = records::of_last::<Identity>(opening)?.pop();
        let signature = identity.and_then(|identity| self.sign(&identity.id));
        let signature = signature.ok_or(Error::Unexpected("the transaction has no id".into()))?;

        let params = [Some(&*self.tenant), Some(&*signature), Some(&*self.role)];
        let steps = [&[Step::Run(BECOME_TENANT, &params)], steps].concat();
        let mut reply = transaction.run(&steps, limits).await?;
        if reply.results.is_empty() {
            let why = reply.error.unwrap_or_default();
            let cause = format!("could not become SCOPE_ROLE: {}", why.message());
            return Err(Error::Scope { fault: ScopeFault::NotSetUp, cause });
        }
        reply.results.remove(0);
        reply.parsed = reply.parsed.saturating_sub(1);
        Ok(reply)
    }

    /// The id is always two numbers, so the text splits one way only, whatever the tenant holds.
    fn sign(&self, transaction_id: &str) -> Option<String> {
        let mac = Hmac::<Sha256>::new_from_slice(self.key.expose()).ok()?;
        let mac = mac.chain_update(format!("{}:{transaction_id}", self.tenant));
        Some(hex::encode(mac.finalize().into_bytes()))
    }
}
