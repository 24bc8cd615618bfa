//! Finds what Postgres is sure to refuse in a query. The same rules judge a script's own statements
//! and the bodies of the functions that it leaves behind.

use super::{
    Analyser,
    sources::Meaning,
    values::{Resolution, keyword_type, symbol_of},
};
use crate::{
    analysis::forecast::world::{Class, DataType, Id, Table, TableKind, event},
    sql::{Kind, Node, Tree, quote_if_needed},
};

/// Only this many of a statement's constants are looked up among an enum's labels.
const MOST_LABELS: usize = 100;

#[derive(PartialEq)]
pub struct Fault {
    /// This is a whole sentence for the reader.
    pub text: String,
    /// The fault is about this column, if it is about any.
    pub column: Option<String>,
    pub kind: FaultKind,
}

#[derive(Clone, Copy, PartialEq)]
pub enum FaultKind {
    /// A name leads to no column.
    Missing,
    /// Postgres refuses the query as soon as it reads it.
    Invalid,
    /// Postgres accepts the query, and fails when it runs it.
    WhenRun,
    /// The query fails only if it has a row to write.
    IfAnyRow,
    /// A column and a variable have the same name. PL/pgSQL refuses that name, and SQL takes it for
    /// the column.
    HidesVariable,
}

impl Fault {
    pub(super) fn new(text: String, column: Option<&str>) -> Self {
        Self { text, column: column.map(String::from), kind: FaultKind::Invalid }
    }

    fn of_kind(self, kind: FaultKind) -> Self {
        Self { kind, ..self }
    }
}

impl Analyser<'_> {
    pub fn faults(&self, root: &Node) -> Vec<Fault> {
        let (mut faults, mut labels_left) = (Vec::new(), MOST_LABELS);
        for node in root.descendants() {
            self.world.meter.charge_work(2);
            match node.kind() {
                _ if self.world.meter.is_exhausted() => break,
                Kind::NAME_REF | Kind::FIELD_EXPR => faults.extend(self.fault_of_name(&node)),
                Kind::BIN_EXPR => faults.extend(self.fault_of_operator(&node)),
                Kind::CALL_EXPR => faults.extend(self.fault_of_call(&node)),
                Kind::INSERT => faults.extend(self.faults_of_insert(&node).into_iter().flatten()),
                Kind::SET_SINGLE_COLUMN => faults.extend(self.fault_of_assignment(&node)),
                Kind::LITERAL if labels_left > 0 => {
                    labels_left -= 1;
                    faults.extend(self.fault_of_label(&node));
                }
                _ => {}
            }
        }
        faults
    }

    fn fault_of_name(&self, node: &Node) -> Option<Fault> {
        let name = node.column_reference().filter(|_| keyword_type(node).is_none())?;
        // These clauses also see a result's own names, or fewer sources than the rest.
        let has_own_rules = |outer: Node| {
            use Kind::*;
            matches!(outer.kind(), ORDER_BY_CLAUSE | GROUP_BY_CLAUSE | DISTINCT_CLAUSE | MERGE)
        };
        let is_in_from = || node.ancestors().any(|outer| outer.kind() == Kind::FROM_CLAUSE);
        if name.schema.is_none() && node.ancestors().any(has_own_rules) {
            return None;
        }
        let is_variable = name.schema.is_none() && self.variable(&name.name).is_some();
        let (column, shown) = (Some(name.name.as_str()), node.sql());
        match self.meaning(node, &name) {
            Meaning::Missing if !is_variable => Some(
                Fault::new(format!("There is no column {shown}."), column)
                    .of_kind(FaultKind::Missing),
            ),
            Meaning::Ambiguous if !is_in_from() => Some(Fault::new(
                format!("The name {shown} could mean either of two columns."),
                column,
            )),
            Meaning::Column(_) if is_variable => Some(
                Fault::new(format!("The name {shown} means both a variable and a column."), column)
                    .of_kind(FaultKind::HidesVariable),
            ),
            _ => None,
        }
    }

    fn fault_of_label(&self, literal: &Node) -> Option<Fault> {
        let label = literal.string().filter(|_| self.world.types.has_enums)?;
        let wanted = self.type_wanted_of(literal).filter(|own| !own.is_array)?;
        let labels =
            self.world.types.by_id.get(&self.world.types.base(&wanted).id)?.labels.as_ref()?;
        let text =
            || format!("The enum {} has no label '{label}'.", self.world.types.spelled(&wanted));
        (!labels.contains(&label)).then(|| Fault::new(text(), None))
    }

    fn fault_of_operator(&self, node: &Node) -> Option<Fault> {
        let Resolution { given, chosen } = self.resolve(node)?;
        let ([left, right], []) = (given.as_slice(), chosen.as_slice()) else { return None };
        let types = &self.world.types;
        let text = format!(
            "There is no operator {} {} {}.",
            types.spelled(&left.unmodified()),
            symbol_of(node)?,
            types.spelled(&right.unmodified())
        );
        (left.is_known() && right.is_known())
            .then(|| Fault::new(text, node.column_names().first().map(String::as_str)))
    }

    fn fault_of_call(&self, node: &Node) -> Option<Fault> {
        let (name, types) = (node.called_function()?, &self.world.types);
        let Resolution { given, chosen } = self.resolve(node)?;
        let called = self.world.routines.called(&name, given.len(), &self.world.settings);
        let is_plain =
            !called.is_empty() && called.iter().all(|own| !own.is_variadic && !own.is_procedure());
        let mut given_names = node
            .child(Kind::ARG_LIST)?
            .children()
            .filter_map(|one| Some(one.child(Kind::NAMED_ARG)?.first_child()?.plain_name()));
        if let Some(lacking) = given_names
            .find(|given| is_plain && called.iter().all(|own| !own.names.contains(given)))
        {
            return Some(Fault::new(
                format!("{}() has no parameter {}.", name, quote_if_needed(&lacking)),
                None,
            ));
        }
        // A type's name can be called as a cast.
        let is_refused = chosen.is_empty()
            && is_plain
            && given.iter().all(DataType::is_known)
            && types.named(&name, &self.world.settings).is_none();
        is_refused.then(|| {
            let given: Vec<String> =
                given.iter().map(|own| types.spelled(&own.unmodified())).collect();
            let text = format!("There is no function {}({}).", name, given.join(", "));
            Fault::new(text, node.column_names().first().map(String::as_str))
        })
    }

    fn fault_of_assignment(&self, node: &Node) -> Option<Fault> {
        let target =
            node.child(Kind::COLUMN_TARGET).filter(|target| target.children().count() == 1)?;
        let value = node.last_child()?;
        let value = value.expression().filter(|_| value.kind() == Kind::SET_EXPR).unwrap_or(value);
        let table = self.world.table(self.written_around(node)?);
        self.fault_of_storing(table, &target.first_child()?.plain_name(), &self.type_of(&value))
    }

    pub fn fault_of_storing(&self, table: &Table, column: &str, value: &DataType) -> Option<Fault> {
        let (types, own) = (&self.world.types, &table.column(column)?.data_type);
        let text = || {
            format!(
                "The column {} is {}, and is given {}.",
                quote_if_needed(column),
                types.spelled(own),
                types.spelled(value)
            )
        };
        types.cannot_store(value, own).then(|| Fault::new(text(), Some(column)))
    }

    fn faults_of_insert(&self, node: &Node) -> Option<Vec<Fault>> {
        let id = self.world.relation(&node.written_table()?.path()?)?;
        let table = Some(self.world.table(id))
            .filter(|table| table.has_known_columns && !table.shares_parent_definition)?;
        let source = node.query();
        // Each row of a VALUES is converted by itself.
        let first_row = source
            .as_ref()
            .filter(|source| source.kind() == Kind::VALUES)
            .and_then(|values| values.rows().into_iter().next());
        let values: Option<Vec<DataType>> = match (first_row, &source) {
            (Some(row), _)
                if row
                    .iter()
                    .any(|value| value.has(Kind::STAR) && value.kind() == Kind::FIELD_EXPR) =>
            {
                None
            }
            (Some(row), _) => Some(row.iter().map(|value| self.type_of(value)).collect()),
            (None, Some(query)) => self
                .untyped_result_columns(query)
                .map(|fields| fields.iter().map(|field| field.data_type.clone()).collect()),
            (None, None) => Some(Vec::new()),
        };
        let list = node.child(Kind::COLUMN_TARGET_LIST);
        let is_plain =
            list.iter().flat_map(Node::children).all(|target| target.children().count() == 1);
        let given: Vec<String> = match &list {
            Some(list) => list.plain_names(Kind::COLUMN_NAME_REF),
            None => table
                .columns
                .values()
                .take(values.as_ref()?.len())
                .map(|column| column.name.clone())
                .collect(),
        };
        let name = self.world.name_of(id);
        let mut faults: Vec<Fault> = self.fault_of_conflict(id, node).into_iter().collect();
        match values {
            Some(values) if values.len() != given.len() => {
                faults.push(Fault::new(
                    format!(
                        "An INSERT into {name} has {} values for {} columns.",
                        values.len(),
                        given.len()
                    ),
                    None,
                ));
            }
            Some(values) if is_plain => {
                faults.extend(
                    given
                        .iter()
                        .zip(&values)
                        .filter_map(|(column, value)| self.fault_of_storing(table, column, value)),
                );
            }
            _ => {}
        }
        let may_be_filled = matches!(table.kind, TableKind::View | TableKind::Foreign)
            || table.has_any(Class::Rule)
            || self.world.triggers_on(id).any(|trigger| {
                trigger.events & event::INSERT != 0 && trigger.events & event::BEFORE != 0
            });
        self.world.meter.charge_work(table.columns.len() * (1 + given.len() / 8));
        for column in table.columns.values().filter(|column| column.is_not_null && !may_be_filled) {
            let has_default = column.has_default
                || self
                    .world
                    .types
                    .domains(&column.data_type)
                    .any(|domain| domain.default.is_some());
            if !has_default && !given.contains(&column.name) {
                let text = format!(
                    "An INSERT into {name} leaves out {}, which is NOT NULL and has no default.",
                    quote_if_needed(&column.name)
                );
                let needs_row = source.as_ref().is_some_and(|source| source.kind() != Kind::VALUES);
                faults.push(Fault::new(text, Some(&column.name)).of_kind(if needs_row {
                    FaultKind::IfAnyRow
                } else {
                    FaultKind::WhenRun
                }));
            }
        }
        Some(faults)
    }

    fn fault_of_conflict(&self, id: Id, insert: &Node) -> Option<Fault> {
        let (clause, table) = (insert.child(Kind::ON_CONFLICT_CLAUSE)?, self.world.table(id));
        let is_found = match clause.child(Kind::CONFLICT_ON_CONSTRAINT) {
            Some(named) => table.constraints.contains_key(&named.path()?.name),
            None if !clause.has(Kind::CONFLICT_ON_INDEX) => {
                !clause.has(Kind::CONFLICT_DO_UPDATE_SET)
            }
            None => {
                let items = clause
                    .child(Kind::CONFLICT_ON_INDEX)?
                    .descendants_of(Kind::CONFLICT_INDEX_ITEM);
                let position = |item: &Node| {
                    table.positions.get(&item.expression()?.reference()?.name).copied()
                };
                let keys: Vec<i16> = items.iter().map(position).collect::<Option<_>>()?;
                let is_same = |own: &[i16]| {
                    own.iter().all(|key| keys.contains(key))
                        && keys.iter().all(|key| own.contains(key))
                };
                self.world.indexes_of(id).any(|index| index.is_unique && is_same(&index.shape.keys))
            }
        };
        let text = format!("No unique key of {} fits an ON CONFLICT.", self.world.name_of(id));
        (!is_found && table.kind != TableKind::View)
            .then(|| Fault::new(text, None).of_kind(FaultKind::WhenRun))
    }
}
