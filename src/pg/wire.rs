//! Reads the protocol's frames from a stream. Whatever length a frame claims, only a bounded part
//! of it is ever held in memory.

use std::io;

use bytes::{Buf, BufMut, BytesMut};
use futures::future::LocalBoxFuture;
use postgres_protocol::message::backend::Message;

use super::{Error, ServerMessage, error::Field};
use crate::memory::Hold;

/// A byte stream that closes when it is dropped.
pub trait Stream {
    /// Appends what has arrived, and returns how much; 0 is the end of the stream.
    fn read<'a>(&'a mut self, into: &'a mut BytesMut) -> LocalBoxFuture<'a, io::Result<usize>>;

    fn write<'a>(&'a mut self, bytes: &'a [u8]) -> LocalBoxFuture<'a, io::Result<()>>;

    fn start_tls(self: Box<Self>) -> LocalBoxFuture<'static, io::Result<Box<dyn Stream>>>;
}

/// This exceeds the largest frame that is held whole: a description of 1,664 columns, about 136 KB.
const MAX_HELD_FRAME: usize = 256 * 1024;
/// A field of an error is cut at this length, since it can quote a value of any size.
const MAX_FIELD_BYTES: usize = 8 * 1024;
/// Postgres defines 18 kinds of field, so no real message has this many.
const MAX_FIELDS: usize = 32;

#[derive(Debug, Clone, Copy)]
pub(super) struct Header {
    pub tag: u8,
    /// The length of the body, without the header.
    pub length: usize,
}

pub(super) struct Wire {
    stream: Box<dyn Stream>,
    buffer: BytesMut,
    /// Reserves memory for the largest reply that has come over this connection.
    hold: Hold,
    /// How many bytes of the current reply have been kept.
    kept_bytes: usize,
}

impl Header {
    pub const BYTES: usize = 5;

    pub fn read([tag, length @ ..]: [u8; Self::BYTES]) -> Option<Self> {
        let length = usize::try_from(i32::from_be_bytes(length)).ok()?.checked_sub(4)?;
        Some(Self { tag, length })
    }
}

impl Wire {
    pub fn new(stream: Box<dyn Stream>) -> Self {
        Self { stream, buffer: BytesMut::new(), hold: Hold::default(), kept_bytes: 0 }
    }

    pub fn release_memory(&mut self) {
        self.hold = Hold::default();
        self.buffer = BytesMut::from(&*self.buffer);
    }

    pub fn begin_reply(&mut self) {
        self.kept_bytes = 0;
    }

    /// Asks for the memory to keep `length` more bytes of the reply.
    pub fn make_room(&mut self, length: usize) -> Result<(), Error> {
        self.kept_bytes = self.kept_bytes.saturating_add(length);
        self.hold.cover_reply(self.kept_bytes).map_err(|_| Error::no_room())
    }

    pub async fn write(&mut self, bytes: &[u8]) -> Result<(), Error> {
        Ok(self.stream.write(bytes).await?)
    }

    pub async fn header(&mut self) -> Result<Header, Error> {
        Header::read(self.array().await?).ok_or_else(no_length)
    }

    /// Like `header`, but leaves the bytes unconsumed.
    pub async fn next_header(&mut self) -> Result<Header, Error> {
        Header::read(self.peek().await?).ok_or_else(no_length)
    }

    /// Like `array`, but leaves the bytes unconsumed.
    pub async fn peek<const N: usize>(&mut self) -> Result<[u8; N], Error> {
        self.wait_for(N).await?;
        self.buffer.first_chunk().copied().ok_or(Error::Closed)
    }

    /// Waits until `length` bytes have arrived. They are all held in memory, so the caller must
    /// bound `length`.
    pub async fn wait_for(&mut self, length: usize) -> Result<(), Error> {
        while self.buffer.len() < length {
            self.fill().await?;
        }
        Ok(())
    }

    /// Waits for `length` bytes, and consumes them.
    pub async fn take(&mut self, length: usize) -> Result<BytesMut, Error> {
        self.wait_for(length).await?;
        Ok(self.buffer.split_to(length))
    }

    pub fn all_arrived(&self) -> &[u8] {
        &self.buffer
    }

    /// Reads the body of a frame whose kind is always small.
    pub async fn message(&mut self, header: Header) -> Result<Message, Error> {
        if header.length > MAX_HELD_FRAME {
            return Err(Error::protocol(format!("a frame claims {} bytes", header.length)));
        }
        let mut frame = BytesMut::with_capacity(5 + header.length);
        frame.put_u8(header.tag);
        frame.put_u32(header.length as u32 + 4);
        self.consume(header.length, |bytes| frame.put_slice(bytes)).await?;
        Message::parse(&mut frame).map_err(Error::protocol)?.ok_or(Error::Closed)
    }

    /// Reads the body of an error or a notice. Each field is cut by itself, so that a long field
    /// does not push out the later ones.
    pub async fn server_message(&mut self, header: Header) -> Result<ServerMessage, Error> {
        let mut message = ServerMessage::default();
        let mut field = Vec::new();
        let mut field_length = 0;
        self.consume(header.length, |bytes| {
            for piece in bytes.split_inclusive(|&byte| byte == 0) {
                let text = piece.strip_suffix(&[0]);
                let part = text.unwrap_or(piece);
                field.extend(part.iter().take(MAX_FIELD_BYTES.saturating_sub(field.len())));
                field_length += part.len();
                if text.is_none() {
                    continue;
                }
                if let Some((&code, kept)) = field.split_first()
                    && message.fields.len() < MAX_FIELDS
                {
                    let text = String::from_utf8_lossy(kept).into_owned();
                    message.fields.push(Field { code, text, length: field_length - 1 });
                }
                field.clear();
                field_length = 0;
            }
        })
        .await?;
        Ok(message)
    }

    pub async fn array<const N: usize>(&mut self) -> Result<[u8; N], Error> {
        loop {
            if let Some(&bytes) = self.buffer.first_chunk::<N>() {
                self.buffer.advance(N);
                return Ok(bytes);
            }
            self.fill().await?;
        }
    }

    /// Passes the next `length` bytes to `sink`, piece by piece as they arrive.
    pub async fn consume(
        &mut self,
        mut length: usize,
        mut sink: impl FnMut(&[u8]),
    ) -> Result<(), Error> {
        loop {
            let piece = self.buffer.get(..length).unwrap_or(&self.buffer);
            sink(piece);
            let taken = piece.len();
            self.buffer.advance(taken);
            length -= taken;
            if length == 0 {
                return Ok(());
            }
            self.fill().await?;
        }
    }

    /// Gives the next `length` bytes if they have all arrived, and leaves them unconsumed.
    pub fn arrived(&self, length: usize) -> Option<&[u8]> {
        self.buffer.get(..length)
    }

    pub async fn skip(&mut self, length: usize) -> Result<(), Error> {
        self.consume(length, |_| {}).await
    }

    async fn fill(&mut self) -> Result<(), Error> {
        match self.stream.read(&mut self.buffer).await? {
            0 => Err(Error::Closed),
            _ => Ok(()),
        }
    }
}

fn no_length() -> Error {
    Error::protocol("a frame has no valid length")
}
