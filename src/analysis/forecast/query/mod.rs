//! Reads a query as Postgres's analyser would, against the model: it finds the column that each
//! name means, and the type of each value. That tells us the columns of a new view, and whether a
//! query or a function's body would be refused. Whatever cannot be worked out stays unknown, and is
//! never taken for a fault.
//!
//! `sources` resolves names, `values` and `literals` work out types, and `faults` finds what
//! Postgres would refuse. `body` cuts a function into queries, which `results` and `uses` then
//! examine.

mod body;
mod faults;
mod literals;
mod results;
mod sources;
mod uses;
mod values;

use std::{
    cell::{Cell, RefCell},
    collections::HashMap,
    rc::Rc,
};

use squawk_syntax::{
    ast::{self, AstNode},
    column_name::ColumnName,
};

use self::sources::Scope;
pub use self::{
    body::Body,
    faults::{Fault, FaultKind},
    uses::SoughtTable,
    values::Immutability,
};
use super::world::{DataType, Field, Id, World, oid};
use crate::sql::{Kind, Node, Tree, truncate_name};

/// A view or an expression that nests deeper than this is not followed, which keeps the stack
/// small.
const MOST_DEPTH: usize = 60;
/// Postgres refuses a result with more columns than this.
const MOST_FIELDS: usize = 1_664;
/// Working out one node takes about as long as this many steps.
const NODE_STEPS: usize = 20;

/// The columns of a result, or `None` if they are not all known by name.
pub type ResultColumns = Option<Rc<Vec<Field>>>;

/// Answers questions about the nodes of a query, and remembers its answers.
pub struct Analyser<'a> {
    world: &'a World,
    /// An index, a check or a policy names the columns of this table without a `FROM`.
    own: Option<Id>,
    /// These are the variables of the function whose body is being read.
    variables: &'a [Field],
    depth: Cell<usize>,
    scopes: RefCell<HashMap<Node, Rc<Scope>>>,
    shapes: RefCell<HashMap<Node, ResultColumns>>,
    types: RefCell<HashMap<Node, DataType>>,
}

impl<'a> Analyser<'a> {
    pub fn new(world: &'a World) -> Self {
        let (scopes, shapes, types) = Default::default();
        Self { world, own: None, variables: &[], depth: Cell::new(0), scopes, shapes, types }
    }

    /// Makes an analyser for an expression that belongs to `table`, such as a check.
    pub fn on(world: &'a World, table: Id) -> Self {
        Self { own: Some(table), ..Self::new(world) }
    }

    /// Works out the columns that a query gives.
    pub fn result_columns(&self, query: &Node) -> ResultColumns {
        let shape = self.remembered(&self.shapes, query, || self.work_out_columns(query))?;
        let settled = |field: &Field| match field.data_type.id {
            oid::LITERAL => Field { name: field.name.clone(), data_type: DataType::of(oid::TEXT) },
            _ => field.clone(),
        };
        self.world.meter.charge_work(shape.len());
        Some(Rc::new(shape.iter().map(settled).collect()))
    }

    /// Does the same as `result_columns`, but leaves a bare string without a type, since the place that it
    /// goes to decides.
    fn untyped_result_columns(&self, query: &Node) -> ResultColumns {
        self.remembered(&self.shapes, query, || self.work_out_columns(query))
    }

    fn work_out_columns(&self, query: &Node) -> ResultColumns {
        match query.kind() {
            Kind::SELECT | Kind::SELECT_INTO => {
                self.targets(query, &query.child(Kind::SELECT_CLAUSE)?)
            }
            Kind::INSERT | Kind::UPDATE | Kind::DELETE | Kind::MERGE => {
                self.targets(query, &query.child(Kind::RETURNING_CLAUSE)?)
            }
            Kind::PAREN_SELECT | Kind::PAREN_EXPR => self.untyped_result_columns(&query.query()?),
            Kind::TABLE => self.fields_named(&query.child(Kind::RELATION_NAME)?),
            Kind::COMPOUND_SELECT => {
                let sides = query
                    .children()
                    .filter(|side| side.is_query() || side.kind() == Kind::PAREN_EXPR);
                self.united(
                    sides.map(|side| self.untyped_result_columns(&side)).collect::<Option<_>>()?,
                )
            }
            Kind::VALUES => {
                let field = |(number, value): (usize, Node)| Field {
                    name: format!("column{number}"),
                    data_type: self.type_of(&value),
                };
                let rows = query
                    .rows()
                    .into_iter()
                    .map(|row| Rc::new((1..).zip(row).map(field).collect()));
                self.united(rows.collect())
            }
            _ => None,
        }
    }

    /// Combines the branches of a `UNION` or the rows of a `VALUES`. The first names the columns,
    /// and all of them decide the types.
    fn united(&self, all: Vec<Rc<Vec<Field>>>) -> ResultColumns {
        let field = |(place, first): (usize, &Field)| {
            let types = all.iter().map(|one| Some(one.get(place)?.data_type.clone()));
            let types: Vec<DataType> = types.collect::<Option<_>>()?;
            Some(Field { name: first.name.clone(), data_type: self.world.types.common(&types) })
        };
        all.first()?.iter().enumerate().map(field).collect::<Option<_>>().map(Rc::new)
    }

    fn targets(&self, query: &Node, clause: &Node) -> ResultColumns {
        let mut fields = Vec::new();
        for target in clause
            .children_of(Kind::TARGET_LIST)
            .iter()
            .flat_map(|list| list.children_of(Kind::TARGET))
        {
            match target.expression() {
                None => fields.extend(self.scope(query).star()?),
                Some(value) if value.kind() == Kind::FIELD_EXPR && value.has(Kind::STAR) => {
                    let alias = value.first_child()?.reference()?.name;
                    fields.extend(self.fields_of_alias(&value, &alias)?.iter().cloned());
                }
                Some(value) => {
                    let name =
                        ColumnName::from_target(ast::Target::cast(target)?)?.0.to_string()?;
                    let name = truncate_name(name);
                    fields.push(Field { name, data_type: self.type_of(&value) });
                }
            }
            if fields.len() > MOST_FIELDS {
                return None;
            }
        }
        Some(Rc::new(fields))
    }

    /// Runs `work` once for each node. The answer is "not known" for a node that is nested too
    /// deeply, or that is asked about while it is still being worked out.
    fn remembered<T: Default + Clone>(
        &self,
        known: &RefCell<HashMap<Node, T>>,
        node: &Node,
        work: impl FnOnce() -> T,
    ) -> T {
        self.world.meter.charge_work(NODE_STEPS);
        if let Some(found) = known.borrow().get(node) {
            return found.clone();
        } else if self.depth.get() >= MOST_DEPTH || self.world.meter.is_exhausted() {
            return T::default();
        }
        known.borrow_mut().insert(node.clone(), T::default());
        self.depth.update(|depth| depth + 1);
        let found = work();
        self.depth.update(|depth| depth - 1);
        known.borrow_mut().insert(node.clone(), found.clone());
        found
    }
}

/// Gives the first columns the names from a list such as the `(a, b)` in `t (a, b)`.
pub fn renamed(shape: ResultColumns, list: Option<Node>) -> ResultColumns {
    let Some(list) = list else { return shape };
    let mut fields = shape?.to_vec();
    for (field, name) in fields.iter_mut().zip(list.plain_names(Kind::COLUMN_NAME)) {
        field.name = name;
    }
    Some(Rc::new(fields))
}
