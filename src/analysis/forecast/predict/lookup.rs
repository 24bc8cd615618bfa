//! From the names in a statement to what they mean at that point of the script.

use super::Predictor;
use crate::{
    analysis::forecast::{
        syntax::{Required, Stop},
        world::{Column, Constraint, DataType, Id, Index, TEMPORARY},
    },
    sql::{Kind, Node, Tree, qualified, quote_if_needed},
};

impl Predictor {
    /// The table, view or sequence that `node` names.
    pub(super) fn table(&self, node: &Node) -> Result<Id, Stop> {
        let name = node.required_path()?;
        let is_system = match name.schema.as_deref() {
            Some(schema) => matches!(schema, "information_schema" | "pg_toast"),
            None => false,
        };
        match self.world.relation(&name).filter(|id| self.world.is_table(*id)) {
            Some(id) => Ok(id),
            None if is_system => Err(Stop::unmodelled()),
            None if name.schema.is_some() => Err(Stop::Missing(format!("relation {}", name))),
            None => Err(Stop::Missing(format!("relation {} on the search path", name))),
        }
    }

    pub(super) fn index(&self, node: &Node) -> Result<Index, Stop> {
        let name = node.required_path()?;
        let found = self.world.relation(&name).and_then(|id| self.world.indexes.get(&id));
        found.cloned().ok_or_else(|| Stop::Missing(format!("index {}", name)))
    }

    /// An index that is named without a schema, since it is in its table's.
    pub(super) fn index_on(&self, table: Id, node: &Node) -> Result<Index, Stop> {
        let name = node.required_path()?.name;
        let id = self.world.relations.get(&self.world.table(table).schema, &name);
        let found = id.and_then(|id| self.world.indexes.get(id)).cloned();
        found.ok_or_else(|| self.lacks(table, "index", &name))
    }

    pub(super) fn column(&self, table: Id, name: &str) -> Result<Column, Stop> {
        let own = self.world.table(table);
        match own.column(name) {
            Some(column) => Ok(column.clone()),
            // Nothing that exists depends on it.
            None if own.is_new() && !own.has_known_columns => {
                Ok(Column { name: name.into(), position: i16::MAX, ..Column::default() })
            }
            None => Err(self.lacks(table, "column", name)),
        }
    }

    pub(super) fn columns(&self, table: Id, names: &[String]) -> Result<Vec<i16>, Stop> {
        names.iter().map(|name| Ok(self.column(table, name)?.position)).collect()
    }

    /// The constraint that the child of `node` names.
    pub(super) fn constraint(&self, table: Id, node: &Node) -> Result<Constraint, Stop> {
        let name = node.required(Kind::CONSTRAINT_NAME_REF)?.required_path()?.name;
        self.constraint_named(table, &name).ok_or_else(|| self.lacks(table, "constraint", &name))
    }

    pub(super) fn constraint_named(&self, table: Id, name: &str) -> Option<Constraint> {
        self.world.constraints.get(self.world.table(table).constraints.get(name)?).cloned()
    }

    pub(super) fn lacks(&self, table: Id, kind: &str, name: &str) -> Stop {
        let (own, whole) = (self.world.table(table), self.world.name_of(table));
        if own.has_known_columns || own.is_new() {
            Stop::Missing(format!("{kind} {} of {whole}", quote_if_needed(name)))
        } else {
            Stop::Unknown(format!(
                "The script names too many tables for {whole} to be read. Review it in parts."
            ))
        }
    }

    /// `None` for what is missing where `node` says `IF EXISTS`.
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

    /// Whether to go on and create something. It fails where that exists, but for `IF NOT EXISTS`.
    pub(super) fn is_free(&mut self, node: &Node, exists: bool, what: &str) -> bool {
        match self.world.doubted_since {
            _ if !exists || node.has(Kind::IF_NOT_EXISTS) => return !exists,
            Some(number) => {
                self.unknown(format!("{what} exists, unless statement {number} drops it."))
            }
            None => self.fail(format!("{what} already exists.")),
        }
        self.world.doubted_since.is_some()
    }

    /// The schema and name of what `name` would create.
    pub(super) fn home(&self, statement: &Node, name: &Node) -> Result<(String, String), Stop> {
        let name = name.required_path()?;
        let home = if statement.has(Kind::TEMP) {
            Some(TEMPORARY.into())
        } else {
            self.world.home_of(&name)
        };
        let missing = || match &name.schema {
            Some(schema) => Stop::Missing(format!("schema {}", quote_if_needed(schema))),
            None => Stop::Missing("schema on the search path".into()),
        };
        Ok((home.ok_or_else(missing)?, name.name.clone()))
    }

    /// The same for a relation. `None` if there is one of that name.
    pub(super) fn free_home(
        &mut self,
        statement: &Node,
        name: &Node,
    ) -> Result<Option<(String, String)>, Stop> {
        let (schema, name) = self.home(statement, name)?;
        let is_type = || {
            self.world.types.names.get(&schema, &name).is_some()
                && !statement.has(Kind::IF_NOT_EXISTS)
        };
        let exists = self.world.relations.get(&schema, &name).is_some() || is_type();
        self.check_hiding(&schema, &name);
        Ok(self.is_free(statement, exists, &qualified(&schema, &name)).then_some((schema, name)))
    }

    /// The type among the children of `node`. One that is missing is recorded, and stands as unknown.
    pub(super) fn data_type(&mut self, node: &Node) -> DataType {
        let found = node.type_name().ok_or_else(Stop::unmodelled).and_then(|name| {
            let is_row_type =
                || name.path().is_some_and(|name| self.world.relation(&name).is_some());
            let written = self.world.types.written(&name, &self.world.settings);
            let found = written.or_else(|| is_row_type().then(DataType::default));
            found.ok_or_else(|| Stop::Missing(format!("type {}", name.sql())))
        });
        self.attempt(found).unwrap_or_default()
    }

    /// The table, with its descendants unless `node` says `ONLY`.
    pub(super) fn reach(&self, table: Id, node: &Node) -> Vec<Id> {
        if node.has(Kind::ONLY_KW) { vec![table] } else { self.world.family(table) }
    }

    /// By the statistics.
    pub(super) fn has_rows(&self, table: Id) -> bool {
        let table = self.world.table(table);
        !table.is_empty && table.has_storage() && table.rows.is_some_and(|rows| rows > 0)
    }

    pub(super) fn may_have_rows(&self, table: Id) -> bool {
        let table = self.world.table(table);
        table.has_storage() && !table.is_empty
    }

    /// Such as ` (about 20 rows)`.
    pub(super) fn row_count(&self, table: Id) -> String {
        let rows = self.world.table(table).rows.filter(|rows| *rows > 0);
        rows.map(|rows| format!(" (about {rows} rows)")).unwrap_or_default()
    }
}
