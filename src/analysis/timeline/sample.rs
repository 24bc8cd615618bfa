//! Takes one sample, and keeps what has happened since the last.

use std::time::Duration;

use serde::{Deserialize, Serialize};

use super::{
    Error, History,
    changes::{Change, Event},
    merging,
    migrations::Migrations,
    objects::Objects,
    server::Server,
    shelf::{KEPT_MS, Listed},
    slice::Slice,
    texts::{TEXT_CHARS, Texts},
    usage::Usage,
};
use crate::{
    analysis::{
        recorded::{Counters, Progress, Source, Unavailable},
        workload::{Gap, GapCause, Sessions, Span},
    },
    db::{self, Reader},
};

/// A sample may be this late, beyond twice the interval, before its slice counts as a gap.
const LATENESS: Duration = Duration::from_secs(3);

/// All that the next sample is compared with.
#[derive(Serialize, Deserialize, Default)]
pub struct Last {
    server: Server,
    pub counters: Option<Counters>,
    /// This is `None` if there are too many.
    pub objects: Option<Objects>,
    usage: Usage,
    migrations: Migrations,
    texts: Texts,
}

impl History<'_> {
    /// Does nothing if the last sample is younger than `unless_within`.
    pub async fn sample(
        &self,
        source: &Source,
        reader: &mut Reader<'_>,
        unless_within: Duration,
    ) -> Result<(), Error> {
        let last_ms = self.shelf.index()?.last_ms;
        if last_ms
            .is_some_and(|last_ms| reader.now_ms() <= last_ms + unless_within.as_millis() as u64)
        {
            return Ok(());
        }
        let last = self.last()?;
        let sessions = Sessions::look(reader).await?;
        let mut counters = if_available(Counters::read(source, reader).await)?;
        let now_ms = reader.now_ms();
        let progress = match last.counters.as_ref().zip(counters.as_mut()) {
            Some((earlier, later)) => {
                let has_text = |id| last.texts.has(id);
                let progress =
                    Progress::between((source, reader), earlier, later, TEXT_CHARS, has_text).await;
                if_available(progress)?.map_or(Err(GapCause::NotRecorded), |found| {
                    found.ok_or(GapCause::NotComparable)
                })
            }
            None => Err(GapCause::NotRecorded),
        };
        let mut next = Last { counters, ..last.next_of_catalogue(reader).await? };

        // From here on nothing is awaited, so the sample is saved whole, and only if no other was saved meanwhile.
        let mut index = self.shelf.index()?;
        if index.last_ms != last_ms {
            return Ok(());
        }
        let span = last_ms
            .filter(|last_ms| last_ms + KEPT_MS > now_ms)
            .map(|from| Span { from, to: now_ms });
        let mut slice = span.map(|span| next.slice_since(&last, span)).unwrap_or_default();
        next.texts = last.texts;
        if let Some(span) = span {
            let is_unsampled = Duration::from_millis(span.ms()) > 2 * self.interval + LATENESS;
            slice.details.sessions = sessions;
            match progress {
                Ok(progress) => {
                    next.texts.update(&self.shelf, &progress.runs, &progress.texts, now_ms)?;
                    slice.add_statements(progress, Listed { span, is_unsampled });
                }
                Err(cause) => slice.details.gaps.push(Gap { span, cause }),
            }
            slice.trim();
            self.shelf.put_slice(span, &slice)?;
            index.slices.push(Listed { span, is_unsampled });
        }
        index.last_ms = Some(now_ms);
        merging::tidy(&self.shelf, &mut index, now_ms)?;
        self.shelf.put("last", &next)?;
        self.shelf.put_index(&index)
    }

    pub(super) fn last(&self) -> Result<Last, Error> {
        self.shelf.get("last")
    }
}

impl Last {
    /// Reads all but the statements.
    async fn next_of_catalogue(&self, reader: &mut Reader<'_>) -> Result<Self, db::Error> {
        // The fingerprint is read first, so a change that comes after it is noticed the next time.
        let server = Server::read(reader).await?;
        let objects = match server.fingerprint == self.server.fingerprint {
            true => self.objects.clone(),
            false => Objects::read(reader, self.objects.as_ref()).await?,
        };
        let usage = match &objects {
            Some(objects) => Usage::read(reader, objects, &self.usage).await?,
            None => Usage::default(),
        };
        let migrations = Migrations::read(reader, &self.migrations).await?;
        Ok(Self { server, objects, usage, migrations, ..Self::default() })
    }

    fn slice_since(&self, earlier: &Self, span: Span) -> Slice {
        let mut slice = Slice::default();
        let changes = &mut slice.details.changes;
        *changes = self.server.changes_since(&earlier.server, span);
        let Some((objects, earlier_objects)) = self.objects.as_ref().zip(earlier.objects.as_ref())
        else {
            return slice;
        };
        let is_same_server = self.server.follows(&earlier.server);
        let has_gained_rows =
            |oid| is_same_server && self.usage.has_gained_rows(&earlier.usage, oid);
        changes.extend(self.migrations.changes_since(
            &earlier.migrations,
            span,
            objects,
            has_gained_rows,
        ));
        changes.extend(objects.changes_since(earlier_objects, span));
        if is_same_server {
            slice.details.uses = self.usage.since(&earlier.usage);
        }
        slice
    }
}

impl Slice {
    fn add_statements(&mut self, progress: Progress, Listed { span, is_unsampled }: Listed) {
        let (details, (lost, counted)) = (&mut self.details, span.split_at_reset(&progress));
        let reset = Span { from: counted.from, to: counted.from };
        details.changes.extend(lost.map(|_| Change::of_server(reset, "", Event::StatisticsReset)));
        details.gaps.extend(lost);
        details
            .gaps
            .extend(is_unsampled.then_some(Gap { span: counted, cause: GapCause::CountedWhole }));
        details.counted_ms = counted.ms();
        details.total_ms = progress.total_ms;
        details.may_lack_calls = progress.may_lack_calls;
        self.runs = progress.runs;
    }
}

/// A database without `pg_stat_statements` still has its changes recorded.
fn if_available<T>(read: Result<T, Unavailable>) -> Result<Option<T>, db::Error> {
    match read {
        Err(Unavailable::Failed(error)) => Err(error),
        read => Ok(read.ok()),
    }
}
