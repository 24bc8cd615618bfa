//! The rows of one statement, kept within limits.

use fallible_iterator::FallibleIterator;
use postgres_protocol::{Oid, message::backend::RowDescriptionBody};

use super::{Error, RawValue, wire::Wire};

#[derive(Debug, Clone)]
pub struct Column {
    pub name: String,
    pub type_oid: Oid,
}

#[derive(Debug, Clone, Copy)]
pub struct RowLimits {
    /// This many rows are skipped before any is kept.
    pub skip: usize,
    pub rows: usize,
    /// No further row is kept once this much is held.
    pub bytes: usize,
    /// A value that is longer than this keeps only its first `cut_value_bytes`.
    pub value_bytes: usize,
    pub cut_value_bytes: usize,
    pub overflow: Overflow,
}

/// What to do about the rows that are not kept.
#[derive(Debug, Clone, Copy, PartialEq)]
pub enum Overflow {
    /// Read them all, so that the statement runs to its end.
    Drain,
    /// Give up the connection when that is cheaper than reading on.
    Abandon,
}

#[derive(Debug, Default)]
pub struct ResultSet {
    pub columns: Vec<Column>,
    /// Postgres's command tag, such as `UPDATE 3`. It is empty if the statement did not finish.
    pub tag: String,
    /// How many rows arrived, whether or not they were kept.
    pub rows_seen: usize,
    rows_kept: usize,
    bytes: Vec<u8>,
    values: Vec<Span>,
}

#[derive(Debug, Clone, Copy)]
struct Span {
    start: u32,
    kept: u32,
    /// The value's full length, which is negative for NULL, as on the wire.
    length: i32,
}

/// Once a very wide row has used up the limit, each of its remaining values still keeps this much.
const LEAST_VALUE_BYTES: usize = 64;
/// Each kept value counts as this many bytes more, so that a flood of NULLs is bounded too.
const SPAN_WEIGHT: usize = 4;

impl Column {
    pub(super) fn all_in(description: &RowDescriptionBody) -> Result<Vec<Self>, Error> {
        let columns = description
            .fields()
            .map(|field| Ok(Self { name: field.name().to_owned(), type_oid: field.type_oid() }));
        columns.collect().map_err(Error::protocol)
    }
}

impl RowLimits {
    /// Keeps no row, and lets the statement finish.
    pub const NONE: Self = Self::whole_values(0);

    pub const fn whole_values(bytes: usize) -> Self {
        Self {
            skip: 0,
            rows: usize::MAX,
            bytes,
            value_bytes: bytes,
            cut_value_bytes: 0,
            overflow: Overflow::Drain,
        }
    }
}

impl ResultSet {
    pub fn rows_kept(&self) -> usize {
        self.rows_kept
    }

    pub fn row(&self, index: usize) -> impl Iterator<Item = RawValue<'_>> {
        let width = self.columns.len();
        let spans = self.values.get(index * width..(index + 1) * width).unwrap_or_default();
        spans.iter().map(|span| {
            let start = span.start as usize;
            let head = self.bytes.get(start..start + span.kept as usize).unwrap_or_default();
            match usize::try_from(span.length) {
                Err(_) => RawValue::Null,
                Ok(length) if length == head.len() => RawValue::Whole(head),
                Ok(length) => RawValue::Cut { head, length },
            }
        })
    }

    /// Copies the given columns of the first `rows` rows that were kept.
    pub(crate) fn part(&self, columns: &[usize], rows: usize) -> Self {
        let rows = rows.min(self.rows_kept);
        let mut part = Self { rows_seen: rows, rows_kept: rows, ..Self::default() };
        part.columns.extend(columns.iter().filter_map(|&index| self.columns.get(index)).cloned());
        for row in self.values.chunks(self.columns.len().max(1)).take(rows) {
            for span in columns.iter().filter_map(|&index| row.get(index)) {
                let kept = span.start as usize..(span.start + span.kept) as usize;
                part.values.push(Span { start: part.bytes.len() as u32, ..*span });
                part.bytes.extend_from_slice(self.bytes.get(kept).unwrap_or_default());
            }
        }
        part
    }

    /// Gives the number at the end of the tag, which counts the rows that were changed or produced.
    pub fn tag_count(&self) -> Option<u64> {
        self.tag.rsplit(' ').next()?.parse().ok()
    }

    pub(super) fn wants_row(&self, limits: &RowLimits) -> bool {
        self.rows_seen >= limits.skip
            && self.rows_kept < limits.rows
            && self.weight() < limits.bytes
    }

    /// Reads the body of a DataRow. A row that has not fully arrived is read value by value.
    pub(super) async fn read_row(
        &mut self,
        wire: &mut Wire,
        length: usize,
        limits: &RowLimits,
    ) -> Result<(), Error> {
        let malformed = Error::malformed_row;
        if let Some(body) = wire.arrived(length) {
            let before = self.weight();
            self.add_row(body, limits).ok_or_else(malformed)?;
            wire.make_room(self.weight() - before)?;
            return wire.skip(length).await;
        }
        let mut left = length.checked_sub(2).ok_or_else(malformed)?;
        if usize::from(u16::from_be_bytes(wire.array().await?)) != self.columns.len() {
            return Err(malformed());
        }
        for _ in 0..self.columns.len() {
            left = left.checked_sub(4).ok_or_else(malformed)?;
            let length = i32::from_be_bytes(wire.array().await?);
            let size = usize::try_from(length).unwrap_or(0);
            left = left.checked_sub(size).ok_or_else(malformed)?;

            let kept = self.add_span(length, size, limits);
            wire.make_room(kept + SPAN_WEIGHT)?;
            // Growing the buffer piece by piece would take up to twice as much memory.
            self.bytes.reserve(kept);
            wire.consume(kept, |piece| self.bytes.extend_from_slice(piece)).await?;
            if kept < size {
                wire.skip(size - kept).await?;
            }
        }
        self.rows_kept += 1;
        if left == 0 { Ok(()) } else { Err(malformed()) }
    }

    /// Keeps a row that has fully arrived. Gives `None` if the row is malformed.
    fn add_row(&mut self, body: &[u8], limits: &RowLimits) -> Option<()> {
        let (&count, mut rest) = body.split_first_chunk()?;
        if usize::from(u16::from_be_bytes(count)) != self.columns.len() {
            return None;
        }
        for _ in 0..self.columns.len() {
            let (&length, after) = rest.split_first_chunk()?;
            let length = i32::from_be_bytes(length);
            let (value, after) = after.split_at_checked(usize::try_from(length).unwrap_or(0))?;
            let kept = self.add_span(length, value.len(), limits);
            self.bytes.extend_from_slice(value.get(..kept)?);
            rest = after;
        }
        self.rows_kept += 1;
        rest.is_empty().then_some(())
    }

    /// Records a value's place, and returns how many of its bytes the caller must then append.
    fn add_span(&mut self, length: i32, size: usize, limits: &RowLimits) -> usize {
        let kept = self.share_of(size, limits);
        self.values.push(Span { start: self.bytes.len() as u32, kept: kept as u32, length });
        kept
    }

    fn share_of(&self, size: usize, limits: &RowLimits) -> usize {
        // The row that crosses the limit may finish, unless it is far larger than the limit.
        if self.weight() > 2 * limits.bytes {
            size.min(LEAST_VALUE_BYTES)
        } else if size > limits.value_bytes {
            size.min(limits.cut_value_bytes)
        } else {
            size
        }
    }

    fn weight(&self) -> usize {
        self.bytes.len() + self.values.len() * SPAN_WEIGHT
    }
}
