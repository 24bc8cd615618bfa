//! How tables and indexes were scanned, and how they grew.

use std::cmp::Reverse;

use serde::{Deserialize, Serialize};

use super::{
    changes::{Change, Event, Kind},
    objects::{MOST_OBJECTS, Objects},
};
use crate::{
    analysis::workload::Span,
    db::{Error, Packed, Reader},
    sql::array_of,
};

/// Measuring opens the relation, which is most of what a sample would cost. So only so many are measured again
/// each time, those of the tables with the most writes first. More are measured if they are new.
const MOST_MEASURED_AGAIN: usize = 400;
const MOST_MEASURED_NEW: usize = 6_000;
const SIZES: &str = "
    SELECT coalesce(json_agg(json_build_array(oid::int8, pg_relation_size(oid))), '[]')::text AS packed
    FROM unnest($1::oid[]) oid WHERE oid NOT IN (TABLE locked)";

const LEAST_GROWTH_BYTES: u64 = 1024 * 1024;
const LEAST_SCANNED_ROWS: u64 = 100_000;
const LEAST_INDEX_SCANS: u64 = 100;
/// A connection can keep its scans to itself for this long, so a shorter time without any proves nothing.
const LEAST_IDLE_MS: u64 = 10_000;

/// The counters of each table and index, in the order of their oids.
#[derive(Serialize, Deserialize, Default)]
pub struct Usage(Vec<Counted>);

#[derive(Serialize, Deserialize, Default, Clone, Copy)]
struct Counted {
    oid: u32,
    file: u32,
    scans: u64,
    rows_scanned: u64,
    writes: u64,
    live_rows: u64,
    analyses: u64,
    size: Option<Size>,
}

#[derive(Serialize, Deserialize, Clone, Copy)]
struct Size {
    bytes: u64,
    /// These were the relation's file, and its table's count of writes, when it was measured.
    file: u32,
    writes: u64,
}

/// What one table or index did in a slice.
#[derive(Serialize, Deserialize, Clone, Copy)]
pub struct Use {
    pub oid: u32,
    scans: u64,
    rows_scanned: u64,
    was_analysed: bool,
    /// These are its bytes before and after, if they differ.
    sizes: Option<(u64, u64)>,
}

impl Usage {
    pub async fn read(
        reader: &mut Reader<'_>,
        objects: &Objects,
        earlier: &Self,
    ) -> Result<Self, Error> {
        let limit = (2 * MOST_OBJECTS).to_string();
        let mut all: Vec<Counted> =
            Packed::only(reader.records(include_str!("usage.sql"), &[Some(&limit)]).await?);
        all.retain(|counted| objects.get(counted.oid).is_some());
        all.sort_by_key(|counted| counted.oid);
        all.iter_mut()
            .for_each(|counted| counted.size = earlier.get(counted.oid).and_then(|then| then.size));
        let mut usage = Self(all);

        let writes_to = |usage: &Self, oid| Some(usage.get(objects.get(oid)?.table)?.writes);
        let mut due: Vec<(u64, u32)> = Vec::new();
        for Counted { oid, file, size, .. } in &usage.0 {
            let Some((size, writes)) = size.zip(writes_to(&usage, *oid)) else { continue };
            let staleness =
                if size.file == *file { writes.abs_diff(size.writes) } else { u64::MAX };
            due.extend((staleness > 0).then_some((staleness, *oid)));
        }
        due.sort_by_key(|(staleness, _)| Reverse(*staleness));
        let new =
            usage.0.iter().filter(|counted| counted.size.is_none()).map(|counted| counted.oid);
        let again = due.iter().map(|(_, oid)| *oid).take(MOST_MEASURED_AGAIN);
        let oids: Vec<u32> = new.take(MOST_MEASURED_NEW).chain(again).collect();
        if oids.is_empty() {
            return Ok(usage);
        }
        let sizes = reader.records_around_locks(SIZES, &[Some(&array_of(oids))]).await?;
        for (oid, bytes) in Packed::<(u32, Option<u64>)>::only(sizes) {
            let writes = writes_to(&usage, oid).unwrap_or_default();
            if let Some(counted) = usage.place_of(oid).and_then(|place| usage.0.get_mut(place)) {
                counted.size = bytes.map(|bytes| Size { bytes, file: counted.file, writes });
            }
        }
        Ok(usage)
    }

    /// A counter that has gone down was reset, and so is all of this time.
    pub fn since(&self, earlier: &Self) -> Vec<Use> {
        let uses = self.0.iter().filter_map(|now| {
            let then = earlier.get(now.oid)?;
            let added = |now: u64, then: u64| now.checked_sub(then).unwrap_or(now);
            let sizes = then.size.zip(now.size).map(|(then, now)| (then.bytes, now.bytes));
            Some(Use {
                oid: now.oid,
                scans: added(now.scans, then.scans),
                rows_scanned: added(now.rows_scanned, then.rows_scanned),
                was_analysed: added(now.analyses, then.analyses) > 0,
                sizes: sizes.filter(|(then, now)| then != now),
            })
        });
        uses.filter(|one| one.scans > 0 || one.was_analysed || one.sizes.is_some()).collect()
    }

    /// Whether rows were added to the table for good. A write that is rolled back leaves no live row.
    pub fn has_gained_rows(&self, earlier: &Self, oid: u32) -> bool {
        let pair = self.get(oid).zip(earlier.get(oid));
        pair.is_some_and(|(now, then)| now.writes > then.writes && now.live_rows > then.live_rows)
    }

    fn get(&self, oid: u32) -> Option<&Counted> {
        self.0.get(self.place_of(oid)?)
    }

    fn place_of(&self, oid: u32) -> Option<usize> {
        self.0.binary_search_by_key(&oid, |counted| counted.oid).ok()
    }
}

impl Use {
    /// Leaves one for each relation, in the order of their oids. Of those of one relation, the earliest must come first.
    pub fn combine(uses: &mut Vec<Self>) {
        uses.sort_by_key(|one| one.oid);
        uses.dedup_by(|next, kept| {
            if next.oid == kept.oid {
                kept.scans += next.scans;
                kept.rows_scanned += next.rows_scanned;
                kept.was_analysed |= next.was_analysed;
                kept.sizes = kept
                    .sizes
                    .or(next.sizes)
                    .zip(next.sizes.or(kept.sizes))
                    .map(|(first, last)| (first.0, last.1));
            }
            next.oid == kept.oid
        });
    }
}

/// Follows one relation through the slices of an earlier period and then of a window.
#[derive(Default)]
pub struct Course {
    earlier_scans: u64,
    earlier_rows: u64,
    scans: u64,
    rows: u64,
    /// This is the first slice in which it was scanned far more than before.
    heavy_from: Option<Span>,
    sizes: Option<(u64, u64)>,
    /// This is the slice in which it grew the most, with that growth.
    spurt: (u64, Span),
}

impl Course {
    pub fn add_earlier(&mut self, one: &Use) {
        self.earlier_scans += one.scans;
        self.earlier_rows += one.rows_scanned;
    }

    pub fn add(&mut self, one: &Use, span: Span, earlier_ms: u64) {
        self.scans += one.scans;
        self.rows += one.rows_scanned;
        if self.heavy_from.is_none()
            && is_far_more(one.rows_scanned, span.ms(), self.earlier_rows, earlier_ms)
        {
            self.heavy_from = Some(span);
        }
        if let Some((before, after)) = one.sizes {
            self.sizes = Some((self.sizes.map_or(before, |(first, _)| first), after));
            if after.saturating_sub(before) > self.spurt.0 {
                self.spurt = (after - before, span);
            }
        }
    }

    /// Says what stands out. The window begins with the slice `first`.
    pub fn events(
        &self,
        kind: Kind,
        first: Span,
        ms: u64,
        earlier_ms: u64,
    ) -> impl Iterator<Item = (Span, Event)> {
        let grown = self.sizes.filter(|(from, to)| *to >= from + LEAST_GROWTH_BYTES.max(from / 4));
        let grown = grown.map(|(from_bytes, to_bytes)| {
            (self.spurt.1, Event::Grown { kind, from_bytes, to_bytes })
        });
        let is_scanned = self.rows >= LEAST_SCANNED_ROWS
            && is_far_more(self.rows, ms, self.earlier_rows, earlier_ms);
        let scanned = self.heavy_from.filter(|_| is_scanned).map(|span| {
            let (from_rows, to_rows) =
                (each_second(self.earlier_rows, earlier_ms), each_second(self.rows, ms));
            (span, Event::Scanned { from_rows, to_rows })
        });
        let is_idle = kind == Kind::Index
            && ms > LEAST_IDLE_MS
            && self.scans == 0
            && self.earlier_scans >= LEAST_INDEX_SCANS;
        grown
            .into_iter()
            .chain(scanned)
            .chain(is_idle.then_some((first, Event::FellIdle { scans: self.earlier_scans })))
    }
}

/// Gives a change for each table that was analysed in a slice. That is routine, and matters only beside a regression.
pub fn analyses(uses: &[Use], objects: &Objects, span: Span) -> impl Iterator<Item = Change> {
    let tables = uses.iter().filter(|one| one.was_analysed).filter_map(|one| objects.get(one.oid));
    tables.map(move |table| objects.change(table, span, Event::Analysed))
}

fn is_far_more(rows: u64, ms: u64, earlier_rows: u64, earlier_ms: u64) -> bool {
    earlier_ms > 0 && each_second(rows, ms) > 10.0 * each_second(earlier_rows, earlier_ms)
}

fn each_second(count: u64, ms: u64) -> f64 {
    count as f64 * 1000.0 / ms.max(1) as f64
}
