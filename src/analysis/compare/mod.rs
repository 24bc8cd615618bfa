//! Answers "how do the schemas of these two databases differ?".
//!
//! A whole catalogue is too large to fetch, so each database first gives two digests for each of its
//! objects: one of its structure and one of its rights. Objects are paired by kind and name, and
//! only the pairs whose digests differ have their texts fetched, in batches, until the reply is full.
//! Texts that differ only in how two versions of Postgres spell them count as equal. Whatever a
//! login cannot read, or a lock hides, is reported as a gap and never taken to be equal.

mod difference;
mod excerpt;
mod gaps;
mod pairing;
mod source;
mod spelling;
mod stated;
mod walk;

use futures::future::try_join;

pub use self::{
    difference::{Change, Difference},
    excerpt::shared_ends,
    gaps::{GapCounts, Gaps, Uncompared},
    source::{Database, Gap, MOST_OBJECTS, Obstacle, Server},
    walk::Differences,
};
pub(super) use self::{
    pairing::{Suspect, pairs, suspects},
    source::{Object, Source, id_arrays},
    spelling::mean_the_same,
    walk::batch_length,
};
use crate::{db::Reader, output::Failure};

pub struct Request {
    /// How many differences to pass over.
    pub offset: usize,
    /// No more differences are fetched once their texts are this long.
    pub max_chars: usize,
    /// The texts of one difference are cut to this length.
    pub text_chars: usize,
    /// Without this, only the gaps are found.
    pub reads_texts: bool,
}

/// Two databases, with a digest of each of their objects. Each array has the first database and then
/// the second.
pub struct Survey<'a> {
    /// The schema that is compared, as the catalogue spells it.
    pub schema: Option<String>,
    pub(super) sources: [Source<'a>; 2],
    pub(super) objects: [Vec<Object>; 2],
}

pub struct Comparison {
    pub differences: Differences,
    pub gaps: Gaps,
}

impl<'a> Survey<'a> {
    /// `asked` is the only schema to compare. Its name may be in another case, if that leaves no doubt.
    pub async fn of([from, to]: [Database<'a>; 2], asked: Option<&str>) -> Result<Self, Obstacle> {
        let (mut from, mut to) =
            try_join(Source::open(from, asked), Source::open(to, asked)).await?;
        let schema =
            asked.map(|asked| schema_meant(asked, &from.server, &to.server)).transpose()?;
        let (only, oldest) = (schema.as_deref(), from.server.version.min(to.server.version));
        let objects = try_join(from.objects(only, oldest), to.objects(only, oldest)).await?;
        Ok(Self { schema, sources: [from, to], objects: objects.into() })
    }

    pub fn servers(&self) -> [&Server; 2] {
        self.sources.each_ref().map(|source| &source.server)
    }

    pub fn readers(&mut self) -> [&mut Reader<'a>; 2] {
        self.sources.each_mut().map(|source| &mut source.database.reader)
    }

    pub async fn compare(&mut self, request: Request) -> Result<Comparison, Failure> {
        let are_files = self.servers().map(Server::is_file);
        let ([from, to], [here, there]) = (&mut self.sources, &mut self.objects);
        let pairs = pairs(here, there);
        let suspects = if request.reads_texts { suspects(&pairs, are_files) } else { Vec::new() };
        let differences = walk::walk([from, to], &suspects, &request).await?;
        Ok(Comparison { differences, gaps: Gaps::among(&pairs, [from.name(), to.name()]) })
    }
}

impl Comparison {
    /// Whether everything could be compared.
    pub fn is_complete(&self) -> bool {
        !self.differences.met_new_lock && self.gaps.counts == [GapCounts::default(); 2]
    }
}

/// Takes the schema that either database spells exactly so, or else the only one in another case.
fn schema_meant(asked: &str, from: &Server, to: &Server) -> Result<String, Obstacle> {
    let alike = || from.schemas.iter().chain(&to.schemas);
    let sole = alike().next().filter(|first| alike().all(|other| other == *first));
    alike().find(|name| *name == asked).or(sole).cloned().ok_or(Obstacle::UnknownSchema)
}
