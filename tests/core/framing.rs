//! Seeded properties of framing, on what a real server sent.

use std::{cell::RefCell, io, rc::Rc};

use bytes::BytesMut;
use fastrand::Rng;
use futures::future::LocalBoxFuture;
use ntl_postgres_mcp_server::{
    config::{Login, Route},
    host::Host,
    pg::{self, Flight, RawValue, Reply, RowLimits, Stream},
};

use crate::support::{Database, block_on, on_direct_servers};

const QUERY: &str = "SELECT n, repeat('é', n * 9), NULL, chatter(n) FROM generate_series(1, 12) n";
const LIMITS: RowLimits =
    RowLimits { value_bytes: 100, cut_value_bytes: 10, ..RowLimits::whole_values(10_000) };

/// Passes a stream through and keeps what it read, or plays such a recording back in pieces.
enum Tape {
    Recording(Box<dyn Stream>, Rc<RefCell<Vec<u8>>>),
    Playing(BytesMut, Rng),
}

impl Stream for Tape {
    fn read<'a>(&'a mut self, into: &'a mut BytesMut) -> LocalBoxFuture<'a, io::Result<usize>> {
        Box::pin(async move {
            assert!(into.len() < 5, "a frame is being buffered");
            let before = into.len();
            match self {
                Self::Recording(stream, bytes) => {
                    stream.read(into).await?;
                    bytes.borrow_mut().extend(&into[before..]);
                }
                Self::Playing(bytes, random) => {
                    into.extend(bytes.split_to(random.usize(1..40).min(bytes.len())))
                }
            }
            Ok(into.len() - before)
        })
    }

    fn write<'a>(&'a mut self, bytes: &'a [u8]) -> LocalBoxFuture<'a, io::Result<()>> {
        match self {
            Self::Recording(stream, _) => stream.write(bytes),
            Self::Playing(..) => Box::pin(async { Ok(()) }),
        }
    }

    fn start_tls(self: Box<Self>) -> LocalBoxFuture<'static, io::Result<Box<dyn Stream>>> {
        unreachable!("these sessions are in plain text")
    }
}

async fn converse(tape: Tape, login: &Login) -> Result<Reply, pg::Error> {
    let mut connection = pg::start(Box::new(tape), login, &mut None).await?;
    let mut flight = Flight::default();
    flight.run(QUERY, &[])?;
    flight.run("SELECT 'oops'::int", &[])?;
    flight.sync();
    connection.send(flight).await?;
    let reply = connection.receive(|_| LIMITS).await;
    assert_eq!(reply.is_err(), connection.status() == pg::TransactionStatus::InDoubt);
    reply
}

/// A session's bytes from AuthenticationOk on, since SCRAM cannot be replayed, and its reply.
async fn record(db: &Database) -> (Vec<u8>, Reply) {
    db.execute("CREATE FUNCTION chatter(n int) RETURNS int LANGUAGE plpgsql AS 'BEGIN RAISE NOTICE ''at %'', n; RETURN n; END'").await;
    let server = db.server();
    let settings = server.settings();
    let endpoint = &server.access(&settings).await.databases[0].connection.endpoint;
    let Route::Direct { host, port, .. } = &endpoint.route else { unreachable!() };
    let bytes = Rc::new(RefCell::new(Vec::new()));
    let tape =
        Tape::Recording(server.host.connect(host, *port, false).await.unwrap(), bytes.clone());
    let reply = converse(tape, &endpoint.login).await.unwrap();
    let bytes = bytes.take();
    let start = bytes.windows(9).position(|frame| frame == b"R\0\0\0\x08\0\0\0\0").unwrap();
    (bytes[start..].to_vec(), reply)
}

async fn replay(bytes: &[u8], seed: u64) -> Result<Reply, pg::Error> {
    converse(Tape::Playing(bytes.into(), Rng::with_seed(seed)), &Login::default()).await
}

#[test]
fn a_reply_is_the_same_however_its_bytes_are_split() {
    on_direct_servers(async |db| {
        let (bytes, reply) = record(db).await;
        assert_eq!(
            (
                reply.results[0].rows_kept(),
                reply.notices.len(),
                reply.error.as_ref().unwrap().code()
            ),
            (12, 12, "22P02")
        );
        let last_row: Vec<RawValue> = reply.results[0].row(11).collect();
        assert_eq!(
            last_row[1..],
            [
                RawValue::Cut { head: "ééééé".as_bytes(), length: 216 },
                RawValue::Null,
                RawValue::Whole(b"12")
            ]
        );
        for seed in 0..50 {
            assert_eq!(
                format!("{:?}", replay(&bytes, seed).await.unwrap()),
                format!("{reply:?}"),
                "seed {seed}"
            );
        }
    });
}

#[test]
fn a_stream_that_ends_early_is_an_error_and_never_a_short_result() {
    on_direct_servers(async |db| {
        let (bytes, _) = record(db).await;
        for length in (0..bytes.len()).rev().step_by(23) {
            assert!(
                matches!(replay(&bytes[..length], 1).await, Err(pg::Error::Closed)),
                "{length} bytes"
            );
        }
    });
}

#[test]
fn damaged_bytes_never_panic_and_never_grow_a_result() {
    on_direct_servers(async |db| {
        let (bytes, _) = record(db).await;
        let mut refused = 0;
        for seed in 0..300 {
            let (mut random, mut damaged) = (Rng::with_seed(seed), bytes.clone());
            for _ in 0..random.usize(1..6) {
                damaged[random.usize(..bytes.len())] =
                    [0, 0x7f, 0xff, random.u8(..)][random.usize(..4)];
            }
            match replay(&damaged, seed).await {
                Ok(reply) => {
                    assert!(reply.results.iter().all(|set| set.rows_kept() <= 12), "seed {seed}")
                }
                Err(_) => refused += 1,
            }
        }
        assert!(refused > 30, "the damage should often reach a length or a tag");
    });
}

#[test]
fn an_unverified_server_can_neither_skip_its_proof_nor_ask_for_a_bare_password() {
    let asking = |code: u8, rest: &[u8]| {
        [&[b'R', 0, 0, 0, 8 + rest.len() as u8, 0, 0, 0, code], rest].concat()
    };
    let (ok, cleartext, md5) = (asking(0, b""), asking(3, b""), asking(5, b"salt"));
    let (scram, ready) = (asking(10, b"SCRAM-SHA-256-PLUS\0\0"), b"Z\0\0\0\x05I".to_vec());
    let unverified = |must_prove| pg::Peer::Unverified { certificate: Some(vec![1]), must_prove };
    let claims_trust = b"!\0\0\0\x0ctrusted ".to_vec();
    for (peer, messages, is_let_in) in [
        (pg::Peer::Trusted, vec![&cleartext, &ok, &ready], true),
        (unverified(false), vec![&ok, &ready], true),
        (unverified(false), vec![&md5, &ok, &ready], false),
        (unverified(false), vec![&ok, &cleartext, &ok, &ready], false),
        (unverified(true), vec![&ready], false),
        (unverified(true), vec![&scram, &ok, &ready], false),
        (unverified(true), vec![&claims_trust, &cleartext, &ok, &ready], false),
    ] {
        let bytes: BytesMut = messages.into_iter().flatten().collect();
        let tape = Box::new(Tape::Playing(bytes.clone(), Rng::with_seed(1)));
        let login = Login { password: "password".into(), ..Login::default() };
        let started = block_on(pg::start_with(peer, tape, &login, &mut None));
        assert_eq!(started.is_ok(), is_let_in, "{bytes:?}");
    }
}
