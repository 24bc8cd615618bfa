//! Reads text that Postgres refuses to convert to UTF-8.

use crate::{
    db::{
        Error, Reader,
        decode::{Charset, LIMITS},
        envelope::Envelope,
        transaction::Step,
    },
    pg::{Param, RawValue, Reply},
    sql::OwnSql,
};

/// Runs `sql` with a result in the database's own encoding. By way of a cursor, the query and its
/// parameters still arrive as UTF-8.
pub(super) async fn run_unconverted(
    reader: &mut Reader<'_>,
    envelope: Envelope,
    sql: &OwnSql,
    params: &[Param<'_>],
) -> Result<(Reply, Charset), Error> {
    let declare = OwnSql::from("DECLARE unconverted NO SCROLL CURSOR FOR\n").push(sql.clone());
    let steps = [
        Step::Run("SHOW server_encoding", &[]),
        Step::Run(declare.as_str(), params),
        Step::Run("SET LOCAL client_encoding = 'SQL_ASCII'", &[]),
        Step::Run("FETCH ALL FROM unconverted", &[]),
    ];
    let envelope = envelope.with("SET LOCAL cursor_tuple_fraction = 1");
    let reply = reader.run(envelope, &steps, LIMITS).await?;
    let charset = match reply.results.first().and_then(|shown| shown.row(0).next()) {
        Some(RawValue::Whole(name)) => Charset::named(name),
        _ => Charset::Unknown,
    };
    Ok((reply, charset))
}
