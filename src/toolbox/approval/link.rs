//! Approval by link, for a client that can show no form, and wherever `APPROVERS` is set.
//!
//! The first call leaves a request in the database, and a page takes a person's answer to it. The same call
//! then finds the request by its digest. The link says only where the request is.

use std::rc::Rc;

use serde::{Deserialize, de::DeserializeOwned};
use serde_json::json;

use super::{form::Details, record::FORGET_OLD, seal};
use crate::{
    access::{Access, StoredCaller, sealed},
    config::Settings,
    db::{self, Record, Session, Writer, own_tables::APPROVALS},
    host::Host,
};

pub const PATH: &str = "/approve";
/// Another person may need a while to get to it.
pub const LIFETIME_MINUTES: u64 = 60;

const OF_CALL: &str =
    "SELECT id, answer, answered_by, link, signature FROM {table} WHERE call = $1 FOR UPDATE";
const CLOSE: &str = "UPDATE {table} SET call = NULL, details = NULL, answer = $2 WHERE id = $1";
/// Of two calls at once, the second gets the link of the first.
const ADD: &str = "INSERT INTO {table} AS request (id, answer, call, link, details) VALUES ($1, 'waiting', $2, $3, $4)
    ON CONFLICT (call) DO UPDATE SET link = request.link RETURNING id, answer, link";
const READ: &str = "SELECT id, answer, answered_by, details FROM {table} WHERE id = $1";
const ANSWER: &str = "UPDATE {table} SET answer = $2, answered_by = $3, signature = $4, answered_at = pg_catalog.clock_timestamp()
    WHERE id = $1 AND answer = 'waiting' RETURNING id";

#[derive(Deserialize, Default)]
#[serde(default)]
struct Row {
    id: String,
    answer: String,
    answered_by: Option<String>,
    link: Option<String>,
    details: Option<String>,
    signature: Option<String>,
}

/// What a call finds of an earlier request for it.
pub(super) enum Earlier {
    None,
    Waiting {
        link: String,
    },
    /// The approval has now been spent.
    Approved {
        by: String,
    },
    Declined,
}

/// The requests for one call.
pub(super) struct Requests<'a> {
    pub access: &'a Access<'a>,
    pub key: &'a [u8],
    pub digest: String,
    pub now_ms: u64,
}

impl Requests<'_> {
    /// An answer is taken only once, and that is committed before the write runs.
    pub async fn take(&self, writer: &mut Writer<'_>) -> Result<Earlier, db::Error> {
        let schema = &self.access.settings.schema;
        let (mut transaction, _) = writer.begin_with_table(schema, &APPROVALS).await?;
        let row: Row = transaction
            .records(APPROVALS.sql(schema, OF_CALL), &[Some(&self.digest)])
            .await?
            .pop()
            .unwrap_or_default();
        let by = row.answered_by.unwrap_or_default();
        let is_approved = seal::is_signed(
            self.key,
            &[&row.id, &self.digest, &by],
            &row.signature.unwrap_or_default(),
        ) && self.access.check_approver(&by).is_ok();
        let (earlier, answer) = match (row.answer.as_str(), row.link) {
            _ if is_expired(&row.id, self.now_ms) => (Earlier::None, "expired"),
            ("waiting", Some(link)) => return Ok(Earlier::Waiting { link }),
            ("approved", _) if is_approved => (Earlier::Approved { by }, "accepted"),
            ("declined", _) => (Earlier::Declined, "declined"),
            _ => (Earlier::None, "expired"),
        };
        transaction
            .records::<Record>(APPROVALS.sql(schema, CLOSE), &[Some(&row.id), Some(answer)])
            .await?;
        transaction.commit().await.map(|()| earlier)
    }

    /// Gives the secret part of the new request's link.
    pub async fn add(
        &self,
        writer: &mut Writer<'_>,
        database: &str,
        details: &Details,
    ) -> Result<String, db::Error> {
        let schema = &self.access.settings.schema;
        let unsealed = || db::Error::Unexpected("the request could not be encrypted".into());
        let id = format!(
            "{}.{}",
            self.now_ms + LIFETIME_MINUTES * 60_000,
            seal::random_id().ok_or_else(unsealed)?
        );
        let link = json!([self.access.stored(), database, id, self.digest]);
        let [link, details] = [link, json!([id, details])]
            .map(|plain| sealed::seal(self.key, plain.to_string().as_bytes()));
        let (link, details) = link.zip(details).ok_or_else(unsealed)?;
        let mut transaction = writer.begin_read_committed().await?;
        let params = [&id, &self.digest, &link, &details].map(|text| Some(text.as_str()));
        let row: Option<Row> =
            transaction.records(APPROVALS.sql(schema, ADD), &params).await?.pop();
        transaction.own_script::<Record>(APPROVALS.sql(schema, FORGET_OLD)).await?;
        transaction.commit().await.map(|()| row.and_then(|row| row.link).unwrap_or(link))
    }
}

/// A request, as its page has it.
pub struct Request<'a> {
    /// These are the rights that its caller has today.
    pub access: Access<'a>,
    pub id: String,
    digest: String,
    key: &'a [u8],
    session: Session,
}

pub enum Standing {
    Waiting(Box<Details>),
    Approved {
        by: String,
        has_run: bool,
    },
    Declined,
    /// It has expired, or its caller may no longer write.
    Over,
}

impl<'a> Request<'a> {
    /// Gives `Err` with how things stand if there is nothing to look up, and `Err(None)` for a link that is not ours.
    pub async fn at(
        link: &str,
        settings: &'a Settings,
        host: &Rc<dyn Host>,
    ) -> Result<Self, Option<Standing>> {
        let key = settings.approval_key.as_ref().ok_or(None)?.expose();
        let (caller, database, id, digest): (StoredCaller, String, String, String) =
            opened(key, link).ok_or(None)?;
        let access =
            Access::of_stored(caller, settings).filter(|access| access.write_grant().is_some());
        let database = access.as_ref().and_then(|access| access.database(&database));
        let (access, database) = access.zip(database).ok_or(Some(Standing::Over))?;
        let mut session = Session::new(host.clone());
        session.turn_to(access.target(database.connection)).await;
        Ok(Self { access, id, digest, key, session })
    }

    pub async fn standing(&mut self) -> Result<Standing, db::Error> {
        let (sql, now_ms) =
            (APPROVALS.sql(&self.access.settings.schema, READ), self.session.now_ms());
        let Some(grant) = self.access.write_grant() else { return Ok(Standing::Over) };
        let mut writer = Writer::new(&mut self.session, grant);
        let row: Row = writer
            .begin_read_committed()
            .await?
            .records(sql, &[Some(&self.id)])
            .await?
            .pop()
            .unwrap_or_default();
        let by = row.answered_by.unwrap_or_default();
        // The details hold their id, so that those of another request cannot be put in their place.
        let details = row
            .details
            .and_then(|text| opened::<(String, Details)>(self.key, &text))
            .filter(|(id, _)| *id == self.id);
        Ok(match (row.answer.as_str(), details) {
            ("accepted", _) => Standing::Approved { by, has_run: true },
            ("declined", _) => Standing::Declined,
            _ if is_expired(&self.id, now_ms) => Standing::Over,
            ("approved", _) => Standing::Approved { by, has_run: false },
            ("waiting", Some((_, details))) => Standing::Waiting(Box::new(details)),
            _ => Standing::Over,
        })
    }

    /// Only the first answer counts. Says whether this was it.
    pub async fn answer(&mut self, approver: &str, is_approved: bool) -> Result<bool, db::Error> {
        let grant =
            self.access.write_grant().filter(|_| !is_expired(&self.id, self.session.now_ms()));
        let Some(grant) = grant else { return Ok(false) };
        let signature =
            seal::sign(self.key, &[&self.id, &self.digest, approver]).filter(|_| is_approved);
        let params = [
            Some(&*self.id),
            Some(if is_approved { "approved" } else { "declined" }),
            Some(approver),
            signature.as_deref(),
        ];
        let sql = APPROVALS.sql(&self.access.settings.schema, ANSWER);
        // A double click cuts its first request off, which must not leave the second in doubt.
        let record = async |writer: &mut Writer<'_>| {
            let mut transaction = writer.begin_read_committed().await?;
            let answered: Vec<Record> = transaction.records(sql, &params).await?;
            transaction.commit().await.map(|()| !answered.is_empty())
        };
        Writer::new(&mut self.session, grant).regardless(record).await
    }

    pub fn into_session(self) -> Session {
        self.session
    }
}

fn opened<T: DeserializeOwned>(key: &[u8], text: &str) -> Option<T> {
    serde_json::from_slice(&sealed::open(key, text)?).ok()
}

/// An id starts with the time at which its request expires.
fn is_expired(id: &str, now_ms: u64) -> bool {
    id.split('.')
        .next()
        .and_then(|expiry| expiry.parse().ok())
        .is_none_or(|expiry: u64| now_ms >= expiry)
}
