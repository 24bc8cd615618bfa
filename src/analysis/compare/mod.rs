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
mod walk;

use futures::future::try_join;

use self::source::Source;
pub use self::{
    difference::{Change, Difference},
    excerpt::shared_ends,
    gaps::{GapCounts, Gaps, Uncompared},
    source::{Database, Gap, MOST_OBJECTS, Obstacle, Server},
    walk::Differences,
};

pub struct Request<'a> {
    /// The only schema to compare. Its name may be in another case, if that leaves no doubt.
    pub schema: Option<&'a str>,
    /// How many differences to pass over.
    pub offset: usize,
    /// No more differences are fetched once their texts are this long.
    pub max_chars: usize,
    /// The texts of one difference are cut to this length.
    pub text_chars: usize,
}

/// Each array has the first database and then the second.
pub struct Comparison {
    /// The schema that was compared, as the catalogue spells it.
    pub schema: Option<String>,
    pub servers: [Server; 2],
    pub differences: Differences,
    pub gaps: Gaps,
}

pub async fn compare(
    [from, to]: [Database<'_>; 2],
    request: Request<'_>,
) -> Result<Comparison, Obstacle> {
    let asked = request.schema;
    let (mut from, mut to) = try_join(Source::open(from, asked), Source::open(to, asked)).await?;
    let schema = asked.map(|asked| schema_meant(asked, &from.server, &to.server)).transpose()?;

    let (only, oldest) = (schema.as_deref(), from.server.version.min(to.server.version));
    let (mut here, mut there) =
        try_join(from.objects(only, oldest), to.objects(only, oldest)).await?;
    let pairs = pairing::pairs(&mut here, &mut there);
    let suspects = pairing::suspects(&pairs);
    let differences = walk::walk([&mut from, &mut to], &suspects, &request).await?;
    let gaps = Gaps::among(&pairs, [from.name(), to.name()]);
    Ok(Comparison { schema, servers: [from.server, to.server], differences, gaps })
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
