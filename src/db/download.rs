//! A caller's query whose rows are all wanted, in the same envelope as any other read.

use std::time::Duration;

use super::{
    Error, Query, Reader, Rows, Session,
    called_code::Use,
    caller_sql::Embedded,
    circumstances::Question,
    session::unless_link_broke,
    transaction::{Step, Transaction, flight},
};
use crate::{
    pg::{Appetite, Arrival, Cells, Column, Reply, ResultSet, RowLimits, RowStream},
    sql::OwnSql,
};

/// How often to ask whether other requests have left room for a long value.
const PAUSE_FOR_ROOM: Duration = Duration::from_millis(20);

/// Dropped before its end, it drops the connection, which ends the query.
pub(crate) struct Download<'s> {
    session: &'s mut Session,
    stream: Option<RowStream>,
}

impl Reader<'_> {
    /// Has a query planned, with its parameters and privileges checked. It is asked for no row, so
    /// none of it runs.
    pub(crate) async fn columns_of(&mut self, query: Query<'_>) -> Result<Rows, Error> {
        let statement = query.trimmed()?;
        // Its link will run it.
        let envelope =
            self.envelope_for(query.text, Use::Run).await?.asking(Some(Question::about(query)));
        let wrapped = Embedded::as_subquery("", statement, " LIMIT 0");
        let steps = [Step::Run(&wrapped.sql, query.params)];
        let reply =
            self.run_wrapped(envelope, statement, &wrapped, &steps, RowLimits::NONE).await?;
        Ok(Rows::new(reply, &RowLimits::NONE))
    }
}

impl<'s> Download<'s> {
    /// Returns once the columns are known. `timeout` is Postgres's, for a server that loses us; the
    /// caller keeps a clock of its own.
    pub async fn start(
        session: &'s mut Session,
        query: Query<'_>,
        timeout: Duration,
    ) -> Result<(Self, Rows), Error> {
        let statement = Some(query.trimmed()?).filter(|statement| statement.is_balanced());
        // It limits nothing, and lets the slowest statements show the query without our subquery.
        let window = " LIMIT NULL OFFSET 0";
        let wrapped = Embedded::as_subquery("", statement.ok_or(Error::NotAQuery)?, window);
        let limit = |setting| OwnSql::from(setting).number(timeout.as_millis());
        // Postgres is idle once its last rows are in the network, however slowly they are read.
        let envelope = Reader::new(session)
            .envelope_for(query.text, Use::Run)
            .await?
            .with(limit("SET LOCAL idle_in_transaction_session_timeout = "))
            .with(limit("SET LOCAL statement_timeout = "));
        let Transaction { session } = Transaction::begin(session, envelope).await?;

        let mut connection = session.lend_connection()?;
        let flight =
            flight(&[Step::RunForCaller(&wrapped.sql, query.params)]).map_err(Error::Lost)?;
        connection.send(flight).await.map_err(Error::Lost)?;
        let mut download = Self { session, stream: Some(RowStream::new(connection)) };
        match download.arrival().await? {
            Some(Arrival::Columns(columns)) => Ok((download, without_rows(columns))),
            _ => Err(Error::Unexpected("the query gave no columns".into())),
        }
    }

    pub fn keep_to(&mut self, appetite: Appetite) {
        if let Some(stream) = &mut self.stream {
            stream.appetite = appetite;
        }
    }

    /// `None` once the query has succeeded.
    pub async fn next(&mut self) -> Result<Option<Cells>, Error> {
        loop {
            match self.arrival().await? {
                None => return Ok(None),
                Some(Arrival::Cells(cells)) => return Ok(Some(cells)),
                Some(Arrival::NoRoom) => self.session.host.sleep(PAUSE_FOR_ROOM).await,
                Some(_) => return Err(Error::Unexpected("the query gave a second result".into())),
            }
        }
    }

    async fn arrival(&mut self) -> Result<Option<Arrival>, Error> {
        let Some(stream) = &mut self.stream else {
            return Ok(None);
        };
        let reply = match stream.next().await.map_err(Error::Lost)? {
            Arrival::End(reply) => unless_link_broke(reply)?,
            other => return Ok(Some(other)),
        };
        self.session.take_back(self.stream.take().map(RowStream::into_connection));
        match (reply.error, reply.results.as_slice()) {
            (Some(error), _) => Err(Error::rejected(error)),
            (None, [result]) if result.rows_seen == 0 => Ok(None),
            (None, _) => Err(Error::Unexpected("the query's rows had no proper end".into())),
        }
    }
}

impl Rows {
    /// Takes the types that were resolved for another result.
    pub(crate) fn adopt_types(&mut self, other: &Self) {
        for (column, slot) in self.set.columns.iter().zip(&mut self.types) {
            let mut known = other.set.columns.iter().zip(&other.types);
            if let Some((_, resolved)) = known.find(|(of, _)| of.type_oid == column.type_oid) {
                slot.clone_from(resolved);
            }
        }
    }
}

fn without_rows(columns: Vec<Column>) -> Rows {
    let mut set = ResultSet::default();
    set.columns = columns;
    Rows::new(Reply { results: vec![set], ..Reply::default() }, &RowLimits::NONE)
}
