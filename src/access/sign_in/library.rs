//! The OAuth library, which is JavaScript: what it is asked, and what it answers.

use std::io;

use serde::{Deserialize, de::DeserializeOwned};
use serde_json::{Value, json};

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

/// Ties a form to the browser that was shown it.
#[derive(Deserialize)]
pub struct Ticket {
    pub handle: String,
    pub cookie: String,
}

#[derive(Deserialize)]
pub struct Reply {
    pub status: u16,
    pub headers: Vec<(String, String)>,
    pub body: Option<String>,
    /// The log says which check failed.
    pub problem: Option<String>,
}

impl Library<'_> {
    /// Serves the metadata, registration and token endpoints.
    pub async fn answer(self, body: &str) -> io::Result<Reply> {
        let fingerprints = own_tokens::fingerprints(self.settings);
        self.ask("answer", json!({ "body": body, "fingerprints": fingerprints })).await
    }

    pub async fn read_application(self) -> io::Result<Outcome<Application>> {
        self.ask("readApplication", json!({})).await
    }

    pub async fn issue_ticket(self, application: &Application) -> io::Result<Ticket> {
        self.ask("issueTicket", json!({ "request": application.request })).await
    }

    /// A ticket works once.
    pub async fn redeem_ticket(self, handle: &str) -> io::Result<Outcome<Application>> {
        self.ask("redeemTicket", json!({ "handle": handle })).await
    }

    /// Gives the address that takes the client its code.
    pub async fn grant(self, application: &Application, holder: &Holder) -> io::Result<String> {
        let Holder { caller, fingerprint } = holder;
        let request = &application.request;
        self.ask(
            "grant",
            json!({ "request": request, "caller": caller, "fingerprint": fingerprint }),
        )
        .await
    }

    /// Gives the address that tells the client.
    pub async fn deny(self, application: &Application) -> io::Result<String> {
        self.ask("deny", json!({ "request": application.request })).await
    }

    /// Gives the fingerprint of the token that was typed to get `access_token`, while that is valid.
    pub(super) async fn fingerprint_behind(self, access_token: &str) -> io::Result<Option<String>> {
        self.ask("fingerprintBehind", json!({ "token": access_token })).await
    }

    /// Gives the count that any isolate last noted under `key`.
    pub async fn count(self, key: &str) -> io::Result<u32> {
        self.ask("count", json!({ "key": key })).await
    }

    pub async fn note_count(self, key: &str, count: u32, seconds: u64) -> io::Result<()> {
        self.ask("noteCount", json!({ "key": key, "count": count, "seconds": seconds })).await
    }

    async fn ask<T: DeserializeOwned>(self, step: &str, details: Value) -> io::Result<T> {
        let scopes: Vec<&str> = self.settings.oauth_scope.split_whitespace().collect();
        let question = json!({ "step": step, "scopes": scopes, "details": details }).to_string();
        Ok(serde_json::from_str(&self.host.ask_oauth_library(question).await?)?)
    }
}
