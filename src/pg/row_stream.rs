//! The rows of one statement, handed on as they arrive. Nothing is read ahead, so a slow consumer
//! holds Postgres back.

use bytes::BytesMut;
use postgres_protocol::message::backend::Message;

use super::{Column, Connection, Error, Reply, RowLimits, wire::Header};
use crate::memory::Hold;

/// Rows are handed on in batches of up to this many bytes. A longer row is handed on value by
/// value.
const PIECE_BYTES: usize = 32 * 1024;
/// A value that is longer than this is always handed on in pieces.
const MOST_HELD_BYTES: usize = 2 * 1024 * 1024;

pub struct RowStream {
    connection: Connection,
    width: usize,
    pub appetite: Appetite,
    /// How many values of the current long row are still to be read.
    values_left: usize,
    /// How many bytes of the current long value are still to be read.
    bytes_left: usize,
}

/// Says how much the consumer can take at a time, since its output for a row may be many times
/// larger than the row.
#[derive(Default)]
pub struct Appetite {
    /// How many bytes the consumer adds to each row, whatever the row holds.
    pub bytes_for_each_row: usize,
    /// For each column whose long values the consumer needs whole, this is the most memory that
    /// such a value takes, as a multiple of its length. The long values of other columns come in
    /// pieces.
    pub growth: Vec<Option<usize>>,
}

pub enum Arrival {
    Columns(Vec<Column>),
    Cells(Cells),
    /// The next value is long, and other requests hold too much memory just now. Ask again later.
    NoRoom,
    /// The rows have ended, and this is the rest of the reply.
    End(Reply),
}

/// Values in the order of their rows and columns.
pub struct Cells {
    bytes: BytesMut,
    layout: Layout,
    /// This also reserves memory for the output that is made of a long value, so keep the `Cells`
    /// until that output has been passed on.
    _hold: Hold,
}

/// A value in Postgres's text form.
#[derive(Clone, Copy)]
pub enum Cell<'a> {
    Null,
    Whole(&'a [u8]),
    /// A piece of a long value, which may end in the middle of a character.
    Piece {
        bytes: &'a [u8],
        is_first: bool,
        is_last: bool,
    },
}

enum Layout {
    /// The bytes are whole DataRow frames.
    Rows {
        width: usize,
    },
    Null,
    Whole,
    Piece {
        is_first: bool,
        is_last: bool,
    },
}

impl RowStream {
    /// One statement must have been sent on `connection`, and its reply must still be unread.
    pub fn new(connection: Connection) -> Self {
        Self { connection, width: 0, appetite: Appetite::default(), values_left: 0, bytes_left: 0 }
    }

    /// The connection is usable again only after `Arrival::End`.
    pub fn into_connection(self) -> Connection {
        self.connection
    }

    pub async fn next(&mut self) -> Result<Arrival, Error> {
        if self.bytes_left > 0 {
            return self.piece(false).await;
        } else if self.values_left > 0 {
            return self.value().await;
        }
        let wire = &mut self.connection.wire;
        loop {
            let header = wire.next_header().await?;
            match header.tag {
                b'D' if header.length <= PIECE_BYTES => {
                    wire.wait_for(Header::BYTES + header.length).await?;
                    let length = length_of_rows(wire.all_arrived(), &self.appetite);
                    let bytes = wire.take(length).await?;
                    return Ok(cells(bytes, Layout::Rows { width: self.width }));
                }
                b'D' => {
                    wire.header().await?;
                    self.values_left = u16::from_be_bytes(wire.array().await?).into();
                    if self.values_left != self.width || self.width == 0 {
                        return Err(Error::malformed_row());
                    }
                    return self.value().await;
                }
                b'T' => {
                    wire.header().await?;
                    let Message::RowDescription(body) = wire.message(header).await? else {
                        return Err(Error::malformed_row());
                    };
                    let columns = Column::all_in(&body)?;
                    self.width = columns.len();
                    return Ok(Arrival::Columns(columns));
                }
                b'1' | b'2' | b'N' | b'S' | b'A' => {
                    wire.skip(Header::BYTES + header.length).await?
                }
                _ => return self.connection.receive(|_| RowLimits::NONE).await.map(Arrival::End),
            }
        }
    }

    async fn value(&mut self) -> Result<Arrival, Error> {
        let wire = &mut self.connection.wire;
        let length = usize::try_from(i32::from_be_bytes(wire.peek().await?));
        let growth = self.appetite.growth.get(self.width - self.values_left).copied().flatten();
        let hold = match (length, growth) {
            (Ok(length @ PIECE_BYTES..=MOST_HELD_BYTES), Some(growth)) => {
                let Ok(hold) = Hold::for_download(length * growth) else {
                    return Ok(Arrival::NoRoom);
                };
                Some(hold)
            }
            _ => None,
        };
        wire.skip(size_of::<i32>()).await?;
        self.values_left -= 1;
        match (length, hold) {
            (Err(_), _) => Ok(cells(BytesMut::new(), Layout::Null)),
            (Ok(length), Some(_hold)) => {
                // The value gets a buffer of its own, since the wire's buffer would stay this
                // large.
                let mut bytes = BytesMut::with_capacity(length);
                wire.consume(length, |piece| bytes.extend_from_slice(piece)).await?;
                Ok(Arrival::Cells(Cells { bytes, layout: Layout::Whole, _hold }))
            }
            (Ok(length @ ..PIECE_BYTES), None) => {
                Ok(cells(wire.take(length).await?, Layout::Whole))
            }
            (Ok(length), None) => {
                self.bytes_left = length;
                self.piece(true).await
            }
        }
    }

    async fn piece(&mut self, is_first: bool) -> Result<Arrival, Error> {
        let bytes = self.connection.wire.take(self.bytes_left.min(PIECE_BYTES)).await?;
        self.bytes_left -= bytes.len();
        Ok(cells(bytes, Layout::Piece { is_first, is_last: self.bytes_left == 0 }))
    }
}

impl Cells {
    /// Passes each value to `visit`. Gives `None` if a row is malformed.
    pub fn visit(&self, mut visit: impl FnMut(Cell)) -> Option<()> {
        let bytes = &*self.bytes;
        match self.layout {
            Layout::Rows { width } => return visit_rows(bytes, width, visit),
            Layout::Null => visit(Cell::Null),
            Layout::Whole => visit(Cell::Whole(bytes)),
            Layout::Piece { is_first, is_last } => visit(Cell::Piece { bytes, is_first, is_last }),
        }
        Some(())
    }
}

fn visit_rows(mut rest: &[u8], width: usize, mut visit: impl FnMut(Cell)) -> Option<()> {
    while let Some((row, later)) = split_row(rest) {
        let (&count, mut values) = row.split_first_chunk()?;
        (usize::from(u16::from_be_bytes(count)) == width).then_some(())?;
        for _ in 0..width {
            let (&length, after) = values.split_first_chunk()?;
            let length = usize::try_from(i32::from_be_bytes(length));
            let (value, after) = after.split_at_checked(length.unwrap_or(0))?;
            visit(if length.is_ok() { Cell::Whole(value) } else { Cell::Null });
            values = after;
        }
        rest = values.is_empty().then_some(later)?;
    }
    Some(())
}

fn cells(bytes: BytesMut, layout: Layout) -> Arrival {
    Arrival::Cells(Cells { bytes, layout, _hold: Hold::default() })
}

/// Gives the length of one batch: the first row, and as many of the rows that have arrived after it
/// as fit in `PIECE_BYTES`.
fn length_of_rows(arrived: &[u8], appetite: &Appetite) -> usize {
    let (mut rest, mut weight) = (arrived, 0);
    while let Some((row, later)) = split_row(rest) {
        let is_first = weight == 0;
        weight += Header::BYTES + row.len() + appetite.bytes_for_each_row;
        if weight > PIECE_BYTES && !is_first {
            break;
        }
        rest = later;
    }
    arrived.len() - rest.len()
}

/// Splits `bytes` into the body of its first DataRow and whatever follows that row.
fn split_row(bytes: &[u8]) -> Option<(&[u8], &[u8])> {
    let (&header, rest) = bytes.split_first_chunk()?;
    rest.split_at_checked(Header::read(header).filter(|header| header.tag == b'D')?.length)
}
