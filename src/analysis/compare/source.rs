//! Reads one of the two databases: first a digest of each object, then the texts of a few.

use std::collections::{BTreeMap, BTreeSet, HashMap};

use serde::{Deserialize, de::DeserializeOwned};

use crate::{
    db::{
        Error, Param, Reader,
        catalogue::{
            self, Printing, Relation, ddl,
            inventory::{self, Entry, Id},
        },
    },
    output::Failure,
    sql::OwnSql,
};

/// With more objects than this in one database, their digests alone would crowd the isolate.
pub const MOST_OBJECTS: usize = 100_000;
/// One statement reads objects up to this weight. That is 1,500 tables of 20 columns, or only 300
/// views, since it keeps a lock on each view.
const PAGE_WEIGHT: &str = "3000";

/// One of the two databases that are compared.
pub struct Database<'a> {
    pub name: &'a str,
    pub reader: Reader<'a>,
}

/// Why there is no comparison.
pub enum Obstacle {
    /// Neither database has the schema that was asked for.
    UnknownSchema,
    TooManyObjects {
        database: String,
        count: usize,
    },
    Failed(Failure),
}

impl From<Failure> for Obstacle {
    fn from(failure: Failure) -> Self {
        Self::Failed(failure)
    }
}

pub struct Source<'a> {
    pub database: Database<'a>,
    pub server: Server,
}

#[derive(Default, Deserialize)]
pub struct Server {
    pub version: u32,
    /// The schemas that have the name that was asked for, in upper or lower case.
    pub(super) schemas: Vec<String>,
    /// The version of each installed extension.
    pub extensions: BTreeMap<String, String>,
    /// The roles that it names, if it is a schema file that the command has loaded.
    pub roles_of_file: Option<BTreeSet<String>>,
    subscription_columns: Vec<String>,
}

/// What has a name of its own in a schema or a database.
#[derive(Deserialize)]
pub struct Object {
    pub id: Id,
    pub kind: Box<str>,
    pub name: Box<str>,
    pub is_relation: bool,
    pub gap: Option<Gap>,
    /// The digests of its structure and of its rights. Equal digests mean equal texts.
    pub digests: [Option<i64>; 2],
    /// Roughly how many bytes it takes to fetch.
    pub size: usize,
}

/// Why some or all of an object was not read.
#[derive(Clone, Copy, PartialEq, Eq, PartialOrd, Ord, Deserialize)]
#[serde(rename_all = "lowercase")]
pub enum Gap {
    /// The login may not even know its name.
    Unreadable,
    Columns,
    Locked,
    Secret,
}

#[derive(Default, Deserialize)]
struct Page {
    remaining: usize,
    /// The object that the next page comes after. The last page has none.
    last: Option<Id>,
    objects: Vec<Object>,
}

#[derive(Deserialize)]
struct Model {
    model: Relation,
}

impl<'a> Source<'a> {
    pub async fn open(database: Database<'a>, schema: Option<&str>) -> Result<Self, Failure> {
        let mut source = Self { database, server: Server::default() };
        source.database.reader.check_login().await.map_err(|error| source.failure(error))?;
        let found = source.read(include_str!("server.sql").into(), &[schema]).await?.pop();
        Ok(Self { server: found.unwrap_or_default(), ..source })
    }

    pub fn name(&self) -> &'a str {
        self.database.name
    }

    pub async fn objects(
        &mut self,
        schema: Option<&str>,
        oldest: u32,
    ) -> Result<Vec<Object>, Obstacle> {
        let sql = self.with_entries(include_str!("page.sql")).push(include_str!("digests.sql"));
        let (mut objects, mut after) = (Vec::new(), Some((0, 0)));
        while let Some((classid, oid)) = after {
            let [oldest, classid, oid] = [oldest, classid, oid].map(|number| number.to_string());
            let params = [Some(&*oldest), Some(&classid), Some(&oid), schema, Some(PAGE_WEIGHT)];
            let page: Page = self.read(sql.clone(), &params).await?.pop().unwrap_or_default();
            if page.remaining > MOST_OBJECTS {
                let database = self.name().into();
                return Err(Obstacle::TooManyObjects { database, count: page.remaining });
            }
            objects.extend(page.objects);
            after = page.last;
        }
        Ok(objects)
    }

    pub async fn entries(
        &mut self,
        ids: Vec<Id>,
        oldest: u32,
    ) -> Result<HashMap<Id, Vec<Entry>>, Failure> {
        let mut by_object: HashMap<Id, Vec<Entry>> = HashMap::new();
        if ids.is_empty() {
            return Ok(by_object);
        }
        for entry in self.about::<Entry>(&ids, oldest, include_str!("texts.sql")).await? {
            let entry = entry
                .written_out(oldest)
                .map_err(|error| self.failure(Error::Unexpected(error.to_string())))?;
            by_object.entry(entry.id).or_default().push(entry);
        }
        Ok(by_object)
    }

    /// Runs a `query` that reads `subject` or `entry`, which then hold just these objects.
    pub async fn about<T: DeserializeOwned>(
        &mut self,
        ids: &[Id],
        oldest: u32,
        query: &'static str,
    ) -> Result<Vec<T>, Failure> {
        let sql =
            self.with_entries(include_str!("batch.sql")).push(catalogue::with_fragments(query));
        let [classids, oids] = id_arrays(ids);
        self.read(sql, &[Some(&oldest.to_string()), Some(&classids), Some(&oids)]).await
    }

    /// Gives the statements that make each of these tables and views, with all its parts.
    pub async fn scripts(&mut self, oids: Vec<u32>) -> Result<HashMap<u32, String>, Failure> {
        if oids.is_empty() {
            return Ok(HashMap::new());
        }
        let sql = OwnSql::from(
            "WITH wanted (classid, oid) AS (SELECT 'pg_class'::regclass, unnest($1::oid[])),\n",
        )
        .push(catalogue::relations(Printing::Exact))
        .push("answer AS (SELECT model FROM relation_model) TABLE answer");
        let models: Vec<Model> = self.read(sql, &[Some(&array(&oids))]).await?;
        Ok(models.iter().map(|Model { model }| (model.oid, ddl::relation(model))).collect())
    }

    fn with_entries(&self, choice: &'static str) -> OwnSql {
        inventory::entries(choice, &self.server.subscription_columns)
    }

    pub async fn read<T: DeserializeOwned>(
        &mut self,
        sql: OwnSql,
        params: &[Param<'_>],
    ) -> Result<Vec<T>, Failure> {
        self.database
            .reader
            .records_to_compare(sql, params)
            .await
            .map_err(|error| self.failure(error))
    }

    fn failure(&self, cause: impl Into<Failure>) -> Failure {
        cause.into().in_database(Some(self.name()))
    }
}

impl Server {
    pub fn is_file(&self) -> bool {
        self.roles_of_file.is_some()
    }
}

impl Object {
    /// Whether none of it was read.
    pub fn is_closed(&self) -> bool {
        matches!(self.gap, Some(Gap::Unreadable | Gap::Columns))
    }
}

/// Writes the classids and the oids as two parameters.
pub fn id_arrays(ids: &[Id]) -> [String; 2] {
    let (classids, oids): (Vec<u32>, Vec<u32>) = ids.iter().copied().unzip();
    [array(&classids), array(&oids)]
}

fn array(numbers: &[u32]) -> String {
    format!("{{{}}}", numbers.iter().map(u32::to_string).collect::<Vec<_>>().join(","))
}
