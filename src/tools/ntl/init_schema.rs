//! `init_schema`, and the resource that holds the same SQL.

use serde::Deserialize;

use crate::{
    db::{self, Writer, catalogue::with_fragments},
    output::{Failure, List, Outcome, Report},
    sql::OwnSql,
    toolbox::{Argument, Call, Handler, Resource, Tool},
};

pub const TOOL: Tool = Tool {
    name: "init_schema",
    title: "Create the openNTL schema",
    description: "Create the openNTL tables and indexes, or add what an older schema lacks, in one transaction. \
                  It keeps all data, is safe to repeat, and refuses a schema of a newer version.",
    arguments: &[Argument::flag("confirm", false).required().described("Must be true")],
    handler: Handler::SetupScript(script, |call, writer| Box::pin(run(call, writer))),
};

pub const RESOURCE: Resource = Resource {
    uri: "ntl://schema/postgres",
    name: "ntl-schema",
    description: "SQL that creates or upgrades the openNTL schema. psql runs it as it is.",
    mime_type: "application/sql",
    read: |settings| OwnSql::in_schema(DDL, &settings.schema).as_str().to_owned(),
};

/// The version that `schema.sql` makes.
pub const SCHEMA_VERSION: i32 = 1;

const DDL: &str = include_str!("schema.sql");
const TABLES: &str = "SELECT tablename AS name FROM pg_catalog.pg_tables WHERE schemaname = $1 AND NOT {is_private(tablename)} ORDER BY 1";

#[derive(Deserialize)]
struct Arguments {
    confirm: bool,
}

fn script(call: &Call) -> Result<OwnSql, Failure> {
    let Arguments { confirm } = call.arguments()?;
    let schema = &call.settings.schema;
    if !confirm {
        return Err(Failure::new(format!(
            "Nothing was done. Pass `confirm`: true to create the openNTL tables in schema \"{schema}\"."
        )));
    }
    Ok(OwnSql::in_schema(DDL, schema))
}

async fn run(call: &Call<'_>, writer: Writer<'_>) -> Outcome {
    let schema = &call.settings.schema;
    let tables = create(writer, script(call)?, schema)
        .await
        .map_err(|error| Failure::from(error).of_rolled_back("Creating the schema"))?;
    let report = Report::default()
        .field("created", true)
        .field("schema", schema)
        .markdown(format!(
            "## Schema ready\n\n`{schema}` holds the openNTL schema at version {SCHEMA_VERSION}."
        ))
        .list(List::strings("tables", &tables).titled("Tables"));
    call.answer(report)
}

/// Returns the names of all tables in the schema.
async fn create(
    mut writer: Writer<'_>,
    script: OwnSql,
    schema: &str,
) -> Result<Vec<String>, db::Error> {
    #[derive(Deserialize)]
    struct Table {
        name: String,
    }
    let mut transaction = writer.begin_read_committed().await?;
    transaction.own_script::<db::Record>(script).await?;
    let tables: Vec<Table> = transaction.records(with_fragments(TABLES), &[Some(schema)]).await?;
    transaction.commit().await?;
    Ok(tables.into_iter().map(|table| table.name).collect())
}
