//! As much of Postgres as a rehearsal needs: any password will do, and any statement gives one row.

use std::io;

use bytes::{Buf, BufMut, BytesMut};
use futures::future::{LocalBoxFuture, ready};

use crate::pg::Stream;

/// Name, type and value. The first three are what a read asks about its circumstances.
const ROW: [(&str, u32, &str); 9] = [
    ("time_zone", 25, "UTC"),
    ("date_style", 25, "ISO, MDY"),
    ("encoding", 25, "UTF8"),
    ("bool", 16, "t"),
    ("int4", 23, "1"),
    ("int8", 20, "1"),
    ("numeric", 1700, "1.25"),
    ("timestamptz", 1184, "2030-01-01 00:00:00+00"),
    ("jsonb", 3802, r#"{"a": [1]}"#),
];

#[derive(Default)]
pub struct StandIn {
    has_greeted: bool,
    is_described: bool,
    unread: BytesMut,
}

impl StandIn {
    /// `None` if a message is not whole.
    fn answer_all(&mut self, mut flight: &[u8]) -> Option<()> {
        if !std::mem::replace(&mut self.has_greeted, true) {
            self.send(b'R', b"\0\0\0\x05salt");
            return Some(());
        }
        while let Ok(tag) = flight.try_get_u8() {
            let length = flight.try_get_u32().ok()?.checked_sub(4)?;
            self.answer(tag, flight.split_off(..length as usize)?);
        }
        Some(())
    }

    fn answer(&mut self, tag: u8, body: &[u8]) {
        match tag {
            b'p' => {
                self.send(b'R', &[0; 4]);
                self.send(b'Z', b"I");
            }
            b'P' => self.send(b'1', b""),
            b'B' => self.send(b'2', b""),
            b'D' => self.describe(),
            b'E' => self.execute(),
            b'S' => self.send(b'Z', b"T"),
            b'Q' => {
                for _ in body.split(|&byte| byte == b';') {
                    self.describe();
                    self.execute();
                }
                self.send(b'Z', if body.starts_with(b"BEGIN") { b"T" } else { b"I" });
            }
            _ => {}
        }
    }

    fn describe(&mut self) {
        let mut body = (ROW.len() as u16).to_be_bytes().to_vec();
        for (name, type_oid, _) in ROW {
            body.put_slice(name.as_bytes());
            // The end of the name, and no table or column.
            body.put_bytes(0, 7);
            body.put_u32(type_oid);
            // No size or modifier, and the text format.
            body.put_bytes(0, 8);
        }
        self.send(b'T', &body);
        self.is_described = true;
    }

    fn execute(&mut self) {
        if std::mem::take(&mut self.is_described) {
            let mut body = (ROW.len() as u16).to_be_bytes().to_vec();
            for (_, _, value) in ROW {
                body.put_u32(value.len() as u32);
                body.put_slice(value.as_bytes());
            }
            self.send(b'D', &body);
        }
        self.send(b'C', b"SELECT 1\0");
    }

    fn send(&mut self, tag: u8, body: &[u8]) {
        self.unread.put_u8(tag);
        self.unread.put_u32(body.len() as u32 + 4);
        self.unread.put_slice(body);
    }
}

impl Stream for StandIn {
    fn read<'a>(&'a mut self, into: &'a mut BytesMut) -> LocalBoxFuture<'a, io::Result<usize>> {
        let bytes = self.unread.split();
        into.extend_from_slice(&bytes);
        Box::pin(ready(Ok(bytes.len())))
    }

    fn write<'a>(&'a mut self, bytes: &'a [u8]) -> LocalBoxFuture<'a, io::Result<()>> {
        Box::pin(ready(self.answer_all(bytes).ok_or(io::ErrorKind::InvalidData.into())))
    }

    fn start_tls(self: Box<Self>) -> LocalBoxFuture<'static, io::Result<Box<dyn Stream>>> {
        Box::pin(ready(Err(io::ErrorKind::Unsupported.into())))
    }
}
