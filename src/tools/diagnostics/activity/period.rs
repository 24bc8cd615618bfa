//! The period that a call asks about: the next few seconds, or a window of the history.

use std::time::Duration;

use serde::Deserialize;

use super::{
    period_wording,
    query_text::{self, FETCHED_CHARS},
};
use crate::{
    analysis::{
        recorded::{Counters, Source, Unavailable},
        timeline::{self, BadMoment, History, Moment, Review},
        workload::{Choice, Span, Workload, Zone, watch},
    },
    db::Reader,
    output::Failure,
    toolbox::{Call, recorded},
};

/// A window that ends now gets a sample of its own, unless the last is this young.
const FRESH_ENOUGH: Duration = Duration::from_secs(1);

pub enum Asked {
    Watch(Duration),
    Window { since: Moment, until: Option<Moment> },
}

pub struct Period {
    pub origin: Origin,
    pub asked: Span,
    pub zone: Zone,
    /// The texts in it have been masked. After a watch, it has only the workload.
    pub review: Review,
    /// These say what the figures lack, and how the arguments were read.
    pub notes: Vec<String>,
}

#[derive(Clone, Copy, PartialEq)]
pub enum Origin {
    Watch,
    History,
    HistoryIsOff,
    /// History is on, and the deployment has no Durable Object to keep it.
    NoStore,
}

#[derive(Deserialize)]
struct Arguments<'a> {
    order_by: &'a str,
    query_id: Option<&'a str>,
    sample_seconds: Option<u64>,
    since: Option<&'a str>,
    until: Option<&'a str>,
}

pub fn needs_history(call: &Call) -> bool {
    call.settings.history_interval.is_some()
        && matches!(Asked::of(call), Ok(Some(Asked::Window { .. })))
}

impl Asked {
    pub fn of(call: &Call) -> Result<Option<Self>, Failure> {
        let Arguments { sample_seconds, since, until, .. } = call.arguments()?;
        let moment = |name, text| Moment::parse(text).ok_or_else(|| no_time(name));
        match (sample_seconds.filter(|seconds| *seconds > 0), since, until) {
            (None, None, None) => Ok(None),
            (Some(seconds), None, None) => Ok(Some(Self::Watch(Duration::from_secs(seconds)))),
            (None, Some(since), until) => Ok(Some(Self::Window {
                since: moment("since", since)?,
                until: until.map(|until| moment("until", until)).transpose()?,
            })),
            (None, None, Some(_)) => {
                Err(Failure::new("`until` needs `since`, to say where the window starts."))
            }
            (Some(_), ..) => Err(Failure::new(
                "`sample_seconds` watches from now on, and `since` and `until` look back.",
            )
            .advise("Pass one or the other.")),
        }
    }
}

impl Period {
    pub async fn read(
        call: &Call<'_>,
        reader: &mut Reader<'_>,
        source: &Source,
        asked: Asked,
    ) -> Result<Self, Failure> {
        let Arguments { order_by, query_id, .. } = call.arguments()?;
        let choice = Choice { order_by, only: query_id.map(recorded::id_of).transpose()? };
        let zone = Zone::read(reader).await?;
        let mut period = Self {
            origin: Origin::Watch,
            asked: Span::default(),
            zone,
            review: Review::default(),
            notes: Vec::new(),
        };
        let unavailable = match asked {
            Asked::Watch(time) => {
                let (workload, unavailable) =
                    watch((source, reader), time, &choice, FETCHED_CHARS).await?;
                (period.asked, period.review.workload) = (workload.period, Some(workload));
                unavailable
            }
            Asked::Window { since, until } => {
                period.find_window(reader, &since, until.as_ref()).await?;
                period.look_back(call, reader, source, &choice).await?;
                period.fault(reader, source).await
            }
        };
        if let Some(unavailable) = unavailable {
            period.notes.push(format!(
                "No statements are recorded: {}",
                recorded::why_unavailable(unavailable)?
            ));
        }
        period.notes.extend(recorded::why_not_recording(source));
        period.notes.extend(
            choice
                .only
                .map(|id| format!("Only the statement {id} is listed, if it ran in this period.")),
        );
        period.notes.extend(period_wording::notes(&period));
        period.mask_texts(call);
        Ok(period)
    }

    pub fn workload(&self) -> Option<&Workload> {
        self.review.workload.as_ref()
    }

    pub fn text_of(&self, id: i64) -> Option<&str> {
        self.workload()?.texts.get(&id).map(String::as_str)
    }

    /// Gives how many statements of other roles this login may not see.
    pub fn hidden(&self) -> usize {
        self.workload().map_or(0, |workload| workload.hidden)
    }

    async fn find_window(
        &mut self,
        reader: &mut Reader<'_>,
        since: &Moment,
        until: Option<&Moment>,
    ) -> Result<(), Failure> {
        let zone = &self.zone;
        self.asked = Moment::window(reader, since, until).await?.map_err(|bad| match bad {
            BadMoment::Since => no_time("since"),
            BadMoment::Until => no_time("until"),
            BadMoment::NotBefore { since_ms, until_ms } => Failure::new(format!(
                "`since` was read as {}, which is not before the window's end, {}.",
                zone.iso(since_ms),
                zone.iso(until_ms)
            ))
            .advise(format!(
                "A time with no offset is in {}. `2h` means two hours ago.",
                zone.name
            )),
        })?;
        if since.depends_on_zone() || until.is_some_and(Moment::depends_on_zone) {
            let (from, to) = (zone.iso(self.asked.from), zone.iso(self.asked.to));
            self.notes.push(format!(
                "The window was read as {from} to {to}. The session's zone is {}.",
                zone.name
            ));
        }
        Ok(())
    }

    async fn look_back(
        &mut self,
        call: &Call<'_>,
        reader: &mut Reader<'_>,
        source: &Source,
        choice: &Choice<'_>,
    ) -> Result<(), Failure> {
        let Some((interval, store)) = call.settings.history_interval.zip(call.store()) else {
            self.origin =
                call.settings.history_interval.map_or(Origin::HistoryIsOff, |_| Origin::NoStore);
            return Ok(());
        };
        self.origin = Origin::History;
        let history = History::open(store, reader, interval).await?;
        let unless_within =
            FRESH_ENOUGH.max(Duration::from_millis(reader.now_ms().saturating_sub(self.asked.to)));
        match history.sample(source, reader, unless_within).await {
            // A database that is too busy for a sample is the very one whose history is wanted.
            Err(timeline::Error::Database(error))
                if matches!(error.sqlstate(), Some("57014" | "55P03")) =>
            {
                self.notes.push(
                    "A sample timed out just now, so the figures end with the one before.".into(),
                );
            }
            sampled => sampled?,
        }
        self.review = history.review(self.asked, choice)?;
        Ok(())
    }

    /// A sample keeps only that it could not read the statements. If they still cannot be read, this says why.
    async fn fault(&self, reader: &mut Reader<'_>, source: &Source) -> Option<Unavailable> {
        match self.review.lacks_statements {
            true => Counters::read(source, reader).await.err(),
            false => source.fault(),
        }
    }

    fn mask_texts(&mut self, call: &Call) {
        let mut is_any_cut = false;
        if let Some(workload) = &mut self.review.workload {
            let listed: Vec<i64> =
                workload.ids().chain(self.review.load.ids.iter().copied()).collect();
            workload.texts.retain(|id, _| listed.contains(id));
            workload
                .texts
                .values_mut()
                .for_each(|text| is_any_cut |= query_text::shorten(call, text));
        }
        self.notes.extend(is_any_cut.then(|| query_text::SOME_ARE_CUT.into()));
        for change in &mut self.review.changes {
            if let timeline::Event::Dropped { definition: Some(definition), .. } = &mut change.event
            {
                *definition = recorded::masked(call, definition);
            }
        }
    }
}

fn no_time(argument: &str) -> Failure {
    Failure::new(format!("The argument `{argument}` is no time that can be read in just one way.")).advise(
        "Give an ISO time (2031-07-04T14:00Z), a time of day with its minutes (14:00), or how long ago with its unit (90m, 2h, 3d).",
    )
}
