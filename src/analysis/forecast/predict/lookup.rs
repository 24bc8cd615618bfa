//! Finds the objects that a statement's names mean at that point of the script.

use super::Predictor;
use crate::{
    analysis::forecast::{
        stop::{Required, Stop},
        world::{Column, Constraint, DataType, Id, Index, TEMPORARY},
    },
    sql::{Kind, Node, Tree, qualified, quote_if_needed},
};

impl Predictor {
    /// Finds the table, view or sequence that `node` names.
    pub(super) fn table(&self, node: &Node) -> Result<Id, Stop> {
        let name = node.required_path()?;
        let is_system = matches!(name.schema.as_deref(), Some("information_schema" | "pg_toast"));
        match self.world.relation(&name).filter(|id| self.world.is_table(*id)) {
            Some(id) => Ok(id),
            None if is_system => Err(Stop::unmodelled()),
            None if name.schema.is_some() => Err(Stop::Missing(format!("relation {name}"))),
            None => Err(Stop::Missing(format!("relation {name} on the search path"))),
        }
    }

    pub(super) fn index(&self, node: &Node) -> Result<Index, Stop> {
        let name = node.required_path()?;
        let found = self.world.relation(&name).and_then(|id| self.world.indexes.get(&id));
        found.cloned().ok_or_else(|| Stop::Missing(format!("index {name}")))
    }

    /// Finds an index that is named without a schema, and so is in its table's.
    pub(super) fn index_on(&self, table: Id, node: &Node) -> Result<Index, Stop> {
        let name = node.required_path()?.name;
        let id = self.world.relations.get(&self.world.table(table).schema, &name);
        let found = id.and_then(|id| self.world.indexes.get(id)).cloned();
        found.ok_or_else(|| self.missing_part(table, "index", &name))
    }

    pub(super) fn column(&self, table: Id, name: &str) -> Result<Column, Stop> {
        let own = self.world.table(table);
        match own.column(name) {
            Some(column) => Ok(column.clone()),
            // The table is new and its columns are unknown, so a stand-in will do: nothing that
            // exists depends on it.
            None if own.is_new() && !own.has_known_columns => {
                Ok(Column { name: name.into(), position: i16::MAX, ..Column::default() })
            }
            None => Err(self.missing_part(table, "column", name)),
        }
    }

    pub(super) fn columns(&self, table: Id, names: &[String]) -> Result<Vec<i16>, Stop> {
        names.iter().map(|name| Ok(self.column(table, name)?.position)).collect()
    }

    /// Finds the constraint that a child of `node` names.
    pub(super) fn constraint(&self, table: Id, node: &Node) -> Result<Constraint, Stop> {
        let name = node.required(Kind::CONSTRAINT_NAME_REF)?.required_path()?.name;
        self.constraint_named(table, &name)
            .ok_or_else(|| self.missing_part(table, "constraint", &name))
    }

    pub(super) fn constraint_named(&self, table: Id, name: &str) -> Option<Constraint> {
        self.world.constraints.get(self.world.table(table).constraints.get(name)?).cloned()
    }

    /// Explains that a table's part was not found. It is only known to be missing if the table was
    /// read in full.
    pub(super) fn missing_part(&self, table: Id, kind: &str, name: &str) -> Stop {
        let (own, whole) = (self.world.table(table), self.world.name_of(table));
        if own.has_known_columns || own.is_new() {
            Stop::Missing(format!("{kind} {} of {whole}", quote_if_needed(name)))
        } else {
            Stop::Unknown(format!(
                "The script names too many tables for {whole} to be read. Review it in parts."
            ))
        }
    }

    /// Turns a missing object into `None` if `node` says `IF EXISTS`.
    pub(super) fn if_exists<T>(
        &self,
        node: &Node,
        found: Result<T, Stop>,
    ) -> Result<Option<T>, Stop> {
        match found {
            Err(Stop::Missing(_))
                if node.has(Kind::IF_EXISTS) && self.world.doubted_since.is_none() =>
            {
                Ok(None)
            }
            found => found.map(Some),
        }
    }

    /// Says whether to go on and create an object. If one exists already, that is reported as a
    /// failure unless `node` says `IF NOT EXISTS`.
    pub(super) fn may_create(&mut self, node: &Node, exists: bool, what: &str) -> bool {
        match self.world.doubted_since {
            _ if !exists || node.has(Kind::IF_NOT_EXISTS) => return !exists,
            Some(number) => {
                self.unknown(format!("{what} exists, unless statement {number} drops it."))
            }
            None => self.fail(format!("{what} already exists.")),
        }
        self.world.doubted_since.is_some()
    }

    /// Gives the schema and the name under which `statement` would create `name`.
    pub(super) fn creation_name(
        &self,
        statement: &Node,
        name: &Node,
    ) -> Result<(String, String), Stop> {
        let name = name.required_path()?;
        let home = if statement.has(Kind::TEMP) {
            Some(TEMPORARY.into())
        } else {
            self.world.schema_to_create_in(&name)
        };
        let missing = || match &name.schema {
            Some(schema) => Stop::Missing(format!("schema {}", quote_if_needed(schema))),
            None => Stop::Missing("schema on the search path".into()),
        };
        Ok((home.ok_or_else(missing)?, name.name.clone()))
    }

    /// Does the same for a relation, but gives `None` if the name is taken.
    pub(super) fn unused_creation_name(
        &mut self,
        statement: &Node,
        name: &Node,
    ) -> Result<Option<(String, String)>, Stop> {
        let (schema, name) = self.creation_name(statement, name)?;
        let is_type = || {
            self.world.types.names.get(&schema, &name).is_some()
                && !statement.has(Kind::IF_NOT_EXISTS)
        };
        let exists = self.world.relations.get(&schema, &name).is_some() || is_type();
        self.check_hiding(&schema, &name);
        Ok(self.may_create(statement, exists, &qualified(&schema, &name)).then_some((schema, name)))
    }

    /// Finds the type that a child of `node` names. A missing type is reported, and is treated as
    /// unknown from then on.
    pub(super) fn data_type(&mut self, node: &Node) -> DataType {
        let found = node.type_name().ok_or_else(Stop::unmodelled).and_then(|name| {
            let is_row_type =
                || name.path().is_some_and(|name| self.world.relation(&name).is_some());
            let written = self.world.types.written(&name, &self.world.settings);
            let found = written.or_else(|| is_row_type().then(DataType::default));
            found.ok_or_else(|| Stop::Missing(format!("type {}", name.sql())))
        });
        self.record_stop(found).unwrap_or_default()
    }

    /// Lists the table, and its descendants unless `node` says `ONLY`.
    pub(super) fn tables_reached(&self, table: Id, node: &Node) -> Vec<Id> {
        if node.has(Kind::ONLY_KW) { vec![table] } else { self.world.with_descendants(table) }
    }

    /// Says whether the table has rows according to its statistics.
    pub(super) fn has_rows(&self, table: Id) -> bool {
        let table = self.world.table(table);
        !table.is_empty && table.has_storage() && table.rows.is_some_and(|rows| rows > 0)
    }

    pub(super) fn may_have_rows(&self, table: Id) -> bool {
        let table = self.world.table(table);
        table.has_storage() && !table.is_empty
    }

    /// Gives a remark such as ` (about 20 rows)`, or nothing if there is no estimate.
    pub(super) fn row_count(&self, table: Id) -> String {
        let rows = self.world.table(table).rows.filter(|rows| *rows > 0);
        rows.map(|rows| format!(" (about {rows} rows)")).unwrap_or_default()
    }
}
