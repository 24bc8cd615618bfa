//! The OAuth library, which is JavaScript: what it is asked, and what it answers.

use std::{collections::BTreeMap, io};

use serde::{Deserialize, de::DeserializeOwned};
use serde_json::{Value, json};

use super::{roster::Roster, store::Store};
use crate::{access::own_tokens, config::Settings, host::Host};

/// Acts on the request that the host is serving.
#[derive(Clone, Copy)]
pub struct Library<'a> {
    pub host: &'a dyn Host,
    pub settings: &'a Settings,
}

/// The holder of the token that a person signed in with.
pub struct Holder {
    pub caller: String,
    pub(super) fingerprint: String,
}

/// A client's request for access, which the library has checked.
#[derive(Deserialize)]
#[serde(rename_all = "camelCase")]
pub struct Application {
    pub client_name: String,
    /// Only a client with a metadata document has a domain. Any other client just claims its name.
    pub client_domain: Option<String>,
    pub redirect_uri: String,
    /// The library needs this back for its next step.
    request: Value,
}

#[derive(Deserialize)]
#[serde(rename_all = "camelCase")]
pub enum Outcome<T> {
    Done(T),
    Refused {
        reason: String,
        /// A redirect to here tells the client, if the address is known to be the client's.
        location: Option<String>,
    },
}

/// What the library keeps for us with each sign-in.
#[derive(Deserialize)]
#[serde(rename_all = "camelCase")]
pub(super) struct SignIn {
    pub fingerprint: String,
    /// Format 1 of a stored sign-in has no time.
    #[serde(default)]
    pub made_at_ms: u64,
}

#[derive(Deserialize)]
pub struct Reply {
    pub status: u16,
    pub headers: Vec<(String, String)>,
    pub body: Option<String>,
    /// This says which check failed, for the log.
    pub problem: Option<String>,
}

impl Library<'_> {
    /// Serves the metadata and registration endpoints.
    pub async fn answer(self, body: &str) -> io::Result<Reply> {
        self.ask("answer", json!({ "body": body })).await
    }

    /// Serves the token endpoint. If the store has `resent_key`, a code that was used already is
    /// refused without ending its sign-in. The first code of a request is noted for `kept_seconds`.
    pub async fn exchange(
        self,
        body: &str,
        resent_key: Option<String>,
        kept_seconds: u64,
    ) -> io::Result<Reply> {
        let roster = Roster::current(self.host, self.settings).await?;
        let since_ms: BTreeMap<String, u64> = own_tokens::fingerprints(self.settings)
            .into_iter()
            .filter_map(|fingerprint| roster.since_ms(&fingerprint).map(|ms| (fingerprint, ms)))
            .collect();
        let details = json!({ "body": body, "sinceMs": since_ms, "resentKey": resent_key, "keptSeconds": kept_seconds });
        self.ask("exchange", details).await
    }

    /// Checks the request for access that `query` holds.
    pub async fn read_application(self, query: &str) -> io::Result<Outcome<Application>> {
        self.ask("readApplication", json!({ "query": query })).await
    }

    /// Gives the address that takes the client its code. Of the codes that share a `signed_in_key`,
    /// only one can be redeemed, and that writes the key.
    pub async fn grant(
        self,
        application: &Application,
        holder: &Holder,
        signed_in_key: &str,
    ) -> io::Result<String> {
        let Holder { caller, fingerprint } = holder;
        let props = json!({ "fingerprint": fingerprint, "madeAtMs": self.host.now_ms(), "signedInKey": signed_in_key });
        let details = json!({ "request": application.request, "caller": caller, "props": props });
        self.ask("grant", details).await
    }

    /// Gives the address that tells the client of the refusal.
    pub async fn deny(self, application: &Application) -> io::Result<String> {
        self.ask("deny", json!({ "request": application.request })).await
    }

    /// Gives the sign-in that `access_token` belongs to, while that token is valid.
    pub(super) async fn sign_in_behind(self, access_token: &str) -> io::Result<Option<SignIn>> {
        self.ask("signInBehind", json!({ "token": access_token })).await
    }

    async fn ask<T: DeserializeOwned>(self, step: &str, details: Value) -> io::Result<T> {
        let scopes: Vec<&str> = self.settings.oauth_scope.split_whitespace().collect();
        Store(self.host).ask(json!({ "step": step, "scopes": scopes, "details": details })).await
    }
}
