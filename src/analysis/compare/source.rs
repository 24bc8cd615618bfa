//! Reads one of the two databases: first a digest of each object, then the texts of a few.

use std::collections::{BTreeMap, HashMap};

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

/// Of each database. With more, their digests alone would crowd the isolate.
const MOST_OBJECTS: usize = 100_000;
/// For one statement: 1,500 tables of 20 columns, or 300 views, which it keeps locks on.
const PAGE_WEIGHT: &str = "3000";

pub struct Source<'a> {
    name: &'a str,
    reader: Reader<'a>,
    pub server: Server,
}

#[derive(Default, Deserialize)]
pub struct Server {
    pub version: u32,
    /// Those that have the name that was asked for, in any case.
    pub schemas: Vec<String>,
    /// With their versions.
    pub extensions: BTreeMap<String, String>,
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
    /// Of its structure and of its rights. Equal digests mean equal texts.
    pub digests: [Option<i64>; 2],
    /// About the bytes that it takes to fetch it.
    pub size: usize,
}

/// Why some or all of an object was not read.
#[derive(Clone, Copy, PartialEq, Eq, PartialOrd, Ord, Deserialize)]
#[serde(rename_all = "lowercase")]
pub enum Gap {
    /// Not even its name is for this login.
    Unreadable,
    Columns,
    Locked,
    Secret,
}

#[derive(Default, Deserialize)]
struct Page {
    remaining: usize,
    /// `None` on the last page.
    last: Option<Id>,
    objects: Vec<Object>,
}

#[derive(Deserialize)]
struct Model {
    model: Relation,
}

impl<'a> Source<'a> {
    pub async fn open(
        name: &'a str,
        reader: Reader<'a>,
        schema: Option<&str>,
    ) -> Result<Self, Failure> {
        let mut source = Self { name, reader, server: Server::default() };
        source.reader.check_login().await.map_err(|error| source.failure(error))?;
        let found = source.read(include_str!("server.sql").into(), &[schema]).await?.pop();
        Ok(Self { server: found.unwrap_or_default(), ..source })
    }

    pub fn name(&self) -> &'a str {
        self.name
    }

    pub async fn objects(
        &mut self,
        schema: Option<&str>,
        oldest: u32,
    ) -> Result<Vec<Object>, Failure> {
        let sql = self.with_entries(include_str!("page.sql")).push(include_str!("digests.sql"));
        let (mut objects, mut after) = (Vec::new(), Some((0, 0)));
        while let Some((classid, oid)) = after {
            let [oldest, classid, oid] = [oldest, classid, oid].map(|number| number.to_string());
            let params = [Some(&*oldest), Some(&classid), Some(&oid), schema, Some(PAGE_WEIGHT)];
            let page: Page = self.read(sql.clone(), &params).await?.pop().unwrap_or_default();
            if page.remaining > MOST_OBJECTS {
                return Err(self.failure(Failure::new(format!(
                    "This is about {} objects, and at most {MOST_OBJECTS} can be compared at once. \
                     Pass a smaller `schema`.",
                    page.remaining
                ))));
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
        let sql = self.with_entries(include_str!("batch.sql")).push(include_str!("texts.sql"));
        let (classids, oids): (Vec<u32>, Vec<u32>) = ids.into_iter().unzip();
        let params = [oldest.to_string(), array(&classids), array(&oids)];
        for entry in self.read::<Entry>(sql, &params.each_ref().map(|text| Some(&**text))).await? {
            let entry = entry
                .written_out(oldest)
                .map_err(|error| self.failure(Error::Unexpected(error.to_string())))?;
            by_object.entry(entry.id).or_default().push(entry);
        }
        Ok(by_object)
    }

    /// The statements that make each of these tables and views, with all its parts.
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

    async fn read<T: DeserializeOwned>(
        &mut self,
        sql: OwnSql,
        params: &[Param<'_>],
    ) -> Result<Vec<T>, Failure> {
        self.reader.records_to_compare(sql, params).await.map_err(|error| self.failure(error))
    }

    fn failure(&self, cause: impl Into<Failure>) -> Failure {
        cause.into().in_database(Some(self.name()))
    }
}

impl Object {
    /// Whether none of it was read.
    pub fn is_closed(&self) -> bool {
        matches!(self.gap, Some(Gap::Unreadable | Gap::Columns))
    }
}

fn array(numbers: &[u32]) -> String {
    format!("{{{}}}", numbers.iter().map(u32::to_string).collect::<Vec<_>>().join(","))
}
