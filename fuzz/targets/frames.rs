//! Any bytes from a server: no panic, and nothing kept beyond the limits.

#![no_main]

use std::io;

use bytes::BytesMut;
use futures::{executor::block_on, future::LocalBoxFuture};
use ntl_postgres_mcp_server::{
    config::Login,
    pg::{self, Overflow, RawValue, RowLimits, Stream},
};

const GREETING: &[u8] = b"R\0\0\0\x08\0\0\0\0Z\0\0\0\x05I";
const LIMITS: RowLimits = RowLimits {
    skip: 1,
    rows: 3,
    bytes: 64,
    value_bytes: 16,
    cut_value_bytes: 4,
    overflow: Overflow::Drain,
};

struct Pieces(BytesMut, usize);

impl Stream for Pieces {
    fn read<'a>(&'a mut self, into: &'a mut BytesMut) -> LocalBoxFuture<'a, io::Result<usize>> {
        let piece = self.0.split_to(self.1.min(self.0.len()));
        into.extend_from_slice(&piece);
        Box::pin(async move { Ok(piece.len()) })
    }

    fn write<'a>(&'a mut self, _: &'a [u8]) -> LocalBoxFuture<'a, io::Result<()>> {
        Box::pin(async { Ok(()) })
    }

    fn start_tls(self: Box<Self>) -> LocalBoxFuture<'static, io::Result<Box<dyn Stream>>> {
        Box::pin(async { Err(io::ErrorKind::Unsupported.into()) })
    }
}

async fn read(bytes: &[u8], piece: usize) -> Option<String> {
    let login = Login { password: "password".into(), ..Login::default() };
    let mut connection =
        pg::start(Box::new(Pieces(bytes.into(), piece)), &login, &mut None).await.ok()?;
    let reply = connection.receive(|_| LIMITS).await.ok()?;
    for set in &reply.results {
        assert!(set.rows_kept() <= LIMITS.rows);
        for value in (0..set.rows_kept()).flat_map(|index| set.row(index)) {
            assert!(!matches!(value, RawValue::Whole(bytes) if bytes.len() > 64));
        }
    }
    Some(format!("{reply:?}"))
}

libfuzzer_sys::fuzz_target!(|bytes: &[u8]| {
    // Once as the startup, and once as a reply, which must not depend on how it is split.
    block_on(read(bytes, 7));
    let session = [GREETING, bytes].concat();
    assert_eq!(block_on(read(&session, 1)), block_on(read(&session, usize::MAX)));
});
