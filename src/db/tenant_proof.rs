//! Ties a transaction to a tenant, in a way that the tenant's query cannot redo for another.
//!
//! A query can change any setting. So the tenant goes with a signature over this backend and this
//! transaction, which `agent_guard.tenant()` in `sql/scope.sql` checks.

use hmac::{Hmac, KeyInit, Mac};
use sha2::Sha256;

use super::{
    Error, Query, ScopeFault, Session, confined, decode,
    envelope::Envelope,
    transaction::{Step, Transaction},
};
use crate::{
    config::{Scope, Secret},
    pg::{Reply, RowLimits},
};

/// Also finds the function that confines the role, which an earlier `sql/scope.sql` did not make.
const IDENTIFY_TRANSACTION: &str = include_str!("identify_transaction.sql");

const BECOME_TENANT: &str = "SELECT pg_catalog.set_config('app.current_organization_id', $1, true), \
     pg_catalog.set_config('app.current_organization_signature', $2, true)";

#[derive(Clone)]
pub(super) struct TenantProof {
    tenant: String,
    /// Whether the steps are a tenant's own.
    is_confined: bool,
    key: Secret<Vec<u8>>,
}

#[derive(serde::Deserialize)]
struct Identity {
    id: String,
    confining_function: Option<String>,
}

impl TenantProof {
    pub fn new(scope: &Scope, tenant: &str) -> Self {
        Self { tenant: tenant.into(), is_confined: false, key: scope.signing_key.clone() }
    }

    pub fn confined(self) -> Self {
        Self { is_confined: true, ..self }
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
            Transaction::open(session, envelope, decode::LIMITS).await?;
        let no_id = || Error::Unexpected("the transaction has no id".into());
        let identity = decode::of_last::<Identity>(opening)?.pop().ok_or_else(no_id)?;
        let signature = self.sign(&identity.id).ok_or_else(no_id)?;
        let proof = [Some(&*self.tenant), Some(&*signature)];

        if let (true, Some(function), &[Step::Run(text, params)]) =
            (self.is_confined, &identity.confining_function, steps)
        {
            let opening = confined::Opening { select: BECOME_TENANT, params: proof, function };
            return confined::run(&mut transaction, opening, Query { text, params }, limits).await;
        }
        let steps = [&[Step::Run(BECOME_TENANT, &proof)], steps].concat();
        let mut reply = transaction.run(&steps, limits).await?;
        if reply.results.is_empty() {
            let why = reply.error.unwrap_or_default();
            let cause = format!("could not set the tenant: {}", why.message());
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
