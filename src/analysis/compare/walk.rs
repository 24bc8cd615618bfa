//! Goes through the suspects in batches, and keeps the differences that one reply can show.

use std::{borrow::Cow, collections::HashMap};

use futures::future::try_join;

use super::{
    Request,
    difference::{self, Difference},
    pairing::{Pair, Suspect},
    source::{Server, Source},
    stated::as_far_as_stated,
};
use crate::{
    db::catalogue::inventory::{Entry, Id},
    output::Failure,
};

/// A statement keeps its locks on the views that it prints.
const MOST_IN_BATCH: usize = 250;
const BATCH_BYTES: usize = 2_000_000;

#[derive(Default)]
pub struct Differences {
    pub listed: Vec<Difference>,
    /// How many came before the offset.
    pub skipped: usize,
    /// Whether it stopped for want of room.
    pub has_more: bool,
    pub has_cut_text: bool,
    /// Whether a lock that came after the digests were read hid a text.
    pub met_new_lock: bool,
}

/// What one side has of a batch.
struct Texts {
    entries: HashMap<Id, Vec<Entry>>,
    scripts: HashMap<u32, String>,
}

pub async fn walk(
    [from, to]: [&mut Source<'_>; 2],
    mut suspects: &[Suspect<'_>],
    &Request { offset, max_chars, text_chars, .. }: &Request,
) -> Result<Differences, Failure> {
    let oldest = from.server.version.min(to.server.version);
    let (mut found, mut chars) = (Differences::default(), 0);
    loop {
        // An object that one side lacks is one difference, and so can be passed unread.
        while let Some((first, rest)) = suspects.split_first()
            && first.pair.is_one_sided()
            && found.skipped < offset
        {
            (suspects, found.skipped) = (rest, found.skipped + 1);
        }
        let (batch, rest) = suspects.split_at_checked(batch_length(suspects)).unwrap_or_default();
        if batch.is_empty() {
            return Ok(found);
        }
        suspects = rest;
        let texts = try_join(fetch(from, 0, batch, oldest), fetch(to, 1, batch, oldest)).await?;
        let texts = [&texts.0, &texts.1];
        found.met_new_lock |= batch.iter().any(|Suspect { pair, .. }| {
            let mut all = entries(pair, texts).into_iter().flatten();
            !pair.is_one_sided() && pair.gaps() == [None, None] && all.any(|entry| entry.is_unread)
        });
        let servers = [&from.server, &to.server];
        for mut difference in batch.iter().flat_map(|one| differences(one, texts, servers)) {
            if found.skipped < offset {
                found.skipped += 1;
            } else if chars > max_chars {
                return Ok(Differences { has_more: true, ..found });
            } else {
                difference.withhold_secrets();
                found.has_cut_text |= difference.cut_to(text_chars);
                chars += difference.least_chars();
                found.listed.push(difference);
            }
        }
    }
}

pub fn batch_length(suspects: &[Suspect]) -> usize {
    let mut bytes = 0;
    let has_room = |suspect: &&Suspect| {
        let before = bytes;
        bytes += suspect.pair.objects().map(|object| object.size).max().unwrap_or(0);
        before < BATCH_BYTES
    };
    suspects.iter().take(MOST_IN_BATCH).take_while(has_room).count()
}

async fn fetch(
    source: &mut Source<'_>,
    side: usize,
    batch: &[Suspect<'_>],
    oldest: u32,
) -> Result<Texts, Failure> {
    let own =
        batch.iter().filter_map(|Suspect { pair, .. }| Some((pair, (*pair.sides.get(side)?)?)));
    let mut ids: Vec<Id> = own.clone().map(|(_, object)| object.id).collect();
    // An object can be a suspect twice.
    ids.sort_unstable();
    ids.dedup();
    let lone = own.filter(|(pair, object)| pair.is_one_sided() && object.is_relation);
    Ok(Texts {
        entries: source.entries(ids, oldest).await?,
        scripts: source.scripts(lone.map(|(_, object)| object.id.1).collect()).await?,
    })
}

fn entries<'t>(pair: &Pair, [from, to]: [&'t Texts; 2]) -> [&'t [Entry]; 2] {
    let [here, there] = pair.sides;
    [(here, from), (there, to)].map(|(object, texts)| {
        object
            .and_then(|object| texts.entries.get(&object.id))
            .map(Vec::as_slice)
            .unwrap_or_default()
    })
}

fn differences(suspect: &Suspect, texts: [&Texts; 2], servers: [&Server; 2]) -> Vec<Difference> {
    let Suspect { pair, for_rights } = *suspect;
    let entries = entries(&pair, texts);
    // It may have been dropped since its digest was read.
    if entries.iter().all(|entries| !entries.is_empty()) {
        let ([here, there], [from, to]) = (entries, servers);
        let [here, there] = [(here, there, to), (there, here, from)].map(|(own, other, server)| {
            match server.roles_of_file.as_ref().filter(|_| from.is_file() != to.is_file()) {
                Some(roles) => Cow::Owned(as_far_as_stated(own, other, roles)),
                None => Cow::Borrowed(own),
            }
        });
        let versions = [from.version, to.version];
        return difference::within(pair.either, [&here, &there], versions, for_rights);
    }
    let script = pair.sides.into_iter().zip(texts).find_map(|(object, texts)| {
        texts.scripts.get(&object.filter(|object| object.is_relation)?.id.1)
    });
    Vec::from_iter(difference::of_lone(pair.either, entries, script.map(String::as_str)))
}
